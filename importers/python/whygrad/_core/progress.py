"""Tells a window that follows the run how far it has come.

Late in a run the trace grows only every few thousand steps. So the count of steps and the open spans of the
history go into a small file beside it, which is replaced and so never grows. `whygrad run` creates that file
while somebody follows the trace. Otherwise this costs a look for it each second.
"""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Callable

from . import records

_LEAST_INTERVAL = 1.0  # seconds
_SHARE_OF_TIME = 0.005  # the most that it may take, as with many thousands of sources or on a slow disk


class ProgressFile:
    def __init__(self) -> None:
        self._due = 0.0

    def refresh(self, trace: str | None, events: Callable[[], list[object]]) -> None:
        began = time.monotonic()
        if trace is None or began < self._due:
            return
        path = f"{trace}.progress"
        if os.path.exists(path):
            text = "".join(f"{records.line(event)}\n" for event in events())
            with contextlib.suppress(OSError):
                with open(f"{path}.new", "wb") as file:
                    file.write(text.encode())
                os.replace(f"{path}.new", path)
        self._due = began + max(_LEAST_INTERVAL, (time.monotonic() - began) / _SHARE_OF_TIME)
