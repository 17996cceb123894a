"""Records an optimizer's step as one event, without the ops that make it up."""

from __future__ import annotations

from .._core.stats import Health, health_of
from .graph_notes import OptimizerEvent
from .recorder import Recorder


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
