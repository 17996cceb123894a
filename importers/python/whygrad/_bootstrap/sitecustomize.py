"""`whygrad run` puts this folder first on PYTHONPATH, so every Python process below it runs this file."""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys
from importlib.machinery import ModuleSpec
from typing import Any

_FOLDER = os.path.dirname(os.path.abspath(__file__))


class _Recorder:
    """Imports the package around this folder, rather than another version that may be installed.

    The folder is gone after the run. So its code is named `<path>`, which tells a coverage tool or a debugger
    that there is no file to report on or to step into.
    """

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name.partition(".")[0] != "whygrad":
            return None
        stem = os.path.join(os.path.dirname(_FOLDER), *name.split(".")[1:])
        is_package = os.path.isdir(stem)
        origin = os.path.join(stem, "__init__.py") if is_package else stem + ".py"
        if not os.path.isfile(origin):
            return None
        loader: Any = self
        return ModuleSpec(name, loader, origin=origin, is_package=is_package)

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: Any) -> None:
        origin = module.__spec__.origin
        with open(origin, "rb") as file:
            exec(compile(file.read(), f"<{origin}>", "exec", dont_inherit=True), vars(module))


def _start_recording() -> None:
    sys.meta_path.insert(0, _Recorder())
    importlib.import_module("whygrad._startup").record_this_process()


def _run_hidden_sitecustomize() -> None:
    this = sys.modules.pop("sitecustomize")
    try:
        if importlib.util.find_spec("sitecustomize") is not None:
            importlib.import_module("sitecustomize")
    finally:
        sys.modules.setdefault("sitecustomize", this)


sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != _FOLDER]
try:
    if sys.version_info < (3, 10):  # noqa: UP036
        sys.stderr.write("whygrad: warning: recording needs Python 3.10 or later\n")
    elif os.environ.get("WHYGRAD_TRACE_DIR") and "whygrad" not in sys.modules:
        _start_recording()
finally:
    _run_hidden_sitecustomize()
