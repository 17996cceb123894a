"""Statistics of tensors, in bounded scratch memory. Call these with function modes disabled."""

from __future__ import annotations

import functools
import itertools
import math
import sys
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.nn.parameter import UninitializedTensorMixin

from .._core.events import Value
from .._core.stats import (
    Estimate,
    Health,
    Pending,
    Reading,
    Stats,
    array_stats,
    combined,
    health_of,
    list_stats,
    safe_scale,
    settled,
)
from . import measure_on_device, private
from .memory import elements_of, from_bfloat16, is_dense, is_freed, unwrapped

_OTHER_READABLE_DEVICES = {"mps", "xpu"}
_WIDE = (torch.float32, torch.float64)
_FEW_ELEMENTS = 128
_SAMPLE = 128
_MAX_COALESCED = 1 << 18
LARGE = 1 << 16  # elements


def describe(tensor: Any, stats: Reading | None = None) -> Value:
    value = Value(dtype_name(tensor.dtype), shape_of(tensor), stats)
    if not is_floating(tensor):
        value.domain = "boolean" if tensor.dtype is torch.bool else "integer"
    return value


@functools.cache
def dtype_name(dtype: Any) -> str:
    return str(dtype).removeprefix("torch.")


def is_floating(tensor: Any) -> bool:
    return bool(tensor.dtype.is_floating_point or tensor.dtype.is_complex)


def shape_of(tensor: Any) -> list[int]:
    if type(tensor) is not torch.Tensor and isinstance(tensor, UninitializedTensorMixin):
        return [-1]
    if tensor.is_nested:
        return [-1] * int(tensor.dim())
    return [extent if type(extent) is int else -1 for extent in tensor.shape]


def measure(tensor: Any, roughly: bool = False) -> Reading:
    """With `roughly`, a large tensor may get an `Estimate`, which takes one pass instead of five."""
    try:
        tensor = unwrapped(tensor)
        if tensor.layout is not torch.strided or tensor.is_nested:
            return _measure_sparse(tensor)
        elements = elements_of(tensor)
        if elements is not None:  # after a large op, each op of PyTorch's would cost more than its work
            return _measure_in_place(tensor, elements, roughly)
        if not _is_readable(tensor):
            return ()
        if tensor.numel() == 0:
            return Stats(0)
        with measure_on_device.unobserved():
            return measure_on_device.stats(tensor)
    except (RuntimeError, TypeError, ValueError, MemoryError):  # no room, or a dtype without these kernels
        return ()


def measure_gradient(gradient: Any, roughly: bool = False) -> Reading | None:
    return None if gradient is None else measure(gradient, roughly)


def is_at_hand(tensor: Any) -> bool:
    """Whether it can be measured without waiting for a device."""
    return elements_of(unwrapped(tensor)) is not None


def is_readable(tensor: Any) -> bool:
    return unwrapped(tensor) is tensor and _is_readable(tensor)


def norms(tensors: Sequence[Any]) -> Callable[[], list[float]]:
    """Starts on the L2 norms, and returns what fetches them.

    A norm that is positive and finite shows that its tensor is alive. Any other shows nothing for certain,
    and 0 also stands for a tensor that needs more than this one quick pass.
    """
    found, on_device = [0.0] * len(tensors), {}
    for index, tensor in enumerate(tensors):
        if tensor is None:
            continue
        tensor = tensor if type(tensor) is torch.Tensor and private.has_storage(tensor) else unwrapped(tensor)
        if tensor.dtype in _WIDE and (elements := elements_of(tensor)) is not None and is_dense(tensor):
            found[index] = math.sqrt(_sum_of_squares(elements))
        elif tensor.layout is torch.strided and tensor.is_floating_point() and _is_readable(tensor):
            on_device[index] = tensor.detach() if tensor.requires_grad else tensor
    try:
        with measure_on_device.unobserved():
            fetch = measure_on_device.norms(list(on_device.values()))
    except RuntimeError:
        return lambda: found
    indices = list(on_device)

    def result() -> list[float]:
        for index, norm in zip(indices, fetch()):
            found[index] = norm
        return found

    return result


