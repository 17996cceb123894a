"""What a recorder can say about a program. Each event is one record of docs/trace-format.md.

Ids are those that `Recording.emit` returned earlier. An event must not change once it has been emitted.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple, Protocol

from .stats import Reading

Flow = Literal[
    "differentiable",
    "shape_only",
    "data",
    "leaves_framework",
    "state_write",
    "stop_gradient",
    "non_differentiable",
    "unregistered",
]
Role = Literal["op", "constant", "variable", "write", "in_place", "host", "custom", "gradient"]
ScopeKind = Literal["function", "layer", "loop", "iteration", "backward"]
QueryFault = Literal["other", "no_gradient_rule", "tape_used_up", "modified_in_place", "not_connected"]
CrashFault = Literal[
    "other",
    "query",
    "missing_gradient",
    "non_finite",
    "invalid_values",
    "not_a_variable",
    "value_in_graph",
    "variable_in_graph",
    "escaped_graph",
]


class Event(Protocol):
    """Any dataclass. Those about one part of training stand in that part's module."""

    __dataclass_fields__: ClassVar[dict[str, Any]]


@dataclass(slots=True)
class Link:
    """An input that is not simply differentiable and observed."""

    value: int
    flow: Flow = "differentiable"
    inferred: bool = False


Edge = int | Link


def edge(value: int, flow: Flow) -> Edge:
    return value if flow == "differentiable" else Link(value, flow)


@dataclass(slots=True)
class Value:
    dtype: str | None = None
    shape: Sequence[int] | None = None
    stats: Reading | None = None
    domain: Literal["floating", "integer", "boolean", "text"] = "floating"
    home: Literal["framework", "host", "state"] = "framework"
    variable: int | None = None


@dataclass(slots=True)
class Op:
    """Its `role` tells an escape to the host, a write and a new variable from ordinary arithmetic."""

    op: str
    inputs: Sequence[Edge]
    outputs: Sequence[Value]
    role: Role = "op"
    call: str | None = None  # as the user spells it
    frame: int | None = None
    scope: int | None = None
    listening: Sequence[int] | None = None  # tapes
    copy: bool = False  # it makes a variable that is a copy of its input
    adopts: bool = False  # the variable that it makes is its input itself, told to require a gradient


@dataclass(slots=True)
class Scope:
    kind: ScopeKind
    name: str
    type: str | None = None
    parent: int | None = None
    frame: int | None = None
    declared: int | None = None
    iteration: int | None = None


@dataclass(slots=True)
class Variable:
    name: str | None = None
    frame: int | None = None
    trainable: bool = True
    parameter: bool = True


@dataclass(slots=True)
class Tape:
    frame: int | None = None
    persistent: bool = False
    watches_variables: bool = True


@dataclass(slots=True)
class Watch:
    tape: int
    value: int
    on: bool = True
    frame: int | None = None


@dataclass(slots=True)
class Pause:
    tape: int
    call: str
    frame: int | None


@dataclass(slots=True)
class Source:
    value: int
    gradient: Reading | None = None
    gradient_shape: Sequence[int] | None = None
    name: str | None = None


@dataclass(slots=True)
class BackwardStep:
    """One op's part of a backward pass. The pairs hold a value and its gradient."""

    node: int
    incoming: Sequence[tuple[int, Reading]]
    outgoing: Sequence[tuple[int, Reading]]
    refused: Sequence[int] | None = None


@dataclass(slots=True)
class QueryError:
    type: str
    message: str
    fault: QueryFault = "other"
    node: int | None = None
    shape: Sequence[int] | None = None


@dataclass(slots=True)
class Query:
    step: int
    frame: int | None
    sources: Sequence[Source]
    kind: Literal["named", "backward"] = "named"
    tape: int | None = None
    moment: int | None = None
    targets: Sequence[int] | None = None
    seeds: Sequence[int] | None = None
    steps: Sequence[BackwardStep] | None = None
    error: QueryError | None = None
    zero_filled: bool = False
    allows_unused: bool = False
    measured: bool = True
    crossed_graph: bool = False
    crossed_branch: bool = False
    loss_scale: float = 1.0


@dataclass(slots=True)
class OptimizerSetup:
    optimizer: int
    frame: int | None
    variables: Sequence[int]


@dataclass(slots=True)
class HeldVariable:
    variable: int
    gradient: Reading | None
    trainable: bool = True
    stale: bool = False


@dataclass(slots=True)
class OptimizerStep:
    optimizer: int
    type: str
    created: int | None
    frame: int | None
    step: int
    variables: Sequence[HeldVariable]


@dataclass(slots=True)
class GradientRead:
    value: int
    gradient: Reading | None
    frame: int | None
    expects_none: bool = False  # it stands in an assertion that holds for None


@dataclass(slots=True)
class AmendValue:
    id: int
    name: str | None = None
    stats: Reading | None = None


@dataclass(slots=True)
class AmendVariable:
    id: int
    name: str | None = None
    frame: int | None = None
    trainable: bool | None = None


# Only `_core` emits the rest.


@dataclass(slots=True)
class Frame:
    file: str
    span: Sequence[int]
    function: str | None
    caller: int | None


@dataclass(slots=True)
class SourceLines:
    file: str
    lines: dict[str, str]


@dataclass(slots=True)
class Binding:
    name: str
    value: int
    frame: int | None


@dataclass(slots=True)
class GradientCheck:
    node: int
    input: int | None = None
    skipped: str | None = None
    claimed: float | None = None
    numeric: float | None = None
    error: float | None = None
    multiple_of_incoming: float | None = None
    flat_or_identity: bool = False
    ignores_incoming: bool | None = None


@dataclass(slots=True)
class Notice:
    message: str
    frame: int | None = None


@dataclass(slots=True)
class FrozenValue:
    name: str
    traced: str
    current: str
    function: str
    frame: int | None


@dataclass(slots=True)
class Gap:
    message: str
    help: str
    frame: int | None = None


@dataclass(slots=True)
class Coverage:
    steps: int
    full: Sequence[tuple[int, int]]


class Extremes(NamedTuple):
    low: float | None
    high: float | None
    peak_step: int
    non_finite: int


@dataclass(slots=True)
class History:
    frame: int | None
    first: int
    last: int
    loss: Extremes | None
    norms: Sequence[tuple[int, float | None, float | None, int, int]]  # a variable, then its Extremes


@dataclass(slots=True)
class AmendRun:
    rank: int | None = None
    world_size: int | None = None
    stopped: bool = False


@dataclass(slots=True)
class Failure:
    type: str
    message: str
    frame: int | None
    fault: CrashFault


@dataclass(slots=True)
class End:
    pass
