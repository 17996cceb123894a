"""Keeps the latest data that a graph consumed, which a replay could not take again.

This is the only change made to a program's graph. No optimisation looks through an op that consumes data, so
one more reader of its outputs changes no result.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from . import private
from .graph_notes import notes_on
from .private import run_op
from .recorder import Recorder
from .thread_state import Hiding

_CONSUMERS = ("IteratorGetNextSync", "QueueDequeue")


class Taps:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._iterators_give_optionals = False
        recorder.recording.patches.wrap(*private.LOOP_OVER_DATASET, self._looping_over_dataset)

    def op_created(self, op: Any, kind: str) -> None:
        self._iterators_give_optionals |= kind == "IteratorGetNextAsOptional"
        unwraps_element = kind == "OptionalGetValue" and self._iterators_give_optionals
        if kind == "IteratorGetNext" or kind.startswith(_CONSUMERS) or unwraps_element:
            self._tap(op)

    def _looping_over_dataset(self, original: Callable[..., Any]) -> Callable[..., Any]:
        """AutoGraph makes `for batch in dataset` a function of the loop's state and the batch."""

        def scan(dataset: Any, state: Any, body: Callable[..., Any]) -> Any:
            def tapped_body(*arguments: Any) -> Any:
                with self._recorder.guard:
                    for argument in list(tf.compat.v1.get_default_graph().inputs):
                        self._tap(argument.op)
                return body(*arguments)

            tapped_body.autograph_info__ = None  # type: ignore[attr-defined]  # is not to be converted
            return original(dataset, state, tapped_body)

        return scan

    def _tap(self, op: Any) -> None:
        graph, thread = op.graph, self._recorder.thread
        is_in_function = graph.building_function and tf.compat.v1.executing_eagerly_outside_functions()
        is_exported = private.is_being_saved() or private.is_in_xla(graph)
        if thread.hiding is not None or not is_in_function or is_exported:
            return
        with tf.init_scope():
            handles = [_private_handle(output.dtype) for output in op.outputs]
        with thread.setting(hiding=Hiding(replayed=False)):
            for handle, output in zip(handles, op.outputs):
                tf.raw_ops.AssignVariableOp(resource=handle, value=output)
        notes_on(graph).taps[private.serial(op)] = handles


def _private_handle(dtype: Any) -> Any:
    attributes = ("container", "", "shared_name", private.anonymous_name(), "dtype", dtype, "shape", None)
    return run_op("VarHandleOp", 1, [], attributes)[0]
