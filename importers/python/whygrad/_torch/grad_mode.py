"""Notes where the user's code turns grad mode off."""

from __future__ import annotations

import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

import torch

from .._core.events import Pause
from .._core.frames import Place
from . import private
from .context import TAPE, Context

_PLUMBING = (private.GRAD_MODE_MODULE, private.CONTEXT_DECORATORS_MODULE, "contextlib")


class GradMode:
    def __init__(self, context: Context) -> None:
        self.left_off_at: Place | None = None  # the latest `set_grad_enabled(False)` in a watched step
        self._context = context

    def install(self) -> None:
        # `no_grad` goes through `set_grad_enabled`. It must stay as it is, since TorchScript compiles it.
        patches = self._context.recording.patches
        patches.wrap(torch.set_grad_enabled, "__init__", self._wrap)
        patches.wrap(torch.inference_mode, "__enter__", self._wrap)

    def _wrap(self, original: Callable[..., None]) -> Callable[..., None]:
        def switch(manager: Any, *args: Any, **kwargs: Any) -> None:
            was_on = self._context.differentiating
            original(manager, *args, **kwargs)
            with self._context.recording.guard:
                self._switched(type(manager).__name__, sys._getframe(1), was_on)

        return switch

    def _switched(self, call: str, caller: FrameType, was_on: bool) -> None:
        context = self._context
        method = caller.f_code.co_name if caller.f_globals.get("__name__") == private.GRAD_MODE_MODULE else ""
        checkpoint = context.thread.checkpoint
        if checkpoint is not None and not checkpoint.replaying:
            checkpoint.pauses += {"__enter__": 1, "__exit__": -1}.get(method, 0)
        if not was_on or context.differentiating or method == "__exit__":
            return
        if context.active:
            place = self._place_of(caller)
            if place is not None:
                call = "torch.no_grad" if method else f"torch.{call}"
                context.recording.emit(Pause(TAPE, call, place.frame))
        elif call == "set_grad_enabled" and not method and context.recording.frames.is_user(caller):
            self.left_off_at = context.here().left_behind()

    def _place_of(self, caller: FrameType) -> Place | None:
        """None for a library's own pause."""
        frames = self._context.recording.frames
        while caller.f_back and caller.f_globals.get("__name__") in _PLUMBING:
            code = getattr(caller.f_locals.get("func"), "__code__", None) if _decorates(caller) else None
            if code is not None:
                place = frames.at_lines([(code.co_filename, code.co_firstlineno, code.co_name)])
                return place if place.sites else None
            caller = caller.f_back
        return self._context.here() if frames.is_user(caller) else None


def _decorates(frame: FrameType) -> bool:
    return frame.f_code.co_name in private.CONTEXT_DECORATORS
