"""Keeps a function that the recorder runs again from having an effect on the program."""

from __future__ import annotations

import ast
import contextlib
import inspect
import io
import random
import sys
from collections.abc import Iterator
from typing import Any

from .definitions import parameters
from .frames import Frames
from .syntax import Source

_CHANGING_METHODS = {
    *("append", "appendleft", "extend", "insert", "pop", "popleft", "remove", "clear", "update"),
    *("setdefault", "put", "write", "send", "step", "add_scalar", "add_histogram"),
}
_MAX_FUNCTIONS = 32


@contextlib.contextmanager
def without_output() -> Iterator[None]:
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        yield


@contextlib.contextmanager
def restoring_random_state() -> Iterator[None]:
    """Of Python and of NumPy."""
    with contextlib.ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        if generator := sys.modules.get("numpy.random"):
            stack.callback(generator.set_state, generator.get_state())
        yield


def writes_state(function: Any, frames: Frames) -> bool:
    """Reads the source of the function, and of those of the user's that it calls by name."""
    seen: set[object] = set()
    work = [function]
    while work and len(seen) < _MAX_FUNCTIONS:
        current = inspect.unwrap(work.pop())
        code = getattr(current, "__code__", None)
        if code is None or code in seen or not frames.is_user_file(code.co_filename):
            continue
        seen.add(code)
        source = frames.sources.get(code.co_filename) or Source(code.co_filename)
        for definition in source.functions.get(code.co_name, []):
            first = min([definition.lineno, *(node.lineno for node in definition.decorator_list)])
            if first == code.co_firstlineno and _writes(definition):
                return True
        work += filter(inspect.isfunction, map(current.__globals__.get, code.co_names))
    return False


def _writes(function: ast.FunctionDef) -> bool:
    nodes = list(ast.walk(function))
    made = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    given = set(parameters(function))
    context = {name for name in given if name in ("ctx", "context")} or set(parameters(function)[:1])
    if any(isinstance(node, ast.Global | ast.Nonlocal) for node in nodes):
        return True
    for changed in _changed_objects(nodes):
        root, path = changed, []
        while isinstance(root, ast.Attribute | ast.Subscript):
            path.append(root)
            root = root.value
        if not isinstance(root, ast.Name) or root.id in made:
            continue
        # An argument's elements are a copy's, and the context is new. What hangs on either is not.
        own_elements = root.id in given and all(isinstance(part, ast.Subscript) for part in path) and path
        if not own_elements and not (root.id in context and len(path) == 1):
            return True
    return False


def _changed_objects(nodes: list[ast.AST]) -> Iterator[ast.expr]:
    for node in nodes:
        if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
            yield node
        elif isinstance(node, ast.Call) and getattr(node.func, "attr", None) in _CHANGING_METHODS:
            yield node.func
