"""Decides whether a query that has ended is kept, and writes its record."""

from __future__ import annotations

import ast
from typing import Any

import torch

from .._core.frames import Place
from .._core.inspection import find_names
from .._core.stats import Health, Measurement, health_of
from .._core.writer import Record, clean
from .context import TAPE, Context
from .grad_mode import GradMode
from .graph import grad_fn
from .invocation import tensors_in
from .measure import describe, healths, measure_gradient, shape_of
from .module_paths import ModulePaths
from .optimizers import Optimizers
from .query import Query
from .values import Values

_FAULTS = {
    "modified_in_place": ("modified by an inplace operation",),
    "tape_used_up": ("backward through the graph a second time",),
    "no_gradient_rule": (
        "derivative for",
        "once_differentiable",
        "must implement either the backward",
        "no autograd formula was registered",
    ),
    "not_connected": ("does not require grad", "to not have been used in the graph"),
}


class QueryWriter:
    def __init__(
        self,
        context: Context,
        values: Values,
        paths: ModulePaths,
        optimizers: Optimizers,
        grad_mode: GradMode,
    ) -> None:
        self.poisoned = False  # the latest query gave a non-finite gradient, so the next one is no news
        self._context = context
        self._recording = context.recording
        self._values = values
        self._paths = paths
        self._optimizers = optimizers
        self._grad_mode = grad_mode
        self._rank: int | None = None

    def note_rank(self) -> bool:
        """Returns whether this process is one of several ranks."""
        distributed = torch.distributed
        if not distributed.is_available() or not distributed.is_initialized():
            return False
        if self._rank is None:
            self._rank = distributed.get_rank()
            self._recording.add("amend_run", rank=self._rank)
        return True

    def write(self, query: Query, result: Any, error: BaseException | None) -> bool:
        """Returns whether the query was kept."""
        sources = query.inputs if query.named else sorted(query.leaves.values(), key=self._values.age)
        gradients = self._measured_gradients(query, sources, result, error)
        if gradients is None:
            tensors = query.gradients_in(result) if query.named else [source.grad for source in sources]
            states = healths(tensors)
        else:
            states = [health_of(gradient) for gradient in gradients]
        if Health.NON_FINITE in states and self._is_scaler_probing(query):
            self._recording.notice("passes in which `GradScaler` tried too large a scale are left out")
            return False
        self.poisoned = Health.NON_FINITE in states
        if not self._review(query, sources, states) and error is None:
            return False
        if gradients is None:
            gradients = [measure_gradient(tensor, roughly=True) for tensor in tensors]
        if query.measured is None:
            self._complete_cheap(query, error)
        self._add_record(query, sources, gradients, error)
        if query.named and error is None and self._context.window.full:
            self._add_results(query, result)
        query.written = True
        return True

    def _measured_gradients(
        self, query: Query, sources: list[Any], result: Any, error: BaseException | None
    ) -> list[Measurement | None] | None:
        """None outside the window, where gradients are measured only if the query is kept."""
        if error is not None:  # all that is known is which sources the graph leads to
            return [
                () if id(each) in query.leaves or grad_fn(each) in query.graph else None for each in sources
            ]
        if query.measured is None or query.sentries is not None:
            return None
        if query.named:
            return [measure_gradient(gradient) for gradient in query.gradients_in(result)]
        roots = {id(target): () for target in query.targets}
        return [query.measured.received.get(id(source), roots.get(id(source))) for source in sources]

    def _is_scaler_probing(self, query: Query) -> bool:
        """`GradScaler` finds its scale by overflowing float16 on purpose, and skips those steps."""
        overflowed = query.measured is None or query.measured.overflowed_half
        return bool(overflowed) and query.has_finite_targets() and self._optimizers.loss_scale() > 1

    def _review(self, query: Query, sources: list[Any], states: list[Health]) -> bool:
        window, leaves = self._context.window, self._values.leaves
        reviewed = {}
        for index, (source, state) in enumerate(zip(sources, states)):
            leaf = leaves.get(source)
            lasting = leaf is not None and (leaf.held or not window.expects_optimizer)
            if query.named or lasting or state is Health.NON_FINITE:
                reviewed[index if query.named else id(source)] = state
        return window.review(("query", query.place.frame), reviewed)

    def _complete_cheap(self, query: Query, error: BaseException | None) -> None:
        """Adds what can still be known of a step whose ops were not recorded."""
        self._paths.refresh(query.place)
        self.note_rank()
        if error is not None:
            self._explain_grad_mode(query)
        query.moment = self._recording.now

    def _explain_grad_mode(self, query: Query) -> None:
        place = self._grad_mode.left_off_at
        if place is None or torch.is_grad_enabled() or query.graph or not query.targets:
            return
        self._recording.add("pause", tape=TAPE, call="torch.set_grad_enabled", frame=place.frame)
        held = [self._values.current(each, place) for each, leaf in self._values.leaves.items() if leaf.held]
        edges = [{"from": entry.value, "inferred": True} for entry in held]
        self._values.add_op("unrecorded ops", held, edges, query.targets, place, heard=False)
        query.look_up_targets(self._values)

    def _add_record(
        self,
        query: Query,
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
        if targets and not self._context.window.full:
            self._name_targets(query)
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

    def _name_targets(self, query: Query) -> None:
        """Outside the window, no assignment was seen."""
        found = find_names(set(map(id, query.targets)), query.place)
        for tensor, entry in zip(query.targets, query.target_entries):
            if id(tensor) in found:
                self._recording.names.name_value(entry.value, found[id(tensor)])

    def _source_value(self, query: Query, source: Any) -> int:
        entry = self._values.entries.get(source)
        if entry is not None and not query.target_entries:  # any version serves to name the variable
            return entry.value
        if not query.target_entries and grad_fn(source) is not None:
            _, (value,) = self._context.node("tensor", [], [describe(source)], query.place, role="constant")
            return value
        return self._values.current(source, query.place).value

    def _error(self, query: Query, error: BaseException) -> Record:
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

    def _add_results(self, query: Query, result: Any) -> None:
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


def _spelling_of_inputs(place: Place) -> str | None:
    """`x[:, 0]` in `grad(y, x[:, 0])`. A plain name is no better than the value's own."""
    call = place.node
    if not isinstance(call, ast.Call) or place.called_name != "grad":
        return None
    given = [*call.args[1:2], *(keyword.value for keyword in call.keywords if keyword.arg == "inputs")]
    return clean(ast.unparse(given[0]), 200) if given and isinstance(given[0], ast.Subscript) else None
