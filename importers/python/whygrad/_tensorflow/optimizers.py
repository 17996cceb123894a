"""Records an optimizer's step as one event, without the ops that make it up."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from .._core.frames import Place
from .._core.identity import IdentityMap
from .._core.stats import Health, health_of
from . import graph_notes, private
from .graph_notes import Optimizer, OptimizerEvent
from .recorder import Recorder
from .thread_state import Hiding

Method = Callable[..., Any]


class OptimizerHooks:
    def __init__(self, recorder: Recorder, declared: IdentityMap[Place], loss_scaler: type) -> None:
        self._recorder = recorder
        self._declared = declared
        self._loss_scaler = loss_scaler
        self._optimizers: IdentityMap[Optimizer] = IdentityMap()
        self._numbers = itertools.count()

    def stepping(self, original: Method) -> Method:
        recorder, thread = self._recorder, self._recorder.thread

        def apply(optimizer: Any, grads: Any, trainable_variables: Any = None, **named: Any) -> Any:
            if trainable_variables is not None:
                trainable_variables = list(trainable_variables)
            is_inner = thread.hiding is not None
            with thread.setting(muted=True, hiding=Hiding(replayed=True)):
                result = original(optimizer, grads, trainable_variables, **named)
            if is_inner:
                return result
            event, kept = None, True
            with recorder.guard:
                variables = trainable_variables or private.keras_3_optimized(optimizer)
                event = OptimizerEvent(
                    self._known(optimizer), list(grads), graph_notes.operands(recorder, variables)
                )
                if not tf.executing_eagerly():
                    graph_notes.add_event(recorder, event)
                    return result
                kept = record_step(recorder, event, event.optimizer.steps)
                event.optimizer.steps += 1
            if event is not None:
                recorder.recording.optimizer_stepped(event.optimizer.number, kept)
            return result

        return apply

    def _known(self, optimizer: Any) -> Optimizer:
        known = self._optimizers.get(optimizer)
        if known is None:
            declared = self._declared.get(optimizer)
            scales_loss = isinstance(optimizer, self._loss_scaler)
            known = Optimizer(
                next(self._numbers),
                type(optimizer).__name__,
                declared.frame if declared else None,
                scales_loss,
            )
            self._optimizers.set(optimizer, known)
        return known

    def scaling_loss(self, original: Method) -> Method:
        def scale_loss(*arguments: Any, **named: Any) -> Any:
            self._recorder.loss_is_scaled = True
            return original(*arguments, **named)

        return scale_loss


def record_step(recorder: Recorder, event: OptimizerEvent, step: int) -> bool:
    """Call after the variables have changed. Returns whether the step was kept."""
    optimizer, values, recording = event.optimizer, recorder.values, recorder.recording
    held = [
        (variable, handle, None if gradient is None else recorder.measure_gradient(gradient))
        for handle, gradient in zip(event.handles, event.gradients)
        if (variable := values.variable_at(handle)) is not None
    ]
    health = {id(variable): health_of(stats) for variable, _, stats in held}
    if optimizer.scales_loss and Health.NON_FINITE in health.values():
        return False  # it has skipped the step
    if not recording.window.review(optimizer, health) and not recorder.active:
        return False
    place = recorder.here()
    for handle in event.handles:
        values.find(handle, place)
    recording.add(
        "optimizer_step",
        optimizer=optimizer.number,
        type=optimizer.type,
        created=optimizer.created,
        frame=place.frame,
        step=step,
        variables=[
            {"variable": each.id, "trainable": each.trainable, "gradient": stats} for each, _, stats in held
        ],
    )
    if recorder.active:
        changed = [handle for _, handle, stats in held if stats is not None]
        values.write(optimizer.type, changed, [], place, call=recorder.call_at(place))
    return True
