"""Finds the constant that a loss was last multiplied by or seeded with, whichever scaler did it."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import Any

from . import private
from .context import Context
from .graph import grad_fn, may_compute_in_half
from .measure import number_in
from .query import Query

# A scaled loss may still be cast, divided among micro-batches, or added to others that are scaled alike.
_PASSED_THROUGH = ("ToCopyBackward", "DivBackward", "AddBackward")
_MAX_DEPTH = 4


class LossScales:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._scalers: weakref.WeakSet[Any] = weakref.WeakSet()

    def install(self) -> None:
        """Subclasses override `scale`, but not their construction."""

        def constructing(original: Callable[..., None]) -> Callable[..., None]:
            def construct(scaler: Any, /, *args: Any, **kwargs: Any) -> None:
                original(scaler, *args, **kwargs)
                with self._context.recording.guard:
                    self._scalers.add(scaler)

            return construct

        self._context.recording.patches.wrap(private.GradScaler, "__init__", constructing)

    def find(self, query: Query) -> None:
        """Call before the backward pass. Starts to read the scale, which `query.loss_scale` then fetches."""
        factor = _last_factor(query) if query.targets else None
        is_seed = factor is None and [each.numel() for each in query.seeds] == [1]
        if is_seed:
            factor = query.seeds[0]
        if factor is None:
            return
        by_scaler = any(private.scale_of(each) is factor for each in self._scalers)
        number = (lambda: factor) if isinstance(factor, int | float) else number_in(factor)
        review, line, loss = self._context.recording.review, query.place.frame, query.loss
        scale = query.loss_scale = lambda: review.loss_scale(line, number() or 1.0, by_scaler)
        if is_seed:
            query.loss = lambda: None if (plain := loss()) is None else plain * scale()


def _last_factor(query: Query) -> Any:
    node = grad_fn(query.targets[0])
    for _ in range(_MAX_DEPTH):
        name = type(node).__name__
        if not name.startswith((*_PASSED_THROUGH, "MulBackward")):
            return None
        edges = [following for following, _ in node.next_functions]
        if name.startswith("MulBackward"):
            if len(edges) == 2 and None not in edges:
                return None
            constant = "self" if edges[0] is None else "other"
            # Where PyTorch does not tell: under float16 the last product is a scaler's, made after the model.
            is_outside = not private.CAN_READ_SAVED_TENSORS and any(map(may_compute_in_half, query.graph))
            return private.saved_number(node, constant) or private.saved_tensor(node, constant, is_outside)
        node = edges[0] if edges[0] is not None else edges[-1]
    return None
