"""Events for what happens to a gradient between the backward pass and the step.

`optimizer_step` and `query` count the events of those kinds, from 0.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from .stats import Measurement, Pending, Reading, Stats, combined, settled

StageKind = Literal["backward", "edit", "clip", "unscale"]


@dataclass(slots=True)
class DiscardedPasses:
    """Backward passes of one line, all of whose gradients were cleared before this step."""

    optimizer_step: int
    frame: int | None
    cleared: int | None
    count: int = 1
    query: int | None = None  # one of them, if it was recorded op by op
    line_is_used: bool = False  # a step has used another pass of this line
    taken: bool = False  # a library read the gradients, or the program put others in their place
    hooked: bool = False  # the program has hooks, which see a gradient that no step uses


@dataclass(slots=True)
class ReusedPass:
    """Another optimizer has used it, and this step's own pass added to what it had left."""

    optimizer_step: int
    query: int


@dataclass(slots=True)
class CarriedGradients:
    """The variables, stepped by no optimizer so far, whose `.grad` was not empty when a pass added to it."""

    query: int
    variables: Sequence[int]


@dataclass(slots=True)
class GradientTotals:
    """The norm of `.grad` after a pass, without the loss scale, where that is not what the pass sent."""

    query: int
    variables: Sequence[int]
    norms: Sequence[float]


@dataclass(slots=True)
class ScalingStage:
    kind: StageKind
    frame: int | None
    gradient: Reading | None  # the step's gradients taken together, after this stage
    scale: float = 1.0  # what a `backward` multiplied by. What an `unscale` divides by, if that is stated
    by_scaler: bool = False


@dataclass(slots=True)
class GradientScaling:
    optimizer_step: int
    stages: Sequence[ScalingStage]


@dataclass(slots=True)
class DataParallel:
    """A wrapper that averages the gradients of a model's replicas."""

    type: str  # as in the scopes of its calls
    frame: int | None
    ranks: Sequence[int]
    variables: Sequence[int]  # those that it averages
    frozen: Sequence[int]  # those that it left out for requiring no gradient
    ignored: Sequence[int]  # those that it was told to leave out


@dataclass(slots=True)
class ReplicaStep:
    """The state of a wrapper at a step."""

    optimizer_step: int
    wrapper: int
    paused: bool = False  # its latest call did not prepare for averaging
    own_reduction: bool = False  # the program has replaced its averaging
    rewritten: bool = False  # the weights have changed between two steps, at any time so far


def together(readings: Iterable[Reading]) -> Reading:
    """Of several tensors taken as one. It is unknown if any of them is."""
    parts = list(readings)

    def result() -> Measurement:
        found = list(map(settled, parts))
        return combined(Stats(*each[:8]) for each in found) if all(found) else ()

    return Pending(result)
