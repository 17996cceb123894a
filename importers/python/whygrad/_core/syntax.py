"""The user's source files, parsed on demand."""

from __future__ import annotations

import ast
import functools
import linecache
import warnings
from typing import Any

# Line, column, end line and end column, as `ast` counts them: columns are UTF-8 offsets from 0.
Position = tuple[int, int, int, int]
Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda

_SILENCE = ("ignore", None, Warning, "<quoted source>", 0)


def position_of(node: ast.expr | ast.stmt) -> Position:
    return node.lineno, node.col_offset, node.end_lineno or node.lineno, node.end_col_offset or 0


def compile_quietly(source: str | ast.Module, flags: int = 0) -> Any:
    """None if it does not compile."""
    # The interpreter has warned already. `catch_warnings` would make it repeat its other warnings.
    filters: Any = warnings.filters
    filters.insert(0, _SILENCE)
    try:
        return compile(source, _SILENCE[3], "exec", flags, dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError):
        return None
    finally:
        filters.remove(_SILENCE)


class Source:
    """One file. A file that is missing or does not parse behaves as an empty one."""

    def __init__(self, filename: str) -> None:
        linecache.checkcache(filename)  # a notebook may have reloaded the module
        self.lines = [line.rstrip("\r\n") for line in linecache.getlines(filename)]
        self.parents: dict[ast.AST, ast.AST] = {}
        self._ending_at: dict[tuple[int, int], list[ast.expr | ast.stmt]] = {}
        self._statement_on: dict[int, ast.stmt] = {}
        parsed = compile_quietly("\n".join(self.lines), ast.PyCF_ONLY_AST)
        self.tree: ast.Module = parsed or ast.Module(body=[], type_ignores=[])
        for parent in ast.walk(self.tree):
            for child in ast.iter_child_nodes(parent):
                self.parents[child] = parent
            if isinstance(parent, ast.expr | ast.stmt):
                self._ending_at.setdefault(position_of(parent)[2:], []).append(parent)
            if isinstance(parent, ast.stmt):  # the walk reaches inner statements last
                for line in range(parent.lineno, position_of(parent)[2] + 1):
                    self._statement_on[line] = parent

    def line(self, number: int) -> str:
        return self.lines[number - 1] if 0 < number <= len(self.lines) else ""

    def column(self, line: int, offset: int) -> int:
        """Turns a UTF-8 offset from 0 into a count of code points from 1."""
        text = self.line(line)
        if text.isascii():
            return offset + 1
        return len(text.encode("utf-8", "replace")[:offset].decode("utf-8", "ignore")) + 1

    def node_at(self, position: Position) -> ast.expr | ast.stmt | None:
        """The smallest node around an instruction. In a chain of methods, that starts later than its node."""
        ending = self._ending_at.get(position[2:], [])
        around = [node for node in ending if position_of(node)[:2] <= position[:2]]
        return around[-1] if around else None

    def statement_of(self, node: ast.AST | None, line: int = 0) -> ast.stmt | None:
        while node is not None and not isinstance(node, ast.stmt):
            node = self.parents.get(node)
        return node or self._statement_on.get(line)

    def function_of(self, node: ast.AST) -> Function | None:
        outer = self.parents.get(node)
        while outer is not None and not isinstance(outer, Function):
            outer = self.parents.get(outer)
        return outer

    @functools.cached_property
    def functions(self) -> dict[str, list[ast.FunctionDef]]:
        """By the name that calls them: a constructor stands under its class's name."""
        found: dict[str, list[ast.FunctionDef]] = {}
        for node, parent in self.parents.items():
            if isinstance(node, ast.FunctionDef):
                found.setdefault(called_as(node, parent), []).append(node)
        return found

    @functools.cached_property
    def calls(self) -> dict[str, list[ast.Call]]:
        found: dict[str, list[ast.Call]] = {}
        for node in self.parents:
            if isinstance(node, ast.Call):
                found.setdefault(last_name(node.func), []).append(node)
        return found


def called_as(function: ast.FunctionDef, parent: ast.AST) -> str:
    return parent.name if function.name == "__init__" and isinstance(parent, ast.ClassDef) else function.name


def last_name(node: ast.AST | None) -> str:
    """`c` for `a.b.c`."""
    if isinstance(node, ast.Attribute):
        return node.attr
    return node.id if isinstance(node, ast.Name) else ""


def dotted_name(node: ast.AST) -> str | None:
    if isinstance(node, ast.Attribute):
        owner = dotted_name(node.value)
        return owner and f"{owner}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else None


def assigned_by(statement: ast.AST | None) -> list[ast.expr]:
    """The names, attributes and elements that an assignment sets, with tuples taken apart."""
    if isinstance(statement, ast.Assign):
        return [leaf for target in statement.targets for leaf in unpacked(target)]
    if isinstance(statement, ast.AugAssign | ast.AnnAssign):
        return [statement.target]
    return []


def unpacked(target: ast.expr) -> list[ast.expr]:
    if isinstance(target, ast.Tuple | ast.List):
        return [leaf for element in target.elts for leaf in unpacked(element)]
    return unpacked(target.value) if isinstance(target, ast.Starred) else [target]
