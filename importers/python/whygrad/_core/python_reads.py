"""Finds the globals, closure variables and attributes that a function of the user's reads.

It goes by the function's source and by plain look-ups in dicts and cells, so none of the user's code runs.
"""

from __future__ import annotations

import ast
import functools
import weakref
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from types import CellType, FunctionType, MemberDescriptorType, MethodType
from typing import Any, NamedTuple

from .frames import Frames, Site
from .inspection import attributes_of, subscript
from .syntax import Function, Source, dotted_name, position_of

MISSING = object()

_MOST_CALLS = 8  # in a row, from a function that was seen to run
_PRINTERS = frozenset({"print", "logging", "logger", "summary"})


class Path(NamedTuple):
    """`self.config["rate"]`: a name, then attributes (`.config`) and constant subscripts."""

    root: str
    steps: tuple[tuple[bool, str | int], ...]  # whether it is an attribute, and its name or key

    def __str__(self) -> str:
        return self.root + "".join(f".{key}" if dotted else subscript(key) for dotted, key in self.steps)


@dataclass(eq=False)
class Read:
    name: str
    sites: list[Site]  # of the read and its callers, innermost first
    look_up: Callable[[], Any]  # what it would get now, or MISSING


class Namespace(NamedTuple):
    """What one call of a function sees."""

    arguments: Mapping[str, Any]
    cells: Callable[[], Mapping[str, CellType]]
    globals: dict[str, Any]


class ReadFinder:
    """Each finder looks at a function once for each object that it is a method of."""

    def __init__(self, frames: Frames, is_value: Callable[[Any], bool]) -> None:
        self.reads: list[Read] = []
        self._frames = frames
        self._is_value = is_value
        self._seen: set[tuple[ast.AST, int]] = set()

    def search_running(self, site: Site, namespace: Namespace, callers: list[Site]) -> None:
        inner = site.node or site.statement
        if inner is not None and (function := site.source.function_of(inner)) is not None:
            self._search(site.source, site.filename, function, namespace, callers, 0)

    def search_callable(self, callee: Any, callers: list[Site], owner: Any = MISSING, depth: int = 0) -> None:
        """For one that may make no op of its own, and so is never seen to run."""
        if type(callee) is MethodType:
            callee, owner = callee.__func__, callee.__self__
        elif type(callee) is not FunctionType:
            callee, owner = class_attribute(callee, "__call__"), callee
        if type(callee) is not FunctionType or not self._frames.is_user_file(callee.__code__.co_filename):
            return
        code = callee.__code__
        source = self._frames.source(code.co_filename)
        function = _functions_by_line(source).get((code.co_firstlineno, code.co_name))
        if function is not None and depth <= _MOST_CALLS:
            arguments = {} if owner is MISSING else dict.fromkeys(code.co_varnames[:1], owner)
            namespace = Namespace(arguments, lambda: cells_of(callee), callee.__globals__)
            self._search(source, code.co_filename, function, namespace, callers, depth)

    def _search(
        self,
        source: Source,
        filename: str,
        function: Function,
        namespace: Namespace,
        callers: list[Site],
        depth: int,
    ) -> None:
        first = next(iter(_parameters(function)), "")
        key = (function, id(namespace.arguments.get(first)) if first == "self" else 0)
        if key in self._seen:
            return
        self._seen.add(key)
        for node, path in _paths_read_by(source, function):
            root = _root_of(source, function, path, namespace)
            if root is None:
                continue
            site = self._frames.site_of(
                filename, getattr(function, "name", "<lambda>"), node.lineno, position_of(node)
            )
            if self._is_value(_follow(root, path)):
                self.reads.append(Read(str(path), [site, *callers], functools.partial(_follow, root, path)))
            else:
                callee, owner = _callee_on(root, path, is_called=_is_called(source, node))
                self.search_callable(callee, [site, *callers], owner, depth + 1)


def cells_of(function: FunctionType) -> dict[str, CellType]:
    return dict(zip(function.__code__.co_freevars, function.__closure__ or ()))


@functools.cache
def _functions_by_line(source: Source) -> dict[tuple[int, str], Function]:
    """A function's code begins at its first decorator."""
    found: dict[tuple[int, str], Function] = {}
    for node in source.parents:
        if isinstance(node, ast.FunctionDef):
            found[min([node.lineno, *(each.lineno for each in node.decorator_list)]), node.name] = node
        elif isinstance(node, ast.Lambda):
            found[node.lineno, "<lambda>"] = node
    return found


def _parameters(function: Function) -> list[str]:
    return [each.arg for each in ast.walk(function.args) if isinstance(each, ast.arg)]


def _body_of(function: Function) -> Iterator[ast.AST]:
    """With the functions inside it, which `tf.cond` and its like may call."""
    for part in function.body if isinstance(function.body, list) else [function.body]:
        yield from ast.walk(part)


