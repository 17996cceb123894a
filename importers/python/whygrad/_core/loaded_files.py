"""Keeps the bytes of the user's files as the program loaded them, since fixes are made on those.

They go into the private folder of `whygrad run`, and never into a trace.
"""

from __future__ import annotations

import contextlib
import os
import sys
import time
from collections.abc import Iterator
from types import ModuleType

_MAX_SIZE = 4 << 20  # bytes; nobody wrote a larger file by hand
_BEGAN = time.time_ns()


def _read(path: str) -> tuple[bytes, int] | None:
    """The bytes, and when the file last changed. A pipe is left to the program."""
    with contextlib.suppress(OSError, ValueError):
        if os.path.isfile(path) and os.path.getsize(path) <= _MAX_SIZE:
            with open(path, "rb") as file:
                return file.read(), os.fstat(file.fileno()).st_ctime_ns
    return None


# `sitecustomize` imports this module, so Python is just about to read the script.
_SCRIPT = os.path.realpath(sys.argv[0]) if getattr(sys, "argv", None) else ""
_SCRIPT_AS_LOADED = _read(_SCRIPT)


class LoadedFiles:
    def __init__(self, folder: str) -> None:
        self._folder = folder
        self._noted: set[str] = set()

    def note(self, name: str, filename: str) -> None:
        """A note is the name in the trace, the real path, and `=` with the bytes or else `?`, parted by NULs.

        Hooking the import system would cost every import. But a file that has not changed since this process
        began is what was loaded, whenever that was.
        """
        if name in self._noted:
            return
        self._noted.add(name)
        path = os.path.realpath(filename)
        is_script = path == _SCRIPT and _SCRIPT_AS_LOADED is not None
        if (found := _SCRIPT_AS_LOADED if is_script else _read(path)) is None:
            return
        text, changed = found
        fields = [
            os.fsencode(name),
            os.fsencode(path),
            b"=" + text if is_script or changed < _BEGAN else b"?",
        ]
        note = os.path.join(self._folder, f"{os.getpid()}-{id(self)}-{len(self._noted)}")
        with contextlib.suppress(OSError):
            with open(note, "wb") as file:
                file.write(b"\0".join(fields))
            os.rename(note, f"{note}.loaded")


def module_files() -> Iterator[str]:
    """Of all that was imported from outside site-packages. No lazy module is woken."""
    for module in list(sys.modules.values()):
        if issubclass(type(module), ModuleType):
            filename = object.__getattribute__(module, "__dict__").get("__file__")
            if isinstance(filename, str) and "site-packages" not in filename:
                yield filename
    yield _SCRIPT  # `__main__` loses its `__file__` when the script ends
