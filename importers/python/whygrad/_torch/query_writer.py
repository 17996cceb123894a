"""Writes a query that is kept."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from typing import Any

import torch

from .._core import events
from .._core.frames import Place
from .._core.inspection import find_names
from .._core.stats import Reading
from .context import TAPE, Context
from .framework import query_fault
from .grad_mode import GradMode
from .graph import grad_fn
from .invocation import tensors_in
from .measure import describe, measure
from .module_paths import ModulePaths
from .query import Query
from .values import Values


class QueryWriter:
    def __init__(self, context: Context, values: Values, paths: ModulePaths, grad_mode: GradMode) -> None:
        self._context = context
        self._recording = context.recording
        self._values = values
        self._paths = paths
        self._grad_mode = grad_mode

    def write(
        self,
        query: Query,
        sources: list[Any],
        gradients: Sequence[Reading | None],
        result: Any = None,
        error: BaseException | None = None,
    ) -> None:
        if query.measured is None:
            self._paths.refresh(query.place)
            if error is not None:
                self._explain_grad_mode(query)
        self._emit(query, sources, gradients, error)
        if query.named and error is None and self._context.schedule.full:
            self._add_results(query, result)

    def _explain_grad_mode(self, query: Query) -> None:
        place = self._grad_mode.left_off_at
        if place is None or torch.is_grad_enabled() or query.graph or not query.targets:
            return
        self._recording.emit(events.Pause(TAPE, "torch.set_grad_enabled", place.frame))
        held = [self._values.current(each, place) for each, leaf in self._values.leaves.items() if leaf.held]
        edges = [events.Link(entry.value, inferred=True) for entry in held]
        self._values.add_op("unrecorded ops", held, edges, query.targets, place, on_tape=False)
        query.look_up_targets(self._values)

    def _emit(
        self,
        query: Query,
        sources: list[Any],
        gradients: Sequence[Reading | None],
        error: BaseException | None,
    ) -> None:
        rows = [
            events.Source(
                self._source_value(query, source),
                each,
                None if each is None else self._values.shape_of(source),
            )
            for source, each in zip(sources, gradients)
        ]
        if len(rows) == 1 and query.named:
            rows[0].name = _spelling_of_inputs(query.place)
        targets = [entry.value for entry in query.target_entries]
        is_full = self._context.schedule.full and query.is_recorded
        if targets and not is_full:
            self._name_targets(query)
        if not query.named:
            self._values.latest_targets = targets
        if len(targets) == 1 and not query.named and query.place.called_name != "backward":
            self._recording.names.name_value(targets[0], "loss")  # of a library's training loop
        event = events.Query(
            query.step,
            query.place.frame,
            rows,
            kind="named" if query.named else "backward",
            tape=TAPE,
            moment=query.moment,
            targets=targets,
            seeds=[entry.value for entry in query.seed_entries] or None,
            steps=query.measured.records() if query.measured else None,
            error=None if error is None else self._error(query, error),
            zero_filled=bool(query.arguments.get("materialize_grads")),
            allows_unused=bool(query.arguments.get("allow_unused")),
            loss_scale=query.loss_scale(),
        )
        self._recording.emit_query(event, query.place.frame, op_by_op=is_full)

    def _name_targets(self, query: Query) -> None:
        """In a watched step, no assignment was seen."""
        found = find_names(set(map(id, query.targets)), query.place)
        for tensor, entry in zip(query.targets, query.target_entries):
            if id(tensor) in found:
                self._recording.names.name_value(entry.value, found[id(tensor)])

    def _source_value(self, query: Query, source: Any) -> int:
        entry = self._values.entries.get(source)
        if entry is not None and not query.target_entries:  # any version serves to name the variable
            return entry.value
        if not query.target_entries and grad_fn(source) is not None:
            described = describe(source, measure(source))
            _, (value,) = self._context.node("tensor", [], [described], query.place, role="constant")
            return value
        return self._values.current(source, query.place).value

    def _error(self, query: Query, error: BaseException) -> events.QueryError:
        fault = query_fault(error)
        node = None
        if query.measured is not None and query.measured.running is not None and fault != "not_connected":
            failed, op = query.measured.running
            node = self._values.tags.origin(failed) if fault == "no_gradient_rule" else None
            node = op.node if node is None and op is not None else node
        return self._recording.query_error(error, fault, node)

    def _add_results(self, query: Query, result: Any) -> None:
        # A gradient may be the seed itself, handed through.
        fresh = {id(each): each for each in tensors_in(result) if self._values.entries.get(each) is None}
        if fresh:
            self._values.add_summary(
                "grad",
                query.target_entries + query.seed_entries,
                list(fresh.values()),
                query.place,
                on_tape=bool(query.arguments.get("create_graph")),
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
    spelling = ast.unparse(given[0]) if given and isinstance(given[0], ast.Subscript) else ""
    return spelling if spelling and "'" not in spelling else None  # a string may be a secret
