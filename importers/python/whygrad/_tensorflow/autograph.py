"""Leads from the code that AutoGraph generates back to the user's own expressions."""

from __future__ import annotations

import ast
import bisect
from collections.abc import Callable, Iterator
from typing import Any

from .._core.frames import Frames
from .._core.syntax import Position, dotted_name, last_name, position_of
from . import private
from .recorder import Recorder


def install(recorder: Recorder) -> None:
    frames = recorder.recording.frames
    seen: set[str] = set()

    def converting(original: Callable[..., Any]) -> Callable[..., Any]:
        def convert(*arguments: Any, **named: Any) -> Any:
            converted = original(*arguments, **named)
            with recorder.guard:
                filename = converted.__code__.co_filename
                recorder.frozen_values.converted(filename, arguments[0])
                if filename not in seen and converted.ag_source_map:
                    seen.add(filename)
                    generated = _GeneratedFile(frames, filename, converted.ag_source_map)
                    frames.add_generated(filename, generated.original, generated.relocate)
            return converted

        return convert

    recorder.recording.patches.wrap(*private.CONVERT_FUNCTION, converting)


class _GeneratedFile:
    def __init__(self, frames: Frames, filename: str, source_map: dict[Any, Any]) -> None:
        self._frames = frames
        self._filename = filename
        self._origins = {location.lineno: origin for location, origin in source_map.items()}
        self._lines = sorted(self._origins)
        self.original: str = self._origins[self._lines[0]].loc.filename

    def relocate(self, line: int, position: Position | None) -> tuple[str, str, int, Position | None]:
        origin = self._origins[self._lines[max(bisect.bisect_right(self._lines, line) - 1, 0)]]
        twin = position and self._twin(position, origin.loc.lineno)
        if twin is None:
            return self.original, origin.function_name or "", origin.loc.lineno, None
        return self.original, origin.function_name or "", twin.lineno, position_of(twin)

    def _twin(self, position: Position, original_line: int) -> ast.expr | None:
        """The source map knows statements only. Within one, calls and operators keep their order."""
        generated = self._frames.source(self._filename)
        node = generated.node_at(position)
        statement = self._frames.source(self.original).statement_of(None, original_line)
        if node is None or statement is None or (kind := _kind(node)) is None:
            return None
        theirs = [each for each in _expressions(generated.statement_of(node) or node) if _kind(each) == kind]
        ours = [each for each in _expressions(statement) if _kind(each) == kind]
        return ours[theirs.index(node)] if len(ours) == len(theirs) and node in theirs else None


def _expressions(node: ast.AST) -> Iterator[ast.expr]:
    """Those of a statement itself, without those of the statements inside it."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.expr):
            yield child
        if not isinstance(child, ast.stmt):
            yield from _expressions(child)


def _kind(node: ast.AST) -> object:
    if isinstance(node, ast.BinOp | ast.UnaryOp):
        return type(node.op)
    if isinstance(node, ast.Compare | ast.Subscript):
        return type(node)
    if not isinstance(node, ast.Call):
        return None
    callee = node.args[0] if dotted_name(node.func) == "ag__.converted_call" else node.func
    if isinstance(callee, ast.Call) and dotted_name(callee.func) == "ag__.ld":
        callee = callee.args[0]
    return None if (dotted_name(callee) or "").startswith("ag__.") else last_name(callee)
