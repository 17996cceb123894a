"""A cheap look at whether a call of a function has left anything non-finite behind."""

from __future__ import annotations

from typing import Any

import numpy as np
import tensorflow as tf

from .._core.stats import Health, health_of
from . import private
from .private import EagerTensor
from .recorder import Recorder
from .tensors import measure
from .thread_state import Hiding


class DivergenceTest:
    """Looks at a call's trainable variables, in one compiled function, and at its results."""

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._handles: list[Any] = []
        self._test: Any = None

    def is_finite(self, arguments: list[Any], results: list[Any]) -> bool:
        floats = [each for each in results if isinstance(each, EagerTensor) and each.dtype.is_floating]
        if any(health_of(measure(each)) is Health.NON_FINITE for each in floats):
            return False
        with self._recorder.thread.setting(muted=True, hiding=Hiding(replayed=False)):
            if list(map(id, self._trainable(arguments))) != list(map(id, self._handles)):
                self._compile(self._trainable(arguments))
            if self._test is None:
                return True
            (total,) = private.call_unseen(self._test, self._handles)
        return bool(np.isfinite(private.as_array(total)))

    def _trainable(self, arguments: list[Any]) -> list[Any]:
        at = self._recorder.values.variable_at
        return [
            each for each in arguments if (known := at(each)) and known.trainable and known.dtype.is_floating
        ]

    def _compile(self, handles: list[Any]) -> None:
        dtypes = [known.dtype for each in handles if (known := self._recorder.values.variable_at(each))]

        def total(*given: Any) -> Any:
            reads = [
                tf.raw_ops.ReadVariableOp(resource=each, dtype=dtype) for each, dtype in zip(given, dtypes)
            ]
            return tf.add_n([tf.reduce_sum(tf.cast(each, tf.float32)) for each in reads])

        self._handles = handles
        self._test = None
        if handles:
            signature = [tf.TensorSpec((), tf.resource)] * len(handles)
            self._test = tf.function(total, signature, autograph=False).get_concrete_function()
