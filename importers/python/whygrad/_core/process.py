"""Where this process stands among the others of a run."""

from __future__ import annotations

import os
import sys
import weakref
from collections.abc import Callable

from .framework import Rank

# Slurm's count of tasks is also set for a batch script that starts just one process. That of a step is not.
_RANK_VARIABLES = (
    ("RANK", "WORLD_SIZE"),
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
)
_MULTIPROCESSING_COMMAND = "from multiprocessing."


def launchers_rank() -> Rank | None:
    for rank_variable, size_variable in _RANK_VARIABLES:
        rank, size = _number(rank_variable), _number(size_variable)
        if rank is not None and (rank_variable != "SLURM_PROCID" or (size or 0) > 1):
            return Rank(rank, size if size is not None and size > rank else None)
    return None


def is_child_process() -> bool:
    process = sys.modules.get("multiprocessing.process")
    return process is not None and process.parent_process() is not None


def is_started_by_multiprocessing() -> bool:
    """A spawned worker or a fork server. Both import the program's main module."""
    return any(_MULTIPROCESSING_COMMAND in word and word.endswith(")") for word in sys.orig_argv)


def is_helper_process() -> bool:
    return is_child_process() or is_started_by_multiprocessing()


def when_child_ends(action: Callable[[], None]) -> None:
    """A child process of `multiprocessing` may end without running `atexit`."""
    sys.modules["multiprocessing.util"].Finalize(None, action, exitpriority=0)


def after_fork(method: Callable[[], None]) -> None:
    """Calls a method in each forked child. The hook cannot be removed, so it does not keep the object."""
    reference = weakref.WeakMethod(method)

    def call() -> None:
        if (alive := reference()) is not None:
            alive()

    os.register_at_fork(after_in_child=call)


def _number(variable: str) -> int | None:
    text = os.environ.get(variable, "")
    return int(text) if text.isdecimal() and int(text) < 2**31 else None
