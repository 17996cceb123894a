"""Autograd's own graph, and the tags that tie its nodes to those of the trace.

A tag holds ids only. Anything more would keep saved tensors alive.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch

from .._core.writer import Record
from .measure import dtype_name

# Stands for one tensor in autograd's graph: the first value that it had, or for a leaf its negated `id`.
Key = int
Edges = tuple[tuple[Any, int], ...]  # the node that each leads to, and the number of its output
Graph = dict[Any, Edges]
CustomNode = torch.autograd.function.BackwardCFunction


@dataclass(eq=False)
class Op:
    """A node of the trace. Autograd may have made several nodes for it."""

    node: int
    inputs: dict[Key, int]  # to values
    name: str = ""
    frame: int | None = None
    scope: int | None = None
    # Called after a backward pass with the incoming gradients, by their place among the node's outputs.
    check: Callable[[dict[int, Any]], None] | None = None


class Alias(NamedTuple):
    """A hook, or a write unknown to autograd: the gradient passes from the new version to the old."""

    node: int
    old: int
    new: int


@dataclass(eq=False)
class Tag:
    """On each autograd node that makes an output of an op. Its other nodes have none."""

    op: Op | None  # None for a checkpoint, whose ops are tagged when they run again
    values: dict[int, int] = field(default_factory=dict)  # by output number
    aliases: dict[int, list[Alias]] = field(default_factory=dict)


class Visited(NamedTuple):
    tag: Tag | None
    op: Op | None  # that the node is part of
    edges: Edges


def grad_fn(tensor: Any) -> Any:
    try:
        return tensor.grad_fn
    except RuntimeError:  # a view whose base was written to in a way that autograd cannot follow
        return None


def leaf_of(node: Any) -> Any:
    """The tensor whose gradient this node accumulates, if it is of that kind."""
    return node.variable if type(node).__name__ == "AccumulateGrad" else None


def op_name(node: Any) -> str:
    """`log_softmax` for `LogSoftmaxBackward0`."""
    name = re.sub(r"Backward\d*$", "", type(node).__name__)
    return name if isinstance(node, CustomNode) else re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()


def output_counts(graph: Mapping[Any, Iterable[tuple[Any, int]]]) -> dict[Any, int]:
    """How many results each node's op has at least, going by the edges that lead to it."""
    counts = dict.fromkeys(graph, 1)
    for edges in graph.values():
        for node, number in edges:
            counts[node] = max(counts.get(node, 1), number + 1)
    return counts


def outputs_of(node: Any, at_least: int) -> list[Record]:
    """The records of the forward op's results, without statistics. Older versions do not describe them."""
    if not hasattr(node, "_input_metadata"):
        return [{} for _ in range(at_least)]
    return [{"dtype": dtype_name(each.dtype), "shape": list(each.shape)} for each in node._input_metadata]


def can_read_saved_tensors() -> bool:
    """Older versions do not tell whether reading one would run a hook."""
    return hasattr(torch._C._autograd.SavedTensor, "unpack_hook")


def saved_tensor(node: Any, name: str) -> Any:
    """None unless the node has saved it, and it can be had without side effects."""
    if getattr(getattr(node, f"_raw_saved_{name}", None), "unpack_hook", True) is not None:
        return None  # unpacking would run a checkpoint again
    try:
        return getattr(node, f"_saved_{name}")
    except RuntimeError:  # freed or overwritten: the pass itself will say so
        return None


def inputs_first(graph: Mapping[Any, Iterable[tuple[Any, int]]]) -> list[Any]:
    ordered: dict[Any, None] = {}
    work = [(node, False) for node in graph]
    while work:
        node, ready = work.pop()
        if ready:
            ordered.setdefault(node)
        elif node is not None and node not in ordered:
            work += [(node, True), *((following, False) for following, _ in graph[node])]
    return list(ordered)


def walk(roots: Iterable[Any]) -> Graph:
    """Every node behind these tensors, with its edges. Equal graphs are walked in the same order."""
    found = {}
    work = [grad_fn(root) for root in roots]
    while work:
        node = work.pop()
        if node is not None and node not in found:
            found[node] = edges = node.next_functions
            work += [following for following, _ in edges]
    return found


class Tags:
    def __init__(self) -> None:
        self._name = f"whygrad-{id(self)}"  # two recordings may run at once

    def of(self, node: Any) -> Tag | None:
        tag: Tag | None = node.metadata.get(self._name)
        return tag

    def key(self, node: Any, number: int) -> Key | None:
        """Of the tensor at the end of an edge. None inside an op."""
        leaf = leaf_of(node)
        if leaf is not None:
            return -id(leaf)
        tag = self.of(node)
        return tag.values.get(number) if tag else None

    def key_of(self, tensor: Any) -> Key | None:
        node = grad_fn(tensor)
        return -id(tensor) if node is None else self.key(node, tensor.output_nr)

    def mark(self, node: Any, number: int, op: Op | None, value: int) -> Key:
        tag = self.of(node)
        if tag is None:
            tag = node.metadata[self._name] = Tag(op)
        if number in tag.values and op is not None and tag.op is not op:
            aliases = tag.aliases.setdefault(number, [])
            aliases.append(Alias(op.node, aliases[-1].new if aliases else tag.values[number], value))
        return tag.values.setdefault(number, value)

    def note_origin(self, node: Any, forward: int) -> None:
        """For a node that a backward pass made: the forward op whose derivative it is."""
        node.metadata.setdefault(f"{self._name}-origin", forward)

    def origin(self, node: Any) -> int | None:
        forward: int | None = node.metadata.get(f"{self._name}-origin")
        return forward

    def visit(self, graph: Graph) -> dict[Any, Visited]:
        """Gives each node of a walk to an op: its tag's, or else that of the node it was reached from."""
        visited = {}
        inherited: dict[Any, Op | None] = {}
        for node, edges in graph.items():
            tag = self.of(node)
            op = tag.op if tag else inherited.get(node)
            visited[node] = Visited(tag, op, edges)
            for following, _ in edges:
                inherited.setdefault(following, op)
        return visited

    def boundary(self, tensors: Iterable[Any]) -> tuple[list[Any], dict[Key, int]]:
        """The leaves and the recorded values that untagged nodes lead back to."""
        leaves, values = [], {}
        seen = set()
        work = [(grad_fn(tensor), tensor.output_nr) for tensor in tensors]
        while work:
            node, number = work.pop()
            if node is None or (node, number) in seen:
                continue
            seen.add((node, number))
            tag = self.of(node)
            if (leaf := leaf_of(node)) is not None:
                leaves.append(leaf)
            elif tag is not None and number in tag.values:
                aliases = tag.aliases.get(number)
                values[tag.values[number]] = aliases[-1].new if aliases else tag.values[number]
            else:
                work += node.next_functions
        return leaves, values
