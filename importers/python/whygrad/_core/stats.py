"""What is kept of a tensor's contents."""

from __future__ import annotations

import enum
import math
import sys
from typing import Any, NamedTuple


class Stats(NamedTuple):
    """Written as a list, in this order. The last four cover the finite elements."""

    size: int
    zeros: int = 0
    nans: int = 0
    infinities: int = 0
    min: float = 0
    max: float = 0
    mean: float = 0
    norm: float = 0


class Estimate(NamedTuple):
    """Of a finite tensor that is not all zero. The norm is exact; zeros, range and mean are a sample's."""

    size: int
    zeros: int
    nans: int
    infinities: int
    min: float
    max: float
    mean: float
    norm: float
    estimated: bool = True


# `()` stands for a tensor that exists but could not be measured.
Measurement = Stats | Estimate | tuple[()]


class Health(enum.Enum):
    MISSING = enum.auto()
    ZERO = enum.auto()
    ALIVE = enum.auto()
    NON_FINITE = enum.auto()


def health_of(gradient: Measurement | None) -> Health:
    if gradient is None:
        return Health.MISSING
    if not gradient:
        return Health.ALIVE
    if gradient.nans or gradient.infinities:
        return Health.NON_FINITE
    return Health.ZERO if 0 < gradient.size == gradient.zeros else Health.ALIVE


def short(number: float) -> float:
    """Seven digits keep the file small. A sum of finite elements that overflowed is clamped."""
    if math.isfinite(number):
        return float(f"{number:.7g}")
    return 0 if math.isnan(number) else math.copysign(sys.float_info.max, number)


def shortened(low: float, high: float, mean: float, norm: float) -> tuple[float, float, float, float]:
    return short(low), short(high), short(mean), short(norm)


def array_stats(array: Any) -> Measurement:
    """Measures a NumPy array."""
    import numpy as np

    if array.dtype.kind in "OSUMm":
        return ()
    with np.errstate(all="ignore"):
        flat = (np.abs(array) if array.dtype.kind == "c" else array).ravel(order="K")
        size = int(flat.size)
        if size == 0:
            return Stats(0)
        if flat.dtype not in (np.float32, np.float64):
            flat = flat.astype(np.float32)
        low, high = float(flat.min()), float(flat.max())
        nans = infinities = 0
        if not math.isfinite(low) or not math.isfinite(high):
            nans = int(np.count_nonzero(np.isnan(flat)))
            flat = flat[np.isfinite(flat)]
            infinities = size - nans - int(flat.size)
            if flat.size == 0:
                return Stats(size, 0, nans, infinities)
            low, high = float(flat.min()), float(flat.max())
        zeros = int(np.count_nonzero(flat == 0)) if low <= 0 <= high else 0
        scale = safe_scale(low, high)
        if scale != 1:
            flat = flat.astype(np.float64) / scale
        mean = scale * float(flat.sum()) / flat.size
        norm = scale * math.sqrt(float(np.dot(flat, flat)))
    return Stats(size, zeros, nans, infinities, *shortened(low, high, mean, norm))


def safe_scale(low: float, high: float) -> float:
    """What to divide elements by, so that their squares neither overflow nor vanish in float32."""
    largest = max(-low, high)
    return 1 if largest == 0 or 1e-12 < largest < 1e12 else largest
