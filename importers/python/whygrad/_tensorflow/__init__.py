"""Records TensorFlow and Keras.

Eager code is observed as it runs. A `tf.function` is annotated while it is traced and then runs untouched;
to measure a call, its graph is replayed op by op on copies of the variables, where the eager hooks see it.
"""

from __future__ import annotations

from .._core.recording import Recording
from .._core.settings import Settings
from . import (
    autograph,
    custom_gradients,
    eager,
    forward_mode,
    function_calls,
    keras_hooks,
    python_functions,
    replicas,
    tapes,
    tracing,
)
from .recorder import Recorder


def start(settings: Settings) -> Recording:
    recorder = Recorder(settings)
    recording = recorder.recording
    parts = (
        autograph,
        eager,
        tapes,
        forward_mode,
        custom_gradients,
        python_functions,
        tracing,
        keras_hooks,
        replicas,
        function_calls,
    )
    for part in parts:
        with recording.guard:
            part.install(recorder)
    return recording
