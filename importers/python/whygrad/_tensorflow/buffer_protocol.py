"""Watches a type's buffer protocol, through which NumPy reads a tensor without calling any method of it."""

from __future__ import annotations

import contextlib
import ctypes
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

_GetBuffer = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_void_p, ctypes.c_int)
_get_slot = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_int)(
    ("PyType_GetSlot", ctypes.pythonapi)
)
_PY_BF_GETBUFFER = 1
_TP_AS_BUFFER = 20  # in words from the start of a PyTypeObject; `tp_flags` follows it


def watch_buffer_exports(kind: type, exported: Callable[[Any, FrameType], None]) -> Callable[[], None]:
    """Calls `exported` with the object and the frame that asked for it. Returns what ends the watch."""
    slot = _find_slot(kind)
    address = slot.value
    original = _GetBuffer(address or 0)

    def get_buffer(instance: Any, view: int, flags: int) -> int:
        # An exception cannot cross a callback, which would return garbage. After a refusal, NumPy goes on
        # to `__array__`.
        status = -1
        with contextlib.suppress(BaseException):
            status = original(instance, view, flags)
            if status == 0:
                exported(instance, sys._getframe(1))
        return status

    callback = _GetBuffer(get_buffer)
    # Another thread may be inside it when the watch ends, so it is never freed.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(callback))
    slot.value = ctypes.cast(callback, ctypes.c_void_p).value
    return lambda: setattr(slot, "value", address)


def _find_slot(kind: type) -> ctypes.c_void_p:
    """Checks each assumption about CPython's layout before it follows a pointer."""
    words = (ctypes.c_size_t * (_TP_AS_BUFFER + 2)).from_address(id(kind))
    table, flags = words[_TP_AS_BUFFER], words[_TP_AS_BUFFER + 1]
    if table and flags & 0xFFFFFFFF == kind.__flags__:
        slot = ctypes.c_void_p.from_address(table)
        if slot.value and slot.value == _get_slot(kind, _PY_BF_GETBUFFER):
            return slot
    raise RuntimeError("NumPy functions that are given a tensor cannot be seen in this Python")
