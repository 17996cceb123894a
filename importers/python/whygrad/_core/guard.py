"""Keeps the recorder's own faults away from the user's program."""

from __future__ import annotations

import contextlib
import functools
import os
import sys
import traceback
from collections.abc import Callable
from types import TracebackType
from typing import Any

_ABSENT = object()


class Guard:
    """`with guard:` swallows an error of the recorder. The first one gives a warning and a gap."""

    def __init__(self, report: Callable[[str], None]) -> None:
        self.faults = 0
        self._report = report

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> bool:
        if not isinstance(error, Exception):
            return False
        if os.environ.get("WHYGRAD_DEBUG"):
            traceback.print_exception(error)
        first_line = str(error).partition("\n")[0]
        self.fault(f"{type(error).__name__}: {first_line}")
        return True

    def fault(self, reason: str) -> None:
        self.faults += 1
        if self.faults == 1:
            message = f"the recorder met a problem, so a part of the run was not checked ({reason[:300]})"
            with contextlib.suppress(Exception):
                self._report(message)
                print(f"whygrad: warning: {message}", file=sys.stderr)


class Patches:
    """Replaces attributes of a framework, and puts them back."""

    def __init__(self, guard: Guard) -> None:
        self.wrappers: list[Any] = []  # each has its original as `__wrapped__`
        self._guard = guard
        self._undo: list[Callable[[], object]] = []

    def wrap(self, owner: Any, name: str, make: Callable[[Any], Callable[..., Any]]) -> None:
        """Replaces a function or a method by `make(original)`. One that is missing costs only a warning."""
        with self._guard:
            original = getattr(owner, name)
            self.wrappers.append(functools.wraps(original)(make(original)))
            self.replace(owner, name, self.wrappers[-1])

    def replace(self, owner: Any, name: str, replacement: Any) -> None:
        previous = vars(owner).get(name, _ABSENT)
        setattr(owner, name, replacement)
        self.on_undo(lambda: delattr(owner, name) if previous is _ABSENT else setattr(owner, name, previous))

    def on_undo(self, action: Callable[[], object]) -> None:
        self._undo.append(action)

    def undo(self) -> None:
        self.wrappers.clear()
        while self._undo:
            with self._guard:
                self._undo.pop()()
