"""Checks a gradient rule that the user wrote against finite differences, once."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from .._core import differences, effects
from .._core.stats import Health, health_of
from .._core.writer import Record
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
        if is_stateful or effects.writes_state(function, recording.frames):
            recording.add("gradient_check", node=node.id, skipped="it writes state or draws random numbers")
            return
        with _rehearsing(recorder):
            results = _check_inputs(forward, inputs, incoming, outgoing)
        for index, result in results.items():
            recording.add("gradient_check", node=node.id, input=node.inputs[index], **result)

    return check


@contextlib.contextmanager
def _rehearsing(recorder: Recorder) -> Iterator[None]:
    """Leaves no mark on the trace, the tapes, the output or the random generators."""
    with (
        recorder.thread.setting(muted=True, backward=None),
        recorder.unseen_by_tapes(),
        effects.without_output(),
        effects.restoring_random_state(),
        np.errstate(all="ignore"),
    ):
        yield


def _check_inputs(
    forward: Forward, inputs: list[Any], incoming: list[Any], outgoing: list[Any]
) -> dict[int, Record]:
    checked = [
        index
        for index, (tensor, gradient) in enumerate(zip(inputs, outgoing))
        if gradient is not None and _is_real(tensor) and np.size(tensor) > 0
    ]
    try:
        comparison = _Comparison(forward, inputs, incoming)
        if not comparison.is_repeatable():
            return {index: {"skipped": "it gives a different result each time"} for index in checked}
        return {index: comparison.of_input(index, outgoing[index]) for index in checked}
    except Exception as error:  # the user's function may refuse any input but the real one
        return {
            index: {"skipped": f"it raised {type(error).__name__} on a nearby input"} for index in checked
        }


class _Comparison:
    def __init__(self, forward: Forward, inputs: list[Any], incoming: list[Any]) -> None:
        self._forward = forward
        self._inputs = inputs
        outputs = forward(inputs)
        self._used = [
            i for i, (each, got) in enumerate(zip(outputs, incoming)) if got is not None and _is_real(each)
        ]
        self._incoming = [_array(incoming[index]) for index in self._used]
        self._outputs = [_array(outputs[index]) for index in self._used]
        self._epsilon = max(_EPSILON[each.dtype.name] for each in inputs + outputs if _is_real(each))

    def is_repeatable(self) -> bool:
        again = self._run(self._inputs)
        return all(
            np.array_equal(first, second, equal_nan=True) for first, second in zip(self._outputs, again)
        )

    def of_input(self, index: int, gradient: Any) -> Record:
        tensor = self._inputs[index]
        values, claimed = _array(tensor), _array(gradient)
        if claimed.shape != values.shape:
            return {"skipped": "its gradient does not have the shape of its input"}
        matching = next((each for each in self._incoming if each.shape == values.shape), None)
        elements = [
            differences.Element(
                position,
                float(values.flat[position]),
                float(claimed.flat[position]),
                None if matching is None else float(matching.flat[position]),
            )
            for position in differences.sample_positions(values.size, int(np.argmax(np.abs(claimed))))
        ]
        return differences.compare(elements, lambda at, step: self._slope(index, at, step), self._epsilon)

    def _slope(self, index: int, position: int, step: float) -> differences.Slope:
        original = np.asarray(self._inputs[index])
        moved = original.copy()
        moved.flat[position] += step
        step = float(moved.flat[position]) - float(original.flat[position])
        outputs = self._run([*self._inputs[:index], tf.constant(moved), *self._inputs[index + 1 :]])
        change = rounding = 0.0
        for before, after, incoming in zip(self._outputs, outputs, self._incoming):
            change += float(np.sum((after - before) * incoming))
            # An output that did not move may have lost its change to rounding, but most are simply unrelated.
            size = np.abs(before * incoming)
            rounding += float(np.sum(size[after != before]) + np.max(size, initial=0))
        return differences.Slope(change / step, 2 * self._epsilon * rounding / abs(step))

    def _run(self, inputs: list[Any]) -> list[Any]:
        outputs = self._forward(inputs)
        return [_array(outputs[index]) for index in self._used]


def _is_real(tensor: Any) -> bool:
    return isinstance(tensor, EagerTensor) and tensor.dtype.name in _EPSILON


def _array(tensor: Any) -> Any:
    return np.asarray(tf.convert_to_tensor(tensor)).astype(np.float64)
