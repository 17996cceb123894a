"""Records an optimizer's step as one event, without the ops that make it up."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from typing import Any, NamedTuple

import tensorflow as tf

from .._core.events import HeldVariable, OptimizerStep
from .._core.frames import Place
from .._core.gradient_use import GradientScaling
from .._core.identity import IdentityMap
from .._core.stats import Health, Measurement, health_of
from . import graph_notes, private
from .graph_notes import OptimizerEvent
from .optimizer_settings import Optimizer
from .recorder import Recorder
from .tensors import is_variable
from .thread_state import Hiding
from .updates import Weights
from .values import Variable

Method = Callable[..., Any]


class _Held(NamedTuple):
    variable: Variable
    handle: Any
    gradient: Any
    stats: Measurement | None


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

    def computing_rate(self, original: Method) -> Method:
        def compute_rate(*arguments: Any, **named: Any) -> Any:
            with self._recorder.guard:
                if not tf.executing_eagerly():
                    graph_notes.note_callable(self._recorder, private.rate_setting(arguments[0]))
            rate = original(*arguments, **named)
            if (rates := self._recorder.thread.rates) is not None and not is_variable(rate):
                rates.append(rate)
            return rate

        return compute_rate

    def setting_rate(self, original: Method) -> Method:
        """For a method of a callback that may change the learning rate."""

        def on_epoch(callback: Any, /, *rest: Any, **named: Any) -> Any:
            with self._recorder.guard:
                if (declared := self._declared.get(callback)) and callback.model.optimizer is not None:
                    self._known(callback.model.optimizer).scheduler = declared.frame
            return original(callback, *rest, **named)

        return on_epoch

    def _step(self, optimizer: Any, run: Callable[[], Any], pairs: Callable[[], list[Any]]) -> Any:
        recorder, thread = self._recorder, self._recorder.thread
        event, before, kept = None, {}, True
        if thread.hiding is None:  # otherwise it is an inner optimizer
            with recorder.guard:
                event = self._event(optimizer, pairs())
                if tf.executing_eagerly():
                    before = recorder.updates.before_eager_step(event.optimizer, event.handles)
        rates = [] if thread.rates is None else thread.rates
        with thread.setting(muted=True, hiding=Hiding(replayed=True), rates=rates):
            result = run()
        if event is None:
            return result
        event = event._replace(rate=next(iter(rates), None))
        with recorder.guard:
            if not tf.executing_eagerly():
                graph_notes.add_event(recorder, event)
                return result
            kept = record_step(recorder, event, recorder.latest_step, before)
        recorder.recording.optimizer_stepped(event.optimizer.number, kept)
        return result

    def _event(self, optimizer: Any, pairs: list[Any]) -> OptimizerEvent:
        known, values = self._known(optimizer), self._recorder.values
        pairs = [(gradient, each) for gradient, each in pairs if is_variable(each)]
        variables = [each for _, each in pairs]
        handles = graph_notes.operands(self._recorder, variables)
        constrained = (each for each, variable in zip(handles, variables) if variable.constraint is not None)
        known.constrained.update(filter(None, map(values.variable_at, constrained)))
        return OptimizerEvent(known, [each for each, _ in pairs], handles)

    def _known(self, optimizer: Any) -> Optimizer:
        known = self._optimizers.get(optimizer)
        if known is None:
            # `compile` wraps the program's optimizer in a scaler of its own.
            inner = getattr(optimizer, "inner_optimizer", optimizer)
            declared, schedule = self._declared.get(inner), self._declared.get(private.rate_setting(inner))
            known = Optimizer(
                next(self._recorder.optimizer_numbers),
                type(optimizer).__name__,
                declared.frame if declared else None,
                isinstance(optimizer, self._scalers),
                weakref.ref(optimizer),
                schedule.frame if schedule and callable(private.rate_setting(inner)) else None,
            )
            self._optimizers.set(optimizer, known)
        return known


def record_step(recorder: Recorder, event: OptimizerEvent, step: int, before: Weights) -> bool:
    """Call after the variables have changed. Returns whether the step was kept."""
    optimizer, values, recording = event.optimizer, recorder.values, recorder.recording
    held = [
        _Held(variable, handle, gradient, None if gradient is None else recorder.measure_gradient(gradient))
        for handle, gradient in zip(event.handles, event.gradients)
        if (variable := values.variable_at(handle)) is not None
    ]
    health = {id(each.variable): health_of(each.stats) for each in held}
    is_skipped = optimizer.skips_overflows and Health.NON_FINITE in health.values()
    place, gaps = recorder.here(), recorder.updates.gaps
    # No line of the program takes the steps of `fit`, so its optimizer stands for them.
    frame = optimizer.created if recorder.is_in_fit(place) and optimizer.created is not None else place.frame
    if recorder.thread.replayed_steps is None:
        (gaps.skipped if is_skipped else gaps.stepped)(frame)
    if is_skipped:
        return False
    is_news = recording.review.keeps_step(optimizer.number, health)
    is_kept = is_news or (recorder.active and not recording.review.overflowed)
    if is_kept:
        _write_step(recorder, optimizer, held, step, place)
    if before:
        with recorder.thread.setting(muted=True):
            gradients = {each.variable: each.gradient for each in held}
            recorder.updates.add(optimizer, before, gradients, event.rate, step, frame)
    return is_kept


def _write_step(recorder: Recorder, optimizer: Optimizer, held: list[_Held], step: int, place: Place) -> None:
    values, recording = recorder.values, recorder.recording
    for each in held:
        values.find(each.handle, place)
    variables = [
        HeldVariable(variable.id, stats, variable.trainable)
        for variable, _, _, stats in held
        if variable.id is not None
    ]
    number = recording.emit(
        OptimizerStep(optimizer.number, optimizer.type, optimizer.created, place.frame, step, variables)
    )
    if recorder.active:
        handed = [(each.gradient, each.stats) for each in held if each.stats is not None]
        if stages := recorder.gradient_edits.stages(handed, optimizer.divisor(), place.frame):
            recording.emit(GradientScaling(number, stages))
        changed = [each.handle for each in held if each.stats is not None]
        values.write(optimizer.type, changed, [], place, call=recorder.call_at(place))
