"""The rule of a `tf.custom_gradient` in a graph.

It refers to the graph's tensors, so it cannot run eagerly. It is traced once more, and that graph replayed.
"""

from __future__ import annotations

from typing import Any

import tensorflow as tf

from .._core.effects import without_output
from . import private
from .graph_notes import notes_on
from .recorder import Recorder
from .tensors import is_floating
from .thread_state import Hiding


def incoming_positions(op: Any) -> list[int]:
    """The outputs whose gradients the rule's graph takes."""
    custom = notes_on(op.graph).custom_functions.get(private.serial(op))
    outputs = op.outputs[: custom.results] if custom else op.outputs
    return [index for index, each in enumerate(outputs) if is_floating(each)]


def rule_graph(recorder: Recorder, op: Any) -> Any:
    """None if the rule raises."""
    rules = notes_on(op.graph).rules
    if private.serial(op) not in rules:
        rules[private.serial(op)] = _trace(recorder, op)
    return rules[private.serial(op)]


def forward_ops(op: Any) -> list[Any]:
    """The ops of the function itself."""
    custom = notes_on(op.graph).custom_functions.get(private.serial(op))
    own = range(custom.start + 1, private.serial(op)) if custom else ()
    return [each for each in op.graph.get_operations() if private.serial(each) in own]


def forward_captures(op: Any) -> list[Any]:
    """What the function reads that it does not make."""
    own = forward_ops(op)
    made = {id(tensor) for each in own for tensor in each.outputs}
    return [tensor for each in (*own, op) for tensor in each.inputs if id(tensor) not in made]


def captures(recorder: Recorder, op: Any) -> list[Any]:
    """The tensors that it takes to run the rule, and to run the function again for a gradient check."""
    graph = rule_graph(recorder, op)
    return [*forward_captures(op), *(graph.external_captures if graph else ())]


def _trace(recorder: Recorder, op: Any) -> Any:
    custom = notes_on(op.graph).custom_functions.get(private.serial(op))
    positions, count = incoming_positions(op), custom.results if custom else len(op.outputs)

    def rule(*placeholders: Any) -> list[Any]:
        given = dict(zip(positions, placeholders))
        return list(private.rule_of_op(op)(op, *map(given.get, range(count))))

    signature = [tf.TensorSpec(op.outputs[index].shape, op.outputs[index].dtype) for index in positions]
    with (
        recorder.thread.setting(hiding=Hiding(replayed=False), backward=None),
        recorder.unseen_by_tapes(),
        op.graph.as_default(),
        without_output(),
    ):
        try:
            return private.trace_function("gradient", rule, None, None, signature)
        except Exception:  # the program itself may never differentiate this function
            return None
