"""Keeps count of what was checked, so that a report can say so."""

from __future__ import annotations

from collections.abc import Hashable

from .events import Coverage


class Tally:
    def __init__(self) -> None:
        self._steps = 0
        self._full: set[int] = set()
        self._whole_lines: set[Hashable] = set()  # of queries whose ops were all recorded at least once
        self._cut_off: dict[Hashable, int | None] = {}  # the lines of the others, each with its frame

    def step_begun(self, step: int) -> None:
        self._steps = max(self._steps, step + 1)

    def recorded_in_full(self, line: Hashable, step: int) -> None:
        self._whole_lines.add(line)
        self._full.add(step)

    def cut_off(self, line: Hashable, frame: int | None) -> None:
        self._cut_off.setdefault(line, frame)

    def never_whole(self) -> list[int | None]:
        """The frames of the queries that a cap cut off, and that no other step shows whole."""
        return [frame for line, frame in self._cut_off.items() if line not in self._whole_lines]

    def coverage(self) -> Coverage:
        ranges: list[tuple[int, int]] = []
        for step in sorted(self._full):
            follows = bool(ranges) and ranges[-1][1] == step - 1
            ranges.append((ranges.pop()[0] if follows else step, step))
        return Coverage(max(self._steps, ranges[-1][1] + 1 if ranges else 0), ranges)
