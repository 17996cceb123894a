"""Notices that a Python value has changed since a graph was traced with it."""

from __future__ import annotations

import functools
import gc
import math
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from types import CellType, FrameType, FunctionType
from typing import Any

import numpy as np

from .._core import privacy
from .._core.events import FrozenValue
from .._core.frames import Place, Site
from .._core.identity import IdentityMap
from .._core.inspection import variables_of
from .._core.python_reads import MISSING, Namespace, Read, ReadFinder, cells_of
from .._core.recording import Recording
from . import private
from .private import EagerTensor

_MOST_WATCHED = 500  # of one graph, since each is looked up before every call
_PLAIN = (bool, int, float, str, type(None))
_NUMPY = (np.bool_, np.integer, np.floating)


@dataclass(eq=False)
class _Watch:
    name: str
    sites: list[Site]
    traced: Any
    latest: Any
    changed_to: Any = MISSING  # the latest value that differed


class FrozenValues:
    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._converted: dict[str, dict[str, CellType]] = {}  # by the file that AutoGraph generated
        self._watches: IdentityMap[_Watch] = IdentityMap()  # by read
        self._unstated: dict[_Watch, None] = {}
        recording.before_close.append(self._state_the_latest)

    def new_finder(self) -> ReadFinder:
        return ReadFinder(self._recording.frames, _is_value)

    def converted(self, filename: str, original: Any) -> None:
        """AutoGraph is about to run its copy of this function."""
        function = getattr(original, "__func__", original)
        if type(function) is FunctionType:
            self._converted[filename] = cells_of(function)

    def tracing(self, finder: ReadFinder, place: Place, depth: int) -> None:
        """The innermost `depth` frames of the place are being traced."""
        for level in reversed(range(depth)):
            frame = place.live[level]
            with variables_of(frame) as variables:
                namespace = Namespace(
                    variables, functools.cache(functools.partial(self._cells, frame)), frame.f_globals
                )
                finder.search_running(place.sites[level], namespace, place.sites[level + 1 :])

    def calling(self, reads: list[Read]) -> None:
        """A graph's first call follows its tracing, so that is when the values are those that it froze."""
        for read in reads[:_MOST_WATCHED]:
            now, watch = read.look_up(), self._watches.get(read)
            if watch is None:
                self._watches.set(
                    read, _Watch(read.name, read.sites, _plain(now), now if _is_value(now) else MISSING)
                )
            elif now is not watch.latest and _is_value(now):
                watch.latest = now
                self._compare(watch, _plain(now))

    def _compare(self, watch: _Watch, now: Any) -> None:
        if watch.traced is MISSING or now == watch.traced or (now != now and watch.traced != watch.traced):
            return
        is_first, watch.changed_to = watch.changed_to is MISSING, now
        if is_first:
            self._state(watch)
        else:
            self._unstated[watch] = None

    def _state_the_latest(self) -> None:
        for watch in self._unstated:
            self._state(watch)

    def _state(self, watch: _Watch) -> None:
        frame = self._recording.frames.place_of(watch.sites).frame
        traced, current = _text(watch.traced), _text(watch.changed_to)
        self._recording.emit(FrozenValue(watch.name, traced, current, watch.sites[0].function, frame))

    def _cells(self, frame: FrameType) -> Mapping[str, CellType]:
        """A frame shows only what its cells hold, so the cells themselves must come from its function."""
        code = frame.f_code
        if code.co_filename in self._converted:
            return self._converted[code.co_filename]
        functions = [each for each in gc.get_referrers(code) if type(each) is FunctionType]
        return cells_of(functions[0]) if len(functions) == 1 else {}


def _is_value(held: Any) -> bool:
    if type(held) is EagerTensor:
        return not private.extents(held) and (
            held.dtype.is_floating or held.dtype.is_integer or held.dtype.is_bool
        )
    return type(held) in _PLAIN or issubclass(type(held), _NUMPY)


def _plain(held: Any) -> Any:
    if not _is_value(held):
        return MISSING
    if type(held) in _PLAIN:
        return held
    return (private.as_array(held) if type(held) is EagerTensor else held).item()


def _text(value: Any) -> str:
    """It may be anything that the program holds, so it gives away no more than input data does."""
    if type(value) is str:
        return "a string"
    if type(value) not in (int, float) or (type(value) is float and not math.isfinite(value)):
        return str(value)
    if abs(value) > sys.float_info.max:
        return "a huge number"
    near = type(value)(privacy.rounded(value, privacy.DIGITS_OF_INPUT_DATA))
    return str(value) if near == value else f"about {near}"
