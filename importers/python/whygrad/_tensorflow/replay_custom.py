"""Tells a replay's tapes of ops whose gradient is Python code: `custom_gradient` and `py_function`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from . import custom_rules, gradient_check, op_kinds, private
from .custom_gradients import as_step
from .data_flow import record_cut_inputs, record_function, record_numpy_function
from .gradient_check import Check
from .graph_notes import CustomFunction, notes_on
from .private import EagerTensor
from .recorder import Recorder
from .replay_events import Resolve
from .sandbox import Call, Sandbox
from .tensors import Unknown
from .thread_state import BackwardFunction

RunRule = Callable[[Any, list[Any]], list[Any]]
RunAgain = Callable[[list[Any], list[tuple[Any, Any]], list[Any]], list[Any]]


def has_own_gradient(op: Any) -> bool:
    return op.type == "EagerPyFunc" or op_kinds.has_traced_rule(op)


class CustomOps:
    def __init__(
        self, recorder: Recorder, call: Call, sandbox: Sandbox, run_rule: RunRule, run_again: RunAgain
    ) -> None:
        self._recorder = recorder
        self._call = call
        self._sandbox = sandbox
        self._run_rule = run_rule
        self._run_again = run_again

    def record(self, op: Any, inputs: list[Any], outputs: list[Any], resolve: Resolve) -> None:
        if op.type == "EagerPyFunc":
            self._record_py_function(op, inputs, outputs)
        else:
            self._record_custom_gradient(op, inputs, outputs, resolve)

    def _record_py_function(self, op: Any, inputs: list[Any], outputs: list[Any]) -> None:
        recorder = self._recorder
        body = recorder.cut_bodies.get(op.get_attr("token"))
        if body is not None and body.is_cut:
            if recorder.active:
                self._blame_refusal(
                    op, record_numpy_function(recorder, inputs, outputs, recorder.here(), body)
                )
            return
        node = None
        if recorder.active:
            operands = inputs
            if body is not None:
                operands, leaving = record_cut_inputs(recorder, body, inputs, recorder.here())
                self._blame_refusal(op, leaving)
            node = record_function(recorder, op.type, operands, outputs, recorder.here(), role="custom")

        def backward(*_: Any) -> list[Any]:
            token = recorder.gradient_tokens[op.get_attr("token")]
            gradients = self._sandbox.python_result(token, [each.dtype for each in op.inputs], latest=True)
            if gradients is None:
                raise LookupError("the real call did not differentiate this function")
            return gradients

        if _are_watched(inputs, outputs):
            private.record_operation(op.type, outputs, inputs, as_step(recorder, node, backward))

    def _blame_refusal(self, op: Any, leaving: int | None) -> None:
        """If the real call failed after this function's backward step, the scalar 0 that it gave is why."""
        backward_token = self._recorder.gradient_tokens.get(op.get_attr("token"), b"")
        if self._call.refusal is not None and self._call.python_results.get(backward_token):
            self._call.misshapen_by = leaving

    def _record_custom_gradient(
        self, op: Any, inputs: list[Any], outputs: list[Any], resolve: Resolve
    ) -> None:
        recorder = self._recorder
        custom = notes_on(op.graph).custom_functions.get(private.serial(op))
        name = op.type
        if custom is not None:
            name = getattr(custom.function, "__name__", name)
            inputs, outputs = inputs[custom.results :], outputs[: custom.results]
        node = None
        if recorder.active:
            node = record_function(recorder, name, inputs, outputs, recorder.here(), role="custom")
        if not _are_watched(inputs, outputs):
            return
        if node is not None and custom is not None:
            node.check = self._check(op, custom, inputs[: custom.arguments], resolve)
        backward = self._backward(op, custom.results if custom else 0, resolve)
        private.record_operation(name, outputs, inputs, as_step(recorder, node, backward))

    def _backward(self, op: Any, skipped: int, resolve: Resolve) -> BackwardFunction:
        graph = custom_rules.rule_graph(self._recorder, op)
        captured = list(map(resolve, graph.external_captures)) if graph else []

        def backward(*incoming: Any) -> list[Any]:
            if graph is None:
                raise LookupError("the rule cannot be traced again")
            arguments = [tf.convert_to_tensor(incoming[each]) for each in custom_rules.incoming_positions(op)]
            with self._sandbox.calling_python():
                gradients = self._run_rule(graph, arguments + captured)[skipped:]
            if any(isinstance(each, Unknown) for each in gradients):
                raise LookupError("the rule cannot be run again")
            return gradients

        return backward

    def _check(self, op: Any, custom: CustomFunction, arguments: list[Any], resolve: Resolve) -> Check | None:
        own_ops = custom_rules.forward_ops(op)
        captured = [(each, resolve(each)) for each in custom_rules.forward_captures(op)]

        def forward(tensors: list[Any]) -> list[Any]:
            given = [*captured, *zip(op.inputs[custom.results :], tensors)]
            with self._sandbox.calling_python():
                return self._run_again(own_ops, given, op.inputs[: custom.results])

        is_stateful = any(op_kinds.has_side_effects(each.type) for each in own_ops)
        return gradient_check.for_function(self._recorder, custom.function, arguments, forward, is_stateful)


def _are_watched(inputs: list[Any], outputs: list[Any]) -> bool:
    return all(isinstance(each, EagerTensor) for each in inputs + outputs) and private.is_watched(inputs)
