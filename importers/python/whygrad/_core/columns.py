"""Finds the expression that an instruction belongs to in Python 3.10, whose code knows only lines.

The file is compiled again with a line number of its own for every node. Instructions of one kind on one real
line come in the same order in both, so the made-up lines tell which node each is.
"""

from __future__ import annotations

import ast
import collections
import dis
from collections.abc import Iterator
from types import CodeType
from typing import NamedTuple

from .syntax import Position, Source, compile_quietly, position_of


class _Kind(NamedTuple):
    function: str
    line: int
    opname: str


class Columns:
    def __init__(self) -> None:
        self._files: dict[str, dict[_Kind, list[Position]]] = {}
        self._codes: dict[tuple[str, CodeType, bytes], dict[int, Position]] = {}

    def position(self, code: CodeType, offset: int) -> Position | None:
        """None if the code was not compiled from the file as it stands, as with pytest's assertions."""
        key = (code.co_filename, code, getattr(code, "co_linetable", b""))  # equality of code ignores these
        if key not in self._codes:
            self._codes[key] = self._match(code)
        return self._codes[key].get(offset)

    def _match(self, code: CodeType) -> dict[int, Position]:
        if code.co_filename not in self._files:
            self._files[code.co_filename] = _positions_in(Source(code.co_filename).tree)
        offsets = collections.defaultdict(list)
        for line, instruction in _instructions(code):
            offsets[_Kind(code.co_name, line, instruction.opname)].append(instruction.offset)
        matched: dict[int, Position] = {}
        for kind, found in offsets.items():
            positions = self._files[code.co_filename].get(kind, [])
            if len(positions) == len(found):
                matched.update(zip(found, positions))
        return matched


def _positions_in(tree: ast.Module) -> dict[_Kind, list[Position]]:
    nodes = [node for node in ast.walk(tree) if isinstance(node, ast.expr | ast.stmt)]
    calls: dict[ast.AST, Position] = {n.func: position_of(n) for n in nodes if isinstance(n, ast.Call)}
    real: dict[int, tuple[int, Position, Position]] = {}  # a line, the node, and the call if it is a callee
    for index, node in enumerate(nodes):
        position = position_of(node)
        node.lineno, node.end_lineno = 2 * index + 1, 2 * index + 2
        real[node.lineno] = (position[0], position, calls.get(node, position))
        real[node.end_lineno] = (position[2], position, calls.get(node, position))

    positions = collections.defaultdict(list)
    work = [compile_quietly(tree)]
    while work:
        code = work.pop()
        if isinstance(code, CodeType):
            work += code.co_consts
            for made_up, instruction in _instructions(code):
                if made_up in real:
                    line, own, call = real[made_up]
                    kind = _Kind(code.co_name, line, instruction.opname)
                    positions[kind].append(call if instruction.opname == "CALL_METHOD" else own)
    return positions


def _instructions(code: CodeType) -> Iterator[tuple[int, dis.Instruction]]:
    starts, line = dict(dis.findlinestarts(code)), 0
    for instruction in dis.get_instructions(code):
        line = starts.get(instruction.offset) or line
        yield line, instruction
