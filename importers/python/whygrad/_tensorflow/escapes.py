"""Sees tensors become NumPy arrays and Python numbers."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

import tensorflow as tf

from .._core.guard import Patches
from . import private
from .buffer_protocol import watch_buffer_exports
from .data_flow import record_escape, record_numpy_function
from .private import EagerTensor
from .recorder import Recorder
from .tensors import describe, flatten
from .values import carries_data

_METHODS = {
    "numpy": ".numpy",
    "__array__": "np.asarray",
    "__float__": "float",
    "__int__": "int",
    "__index__": "int",
    "__format__": "format",
}


def install(recorder: Recorder, patches: Patches) -> None:
    for method, call in _METHODS.items():
        patches.wrap(private.EagerTensorBase, method, functools.partial(_leaving, recorder, call))
    patches.wrap(*private.CALL_NUMPY_FUNCTION, lambda original: _calling_numpy(recorder, original))

    def exported(tensor: Any, caller: FrameType) -> None:
        _left(recorder, "np.asarray", tensor, None, caller)

    with recorder.guard:
        patches.on_undo(watch_buffer_exports(EagerTensor, exported))


def _leaving(recorder: Recorder, call: str, original: Callable[..., Any]) -> Callable[..., Any]:
    def leave(tensor: Any, /, *rest: Any, **named: Any) -> Any:
        result = original(tensor, *rest, **named)
        _left(recorder, call, tensor, result, sys._getframe(1))
        return result

    return leave


def _left(recorder: Recorder, call: str, tensor: Any, result: Any, caller: FrameType) -> None:
    body = recorder.thread.body
    if body is None and (not recorder.active or recorder.thread.place is not None):
        return
    with recorder.guard:
        package, _, module = str(caller.f_globals.get("__name__")).partition(".")
        if package == "tensorflow" and not module.endswith(private.READERS_FOR_THE_USER):
            return
        place = recorder.recording.frames.here()
        if not place.sites or recorder.is_in_fit(place):  # Keras's callbacks, perhaps in a thread
            return
        is_spelled_out = call == ".numpy" and place.called_name in ("numpy", "")
        if body is not None:
            body.leave(tensor, call if is_spelled_out else place.callee or call, place)
            return
        place = recorder.here()
        if not is_spelled_out:
            call = recorder.call_at(place) or call
        value = record_escape(recorder, call, [tensor], place, describe(tensor))
        if value is not None:
            recorder.recording.links.left(value, place, result)


def _calling_numpy(recorder: Recorder, original: Callable[..., Any]) -> Callable[..., Any]:
    """Run eagerly, `tf.numpy_function` is no op."""

    def call(func: Any, inp: Any, *rest: Any, **named: Any) -> Any:
        if not recorder.active or not tf.executing_eagerly():
            return original(func, inp, *rest, **named)
        with recorder.thread.setting(muted=True):
            result = original(func, inp, *rest, **named)
        with recorder.guard:
            inputs = list(filter(carries_data, flatten(inp)))
            outputs = list(filter(carries_data, flatten(result)))
            place = recorder.here()
            record_numpy_function(recorder, inputs, outputs, place)
            recorder.recording.links.made_tensor(place)
        return result

    return call
