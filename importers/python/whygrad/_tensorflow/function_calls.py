"""Decides which calls of a `tf.function` are replayed. The calls themselves run as they always do."""

from __future__ import annotations

import collections
import copy
import dataclasses
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from .._core.identity import IdentityMap
from . import private
from .backward import Backward, Question
from .call_schedule import CallSchedule
from .data_flow import record_function
from .graph_notes import captured_from_outside, notes_on
from .graph_summary import GraphSummary, summary_of
from .lifetimes import plan_for
from .recorder import Recorder
from .replay import Replay
from .sandbox import Call
from .snapshots import snapshot
from .tensors import handle_of, is_floating, is_handle, is_tensor
from .thread_state import BackwardFunction

_TRACED_EARLIER = "a `tf.function` was traced before the recording began, so its gradients were not seen"
_XLA = "XLA-compiled code ran as it is; its gradients were measured by running it again without XLA"
_OTHER_NUMBERS = "a `tf.function` was measured with other `tf.random` numbers than the program drew"
_ORIGIN_LOST = "the step in which a `tf.function` turned non-finite could not be repeated, only the next one"


def install(recorder: Recorder) -> None:
    hooks = _CallHooks(recorder)
    patches = recorder.recording.patches
    patches.wrap(*private.CALL_FUNCTION, hooks.calling)
    patches.wrap(*private.DIFFERENTIATE_FUNCTION, hooks.differentiating)
    patches.wrap(*private.CALL_PYTHON, hooks.calling_python)
    recorder.on_training_ended.append(hooks.replay_last_calls)
    patches.on_undo(hooks.replay_unrun_graphs)
    patches.on_undo(hooks.replay_last_calls)


