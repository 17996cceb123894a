"""Which assignments can give a name its value, read from the syntax alone."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import NamedTuple

from .syntax import Function, Source, assigned_by, last_name, unpacked

_FILLING_METHODS = {"append", "appendleft", "extend", "insert", "add", "update", "setdefault", "put", "fill"}
_LOOPS = (ast.For, ast.AsyncFor, ast.While)


class Definition(NamedTuple):
    value: ast.AST
    many: bool = False  # it may gather values from several passes
    element: int | None = None  # which item of the value, where a tuple is unpacked
    key: str | None = None  # of the dict's entry that it sets
    owner: str | None = None  # the name of the object whose attribute it sets


class Reaching(NamedTuple):
    definitions: list[Definition]
    parameter_of: Function | None = None  # set if the name may still hold that function's argument


def reaching(source: Source, use: ast.Name) -> Reaching:
    """Walks back from the use, through the enclosing blocks, to an assignment that always runs."""
    found: list[Definition] = []
    child: ast.AST = use
    while (parent := source.parents.get(child)) is not None:
        for generator in getattr(parent, "generators", []):
            if _binds(generator.target, use.id) and use not in ast.walk(generator.iter):
                return Reaching([*found, *_iterated(generator.target, generator.iter, use.id)])
        for earlier in _statements_before(parent, child):
            found += _definitions_in(earlier, use.id)
            if _replaces(earlier, use.id):
                return Reaching(found)
        if isinstance(parent, _LOOPS) and child in parent.body:
            if isinstance(parent, ast.For) and _binds(parent.target, use.id):
                return Reaching([*found, *_iterated(parent.target, parent.iter, use.id)])
            found += _definitions_in(parent, use.id)
        if isinstance(parent, Function):
            if use.id in parameters(parent):
                return Reaching(found, parent)
            if _is_local(parent, use.id):
                return Reaching(found)
            # A free name is read when the function runs, which may be after any statement around it.
            outer = source.function_of(parent) or source.tree
            found += [each for part in ast.iter_child_nodes(outer) for each in _definitions_in(part, use.id)]
        child = parent
    return Reaching(found)


def attribute_definitions(source: Source, use: ast.Attribute) -> list[Definition]:
    """Everything stored under this attribute, except in an object that goes by another name."""
    owner = _owner(use)
    found = [each for node in source.parents for each in _defined_by(node, f".{use.attr}")]
    return [each for each in found if owner is None or each.owner in (None, owner)]


def parameters(function: Function) -> list[str]:
    spec = function.args
    every = [*spec.posonlyargs, *spec.args, *spec.kwonlyargs, spec.vararg, spec.kwarg]
    return [parameter.arg for parameter in every if parameter]


def arguments_for(call: ast.Call, function: Function, parameter: str) -> list[ast.expr]:
    """The arguments of a call that may end up in one parameter."""
    names = [each.arg for each in [*function.args.posonlyargs, *function.args.args]]
    if names[:1] in (["self"], ["cls"], ["ctx"]) and names.pop(0) == parameter:
        return []
    by_keyword = [keyword.value for keyword in call.keywords if keyword.arg in (parameter, None)]
    if function.args.kwarg and function.args.kwarg.arg == parameter:
        return [keyword.value for keyword in call.keywords if keyword.arg not in names]
    if function.args.vararg and function.args.vararg.arg == parameter:
        return call.args[len(names) :]
    if any(isinstance(argument, ast.Starred) for argument in call.args):
        return call.args + by_keyword
    index = names.index(parameter) if parameter in names else len(call.args)
    return call.args[index : index + 1] + by_keyword


def results(function: ast.FunctionDef) -> list[ast.expr]:
    nodes = [node for statement in function.body for node in _same_scope(statement)]
    return [node.value for node in nodes if isinstance(node, ast.Return | ast.Yield) and node.value]


def _statements_before(parent: ast.AST, child: ast.AST) -> list[ast.stmt]:
    for name in ("body", "orelse", "finalbody"):
        block = getattr(parent, name, None)
        if isinstance(block, list) and child in block:
            return block[: block.index(child)][::-1]
    return []


def _same_scope(root: ast.AST) -> Iterator[ast.AST]:
    work = [root]
    while work:
        node = work.pop()
        if not isinstance(node, Function | ast.ClassDef):
            yield node
            work.extend(ast.iter_child_nodes(node))


def _is_local(function: Function, name: str) -> bool:
    nodes = [node for part in ast.iter_child_nodes(function) for node in _same_scope(part)]
    if any(isinstance(node, ast.Global | ast.Nonlocal) and name in node.names for node in nodes):
        return False
    return any(
        isinstance(node, ast.Name) and node.id == name and type(node.ctx) is ast.Store for node in nodes
    )


def _definitions_in(root: ast.AST, name: str) -> list[Definition]:
    return [each for node in _same_scope(root) for each in _defined_by(node, name)]


def _defined_by(node: ast.AST, name: str) -> list[Definition]:
    if isinstance(node, ast.Assign):
        return [each for target in node.targets for each in _assigned(target, node.value, name)]
    if isinstance(node, ast.AnnAssign | ast.NamedExpr) and node.value:
        return _assigned(node.target, node.value, name)
    if isinstance(node, ast.AugAssign) and _container(node.target) == name:
        return [_stored(node, node.target, many=True)]
    if isinstance(node, ast.For) and _binds(node.target, name):
        return _iterated(node.target, node.iter, name)
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        fills = node.func.attr in _FILLING_METHODS and _container(node.func.value) == name
        return [_stored(argument, node.func.value, many=True) for argument in node.args] if fills else []
    return []


def _assigned(target: ast.expr, value: ast.expr, name: str) -> list[Definition]:
    if not isinstance(target, ast.Tuple | ast.List):
        if _container(target) != name:
            return []
        # Storing a tensor into an array is itself a way out of the framework.
        if isinstance(target, ast.Subscript):
            return [_stored(value, target, many=True), _stored(target, target, many=True)]
        return [_stored(value, target, many=False)]
    starred = any(isinstance(element, ast.Starred) for element in target.elts)
    return [
        Definition(value, element=None if starred else index)
        for index, element in enumerate(target.elts)
        if any(_container(leaf) == name for leaf in unpacked(element))
    ]


def _iterated(target: ast.expr, items: ast.expr, name: str) -> list[Definition]:
    if isinstance(items, ast.Call) and isinstance(target, ast.Tuple):
        function = last_name(items.func)
        columns: list[ast.expr | None] = []
        if function in ("zip", "enumerate"):
            columns = [*items.args] if function == "zip" else [None, *items.args[:1]]
        if len(columns) == len(target.elts):
            pairs = zip(target.elts, columns)
            return [Definition(column, many=True) for part, column in pairs if column and _binds(part, name)]
    return [Definition(items, many=True)]


def _stored(value: ast.AST, target: ast.expr, many: bool) -> Definition:
    key = None
    while isinstance(target, ast.Subscript):
        key, target = getattr(target.slice, "value", None), target.value
    return Definition(value, many, key=key if isinstance(key, str) else None, owner=_owner(target))


def _owner(target: ast.expr) -> str | None:
    """`a` for `a.b`. `self` may be any object."""
    is_named = isinstance(target, ast.Attribute) and isinstance(target.value, ast.Name)
    name = last_name(getattr(target, "value", None)) if is_named else None
    return None if name in ("self", "cls") else name


def _container(target: ast.expr) -> str:
    """`a` for `a[i][j]`, and `.b` for `a.b[i]`."""
    while isinstance(target, ast.Subscript):
        target = target.value
    return f".{target.attr}" if isinstance(target, ast.Attribute) else last_name(target)


def _binds(target: ast.expr, name: str) -> bool:
    return any(isinstance(leaf, ast.Name) and leaf.id == name for leaf in unpacked(target))


def _replaces(statement: ast.stmt, name: str) -> bool:
    if isinstance(statement, ast.With):
        return any(_replaces(inner, name) for inner in statement.body)
    if isinstance(statement, ast.If):
        branches = (statement.body, statement.orelse)
        return all(any(_replaces(inner, name) for inner in branch) for branch in branches)
    return not isinstance(statement, ast.AugAssign) and any(_binds(t, name) for t in assigned_by(statement))
