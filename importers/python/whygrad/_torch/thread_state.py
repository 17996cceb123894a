"""What each thread of the program is in the middle of."""

from __future__ import annotations

import collections
import threading
from types import FrameType
from typing import NamedTuple

from .._core.frames import Anchor, Place
from .graph import Op


class Call(NamedTuple):
    """Of a module."""

    scope: int
    path: str
    declared: int | None
    driven_from: int | None  # the user's frame, if a library's training loop makes the call
    anchor: Anchor


class TracedOp(NamedTuple):
    """Where the program has an op of a compiled graph. No frame on the stack shows that."""

    place: Place
    by_user: bool
    scope: int | None


class FirstRun(NamedTuple):
    """Of an op in a checkpoint, with the values that went in and came out."""

    op: Op | None
    inputs: list[int]
    outputs: list[int | None]


class Checkpoint:
    """A region that runs without autograd, and again with it during the backward pass.

    The first run is recorded as if autograd saw it. The second only ties its graph to those nodes.
    """

    def __init__(self) -> None:
        self.pauses = -1  # open `no_grad` blocks; the checkpoint opens one itself
        self.replaying = False
        self._first_runs: dict[str, list[FirstRun]] = collections.defaultdict(list)
        self._replayed: collections.Counter[str] = collections.Counter()

    def remember(self, name: str, run: FirstRun) -> None:
        self._first_runs[name].append(run)

    def rewind(self) -> None:
        self.replaying = True
        self._replayed.clear()

    def next_first_run(self, name: str) -> FirstRun | None:
        number = self._replayed[name]
        self._replayed[name] += 1
        return self._first_runs[name][number] if number < len(self._first_runs[name]) else None


class ThreadState(threading.local):
    def __init__(self) -> None:
        self.calls: list[Call] = []  # outermost first
        self.lifted = 0  # above zero, ops are not recorded
        self.has_mode = False  # the function mode is on this thread's stack
        self.stepping = False  # in an optimizer's own code
        self.in_op = False
        self.compiled_call: FrameType | None = None  # the outermost; it counts once in `lifted`
        self.traced_op: TracedOp | None = None  # that is being run a second time
        self.dispatching = False  # PyTorch has taken the mode off the stack, and will push it back
        self.level = 0  # of the `torch.func.grad` whose function is being recorded
        self.checkpoint: Checkpoint | None = None  # whose function is running

    @property
    def replaying(self) -> bool:
        return self.checkpoint is not None and self.checkpoint.replaying
