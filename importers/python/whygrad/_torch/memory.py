"""Reads a tensor's elements where they lie."""

from __future__ import annotations

import ctypes
import functools
from typing import Any

import torch

_ORDINARY = (torch.Tensor, torch.nn.Parameter)
_FORMATS: dict[Any, tuple[Any, int]] = {torch.float32: ("f", 4), torch.float64: ("d", 8)}


def elements_of(tensor: Any) -> Any:
    """A flat `memoryview`, good while the tensor is left alone. None unless it is a plain array of floats.

    Unlike `.numpy()`, this leaves the storage resizable.
    """
    if type(tensor) not in _ORDINARY or not tensor.is_cpu or tensor.layout is not torch.strided:
        return None
    layout = _FORMATS.get(tensor.dtype)
    if layout is None or tensor.is_nested or tensor.is_neg() or not tensor.is_contiguous():
        return None
    try:
        address, size = tensor.data_ptr(), tensor.numel() * layout[1]
    except RuntimeError:  # it has no storage, as under `vmap`
        return None
    if not size or address <= tensor.storage_offset() * layout[1]:  # see `is_freed`
        return None
    return memoryview(_bytes_type(size).from_address(address)).cast("B").cast(layout[0])


def is_freed(tensor: Any) -> bool:
    """Sharding frees a parameter's storage between its uses. Reading it then would crash the program."""
    try:
        starts_at_null = tensor.data_ptr() <= tensor.storage_offset() * tensor.element_size()
        return bool(starts_at_null and tensor.numel() and not tensor._is_zerotensor())
    except RuntimeError:  # it has no storage of its own
        return False


def is_wrapper(tensor: Any) -> bool:
    """Whether a transform of `torch.func` made it."""
    return bool(torch._C._functorch.is_functorch_wrapped_tensor(tensor))


def unwrapped(tensor: Any) -> Any:
    """The tensor with the elements. Under `vmap` it holds the whole batch."""
    while is_wrapper(tensor):
        tensor = torch._C._functorch.get_unwrapped(tensor)
    return tensor


@functools.lru_cache(maxsize=1024)
def _bytes_type(size: int) -> Any:
    return ctypes.c_char * size
