"""Looks at every backward pass and optimizer step, and decides which of them the trace keeps."""

from __future__ import annotations

import collections
import math
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field

from .history import Histories
from .schedule import Schedule
from .stats import Health

_KEPT_PER_DOUBLING = 16  # steps kept between step n and step 2n
_LEAST_INTERVAL = 8  # between those; keeping a step costs about three times as much as watching it
_MAX_CHANGES = 500  # steps kept because a gradient died or came back
_DEAD = (Health.MISSING, Health.ZERO)
_LEAST_FIRST_SCALE = 128  # below it, a power of two is as likely a term's weight or a batch's size
_LEAST_ODD_SCALE = 1e4  # that is no power of two; only in float16 is there a reason for such a factor
_MAX_BAD_LOSSES = 2  # passes of one line that are kept because just the loss turned non-finite
_OVERFLOWS_FLOAT32 = 2.0**64  # where nothing is in float16, a scaler keeps growing until wider types overflow
_OVERFLOWS_IN_A_ROW = 3  # a smaller scale ends a true overflow, so these many call for a closer look
_OVERFLOW = (
    "passes in which a loss scaler tried too large a scale, and overflowed, are left out; "
    "a step that it skips is not counted"
)


@dataclass
class Pass:
    """What one backward pass gave."""

    line: Hashable  # tells its query from the program's others
    frame: int | None
    step: int
    gradients: Mapping[int, Health]  # of each lasting source, by any key that lasts too
    norms: Mapping[int, float] = field(default_factory=dict)  # by variable, as the pass gave them
    loss: float | None = None  # if the target is one number; without the loss scale
    is_loss_finite: bool = True
    loss_scale: float = 1.0  # see `Review.loss_scale`
    # Whether its first non-finite gradient was an overflow of float16. None if its ops were not seen.
    overflowed_half: bool | None = None


@dataclass
class _Seen:
    """What one query line or optimizer has seen of its sources."""

    reviews: int = 0
    next_sample: int = 0
    kept: dict[int, Health] = field(default_factory=dict)  # as the trace last tells it
    deaths: collections.Counter[int] = field(default_factory=collections.Counter)
    turned_non_finite: int = 0
    overflows_in_a_row: int = 0
    bad_losses: int = 0
    is_loss_finite: bool = True  # in the latest pass


