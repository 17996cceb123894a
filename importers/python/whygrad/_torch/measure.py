"""Statistics of tensors. Call these with function modes disabled."""

from __future__ import annotations

import itertools
import math
import sys
from collections.abc import Sequence
from typing import Any

import torch

from .._core.stats import Health, Measurement, Stats, health_of, safe_scale, short
from .._core.writer import Record

_READABLE_DEVICES = {"cpu", "cuda", "mps", "xpu"}
_WIDE = (torch.float32, torch.float64)
_FEW_ELEMENTS = 512  # up to here Python is faster than five calls of PyTorch
_SAMPLE = 128
LARGE = 1 << 16  # elements


class Estimate(Stats):
    """Of a finite tensor that is not all zero. The norm is exact; zeros, range and mean are a sample's."""

    __slots__ = ()


def describe(
    tensor: Any, measured: bool = True, known: Measurement | None = None, roughly: bool = False
) -> Record:
    """A value's record."""
    dtype = tensor.dtype
    record: Record = {"dtype": dtype_name(dtype), "shape": shape_of(tensor)}
    if not is_floating(tensor):
        record["domain"] = "boolean" if dtype is torch.bool else "integer"
    if measured:
        record["stats"] = known or measure(tensor, roughly)
    return record


def dtype_name(dtype: Any) -> str:
    return str(dtype).removeprefix("torch.")


def is_floating(tensor: Any) -> bool:
    return bool(tensor.dtype.is_floating_point or tensor.dtype.is_complex)


def shape_of(tensor: Any) -> list[int]:
    if isinstance(tensor, torch.nn.parameter.UninitializedTensorMixin):
        return [-1]
    if tensor.is_nested:
        return [-1] * int(tensor.dim())
    return [extent if type(extent) is int else -1 for extent in tensor.shape]


def measure(tensor: Any, roughly: bool = False) -> Measurement:
    """With `roughly`, a large tensor may get an `Estimate`, which takes one pass instead of four."""
    try:
        with torch._C._DisableTorchDispatch():
            if not _is_readable(tensor):
                return ()
            return (_estimate(tensor) if roughly and tensor.numel() >= LARGE else None) or _measure(tensor)
    except (RuntimeError, TypeError):  # a layout or dtype without these kernels, or a batch under vmap
        return ()


def healths(gradients: Sequence[Any]) -> list[Health]:
    """What `measure` would say of each gradient, in one pass over most of them."""
    plain = [each for each in gradients if each is not None and _is_plain(each)]
    norms: dict[int, float] = {}
    if len({(each.device, each.dtype) for each in plain}) == 1:
        with torch._C._DisableTorchDispatch():
            norms = dict(zip(map(id, plain), torch.stack(torch._foreach_norm(plain)).tolist()))
    elif plain:
        norms = {id(each): torch.linalg.vector_norm(each).item() for each in plain}
    return [
        Health.ALIVE
        if 0 < norms.get(id(each), 0) < math.inf
        else health_of(None if each is None else measure(each))
        for each in gradients
    ]


def is_finite(tensor: Any) -> bool:
    if _is_plain(tensor) and math.isfinite(tensor.sum().item()):
        return True
    return health_of(measure(tensor)) is not Health.NON_FINITE


def _is_plain(tensor: Any) -> bool:
    usual = type(tensor) is torch.Tensor and tensor.layout is torch.strided and not tensor.requires_grad
    return usual and tensor.is_floating_point() and _is_readable(tensor)


def _is_readable(tensor: Any) -> bool:
    if type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
        return False  # a fake or sharded tensor, whose ops may communicate
    if tensor.is_cpu:
        return not tensor.is_nested and not torch._C._functorch.is_legacy_batchedtensor(tensor)
    if tensor.is_cuda and torch.cuda.is_current_stream_capturing():
        return False
    return tensor.device.type in _READABLE_DEVICES and not tensor.is_nested


