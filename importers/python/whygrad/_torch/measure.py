"""Statistics of tensors. Call these with function modes disabled."""

from __future__ import annotations

import functools
import itertools
import math
import sys
from collections.abc import Sequence
from typing import Any

import torch
from torch.nn.parameter import UninitializedTensorMixin

from .._core.stats import Estimate, Health, Measurement, Stats, array_stats, health_of, safe_scale, shortened
from .._core.writer import Record
from .memory import elements_of, is_freed, is_wrapper, unwrapped

_OTHER_READABLE_DEVICES = {"mps", "xpu"}
_PLAIN_DISPATCH = torch.Tensor.__torch_dispatch__
_WIDE = (torch.float32, torch.float64)
_FEW_ELEMENTS = 512  # up to here Python is faster than five calls of PyTorch
_SAMPLE = 128
LARGE = 1 << 16  # elements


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


def measure(tensor: Any, roughly: bool = False) -> Measurement:
    """With `roughly`, a large tensor may get an `Estimate`, which takes one pass instead of four."""
    try:
        if stats := _measure_directly(tensor, roughly):
            return stats
        if torch._C._len_torch_dispatch_stack():  # a mode such as a FLOP counter must not see these ops
            with torch._C._DisableTorchDispatch():
                return _measure_if_readable(tensor, roughly)
        return _measure_if_readable(tensor, roughly)
    except (RuntimeError, TypeError):  # a layout or dtype without these kernels, or a batch under vmap
        return ()


def measure_gradient(gradient: Any, roughly: bool = False) -> Measurement | None:
    return None if gradient is None else measure(gradient, roughly)


def healths(gradients: Sequence[Any]) -> list[Health]:
    """What `measure` would say of each gradient, in one pass over most of them."""
    plain = [each for each in gradients if each is not None and _is_plain(each)]
    norms: dict[int, float] = {}
    if len({(each.device, each.dtype) for each in plain}) == 1:
        with torch._C._DisableTorchDispatch():
            norms = dict(zip(map(id, plain), torch.stack(torch._foreach_norm(plain)).tolist()))
    elif plain:
        norms = {id(each): torch.linalg.vector_norm(each).item() for each in plain}
    alive = {key for key, norm in norms.items() if 0 < norm < math.inf}
    return [Health.ALIVE if id(each) in alive else health_of(measure_gradient(each)) for each in gradients]


def is_finite(tensor: Any) -> bool:
    if _is_plain(tensor) and math.isfinite(tensor.sum().item()):
        return True
    return health_of(measure(tensor)) is not Health.NON_FINITE


def _is_plain(tensor: Any) -> bool:
    usual = type(tensor) is torch.Tensor and tensor.layout is torch.strided and not tensor.requires_grad
    return usual and tensor.is_floating_point() and _is_readable(tensor)


def _is_readable(tensor: Any) -> bool:
    if type(tensor).__torch_dispatch__ is not _PLAIN_DISPATCH:
        return False  # a fake or sharded tensor, whose ops may communicate
    is_stand_in = not torch._C._has_storage(tensor) and tensor.layout is torch.strided  # as under `vmap`
    if is_stand_in or tensor.is_nested or is_freed(tensor):
        return False
    if tensor.is_cuda:
        return not torch.cuda.is_current_stream_capturing()
    return bool(tensor.is_cpu) or tensor.device.type in _OTHER_READABLE_DEVICES


def _measure_if_readable(tensor: Any, roughly: bool) -> Measurement:
    if not _is_readable(tensor):
        if not is_wrapper(tensor):
            return ()
        with torch._C._DisableFuncTorch():
            return measure(unwrapped(tensor), roughly)
    size = tensor.numel()
    return (_estimate(tensor, size) if roughly and size >= LARGE else None) or _measure(tensor, size)


def _measure_directly(tensor: Any, roughly: bool) -> Measurement | None:
    """The usual case, with no op of PyTorch's: after a large op, each of those costs more than its work."""
    elements = elements_of(tensor)
    if elements is None:
        return None
    size = len(elements)
    if size <= _FEW_ELEMENTS:
        return _stats_of_few(elements.tolist())
    numpy = sys.modules.get("numpy")
    if numpy is None or (size >= LARGE and not roughly):
        return None
    array = numpy.frombuffer(elements, elements.format)
    if size < LARGE:
        return array_stats(array)
    squares = numpy.vdot(array, array)  # unlike `dot`, it never warns of an overflow
    return _from_sample(size, float(squares), elements[:: _sample_stride(size)].tolist())


def _estimate(tensor: Any, size: int) -> Estimate | None:
    if tensor.dtype not in _WIDE or tensor.layout is not torch.strided:
        return None
    flat = _in_memory_order(tensor.detach()).reshape(-1)
    return _from_sample(size, flat.dot(flat).item(), flat[:: _sample_stride(size)].tolist())


def _from_sample(size: int, squares: float, sample: list[float]) -> Estimate | None:
    """None where a sample would mislead. A single NaN or infinity shows in the sum of all squares."""
    if not 0 < squares < math.inf:
        return None
    norm, low, high = math.sqrt(squares), min(sample), max(sample)
    has_outliers = norm > max(-low, high) * math.sqrt(size)
    if has_outliers or high <= max(low, 0) or safe_scale(low, high) != 1:
        return None
    zeros = sample.count(0.0) * size // len(sample) if low <= 0 else 0
    return Estimate(size, zeros, 0, 0, *shortened(low, high, sum(sample) / len(sample), norm))


@functools.lru_cache(maxsize=1024)
def _sample_stride(size: int) -> int:
    """One that shares a factor with the size would keep to a few channels."""
    return next(step for step in itertools.count(size // _SAMPLE) if math.gcd(step, size) == 1)


def _stats_of_few(elements: list[float]) -> Stats | None:
    """None unless all are finite."""
    size, total = len(elements), sum(elements)
    if not math.isfinite(total):
        return None
    summary = shortened(min(elements), max(elements), total / size, math.hypot(*elements))
    return Stats(size, elements.count(0.0), 0, 0, *summary)


def _measure(tensor: Any, size: int) -> Stats:
    flat = tensor.detach()
    is_few = 0 < size <= _FEW_ELEMENTS and flat.layout is torch.strided and not flat.is_complex()
    if is_few and (stats := _stats_of_few(flat.reshape(-1).tolist())):
        return stats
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
    return Stats(size, zeros, nans, infinities, *shortened(low, high, mean, norm))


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
        same_memory = first.data_ptr() == second.data_ptr() and first.numel() == second.numel()
        return same_memory and _is_dense(first) and _is_dense(second)
    except RuntimeError:  # sparse, or a batch under vmap
        return False


def _is_dense(tensor: Any) -> bool:
    if tensor.is_contiguous():
        return True
    covered = 1
    for stride, extent in sorted(zip(tensor.stride(), tensor.shape)):
        if extent > 1 and stride != covered:
            return False
        covered *= extent
    return True


def _in_memory_order(tensor: Any) -> Any:
    return tensor.permute(sorted(range(tensor.dim()), key=tensor.stride, reverse=True))
