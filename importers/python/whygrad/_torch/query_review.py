"""Finds out what a query that has ended gave, and hands that to `_core`, which decides whether it is kept."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import torch

from .._core import events
from .._core.gradient_use import GradientTotals
from .._core.privacy import rounded
from .._core.review import Pass
from .._core.stats import Health, Reading, health_of, settled
from . import private
from .backward_pass import BackwardPass
from .context import Context
from .gradients import Gradients
from .graph import grad_fn, may_compute_in_half
from .measure import from_norm, healths, is_at_hand, measure_gradient, norms
from .query import Query
from .query_writer import QueryWriter
from .rebuild import Rebuilder
from .skipped_losses import SkippedLosses
from .values import Values

_WIDE_RANGE = (torch.bfloat16, torch.float32, torch.float64)
_SAME_NORM = 0.005  # two ways to take one norm differ by less, even in bfloat16


class _Late(NamedTuple):
    query: Query
    sources: list[Any]
    norms: Callable[[], list[float]]


class QueryReview:
    """A watched step reads from a device once: before its backward pass, when a loss that is not finite can
    still be traced through the saved tensors. The norms of its gradients come with the next step's read.
    """

    def __init__(
        self,
        context: Context,
        values: Values,
        gradients: Gradients,
        rebuilder: Rebuilder,
        writer: QueryWriter,
    ) -> None:
        self._context = context
        self._review = context.recording.review
        self._values = values
        self._gradients = gradients
        self._rebuilder = rebuilder
        self._writer = writer
        self._late: _Late | None = None
        self._skipped = SkippedLosses(context, values, rebuilder)
        self._skipped.install()

    def ended(self, query: Query, result: Any) -> bool:
        """Returns whether the query was kept."""
        self._skipped.pass_ended(query)
        sources = self._sources(query)
        if query.is_recorded:
            return self._recorded(query, sources, result)
        tensors = query.gradients_in(result) if query.named else list(map(self._gradients.of, sources))
        if not query.named:  # a hook or a wrapper has taken those away, and the optimizer will show them
            there = [index for index, each in enumerate(tensors) if each is not None]
            sources, tensors = [sources[index] for index in there], [tensors[index] for index in there]
        fetch = norms(tensors)
        if self._can_wait(query, tensors):
            query.place = query.place.left_behind()
            self._late = _Late(query, sources, fetch)
            return False
        states = healths(tensors, fetch())
        for source, tensor, state in () if query.named else zip(sources, tensors, states):
            self._gradients.learn(source, tensor, state, None, False)
        if not self._keeps(query, sources, states, fetch()):
            return False
        if Health.NON_FINITE in states:
            self._find_origin(query)
        readings = [measure_gradient(tensor, roughly=True) for tensor in tensors]
        self._writer.write(query, sources, list(map(self._gradients.whole, sources, readings)), result)
        return True

    def raised(self, query: Query, error: BaseException) -> None:
        """All that is known is which sources the graph leads to."""
        self._skipped.pass_ended(query)
        sources = self._sources(query)
        reached = [id(each) in query.leaves or grad_fn(each) in query.graph for each in sources]
        self._writer.write(query, sources, [() if each else None for each in reached], error=error)

    def note_totals(self, query: Query, kept: bool) -> None:
        """Gives the history each `.grad` after a recorded `backward()`, since a watched one shows no more.

        It is not what the pass sent where passes add up, or where ranks average as the pass ends.
        """
        if not query.sent or self._review.overflowed:
            return
        cleared, grads = set(map(id, query.cleared)), {}
        for source in self._sources(query):
            leaf = self._values.leaves.get(source)
            if leaf is not None and leaf.variable in query.sent and id(source) not in cleared:
                grads[leaf.variable] = self._gradients.of(source)
        totals = {
            variable: norm
            for variable, norm in zip(grads, norms(list(grads.values()))())
            if 0 < norm < math.inf and not math.isclose(norm, query.sent[variable], rel_tol=_SAME_NORM)
        }
        scale, recording = query.loss_scale(), self._context.recording
        unscaled = {variable: norm / scale for variable, norm in (query.sent | totals).items()}
        self._review.saw_norms(query.place.frame, query.step, unscaled)
        if kept and totals:
            number = recording.writer.counts[events.Query] - 1
            recording.emit(GradientTotals(number, list(totals), [rounded(unscaled[each]) for each in totals]))

    def catch_up(self) -> None:
        """Reviews the pass whose norms were left on a device."""
        late, self._late = self._late, None
        if late is None:
            return
        query, sources, found = late.query, late.sources, late.norms()
        states = [_health_by_norm(norm) for norm in found]
        for source, state in zip(sources, states):
            self._gradients.learn(source, None, state, None, False)
        if not self._keeps(query, sources, states, found):
            return
        if Health.NON_FINITE not in states:  # its gradients are gone, so the next pass has to show the change
            self._review.keep_next(query.place.frame)
            return
        self._find_origin(query)
        spoilt = [index for index, state in enumerate(states) if state is Health.NON_FINITE]
        readings = [from_norm(sources[index].numel(), found[index]) for index in spoilt]
        self._writer.write(query, [sources[index] for index in spoilt], list(readings))
        self._context.recording.flush()

    def _sources(self, query: Query) -> list[Any]:
        return query.inputs if query.named else sorted(query.leaves.values(), key=self._values.age)

    def _can_wait(self, query: Query, tensors: list[Any]) -> bool:
        if query.named or query.measured is not None or query.keeps_graph or query.loss() is None:
            return False
        if not tensors or is_at_hand(tensors[0]) or self._review.is_due(query.place.frame):
            return False
        # Of any other, the quick norm is not taken or may overflow, which only a second look would show.
        return all(each.dtype in _WIDE_RANGE and each.layout is torch.strided for each in tensors)

    def _recorded(self, query: Query, sources: list[Any], result: Any) -> bool:
        assert query.measured is not None
        readings: list[Reading | None]
        if query.named:
            readings = [measure_gradient(gradient) for gradient in query.gradients_in(result)]
        else:
            roots = set(map(id, query.targets))  # a leaf that is the target gets just its seed
            readings = [
                measure_gradient(each.grad) if id(each) in roots else query.measured.received(each)
                for each in sources
            ]
        states = list(map(health_of, readings))
        cleared = set(map(id, query.cleared))
        for source, reading, state in () if query.named else zip(sources, readings, states):
            self._gradients.learn(source, self._gradients.of(source), state, reading, id(source) in cleared)
        if not self._keeps(query, sources, states, list(map(_norm_in, readings))):
            return False
        self._writer.write(query, sources, readings, result)
        return True

    def _keeps(self, query: Query, sources: list[Any], states: list[Health], found: list[float]) -> bool:
        has_optimizer, leaves = self._context.schedule.expects_optimizer, self._values.leaves
        reviewed, by_variable = {}, {}
        for index, (source, state, norm) in enumerate(zip(sources, states, found)):
            leaf = leaves.get(source)
            lasting = leaf is not None and (leaf.held or not has_optimizer)
            if query.named or lasting or state is Health.NON_FINITE:
                reviewed[index if query.named else id(source)] = state
            if leaf is not None and leaf.variable is not None and _is_true_norm(norm, state):
                by_variable[leaf.variable] = norm
        if query.is_recorded and not query.named:
            query.sent, by_variable = by_variable, {}  # see `note_totals`
        is_spoilt = Health.NON_FINITE in states
        needs_no_read = query.loss() is not None or all(map(is_at_hand, query.targets))
        return self._review.keeps_pass(
            Pass(
                query.place.frame,
                query.place.frame,
                query.step,
                reviewed,
                by_variable,
                query.unscaled_loss(),
                query.has_finite_targets() if needs_no_read or is_spoilt else True,
                query.loss_scale(),
                _overflowed_half(query) if is_spoilt else None,
            )
        )

    def _find_origin(self, query: Query) -> None:
        """In a watched pass on a device, whose sentries could not raise the alarm in time."""
        culprit = query.sentries.culprit() if query.sentries and query.measured is None else None
        if query.sentries is None or culprit is None:
            return
        if self._rebuilder.rebuild(query.graph, query.place, query.step, query.sentries.kept):
            query.look_up_targets(self._values)
            query.moment = self._context.recording.now
            nodes = self._values.tags.visit(query.graph)
            query.measured = BackwardPass(self._context, self._values, wants_all=False)
            query.measured.assume_earlier_steps(nodes)
            query.measured.note_sent(nodes[culprit[0]], culprit[1])


def _overflowed_half(query: Query) -> bool | None:
    """None if it cannot be told."""
    if query.measured is None:
        return None if any(map(may_compute_in_half, query.graph)) else False
    verdict = query.measured.overflowed_half()
    return None if not verdict and any(map(private.is_compiled_node, query.graph)) else verdict


def _health_by_norm(norm: float) -> Health:
    return Health.NON_FINITE if not math.isfinite(norm) else Health.ALIVE if norm else Health.ZERO


def _is_true_norm(norm: float, state: Health) -> bool:
    """A quick norm may have overflowed or vanished, or may not have been taken at all."""
    return _health_by_norm(norm) is state


def _norm_in(reading: Reading | None) -> float:
    stats = None if reading is None else settled(reading)
    return 0.0 if not stats else math.nan if stats.nans or stats.infinities else stats.norm
