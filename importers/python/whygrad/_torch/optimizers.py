"""Records what each optimizer step receives, and which gradients it had used before."""

from __future__ import annotations

import collections
import importlib
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from types import FrameType
from typing import Any

import torch

from .._core.events import HeldVariable, OptimizerSetup, OptimizerStep
from .._core.frames import Place, outwards
from .._core.identity import IdentityMap
from .._core.stats import Health, health_of
from .context import Context
from .gradients import Gradients
from .idle_loops import IdleLoops
from .measure import measure_gradient, number_in
from .module_paths import ModulePaths
from .values import Values

_MAX_PER_LINE = 16  # optimizers told apart; a line that makes one for every task reuses their numbers


@dataclass
class _Known:
    number: int
    created: int | None


@dataclass
class _Step:
    optimizer: Any
    frame: FrameType  # of PyTorch's wrapper. Its hook does not run when the step raises
    place: Place
    reviewed: bool = False
    kept: bool = False
    parameters: list[Any] = field(default_factory=list)


class Optimizers:
    def __init__(
        self,
        context: Context,
        values: Values,
        gradients: Gradients,
        paths: ModulePaths,
        idle_loops: IdleLoops,
    ) -> None:
        self._context = context
        self._recording = context.recording
        self._values = values
        self._gradients = gradients
        self._paths = paths
        self._idle_loops = idle_loops
        self._known: IdentityMap[_Known] = IdentityMap()
        self._numbers: dict[tuple[int | None, int], int] = {}
        self._made: collections.Counter[int | None] = collections.Counter()
        self._steps_taken: collections.Counter[int] = collections.Counter()
        self._step: _Step | None = None  # the outermost, where optimizers wrap one another

    def install(self) -> None:
        patches = self._recording.patches
        hooks = importlib.import_module("torch.optim.optimizer")
        patches.on_undo(hooks.register_optimizer_step_pre_hook(self._before).remove)
        patches.on_undo(hooks.register_optimizer_step_post_hook(self._after).remove)
        patches.wrap(torch.optim.Optimizer, "add_param_group", self._wrap_add_group)
        patches.wrap(torch.optim.Optimizer, "zero_grad", self._wrap_zero_grad)
        patches.wrap(torch.nn.Module, "zero_grad", self._wrap_zero_grad)

    @property
    def hooks(self) -> list[Callable[..., Any]]:
        return [Optimizers._before, Optimizers._after]

    def run_step(self, optimizer: Any, step: Callable[[], Any]) -> Any:
        """For a step that was compiled whole, and so calls no hook."""
        self._before(optimizer, (), {})
        result = step()
        self._after(optimizer, (), {})
        return result

    def forget_failed_steps(self) -> None:
        if self._step is not None and self._step.frame not in outwards(sys._getframe(1)):
            self._step, self._context.thread.stepping = None, False

    def _wrap_zero_grad(self, original: Callable[..., None]) -> Callable[..., None]:
        def zero_grad(*args: Any, **kwargs: Any) -> None:
            if not self._context.schedule.full:
                return original(*args, **kwargs)
            self._gradients.forget()
            with self._context.lifted():
                return original(*args, **kwargs)

        return zero_grad

    def _wrap_add_group(self, original: Callable[..., None]) -> Callable[..., None]:
        def add_param_group(optimizer: Any, *args: Any, **kwargs: Any) -> None:
            original(optimizer, *args, **kwargs)
            with self._context.inside():
                self._idle_loops.end()
                self._context.schedule.reopen("new")
                place = self._context.here()
                number = self._know(optimizer, place.frame).number
                added = self._members(optimizer.param_groups[-1]["params"])
                self._hold(added, place)
                if self._context.schedule.full:
                    if len(optimizer.param_groups) == 1:  # the model may be replaced before it is ever called
                        self._paths.refresh(place)
                        self._values.names_are_old = True
                    variables = [self._values.variable(parameter, place) for parameter in added]
                    self._recording.emit(OptimizerSetup(number, place.frame, variables))
            self._context.place_mode()

        return add_param_group

    def _know(self, optimizer: Any, created: int | None) -> _Known:
        known = self._known.get(optimizer)
        if known is None:
            self._made[created] += 1
            key = (created, self._made[created] % _MAX_PER_LINE)
            known = _Known(self._numbers.setdefault(key, len(self._numbers)), created)
            self._known.set(optimizer, known)
            self._context.schedule.optimizer_made(known.number)
        return known

    def _hold(self, parameters: list[Any], place: Place) -> None:
        """A plain tensor that requires no gradient becomes a variable here, so that a rule can name it."""
        for parameter in parameters:
            entry = self._values.entries.get(parameter)
            self._values.declare(parameter, entry.frame if entry else place.frame).held = True

    def _before(self, optimizer: Any, args: Any, kwargs: dict[str, Any]) -> tuple[Any, dict[str, Any]] | None:
        if self._context.is_off:
            return None
        with self._context.inside():
            self.forget_failed_steps()
            if self._step is not None:
                return None
            self._idle_loops.end()
            step = self._step = _Step(optimizer, sys._getframe(1), self._context.here())
            self._set_stepping(True)
            # Gradients are only there after the closure, which is ordinary code that must be recorded.
            if callable(kwargs.get("closure")):
                return args, kwargs | {"closure": self._wrap_closure(step, kwargs["closure"])}
            if len(args) > 1 and callable(args[1]):
                return (args[0], self._wrap_closure(step, args[1]), *args[2:]), kwargs
            self._review(step)
        return None

    def _wrap_closure(self, step: _Step, closure: Callable[..., Any]) -> Callable[..., Any]:
        def run_closure(*args: Any, **kwargs: Any) -> Any:
            self._set_stepping(False)
            result = closure(*args, **kwargs)
            self._set_stepping(True)
            with self._context.inside():
                self._review(step)
            return result

        return run_closure

    def _set_stepping(self, stepping: bool) -> None:
        self._context.thread.stepping = stepping
        self._context.place_mode()

    def _review(self, step: _Step) -> None:
        if step.reviewed:
            return
        step.reviewed = True
        known = self._know(step.optimizer, None)
        parameters = step.parameters = self._members(_parameters(step.optimizer))
        self._hold([each for each in parameters if not self._is_held(each)], step.place)
        found_inf = getattr(step.optimizer, "found_inf", None)
        if found_inf is not None and number_in(found_inf)():
            return  # a fused optimizer is handed a scaler's overflow, and skips the step itself
        gradients = list(map(self._gradients.at_step, parameters))
        stats = (
            list(map(self._gradients.stats, parameters, gradients)) if self._context.schedule.full else None
        )
        states = list(map(health_of, stats)) if stats else self._gradients.healths(parameters, gradients)
        step.kept = self._recording.review.keeps_step(known.number, dict(zip(map(id, parameters), states)))
        if not step.kept:
            return
        self._paths.refresh(step.place)
        stats = stats or [measure_gradient(each, roughly=True) for each in gradients]
        held = [
            HeldVariable(
                self._values.variable(parameter, step.place),
                self._gradients.whole(parameter, reading),
                parameter.requires_grad,
                state is not Health.ZERO and self._values.staleness.is_stale(parameter.grad),
            )
            for parameter, reading, state in zip(parameters, stats, states)
        ]
        kind, number = type(step.optimizer).__name__, known.number
        self._recording.emit(
            OptimizerStep(number, kind, known.created, step.place.frame, self._steps_taken[number], held)
        )

    def _members(self, parameters: list[Any]) -> list[Any]:
        """With each flat parameter taken apart."""
        members = self._gradients.members.get
        return [member for each in parameters for member in members(each) or [each]]

    def _is_held(self, parameter: Any) -> bool:
        leaf = self._values.leaves.get(parameter)
        return leaf is not None and leaf.held

    def _after(self, optimizer: Any, args: Any, kwargs: Any) -> None:
        step = self._step
        if step is None or step.frame is not sys._getframe(1):
            return
        self._step = None
        number = 0
        with self._context.inside():
            number = self._know(optimizer, None).number
            self._review(step)
            self._steps_taken[number] += 1
            self._values.staleness.used(each.grad for each in step.parameters if each.grad is not None)
            updated = [
                each for each in step.parameters if step.kept and self._gradients.at_step(each) is not None
            ]
            self._gradients.note_step(step.parameters)
            if updated:
                name = f"{type(optimizer).__name__}.step"
                self._values.add_versions(
                    updated,
                    name,
                    [],
                    step.place,
                    measured=self._context.schedule.full,
                    on_tape=False,
                    call=name,
                )
        try:
            self._recording.optimizer_stepped(number, step.kept)
        finally:
            self._set_stepping(False)


def _parameters(optimizer: Any) -> list[Any]:
    return [parameter for group in optimizer.param_groups for parameter in group["params"]]
