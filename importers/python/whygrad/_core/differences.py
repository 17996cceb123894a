"""Sets a custom gradient beside finite differences. The framework's recorder runs the function."""

from __future__ import annotations

import math
import random
from collections.abc import Callable, Sequence
from typing import NamedTuple

from .stats import short
from .writer import Record

_SAMPLES = 12


class Element(NamedTuple):
    """One element of an input."""

    position: int  # in the flattened input
    value: float
    claimed: float  # its gradient, as the custom rule gives it
    incoming: float | None  # the incoming gradient there, if the output has the input's shape


class Slope(NamedTuple):
    """`sum((f(x + step) - f(x)) * incoming) / step`, and how far rounding may have moved it."""

    estimate: float
    noise: float


class _Probe(NamedTuple):
    """An element, and the slopes on either side of it."""

    element: Element
    step: float
    left: Slope
    right: Slope

    def is_finite(self) -> bool:
        return all(map(math.isfinite, (self.element.claimed, *self.left, *self.right)))

    def size(self) -> float:
        return max(abs(self.element.claimed), min(abs(self.left.estimate), abs(self.right.estimate)))

    def distance(self, gradient: float) -> float:
        """Zero between the two slopes, so that a kink is no error."""
        low = min(side.estimate - side.noise for side in (self.left, self.right))
        high = max(side.estimate + side.noise for side in (self.left, self.right))
        return max(low - gradient, gradient - high, 0)

    def error(self) -> float:
        return self.distance(self.element.claimed)

    def is_identity(self) -> bool:
        return self.element.incoming is not None and self.distance(self.element.incoming) == 0


SlopeAt = Callable[[int, float], Slope]  # takes a position and a step


def sample_positions(size: int, largest: int) -> list[int]:
    """Which elements to check: the one with the largest claimed gradient, and a fixed choice of others."""
    return sorted({largest, *random.Random(0).sample(range(size), min(size, _SAMPLES))})


def compare(elements: Sequence[Element], slope: SlopeAt, epsilon: float) -> Record:
    """The fields of a `gradient_check` record."""
    typical = sum(abs(element.value) for element in elements) / len(elements) or 1
    probes = []
    for element in elements:
        step = math.pow(epsilon, 1 / 3) * max(abs(element.value), typical / 10)
        probe = _Probe(element, step, slope(element.position, -step), slope(element.position, step))
        if probe.is_finite():
            probes.append(probe)
    if not probes:
        return {"skipped": "its results are not finite"}

    size = max(probe.size() for probe in probes)
    worst = max(probes, key=_Probe.error)
    # One element of many may have a slope: the largest, which a quantiser takes its scale from.
    flat = sum(not _is_flat(probe, slope, epsilon) for probe in probes) <= len(probes) // _SAMPLES
    return {
        "claimed": short(worst.element.claimed),
        "numeric": short((worst.left.estimate + worst.right.estimate) / 2),
        "error": short(worst.error() / size) if size else 0,
        "multiple_of_incoming": _multiple([probe.element for probe in probes], masked=flat),
        "flat_or_identity": flat or all(probe.is_identity() for probe in probes),
    }


def _is_flat(probe: _Probe, slope: SlopeAt, epsilon: float) -> bool:
    if probe.left.estimate == 0 or probe.right.estimate == 0:
        return True
    # A fine staircase shows its treads only to a finer step.
    finer = probe.step / 32
    can_tell = probe.element.incoming is not None and epsilon < 1e-4
    return can_tell and any(slope(probe.element.position, step).estimate == 0 for step in (finer, -finer))


def _multiple(elements: list[Element], masked: bool) -> float | None:
    """Under `masked`, zeros are let pass: an estimator for a step function often clips."""
    if any(element.incoming is None or (element.claimed and not element.incoming) for element in elements):
        return None
    ratios = [
        each.claimed / each.incoming for each in elements if each.incoming and (each.claimed or not masked)
    ]
    if ratios and all(math.isclose(ratio, ratios[0], rel_tol=1e-2) for ratio in ratios):
        return short(ratios[0])
    return None
