"""One run of the function of a `tf.py_function`, and which of its inputs get no gradient back."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .._core.frames import Place
from . import op_kinds, private
from .tensors import is_floating


class Body:
    def __init__(self) -> None:
        self.left_by = ""  # the first call that took a watched tensor out of TensorFlow
        self.left_at: Place | None = None
        self.is_cut = False  # no result has a gradient
        self.cut_inputs: set[int] = set()  # the positions of those that left, and reach no result otherwise
        self._origins: dict[int, set[int]] = {}  # by the id of a tensor, the inputs that it comes from
        self._left: set[int] = set()
        self._has_gaps = False  # a watched tensor was made unseen

    def begin(self, inputs: Sequence[Any]) -> None:
        for position, tensor in enumerate(inputs):
            if is_floating(tensor):
                self._origins.setdefault(private.serial(tensor), set()).add(position)

    def follow(self, op: str, inputs: Sequence[Any], outputs: Sequence[Any]) -> None:
        origins = set() if op in op_kinds.SHAPE_ONLY else self._origins_of(inputs)
        self._origins.update((private.serial(each), origins) for each in outputs)

    def leave(self, tensor: Any, call: str, place: Place) -> None:
        if private.is_watched([tensor]):
            self._left |= self._origins_of([tensor])
            if self.left_at is None:
                self.left_by, self.left_at = call, place.left_behind()

    def end(self, results: Sequence[Any]) -> None:
        floats = [each for each in results if each is not None and is_floating(each)]
        self.is_cut = bool(floats) and not private.is_watched(floats)
        lost = self._left - self._origins_of(floats)
        self.cut_inputs = lost if floats and not self._has_gaps else set()
        self._origins.clear()

    def _origins_of(self, tensors: Sequence[Any]) -> set[int]:
        origins: set[int] = set()
        for tensor in tensors:
            if private.serial(tensor) in self._origins:
                origins |= self._origins[private.serial(tensor)]
            elif is_floating(tensor) and private.is_watched([tensor]):
                self._has_gaps = True
        return origins
