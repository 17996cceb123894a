"""Keeps the recorder's frames out of the program's warnings and tracebacks."""

from __future__ import annotations

import sys
import threading
import traceback
from collections.abc import Callable
from types import FrameType, FunctionType, TracebackType
from typing import Any, TypeVar

from .failures import causes_of
from .frames import PACKAGE, STAND_IN
from .guard import Patches

T = TypeVar("T")
Caller = Callable[[Callable[..., Any], Any, Any], Any]

_DISPATCHERS = {"handle_torch_function"}  # on the stack only because the recorder listens

_monitoring: Any = getattr(sys, "monitoring", None)  # since Python 3.12
_call: Caller = lambda function, args, kwargs: function(*args, **kwargs)  # noqa: E731  # all on one line


def _is_debugged() -> bool:
    tracer = sys.gettrace()
    if tracer is not None and not str(getattr(tracer, "__module__", type(tracer).__module__)).startswith(
        "coverage"
    ):
        return True
    return _monitoring is not None and _monitoring.get_tool(_monitoring.DEBUGGER_ID) is not None


class StandIns:
    """Makes calls that seem to come from a given line, since a warning is shown, and counted, by line."""

    def __init__(self) -> None:
        self._callers: dict[tuple[str, int], Caller] = {}

    def posing_as(self, frame: FrameType) -> Caller:
        if _is_debugged():  # it would stop at that line a second time
            return _call
        filename, line = key = (frame.f_code.co_filename, frame.f_lineno or 1)
        caller = self._callers.get(key)
        if caller is None:
            code = _call.__code__.replace(co_filename=filename, co_firstlineno=line, co_name=STAND_IN)
            caller = self._callers[key] = FunctionType(code, frame.f_globals)
        return caller


def hide_from_tracebacks() -> None:
    """Has an uncaught exception printed as it would be without the recorder."""
    previous = sys.excepthook

    def hook(kind: type[BaseException], error: BaseException, _: TracebackType | None) -> None:
        _clean_chain(error)
        previous(kind, error, error.__traceback__)

    sys.excepthook = hook


def hide_from_printed_tracebacks(patches: Patches) -> None:
    """Does the same for threads, and for all that the program formats with `traceback` or `logging`."""

    def describing(original: Callable[..., None]) -> Callable[..., None]:
        def describe(described: Any, exc_type: Any, exc_value: Any, exc_traceback: Any, **named: Any) -> None:
            shown = _as_caught(exc_traceback)
            # In Python 3.10 the `exceptiongroup` package describes the causes without coming here.
            if shown is not exc_traceback and isinstance(exc_value, BaseException):
                _clean_chain(exc_value.__cause__ or exc_value.__context__)
            original(described, exc_type, exc_value, shown, **named)

        return describe

    def extracting(original: Callable[..., Any]) -> Callable[..., Any]:
        return lambda tb, limit=None: original(_as_caught(tb), limit)

    def extract_stack(f: FrameType | None = None, limit: int | None = None) -> traceback.StackSummary:
        frames = list(traceback.walk_stack(f or sys._getframe(1)))[::-1]
        stack = traceback.StackSummary.extract(
            reversed(_without_ours(frames, lambda each: each[0])), limit=limit
        )
        stack.reverse()
        return stack

    def ending_thread(original: Callable[[Any], Any]) -> Callable[[Any], Any]:
        def hook(ended: Any) -> Any:
            kind, error, entries, thread = ended
            _clean_chain(error)
            return original(threading.ExceptHookArgs((kind, error, _without_recorder(entries), thread)))

        return hook

    patches.wrap(traceback.TracebackException, "__init__", describing)
    patches.wrap(traceback, "extract_tb", extracting)
    patches.wrap(traceback, "extract_stack", lambda _: extract_stack)
    patches.wrap(threading, "excepthook", ending_thread)


def _clean_chain(error: BaseException | None) -> None:
    for each in causes_of(error):
        each.__traceback__ = _without_recorder(each.__traceback__)


def _as_caught(first: Any) -> Any:
    """What the recorder caught is its own fault, and is shown whole."""
    is_programs = isinstance(first, TracebackType) and not _is_ours(first.tb_frame)
    return _without_recorder(first) if is_programs else first


def _without_recorder(entry: TracebackType | None) -> TracebackType | None:
    entries: list[TracebackType] = []
    while entry is not None:
        entries.append(entry)
        entry = entry.tb_next
    for kept in reversed(_without_ours(entries, lambda each: each.tb_frame)):
        entry = TracebackType(entry, kept.tb_frame, kept.tb_lasti, kept.tb_lineno)
    return entry


def _without_ours(outermost_first: list[T], frame_of: Callable[[T], FrameType]) -> list[T]:
    kept: list[T] = []
    for item in outermost_first:
        if not _is_ours(frame_of(item)):
            kept.append(item)
        elif kept and frame_of(kept[-1]).f_code.co_name in _DISPATCHERS:
            del kept[-2:]  # and the function that dispatched, which is called again further down
    return kept


def _is_ours(frame: FrameType) -> bool:
    return frame.f_code.co_name == STAND_IN or frame.f_code.co_filename.startswith(PACKAGE)
