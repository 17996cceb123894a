"""Looks into the program's frames and objects. Nothing here runs the user's code."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator, Mapping
from types import FrameType, ModuleType
from typing import Any

from .frames import Place
from .privacy import is_key

_MAX_ELEMENTS = 64  # of a list or a dict that is searched
_MAX_SEARCHED = 5000
_OPTIMIZED = 1  # the flag of code whose locals are not a real dict


def find_names(wanted: set[int], place: Place) -> dict[int, str]:
    """The names that the user's code has for the objects with these ids."""
    found: dict[int, str] = {}
    for name, held in user_objects(place):
        if id(held) in wanted and name != "self":
            found.setdefault(id(held), name.removeprefix("self."))
        if len(found) == len(wanted):
            break
    return found


def user_objects(place: Place) -> Iterator[tuple[str, Any]]:
    """The user's variables, then their elements and attributes, then those of these."""
    level: list[tuple[str, Any]] = []
    for frame in reversed(place.live):  # an outer name, such as `generator`, says more than `model`
        with variables_of(frame) as variables:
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
    attributes = {} if issubclass(type(held), type | ModuleType) else attributes_of(held)
    public = [(f".{name}", part) for name, part in attributes.items() if not str(name).startswith("_")]
    return elements_of(held) + public


@contextlib.contextmanager
def variables_of(frame: FrameType) -> Iterator[Mapping[str, Any]]:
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


def attributes_of(held: Any) -> dict[str, Any]:
    try:
        attributes = object.__getattribute__(held, "__dict__")
    except Exception:
        return {}
    return attributes if type(attributes) is dict else {}


def elements_of(held: Any, most: int | None = _MAX_ELEMENTS) -> list[tuple[str, Any]]:
    """Empty for a container that has more than `most`."""
    if type(held) not in (list, tuple, dict) or (most is not None and len(held) > most):
        return []
    if type(held) is not dict:
        return [(f"[{index}]", element) for index, element in enumerate(held)]
    return [(subscript(key), element) for key, element in held.items() if type(key) in (str, int)]


def subscript(key: str | int) -> str:
    """A key that does not read as a name may be data, such as a file's or a person's."""
    return f"[{key!r}]" if isinstance(key, int) or is_key(key) else "[...]"
