"""Finds out whether a gradient gets through the body of a `tf.py_function`, and if not where it is lost.

TensorFlow runs the body under a tape of its own. Where that tape gives None, the op passes on a scalar 0.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tensorflow as tf
from tensorflow.python.eager import record
from tensorflow.python.ops import script_ops

from .recorder import Recorder
from .tensors import flatten, is_floating
from .thread_state import Body

_MAX_REMEMBERED = 1000  # run eagerly, each call has a new token


def install(recorder: Recorder) -> None:
    thread, cut_bodies = recorder.thread, recorder.cut_bodies

    def calling(original: Callable[..., Any]) -> Callable[..., Any]:
        def call(function: Any, device: Any, token: Any, arguments: Any) -> Any:
            body = Body()
            with thread.setting(body=body):
                outputs = original(function, device, token, arguments)
            with recorder.guard:
                # Only inside the window is it seen where a tensor leaves.
                key = tf.compat.as_bytes(token)
                if not body.is_cut:
                    cut_bodies.pop(key, None)
                elif body.left_at is not None:
                    cut_bodies[key] = body
                if len(cut_bodies) > _MAX_REMEMBERED:
                    del cut_bodies[next(iter(cut_bodies))]
            return outputs

        return call

    def running(original: Callable[..., Any]) -> Callable[..., Any]:
        def run(function: Any, device: Any, arguments: Any) -> Any:
            outputs = original(function, device, arguments)
            with recorder.guard:
                if thread.body is not None and not function._is_grad_func:
                    floats = [each for each in flatten(outputs) if each is not None and is_floating(each)]
                    thread.body.is_cut = bool(floats) and not record.should_record_backprop(floats)
            return outputs

        return run

    recorder.recording.patches.wrap(script_ops.EagerFunc, "__call__", calling)
    recorder.recording.patches.wrap(script_ops.EagerFunc, "_call", running)
