"""What is learnt while a graph is traced: where each op comes from, and what happened between ops."""

from __future__ import annotations

from dataclasses import dataclass, field
from types import FunctionType, MethodType
from typing import Any, NamedTuple

import tensorflow as tf

from .._core.frames import NOWHERE, Place, Site
from .._core.python_reads import ReadFinder, class_attribute
from . import private
from .backward import Question
from .optimizer_settings import Optimizer
from .private import EagerTensor
from .recorder import Recorder
from .tensors import handle_of, is_variable
from .thread_state import Hiding, Scope

NO_OP = -1
_CALLED = {
    "PartitionedCall": ["f"],
    "If": ["else_branch", "then_branch"],
    "While": ["cond", "body"],
    "ScanDataset": ["f"],
}
_ATTRIBUTE = "_whygrad_notes"


class Origin(NamedTuple):
    sites: list[Site]  # inside the function, innermost first
    scope: Scope | None
    hiding: Hiding | None


class CustomFunction(NamedTuple):
    function: Any
    start: int  # the id of the last op before its own
    results: int
    arguments: int


@dataclass(eq=False)
class TracedTape:
    persistent: bool
    watches_variables: bool


class TapeEvent(NamedTuple):
    tape: TracedTape
    action: str  # `create`, `open`, `close`, `watch`, `stop_recording` or `reset`
    tensors: list[Any]


class QueryEvent(NamedTuple):
    tape: TracedTape | None  # None for `tf.gradients`
    question: Question
    results: list[Any]
    error: Exception | None
    names: list[str | None]  # of the sources
    key: object  # the same for the same query in another tracing; None for one that TensorFlow makes
    switches: int  # of `trainable`, so far


class OptimizerEvent(NamedTuple):
    optimizer: Optimizer
    gradients: list[Any]
    handles: list[Any]
    rate: Any = None  # what it got from its schedule, if it has one


Event = TapeEvent | QueryEvent | OptimizerEvent


@dataclass
class GraphNotes:
    """The first three say where its tracing began. A graph that was loaded has only empty notes."""

    place: Place = NOWHERE
    scope: Scope | None = None
    hiding: Hiding | None = None
    origins: dict[int, Origin] = field(default_factory=dict)  # by op id
    events: dict[int, list[tuple[Origin, Event]]] = field(default_factory=dict)  # by the op before them
    custom_functions: dict[int, CustomFunction] = field(default_factory=dict)
    rules: dict[int, Any] = field(default_factory=dict)  # the graph of each custom gradient
    taps: dict[int, list[Any]] = field(default_factory=dict)  # handles that keep an op's latest outputs
    finder: ReadFinder | None = None  # has the Python values that its tracing read
    is_one_op: bool = False  # it cannot be replayed

    @property
    def last_op(self) -> int:
        return next(reversed(self.origins), NO_OP)


def notes_on(graph: Any) -> GraphNotes:
    notes: GraphNotes | None = getattr(graph, _ATTRIBUTE, None)
    if notes is None:
        notes = GraphNotes()
        setattr(graph, _ATTRIBUTE, notes)
    return notes


def begin(recorder: Recorder, graph: Any) -> None:
    place = recorder.recording.frames.here().left_behind()
    setattr(
        graph,
        _ATTRIBUTE,
        GraphNotes(
            place, recorder.thread.scope, recorder.thread.hiding, finder=recorder.frozen_values.new_finder()
        ),
    )


def origin_now(recorder: Recorder, notes: GraphNotes) -> Origin:
    """Relative to the start of the tracing, since later calls come from other places."""
    thread = recorder.thread
    if thread.hiding is not None and thread.hiding is not notes.hiding:
        return Origin([], notes.scope, thread.hiding)
    place = recorder.recording.frames.here()
    sites = inner_sites(notes, place)
    if notes.finder is not None:
        recorder.frozen_values.tracing(notes.finder, place, len(sites))
    return Origin(sites, thread.scope, None)


def note_callable(recorder: Recorder, callee: Any) -> None:
    """The framework calls this function of the program's while it traces, and the function may make no op."""
    finder = notes_on(tf.compat.v1.get_default_graph()).finder
    if finder is not None:
        finder.search_callable(callee, recorder.recording.frames.here().sites)


def note_method(recorder: Recorder, owner: Any, name: str) -> None:
    if type(method := class_attribute(owner, name)) is FunctionType:
        note_callable(recorder, MethodType(method, owner))


def inner_sites(notes: GraphNotes, place: Place) -> list[Site]:
    sites = list(place.sites)
    for outer in reversed(notes.place.sites):
        if not sites or sites[-1] is not outer:
            break
        sites.pop()
    return sites


def add_event(recorder: Recorder, event: Event) -> None:
    notes = notes_on(tf.compat.v1.get_default_graph())
    origin = origin_now(recorder, notes)
    if origin.hiding is None:
        notes.events.setdefault(notes.last_op, []).append((origin, event))


def operands(recorder: Recorder, things: list[Any]) -> list[Any]:
    """Tensors as they are, and variables as their handles."""
    for variable in filter(is_variable, things):
        if isinstance(handle_of(variable), EagerTensor):
            recorder.values.variable(variable)
    return [handle_of(each) if is_variable(each) else each for each in things]


def captured_from_outside(graph: Any) -> tuple[list[Any], list[Any]]:
    """The graph's inputs that stand for eager tensors and variables, and those. It may be unfinished."""
    inputs, tensors = [], []
    for outer, inner in getattr(graph, "captures", ()):
        while outer is not None and not isinstance(outer, EagerTensor):
            captures = getattr(outer.graph, "captures", ())
            outer = next((source for source, each in captures if each is outer), None)
        if outer is not None:
            inputs.append(inner)
            tensors.append(outer)
    return inputs, tensors


def control_kind(op: Any) -> str:
    return str(op.type).removeprefix("Stateless").removeprefix("Stateful")


def called_graphs(op: Any) -> list[Any]:
    """The graphs that a call, a conditional or a loop runs. A conditional's first input picks one."""
    kind = control_kind(op)
    functions = op.get_attr("branches") if kind == "Case" else map(op.get_attr, _CALLED.get(kind, []))
    return [private.graph_named(op.graph, each.name) for each in functions]
