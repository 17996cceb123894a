"""Takes notes while a graph is traced. All that it adds is a tap behind each op that consumes data."""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Callable
from typing import Any

from tensorflow.python.eager import context
from tensorflow.python.framework import func_graph, ops
from tensorflow.python.ops import control_flow_util, gen_resource_variable_ops
from tensorflow.python.saved_model import save_context

from . import graph_notes
from .backward import Question, unknown_names
from .graph_notes import GraphNotes, QueryEvent, TracedTape
from .recorder import Recorder, line_of
from .tensors import flatten, run_op
from .thread_state import Hiding

# A replay cannot run these again, so it reads what they last gave.
_CONSUMERS = {
    "IteratorGetNext",
    "IteratorGetNextSync",
    "QueueDequeueV2",
    "QueueDequeueManyV2",
    "QueueDequeueUpToV2",
}
_SYMBOLIC_CALL = "scratch_graph"  # Keras traces these only to learn shapes


def install(recorder: Recorder) -> None:
    hooks = _TracingHooks(recorder)
    recorder.recording.patches.wrap(func_graph.FuncGraph, "__init__", hooks.creating_graph)
    recorder.recording.patches.wrap(ops.Graph, "_create_op_internal", hooks.creating_op)


def note_query(
    recorder: Recorder, question: Question, tape: TracedTape | None, result: Any, error: Exception | None
) -> None:
    graph = ops.get_default_graph()
    place = recorder.recording.frames.here()
    results = flatten(result) if error is None else []
    key = None
    if recorder.thread.hiding is None:
        key = (line_of(place), type(error), tuple(each is None for each in results))
        if not getattr(graph, "name", "").startswith(_SYMBOLIC_CALL):
            recorder.traced_queries.setdefault(key, graph)
    names = unknown_names(recorder, question.sources, place) if key else []
    targets, sources, seeds = (
        graph_notes.operands(recorder, each) for each in (question.targets, question.sources, question.seeds)
    )
    question = dataclasses.replace(question, targets=targets, sources=sources, seeds=seeds)
    # A copy has no traceback, which would keep the program's frames alive.
    event = QueryEvent(tape, question, results, error and _without_traceback(error), names, key)
    graph_notes.add_event(recorder, event)


def _without_traceback(error: Exception) -> Exception:
    try:
        return copy.copy(error)
    except Exception:
        return error


class _TracingHooks:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._iterators_give_optionals = False

    def creating_graph(self, original: Callable[..., None]) -> Callable[..., None]:
        def create(graph: Any, /, *rest: Any, **named: Any) -> None:
            original(graph, *rest, **named)
            with self._recorder.guard:
                graph_notes.begin(self._recorder, graph)

        return create

    def creating_op(self, original: Callable[..., Any]) -> Callable[..., Any]:
        recorder = self._recorder

        def create(graph: Any, op_type: str, *rest: Any, **named: Any) -> Any:
            op = original(graph, op_type, *rest, **named)
            with recorder.guard:
                notes = graph_notes.notes_on(graph)
                notes.origins[op._id] = graph_notes.origin_now(recorder, notes)
                self._iterators_give_optionals |= op_type == "IteratorGetNextAsOptional"
                if op_type in _CONSUMERS or (
                    op_type == "OptionalGetValue" and self._iterators_give_optionals
                ):
                    self._tap(op, notes)
            return op

        return create

    def _tap(self, op: Any, notes: GraphNotes) -> None:
        """No optimisation looks through such an op, so one more reader of its outputs changes no result."""
        graph, thread = op.graph, self._recorder.thread
        if (
            thread.hiding is not None
            or not graph.building_function
            or not ops.executing_eagerly_outside_functions()
        ):
            return
        if save_context.in_save_context() or control_flow_util.GraphOrParentsInXlaContext(graph):
            return
        with ops.init_scope():
            handles = [_private_handle(output) for output in op.outputs]
        with thread.setting(hiding=Hiding(replayed=False)):
            for handle, output in zip(handles, op.outputs):
                gen_resource_variable_ops.assign_variable_op(handle, output)
        notes.taps[op._id] = handles


def _private_handle(tensor: Any) -> Any:
    attributes = ("container", "", "shared_name", context.anonymous_name())
    return run_op("VarHandleOp", 1, [], (*attributes, "dtype", tensor.dtype, "shape", None))[0]
