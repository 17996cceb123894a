"""Keeps each tensor's mean and norm with all their digits, since a fix must leave them as they were.

They go into the private folder of `whygrad run --diff` or `--fix`, and never into a trace.
"""

from __future__ import annotations

import collections
import contextlib
import os
import struct

from . import events
from .stats import settled

_ENTRY = struct.Struct("=qdd")  # a value's id, mean and norm, as importers/trace/unrounded.cpp reads them


class UnroundedFigures:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._waiting: collections.deque[tuple[int, events.Value | events.AmendValue]] = collections.deque()
        self._entries = bytearray()  # all stay, since a forked child begins a file of its own with them

    def note(self, number: int, value: events.Value | events.AmendValue) -> None:
        self._waiting.append((number, value))

    def settle(self) -> None:
        """Call when the events are spelt, which waits for their measurements anyway."""
        while self._waiting:
            number, value = self._waiting.popleft()
            if value.stats is not None and (stats := settled(value.stats)):
                self._entries += _ENTRY.pack(number, stats.mean, stats.norm)

    def write(self, trace: str) -> None:
        path = os.path.join(self._folder, f"{os.path.basename(trace)}.unrounded")
        with contextlib.suppress(OSError), open(path, "ab") as file:
            file.write(self._entries[file.tell() :])
