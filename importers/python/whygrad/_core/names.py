"""Names values after the user's own variables. Nothing here runs the user's code."""

from __future__ import annotations

import ast
import contextlib
import sys
from collections.abc import Callable, Iterator, Mapping
from types import FrameType, ModuleType
from typing import Any, NamedTuple

from .frames import Frames, Place, Site
from .writer import TraceWriter, clean

_MAX_ELEMENTS = 64  # of a list or a dict that is searched
_MAX_SEARCHED = 5000
_OPTIMIZED = 1  # the flag of code whose locals are not a real dict


class _Assignment(NamedTuple):
    site: Site
    offset: int
    frame: int | None
    first_value: int  # values from this one on were made by the statement


class Names:
    """Notes which assignments are under way, and looks what they stored once they are over."""

    def __init__(self, writer: TraceWriter, frames: Frames) -> None:
        # The framework's recorder sets this: the id of a tensor's or a variable's value, else None.
        self.value_of: Callable[[Any], int | None] = lambda _: None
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
                self._pending[frame] = _Assignment(
                    site, frame.f_lasti, frame_id, self._writer.counts["value"]
                )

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
            self._writer.add("amend_value", {"id": value, "name": clean(name, 200)})

    def inherit(self, value: int, earlier: int) -> None:
        """For an object that stays under its name, but holds a new value."""
        if earlier in self._named:
            self.name_value(value, self._named[earlier])

    def _settle(self, frame: FrameType, assignment: _Assignment) -> None:
        with _variables(frame) as variables:
            found = [_evaluate(target, variables, frame.f_globals) for target in assignment.site.targets]
        for name, held in filter(None, found):
            for suffix, element in [("", held), *_elements(held)]:
                value = self.value_of(element)
                if value is not None and value >= assignment.first_value:
                    self._bind(name + suffix, value, assignment)

    def _bind(self, name: str, value: int, assignment: _Assignment) -> None:
        key = (assignment.site.function, name)
        if name != "_" and self._bound.get(key) != value:
            self._bound[key] = value
            self.name_value(value, name)
            self._writer.add("binding", {"name": clean(name, 200), "value": value, "frame": assignment.frame})


def find_names(wanted: set[int], place: Place) -> dict[int, str]:
    """The names that the user's code has for the objects with these ids."""
    found: dict[int, str] = {}
    for name, held in user_objects(place):
        if id(held) in wanted and name != "self":
            found.setdefault(id(held), clean(name.removeprefix("self."), 200))
        if len(found) == len(wanted):
            break
    return found


def user_objects(place: Place) -> Iterator[tuple[str, Any]]:
    """The user's variables, then their elements and attributes, then those of these."""
    level: list[tuple[str, Any]] = []
    for frame in reversed(place.live):  # an outer name, such as `generator`, says more than `model`
        with _variables(frame) as variables:
            level += variables.items()
    for namespace in {id(frame.f_globals): frame.f_globals for frame in place.live}.values():
        level += namespace.items()
    level = [(name, held) for name, held in level if isinstance(name, str) and not name.startswith("_")]
    yield from level
    for _ in range(2):
        level = [(name + path, part) for name, held in level[:_MAX_SEARCHED] for path, part in parts(held)]
        yield from level


def parts(held: Any) -> list[tuple[str, Any]]:
    """An object's elements and public attributes, each with the text that selects it."""
    attributes = {} if issubclass(type(held), type | ModuleType) else _attributes(held)
    public = [(f".{name}", part) for name, part in attributes.items() if not str(name).startswith("_")]
    return _elements(held) + public


@contextlib.contextmanager
def _variables(frame: FrameType) -> Iterator[Mapping[str, Any]]:
    variables = frame.f_locals
    # Before Python 3.13 this is a copy that the frame keeps, and it would keep deleted tensors alive.
    # A count of three (the frame, this function, the argument) shows that the program does not hold it.
    is_our_copy = (
        type(variables) is dict and frame.f_code.co_flags & _OPTIMIZED and sys.getrefcount(variables) == 3
    )
    yield variables
    if is_our_copy and sys.gettrace() is None:
        code = frame.f_code
        for name in code.co_varnames + code.co_cellvars + code.co_freevars:
            variables.pop(name, None)


def _attributes(held: Any) -> dict[str, Any]:
    try:
        attributes = object.__getattribute__(held, "__dict__")
    except Exception:
        return {}
    return attributes if type(attributes) is dict else {}


def _elements(held: Any) -> list[tuple[str, Any]]:
    if type(held) in (list, tuple) and len(held) <= _MAX_ELEMENTS:
        return [(f"[{index}]", element) for index, element in enumerate(held)]
    if type(held) is dict and len(held) <= _MAX_ELEMENTS:
        return [(f"[{key!r}]", element) for key, element in held.items() if type(key) in (str, int)]
    return []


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
        attributes = _attributes(owner[1])
        for table in (attributes, attributes.get("_parameters"), attributes.get("_buffers")):
            if isinstance(table, dict) and target.attr in table:
                return f"{owner[0]}.{target.attr}", table[target.attr]
        return None
    index = _evaluate(target.slice, *scopes)
    if index is None or type(index[1]) not in (str, int) or type(owner[1]) not in (list, dict):
        return None
    try:
        return f"{owner[0]}[{index[1]!r}]", owner[1][index[1]]
    except (LookupError, TypeError):
        return None
