"""Shows the time steps inside a plain recurrent layer, which is a single op to the function mode.

Autograd's graph has them wherever PyTorch composes the layer of smaller ops, as it does on a CPU.
"""

from __future__ import annotations

from typing import Any

from .._core.events import Edge, Value
from .context import Context
from .graph import Key, Op, grad_fn, inputs_first, op_name, output_counts, outputs_of
from .invocation import Invocation
from .measure import describe, measure
from .private import saved_tensor
from .values import Entry, Values

_MAX_NODES = 20_000
_SKIPPED = "TBackward0"  # each step transposes the weights anew


class Unfolding:
    def __init__(self, context: Context, values: Values, invocation: Invocation) -> None:
        self._context = context
        self._tags = values.tags
        self._invocation = invocation
        self._given = {entry.key: entry.value for entry in invocation.entries}
        self._read: set[Key] = set()  # by the inner ops

    def record(self, results: list[Any]) -> tuple[list[Entry], list[Edge]] | None:
        """Adds the inner ops. Returns the sources and the edges of the node that makes the results."""
        last = dict.fromkeys(node for each in results if (node := grad_fn(each)) is not None)
        graph = self._untagged_behind(list(last))
        inner = [node for node in inputs_first(graph) if node not in last and not _is_skipped(node)]
        if not 0 < len(inner) <= _MAX_NODES:
            return None
        counts = output_counts(graph)
        for node in inner:
            self._add(node, outputs_of(node, counts[node]))
        pairs = zip(self._invocation.entries, self._invocation.edges())
        unread = [(entry, edge) for entry, edge in pairs if entry.key not in self._read]
        made = [key for node in last for key in self._inputs_of(node) if key not in self._given]
        sources = [entry for entry, _ in unread] + [Entry.without_tensor(key) for key in made]
        return sources, [*(edge for _, edge in unread), *made]

    def _untagged_behind(self, work: list[Any]) -> dict[Any, Any]:
        graph = {}
        while work:
            node = work.pop()
            if node not in graph:
                graph[node] = [each for each in node.next_functions if self._is_untagged(*each)]
                work += [following for following, _ in graph[node]]
        return graph

    def _is_untagged(self, node: Any, number: int) -> bool:
        return node is not None and self._tags.key(node, number) is None

    def _inputs_of(self, node: Any) -> dict[Key, int]:
        edges = [each[0].next_functions[0] if _is_skipped(each[0]) else each for each in node.next_functions]
        keys = [self._tags.key(*each) for each in edges if each[0] is not None]
        return {key: self._given.get(key, key) for key in keys if key is not None}

    def _add(self, node: Any, outputs: list[Value]) -> None:
        place = self._invocation.place
        inputs, name = self._inputs_of(node), op_name(node)
        self._read.update(inputs)
        if (result := saved_tensor(node, "result")) is not None:
            outputs = [describe(result, measure(result))]
        number, values = self._context.node(name, list(inputs.values()), outputs, place)
        op = Op(number, inputs, name, place.frame, self._context.scope)
        for position, value in enumerate(values):
            self._tags.mark(node, position, op, value)


def _is_skipped(node: Any) -> bool:
    return type(node).__name__ == _SKIPPED
