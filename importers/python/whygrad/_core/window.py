"""Decides which steps of a run are recorded in full, and which of the others are kept at all."""

from __future__ import annotations

import collections
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field

from .stats import Health

_LEAST_STEPS = 3  # unless the user chose, a window lasts this long,
_MOST_STEPS = 12  # or this long while it has fewer nodes than
_FEW_NODES = 5_000
_STEPS_AFTER_TROUBLE = 2
_MAX_NODES = 150_000  # of one window
_MAX_TOTAL_NODES = 1_000_000
_MAX_QUERIES = 200  # of one window
_MAX_OPENINGS = 6  # for each reason
_MAX_ORIGINS = 2
_KEPT_PER_DOUBLING = 16  # steps kept between step n and step 2n
_MAX_CHANGES = 500  # steps kept because a gradient died or came back
_DEAD = (Health.MISSING, Health.ZERO)


@dataclass
class _History:
    """What one query line or optimizer has seen of its sources."""

    reviews: int = 0
    next_sample: int = 0
    kept: dict[int, Health] = field(default_factory=dict)  # as the trace last tells it
    deaths: collections.Counter[int] = field(default_factory=collections.Counter)
    turned_non_finite: int = 0


class Window:
    """While `full` is set a recorder records every op. Otherwise it only reviews the sources' gradients."""

    def __init__(self, steps: int | None, count_nodes: Callable[[], int]) -> None:
        self.full = True
        self.step = 0  # training steps so far
        self.on_change: list[Callable[[bool], None]] = []  # called with the new `full`
        self.expects_optimizer = False  # then repeats of a query are parts of a step, not steps
        self._steps = steps
        self._count_nodes = count_nodes
        self._clocks: dict[Hashable, int] = {}
        self._optimizers: set[Hashable] = set()
        self._histories: dict[Hashable, _History] = collections.defaultdict(_History)
        self._openings: collections.Counter[str] = collections.Counter()
        self._changes = 0
        self._wanted: str | None = None
        self._begin(steps)

    def query_ended(self, line: Hashable) -> None:
        self._queries += 1
        if ("query", line) not in self._clocks and not self.full:
            self._wanted = self._wanted or "new"
        if self.expects_optimizer:
            self._clocks["query", line] = self.step
            self._update(step_ended=False)
        else:
            self._tick(("query", line))

    @property
    def round(self) -> int:
        """The step under way. It lags behind `step` while another optimizer has yet to take its turn."""
        waiting = any(self._clocks[clock] == self.step - 1 for clock in self._optimizers)
        return self.step - waiting

    def optimizer_made(self, optimizer: Hashable) -> None:
        self.expects_optimizer = True
        self._clocks["optimizer", optimizer] = self.step
        self._optimizers.add(("optimizer", optimizer))

    def optimizer_stepped(self, optimizer: Hashable) -> None:
        self.expects_optimizer = True
        self._tick(("optimizer", optimizer))

    def reopen(self, reason: str) -> None:
        """Records in full from now on, unless that has happened too often for this reason."""
        if self._openings[reason] < _MAX_OPENINGS and self._count_nodes() < _MAX_TOTAL_NODES:
            if self.step > self._first_step or not self.full:
                self._openings[reason] += 1
                self._begin(self._steps if reason == "new" else _STEPS_AFTER_TROUBLE)
            self._set_full(True)

    def wants_origin(self) -> bool:
        """Whether a step outside the window that turned non-finite is still worth a closer look."""
        self._openings["origin"] += 1
        return self._openings["origin"] <= _MAX_ORIGINS

    def check_size(self) -> bool:
        """Ends a window that has grown too large, even in the middle of a step. Returns whether it did."""
        limit = _MAX_NODES if self._steps is None else _MAX_TOTAL_NODES
        if self.full and self._count_nodes() - self._first_node > limit:
            self._set_full(False)
            return True
        return False

    def review(self, asker: Hashable, gradients: Mapping[int, Health]) -> bool:
        """Call for each query and optimizer step, with its variables' gradients. Returns whether to keep it.

        Kept steps thin out as the run goes on. A step is kept too where a gradient dies, comes back or
        turns non-finite, and then the next steps are recorded in full.
        """
        history = self._histories[asker]
        history.reviews += 1
        keep = self._notice_changes(history, gradients) or self.full
        if history.reviews >= history.next_sample:
            history.next_sample = history.reviews + 1 + history.reviews // _KEPT_PER_DOUBLING
            keep = True
        if keep:
            history.kept = dict(gradients)
        return keep

    def _notice_changes(self, history: _History, gradients: Mapping[int, Health]) -> bool:
        before = history.kept
        if gradients == before:
            return False
        if Health.NON_FINITE in gradients.values() and Health.NON_FINITE not in before.values():
            history.turned_non_finite += 1
            self._wanted = "non-finite"
            return history.turned_non_finite <= _MAX_CHANGES
        alive = {key for key, health in gradients.items() if health not in _DEAD}
        was_alive = {key for key, health in before.items() if health not in _DEAD}
        history.deaths.update(was_alive - alive)
        # One that keeps dying and coming back, like an expert in a mixture, is no news.
        died = any(history.deaths[key] <= 2 for key in was_alive - alive)
        if died:
            self._wanted = self._wanted or "died"
        changed = died or bool(alive - was_alive)
        self._changes += changed
        return changed and self._changes <= _MAX_CHANGES

    def _tick(self, clock: Hashable) -> None:
        """Optimizers, or query lines, that take turns share one count of steps."""
        self._clocks[clock] = max(self._clocks.get(clock, 0) + 1, self.step)
        self.step = max(self.step, self._clocks[clock])
        self._update(step_ended=True)

    def _update(self, step_ended: bool) -> None:
        wanted, self._wanted = self._wanted, None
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