@functools.cache
def _names_bound_by(source: Source, function: Function) -> frozenset[str]:
    bound, foreign = set(_parameters(function)), set()
    for node in _body_of(function):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            bound.add(node.id)
        elif isinstance(node, ast.arg):
            bound.add(node.arg)
        elif isinstance(node, ast.FunctionDef):
            bound.add(node.name)
        elif isinstance(node, ast.Global | ast.Nonlocal) and source.function_of(node) is function:
            foreign.update(node.names)
    return frozenset(bound - foreign)


@functools.cache
def _paths_read_by(source: Source, function: Function) -> list[tuple[ast.expr, Path]]:
    """The longest path from each name. After `config = self.config`, those from `config` begin at `self`."""
    paths: list[tuple[ast.expr, Path]] = []
    names = [each for each in _body_of(function) if isinstance(each, ast.Name)]
    aliases: dict[str, Path] = {}
    for name in sorted(names, key=position_of):
        if not isinstance(name.ctx, ast.Load):
            continue
        node, path = _path_from(source, name)
        if path.root in aliases and path.steps:
            path = Path(aliases[path.root].root, aliases[path.root].steps + path.steps)
        user = source.parents[node]
        if isinstance(user, ast.Assign) and isinstance(user.targets[0], ast.Name):
            aliases[user.targets[0].id] = path
        if not _only_prints(source.statement_of(node)):
            paths.append((node, path))
    return paths


def _path_from(source: Source, name: ast.Name) -> tuple[ast.expr, Path]:
    node: ast.expr = name
    steps: list[tuple[bool, str | int]] = []
    while isinstance(outer := source.parents[node], ast.Attribute | ast.Subscript) and outer.value is node:
        key = outer.attr if isinstance(outer, ast.Attribute) else getattr(outer.slice, "value", None)
        if not isinstance(key, str | int) or not isinstance(outer.ctx, ast.Load):
            break
        steps.append((isinstance(outer, ast.Attribute), key))
        node = outer
    return node, Path(name.id, tuple(steps))


def _is_called(source: Source, node: ast.AST) -> bool:
    return getattr(source.parents[node], "func", None) is node


def _only_prints(statement: ast.stmt | None) -> bool:
    if isinstance(statement, ast.If):
        return all(map(_only_prints, statement.body + statement.orelse))
    call = statement.value if isinstance(statement, ast.Expr) else None
    return isinstance(call, ast.Call) and not _PRINTERS.isdisjoint((dotted_name(call.func) or "").split("."))


def _root_of(
    source: Source, function: Function, path: Path, namespace: Namespace
) -> Callable[[], Any] | None:
    """None for a local. An argument that is itself a number makes the function be traced again."""
    name = path.root
    if name in _names_bound_by(source, function):
        try:
            return weakref.ref(namespace.arguments[name]) if path.steps else None
        except (KeyError, TypeError):
            return None
    outer = source.function_of(function)
    while outer is not None and name not in _names_bound_by(source, outer):
        outer = source.function_of(outer)
    if outer is None:
        return functools.partial(namespace.globals.get, name, MISSING)
    cell = namespace.cells().get(name)
    return None if cell is None else functools.partial(_contents, cell)


def _contents(cell: CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return MISSING


def _follow(root: Callable[[], Any], path: Path) -> Any:
    held = root()
    for dotted, key in path.steps:
        held = _attribute(held, str(key)) if dotted else _element(held, key)
    return held


def _callee_on(root: Callable[[], Any], path: Path, is_called: bool) -> tuple[Any, Any]:
    """The property on the path, or the function that it ends in and calls; and its `self`."""
    held, owner = root(), MISSING
    for dotted, key in path.steps:
        of_class = class_attribute(held, str(key)) if dotted else MISSING
        if type(of_class) is property:
            return of_class.fget, held
        before, held = held, _attribute(held, str(key)) if dotted else _element(held, key)
        owner = before if held is of_class else MISSING
    return (held, owner) if is_called else (MISSING, MISSING)


def class_attribute(held: Any, name: str) -> Any:
    kind = held if issubclass(type(held), type) else type(held)
    for base in type.__getattribute__(kind, "__mro__"):
        members = type.__getattribute__(base, "__dict__")
        if name in members:
            return members[name]
    return MISSING


def _attribute(held: Any, name: str) -> Any:
    own = attributes_of(held).get(name, MISSING)
    if own is not MISSING:
        return own
    shared = class_attribute(held, name)
    if type(shared) is not MemberDescriptorType:
        return shared
    try:
        return shared.__get__(held)  # a slot
    except (AttributeError, TypeError):
        return MISSING


def _element(held: Any, key: str | int) -> Any:
    if issubclass(type(held), dict):
        return dict.get(held, key, MISSING)
    for kind in (list, tuple):
        if issubclass(type(held), kind) and isinstance(key, int) and key < kind.__len__(held):
            return kind.__getitem__(held, key)
    return MISSING
