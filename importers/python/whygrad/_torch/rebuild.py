"""Finds where a NaN is born in a step whose ops were not recorded.

Autograd's graph still tells which ops ran, and their saved tensors tell what some of them were given.
The lines come from the latest recorded step, where the graph has the same ops.
"""

from __future__ import annotations

import collections
import functools
import math
import re
from collections.abc import Callable
from typing import Any

from .._core.frames import Place
from .._core.writer import Record
from .context import Context
from .graph import (
    CustomNode,
    Graph,
    Op,
    Visited,
    grad_fn,
    inputs_first,
    leaf_of,
    op_name,
    output_counts,
    outputs_of,
    saved_tensor,
)
from .measure import describe, is_finite
from .values import Values

# A saved tensor: `input`, `output` or `constant`, its place among those, and its record.
Saved = tuple[str, int, Record]

_MAX_NODES = 50_000
_STEEP = re.compile(  # ops whose slope can be infinite where their result is finite
    r"(Sqrt|Rsqrt|Pow|Log|Log2|Log10|Log1P|Xlogy|Logit|Div|Reciprocal|Exp|Expm1|Acos|Asin|Acosh|Atanh|Atan2|Tan"
    r"|Std|Norm|Hypot|Angle|Erfinv|Lgamma|Digamma|Logsumexp|Cdist|EuclideanDist|Linalg\w+|CtcLoss)Backward\d"
)


@functools.cache
def _is_steep(kind: type) -> bool:
    return bool(_STEEP.fullmatch(kind.__name__)) or issubclass(kind, CustomNode)


class Sentries:
    """Cheap hooks on the steep ops of one pass. The first to send a NaN or an infinity raises the alarm."""

    def __init__(self, context: Context, graph: Graph, alarm: Callable[[Any, Any, Any], None]) -> None:
        """`alarm` takes the node, what it sent and what it received."""
        self._context = context
        self._alarm: Callable[[Any, Any, Any], None] | None = alarm
        steep = [node for node in graph if _is_steep(node.__class__)]
        self._handles = [node.register_hook(functools.partial(self._after, node)) for node in steep]

    def finish(self) -> None:
        self._alarm = None
        while self._handles:
            self._handles.pop().remove()

    def _after(self, node: Any, sent: tuple[Any, ...], received: tuple[Any, ...]) -> None:
        with self._context.inside():
            if self._alarm is not None and not _all_finite(sent) and _all_finite(received):
                alarm, self._alarm = self._alarm, None
                alarm(node, sent, received)


class Rebuilder:
    def __init__(self, context: Context, values: Values) -> None:
        self._context = context
        self._values = values
        self._layouts: dict[int | None, dict[str, list[Op | None]]] = {}  # by the query's frame

    def remember(self, place: Place, nodes: dict[Any, Visited]) -> None:
        layout = self._layouts[place.frame] = collections.defaultdict(list)
        for node, visited in nodes.items():
            layout[type(node).__name__].append(visited.op)

    def rebuild(self, graph: Graph, place: Place) -> bool:
        """Returns whether the graph is now in the trace."""
        if len(graph) > _MAX_NODES or not self._context.window.wants_origin():
            return False
        step = self._context.window.step
        message = f"step {step} was rebuilt from autograd's graph, with the lines of an earlier step"
        self._context.recording.notice(message, place.frame)
        self._values.expire()
        earlier, counts = self._match(graph, place), output_counts(graph)
        # In the earlier step's order where that is known, so that the ops of one layer stay together.
        order = {node: op.node for node, op in earlier.items() if op is not None}
        latest_first = sorted(graph, key=lambda node: order.get(node, math.inf), reverse=True)
        for node in inputs_first({node: graph[node] for node in latest_first}):
            if leaf_of(node) is None and self._values.tags.of(node) is None:
                self._add_node(node, outputs_of(node, counts[node]), earlier.get(node), place)
        return True

    def _match(self, graph: Graph, place: Place) -> dict[Any, Op | None]:
        now = collections.defaultdict(list)
        for node in graph:
            now[type(node).__name__].append(node)
        layout = self._layouts.get(place.frame, {})
        pairs = [
            zip(nodes, layout[kind]) for kind, nodes in now.items() if len(layout.get(kind, [])) == len(nodes)
        ]
        return {node: op for each in pairs for node, op in each}

    def _add_node(self, node: Any, outputs: list[Record], earlier: Op | None, place: Place) -> None:
        context, tags = self._context, self._values.tags
        place = place._replace(frame=earlier.frame) if earlier else place
        scope = earlier.scope if earlier else None
        keys: dict[int, int] = {}
        inputs: dict[int, int] = {}  # by edge
        for index, (following, number) in enumerate(node.next_functions):
            key = None if following is None else tags.key(following, number)
            if key is not None:
                leaf = leaf_of(following)
                keys[key] = inputs[index] = key if leaf is None else self._values.read(leaf, place).value
        operands = list(inputs.values())
        for kind, index, record in _saved_by(node):
            if kind == "output":
                outputs[index] = record
            elif kind == "input" and index in inputs:
                context.recording.add("amend_value", id=inputs[index], stats=record["stats"])
            else:
                _, (constant,) = context.node("tensor", [], [record], place, role="constant", scope=scope)
                operands.insert(index, constant)
        name = op_name(node)
        number, values = context.node(name, operands, outputs, place, heard=True, scope=scope)
        op = Op(number, keys, name, place.frame, scope)
        for position, value in enumerate(values):
            tags.mark(node, position, op, value)


def _all_finite(gradients: tuple[Any, ...]) -> bool:
    return all(each is None or is_finite(each) for each in gradients)


def _saved_by(node: Any) -> list[Saved]:
    names = [each.removeprefix("_raw_saved_") for each in dir(node) if each.startswith("_raw_saved_")]
    tensors = [saved_tensor(node, name) for name in names]
    return [(*_role_of(tensor, node), describe(tensor)) for tensor in tensors if tensor is not None]


def _role_of(tensor: Any, node: Any) -> tuple[str, int]:
    source = grad_fn(tensor)
    if source is node:
        return "output", tensor.output_nr
    for index, (following, number) in enumerate(node.next_functions):
        if following is not None and (
            leaf_of(following) is tensor or (following, number) == (source, tensor.output_nr)
        ):
            return "input", index
    unconnected = (index for index, (following, _) in enumerate(node.next_functions) if following is None)
    return "constant", next(unconnected, len(node.next_functions))
