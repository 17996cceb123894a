"""Where this process stands among the others of a run."""

from __future__ import annotations

import json
import os
import sys
import weakref
from collections.abc import Callable

_RANK_VARIABLES = ("RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK")


def launchers_rank() -> int | None:
    values = (os.environ.get(name, "") for name in _RANK_VARIABLES)
    return next((int(value) for value in values if value.isdecimal()), None)


def cluster_rank() -> int | None:
    """TensorFlow numbers the chief first, then the workers. Other tasks compute no gradient."""
    try:
        config = json.loads(os.environ["TF_CONFIG"])
        task, chiefs = config["task"], len(config["cluster"].get("chief", ()))
        rank = {"chief": 0, "worker": chiefs}[task["type"]] + int(task["index"])
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError):
        return None
    return rank if 0 <= rank < 2**31 else None


def is_child_process() -> bool:
    process = sys.modules.get("multiprocessing.process")
    return process is not None and process.parent_process() is not None


def when_child_ends(action: Callable[[], None]) -> None:
    """A child process of `multiprocessing` may end without running `atexit`."""
    sys.modules["multiprocessing.util"].Finalize(None, action, exitpriority=0)


def after_fork(method: Callable[[], None]) -> None:
    """Calls a method in each forked child. The hook cannot be removed, so it does not keep the object."""
    reference = weakref.WeakMethod(method)

    def call() -> None:
        if (alive := reference()) is not None:
            alive()

    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=call)
