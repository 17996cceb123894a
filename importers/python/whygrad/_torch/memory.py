"""Reads a tensor's elements where they lie."""

from __future__ import annotations

import sys
from types import SimpleNamespace
from typing import Any

import torch

from . import private

_NUMPY_TYPES = {
    torch.float16: "f2",
    torch.float32: "f4",
    torch.float64: "f8",
    torch.bfloat16: "u2",  # NumPy has no such type; see `from_bfloat16`
    torch.complex64: "c8",
    torch.complex128: "c16",
    torch.bool: "b1",
    torch.uint8: "u1",
    torch.int8: "i1",
    torch.int16: "i2",
    torch.int32: "i4",
    torch.int64: "i8",
}


def elements_of(tensor: Any) -> Any:
    """A NumPy view, good while the tensor is left alone. None unless it is a plain array in host memory.

    Unlike `.numpy()`, this runs no op and leaves the storage resizable.
    """
    numpy, kind = sys.modules.get("numpy"), _NUMPY_TYPES.get(tensor.dtype)
    if numpy is None or kind is None or type(tensor).__torch_dispatch__ is not private.PLAIN_DISPATCH:
        return None
    if not tensor.is_cpu or tensor.layout is not torch.strided or tensor.is_nested or tensor.is_neg():
        return None
    width = tensor.element_size()
    try:
        address = tensor.data_ptr()
    except RuntimeError:  # it has no storage, as under `vmap`
        return None
    if address <= tensor.storage_offset() * width:  # see `is_freed`
        return None
    strides = None if tensor.is_contiguous() else tuple([width * each for each in tensor.stride()])
    layout = {"version": 3, "data": (address, True), "typestr": f"={kind}", "strides": strides}
    return numpy.asarray(SimpleNamespace(__array_interface__=layout | {"shape": tuple(tensor.shape)}))


def from_bfloat16(bits: Any) -> Any:
    """It is the upper half of a float32."""
    return (bits.astype("u4") << 16).view("f4")


def is_freed(tensor: Any) -> bool:
    """Sharding frees a parameter's storage between its uses. Reading it then would crash the program."""
    try:
        starts_at_null = tensor.data_ptr() <= tensor.storage_offset() * tensor.element_size()
        return bool(starts_at_null and tensor.numel() and not private.is_zero_tensor(tensor))
    except RuntimeError:  # it has no storage of its own
        return False


def unwrapped(tensor: Any) -> Any:
    """The tensor with the elements: under `vmap` those of the whole batch, and if sharded this rank's."""
    while private.is_wrapper(tensor):
        tensor = private.unwrap_once(tensor)
    return private.local_tensor(tensor)


def same_elements(first: Any, second: Any) -> bool:
    """Whether one tensor is the other, or a view of the whole of it, and so has the same statistics."""
    if type(first) is not torch.Tensor or type(second) is not torch.Tensor or first.dtype is not second.dtype:
        return False
    try:
        same_memory = first.data_ptr() == second.data_ptr() and first.numel() == second.numel()
        return same_memory and is_dense(first) and is_dense(second)
    except RuntimeError:  # sparse, or a batch under vmap
        return False


def is_dense(tensor: Any) -> bool:
    """Whether its elements fill a stretch of memory, each once, in whatever order."""
    if tensor.is_contiguous():
        return True
    covered = 1
    for stride, extent in sorted(zip(tensor.stride(), tensor.shape)):
        if extent > 1 and stride != covered:
            return False
        covered *= extent
    return True
