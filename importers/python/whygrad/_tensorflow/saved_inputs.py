"""Keeps a replay's tapes from holding tensors of which a gradient rule needs only the shape.

An eager tape holds both operands of `a + b` until its backward pass, where a graph holds neither. So the tape
is given an empty tensor in the operand's place, which passes its gradient on to the operand.
"""

from __future__ import annotations

import math
import weakref
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from .._core.identity import IdentityMap
from . import op_kinds, private
from .tensors import is_floating
from .thread_state import ThreadState

_WORTH_IT = 4096  # elements


class _Dropped(NamedTuple):
    shape: tuple[int, ...]
    tensor: weakref.ref[Any]  # another op may hold it anyway


class SavedInputs:
    def __init__(self, thread: ThreadState) -> None:
        self._thread = thread
        self._dropped: IdentityMap[_Dropped] = IdentityMap()  # by the empty tensor

    def lighten(self, op: Any, inputs: list[Any], watching_is_final: bool) -> list[Any]:
        """What to tell the tapes that the op was given."""
        if op.type in op_kinds.RULE_READS_SHAPES:
            unread = [True] * len(inputs)
        elif op.type in op_kinds.BILINEAR and watching_is_final:
            unread = [not private.is_watched([other]) for other in reversed(inputs)]
        elif op.type == "RealDiv" and watching_is_final:
            unread = [not private.is_watched([inputs[1]]), False]
        else:
            return inputs
        return [
            self._drop(tensor) if is_unread and traced.op.type != "ReadVariableOp" else tensor
            for tensor, traced, is_unread in zip(inputs, op.inputs, unread)
        ]

    def restore(self, inputs: Sequence[Any] | None) -> Sequence[Any] | None:
        """The same inputs, with a tensor of the right shape for each one that was dropped."""
        if not inputs or not any(map(self._dropped.get, inputs)):
            return inputs
        return tuple(map(self._restored, inputs))

    def _drop(self, tensor: Any) -> Any:
        shape = private.extents(tensor)
        if math.prod(shape) < _WORTH_IT or not is_floating(tensor) or not private.is_watched([tensor]):
            return tensor
        with self._thread.setting(muted=True):
            empty = tf.constant(np.empty(0, tensor.dtype.as_numpy_dtype))
        self._dropped.set(empty, _Dropped(shape, weakref.ref(tensor)))
        private.record_operation("Identity", [empty], [tensor], lambda gradient: [gradient])
        return empty

    def _restored(self, saved: Any) -> Any:
        dropped = self._dropped.get(saved)
        if dropped is None:
            return saved
        if (tensor := dropped.tensor()) is not None:
            return tensor
        with self._thread.setting(muted=True):
            return tf.zeros(dropped.shape, saved.dtype)
