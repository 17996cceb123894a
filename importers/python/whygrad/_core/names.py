"""Names values after the user's own variables. Nothing here runs the user's code."""

from __future__ import annotations

import ast
from collections.abc import Callable, Mapping
from types import FrameType
from typing import Any, NamedTuple

from .events import AmendValue, Binding
from .frames import Frames, Place, Site
from .inspection import attributes_of, elements_of, subscript, variables_of
from .writer import TraceWriter


class _Assignment(NamedTuple):
    site: Site
    offset: int
    frame: int | None
    first_value: int  # values from this one on were made by the statement


class Names:
    """Notes which assignments are under way, and looks what they stored once they are over."""

    def __init__(self, writer: TraceWriter, frames: Frames, value_of: Callable[[Any], int | None]) -> None:
        self._value_of = value_of
        self._writer = writer
        self._frames = frames
        self._pending: dict[FrameType, _Assignment] = {}
        self._named: dict[int, str] = {}
        self._bound: dict[tuple[str, str], int] = {}

    def visit(self, place: Place) -> None:
        """Call before recording what happens at a place."""
        for frame, assignment in list(self._pending.items()):
            if frame.f_lasti != assignment.offset or frame not in place.live or frame is place.live[0]:
                self._settle(frame, self._pending.pop(frame))
        for depth, (frame, site) in enumerate(zip(place.live, place.sites)):
            if site.targets and frame not in self._pending:
                frame_id = self._frames.caller(place.frame, depth)
                self._pending[frame] = _Assignment(site, frame.f_lasti, frame_id, self._writer.next_value)

    def revisit(self, place: Place) -> None:
        """Call instead while the very call that was visited is still under way."""
        for frame in [each for each in self._pending if each not in place.live]:
            self._settle(frame, self._pending.pop(frame))

    def settle(self) -> None:
        """Finishes with the frames that are held, and so lets go of their locals."""
        while self._pending:
            self._settle(*self._pending.popitem())

    def is_named(self, value: int) -> bool:
        return value in self._named

    def name_value(self, value: int, name: str) -> None:
        """The first name given stays."""
        if value not in self._named:
            self._named[value] = name
            self._writer.add(AmendValue(value, name))

    def inherit(self, value: int, earlier: int) -> None:
        """For an object that stays under its name, but holds a new value."""
        if earlier in self._named:
            self.name_value(value, self._named[earlier])

    def _settle(self, frame: FrameType, assignment: _Assignment) -> None:
        with variables_of(frame) as variables:
            found = [_evaluate(target, variables, frame.f_globals) for target in assignment.site.targets]
        for name, held in filter(None, found):
            for suffix, element in [("", held), *elements_of(held)]:
                value = self._value_of(element)
                if value is not None and value >= assignment.first_value:
                    self._bind(name + suffix, value, assignment)

    def _bind(self, name: str, value: int, assignment: _Assignment) -> None:
        key = (assignment.site.function, name)
        if name != "_" and self._bound.get(key) != value:
            self._bound[key] = value
            self.name_value(value, name)
            self._writer.add(Binding(name, value, assignment.frame))


def _evaluate(target: ast.expr, *scopes: Mapping[str, Any]) -> tuple[str, Any] | None:
    """The spelling and the contents of a name, an attribute or an element."""
    if isinstance(target, ast.Name):
        return next(((target.id, scope[target.id]) for scope in scopes if target.id in scope), None)
    if isinstance(target, ast.Constant):
        return repr(target.value), target.value
    if not isinstance(target, ast.Attribute | ast.Subscript):
        return None
    owner = _evaluate(target.value, *scopes)
    if owner is None:
        return None
    if isinstance(target, ast.Attribute):
        attributes = attributes_of(owner[1])
        for table in (attributes, attributes.get("_parameters"), attributes.get("_buffers")):
            if isinstance(table, dict) and target.attr in table:
                return f"{owner[0]}.{target.attr}", table[target.attr]
        return None
    index = _evaluate(target.slice, *scopes)
    if index is None or type(index[1]) not in (str, int) or type(owner[1]) not in (list, dict):
        return None
    try:
        return owner[0] + subscript(index[1]), owner[1][index[1]]
    except (LookupError, TypeError):
        return None
