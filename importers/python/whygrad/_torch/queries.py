"""Intercepts `backward()` and `autograd.grad`, and watches the pass that each one runs."""

from __future__ import annotations

import collections.abc
import functools
import inspect
import sys
import threading
from collections.abc import Callable
from typing import Any

import torch

from .._core.gradient_check import Skipped
from . import private
from .backward_pass import BackwardPass
from .context import Context
from .cuda_graphs import CudaGraphs
from .gradient_use import GradientUse
from .graph import Graph, grad_fn, may_compute_in_half
from .idle_loops import IdleLoops
from .invocation import tensors_in
from .loss_scale import LossScales
from .module_paths import ModulePaths
from .optimizers import Optimizers
from .query import Query
from .query_review import QueryReview
from .rebuild import Rebuilder
from .second_run import SecondRuns
from .sentries import Sentries
from .updates import Updates
from .values import Values

_MAX_ERRORS = 200  # a loop may catch one in every step


class Queries:
    def __init__(
        self,
        context: Context,
        values: Values,
        paths: ModulePaths,
        optimizers: Optimizers,
        idle_loops: IdleLoops,
        second_runs: SecondRuns,
        rebuilder: Rebuilder,
        review: QueryReview,
        use: GradientUse,
        updates: Updates,
    ) -> None:
        # Takes the targets, the sources and the call, when `torch.func.grad` asks.
        self.ask_for_transform: Callable[[Any, Any, Callable[[], Any]], Any] | None = None
        self._context = context
        self._recording = context.recording
        self._values = values
        self._paths = paths
        self._optimizers = optimizers
        self._idle_loops = idle_loops
        self._second_runs = second_runs
        self._scales = LossScales(context)
        self._cuda_graphs = CudaGraphs(context)
        self._rebuilder = rebuilder
        self._review = review
        self._use = use
        self._updates = updates
        self._running: dict[int, Query] = {}  # by the thread that asked; a device's thread may run the pass
        self._errors = 0

    def install(self) -> None:
        patches = self._recording.patches
        patches.wrap(torch.autograd, "backward", lambda original: self._wrap(original, named=False))
        patches.wrap(torch.autograd, "grad", lambda original: self._wrap(original, named=True))
        patches.wrap(torch.Tensor, "backward", self._wrap_method)
        self._scales.install()
        self._cuda_graphs.install()
        self._recording.before_close.append(self._catch_up)

    def _catch_up(self) -> None:
        with self._context.inside():
            self._review.catch_up()

    def run_named(self, arguments: dict[str, Any], call: Callable[[], Any]) -> Any:
        """Records a call as one of `autograd.grad` with these arguments."""
        with self._context.lifted():
            return call() if self._is_nested() else self._run(True, arguments, call)

    def _wrap_method(self, original: Callable[..., None]) -> Callable[..., None]:
        def backward(*args: Any, **kwargs: Any) -> None:
            with self._context.lifted():  # or the whole pass would run inside the mode's handler
                original(*args, **kwargs)

        return backward

    def _wrap(self, original: Callable[..., Any], named: bool) -> Callable[..., Any]:
        names = list(inspect.signature(original).parameters)

        def differentiate(*args: Any, **kwargs: Any) -> Any:
            context = self._context
            if context.checking and not named:
                raise Skipped("it calls `backward()`")
            if context.is_off:
                if not named:
                    self._cuda_graphs.note_backward()
                return original(*args, **kwargs)
            if self.ask_for_transform and private.is_asked_by_grad_transform(sys._getframe(1)):
                return self.ask_for_transform(args[0], args[1], lambda: original(*args, **kwargs))
            if context.is_transformed():
                self._note_unseen()
                return original(*args, **kwargs)
            if private.is_asked_by_self_test(sys._getframe(1)):
                with context.lifted():
                    return original(*args, **kwargs)
            arguments = dict(zip(names, args)) | kwargs
            if isinstance(arguments.get("inputs"), collections.abc.Iterator):  # such as `parameters()`
                arguments["inputs"] = tuple(arguments["inputs"])
                args, kwargs = (), arguments
            with context.lifted():
                if not self._is_nested():
                    return self._run(named, arguments, lambda: original(*args, **kwargs))
                if not named:
                    with context.inside():
                        if (outer := self._enclosing()) is not None:
                            self._join(outer, tensors_in(arguments.get("tensors")))
                return original(*args, **kwargs)

        return differentiate

    def _is_nested(self) -> bool:
        """Whether a backward pass is the caller, rather than another thread that trains on its own."""
        is_in_pass = private.current_backward_pass() != -1
        return threading.get_ident() in self._running or (is_in_pass and bool(self._running))

    def _enclosing(self) -> Query | None:
        running = self._running.copy()
        if threading.get_ident() in running:
            return running[threading.get_ident()]
        node = private.current_backward_node()
        return next((each for each in running.values() if len(running) == 1 or node in each.graph), None)

    def _note_unseen(self) -> None:
        with self._recording.guard:
            self._context.note_transform()
            if self._recording.writer.path is None:
                self._recording.flush()

    def _run(self, named: bool, arguments: dict[str, Any], call: Callable[[], Any]) -> Any:
        query = None
        with self._context.inside():
            query = self._begin(named, arguments)
        if query is None:
            return call()
        self._running[threading.get_ident()] = query
        try:
            result = call()
        except BaseException as error:
            self._end(query, None, error)
            raise
        kept = self._end(query, result, None)
        self._recording.query_ended(query.place.frame, kept)
        return result

    def _begin(self, named: bool, arguments: dict[str, Any]) -> Query:
        context, schedule = self._context, self._context.schedule
        self._optimizers.forget_failed_steps()
        self._idle_loops.end()
        place = context.here()
        query = Query(named, arguments, place, schedule.step_of(place.frame), self._values.tags)
        self._scales.find(query)
        self._review.catch_up()
        self._add_leaves(query, query.graph, query.targets)
        self._updates.pass_began(query)
        takes_hooks = not private.is_autograd_compiled()  # it would compile them too
        if schedule.full:
            self._paths.refresh(place)
        elif not takes_hooks:
            return query
        elif query.has_finite_targets() or not self._rebuild_for_loss(query):
            query.sentries = Sentries(context, query.graph, functools.partial(self._take_over, query))
            return query

        query.look_up_targets(self._values)
        for source in query.inputs:
            self._values.current(source, place)
        query.moment = self._recording.now
        if not takes_hooks:
            return query
        nodes = self._values.tags.visit(query.graph)
        query.measured = BackwardPass(context, self._values, wants_all=not query.inputs)
        query.measured.own(self._second_runs.watch(query.graph))
        query.measured.watch(nodes)
        if schedule.full:
            self._rebuilder.remember(place, nodes)
        if not named and self._recording.world_size() > 1:
            # A rank that waits for another at the end of the pass may be killed there, so write before that.
            query.measured.on_start = lambda: private.engine.queue_callback(lambda: self._write_early(query))
        elif not named:
            query.cleared = [leaf for leaf in query.leaves.values() if _is_cleared(leaf)]
        return query

    def _rebuild_for_loss(self, query: Query) -> bool:
        """A loss that stays NaN must not use up the few rebuilds."""
        is_news = self._recording.review.had_finite_loss(query.place.frame)
        return private.CAN_READ_SAVED_TENSORS and is_news and self._rebuild(query)

    def _rebuild(self, query: Query) -> bool:
        is_news = not self._recording.review.poisoned
        return is_news and self._rebuilder.rebuild(query.graph, query.place, query.step)

    def _take_over(self, query: Query, node: Any, sent: Any, received: Any) -> None:
        # There is room to rebuild only a few steps, and a scaler's overflows would use it up.
        may_be_overflow = query.loss_scale() > 1 and may_compute_in_half(node)
        if not may_be_overflow and self._rebuild(query):
            query.look_up_targets(self._values)
            query.moment = self._recording.now
            query.measured = BackwardPass(self._context, self._values, wants_all=False)
            query.measured.take_over(self._values.tags.visit(query.graph), node, sent, received)

    def _add_leaves(self, query: Query, graph: Graph, roots: list[Any]) -> None:
        leaves = self._values.tags.leaves(graph)
        leaves += [root for root in roots if root.requires_grad and grad_fn(root) is None]
        if query.inputs:
            wanted = set(map(id, query.inputs))
            leaves = [leaf for leaf in leaves if id(leaf) in wanted]
        if graph is not query.graph:  # a checkpoint's own copies of its inputs are of no interest
            leaves = [leaf for leaf in leaves if self._values.leaves.get(leaf)]
        query.leaves |= {id(leaf): leaf for leaf in reversed(leaves)}
        if not query.named:
            self._use.before_pass(query, leaves)

    def _join(self, query: Query, targets: list[Any]) -> None:
        """A reentrant checkpoint starts a pass inside the pass."""
        graph = self._values.tags.walk(targets)
        query.cleared.clear()
        is_watched = any(edges and node in query.graph for node, edges in graph.items())
        if not is_watched:
            self._add_leaves(query, graph, [])
            if query.measured is not None:
                query.measured.watch(self._values.tags.visit(graph))

    def _write_early(self, query: Query) -> None:
        with self._context.inside():
            query.kept = self._review.ended(query, None)
            self._recording.flush()

    def _end(self, query: Query, result: Any, error: BaseException | None) -> bool:
        """Returns whether the query was kept."""
        del self._running[threading.get_ident()]
        kept = False
        with self._context.inside():
            for hooks in (query.measured, query.sentries):
                if hooks is not None:
                    hooks.finish()
            if query.measured and query.sentries and error is None and not query.inputs:
                query.measured.assume_earlier_steps(self._values.tags.visit(query.graph))
            if error is None:
                kept = self._review.ended(query, result) if query.kept is None else query.kept
                self._review.note_totals(query, kept)
            else:
                self._errors += 1
                if isinstance(error, Exception) and self._errors <= _MAX_ERRORS and query.kept is None:
                    self._review.raised(query, error)
                self._context.schedule.reopen("error")
                self._recording.flush()
            self._use.after_pass(query, kept)
        if query.measured is not None and error is None:
            for op, incoming in query.measured.checks.items():
                with self._context.inside(waits_for_threads=True):
                    if op.check is not None:
                        op.check(incoming)
        return kept


def _is_cleared(leaf: Any) -> bool:
    return leaf.grad is None and not private.has_accumulation_hooks(leaf)
