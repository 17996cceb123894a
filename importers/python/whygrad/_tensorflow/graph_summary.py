"""What a call of a graph does, found once so that calls which are not replayed cost little."""

from __future__ import annotations

import collections
from dataclasses import dataclass, field
from typing import Any

from .._core.frames import Site
from .._core.python_reads import Read
from . import op_kinds, private
from .graph_notes import (
    NO_OP,
    Event,
    OptimizerEvent,
    Origin,
    QueryEvent,
    called_graphs,
    control_kind,
    notes_on,
)
from .optimizer_settings import Optimizer
from .tensors import is_handle

_ATTRIBUTE = "_whygrad_summary"


@dataclass
class GraphSummary:
    """It covers the graphs that this one calls, too."""

    query_lines: list[Site | None] = field(default_factory=list)  # None for the line of the call itself
    optimizers: list[Optimizer] = field(default_factory=list)
    python_tokens: set[bytes] = field(default_factory=set)
    sources: list[Any] = field(default_factory=list)  # of all its queries
    reads: list[Read] = field(default_factory=list)  # of Python values, while it was traced
    asks_after_a_step: bool = False  # then a query depends on what an optimizer did earlier in the call
    queries: int = 0
    switches: int = 0  # of `trainable`, when its last query was traced
    stepped: list[Any] = field(default_factory=list)  # the handles that its optimizers update
    reads_late: bool = False  # a variable may be read between the start of a backward pass and the step
    asks_the_graph: bool = False  # `tf.gradients`
    draws: bool = False  # from a generator whose state cannot be copied
    trains_in_a_loop: bool = False
    has_loops: bool = False  # then a call may be many steps, of which a replay shows few
    uses_xla: bool = False
    has_unseen_queries: bool = False  # it was traced before the recording began

    @property
    def done_with_at_query(self) -> list[Any]:
        """The variables whose old contents only the tape needs, once the backward pass begins."""
        return (
            self.stepped if self.queries == 1 and not self.reads_late and not self.asks_after_a_step else []
        )

    @property
    def stepped_once(self) -> list[Any]:
        """The handles whose change in a call is the work of one optimizer."""
        counts = collections.Counter(map(id, self.stepped))
        return [each for each in self.stepped if counts[id(each)] == 1]

    @property
    def trains(self) -> bool:
        return bool(self.query_lines or self.optimizers)


def summary_of(graph: Any) -> GraphSummary:
    summary: GraphSummary | None = getattr(graph, _ATTRIBUTE, None)
    if summary is None:
        summary = GraphSummary()
        _add_graph(summary, graph, None)
        summary.reads = list(dict.fromkeys(summary.reads))  # a function may be called many times
        setattr(graph, _ATTRIBUTE, summary)
    return summary


def _add_graph(summary: GraphSummary, graph: Any, line: Site | None) -> None:
    """`line` is the innermost line of the user's that calls the graph."""
    notes = notes_on(graph)
    if notes.finder is not None:
        summary.reads += notes.finder.reads
    _add_events(summary, notes.events.get(NO_OP, []), line)
    for op in graph.get_operations():
        origin = notes.origins.get(private.serial(op))
        if op.type in op_kinds.PYTHON_FUNCTIONS:
            summary.python_tokens.add(op.get_attr("token"))
        if origin is None:
            summary.has_unseen_queries |= "gradient_tape/" in op.name
        if origin is None or origin.hiding is None:
            _add_op(summary, op, origin.sites[0] if origin and origin.sites else line)
        _add_events(summary, notes.events.get(private.serial(op), []), line)


def _add_op(summary: GraphSummary, op: Any, line: Site | None) -> None:
    is_loop = control_kind(op) in ("While", "ScanDataset")
    summary.draws |= op.type.startswith(("Random", "TruncatedNormal", "Multinomial"))
    summary.has_loops |= is_loop
    is_before_step = summary.queries > 0 and not summary.optimizers
    summary.reads_late |= op_kinds.has_traced_rule(op) or (is_before_step and any(map(is_handle, op.inputs)))
    for called in called_graphs(op):
        summary.uses_xla |= private.XLA_ATTRIBUTE in op.node_def.attr and op.get_attr(private.XLA_ATTRIBUTE)
        _add_graph(summary, called, line)
        summary.trains_in_a_loop |= is_loop and summary_of(called).trains
        summary.asks_after_a_step |= is_loop and bool(summary_of(called).optimizers)


def _add_events(summary: GraphSummary, events: list[tuple[Origin, Event]], line: Site | None) -> None:
    for asked, event in events:
        if isinstance(event, QueryEvent):
            summary.asks_the_graph |= event.tape is None
            summary.asks_after_a_step |= bool(summary.optimizers)
            summary.queries += 1
            summary.switches = max(summary.switches, event.switches)
            summary.sources += event.question.sources
            if (asked_at := next(iter(asked.sites), line)) not in summary.query_lines:
                summary.query_lines.append(asked_at)
        elif isinstance(event, OptimizerEvent):
            summary.stepped += event.handles
            if event.optimizer not in summary.optimizers:
                summary.optimizers.append(event.optimizer)
