"""Records an optimizer's step as one event, without the ops that make it up."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from .._core.events import HeldVariable, OptimizerStep
from .._core.frames import Place
from .._core.identity import IdentityMap
from .._core.stats import Health, health_of
from . import graph_notes, private
from .graph_notes import Optimizer, OptimizerEvent
from .recorder import Recorder
from .thread_state import Hiding

Method = Callable[..., Any]


class OptimizerHooks:
    def __init__(self, recorder: Recorder, declared: IdentityMap[Place], scalers: tuple[type, ...]) -> None:
        self._recorder = recorder
        self._declared = declared
        self._scalers = scalers
        self._optimizers: IdentityMap[Optimizer] = IdentityMap()

    def applying(self, original: Method) -> Method:
        """`apply` of Keras 3."""

        def apply(optimizer: Any, grads: Any, trainable_variables: Any = None, **named: Any) -> Any:
            given = None if trainable_variables is None else list(trainable_variables)
            return self._step(
                optimizer,
                lambda: original(optimizer, grads, given, **named),
                lambda: list(zip(grads, given or private.keras_3_optimized(optimizer))),
            )

        return apply

    def applying_pairs(self, original: Method) -> Method:
        """`apply_gradients` of Keras 2."""

        def apply_gradients(optimizer: Any, grads_and_vars: Any, *rest: Any, **named: Any) -> Any:
            pairs = list(grads_and_vars)
            return self._step(optimizer, lambda: original(optimizer, pairs, *rest, **named), lambda: pairs)

        return apply_gradients

    def scaling_loss(self, original: Method) -> Method:
        def scale_loss(optimizer: Any, loss: Any) -> Any:
            scaled = original(optimizer, loss)
            with self._recorder.guard:
                if scaled is not loss and tf.is_tensor(scaled):
                    self._recorder.scaled_losses.set(scaled, True)
            return scaled

        return scale_loss

    def _step(self, optimizer: Any, run: Callable[[], Any], pairs: Callable[[], list[Any]]) -> Any:
        recorder, thread = self._recorder, self._recorder.thread
        is_inner = thread.hiding is not None
        with thread.setting(muted=True, hiding=Hiding(replayed=True)):
            result = run()
        if is_inner:
            return result
        event, kept = None, True
        with recorder.guard:
            gradients, variables = [each for each, _ in pairs()], [each for _, each in pairs()]
            event = OptimizerEvent(
                self._known(optimizer), gradients, graph_notes.operands(recorder, variables)
            )
            if not tf.executing_eagerly():
                graph_notes.add_event(recorder, event)
                return result
            kept = record_step(recorder, event, recorder.latest_step)
        if event is not None:
            recorder.recording.optimizer_stepped(event.optimizer.number, kept)
        return result

    def _known(self, optimizer: Any) -> Optimizer:
        known = self._optimizers.get(optimizer)
        if known is None:
            declared = self._declared.get(optimizer)
            number, created = next(self._recorder.optimizer_numbers), declared.frame if declared else None
            known = Optimizer(number, type(optimizer).__name__, created, isinstance(optimizer, self._scalers))
            self._optimizers.set(optimizer, known)
        return known


def record_step(recorder: Recorder, event: OptimizerEvent, step: int) -> bool:
    """Call after the variables have changed. Returns whether the step was kept."""
    optimizer, values, recording = event.optimizer, recorder.values, recorder.recording
    held = [
        (variable, handle, None if gradient is None else recorder.measure_gradient(gradient))
        for handle, gradient in zip(event.handles, event.gradients)
        if (variable := values.variable_at(handle)) is not None
    ]
    health = {id(variable): health_of(stats) for variable, _, stats in held}
    if optimizer.skips_overflows and Health.NON_FINITE in health.values():
        return False  # no step was taken
    is_news = recording.review.keeps_step(optimizer.number, health)
    if not is_news and (recording.review.overflowed or not recorder.active):
        return False
    place = recorder.here()
    for handle in event.handles:
        values.find(handle, place)
    variables = [
        HeldVariable(each.id, stats, each.trainable) for each, _, stats in held if each.id is not None
    ]
    recording.emit(
        OptimizerStep(optimizer.number, optimizer.type, optimizer.created, place.frame, step, variables)
    )
    if recorder.active:
        changed = [handle for _, handle, stats in held if stats is not None]
        values.write(optimizer.type, changed, [], place, call=recorder.call_at(place))
    return True
