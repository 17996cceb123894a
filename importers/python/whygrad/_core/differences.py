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


def sample_positions(size: int, largest: int) -> list[int]:
    """Which elements to check: the one with the largest claimed gradient, and a fixed choice of others."""
    return sorted({largest, *random.Random(0).sample(range(size), min(size, _SAMPLES))})


def compare(elements: Sequence[Element], slope: Callable[[int, float], Slope], epsilon: float) -> Record:
    """The fields of a `gradient_check` record. `slope` takes a position and a step.

    A claim is right if it lies between the slopes to the left and to the right, so a kink is no error.
    """
    typical = sum(abs(element.value) for element in elements) / len(elements) or 1

    def step_at(element: Element) -> float:
        return math.pow(epsilon, 1 / 3) * max(abs(element.value), typical / 10)

    rows = []
    for element in elements:
        step = step_at(element)
        sides = [slope(element.position, -step), slope(element.position, step)]
        if all(math.isfinite(number) for number in (element.claimed, *sides[0], *sides[1])):
            rows.append((element, sides))
    if not rows:
        return {"skipped": "its results are not finite"}

    size = max(
        max(abs(element.claimed), min(abs(side.estimate) for side in sides)) for element, sides in rows
    )
    worst, sides = max(rows, key=lambda row: _distance(row[0].claimed, row[1]))

    def is_flat(element: Element, sides: list[Slope]) -> bool:
        if any(side.estimate == 0 for side in sides):
            return True
        # A fine staircase shows its treads only to a finer step.
        finer = step_at(element) / 32
        can_tell = element.incoming is not None and epsilon < 1e-4
        return can_tell and any(slope(element.position, step).estimate == 0 for step in (finer, -finer))

    # One element of many may have a slope: the largest, which a quantiser takes its scale from.
    flat = sum(not is_flat(*row) for row in rows) <= len(rows) // _SAMPLES
    identity = all(each.incoming is not None and _distance(each.incoming, sides) == 0 for each, sides in rows)
    return {
        "claimed": short(worst.claimed),
        "numeric": short((sides[0].estimate + sides[1].estimate) / 2),
        "error": short(_distance(worst.claimed, sides) / size) if size else 0,
        "multiple_of_incoming": _multiple([element for element, _ in rows], masked=flat),
        "flat_or_identity": flat or identity,
    }


def _distance(claimed: float, sides: list[Slope]) -> float:
    low = min(side.estimate - side.noise for side in sides)
    high = max(side.estimate + side.noise for side in sides)
    return max(low - claimed, claimed - high, 0)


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
