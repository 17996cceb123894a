"""What is kept of a tensor's contents."""

from __future__ import annotations

import enum
import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

_CHUNK = 1 << 16  # elements; it bounds the scratch memory, and fits a processor's cache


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
    """Of a tensor that is not all zero.

    If it is finite, the norm is exact, and zeros, range and mean are a sample's. Otherwise only its norm was
    seen, and the count of NaNs or of infinities is 1 for "at least one".
    """

    size: int
    zeros: int = 0
    nans: int = 0
    infinities: int = 0
    min: float = 0
    max: float = 0
    mean: float = 0
    norm: float = 0
    estimated: bool = True


# `()` stands for a tensor that exists but could not be measured.
Measurement = Stats | Estimate | tuple[()]


class Pending:
    """A measurement that is still on a device. Asking for its result stops the program until it is there."""

    __slots__ = ("result",)

    def __init__(self, result: Callable[[], Measurement]) -> None:
        self.result = result


Reading = Measurement | Pending


class Health(enum.Enum):
    MISSING = enum.auto()
    UNKNOWN = enum.auto()
    ZERO = enum.auto()
    ALIVE = enum.auto()
    NON_FINITE = enum.auto()


def settled(reading: Reading) -> Measurement:
    return reading.result() if isinstance(reading, Pending) else reading


def health_of(gradient: Reading | None) -> Health:
    if gradient is None:
        return Health.MISSING
    stats = settled(gradient)
    if not stats:
        return Health.UNKNOWN
    if stats.nans or stats.infinities:
        return Health.NON_FINITE
    return Health.ZERO if 0 < stats.size == stats.zeros else Health.ALIVE


def combined(parts: Iterable[Stats]) -> Stats:
    """Of a whole tensor, from those of its parts."""
    size = zeros = nans = infinities = finite = 0
    low, high, mean, norm = math.inf, -math.inf, 0.0, 0.0
    for part in parts:
        size, zeros = size + part.size, zeros + part.zeros
        nans, infinities = nans + part.nans, infinities + part.infinities
        if count := part.size - part.nans - part.infinities:
            finite += count
            low, high = min(low, part.min), max(high, part.max)
            mean = mean * (1 - count / finite) + part.mean * (count / finite)
            norm = math.hypot(norm, part.norm)
    return Stats(size, zeros, nans, infinities, *((low, high, mean, norm) if finite else ()))


def list_stats(elements: list[float]) -> Stats:
    """For a few hundred elements, Python is quicker than five calls of a library."""
    size, nans = len(elements), 0
    total = sum(elements)
    if not math.isfinite(total):
        nans = sum(map(math.isnan, elements))
        elements = list(filter(math.isfinite, elements))
        total = sum(elements)
    counts = size, elements.count(0), nans, size - nans - len(elements)
    if not elements:
        return Stats(*counts)
    return Stats(*counts, min(elements), max(elements), total / len(elements), math.hypot(*elements))


def array_stats(array: Any, widen: Callable[[Any], Any] | None = None) -> Measurement:
    """Measures a NumPy array of any dtype and strides. `widen` makes floats of a chunk of raw bits."""
    import numpy as np

    if array.dtype.kind in "OSUMm":
        return ()
    with np.errstate(all="ignore"):
        if array.size <= _CHUNK:
            chunks = [array.ravel(order="K")] if array.size else []
        else:
            chunks = np.nditer(array, ["external_loop", "buffered"], buffersize=_CHUNK, order="K")
        return combined(_chunk_stats(np, widen(each) if widen else each) for each in chunks)


def _chunk_stats(np: Any, flat: Any) -> Stats:
    if flat.dtype.kind == "c":
        flat = np.abs(flat)
    if flat.dtype not in (np.float32, np.float64):
        flat = flat.astype(np.float32)
    size, nans = int(flat.size), 0
    low, high = float(flat.min()), float(flat.max())
    if not math.isfinite(low) or not math.isfinite(high):
        nans = int(np.count_nonzero(np.isnan(flat)))
        flat = flat[np.isfinite(flat)]
        if flat.size == 0:
            return Stats(size, 0, nans, size - nans)
        low, high = float(flat.min()), float(flat.max())
    zeros = int(np.count_nonzero(flat == 0)) if low <= 0 <= high else 0
    scale = safe_scale(low, high)
    if scale != 1:
        flat = flat.astype(np.float64) / scale
    mean = scale * (float(flat.sum()) / flat.size)
    norm = scale * math.sqrt(float(np.dot(flat, flat)))
    return Stats(size, zeros, nans, size - nans - int(flat.size), low, high, mean, norm)


def safe_scale(low: float, high: float) -> float:
    """What to divide elements by, so that their squares neither overflow nor vanish in float32."""
    largest = max(-low, high)
    return 1 if largest == 0 or 1e-12 < largest < 1e12 else largest
