"""The steps of one backward pass."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any

import tensorflow as tf

from .._core.events import BackwardStep
from .._core.stats import Health, health_of
from . import op_kinds
from .recorder import Recorder
from .thread_state import Node


class Steps:
    def __init__(self, recorder: Recorder) -> None:
        self.records: list[BackwardStep] = []
        self.reached: set[int] = set()
        self.elements = 0  # of all gradients that came in
        self.overflowed: bool | None = None  # settled where the first gradient turns non-finite
        self._measure = recorder.measure_gradient

    def add(
        self, node: Node, incoming: Sequence[Any], outgoing: list[Any], unwanted: Collection[int]
    ) -> None:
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
        if self.overflowed is None and any(health_of(stats) is Health.NON_FINITE for _, stats in went):
            divides_by_constant = node.op == "RealDiv" and 1 in unwanted
            is_half = any(each.dtype == tf.float16 for each in outgoing if tf.is_tensor(each))
            self.overflowed = is_half and (node.op not in op_kinds.SINGULAR or divides_by_constant)


def as_list(gradients: Any) -> list[Any]:
    return list(gradients) if isinstance(gradients, list | tuple) else [gradients]
