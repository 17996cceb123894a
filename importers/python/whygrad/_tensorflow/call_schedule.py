"""Decides which calls of one graph are replayed."""

from __future__ import annotations

from typing import Any

from .divergence import DivergenceTest
from .recorder import Recorder

_FIRST_SAMPLE = 16  # the first call replayed outside the window; each next one is half as late again
_MAX_DIVERGENCES = 3
_MAX_PLAIN_REPLAYS = 4  # in one step
_MAX_SNAPSHOT_BYTES = 1 << 30  # above this, variables are copied only before a call that is due


class CallSchedule:
    def __init__(self, recorder: Recorder) -> None:
        self._window = recorder.recording.window
        self._divergence = DivergenceTest(recorder)
        self._calls = 0
        self._next_sample = 0
        self._divergences = 0
        self._was_finite = True
        self._bytes: int | None = None
        self._plain_step = 0
        self._plain_calls = 0

    @property
    def is_due(self) -> bool:
        return self._window.full or self._calls >= self._next_sample

    @property
    def wants_snapshot(self) -> bool:
        """Any call may turn out to be the last one, or the one that diverges."""
        return self.is_due or (self._bytes or 0) <= _MAX_SNAPSHOT_BYTES

    def weigh(self, contents: dict[int, Any]) -> None:
        if self._bytes is None:
            self._bytes = sum(each.dtype.size * each.shape.num_elements() for each in contents.values())

    def count_call(self) -> None:
        if self._calls >= self._next_sample:
            self._next_sample = max(_FIRST_SAMPLE, 3 * self._calls // 2)
        self._calls += 1

    def has_just_diverged(self, arguments: list[Any], results: list[Any]) -> bool:
        if self._divergences >= _MAX_DIVERGENCES:
            return False
        is_finite = self._divergence.is_finite(arguments, results)
        diverged, self._was_finite = self._was_finite and not is_finite, is_finite
        self._divergences += diverged
        return diverged

    def admits_plain_call(self) -> bool:
        """For a function that asks for no gradient and that no tape hears, such as a policy in a rollout."""
        if self._plain_step != self._window.step:
            self._plain_step, self._plain_calls = self._window.step, 0
        self._plain_calls += 1
        return self._plain_calls <= _MAX_PLAIN_REPLAYS