class _CallHooks:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._thread = recorder.thread
        self._schedules: IdentityMap[CallSchedule] = IdentityMap()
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
                if not isinstance(error, tf.errors.OutOfRangeError):  # which only ends an epoch
                    with recorder.guard:
                        call.refusal = error if isinstance(error, tf.errors.InvalidArgumentError) else None
                        self._replay(call, [])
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
            self._replay(self._last_calls.pop(next(iter(self._last_calls))), [])

    def replay_unrun_graphs(self) -> None:
        """Queries that no call has shown: above all, those whose tracing failed."""
        recorder = self._recorder
        for key in list(recorder.traced_queries):
            if (graph := recorder.traced_queries[key]) is not None:
                with recorder.guard:
                    inputs, arguments = captured_from_outside(graph)
                    self._meet_variables(graph, arguments)
                    notes = notes_on(graph)
                    call = Call(
                        graph, inputs, arguments, notes.place, notes.scope, plan_for(recorder, graph, False)
                    )
                    self._replay(call, [])
                    recorder.recording.flush()

    def _before(self, graph: Any, arguments: list[Any], uses_xla: bool = False) -> Call:
        recorder, summary = self._recorder, summary_of(graph)
        place = (self._thread.place or recorder.recording.here()).left_behind()
        schedule = self._schedules.get(graph)
        if schedule is None:
            schedule = CallSchedule(recorder)
            self._schedules.set(graph, schedule)
            self._meet_variables(graph, arguments)
            self._explain(summary, uses_xla, place.frame)
        call = Call(
            graph,
            graph.inputs,
            arguments,
            place,
            self._thread.scope,
            plan_for(recorder, graph, bool(self._thread.tapes)),
        )
        if schedule.wants_snapshot:
            call.contents = snapshot(recorder.values, call.plan.needed(graph, arguments))
            schedule.weigh(call.contents)
        lines = [line or place.site for line in summary.query_lines]
        call.query_steps = {line: recorder.repeats[line] for line in lines}
        call.optimizer_steps = {each: each.steps for each in summary.optimizers}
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
            notice(_TRACED_EARLIER, frame)
        if summary.trains and (uses_xla or summary.uses_xla):
            notice(_XLA, frame)
        if summary.trains and summary.draws:
            notice(_OTHER_NUMBERS, frame)

    def _after(self, call: Call, results: list[Any]) -> bool:
        """Returns whether the call was replayed."""
        self._python_results = {}
        schedule, summary = self._schedules.get(call.graph), summary_of(call.graph)
        assert schedule is not None
        if not summary.trains:
            self._record_plain_call(schedule, call, results)
            return True
        is_due, has_snapshot = schedule.is_due, schedule.wants_snapshot
        schedule.count_call()
        may_miss = bool(call.query_steps) and (not is_due or summary.draws or summary.has_loops)
        diverged = may_miss and schedule.has_just_diverged(call.arguments, results)
        key = (*call.query_steps, *call.optimizer_steps)
        self._last_calls.pop(key, None)
        non_finite_before = self._recorder.non_finite_queries
        if is_due or (diverged and has_snapshot):
            self._replay(call, results)
        elif has_snapshot:
            self._last_calls[key] = call
        if diverged and self._recorder.non_finite_queries == non_finite_before:
            self._replay(dataclasses.replace(call, contents={}), [])
            if self._recorder.non_finite_queries != non_finite_before:
                self._recorder.recording.notice(_ORIGIN_LOST, call.place.frame)
        return is_due or diverged

    def _record_plain_call(self, schedule: CallSchedule, call: Call, results: list[Any]) -> None:
        if not notes_on(call.graph).is_one_op and (self._thread.tapes or schedule.admits_plain_call()):
            self._replay(call, results)
        else:
            record_function(self._recorder, call.graph.name, call.arguments, results, call.place)
        self._recorder.recording.check_size()

    def _record_refusal(self, call: Call, error: LookupError) -> None:
        recorder = self._recorder
        outputs = Replay(recorder, call).run()
        sources = [each for each in call.arguments if private.is_watched([each])]
        question = Question("gradient", list(filter(is_floating, outputs)), sources)
        backward = Backward(recorder, question, self._thread.tapes[-1].tape)
        backward.ask(lambda: None)
        backward.record([], error)
        recorder.recording.flush()

    def _replay(self, call: Call, results: list[Any]) -> None:
        recorder = self._recorder
        if not recorder.recording.window.full or not results:
            recorder.next_epoch()
        under_tape = recorder.active and bool(results) and private.is_watched(call.arguments)
        replay = Replay(recorder, call)
        outputs = replay.run(under_tape)
        for result, output in zip(results, outputs):
            recorder.values.bind_like(result, output)
        recorder.recording.links.made_tensor(call.place)
        if under_tape:
            stand_ins = dict(zip(map(id, results), outputs))
            self._thread.adopt = lambda _, recorded, __, function: self._with_steps(
                replay, [stand_ins.get(id(each)) for each in recorded], function
            )

    def _with_steps(
        self, replay: Replay, outputs: list[Any], backward_function: BackwardFunction
    ) -> BackwardFunction:
        """The tape sees the call as one op. The replay supplies the steps inside it."""
        recorder = self._recorder

        def apply(*incoming: Any) -> Any:
            with self._thread.setting(muted=True):
                gradients = backward_function(*incoming)
            backward = self._thread.backward
            if backward is not None and backward.in_detail:
                with recorder.guard:
                    backward.crossed_graph = True
                    backward.crossed_branch |= replay.events.took_branch
                    stand_ins = replay.events.differentiate(outputs, list(incoming))
                    for real, replayed in zip(gradients, stand_ins):
                        if real is not None and replayed is not None:
                            recorder.values.bind_like(real, replayed)
            return gradients

        return apply

    def _count_steps(self, call: Call, replayed: bool) -> None:
        for line in call.query_steps:
            self._recorder.query_ended(line, replayed)
        for optimizer in call.optimizer_steps:
            optimizer.steps += 1
            self._recorder.recording.optimizer_stepped(optimizer.number, replayed)


def _uses_xla(function: Any) -> bool:
    return bool(getattr(function.attributes.get(private.XLA_ATTRIBUTE), "b", False))
