"""What `_core` asks about TensorFlow."""

from __future__ import annotations

import json
import os
from collections.abc import Callable

import tensorflow as tf

from .._core.events import CrashFault
from .._core.framework import Rank
from . import crashes


class TensorFlow:
    def __init__(self, value_of: Callable[[object], int | None]) -> None:
        self.dialect = "tensorflow"
        self.producer = f"tensorflow {tf.__version__}"
        self.folders = [os.path.dirname(tf.__file__)]
        self._value_of = value_of

    def value_of(self, anything: object) -> int | None:
        return self._value_of(anything)

    def is_waiting(self) -> bool:
        return False

    def rank(self) -> Rank | None:
        """TensorFlow numbers the chief first, then the workers. Other tasks compute no gradient."""
        try:
            config = json.loads(os.environ["TF_CONFIG"])
            cluster, task = config["cluster"], config["task"]
            chiefs, workers = len(cluster.get("chief", ())), len(cluster.get("worker", ()))
            rank = {"chief": 0, "worker": chiefs}[task["type"]] + int(task["index"])
        except (KeyError, TypeError, ValueError, AttributeError, OverflowError):
            return None
        # With parameter servers, the workers only run graphs that the chief sends them.
        return (
            Rank(rank, None if "ps" in cluster else chiefs + workers)
            if 0 <= rank < chiefs + workers
            else None
        )

    def message_of(self, error: BaseException) -> str:
        return crashes.message_of(error)

    def fault_of(self, error: BaseException) -> CrashFault | None:
        return crashes.fault_of(error)