def _estimate(tensor: Any) -> Estimate | None:
    """None where a sample would mislead."""
    size = tensor.numel()
    if tensor.dtype not in _WIDE or tensor.layout is not torch.strided:
        return None
    flat = tensor.detach()
    flat = flat.view(-1) if flat.is_contiguous() else _in_memory_order(flat).reshape(-1)
    norm = math.sqrt(flat.dot(flat).item())
    if not 0 < norm < math.inf:
        return None
    # A stride that shares a factor with the shape would keep to a few channels.
    stride = next(step for step in itertools.count(size // _SAMPLE) if math.gcd(step, size) == 1)
    sample = flat[::stride].tolist()
    low, high = min(sample), max(sample)
    has_outliers = norm > max(-low, high) * math.sqrt(size)
    if has_outliers or high <= max(low, 0) or safe_scale(low, high) != 1:
        return None
    zeros, mean = sample.count(0) * size // len(sample), sum(sample) / len(sample)
    return Estimate(size, zeros, 0, 0, short(low), short(high), short(mean), short(norm))


def _measure(tensor: Any) -> Stats:
    size = tensor.numel()
    flat = tensor.detach()
    if 0 < size <= _FEW_ELEMENTS and flat.layout is torch.strided and not flat.is_complex():
        elements = (flat if flat.dim() == 1 else flat.reshape(-1)).tolist()
        total = sum(elements)
        if math.isfinite(total):
            summary = (min(elements), max(elements), total / size, math.hypot(*elements))
            return Stats(size, elements.count(0), 0, 0, *map(short, summary))
    if flat.layout is not torch.strided:
        flat = flat.coalesce().values() if flat.is_sparse else flat.values()
    if flat.is_complex():
        flat = flat.abs()
    if not flat.is_contiguous():  # a transposed or channels-last tensor needs no copy this way
        flat = _in_memory_order(flat)
    flat = flat.reshape(-1) if flat.dtype in _WIDE else flat.float().reshape(-1)
    implicit_zeros = size - flat.numel()
    if flat.numel() == 0:
        return Stats(size, size)

    low, high = (bound.item() for bound in flat.aminmax())
    nans = infinities = 0
    if not math.isfinite(low) or not math.isfinite(high):
        nans, infinities = int(flat.isnan().sum()), int(flat.isinf().sum())
        flat = flat[flat.isfinite()]
        if flat.numel() == 0:
            return Stats(size, implicit_zeros, nans, infinities)
        low, high = (bound.item() for bound in flat.aminmax())
    if implicit_zeros:
        low, high = min(low, 0), max(high, 0)
    finite = size - nans - infinities
    zeros = implicit_zeros + _count_zeros(flat) if low <= 0 <= high else 0
    scale = safe_scale(low, high)
    if scale != 1:
        flat = flat.cpu().double() / scale
    mean = scale * flat.sum().item() / finite
    norm = scale * math.sqrt(flat.dot(flat).item())
    return Stats(size, zeros, nans, infinities, short(low), short(high), short(mean), short(norm))


def _count_zeros(flat: Any) -> int:
    """Counting booleans is ten times as fast as counting floats, and NumPy, once set up, is faster still."""
    numpy = sys.modules.get("numpy")
    if flat.is_cpu and flat.numel() >= LARGE and numpy is not None and hasattr(numpy, "from_dlpack"):
        # Unlike `.numpy()`, this leaves the storage resizable.
        return int(numpy.count_nonzero(numpy.from_dlpack(flat.resolve_neg()) == 0))
    return int(flat.numel() - flat.bool().count_nonzero())


def same_elements(first: Any, second: Any) -> bool:
    """Whether one tensor is the other, or a view of the whole of it, and so has the same statistics."""
    if type(first) is not torch.Tensor or type(second) is not torch.Tensor or first.dtype is not second.dtype:
        return False
    try:
        same_memory = (first.data_ptr(), first.numel()) == (second.data_ptr(), second.numel())
        return same_memory and _is_dense(first) and _is_dense(second)
    except RuntimeError:  # sparse, or a batch under vmap
        return False


def _is_dense(tensor: Any) -> bool:
    return bool(tensor.is_contiguous() or _in_memory_order(tensor.detach()).is_contiguous())


def _in_memory_order(tensor: Any) -> Any:
    return tensor.permute(sorted(range(tensor.dim()), key=tensor.stride, reverse=True))
