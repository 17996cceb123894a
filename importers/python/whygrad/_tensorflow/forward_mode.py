"""Hooks on `tf.autodiff.ForwardAccumulator`.

It gets each op's tangent from a compiled function with two backward passes in it. Those are no queries of the
program's, and the function counts as one op.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from . import private
from .graph_notes import notes_on
from .recorder import Recorder
from .thread_state import Hiding, OpenAccumulator


def install(recorder: Recorder) -> None:
    thread = recorder.thread

    def opening(original: Callable[[Any], None]) -> Callable[[Any], None]:
        def push(accumulator: Any) -> None:
            original(accumulator)
            with recorder.guard:
                thread.accumulators.append(
                    OpenAccumulator(private.native_accumulator(accumulator), next(thread.openings))
                )

        return push

    def closing(original: Callable[[Any], None]) -> Callable[[Any], None]:
        def pop(accumulator: Any) -> None:
            original(accumulator)
            with recorder.guard:
                closed = private.native_accumulator(accumulator)
                thread.accumulators[:] = [each for each in thread.accumulators if each.native is not closed]

        return pop

    def tracing_tangent(original: Callable[..., Any]) -> Callable[..., Any]:
        def tangents(*arguments: Any, **named: Any) -> Any:
            with recorder.guard:
                if not tf.executing_eagerly():
                    notes_on(tf.compat.v1.get_default_graph()).is_one_op = True
            with thread.setting(hiding=Hiding(replayed=False)):
                return original(*arguments, **named)

        return tangents

    patches = recorder.recording.patches
    patches.wrap(*private.OPEN_ACCUMULATOR, opening)
    patches.wrap(*private.CLOSE_ACCUMULATOR, closing)
    patches.wrap(*private.TRACE_TANGENT, tracing_tangent)
