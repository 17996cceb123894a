"""Finds out whether a gradient gets through the body of a `tf.py_function`, and if not where it is lost.

TensorFlow runs the body under a tape of its own. Where that tape gives None, the op passes on a scalar 0.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from . import private
from .python_body import Body
from .recorder import Recorder
from .tensors import flatten

_MAX_REMEMBERED = 1000  # run eagerly, each call has a new token


def install(recorder: Recorder) -> None:
    thread, cut_bodies = recorder.thread, recorder.cut_bodies

    def calling(original: Callable[..., Any]) -> Callable[..., Any]:
        def call(function: Any, device: Any, token: Any, arguments: Any) -> Any:
            body = Body()
            with thread.setting(body=body):
                outputs = original(function, device, token, arguments)
            with recorder.guard:
                # Only in the full recording is it seen where a tensor leaves, and which inputs are lost.
                key = tf.compat.as_bytes(token)
                if body.left_at is not None and (body.is_cut or body.cut_inputs):
                    cut_bodies[key] = body
                elif not body.is_cut and (known := cut_bodies.get(key)):
                    can_tell = known.is_cut or recorder.recording.schedule.full
                    if can_tell:
                        del cut_bodies[key]
                if len(cut_bodies) > _MAX_REMEMBERED:
                    del cut_bodies[next(iter(cut_bodies))]
            return outputs

        return call

    def running(original: Callable[..., Any]) -> Callable[..., Any]:
        def run(function: Any, device: Any, arguments: Any) -> Any:
            body = None if private.is_backward_body(function) else thread.body
            with recorder.guard:
                if body is not None:
                    body.begin(arguments)
            outputs = original(function, device, arguments)
            with recorder.guard:
                if body is not None:
                    body.end(flatten(outputs))
            return outputs

        return run

    recorder.recording.patches.wrap(*private.CALL_PY_FUNCTION, calling)
    recorder.recording.patches.wrap(*private.RUN_PY_FUNCTION_BODY, running)
