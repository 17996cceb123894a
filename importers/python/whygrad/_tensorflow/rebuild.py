"""Rebuilds an eager step that turned non-finite while ops were not being recorded.

The backward pass shows the ops, their gradients and some of their tensors. If the ops are those of the last
recorded step at the same line, that step supplies the wiring and the places.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from .._core.events import Value
from .._core.frames import Place
from .private import EagerTensor
from .recorder import Recorder
from .steps import Steps
from .tensors import Unknown, describe, is_variable
from .thread_state import Node, RuleCall

# A pass that may be rebuilt holds on to its tensors until it ends, so a larger one is not.
MAX_ELEMENTS = 8_000_000


class Layout(NamedTuple):
    """A recorded backward pass."""

    rules: list[tuple[str, Node | None]]  # in the order run; a variable's read has no node
    targets: list[int]
    sources: list[int]


class Rebuild:
    def __init__(self, recorder: Recorder, layout: Layout) -> None:
        self.calls: list[tuple[RuleCall, list[Any]]] = []  # each with the gradients that it gave
        self._recorder = recorder
        self._layout = layout
        self._tensors: dict[int, Any] = {}  # by the layout's value ids
        self._values: dict[int, int] = {}  # from those to the new ones

    def fits(self, targets: list[Any], sources: list[Any]) -> bool:
        layout = self._layout
        is_same_size = (len(targets), len(sources)) == (len(layout.targets), len(layout.sources))
        return is_same_size and [call.op for call, _ in self.calls] == [op for op, _ in layout.rules]

    def record(self, targets: list[Any], sources: list[Any], place: Place, steps: Steps) -> None:
        """Afterwards the trace knows the targets and the sources."""
        recorder, layout = self._recorder, self._layout
        passes = [(node, *each) for (_, node), each in zip(layout.rules, self.calls) if node is not None]
        for node, call, outgoing in passes:
            self._learn(node.inputs, call.inputs, outgoing)
            self._learn(node.outputs, call.outputs, call.incoming)
        given = list(zip(layout.targets + layout.sources, targets + sources))
        self._tensors.update(given)

        recorder.next_epoch()
        with recorder.thread.setting(replayed_steps={}):
            self._values = {
                old: recorder.values.require(each, place) for old, each in given if is_variable(each)
            }
            nodes = [self._copy(node) for node, _, _ in reversed(passes)]
        for node, (_, call, outgoing) in zip(reversed(nodes), passes):
            steps.add(node, call.incoming, outgoing, call)
        for old, tensor in given:
            if old in self._values and not is_variable(tensor):
                recorder.values.bind(tensor, self._values[old])

    def _learn(self, values: Sequence[int | None], tensors: Any, gradients: Any) -> None:
        """A value whose tensor is gone has the type of its gradient."""
        for value, gradient in zip(values, gradients):
            if value is not None and isinstance(gradient, EagerTensor):
                self._tensors.setdefault(value, Unknown(gradient.dtype, gradient.shape))
        for value, tensor in zip(values, tensors or ()):
            if value is not None and isinstance(tensor, EagerTensor):
                self._tensors[value] = tensor

    def _copy(self, node: Node) -> Node:
        recorder = self._recorder
        for old in node.inputs:
            if old in self._tensors and old not in self._values:
                _, (self._values[old],) = recorder.node(
                    "Const", [], [self._describe(old)], node.place, role="constant"
                )
        inputs = [None if old is None else self._values.get(old) for old in node.inputs]
        edges = [value for value in inputs if value is not None]
        outputs = [self._describe(old) for old in node.outputs]
        number, made = recorder.node(node.op, edges, outputs, node.place, call=node.call)
        self._values.update(zip(node.outputs, made))
        return Node(number, node.op, inputs, made, node.place)

    def _describe(self, old: int) -> Value:
        return describe(self._tensors[old]) if old in self._tensors else Value()
