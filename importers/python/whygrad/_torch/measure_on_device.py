"""Measures tensors with PyTorch's own ops, for memory that the host cannot read in place.

Reading a single number back stops the host until the device has caught up. So nothing here branches on a
value. Results stay on the device, and all that are waiting are fetched together when the first of them is
needed.
"""

from __future__ import annotations

import collections
import contextlib
import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch

from .._core.stats import Measurement, Pending, Stats, combined, list_stats
from . import private

_FEW_ELEMENTS = 256  # up to here a copy of the elements is cheaper than the ops that would sum them up
# Elements measured at a time: an eighth of the tensor's, within these bounds. Each takes 13 bytes of scratch.
_LEAST_CHUNK, _MOST_CHUNK = 1 << 18, 1 << 22
_SMALL_CHUNK = 1 << 14  # for a device that is nearly full
_FIGURES = 7  # for each chunk


@contextlib.contextmanager
def unobserved() -> Iterator[None]:
    """No mode, subclass or transform sees the ops inside."""
    with private.DisableTorchFunction(), private.DisableTorchDispatch(), private.DisableFuncTorch():
        yield


class Numbers:
    """A vector of floats on a device, which calling this brings to the host. Empty if the device failed."""

    __slots__ = ("_numbers", "_stream", "_vector")

    _waiting: list[Numbers] = []  # noqa: RUF012  # of the process, as the devices are
    measurements_waiting = False

    def __init__(self, vector: Any) -> None:
        self._vector = vector
        self._stream = torch.cuda.current_stream(vector.device) if vector.is_cuda else None
        self._numbers: list[float] = []
        Numbers._waiting.append(self)

    def __call__(self) -> list[float]:
        if self._vector is not None:
            Numbers._fetch_all()
        return self._numbers

    @staticmethod
    def _fetch_all() -> None:
        waiting, Numbers._waiting, Numbers.measurements_waiting = Numbers._waiting, [], False
        by_device = collections.defaultdict(list)
        for each in waiting:
            by_device[each._vector.device].append((each, each._vector))
            each._vector = None
        with unobserved():
            for device, pairs in by_device.items():
                with contextlib.suppress(RuntimeError):  # the program meets a failed device by itself
                    for stream in {each._stream for each, _ in pairs if each._stream is not None}:
                        torch.cuda.current_stream(device).wait_stream(stream)
                    numbers, start = torch.cat([vector for _, vector in pairs]).tolist(), 0
                    for each, vector in pairs:
                        each._numbers, start = numbers[start : start + len(vector)], start + len(vector)


def elements(tensor: Any) -> Numbers:
    """Of a small tensor, as they are now."""
    return Numbers(_widened(tensor.detach()).reshape(-1))


def norms(tensors: Sequence[Any]) -> Callable[[], list[float]]:
    """In the tensors' own precision, so a large one may overflow, and a small one vanish."""
    groups = collections.defaultdict(list)
    for index, tensor in enumerate(tensors):
        groups[tensor.device, tensor.dtype].append(index)
    fetched = [
        (indices, elements(torch.stack(private.foreach_norm([tensors[index] for index in indices]))))
        for indices in groups.values()
    ]

    def result() -> list[float]:
        found = {index: norm for indices, numbers in fetched for index, norm in zip(indices, numbers())}
        return [found.get(index, 0.0) for index in range(len(tensors))]

    return result


def stats(tensor: Any) -> Pending | Stats:
    size, stored = tensor.numel(), _stored_elements(tensor.detach())
    left_out = Stats(size - stored.numel(), size - stored.numel())  # the zeros of a sparse tensor
    if stored.numel() == 0:
        return left_out
    if stored.numel() <= _FEW_ELEMENTS:
        numbers, sizes = elements(stored), None
    else:
        try:
            in_memory = stored.untyped_storage().nbytes() // stored.element_size()  # fewer, if it is expanded
            numbers, sizes = _summed_up(
                stored, min(max(min(size, in_memory) // 8, _LEAST_CHUNK), _MOST_CHUNK)
            )
        except torch.cuda.OutOfMemoryError:
            numbers, sizes = _summed_up(stored, _SMALL_CHUNK)
    Numbers.measurements_waiting = True

    @functools.cache
    def result() -> Measurement:
        if not numbers():
            return ()
        parts = [list_stats(numbers())] if sizes is None else _chunk_stats(numbers(), sizes)
        return combined([*parts, left_out])

    return Pending(result)


def _stored_elements(tensor: Any) -> Any:
    if tensor.is_sparse:  # summing up its duplicates takes as much memory again
        values = private.uncoalesced_values(tensor)
        return (
            tensor.coalesce().values()
            if values.numel() <= _LEAST_CHUNK or values.numel() > tensor.numel()
            else values
        )
    return tensor.values() if tensor.layout is not torch.strided or tensor.is_nested else tensor


def _widened(tensor: Any) -> Any:
    """A copy, in float32 unless it needs more, since not every device has float64."""
    tensor = tensor.abs() if tensor.is_complex() else tensor
    return tensor.to(torch.float64 if tensor.dtype is torch.float64 else torch.float32, copy=True)


def _summed_up(tensor: Any, most: int) -> tuple[Numbers, list[int]]:
    chunks = list(_chunks(tensor, most))
    figures = [figure for chunk in chunks for figure in _figures(_widened(chunk))]
    return Numbers(torch.stack(figures)), [chunk.numel() for chunk in chunks]


def _chunks(tensor: Any, most: int) -> Iterator[Any]:
    """Views that cover the tensor, whatever its strides."""
    if tensor.numel() <= most:
        yield tensor
        return
    outermost = max((dim for dim in range(tensor.dim()) if tensor.size(dim) > 1), key=tensor.stride)
    rows = max(most * tensor.size(outermost) // tensor.numel(), 1)
    for part in tensor.split(rows, outermost):
        yield from _chunks(part, most)


def _figures(scratch: Any) -> list[Any]:
    """The sum and the norm are of elements scaled to at most 1, so that neither overflows nor vanishes."""
    zeros, nans, finite = (scratch == 0).sum(), scratch.isnan().sum(), scratch.isfinite().sum()
    low = scratch.nan_to_num(math.inf, math.inf, math.inf).min()
    high = scratch.nan_to_num(-math.inf, -math.inf, -math.inf).max()
    scale = torch.maximum(-low, high).clamp(min=torch.finfo(scratch.dtype).tiny)
    scratch.nan_to_num_(0, 0, 0).div_(scale)
    return [zeros, nans, finite, low, high, scratch.sum(), scratch.square_().sum()]


def _chunk_stats(numbers: list[float], sizes: list[int]) -> Iterator[Stats]:
    for index, size in enumerate(sizes):
        zeros, nans, finite, low, high, total, squares = numbers[index * _FIGURES : (index + 1) * _FIGURES]
        counts, scale = (size, int(zeros), int(nans), size - int(nans + finite)), max(-low, high)
        yield (
            Stats(*counts, low, high, scale * (total / finite), scale * math.sqrt(squares))
            if finite
            else Stats(*counts)
        )
