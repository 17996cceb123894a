"""A trial is a further run of the job, with edited files, that `whygrad run` ends after a few steps.

The first run notes how far it had come when, which tells where a trial must stop and how long it may take.
"""

from __future__ import annotations

import contextlib
import os
import sys
import time
from typing import NamedTuple

from .schedule import Schedule
from .settings import TrialBounds

_exit_at_once = os._exit  # a recording replaces it


class Position(NamedTuple):
    step: int
    queries: int
    updates: int  # optimizer steps since the latest query


class Milestones:
    """Writes a line at the first query, at steps 1, 2, 4 and so on, and at the end."""

    def __init__(self, folder: str | None) -> None:
        self.position = Position(0, 0, 0)
        self._folder = folder
        self._next_step = 0

    def query_ended(self, step: int) -> None:
        self._reach(Position(step, self.position.queries + 1, 0))

    def optimizer_stepped(self, step: int) -> None:
        self._reach(Position(step, self.position.queries, self.position.updates + 1))

    def finish(self) -> None:
        if self.position.queries:
            self._write("end")

    def _reach(self, position: Position) -> None:
        self.position = position
        if position.step >= self._next_step:
            self._next_step = max(1, 2 * position.step)
            self._write("at")

    def _write(self, kind: str) -> None:
        if self._folder is not None:
            path = os.path.join(self._folder, f"{os.getpid()}-{id(self)}.milestones")
            with contextlib.suppress(OSError), open(path, "a") as file:
                file.write(" ".join(map(str, [kind, *self.position, time.time_ns()])) + "\n")


class Trial:
    def __init__(self, bounds: TrialBounds, folder: str) -> None:
        self._bounds = bounds
        self._folder = folder

    def is_over(self, schedule: Schedule, position: Position) -> bool:
        # Without an optimizer, a step is counted at its first query, and is whole only when the next begins.
        steps = self._bounds.steps
        if schedule.step > steps or (schedule.expects_optimizer and schedule.round >= steps):
            return True
        if self._bounds.end is None:
            return False
        end = Position(*self._bounds.end)
        if schedule.expects_optimizer and end.step == 0:  # the edit may have added the missing step
            end = end._replace(updates=1)
        return all(now >= then for now, then in zip(position, end, strict=True))

    def end(self, world_size: int) -> None:
        """Leaves with no clean-up, once the other ranks no longer need this one."""
        self.report_done(world_size)
        while self._count_done() % world_size:
            time.sleep(0.02)
        self.report_done(world_size)
        _exit_at_once(0)

    def report_done(self, world_size: int) -> None:
        """For a process that has trained, and whose trace is whole. It does not return if all are done."""
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(Exception):
                stream.flush()
        self._create(f"{os.getpid()}.done")
        if self._count_done() >= (self._bounds.processes or world_size):
            self._create("over")  # whygrad then kills the job, before a wrapper can go on to its next command
            while True:
                time.sleep(1)

    def _create(self, name: str) -> None:
        with open(os.path.join(self._folder, name), "w"):
            pass

    def _count_done(self) -> int:
        return sum(name.endswith(".done") for name in os.listdir(self._folder))
