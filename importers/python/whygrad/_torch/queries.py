"""Records `backward()` and `autograd.grad`."""

from __future__ import annotations

import ast
import collections.abc
import functools
import inspect
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

import torch

from .._core.frames import Place
from .._core.stats import Health, Measurement, health_of
from .._core.writer import Record, clean
from .backward_pass import BackwardPass
from .context import TAPE, Context, is_transformed
from .grad_mode import GradMode
from .gradient_check import Unsafe
from .graph import grad_fn, leaf_of, walk
from .invocation import tensors_in
from .measure import describe, healths, is_finite, measure, shape_of
from .modules import Modules
from .optimizers import Optimizers
from .rebuild import Graph, Rebuilder, Sentries
from .values import Entry, Values

_MAX_ERRORS = 200  # a loop may catch one in every step
_FAULTS = {
    "modified_in_place": ("modified by an inplace operation",),
    "tape_used_up": ("backward through the graph a second time",),
    "no_gradient_rule": ("derivative for", "once_differentiable", "must implement either the backward"),
    "not_connected": ("does not require grad", "to not have been used in the graph"),
}


class _Query:
    """One call, from its arguments to its record."""

    def __init__(self, named: bool, arguments: dict[str, Any], place: Place, moment: int) -> None:
        self.named = named
        self.arguments = arguments
        self.place = place
        self.moment = moment
        self.targets = tensors_in(arguments.get("outputs" if named else "tensors"))
        self.inputs = tensors_in(arguments.get("inputs"))
        self.graph: Graph = walk(self.targets)
        self.leaves: dict[int, Any] = {}
        self.carried: list[Any] = []  # leaves whose gradients a step has used
        self.cleared: list[Any] = []  # leaves whose `.grad` will be just what this pass gives them
        self.target_entries: list[Entry] = []
        self.seed_entries: list[Entry] = []
        self.measured: BackwardPass | None = None
        self.sentries: Sentries | None = None
        self.written = False


