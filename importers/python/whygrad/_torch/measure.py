"""Statistics of tensors. Call these with function modes disabled."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import torch

from .._core.stats import Health, Measurement, Stats, health_of, safe_scale, short
from .._core.writer import Record

_READABLE_DEVICES = {"cpu", "cuda", "mps", "xpu"}
_WIDE = (torch.float32, torch.float64)


def describe(tensor: Any, measured: bool = True) -> Record:
    """A value's record."""
    dtype = tensor.dtype
    record: Record = {"dtype": dtype_name(dtype), "shape": shape_of(tensor)}
    if not is_floating(tensor):
        record["domain"] = "boolean" if dtype is torch.bool else "integer"
    if measured:
        record["stats"] = measure(tensor)
    return record


def dtype_name(dtype: Any) -> str:
    return str(dtype).removeprefix("torch.")


def is_floating(tensor: Any) -> bool:
    return bool(tensor.dtype.is_floating_point or tensor.dtype.is_complex)


def shape_of(tensor: Any) -> list[int]:
    if tensor.is_nested:
        return [-1] * int(tensor.dim())
    return [extent if type(extent) is int else -1 for extent in tensor.shape]


def measure(tensor: Any) -> Measurement:
    try:
        with torch._C._DisableTorchDispatch():
            return _measure(tensor) if _is_readable(tensor) else ()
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


def _measure(tensor: Any) -> Stats:
    size = tensor.numel()
    flat = tensor.detach()
    if flat.layout is not torch.strided:
        flat = flat.coalesce().values() if flat.is_sparse else flat.values()
    if flat.is_complex():
        flat = flat.abs()
    if not flat.is_contiguous():  # a transposed or channels-last tensor needs no copy this way
        flat = flat.permute(sorted(range(flat.dim()), key=flat.stride, reverse=True))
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
    # Counting floats is ten times slower than counting booleans.
    zeros = finite - flat.bool().count_nonzero().item() if low <= 0 <= high else 0
    scale = safe_scale(low, high)
    if scale != 1:
        flat = flat.cpu().double() / scale
    mean = scale * flat.sum().item() / finite
    norm = scale * torch.linalg.vector_norm(flat).item()
    return Stats(size, zeros, nans, infinities, short(low), short(high), short(mean), short(norm))
