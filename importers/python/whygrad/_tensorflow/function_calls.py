"""Decides which calls of a `tf.function` are replayed. The calls themselves run as they always do."""

from __future__ import annotations

import collections
import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import tensorflow as tf
from tensorflow.python.eager import context, record
from tensorflow.python.eager.polymorphic_function import atomic_function
from tensorflow.python.ops import script_ops

from .._core.frames import Site
from .._core.identity import IdentityMap
from .data_flow import record_function
from .divergence import DivergenceTest
from .graph_notes import captured_from_outside, notes_on
from .graph_summary import GraphSummary, summary_of
from .recorder import Recorder, left_behind, line_of
from .replay import Replay
from .sandbox import Call, snapshot
from .tensors import is_handle, is_tensor
from .thread_state import BackwardFunction

_FIRST_SAMPLE = 16  # the call that is replayed first after the window; each next one is four times as late
_MAX_DIVERGENCES = 3
_MAX_PLAIN_REPLAYS = 4  # in one step, of a function that no tape hears and that asks for no gradient
_MAX_SNAPSHOT_BYTES = 1 << 30  # above this, variables are not copied before every call


def install(recorder: Recorder) -> None:
    hooks = _CallHooks(recorder)
    patches = recorder.recording.patches
    patches.wrap(atomic_function.AtomicFunction, "call_flat", hooks.calling)
    patches.wrap(script_ops.FuncRegistry, "__call__", hooks.calling_python)
    recorder.on_training_ended.append(hooks.replay_last_calls)
    patches.on_undo(hooks.replay_unrun_graphs)
    patches.on_undo(hooks.replay_last_calls)


@dataclass
class _History:
    """Of the calls of one graph."""

    divergence: DivergenceTest
    calls: int = 0
    next_sample: int = 0
    divergences: int = 0
    is_finite: bool = True
    is_too_large: bool = False
    plain_replays: tuple[int, int] = (0, 0)  # a step, and how many there were in it


