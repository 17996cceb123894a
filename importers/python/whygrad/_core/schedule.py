"""Counts a run's training steps, and decides which of them are recorded in full."""

from __future__ import annotations

import collections
from collections.abc import Callable, Hashable

from .settings import Settings

_LEAST_STEPS = 3  # unless the user chose, a full recording lasts this long,
_MOST_STEPS = 12  # or this long while it has fewer nodes than
_FEW_NODES = 5_000
_STEPS_AFTER_TROUBLE = 2
_MAX_NODES = 150_000  # of one full recording
_MAX_TOTAL_NODES = 1_000_000
_MAX_QUERIES = 200  # of one full recording
_MAX_OPENINGS = 6  # for each reason
_MAX_SECOND_TRIES = 1  # after a cap has cut a step off
_MAX_ORIGINS = 2


class Schedule:
    """While `full` is set a recorder records every op. Otherwise it only watches the sources' gradients."""

    def __init__(self, settings: Settings, count_nodes: Callable[[], int]) -> None:
        self.full = True
        self.step = 0  # training steps so far
        self.on_change: list[Callable[[bool], None]] = []  # called with the new `full`
        self.expects_optimizer = False  # then repeats of a query are parts of a step, not steps
        self._steps = settings.steps
        self._late_steps = settings.late_steps
        self._count_nodes = count_nodes
        self._clocks: dict[Hashable, int] = {}
        self._latest: dict[Hashable, tuple[int, bool]] = {}  # each query line's step, and whether it lagged
        self._optimizers: set[Hashable] = set()
        self._untried: set[Hashable] = set()  # optimizers that have yet to take a step
        self._occasional: set[Hashable] = set()  # those that sat out the step before their latest
        self._openings: collections.Counter[str] = collections.Counter()
        self._wanted: str | None = None
        self._begin(settings.steps)

    @property
    def round(self) -> int:
        """The step under way. It lags behind `step` while another optimizer has yet to take its turn."""
        waiting = any(self._clocks[clock] == self.step - 1 for clock in self._optimizers - self._occasional)
        return self.step - waiting

    def step_of(self, line: Hashable) -> int:
        """The step that this line's next query belongs to.

        Where optimizers are not announced, the first loss of a GAN ends each step before the second is asked
        for. A line that has come just one step late each time is taken to be such a second. And a line that
        comes again after a step shows that an optimizer which has never stepped is not to be waited for.
        """
        latest, lagged = self._latest.get(line, (-1, not self._optimizers))
        if self._untried and self._clocks.get(("query", line), self.step) < self.step:
            return max(self.round, min(latest + 1, self.step))
        return latest + 1 if lagged and latest + 1 == self.round - 1 else self.round

    def query_ended(self, line: Hashable) -> None:
        step = self.step_of(line)
        self._latest[line] = (step, step < self.round)
        self._queries += 1
        if ("query", line) not in self._clocks and not self.full:
            self.want("new")
        if self.expects_optimizer:
            self._clocks["query", line] = self.step
            self._update(step_ended=False)
        else:
            self._tick(("query", line))

    def optimizer_made(self, optimizer: Hashable) -> None:
        self.expects_optimizer = True
        self._clocks["optimizer", optimizer] = self.step
        self._optimizers.add(("optimizer", optimizer))
        self._untried.add(("optimizer", optimizer))

    def optimizer_stepped(self, optimizer: Hashable) -> None:
        self.expects_optimizer = True
        clock = ("optimizer", optimizer)
        self._untried.discard(clock)
        sat_out = self._clocks.get(clock, 0) + 1 < self.step
        (self._occasional.add if sat_out else self._occasional.discard)(clock)
        self._tick(clock)

    def want(self, reason: str) -> None:
        """Like `reopen`, once the query or the optimizer step that is under way has ended."""
        self._wanted = self._wanted or reason

    def reopen(self, reason: str) -> None:
        """Records in full from now on, unless that has happened too often for this reason."""
        most = _MAX_SECOND_TRIES if reason == "cut off" else _MAX_OPENINGS
        if self._openings[reason] < most and self._count_nodes() < _MAX_TOTAL_NODES:
            if self.step > self._first_step or not self.full:
                self._openings[reason] += 1
                self._begin(self._steps if reason in ("new", "cut off") else _STEPS_AFTER_TROUBLE)
            self._set_full(True)

    def wants_origin(self) -> bool:
        """Whether a watched step that turned non-finite is still worth a closer look."""
        self._openings["origin"] += 1
        return self._openings["origin"] <= _MAX_ORIGINS

    def check_size(self) -> bool:
        """Ends a full recording that has grown too large, even within a step. Returns whether it did."""
        was_asked_for = self._steps is not None or self.round in self._late_steps
        limit = _MAX_TOTAL_NODES if was_asked_for else _MAX_NODES
        if not self.full or self._count_nodes() - self._first_node <= limit:
            return False
        if self.round in self._late_steps:
            self._late_steps = range(0)
        elif self.step == self._first_step:  # what came before the step may have used up the room
            self.want("cut off")
        self._set_full(False)
        return True

    def _tick(self, clock: Hashable) -> None:
        """Optimizers, or query lines, that take turns share one count of steps."""
        self._clocks[clock] = max(self._clocks.get(clock, 0) + 1, self.step)
        self.step = max(self.step, self._clocks[clock])
        self._update(step_ended=True)

    def _update(self, step_ended: bool) -> None:
        wanted, self._wanted = self._wanted, None
        if self._late_steps and self.round in self._late_steps:
            if not self.full:
                self._begin(0)
                self._set_full(True)
            return
        if self.full and self._is_over(step_ended):
            self._set_full(False)
        if wanted and not self.full:
            self.reopen(wanted)

    def _is_over(self, step_ended: bool) -> bool:
        steps = self.step - self._first_step
        if self._length is not None and step_ended:
            return steps >= self._length
        if self._queries >= _MAX_QUERIES and self._steps is None:
            return True
        small = self._count_nodes() - self._first_node < _FEW_NODES
        return step_ended and steps >= (_MOST_STEPS if small else _LEAST_STEPS)

    def _begin(self, length: int | None) -> None:
        self._length = length
        self._first_step = self.step
        self._first_node = self._count_nodes()
        self._queries = 0

    def _set_full(self, full: bool) -> None:
        if full != self.full:
            self.full = full
            for listener in self.on_change:
                listener(full)
