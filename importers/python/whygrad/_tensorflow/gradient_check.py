"""Runs a function whose gradient rule the user wrote, so that `_core` can check the rule, once."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf

from .._core.gradient_check import MAX_ELEMENTS, TOO_LARGE, Input, Skipped, check_gradient
from .._core.stats import Health, health_of
from . import op_kinds
from .private import EagerTensor, run_op
from .recorder import Recorder
from .thread_state import Node

Forward = Callable[[list[Any]], list[Any]]  # from input tensors to output tensors
Check = Callable[[Node, list[Any], list[Any]], None]

_EPSILON = {"float16": 2.0**-10, "bfloat16": 2.0**-7, "float32": 2.0**-23, "float64": 2.0**-52}


def for_registered_rule(
    recorder: Recorder, op: str, inputs: Sequence[Any], attributes: Any, outputs: int
) -> Check | None:
    rule = op_kinds.gradient_rule(op)
    return for_function(
        recorder, rule, list(inputs), lambda tensors: run_op(op, outputs, tensors, attributes)
    )


def for_function(
    recorder: Recorder, function: Any, inputs: list[Any], forward: Forward, is_stateful: bool = False
) -> Check | None:
    """None unless `function` is the user's, and is still to be checked. `inputs` begin the node's."""
    code = getattr(function, "__code__", None)
    recording = recorder.recording
    if code is None or code in recorder.checked_rules or not recording.settings.gradient_check:
        return None
    if not recording.frames.is_user_file(code.co_filename):
        return None

    def check(node: Node, incoming: list[Any], outgoing: list[Any]) -> None:
        # With nothing coming in, any rule looks right; a later pass may do better.
        health = {health_of(recorder.measure_gradient(each)) for each in incoming if each is not None}
        if code in recorder.checked_rules or Health.NON_FINITE in health or Health.ALIVE not in health:
            return
        recorder.checked_rules.add(code)
        call = _Call(recorder, function, forward, is_stateful, node, inputs, incoming, outgoing)
        check_gradient(recording, node.id, call)

    return check


@dataclass
class _Call:
    """A `CustomFunction` whose arrays are NumPy's."""

    recorder: Recorder
    function: Any
    forward: Forward
    is_stateful: bool
    node: Node
    given: list[Any]
    came: list[Any]  # the gradient of each output
    went: list[Any]  # and of each input

    def __post_init__(self) -> None:
        self.code: Sequence[Any] = [self.function]
        self._used = [index for index, each in enumerate(self.came) if _is_real(each)]
        pairs = enumerate(zip(self.given, self.went))
        self._checked = [index for index, (each, got) in pairs if _is_real(each) and got is not None]

    @contextlib.contextmanager
    def isolated(self) -> Iterator[None]:
        if self.is_stateful:
            raise Skipped("it writes state or draws random numbers")
        if sum(math.prod(each.shape) for each in self.given if _is_real(each)) > MAX_ELEMENTS:
            raise Skipped(TOO_LARGE)
        thread = self.recorder.thread
        with (
            thread.setting(muted=True, backward=None),
            self.recorder.unseen_by_tapes(),
            np.errstate(all="ignore"),
        ):
            yield

    def epsilon(self) -> float:
        return max(_EPSILON[each.dtype.name] for each in self.given + self.came if _is_real(each))

    def inputs(self) -> list[Input]:
        return [self._input(index) for index in self._checked]

    def incoming(self) -> list[Any]:
        return [_flat(self.came[index]) for index in self._used]

    def run(self, replaced: tuple[int, Any] | None = None) -> list[Any]:
        tensors = list(self.given)
        if replaced is not None:
            index = self._checked[replaced[0]]
            tensors[index] = tf.constant(replaced[1].reshape(tensors[index].shape))
        outputs = self.forward(tensors)
        return [_flat(outputs[index]) for index in self._used]

    def moved(self, elements: Any, position: int, step: float) -> Any:
        moved = elements.copy()
        moved[position] += step
        return moved

    def _input(self, index: int) -> Input:
        tensor, claimed = self.given[index], tf.convert_to_tensor(self.went[index])
        if claimed.shape != tensor.shape:
            raise Skipped("its gradient does not have the shape of its input")
        alike = [self.came[each] for each in self._used if self.came[each].shape == tensor.shape]
        incoming = _flat(alike[0]) if alike else None
        return Input(self.node.inputs[index], np.asarray(tensor).ravel(), _flat(claimed), incoming)


def _is_real(tensor: Any) -> bool:
    return isinstance(tensor, EagerTensor | tf.IndexedSlices) and tensor.dtype.name in _EPSILON


def _flat(tensor: Any) -> Any:
    return np.asarray(tf.convert_to_tensor(tensor)).astype(np.float64).ravel()
