"""Queries in graphs that could not be measured. Each is a gap, unless another call of it was measured."""

from __future__ import annotations

from collections.abc import Hashable
from typing import NamedTuple

from .._core.recording import Recording

_EAGERLY = "run a few steps with `run_eagerly=True` in `compile`, or `tf.config.run_functions_eagerly(True)`"


class Obstacle(NamedTuple):
    reason: str
    help: str = _EAGERLY


NOT_CALLED = Obstacle("its graph was never called as a `tf.function`", "call it, or ask with an eager tape")
OUT_OF_MEMORY = Obstacle("there was no memory left to run it again", "record it with a smaller batch")
LONG_LOOP = Obstacle("a loop in it is too long to run again op by op", "record it with a shorter sequence")
UNKNOWN_LOOP = Obstacle("it is not known how often a loop in it ran")
GRAPH_ONLY_RULE = Obstacle("a gradient rule in it works only in the graph")


def cannot_repeat(op: str) -> Obstacle:
    return Obstacle(f"`{op}` in it could not be run again")


class Unmeasured:
    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._measured: set[Hashable] = set()
        self._blocked: dict[Hashable, tuple[Obstacle, int | None]] = {}

    def measured(self, line: Hashable) -> None:
        self._measured.add(line)

    def blocked(self, line: Hashable, obstacle: Obstacle, frame: int | None) -> None:
        self._blocked.setdefault(line, (obstacle, frame))

    def write_gaps(self) -> None:
        for line, (obstacle, frame) in self._blocked.items():
            if line not in self._measured:
                message = f"only the connections of a query were checked, since {obstacle.reason}"
                self._recording.gap(message, obstacle.help, frame)