def healths(gradients: Sequence[Any], found: Sequence[float] | None = None) -> list[Health]:
    """What `measure` would say of each gradient. `found` are their `norms`, if those are known."""
    alive = [0 < norm < math.inf for norm in (norms(gradients)() if found is None else found)]
    readings = [None if is_alive else measure_gradient(each) for each, is_alive in zip(gradients, alive)]
    return [Health.ALIVE if is_alive else health_of(each) for each, is_alive in zip(readings, alive)]


def number_in(tensor: Any) -> Callable[[], float | None]:
    """Starts to read a tensor that holds one number. None for any other, and if it cannot be read."""
    tensor = unwrapped(tensor)
    if (
        tensor.numel() != 1
        or tensor.layout is not torch.strided
        or tensor.is_complex()
        or not _is_readable(tensor)
    ):
        return lambda: None
    if (elements := elements_of(tensor)) is not None:
        number = float(
            (from_bfloat16(elements.ravel()) if tensor.dtype is torch.bfloat16 else elements).item()
        )
        return lambda: number
    with measure_on_device.unobserved():
        numbers = measure_on_device.elements(tensor)
    return lambda: next(iter(numbers()), None)


def _is_readable(tensor: Any) -> bool:
    if type(tensor).__torch_dispatch__ is not private.PLAIN_DISPATCH:
        return False  # a fake or quantised tensor, whose ops may do anything
    if isinstance(tensor, UninitializedTensorMixin):
        return False
    is_stand_in = not private.has_storage(tensor) and tensor.layout is torch.strided  # as under `vmap`
    if is_stand_in or tensor.is_nested or is_freed(tensor):
        return False
    if tensor.is_cuda:
        return not torch.cuda.is_current_stream_capturing()
    return bool(tensor.is_cpu) or tensor.device.type in _OTHER_READABLE_DEVICES


def _measure_sparse(tensor: Any) -> Reading:
    with measure_on_device.unobserved():
        size, tensor = tensor.numel(), tensor.detach()
        values = private.uncoalesced_values(tensor) if tensor.is_sparse else tensor.values()
        # Summing up an element's duplicates takes as much memory again, and on a device a read.
        if tensor.is_sparse and values.numel() <= _MAX_COALESCED and is_at_hand(values):
            values = tensor.coalesce().values()
    stored, zeros = measure(values), max(size - values.numel(), 0)
    return Pending(lambda: (stats := settled(stored)) and combined([Stats(*stats[:8]), Stats(zeros, zeros)]))


def _measure_in_place(tensor: Any, elements: Any, roughly: bool) -> Reading:
    if tensor.dtype is torch.bfloat16:
        return array_stats(elements, from_bfloat16)
    if elements.size <= _FEW_ELEMENTS and elements.dtype.kind != "c":
        return list_stats(elements.ravel().tolist()) if elements.size else Stats(0)
    if roughly and elements.size >= LARGE and tensor.dtype in _WIDE and is_dense(tensor):
        return _estimate(elements.ravel(order="K")) or array_stats(elements)
    return array_stats(elements)


def _sum_of_squares(dense: Any) -> float:
    flat = dense.ravel(order="K")
    return float(sys.modules["numpy"].vdot(flat, flat))  # unlike `dot`, it never warns of an overflow


def _estimate(flat: Any) -> Estimate | None:
    """None where a sample would mislead. A single NaN or infinity shows in the sum of all squares."""
    size, squares = flat.size, _sum_of_squares(flat)
    if not 0 < squares < math.inf:
        return None
    sample = flat[:: _sample_stride(size)].tolist()
    norm, low, high = math.sqrt(squares), min(sample), max(sample)
    has_outliers = norm > max(-low, high) * math.sqrt(size)
    if has_outliers or high <= max(low, 0) or safe_scale(low, high) != 1:
        return None
    zeros = sample.count(0.0) * size // len(sample) if low <= 0 else 0
    return Estimate(size, zeros, 0, 0, low, high, sum(sample) / len(sample), norm)


@functools.lru_cache(maxsize=1024)
def _sample_stride(size: int) -> int:
    """One that shares a factor with the size would keep to a few channels."""
    return next(step for step in itertools.count(size // _SAMPLE) if math.gcd(step, size) == 1)


def from_norm(size: int, norm: float) -> Reading:
    """What can be said of a tensor that is gone, and whose norm came late."""
    if math.isfinite(norm):
        return ()
    return Estimate(size, nans=1) if math.isnan(norm) else Estimate(size, infinities=1)
