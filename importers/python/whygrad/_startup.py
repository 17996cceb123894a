"""Starts a recorder for each framework, as soon as the program has imported it."""

from __future__ import annotations

import atexit
import importlib
import sys
from types import ModuleType
from typing import TYPE_CHECKING

from ._core.disguise import hide_from_tracebacks
from ._core.imports import when_imported
from ._core.settings import Settings

if TYPE_CHECKING:  # most processes import no framework, and need not load the rest
    from ._core.recording import Recording

# Each of these modules has `start(settings) -> Recording`, which installs its hooks.
RECORDERS = {"torch": "whygrad._torch", "tensorflow": "whygrad._tensorflow"}


class Recorders:
    """The recorders of this process."""

    def __init__(self, settings: Settings) -> None:
        self.recordings: list[Recording] = []
        self._settings = settings
        self._waits = [when_imported(framework, self._start) for framework in sorted(RECORDERS)]

    def close(self, failure: BaseException | None = None) -> None:
        for cancel in self._waits:
            cancel()
        for recording in reversed(self.recordings):
            recording.close(failure)

    def _start(self, framework: ModuleType) -> None:
        name = framework.__name__
        try:
            self.recordings.append(importlib.import_module(RECORDERS[name]).start(self._settings))
        except Exception as error:
            reason = f"{type(error).__name__}: {error}"
            print(f"whygrad: warning: this version of {name} is not recorded ({reason})", file=sys.stderr)


def record_this_process() -> None:
    """What `whygrad run` does at the start of every Python process."""
    settings = Settings.from_environment()
    if settings.trial is not None:
        importlib.import_module("whygrad._core.overlay").enter_overlay(settings.notes)
    importlib.import_module("whygrad._core.loaded_files")  # which reads the script before it runs
    recorders = Recorders(settings)
    hide_from_tracebacks()
    atexit.register(lambda: recorders.close(_uncaught_exception()))


def _uncaught_exception() -> BaseException | None:
    error: BaseException | None = getattr(sys, "last_value", None)
    if error is None or error.__traceback__ is None:
        return None
    # pytest and notebooks also keep exceptions there, but those never reached the top.
    outermost = error.__traceback__.tb_frame
    is_main = outermost.f_globals.get("__name__") in ("__main__", "runpy")
    return error if is_main and outermost.f_code.co_name in ("<module>", "_run_module_as_main") else None
