"""How much memory the program has used, and how much is left."""

from __future__ import annotations

import contextlib
import math
import resource
import sys
from pathlib import Path
from typing import Any

import tensorflow as tf

from . import private

_CGROUP = Path("/sys/fs/cgroup")  # a container sees its own group here
_CGROUP_FILES = (
    ("memory.max", "memory.current", "memory.stat", "inactive_file"),
    (
        "memory/memory.limit_in_bytes",
        "memory/memory.usage_in_bytes",
        "memory/memory.stat",
        "total_inactive_file",
    ),
)


def is_on_host(tensor: Any) -> bool:
    return ":CPU:" in tensor.backing_device


def bytes_of(tensor: Any) -> int:
    if tensor.dtype in (tf.variant, tf.resource, tf.string):
        return 0
    return int(math.prod(private.extents(tensor)) * tensor.dtype.size)


def peak_beside(tensor: Any) -> int:
    """The most bytes that the program has used in the memory where this tensor lies. 0 if unknown."""
    if is_on_host(tensor):
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    try:
        return int(tf.config.experimental.get_memory_info(tensor.backing_device)["peak"])
    except ValueError:
        return 0


def free_on_host() -> float:
    """A device refuses an allocation that does not fit. The host kills the process, so it is asked first."""
    free = [math.inf]
    with contextlib.suppress(OSError, ValueError):
        free.append(1024 * _entry(Path("/proc/meminfo"), "MemAvailable:"))
    for limit, usage, statistics, reclaimable in _CGROUP_FILES:
        with contextlib.suppress(OSError, ValueError):  # the limit may be `max`
            used = int((_CGROUP / usage).read_text()) - _entry(_CGROUP / statistics, reclaimable)
            free.append(int((_CGROUP / limit).read_text()) - used)
    return min(free)


def _entry(table: Path, name: str) -> int:
    words = table.read_text().split()
    return int(words[words.index(name) + 1])
