"""Records what each optimizer step receives, and which gradients it had used before."""

from __future__ import annotations

import collections
import importlib
import sys
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from types import FrameType
from typing import Any

import torch

from .._core.frames import Place, outwards
from .._core.identity import IdentityMap
from .._core.stats import Health, health_of
from .context import Context
from .measure import healths, measure_gradient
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


class Optimizers:
    def __init__(self, context: Context, values: Values, paths: ModulePaths) -> None:
        self._context = context
        self._recording = context.recording
        self._values = values
        self._paths = paths
        self._known: IdentityMap[_Known] = IdentityMap()
        self._numbers: dict[tuple[int | None, int], int] = {}
        self._made: collections.Counter[int | None] = collections.Counter()
        self._steps_taken: collections.Counter[int] = collections.Counter()
        self._step: _Step | None = None  # the outermost, where optimizers wrap one another
        self._scaler: weakref.ref[Any] | None = None

    def install(self) -> None:
        patches = self._recording.patches
        hooks = importlib.import_module("torch.optim.optimizer")
        patches.on_undo(hooks.register_optimizer_step_pre_hook(self._before).remove)
        patches.on_undo(hooks.register_optimizer_step_post_hook(self._after).remove)
        patches.wrap(torch.optim.Optimizer, "add_param_group", self._wrap_add_group)
        patches.wrap(torch.optim.Optimizer, "zero_grad", self._wrap_zero_grad)
        patches.wrap(torch.nn.Module, "zero_grad", self._wrap_zero_grad)
        patches.wrap(getattr(torch.amp, "GradScaler", torch.cuda.amp.GradScaler), "scale", self._wrap_scale)

    def loss_scale(self) -> float:
        scaler = self._scaler() if self._scaler else None
        return 1.0 if scaler is None else float(scaler.get_scale())

    def forget_failed_steps(self) -> None:
        if self._step is not None and self._step.frame not in outwards(sys._getframe(1)):
            self._step, self._context.thread.stepping = None, False

    def _wrap_scale(self, original: Callable[..., Any]) -> Callable[..., Any]:
        def scale(scaler: Any, *args: Any, **kwargs: Any) -> Any:
            self._scaler = weakref.ref(scaler)
            return original(scaler, *args, **kwargs)

        return scale

    def _wrap_zero_grad(self, original: Callable[..., None]) -> Callable[..., None]:
        def zero_grad(*args: Any, **kwargs: Any) -> None:
            if not self._context.window.full:
                return original(*args, **kwargs)
            self._values.fresh_gradients.clear()
            with self._context.lifted():
                return original(*args, **kwargs)

        return zero_grad

    def _wrap_add_group(self, original: Callable[..., None]) -> Callable[..., None]:
        def add_param_group(optimizer: Any, *args: Any, **kwargs: Any) -> None:
            original(optimizer, *args, **kwargs)
            with self._context.inside():
                self._context.window.reopen("new")
                place = self._context.here()
                number = self._know(optimizer, place.frame).number
                added = optimizer.param_groups[-1]["params"]
                self._hold(added, place)
                if self._context.window.full:
                    if len(optimizer.param_groups) == 1:  # the model may be replaced before it is ever called
                        self._paths.refresh(place)
                        self._values.names_are_old = True
                    variables = [self._values.variable(parameter, place) for parameter in added]
                    self._recording.add(
                        "optimizer_setup", optimizer=number, frame=place.frame, variables=variables
                    )
            self._context.place_mode()

        return add_param_group

    def _know(self, optimizer: Any, created: int | None) -> _Known:
        known = self._known.get(optimizer)
        if known is None:
            self._made[created] += 1
            key = (created, self._made[created] % _MAX_PER_LINE)
            known = _Known(self._numbers.setdefault(key, len(self._numbers)), created)
            self._known.set(optimizer, known)
            self._context.window.optimizer_made(known.number)
        return known

    def _hold(self, parameters: list[Any], place: Place) -> None:
        """A plain tensor that requires no gradient becomes a variable here, so that a rule can name it."""
        for parameter in parameters:
            entry = self._values.entries.get(parameter)
            self._values.declare(parameter, entry.frame if entry else place.frame).held = True

    def _before(self, optimizer: Any, args: Any, kwargs: dict[str, Any]) -> tuple[Any, dict[str, Any]] | None:
        with self._context.inside():
            self.forget_failed_steps()
            if self._step is not None or self._context.checking:
                return None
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
        known, window = self._know(step.optimizer, None), self._context.window
        parameters = _parameters(step.optimizer)
        self._hold([each for each in parameters if not self._is_held(each)], step.place)
        gradients = [parameter.grad for parameter in parameters]
        stats = [self._values.gradient_stats(each) for each in parameters] if window.full else None
        states = healths(gradients) if stats is None else [health_of(each) for each in stats]
        if Health.NON_FINITE in states and self.loss_scale() > 1:
            return  # a fused optimizer is handed the overflow, and skips the step itself
        is_stale = self._values.staleness.is_stale
        stale = [is_stale(each) and state is not Health.ZERO for each, state in zip(gradients, states)]
        step.kept = window.review(("optimizer", known.number), dict(zip(map(id, parameters), states)))
        if not step.kept:
            return
        self._paths.refresh(step.place)
        stats = stats or [measure_gradient(each, roughly=True) for each in gradients]
        variables = [
            {
                "variable": self._values.variable(parameter, step.place),
                "trainable": parameter.requires_grad,
                "gradient": gradient,
                "stale": was_used,
            }
            for parameter, gradient, was_used in zip(parameters, stats, stale)
        ]
        self._recording.add(
            "optimizer_step",
            optimizer=known.number,
            type=type(step.optimizer).__name__,
            created=known.created,
            frame=step.place.frame,
            step=self._steps_taken[known.number],
            variables=variables,
        )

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
            updated = [parameter for parameter in _parameters(optimizer) if parameter.grad is not None]
            self._values.staleness.used(updated)
            if updated and step.kept:
                name = f"{type(optimizer).__name__}.step"
                self._values.add_versions(
                    updated, name, [], step.place, measured=self._context.window.full, heard=False, call=name
                )
        try:
            self._recording.optimizer_stepped(number, step.kept)
        finally:
            self._set_stepping(False)


def _parameters(optimizer: Any) -> list[Any]:
    return [parameter for group in optimizer.param_groups for parameter in group["params"]]
