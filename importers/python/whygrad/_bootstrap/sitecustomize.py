"""`whygrad run` puts this folder first on PYTHONPATH, so every Python process below it runs this file."""

import importlib
import importlib.util
import os
import sys
import types

_FOLDER = os.path.dirname(os.path.abspath(__file__))


def _start_recording() -> None:
    path, loader = os.path.join(_FOLDER, "loader.py"), types.ModuleType("whygrad._bootstrap.loader")
    with open(path, "rb") as file:
        exec(compile(file.read(), f"<{path}>", "exec"), vars(loader))
    sys.meta_path.insert(0, loader.Loader(os.path.dirname(_FOLDER)))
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
