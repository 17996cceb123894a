"""The loss and each source's gradient norm over the whole run.

Steps are folded into spans that grow with the run, so the space is logarithmic in its length. A span keeps
its extremes rather than a mean or a sample, so no spike is lost.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping

from .events import Extremes, History
from .privacy import rounded

_SPANS_PER_DOUBLING = 16
_LOSS = -1  # in place of a variable's id


class _Series:
    __slots__ = ("high", "low", "non_finite", "peak_step")

    def __init__(self, step: int) -> None:
        self.low, self.high, self.peak_step, self.non_finite = math.inf, -math.inf, step, 0

    def extremes(self) -> Extremes:
        if self.low > self.high:
            return Extremes(None, None, self.peak_step, self.non_finite)
        return Extremes(rounded(self.low), rounded(self.high), self.peak_step, self.non_finite)


class _Span:
    def __init__(self, first: int) -> None:
        self.first = self.last = first
        self.series: dict[int, _Series] = {}

    def add(self, step: int, readings: Mapping[int, float]) -> None:
        self.last = max(self.last, step)  # threads that train may be a step apart
        for key, reading in readings.items():
            series = self.series.get(key) or self.series.setdefault(key, _Series(step))
            if not math.isfinite(reading):
                series.non_finite += 1
                continue
            if reading > series.high:
                series.high, series.peak_step = reading, step
            if reading < series.low:
                series.low = reading

    def history(self, frame: int | None) -> History | None:
        extremes = {key: series.extremes() for key, series in self.series.copy().items()}
        loss = extremes.pop(_LOSS, None)
        norms = [(variable, *each) for variable, each in extremes.items()]
        return History(frame, self.first, self.last, loss, norms) if loss or norms else None


class Histories:
    """One for each line that asks for gradients."""

    def __init__(self, emit: Callable[[History], object]) -> None:
        self._emit = emit
        self._open: dict[int | None, _Span] = {}

    def add(self, frame: int | None, step: int, loss: float | None, norms: Mapping[int, float]) -> None:
        """`norms` are by variable. Several passes may share a step."""
        span = self._open.get(frame)
        if span is not None and step > span.first + span.first // _SPANS_PER_DOUBLING:
            self._close(frame)
            span = None
        if span is None:
            span = self._open[frame] = _Span(step)
        span.add(step, norms if loss is None else {_LOSS: loss, **norms})

    def close_spans(self) -> None:
        for frame in list(self._open):
            self._close(frame)

    def open_spans(self) -> list[History]:
        """As they stand now. They stay open."""
        return [history for frame, span in self._open.copy().items() if (history := span.history(frame))]

    def _close(self, frame: int | None) -> None:
        if history := self._open.pop(frame).history(frame):
            self._emit(history)
