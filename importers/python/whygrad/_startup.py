"""Starts a recorder for each framework, as soon as the program has imported it."""

from __future__ import annotations

import atexit
import importlib
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import TYPE_CHECKING, Any

from ._core.disguise import hide_from_tracebacks
from ._core.settings import Settings

if TYPE_CHECKING:
    from ._core.recording import Recording

# Each of these modules has `start(settings) -> Recording`, which installs its hooks.
RECORDERS = {"torch": "whygrad._torch", "tensorflow": "whygrad._tensorflow"}


class Recorders:
    """The recorders of this process. It is also an import finder, which waits for the frameworks."""

    def __init__(self, settings: Settings) -> None:
        self.recordings: list[Recording] = []
        self._settings = settings
        self._searching: set[str] = set()
        self._waiting = {name for name in RECORDERS if sys.modules.get(name) is None}
        sys.meta_path.insert(0, self)
        for framework in sorted(RECORDERS.keys() - self._waiting):
            self._start(framework)

    def close(self, failure: BaseException | None = None) -> None:
        self._waiting.clear()
        if self in sys.meta_path:
            sys.meta_path.remove(self)
        for recording in reversed(self.recordings):
            recording.close(failure)

    def find_spec(self, name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        if name not in self._waiting or name in self._searching:
            return None
        from importlib.util import find_spec

        self._searching.add(name)
        try:
            spec = find_spec(name)
        finally:
            self._searching.remove(name)
        if spec is not None and spec.loader is not None:
            loader: Any = _NotifyingLoader(spec, lambda: self._imported(name))
            spec.loader = loader
        return spec

    def _imported(self, framework: str) -> None:
        if framework in self._waiting:
            self._waiting.remove(framework)
            self._start(framework)

    def _start(self, framework: str) -> None:
        try:
            self.recordings.append(importlib.import_module(RECORDERS[framework]).start(self._settings))
        except Exception as error:
            reason = f"{type(error).__name__}: {error}"
            print(
                f"whygrad: warning: this version of {framework} is not recorded ({reason})", file=sys.stderr
            )


class _NotifyingLoader:
    """Stands in for a module's loader until the module runs."""

    def __init__(self, spec: ModuleSpec, done: Callable[[], None]) -> None:
        self._spec = spec
        self._loader: Any = spec.loader
        self._done = done

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: ModuleType) -> None:
        self._spec.loader = module.__loader__ = self._loader
        self._loader.exec_module(module)
        self._done()


def record_this_process() -> None:
    """What `whygrad run` does at the start of every Python process."""
    recorders = Recorders(Settings.from_environment())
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
