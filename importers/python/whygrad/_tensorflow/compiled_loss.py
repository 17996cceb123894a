"""The loss of a call that is not replayed, where it can be had without a change to the graph."""

from __future__ import annotations

import collections
import math
from typing import Any

import tensorflow as tf

from .private import read_variables
from .tensors import copies_of, number_in

_LEAST_SHARE = 2.0**-14  # of a float32 total; a smaller addition has lost its third digit
_RECENT = 16  # steps
_SPIKE = 3  # times the largest of the recent losses


class RunningMean:
    """The metric `loss` of a Keras model. What a step adds to its total and count gives its own loss."""

    def __init__(self, metric: Any) -> None:
        variables = [*copies_of(metric.total), *copies_of(metric.count)]
        self._handles = [each.handle for each in variables]
        self._dtypes = [each.dtype for each in variables]

    def read(self) -> tuple[float, float]:
        try:
            contents = read_variables(self._handles, self._dtypes)
        except tf.errors.OpError:  # they lie on several devices
            contents = [
                read_variables([each], [dtype])[0] for each, dtype in zip(self._handles, self._dtypes)
            ]
        numbers = [number_in(each) or 0.0 for each in contents]
        return sum(numbers[: len(numbers) // 2]), sum(numbers[len(numbers) // 2 :])

    def added_since(self, before: tuple[float, float]) -> float | None:
        """None if the total hides it: after a NaN, or a huge loss, until the next epoch."""
        total, count = self.read()
        added, weight = total - before[0], count - before[1]
        if weight <= 0 or not math.isfinite(before[0]) or abs(added) < _LEAST_SHARE * abs(before[0]):
            return None
        return added / weight


def running_mean_of(model: Any) -> RunningMean | None:
    for metric in model.metrics:
        if metric.name == "loss" and hasattr(metric, "total") and hasattr(metric, "count"):
            return RunningMean(metric)
    return None


class Spikes:
    def __init__(self) -> None:
        self._recent: collections.deque[float] = collections.deque(maxlen=_RECENT)

    def is_spike(self, loss: float) -> bool:
        if not math.isfinite(loss):
            return False
        is_far_above = len(self._recent) == _RECENT and abs(loss) > _SPIKE * max(self._recent) > 0
        self._recent.append(abs(loss))
        return is_far_above