class _CallHooks:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._thread = recorder.thread
        self._histories: IdentityMap[_History] = IdentityMap()
        self._last_calls: dict[object, Call] = {}  # that were not replayed, by their query lines
        self._python_results: dict[bytes, collections.deque[list[Any]]] = {}

    def calling(self, original: Callable[..., Any]) -> Callable[..., Any]:
        recorder, thread = self._recorder, self._thread

        def call_flat(function: Any, *arguments: Any) -> Any:
            if thread.muted or thread.replayed_steps is not None or not context.executing_eagerly():
                return original(function, *arguments)
            call = None
            with recorder.guard:
                if recorder.active or summary_of(function.graph).trains:
                    call = self._before(function, list(arguments))
            if call is None:
                return original(function, *arguments)
            try:
                with thread.setting(muted=True):
                    results = original(function, *arguments)
            except tf.errors.OpError as error:
                if not isinstance(error, tf.errors.OutOfRangeError):  # which only ends an epoch
                    with recorder.guard:
                        self._replay(call, [])
                raise
            replayed = True
            with recorder.guard:
                replayed = self._after(call, list(results or ()))
            self._count_steps(call, replayed)
            return results

        return call_flat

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
                        graph, inputs, arguments, notes.place, notes.scope, snapshot(recorder, arguments)
                    )
                    self._replay(call, [])

    def _before(self, function: Any, arguments: list[Any]) -> Call:
        recorder, graph = self._recorder, function.graph
        summary = summary_of(graph)
        place = left_behind(self._thread.place or recorder.recording.here())
        history = self._histories.get(graph)
        if history is None:
            history = _History(DivergenceTest(recorder))
            self._histories.set(graph, history)
            self._meet_variables(graph, arguments)
            self._explain(function, summary, place.frame)
        call = Call(graph, graph.inputs, arguments, place, self._thread.scope, {})
        if not history.is_too_large or self._is_due(history):
            call.contents = snapshot(recorder, arguments)
            if history.calls == 0:
                size = sum(each.dtype.size * each.shape.num_elements() for each in call.contents.values())
                history.is_too_large = size > _MAX_SNAPSHOT_BYTES
        call.query_steps = {line: recorder.repeats[line] for line in _lines(summary, call)}
        call.optimizer_steps = {each: each.steps for each in summary.optimizers}
        call.python_results = self._python_results = {
            token: collections.deque() for token in summary.python_tokens
        }
        return call

    def _meet_variables(self, graph: Any, arguments: list[Any]) -> None:
        for variable in getattr(graph, "_watched_variables", ()):
            if is_tensor(variable.handle):
                self._recorder.values.variable(variable)
        for handle in filter(is_handle, arguments):
            self._recorder.values.assume_variable(handle)

    def _explain(self, function: Any, summary: GraphSummary, frame: int | None) -> None:
        notice = self._recorder.recording.notice
        if summary.has_unseen_queries:
            notice(
                "a `tf.function` was traced before the recording began, so its gradients were not seen", frame
            )
        if not summary.trains:
            return
        if summary.uses_xla or getattr(function.attributes.get("_XlaMustCompile"), "b", False):
            notice(
                "XLA-compiled code ran as it is; its gradients were measured by running it again without XLA",
                frame,
            )
        if summary.draws:
            notice(
                "a `tf.function` was measured with other `tf.random` numbers than the program drew",
                frame,
            )

    def _is_due(self, history: _History) -> bool:
        return self._recorder.recording.window.full or history.calls >= history.next_sample

    def _after(self, call: Call, results: list[Any]) -> bool:
        """Returns whether the call was replayed."""
        self._python_results = {}
        history, summary = self._histories.get(call.graph), summary_of(call.graph)
        assert history is not None
        if not summary.trains:
            history.calls += 1
            return self._record_plain_call(history, call, results)
        is_due = self._is_due(history) or self._has_diverged(history, call, results)
        if history.calls >= history.next_sample:
            history.next_sample = max(_FIRST_SAMPLE, 4 * history.calls)
        history.calls += 1
        key = (*call.query_steps, *call.optimizer_steps)
        self._last_calls.pop(key, None)
        if is_due:
            self._replay(call, results)
        elif not history.is_too_large:
            self._last_calls[key] = call
        return is_due

    def _has_diverged(self, history: _History, call: Call, results: list[Any]) -> bool:
        if history.divergences >= _MAX_DIVERGENCES or not call.query_steps:
            return False
        was_finite, history.is_finite = (
            history.is_finite,
            history.divergence.is_finite(call.arguments, results),
        )
        if history.is_finite or not was_finite:
            return False
        history.divergences += 1
        if history.is_too_large:  # how things stood before is lost, so the next call must tell
            history.next_sample = history.calls + 1
        return not history.is_too_large

    def _record_plain_call(self, history: _History, call: Call, results: list[Any]) -> bool:
        recorder = self._recorder
        step, count = history.plain_replays
        count = count + 1 if step == recorder.recording.window.step else 1
        history.plain_replays = (recorder.recording.window.step, count)
        if self._thread.tapes or count <= _MAX_PLAIN_REPLAYS:
            self._replay(call, results)
        else:
            record_function(recorder, call.graph.name, call.arguments, results, call.place)
        recorder.recording.check_size()
        return True

    def _replay(self, call: Call, results: list[Any]) -> None:
        recorder = self._recorder
        if not recorder.recording.window.full or not results:
            recorder.next_epoch()
        under_tape = recorder.active and bool(results) and record.should_record_backprop(call.arguments)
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
                    for real, replayed in zip(
                        gradients, replay.events.differentiate(outputs, list(incoming))
                    ):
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


def _lines(summary: GraphSummary, call: Call) -> list[Site | None]:
    return [line or line_of(call.place) for line in summary.query_lines]
