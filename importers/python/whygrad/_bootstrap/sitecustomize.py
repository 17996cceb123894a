"""`whygrad run` puts this folder first on PYTHONPATH, so every Python process below it runs this file."""

import importlib
import importlib.util
import os
import sys

_FOLDER = os.path.dirname(os.path.abspath(__file__))


def _start_recording() -> None:
    """Loads the package around this folder, rather than another version that may be installed."""
    path = os.path.join(os.path.dirname(_FOLDER), "__init__.py")
    spec = importlib.util.spec_from_file_location("whygrad", path)
    if spec is not None and spec.loader is not None:
        sys.modules["whygrad"] = package = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(package)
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