class Queries:
    def __init__(
        self, context: Context, values: Values, modules: Modules, optimizers: Optimizers, grad_mode: GradMode
    ) -> None:
        self._context = context
        self._recording = context.recording
        self._values = values
        self._modules = modules
        self._optimizers = optimizers
        self._grad_mode = grad_mode
        self._rebuilder = Rebuilder(context, values)
        self._running: _Query | None = None  # not per thread: a device's thread runs the backward pass
        self._poisoned = False  # the latest query gave a non-finite gradient, so the next one is no news
        self._errors = 0
        self._rank: int | None = None

    def install(self) -> None:
        patches = self._recording.patches
        patches.wrap(torch.autograd, "backward", lambda original: self._wrap(original, named=False))
        patches.wrap(torch.autograd, "grad", lambda original: self._wrap(original, named=True))
        patches.wrap(torch.Tensor, "backward", self._wrap_method)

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
                raise Unsafe("it calls `backward()`")
            if context.checking or self._recording.closed or context.in_worker:
                return original(*args, **kwargs)
            if is_transformed():
                self._note_unseen()
                return original(*args, **kwargs)
            if _is_self_test(sys._getframe(1)):
                with context.lifted():
                    return original(*args, **kwargs)
            arguments = dict(zip(names, args)) | kwargs
            if isinstance(arguments.get("inputs"), collections.abc.Iterator):  # such as `parameters()`
                arguments["inputs"] = tuple(arguments["inputs"])
                args, kwargs = (), arguments
            with context.lifted():
                if self._running is None:
                    return self._run(named, arguments, lambda: original(*args, **kwargs))
                if not named:
                    with context.inside():
                        self._join(self._running, tensors_in(arguments.get("tensors")))
                return original(*args, **kwargs)

        return differentiate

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
        self._running = query
        try:
            result = call()
        except BaseException as error:
            self._end(query, None, error)
            raise
        kept = self._end(query, result, None)
        self._recording.query_ended(query.place.frame, kept)
        return result

    def _begin(self, named: bool, arguments: dict[str, Any]) -> _Query:
        context = self._context
        self._optimizers.forget_failed_steps()
        place = context.here()
        query = _Query(named, arguments, place, self._recording.now)
        self._add_leaves(query, query.graph, query.targets)
        if context.window.full:
            self._modules.refresh_names(place)
        elif all(is_finite(target.detach()) for target in query.targets) or not self._rebuild(query):
            query.sentries = Sentries(context, query.graph, functools.partial(self._take_over, query))
            return query

        self._look_up_targets(query)
        for source in query.inputs:
            self._values.current(source, place)
        query.moment = self._recording.now
        nodes = self._values.tags.visit(query.graph)
        query.measured = BackwardPass(context, self._values, wants_all=not query.inputs)
        query.measured.watch(nodes)
        if context.window.full:
            self._rebuilder.remember(place, nodes)
        if not named and self._note_rank():
            # A rank that waits for another at the end of the pass may be killed there, so write before that.
            engine = torch.autograd.Variable._execution_engine
            query.measured.on_start = lambda: engine.queue_callback(lambda: self._write_early(query))
        elif not named:
            query.cleared = [leaf for leaf in query.leaves.values() if _is_cleared(leaf)]
        return query

    def _rebuild(self, query: _Query) -> bool:
        return not self._poisoned and self._rebuilder.rebuild(query.graph, query.place)

    def _take_over(self, query: _Query, node: Any, sent: Any, received: Any) -> None:
        if self._optimizers.loss_scale() <= 1 and self._rebuild(query):
            self._look_up_targets(query)
            query.moment = self._recording.now
            query.measured = BackwardPass(self._context, self._values, wants_all=False)
            query.measured.take_over(self._values.tags.visit(query.graph), node, sent, received)

    def _look_up_targets(self, query: _Query) -> None:
        seeds = tensors_in(query.arguments.get("grad_outputs" if query.named else "grad_tensors"))
        query.target_entries = [self._values.read(target, query.place) for target in query.targets]
        if len(seeds) == len(query.targets):
            query.seed_entries = [self._values.read(seed, query.place) for seed in seeds]

    def _add_leaves(self, query: _Query, graph: Graph, roots: list[Any]) -> None:
        leaves = [leaf for node, edges in graph.items() if not edges and (leaf := leaf_of(node)) is not None]
        leaves += [root for root in roots if root.requires_grad and grad_fn(root) is None]
        if query.inputs:
            wanted = set(map(id, query.inputs))
            leaves = [leaf for leaf in leaves if id(leaf) in wanted]
        if graph is not query.graph:  # a checkpoint's own copies of its inputs are of no interest
            leaves = [leaf for leaf in leaves if self._values.leaves.get(leaf)]
        query.leaves |= {id(leaf): leaf for leaf in reversed(leaves)}
        if not query.named:
            query.carried += self._values.staleness.before_pass(leaves)

    def _join(self, query: _Query, targets: list[Any]) -> None:
        """A reentrant checkpoint starts a pass inside the pass."""
        graph = walk(targets)
        query.cleared.clear()
        if not query.graph.keys() & graph.keys() - {node for node, edges in graph.items() if not edges}:
            self._add_leaves(query, graph, [])
            if query.measured is not None:
                query.measured.watch(self._values.tags.visit(graph))

    def _note_rank(self) -> bool:
        distributed = torch.distributed
        if not distributed.is_available() or not distributed.is_initialized():
            return False
        if self._rank is None:
            self._rank = distributed.get_rank()
            self._recording.add("amend_run", rank=self._rank)
        return True

    def _write_early(self, query: _Query) -> None:
        with self._context.inside():
            self._write(query, None, None)
            self._recording.flush()

    def _end(self, query: _Query, result: Any, error: BaseException | None) -> bool:
        self._running = None
        kept = False
        with self._context.inside():
            for hooks in (query.measured, query.sentries):
                if hooks is not None:
                    hooks.finish()
            if query.named:
                self._values.staleness.named_queries += 1
            else:
                self._values.staleness.after_pass(list(query.leaves.values()), query.carried)
            received = query.measured.received if query.measured and self._context.window.full else {}
            self._values.fresh_gradients = {
                id(leaf): (id(leaf.grad), received[id(leaf)])
                for leaf in query.cleared
                if id(leaf) in received
            }
            self._errors += error is not None
            if error is None or (isinstance(error, Exception) and self._errors <= _MAX_ERRORS):
                kept = query.written or self._write(query, result, error)
            if error is not None:
                self._context.window.reopen("error")
                self._recording.flush()
        if query.measured is not None and error is None:
            for op, incoming in query.measured.checks.items():
                with self._context.inside():
                    if op.check is not None:
                        op.check(incoming)
        return kept

    def _write(self, query: _Query, result: Any, error: BaseException | None) -> bool:
        """Returns whether the query was kept."""
        sources = query.inputs if query.named else sorted(query.leaves.values(), key=self._values.age)
        gradients = self._measured_gradients(query, sources, result, error)
        if gradients is None:
            tensors = list(result) if query.named else [source.grad for source in sources]
            states = healths(tensors)
        else:
            states = [health_of(gradient) for gradient in gradients]
        if Health.NON_FINITE in states and self._is_scaler_probing(query):
            self._recording.notice("passes in which `GradScaler` tried too large a scale are left out")
            return False
        self._poisoned = Health.NON_FINITE in states
        if not self._review(query, sources, states) and error is None:
            return False
        if gradients is None:
            gradients = [None if tensor is None else measure(tensor, roughly=True) for tensor in tensors]
        if query.measured is None:
            self._complete_cheap(query, error)
        self._add_record(query, sources, gradients, error)
        if query.named and error is None and self._context.window.full:
            self._add_results(query, result)
        query.written = True
        return True

    def _measured_gradients(
        self, query: _Query, sources: list[Any], result: Any, error: BaseException | None
    ) -> list[Measurement | None] | None:
        """None outside the window, where gradients are measured only if the query is kept."""
        if error is not None:  # all that is known is which sources the graph leads to
            return [
                () if id(each) in query.leaves or grad_fn(each) in query.graph else None for each in sources
            ]
        if query.measured is None or query.sentries is not None:
            return None
        if query.named:
            return [None if gradient is None else measure(gradient) for gradient in result[: len(sources)]]
        roots = {id(target): () for target in query.targets}
        return [query.measured.received.get(id(source), roots.get(id(source))) for source in sources]

    def _is_scaler_probing(self, query: _Query) -> bool:
        """`GradScaler` finds its scale by overflowing float16 on purpose, and skips those steps."""
        overflowed = query.measured is None or query.measured.overflowed_half
        finite = all(is_finite(target.detach()) for target in query.targets)
        return bool(overflowed) and finite and self._optimizers.loss_scale() > 1

    def _review(self, query: _Query, sources: list[Any], states: list[Health]) -> bool:
        window, leaves = self._context.window, self._values.leaves
        reviewed = {}
        for index, (source, state) in enumerate(zip(sources, states)):
            leaf = leaves.get(source)
            lasting = leaf is not None and (leaf.held or not window.expects_optimizer)
            if query.named or lasting or state is Health.NON_FINITE:
                reviewed[index if query.named else id(source)] = state
        return window.review(("query", query.place.frame), reviewed)

    def _complete_cheap(self, query: _Query, error: BaseException | None) -> None:
        """Adds what can still be known of a step whose ops were not recorded."""
        self._modules.refresh_names(query.place)
        self._note_rank()
        if error is not None:
            self._explain_grad_mode(query)
        query.moment = self._recording.now

    def _explain_grad_mode(self, query: _Query) -> None:
        place = self._grad_mode.left_off_at
        if place is None or torch.is_grad_enabled() or query.graph or not query.targets:
            return
        self._recording.add("pause", tape=TAPE, call="torch.set_grad_enabled", frame=place.frame)
        held = [self._values.current(each, place) for each, leaf in self._values.leaves.items() if leaf.held]
        edges = [{"from": entry.value, "inferred": True} for entry in held]
        self._values.add_op("unrecorded ops", held, edges, query.targets, place, heard=False)
        self._look_up_targets(query)

    def _add_record(
        self,
        query: _Query,
        sources: list[Any],
        gradients: list[Measurement | None],
        error: BaseException | None,
    ) -> None:
        rows: list[Record] = []
        for source, gradient in zip(sources, gradients):
            row = {"value": self._source_value(query, source), "gradient": gradient}
            rows.append(row if gradient is None else row | {"gradient_shape": shape_of(source)})
        if len(rows) == 1 and query.named:
            rows[0]["name"] = _spelling_of_inputs(query.place)
        targets = [entry.value for entry in query.target_entries]
        if not query.named:
            self._context.latest_targets = targets
        self._recording.add(
            "query",
            kind="named" if query.named else "backward",
            tape=TAPE,
            frame=query.place.frame,
            moment=query.moment if query.target_entries else None,
            step=self._context.window.round,
            zero_filled=bool(query.arguments.get("materialize_grads")) or None,
            allows_unused=bool(query.arguments.get("allow_unused")) or None,
            targets=targets,
            seeds=[entry.value for entry in query.seed_entries] or None,
            sources=rows,
            steps=query.measured.records() if query.measured else None,
            error=None if error is None else self._error(query, error),
        )

    def _source_value(self, query: _Query, source: Any) -> int:
        entry = self._values.entries.get(source)
        if entry is not None and not query.target_entries:  # any version serves to name the variable
            return entry.value
        if not query.target_entries and grad_fn(source) is not None:
            return self._context.node("tensor", [], [describe(source)], query.place, role="constant")[1][0]
        return self._values.current(source, query.place).value

    def _error(self, query: _Query, error: BaseException) -> Record:
        message = str(error)
        fault = next(
            (name for name, signs in _FAULTS.items() if any(sign in message for sign in signs)), None
        )
        node = None
        if query.measured is not None and query.measured.running is not None and fault != "not_connected":
            failed, op = query.measured.running
            node = self._values.tags.origin(failed) if fault == "no_gradient_rule" else None
            node = op.node if node is None and op is not None else node
        return {"type": type(error).__name__, "message": clean(message), "fault": fault, "node": node}

    def _add_results(self, query: _Query, result: Any) -> None:
        # A gradient may be the seed itself, handed through.
        fresh = {id(each): each for each in tensors_in(result) if self._values.entries.get(each) is None}
        if fresh:
            self._values.add_summary(
                "grad",
                query.target_entries + query.seed_entries,
                list(fresh.values()),
                query.place,
                heard=bool(query.arguments.get("create_graph")),
                role="gradient",
                call="torch.autograd.grad",
            )
            self._recording.links.made_tensor(query.place)


def _is_self_test(caller: FrameType) -> bool:
    """After its comparison, `gradcheck` feeds in zero and undefined gradients on purpose."""
    in_gradcheck = caller.f_globals.get("__name__") == "torch.autograd.gradcheck"
    return in_gradcheck and caller.f_code.co_name.startswith(("_test_", "check_undefined"))


def _is_cleared(leaf: Any) -> bool:
    return leaf.grad is None and not getattr(leaf, "_post_accumulate_grad_hooks", None)


def _spelling_of_inputs(place: Place) -> str | None:
    """`x[:, 0]` in `grad(y, x[:, 0])`. A plain name is no better than the value's own."""
    call = place.sites[0].node if place.sites else None
    if not isinstance(call, ast.Call) or (place.sites[0].callee or "").rpartition(".")[2] != "grad":
        return None
    given = [*call.args[1:2], *(keyword.value for keyword in call.keywords if keyword.arg == "inputs")]
    return clean(ast.unparse(given[0]), 200) if given and isinstance(given[0], ast.Subscript) else None
