"""Makes each call of a module a scope."""

from __future__ import annotations

import collections
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

import torch

from .._core.events import Scope
from .._core.frames import Anchor, Place, outwards
from . import private
from .context import Context
from .idle_loops import IdleLoops
from .invocation import tensors_in
from .module_paths import ModulePaths
from .thread_state import Call
from .values import Values, is_variable

_MAX_EVALUATIONS = 8  # calls without gradients, from one place in one step, that are recorded op by op
_NOT_DRIVEN = -1


class Modules:
    def __init__(self, context: Context, values: Values, paths: ModulePaths, idle_loops: IdleLoops) -> None:
        self._context = context
        self._values = values
        self._paths = paths
        self._idle_loops = idle_loops
        self._evaluations: collections.Counter[tuple[int | None, int]] = collections.Counter()

    def install(self) -> None:
        self._context.recording.patch_while_full(
            lambda patches: patches.wrap(torch.nn.Module, private.MODULE_CALL, self._wrap_call)
        )

    def _wrap_call(self, original: Callable[..., Any]) -> Callable[..., Any]:
        context = self._context

        def call_module(module: Any, /, *args: Any, **kwargs: Any) -> Any:
            if context.skipping and torch.is_grad_enabled():
                self._idle_loops.end()
            thread = context.thread
            is_between_graphs = thread.compiled_call and thread.lifted == 1 and context.schedule.full
            if is_between_graphs and not context.is_off and private.is_never_compiled(module):
                return torch.compiler.disable(call_between_graphs)(module, args, kwargs)
            if not context.active or thread.replaying:
                return original(module, *args, **kwargs)
            if not thread.has_mode and not thread.calls:
                with context.on_this_thread():
                    return record_call(module, args, kwargs)
            return record_call(module, args, kwargs)

        def call_between_graphs(module: Any, args: Any, kwargs: Any) -> Any:
            with context.lifted(-1):
                return call_module(module, *args, **kwargs)

        def record_call(module: Any, args: Any, kwargs: Any) -> Any:
            calls = context.thread.calls
            depth, summarised = len(calls), False
            with context.inside():
                calls.append(self._enter(module, sys._getframe()))
                summarised = depth == 0 and self._is_evaluating(calls[0].anchor.place)
            try:
                if summarised:
                    with context.lifted():
                        result = original(module, *args, **kwargs)
                else:
                    result = original(module, *args, **kwargs)
                if context.active:
                    with context.inside():
                        self._leave(module, [args, kwargs], result, summarised)
                return result
            finally:
                del calls[depth:]

        return call_module

    def _is_evaluating(self, place: Place) -> bool:
        if self._context.differentiating:
            return False
        key = (place.frame, self._context.schedule.step)
        self._evaluations[key] += 1
        return self._evaluations[key] > _MAX_EVALUATIONS

    def _enter(self, module: Any, frame: FrameType) -> Call:
        anchor = Anchor(frame, self._context.user_place(frame))
        known, calls = self._paths.know(module), self._context.thread.calls
        place = self._context.placed(anchor.place)
        if known.path is None and (private.own_parameters(module) or private.own_modules(module)):
            self._values.names_are_old = True
            self._paths.refresh(place)
        if not calls and not known.was_called:
            known.was_called = True
            # So that one from before the recording can be missed. `functional_call` puts others there.
            for parameter in filter(is_variable, self._values.taken_apart(module.parameters())):
                self._values.variable(parameter, place)
        kind = getattr(module, "original_name", None) if _is_scripted(module) else type(module).__name__
        path = self._paths.own_name(module) or known.path or str(kind)
        if calls:
            outer = calls[-1].path
            root = outer.partition(".")[0]
            name = path.removeprefix(f"{outer}." if path.startswith(f"{outer}.") else f"{root}.")
        else:
            name = path
        scope = self._context.recording.emit(
            Scope("layer", name, kind, self._context.scope, place.frame, known.declared)
        )
        driven = not calls and self._is_driven(frame)
        return Call(scope, path, known.declared, place.frame if driven else _NOT_DRIVEN, anchor)

    def _is_driven(self, caller: FrameType) -> bool:
        """Whether several frames of another library lie between the user's code and this call."""
        frames, foreign = self._context.recording.frames, 0
        for frame in outwards(caller):
            if frames.is_user(frame):
                break
            foreign += str(frame.f_globals.get("__name__")).partition(".")[0] not in ("torch", "whygrad")
        return foreign >= 3

    def _leave(self, module: Any, arguments: Any, result: Any, summarised: bool) -> None:
        values, results = self._values, tensors_in(result)
        if not results:
            return
        place = self._context.here(self._context.thread.calls[-1].anchor.frame)
        if not _holds_floats(result):
            self._context.recording.links.made_tensor(place)
        unseen = [each for each in results if values.entries.get(each) is None]
        if unseen and (summarised or _is_scripted(module)):
            inputs = [
                values.read(each, place)
                for each in [*tensors_in(arguments), *values.taken_apart(module.parameters())]
            ]
            values.add_summary(type(module).__name__, inputs, unseen, place)
            self._context.recording.check_size()
            if summarised:
                self._idle_loops.note_evaluation([values.entry(each).value for each in unseen])
            else:
                self._context.recording.notice("ops inside TorchScript cannot be seen", place.frame)


def _holds_floats(result: Any) -> bool:
    if isinstance(result, dict):
        result = list(dict.values(result))
    return type(result) in (list, tuple) and any(isinstance(item, float) for item in result)


def _is_scripted(module: Any) -> bool:
    return isinstance(module, torch.jit.ScriptModule)
