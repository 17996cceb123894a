"""Keeps the recorder's frames out of the program's warnings and tracebacks."""

from __future__ import annotations

import sys
from collections.abc import Callable
from types import FrameType, FunctionType, TracebackType
from typing import Any

from .frames import PACKAGE, STAND_IN

Caller = Callable[[Callable[..., Any], Any, Any], Any]

_CALL = (lambda function, args, kwargs: function(*args, **kwargs)).__code__
_DISPATCHERS = {"handle_torch_function"}  # on the stack only because the recorder listens


class StandIns:
    """Makes calls that seem to come from a given line, since a warning is shown, and counted, by line."""

    def __init__(self) -> None:
        self._callers: dict[tuple[str, int], Caller] = {}

    def posing_as(self, frame: FrameType) -> Caller:
        filename, line = key = (frame.f_code.co_filename, frame.f_lineno or 1)
        caller = self._callers.get(key)
        if caller is None:
            code = _CALL.replace(co_filename=filename, co_firstlineno=line, co_name=STAND_IN)
            caller = self._callers[key] = FunctionType(code, frame.f_globals)
        return caller


def hide_from_tracebacks() -> None:
    """Has an uncaught exception printed as it would be without the recorder."""
    previous = sys.excepthook

    def hook(kind: type[BaseException], error: BaseException, traceback: TracebackType | None) -> None:
        seen: set[int] = set()
        each: BaseException | None = error
        while each is not None and id(each) not in seen:
            seen.add(id(each))
            each.__traceback__ = _without_recorder(each.__traceback__)
            each = each.__cause__ or each.__context__
        previous(kind, error, error.__traceback__)

    sys.excepthook = hook


def _without_recorder(traceback: TracebackType | None) -> TracebackType | None:
    kept: list[TracebackType] = []
    while traceback is not None:
        code = traceback.tb_frame.f_code
        if code.co_name != STAND_IN and not code.co_filename.startswith(PACKAGE):
            kept.append(traceback)
        elif kept and kept[-1].tb_frame.f_code.co_name in _DISPATCHERS:
            del kept[-2:]  # and the function that dispatched, which is called again further down
        traceback = traceback.tb_next
    for entry in reversed(kept):
        traceback = TracebackType(traceback, entry.tb_frame, entry.tb_lasti, entry.tb_lineno)
    return traceback
