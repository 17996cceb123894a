"""PyTorch, as `_core` asks about it."""

from __future__ import annotations

import os
from typing import Any

import torch

from .._core.events import CrashFault, QueryFault
from .._core.framework import Rank
from .._core.identity import IdentityMap
from .measure_on_device import Numbers

# PyTorch raises a plain RuntimeError for nearly everything, so only its words tell the class.
_QUERY_FAULTS: dict[QueryFault, tuple[str, ...]] = {
    "modified_in_place": ("modified by an inplace operation",),
    "tape_used_up": ("backward through the graph a second time",),
    "no_gradient_rule": (
        "derivative for",
        "once_differentiable",
        "must implement either the backward",
        "no autograd formula was registered",
    ),
    "not_connected": ("does not require grad", "to not have been used in the graph"),
}
_CRASH_FAULTS: dict[CrashFault, tuple[str, ...]] = {
    "missing_gradient": ("finished reduction", "does not require grad", "No inf checks were recorded"),
    "invalid_values": (
        "between 0 and 1",
        "failed to converge",
        "positive-definite",
        "singular",
        "not invertible",
    ),
}


class PyTorch:
    dialect = "pytorch"
    producer = f"torch {torch.__version__}"
    folders = [os.path.dirname(torch.__file__)]  # noqa: RUF012

    def __init__(self) -> None:
        self.entries: IdentityMap[Any] = IdentityMap()  # the `Entry` of each tensor, which `Values` keeps

    def value_of(self, anything: object) -> int | None:
        entry = self.entries.get(anything)
        return None if entry is None else int(entry.value)

    def is_waiting(self) -> bool:
        return Numbers.measurements_waiting

    def rank(self) -> Rank | None:
        distributed = torch.distributed
        if not distributed.is_available() or not distributed.is_initialized():
            return None
        return Rank(distributed.get_rank(), distributed.get_world_size())

    def message_of(self, error: BaseException) -> str:
        return str(error)

    def fault_of(self, error: BaseException) -> CrashFault | None:
        message = str(error) if isinstance(error, RuntimeError | AssertionError) else ""
        return next((name for name, signs in _CRASH_FAULTS.items() if any(map(message.count, signs))), None)


def query_fault(error: BaseException) -> QueryFault:
    message = str(error)
    return next((name for name, signs in _QUERY_FAULTS.items() if any(map(message.count, signs))), "other")
