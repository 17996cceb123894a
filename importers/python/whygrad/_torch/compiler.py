"""Compiled code hides its ops, so it runs uncompiled in the steps that are recorded in full."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

import torch

from .context import Context

_UNCOMPILED = "`torch.compile` is off in the steps that are recorded in full, so they may round differently"
_NEVER_COMPILED = "`torch.compile` is off, as this version of PyTorch cannot turn it off for single steps"


def install(context: Context) -> None:
    context.is_tracing = is_tracing
    _Compiler(context).install()


def is_tracing() -> bool:
    """Whether a compiler is running the program's code, and asking autograd, on stand-ins for its tensors."""
    return torch._guards.TracingContext.try_get() is not None


class _Compiler:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._in_use = False
        self._stance: Any = None

    def install(self) -> None:
        patches = self._context.recording.patches
        patches.wrap(torch, "compile", self._wrap)
        patches.on_undo(lambda: self._set_eager(False))
        self._context.schedule.on_change.append(self._set_eager)
        if "torch._dynamo" in sys.modules:  # something may be compiled already
            self._start()

    def _wrap(self, original: Callable[..., Any]) -> Callable[..., Any]:
        def compile_model(*args: Any, **kwargs: Any) -> Any:
            with self._context.lifted():
                result = original(*args, **kwargs)
            recording = self._context.recording
            with recording.guard:
                self._start()
                if recording.frames.is_user(sys._getframe(1)):
                    notice = _UNCOMPILED if _has_stances() else _NEVER_COMPILED
                    recording.notice(notice, recording.frames.here().frame)
            return result

        return compile_model

    def _start(self) -> None:
        if not _has_stances():
            config = torch._dynamo.config
            if not config.disable:
                config.disable = True
                self._context.recording.patches.on_undo(lambda: setattr(config, "disable", False))
        elif not self._in_use:
            self._in_use = True
            torch._dynamo.trace_rules.add("whygrad")
            self._set_eager(self._context.schedule.full)

    def _set_eager(self, eager: bool) -> None:
        with self._context.recording.guard:
            if eager and self._in_use and self._stance is None:
                self._stance = torch.compiler.set_stance("force_eager")
            elif not eager and self._stance is not None:
                stance, self._stance = self._stance, None
                stance.__exit__(None, None, None)


def _has_stances() -> bool:
    return hasattr(getattr(torch, "compiler", None), "set_stance")
