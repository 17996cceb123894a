"""When a replay can let go of each tensor, so that it needs about as much memory as the real call."""

from __future__ import annotations

import collections
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import tensorflow as tf

from . import custom_rules, op_kinds, private
from .graph_notes import NO_OP, Event, Origin, QueryEvent, TapeEvent, called_graphs, control_kind, notes_on
from .graph_summary import summary_of
from .recorder import Recorder

_ATTRIBUTE = "_whygrad_plans"


@dataclass
class Lifetimes:
    """Of the tensors of one graph, by their ids."""

    ending: dict[int, list[int]]  # by the op after which, and after whose events, they are not needed
    used: set[int]
    foreign: list[Any]  # tensors of the graphs around it, which an event or a custom gradient refers to


class Plan:
    """Which ops run in a replay of one function, and what they need."""

    def __init__(self, recorder: Recorder, graph: Any, differentiates: bool) -> None:
        # An optimizer's ops would need a copy of its slots, and would make another of every weight.
        self.runs_optimizers = summary_of(graph).asks_after_a_step
        self._recorder = recorder
        self._differentiates = differentiates
        self._lifetimes: dict[tuple[Any, int], Lifetimes] = {}

    def runs(self, origin: Origin | None) -> bool:
        return origin is None or origin.hiding is None or (origin.hiding.replayed and self.runs_optimizers)

    def lifetimes(self, graph: Any) -> Lifetimes:
        key = (graph, graph.version)  # TensorFlow adds ops to a graph when it differentiates it
        if key not in self._lifetimes:
            self._lifetimes[key] = self._find(graph)
        return self._lifetimes[key]

    def needed(self, graph: Any, arguments: list[Any]) -> list[Any]:
        """Those of a call's arguments that the replay reads."""
        used = self.lifetimes(graph).used
        return [argument for tensor, argument in zip(graph.inputs, arguments) if id(tensor) in used]

    def _find(self, graph: Any) -> Lifetimes:
        notes = notes_on(graph)
        last: dict[int, int] = {}
        used: dict[int, Any] = {}
        for op in [None, *graph.get_operations()]:
            number = NO_OP if op is None else private.serial(op)
            reads = [each for _, event in notes.events.get(number, ()) for each in _tensors_of(event)]
            if op is not None and self.runs(notes.origins.get(number)):
                reads += self._read_by(op)
                last.update(dict.fromkeys(map(id, op.outputs), number))
            used.update((id(each), each) for each in reads if tf.is_symbolic_tensor(each))
            last.update(dict.fromkeys(map(id, reads), number))
        ending = collections.defaultdict(list)
        for tensor, number in last.items():
            ending[number].append(tensor)
        foreign = [each for each in used.values() if each.graph is not graph]
        return Lifetimes(dict(ending), {*used, *map(id, getattr(graph, "outputs", ()))}, foreign)

    def _read_by(self, op: Any) -> list[Any]:
        called = called_graphs(op)
        reads = list(op.inputs)
        if control_kind(op) == "PartitionedCall" and not notes_on(called[0]).is_one_op:
            reads = self.needed(called[0], reads)
        reads += [tensor for graph in called for tensor in self.lifetimes(graph).foreign]
        if self._differentiates and op_kinds.has_traced_rule(op):
            reads += custom_rules.captures(self._recorder, op)
        return reads


def plan_for(recorder: Recorder, graph: Any, under_tape: bool) -> Plan:
    plans: dict[tuple[Recorder, bool], Plan] = getattr(graph, _ATTRIBUTE, {})
    setattr(graph, _ATTRIBUTE, plans)
    differentiates = under_tape or bool(summary_of(graph).query_lines)
    if (recorder, differentiates) not in plans:
        plans[recorder, differentiates] = Plan(recorder, graph, differentiates)
    return plans[recorder, differentiates]


def _tensors_of(event: Event) -> Iterator[Any]:
    if isinstance(event, TapeEvent):
        things = event.tensors
    elif isinstance(event, QueryEvent):
        things = [*event.question.targets, *event.question.sources, *event.question.seeds, *event.results]
    else:
        things = [*event.gradients, *event.handles]
    for thing in things:
        if isinstance(thing, tf.IndexedSlices):
            yield from (thing.values, thing.indices, thing.dense_shape)
        else:
            yield thing
