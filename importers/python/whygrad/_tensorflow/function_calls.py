"""Hooks on the calls of a `tf.function`. The calls themselves run as they always do."""

from __future__ import annotations

import collections
import copy
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from .._core.failures import GRAPH_REFUSALS
from .._core.identity import IdentityMap
from . import crashes, private
from .backward import Backward, Question
from .call_schedule import CallSchedule
from .data_flow import record_function
from .graph_notes import captured_from_outside, notes_on
from .graph_summary import GraphSummary, summary_of
from .lifetimes import plan_for
from .recorder import Recorder
from .replay import Replay
from .replayed_calls import replay_call
from .sandbox import Call
from .tensors import handle_of, is_floating, is_handle, is_tensor
from .training_calls import TrainingCalls

_TRACED_EARLIER = "a `tf.function` was traced before the recording began, so its gradients were not seen"
_TRACE_IT_AGAIN = "make the function, or call `compile`, inside the recorded block; or use `whygrad run`"
_XLA = "XLA-compiled code ran as it is; its gradients were measured by running it again without XLA"
_OTHER_NUMBERS = "a `tf.function` was measured with other `tf.random` numbers than the program drew"
_SEVERAL_STEPS = "each call of a `tf.function` that trains in a loop counts as one step"


def install(recorder: Recorder) -> None:
    hooks = _CallHooks(recorder)
    patches = recorder.recording.patches
    patches.wrap(*private.CALL_FUNCTION, hooks.calling)
    patches.wrap(*private.DIFFERENTIATE_FUNCTION, hooks.differentiating)
    patches.wrap(*private.CALL_PYTHON, hooks.calling_python)
    recorder.on_training_ended.append(hooks.replay_last_calls)
    recorder.recording.before_close += [
        hooks.replay_last_calls,
        hooks.replay_unrun_graphs,
        recorder.unmeasured.write_gaps,
    ]


