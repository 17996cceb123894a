"""The steps of one backward pass."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from .._core.events import BackwardStep
from .._core.stats import Health, health_of
from .private import EagerTensor
from .recorder import Recorder
from .tensors import measure
from .thread_state import Node, RuleCall

_SMALLEST_HALF = 2.0**-14


class Steps:
    def __init__(self, recorder: Recorder) -> None:
        self.records: list[BackwardStep] = []
        self.reached: set[int] = set()
        self.elements = 0  # of all gradients that came in
        self.overflowed: bool | None = None  # settled where the first gradient turns non-finite
        self._recorder = recorder
        self._measure = recorder.measure_gradient

    def add(self, node: Node, incoming: Sequence[Any], outgoing: list[Any], call: RuleCall | None) -> None:
        """`call` is None for a function with a backward function of its own."""
        unwanted = call.unwanted if call else ()
        came = [
            (value, self._measure(each)) for value, each in zip(node.outputs, incoming) if each is not None
        ]
        wanted = [
            (value, gradient)
            for index, (value, gradient) in enumerate(zip(node.inputs, outgoing))
            if value is not None and index not in unwanted
        ]
        went = [(value, self._measure(each)) for value, each in wanted if tf.is_tensor(each)]
        refused = {value for value, each in wanted if each is None} - {value for value, _ in went}
        self.records.append(BackwardStep(node.id, came, went, sorted(refused) or None))
        self.reached.update(value for value, _ in went)
        self.elements += sum(stats.size for _, stats in came if stats)
        is_half = any(each.dtype == tf.float16 for each in outgoing if tf.is_tensor(each))
        self._recorder.may_use_half |= is_half or call is None
        if self.overflowed is None and any(health_of(stats) is Health.NON_FINITE for _, stats in went):
            self.overflowed = is_half and (call is None or self._has_finite_slope(call))

    def _has_finite_slope(self, call: RuleCall) -> bool:
        """An overflow goes away under a small enough gradient. The slope of `sqrt` at 0 does not."""
        recorder = self._recorder
        with recorder.thread.setting(muted=True, backward=None), recorder.unseen_by_tapes():
            small = [
                tf.fill(each.shape, tf.constant(_SMALLEST_HALF, each.dtype)) if _is_real(each) else each
                for each in call.incoming
            ]
            outgoing = as_list(call.apply(small))
        wanted = [each for index, each in enumerate(outgoing) if index not in call.unwanted]
        return all(health_of(measure(each)) is not Health.NON_FINITE for each in wanted)


def _is_real(gradient: Any) -> bool:
    return isinstance(gradient, EagerTensor) and gradient.dtype.is_floating


def as_list(gradients: Any) -> list[Any]:
    return list(gradients) if isinstance(gradients, list | tuple) else [gradients]
