"""Tells a replay's tapes of ops whose gradient is Python code: `custom_gradient` and `py_function`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import tensorflow as tf

from .._core.effects import without_output
from . import gradient_check, op_kinds, private
from .activation import Activation
from .custom_gradients import as_step
from .data_flow import record_cut_inputs, record_function, record_numpy_function
from .graph_notes import CustomFunction
from .private import EagerTensor
from .replay_events import resolve_gradient
from .tensors import Unknown, is_floating
from .thread_state import BackwardFunction, Hiding

if TYPE_CHECKING:
    from .replay import Replay


def has_own_gradient(op: Any) -> bool:
    return bool(
        op.type == "EagerPyFunc"
        or (op.type == "IdentityN" and private.CUSTOM_GRADIENT_ATTRIBUTE in op.node_def.attr)
    )


def record(replay: Replay, activation: Activation, op: Any, inputs: list[Any], outputs: list[Any]) -> None:
    recorder = replay.recorder
    body = recorder.cut_bodies.get(op.get_attr("token")) if op.type == "EagerPyFunc" else None
    if body is not None and body.is_cut:
        if recorder.active:
            _blame_refusal(
                replay, op, record_numpy_function(recorder, inputs, outputs, recorder.here(), body)
            )
        return
    custom = activation.notes.custom_functions.get(private.serial(op))
    name = op.type
    if custom is not None:
        name = getattr(custom.function, "__name__", name)
        inputs, outputs = inputs[custom.results :], outputs[: custom.results]
    node = None
    if recorder.active:
        operands = inputs
        if body is not None:
            operands, leaving = record_cut_inputs(recorder, body, inputs, recorder.here())
            _blame_refusal(replay, op, leaving)
        node = record_function(recorder, name, operands, outputs, recorder.here(), role="custom")
    if not all(isinstance(each, EagerTensor) for each in inputs + outputs):
        return
    if op.type == "EagerPyFunc":
        backward_function = _recorded_backward(replay, op)
    else:
        backward_function = _traced_backward(replay, activation, op, custom.results if custom else 0)
    if node is not None and custom is not None:
        own_ops = [
            each
            for each in op.graph.get_operations()
            if custom.start < private.serial(each) < private.serial(op)
        ]
        node.check = gradient_check.for_function(
            recorder,
            custom.function,
            inputs[: custom.arguments],
            lambda tensors: _run_forward(replay, activation, op, custom, own_ops, tensors),
            is_stateful=any(op_kinds.has_side_effects(each.type) for each in own_ops),
        )
    private.record_operation(name, outputs, inputs, as_step(recorder, node, backward_function))


def _blame_refusal(replay: Replay, op: Any, leaving: int | None) -> None:
    """If the real call failed after this function's backward step, the scalar 0 that it gave is the cause."""
    backward_token = replay.recorder.gradient_tokens.get(op.get_attr("token"), b"")
    if replay.call.refusal is not None and replay.call.python_results.get(backward_token):
        replay.call.misshapen_by = leaving


def _recorded_backward(replay: Replay, op: Any) -> BackwardFunction:
    def backward(*_: Any) -> list[Any]:
        token = replay.recorder.gradient_tokens[op.get_attr("token")]
        gradients = replay.sandbox.python_result(token, [each.dtype for each in op.inputs], latest=True)
        if gradients is None:
            raise LookupError("the real call did not differentiate this function")
        return gradients

    return backward


def _traced_backward(replay: Replay, activation: Activation, op: Any, skipped: int) -> BackwardFunction:
    """The user's rule refers to the graph's tensors, so it is traced once more, and that graph replayed."""

    def backward(*incoming: Any) -> list[Any]:
        used = [index for index, each in enumerate(op.outputs[: len(incoming)]) if is_floating(each)]
        graph = _trace_rule(replay, op, used, len(incoming))
        arguments = [tf.convert_to_tensor(incoming[index]) for index in used]
        arguments += [replay.resolve(activation, each) for each in graph.external_captures]
        inner = replay.activate(graph, activation)
        inner.bind(graph.inputs, arguments)
        with replay.sandbox.calling_python():
            replay.run_ops(inner, graph.get_operations())
        results = graph.structured_outputs[skipped:]
        gradients = [resolve_gradient(each, lambda tensor: replay.resolve(inner, tensor)) for each in results]
        if any(isinstance(each, Unknown) for each in gradients):
            raise LookupError("the rule cannot be run again")
        return gradients

    return backward


def _trace_rule(replay: Replay, op: Any, used: list[int], count: int) -> Any:
    def rule(*placeholders: Any) -> list[Any]:
        given = dict(zip(used, placeholders))
        return list(private.rule_of_op(op)(op, *map(given.get, range(count))))

    if op not in replay.rules:
        signature = [tf.TensorSpec(op.outputs[index].shape, op.outputs[index].dtype) for index in used]
        recorder = replay.recorder
        with (
            recorder.thread.setting(hiding=Hiding(replayed=False), backward=None),
            recorder.unseen_by_tapes(),
            op.graph.as_default(),
            without_output(),
        ):
            replay.rules[op] = private.trace_function("gradient", rule, None, None, signature)
    return replay.rules[op]


def _run_forward(
    replay: Replay,
    activation: Activation,
    op: Any,
    custom: CustomFunction,
    own_ops: list[Any],
    tensors: list[Any],
) -> list[Any]:
    again = replay.activate(op.graph, activation)
    again.bind(op.inputs[custom.results :], tensors)
    with replay.sandbox.calling_python():
        replay.run_ops(again, own_ops)
    return [replay.resolve(again, each) for each in op.inputs[: custom.results]]