class _CallHooks:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._thread = recorder.thread
        self._schedules: IdentityMap[tuple[CallSchedule, TrainingCalls]] = IdentityMap()  # by graph
        self._last_calls: dict[object, Call] = {}  # that were not replayed, by their query lines
        self._python_results: dict[bytes, collections.deque[list[Any]]] = {}

    def calling(self, original: Callable[..., Any]) -> Callable[..., Any]:
        recorder, thread = self._recorder, self._thread

        def call_flat(function: Any, *arguments: Any) -> Any:
            if thread.muted or thread.replayed_steps is not None or not tf.executing_eagerly():
                return original(function, *arguments)
            call = None
            with recorder.guard:
                if recorder.active or summary_of(function.graph).trains:
                    call = self._before(function.graph, list(arguments), _uses_xla(function))
            if call is None:
                return original(function, *arguments)
            try:
                with thread.setting(muted=True):
                    results = original(function, *arguments)
            except tf.errors.OpError as error:
                # The one only ends an epoch. After the other, the program may go on with a smaller batch.
                if not isinstance(error, tf.errors.OutOfRangeError | tf.errors.ResourceExhaustedError):
                    with recorder.guard:
                        call.refusal = error if isinstance(error, tf.errors.InvalidArgumentError) else None
                        replay_call(recorder, call, [])
                raise
            replayed = True
            with recorder.guard:
                replayed = self._after(call, list(results or ()))
            self._count_steps(call, replayed)
            return results

        return call_flat

    def differentiating(self, original: Callable[..., Any]) -> Callable[..., Any]:
        """Under a tape, TensorFlow differentiates a function before it calls it, and may fail there."""

        def forward(pair: Any) -> Any:
            try:
                return original(pair)
            except LookupError as error:
                with self._recorder.guard:
                    if self._recorder.active and self._thread.tapes and tf.executing_eagerly():
                        self._record_refusal(
                            self._before(
                                private.differentiated_graph(pair), private.differentiated_arguments(pair)
                            ),
                            error,
                        )
                raise

        return forward

    def calling_python(self, original: Callable[..., Any]) -> Callable[..., Any]:
        """A graph calls the function of a `numpy_function` or a `py_function`, in any thread."""

        def call(registry: Any, token: Any, *rest: Any) -> Any:
            with self._thread.setting(muted=True, backward=None):
                result = original(registry, token, *rest)
            with self._recorder.guard:
                wanted = self._python_results.get(tf.compat.as_bytes(token))
                if wanted is not None and self._thread.replayed_steps is None:
                    wanted.append([copy.copy(each) for each in tf.nest.flatten(result)])
            return result

        return call

    def replay_last_calls(self) -> None:
        """A gradient may have died since the last call that was measured."""
        while self._last_calls:
            replay_call(self._recorder, self._last_calls.pop(next(iter(self._last_calls))), [])

    def replay_unrun_graphs(self) -> None:
        """Queries that no call has shown: above all, those whose tracing failed."""
        recorder = self._recorder
        failure = recorder.recording.failure
        if failure is not None and crashes.fault_of(failure) in GRAPH_REFUSALS:
            return  # the graph was refused as a whole
        for key in list(recorder.traced_queries):
            if (graph := recorder.traced_queries[key]) is not None:
                with recorder.guard:
                    inputs, arguments = captured_from_outside(graph)
                    self._meet_variables(graph, arguments)
                    notes = notes_on(graph)
                    plan = plan_for(recorder, graph, under_tape=False)
                    call = Call(graph, inputs, arguments, notes.place, notes.scope, plan, has_run=False)
                    replay_call(recorder, call, [])
                    recorder.recording.flush()

    def _before(self, graph: Any, arguments: list[Any], uses_xla: bool = False) -> Call:
        recorder, summary = self._recorder, summary_of(graph)
        place = (self._thread.place or recorder.recording.here()).left_behind()
        known = self._schedules.get(graph)
        if known is None:
            schedule = CallSchedule(recorder)
            known = schedule, TrainingCalls(recorder, schedule, self._last_calls)
            self._schedules.set(graph, known)
            self._meet_variables(graph, arguments)
            self._explain(summary, uses_xla, place.frame)
        schedule, training = known
        plan = plan_for(recorder, graph, bool(self._thread.tapes))
        call = Call(graph, graph.inputs, arguments, place, self._thread.scope, plan)
        if not notes_on(graph).is_one_op:
            call.contents = schedule.snapshot(plan.needed(graph, arguments))
        lines = [line or place.site for line in summary.query_lines]
        call.query_steps = {line: recorder.step_of(line) for line in lines}
        call.step = max(call.query_steps.values(), default=recorder.latest_step)
        recorder.frozen_values.calling(summary.reads)
        if summary.queries:
            recorder.freezing.calling_graph(graph, summary.switches, arguments, summary.sources, place)
        if summary.trains:
            training.before(call)
        self._python_results = {token: collections.deque() for token in summary.python_tokens}
        call.python_results = self._python_results
        return call

    def _meet_variables(self, graph: Any, arguments: list[Any]) -> None:
        for variable in private.variables_of(graph):
            if is_tensor(handle_of(variable)):
                self._recorder.values.variable(variable)
        for handle in filter(is_handle, arguments):
            self._recorder.values.assume_variable(handle)

    def _explain(self, summary: GraphSummary, uses_xla: bool, frame: int | None) -> None:
        notice = self._recorder.recording.notice
        if summary.has_unseen_queries:
            self._recorder.recording.gap(_TRACED_EARLIER, _TRACE_IT_AGAIN, frame)
        if summary.trains_in_a_loop:
            notice(_SEVERAL_STEPS, frame)
        if summary.trains and (uses_xla or summary.uses_xla):
            notice(_XLA, frame)
        if summary.trains and summary.draws:
            notice(_OTHER_NUMBERS, frame)

    def _after(self, call: Call, results: list[Any]) -> bool:
        """Returns whether the call was replayed."""
        self._python_results, call.has_ended = {}, True
        known = self._schedules.get(call.graph)
        assert known is not None
        schedule, training = known
        if summary_of(call.graph).trains:
            return training.after(call, results)
        if not notes_on(call.graph).is_one_op and (self._thread.tapes or schedule.admits_plain_call()):
            replay_call(self._recorder, call, results)
        else:
            record_function(self._recorder, call.graph.name, call.arguments, results, call.place)
        self._recorder.recording.check_size()
        return True

    def _record_refusal(self, call: Call, error: LookupError) -> None:
        recorder = self._recorder
        outputs = Replay(recorder, call).run()
        sources = [each for each in call.arguments if private.is_watched([each])]
        question = Question("gradient", list(filter(is_floating, outputs)), sources)
        backward = Backward(recorder, question, self._thread.tapes[-1].tape)
        backward.ask(lambda: None)
        backward.record([], error)
        recorder.recording.flush()

    def _count_steps(self, call: Call, replayed: bool) -> None:
        for line in call.query_steps:
            self._recorder.query_ended(line, replayed)
        for optimizer in summary_of(call.graph).optimizers:
            self._recorder.recording.optimizer_stepped(optimizer.number, replayed)


def _uses_xla(function: Any) -> bool:
    return bool(getattr(function.attributes.get(private.XLA_ATTRIBUTE), "b", False))
