"""Records PyTorch and TensorFlow programs for the whygrad gradient debugger.

with whygrad.record() as run:
    loss_of(model).backward()
run.assert_healthy()
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._api import Finding, Location, Run, WhygradError, record

__all__ = ["Finding", "Location", "Run", "WhygradError", "record"]


def __getattr__(name: str) -> Any:
    # Every Python process below `whygrad run` imports this package, and few of them use the API.
    if name in __all__:
        from . import _api

        return getattr(_api, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