class Review:
    """Kept steps thin out as the run goes on. A step is kept too where a gradient dies, comes back, cannot
    be measured or turns non-finite, or where the loss does. After a death or a NaN the next steps are
    recorded in full.
    """

    def __init__(self, schedule: Schedule, histories: Histories, notice: Callable[[str], None]) -> None:
        self.poisoned = False  # the latest pass gave a non-finite gradient, so the next one is no news
        self.overflowed = False  # the latest pass was a loss scaler's deliberate overflow
        self._schedule = schedule
        self._histories = histories
        self._notice = notice
        self._seen: dict[Hashable, _Seen] = collections.defaultdict(_Seen)
        self._scaled_lines: set[Hashable] = set()
        self._changes = 0

    def loss_scale(
        self, line: Hashable, factor: float, by_scaler: bool = False, in_half: bool = False
    ) -> float:
        """The scale of a pass whose loss was last multiplied by the constant `factor`.

        Nearly any scaler, a library's or a hand-written one, uses a power of two, which loses no precision,
        and starts with a large one. `by_scaler` says that the framework's own applied it, and `in_half` that
        the pass computes in float16.
        """
        is_known = line in self._scaled_lines
        is_usual = math.frexp(factor)[0] == 0.5 and (factor >= _LEAST_FIRST_SCALE or is_known)
        if by_scaler or is_usual or (in_half and (factor >= _LEAST_ODD_SCALE or is_known)):
            self._scaled_lines.add(line)
            return factor if 0 < factor < math.inf else 1.0
        return 1.0

    def is_due(self, line: Hashable) -> bool:
        """Whether this line's next pass will be kept whatever it gives."""
        seen = self._seen["query", line]
        return self._schedule.full or seen.reviews + 1 >= seen.next_sample

    def had_finite_loss(self, line: Hashable) -> bool:
        """In its latest pass. A loss that stays non-finite is no news."""
        return self._seen["query", line].is_loss_finite

    def keep_next(self, line: Hashable) -> None:
        self._seen["query", line].next_sample = 0

    def keeps_pass(self, done: Pass) -> bool:
        is_non_finite = Health.NON_FINITE in done.gradients.values()
        # A scaler finds its scale by overflowing float16 on purpose, and skips those steps.
        is_too_large = done.overflowed_half is not False or done.loss_scale > _OVERFLOWS_FLOAT32
        self.overflowed = is_non_finite and done.loss_scale > 1 and done.is_loss_finite and is_too_large
        seen = self._seen["query", done.line]
        seen.overflows_in_a_row = seen.overflows_in_a_row + 1 if self.overflowed else 0
        if self.overflowed:
            if seen.overflows_in_a_row == _OVERFLOWS_IN_A_ROW:
                self._schedule.want("overflow")
            self._notice(_OVERFLOW)
            self._histories.add(done.frame, done.step, done.loss, {})
            return False
        norms = done.norms
        if done.loss_scale != 1:
            norms = {variable: norm / done.loss_scale for variable, norm in norms.items()}
        self._histories.add(done.frame, done.step, done.loss, norms)
        self.poisoned, seen.is_loss_finite = is_non_finite, done.is_loss_finite
        if not done.is_loss_finite and not is_non_finite and seen.bad_losses < _MAX_BAD_LOSSES:
            seen.bad_losses += 1
            seen.next_sample = 0
            self._schedule.want("non-finite loss")
        return self._keeps(seen, done.gradients)

    def saw_loss(self, frame: int | None, step: int, loss: float) -> None:
        """For a pass in compiled code, whose gradients are out of sight. The loss is not scaled."""
        self._histories.add(frame, step, loss, {})

    def saw_norms(self, frame: int | None, step: int, norms: Mapping[int, float]) -> None:
        """For a pass that was reviewed without them. They are not scaled."""
        self._histories.add(frame, step, None, norms)

    def keeps_step(self, optimizer: int, gradients: Mapping[int, Health]) -> bool:
        if self.overflowed and Health.NON_FINITE in gradients.values():
            return False  # an optimizer that is handed the overflow skips the step itself
        return self._keeps(self._seen["optimizer", optimizer], gradients)

    def _keeps(self, seen: _Seen, gradients: Mapping[int, Health]) -> bool:
        seen.reviews += 1
        keep = self._has_news(seen, gradients) or self._schedule.full
        if seen.reviews >= seen.next_sample:
            seen.next_sample = seen.reviews + max(seen.reviews // _KEPT_PER_DOUBLING, _LEAST_INTERVAL)
            keep = True
        if keep:
            seen.kept = dict(gradients)
        return keep

    def _has_news(self, seen: _Seen, gradients: Mapping[int, Health]) -> bool:
        before = seen.kept
        if gradients == before:
            return False
        if Health.NON_FINITE in gradients.values() and Health.NON_FINITE not in before.values():
            seen.turned_non_finite += 1
            self._schedule.want("non-finite")
            return seen.turned_non_finite <= _MAX_CHANGES
        alive = {key for key, health in gradients.items() if health not in _DEAD}
        was_alive = {key for key, health in before.items() if health not in _DEAD}
        seen.deaths.update(was_alive - alive)
        # One that keeps dying and coming back, like an expert in a mixture, is no news.
        died = any(seen.deaths[key] <= 2 for key in was_alive - alive)
        if died:
            self._schedule.want("died")
        went_dark = Health.UNKNOWN in gradients.values() and Health.UNKNOWN not in before.values()
        changed = died or went_dark or bool(alive - was_alive)
        self._changes += changed
        return changed and self._changes <= _MAX_CHANGES
