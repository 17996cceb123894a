"""Makes a hook on a result an op, since it may change the gradient that passes through."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

import torch

from . import private
from .context import Context
from .graph import grad_fn
from .measure import measure_gradient
from .values import Values

Hook = Callable[[Any], Any]


class TensorHooks:
    def __init__(self, context: Context, values: Values) -> None:
        self._context = context
        self._values = values

    def install(self) -> None:
        self._context.recording.patch_while_full(
            lambda patches: patches.wrap(torch.Tensor, "register_hook", self._wrap)
        )

    def _wrap(self, original: Callable[[Any, Hook], Any]) -> Callable[[Any, Hook], Any]:
        context = self._context

        def register_hook(tensor: Any, hook: Hook) -> Any:
            if context.active and context.thread.checkpoint is None:
                with context.inside():
                    if self._is_fresh(tensor) and context.recording.frames.is_user(sys._getframe(1)):
                        hook = self._measuring(hook, self._add_node(tensor))
            return original(tensor, hook)

        return register_hook

    def _is_fresh(self, tensor: Any) -> bool:
        """An op that had read it would bypass the hook's node. The first of its hooks stands for all."""
        entry, latest = self._values.entries.get(tensor), self._context.recording.writer.next_value - 1
        is_latest = entry is not None and entry.value == latest
        return is_latest and grad_fn(tensor) is not None and not private.has_hooks(tensor)

    def _add_node(self, tensor: Any) -> int:
        values, place = self._values, self._context.here()
        entry = values.current(tensor, place)
        op = values.add_op(
            "register_hook",
            [entry],
            [entry.value],
            [tensor],
            place,
            known=entry.stats,
            on_tape=True,
            role="custom",
            call=".register_hook",
        )
        self._context.recording.names.inherit(values.entry(tensor).value, entry.value)
        return op.node

    def _measuring(self, hook: Hook, node: int) -> Hook:
        def measuring(gradient: Any) -> Any:
            with self._context.inside():
                self._values.before_hooks[node] = measure_gradient(gradient)
            return hook(gradient)

        return measuring
