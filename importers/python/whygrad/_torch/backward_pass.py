"""Hooks on autograd's nodes, which measure one backward pass op by op."""

from __future__ import annotations

import collections
import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch

from .._core.events import BackwardStep
from .._core.stats import Estimate, Health, Reading, health_of, settled
from . import catalog
from .context import Context
from .graph import Alias, CustomNode, Op, Visited, grad_fn, is_steep
from .measure import measure
from .memory import same_elements
from .private import is_sharded
from .values import Values

_TELLING = [Health.ZERO, Health.UNKNOWN, Health.ALIVE, Health.NON_FINITE]  # least first


@dataclass
class Step:
    incoming: dict[int, Reading] = field(default_factory=dict)  # by value
    outgoing: dict[int, Reading] = field(default_factory=dict)
    refused: set[int] = field(default_factory=set)


class _Measured(NamedTuple):
    reading: Reading
    is_half: bool
    by_steep_op: bool


class BackwardPass:
    def __init__(self, context: Context, values: Values, wants_all: bool) -> None:
        """Without `wants_all`, autograd skips inputs that lead to no source, and a None means nothing."""
        self.steps: dict[int, Step] = collections.defaultdict(Step)  # by node, in the order run
        self.running: tuple[Any, Op | None] | None = None
        self.checks: dict[Op, dict[int, Any]] = {}
        self.on_start: Callable[[], None] | None = None
        self._context = context
        self._tags = values.tags
        self._before_hooks = values.before_hooks
        self._wants_all = wants_all
        self._handles: list[Any] = []
        self._senders: dict[tuple[Any, int], int] = collections.defaultdict(int)
        self._sent: dict[tuple[Any, int], tuple[int, Reading]] = {}
        self._parts: dict[tuple[int, int], int] = collections.defaultdict(int)  # still to come
        self._sums: dict[tuple[int, int], Any] = {}
        self._received: dict[int, list[Reading]] = collections.defaultdict(list)  # by the `id` of a leaf
        self._partial: set[int] = set()  # the leaves of whose gradient this rank sees only a shard
        self._measured: list[_Measured] = []  # in order
        self._steep_op: Op | None = None  # the latest that had a steep node
        # Of what the running node received, unless it may change that.
        self._latest: Reading | None = None

    def watch(self, nodes: dict[Any, Visited]) -> None:
        for node, visited in nodes.items():
            self._handles.append(node.register_prehook(functools.partial(self._before, node, visited)))
            if visited.edges:
                inputs = self._expect(visited)
                self._handles.append(node.register_hook(functools.partial(self._after, visited, inputs)))

    def own(self, handles: list[Any]) -> None:
        """Of other hooks that are to end with the pass."""
        self._handles += handles

    def take_over(self, nodes: dict[Any, Visited], node: Any, sent: Any, received: Any) -> None:
        """Watches the rest of a pass that is under way, starting with a node that has just run."""
        visited = nodes.pop(node)
        inputs = self._expect(visited)
        self.watch(nodes)
        self._before(node, visited, received)
        self._after(visited, inputs, sent, received)

    def assume_earlier_steps(self, nodes: dict[Any, Visited]) -> None:
        """Call after a whole pass that was not watched from its start: the ops that no hook saw ran too."""
        earlier = {
            op.node: Step(dict.fromkeys(tag.values.values(), ()), dict.fromkeys(op.inputs.values(), ()))
            for tag, op, _ in nodes.values()
            if tag is not None and op is not None and op.node not in self.steps
        }
        self.steps = dict(sorted(earlier.items(), reverse=True)) | self.steps

    def finish(self) -> None:
        """Removes the hooks, which hold the graph."""
        while self._handles:
            self._handles.pop().remove()
        for (node, value), total in self._sums.items():
            self.steps[node].outgoing[value] = measure(total)
        for table in (self._sums, self._senders, self._sent):
            table.clear()

    def note_sent(self, visited: Visited, sent: list[Reading]) -> None:
        """For a pass that has ended unwatched: what one node is known to have sent along each edge."""
        for target, stats in zip(visited.edges, sent):
            if (
                visited.op is not None
                and stats
                and (value := self._input_at(visited.op, *target)) is not None
            ):
                self.steps[visited.op.node].outgoing[value] = stats

    def received(self, leaf: Any) -> Reading | None:
        """Reentrant checkpoints may reach one leaf several times. The most telling part stands for all."""
        parts = self._received.get(id(leaf), [])
        found = max(parts, key=lambda part: _TELLING.index(health_of(part)), default=None)
        return () if id(leaf) in self._partial and health_of(found) is Health.ZERO else found

    def overflowed_half(self) -> bool | None:
        """Whether the first gradient that is not finite is an overflow of float16.

        Inside one op, such as attention, an overflow may have become a NaN already. Only a steep op has
        another way to make one.
        """
        has_halves = False
        for reading, is_half, by_steep_op in self._measured:
            has_halves |= is_half
            if (stats := settled(reading)) and (stats.nans or stats.infinities):
                return has_halves if stats.infinities else is_half and not by_steep_op
        return None

    def records(self) -> list[BackwardStep]:
        return [
            BackwardStep(
                node,
                list(step.incoming.items()),
                list(step.outgoing.items()),
                sorted(step.refused - step.outgoing.keys()) or None,
            )
            for node, step in self.steps.items()
            if step.incoming
        ]

    def _expect(self, visited: Visited) -> list[int | None]:
        """Counts what the node will send. Returns the input of its op that each edge leads to."""
        inputs = [self._input_at(visited.op, *each) for each in visited.edges]
        for target, value in zip(visited.edges, inputs):
            self._senders[target] += 1
            if value is not None and visited.op is not None:
                self._parts[visited.op.node, value] += 1
        return inputs

    def _input_at(self, op: Op | None, node: Any, number: int) -> int | None:
        key = None if op is None or node is None else self._tags.key(node, number)
        return None if op is None or key is None else op.inputs.get(key)

    def _before(self, node: Any, visited: Visited, gradients: tuple[Any, ...]) -> None:
        tag, op, edges = visited
        self.running = (node, op)
        self._latest = None
        with self._context.inside():
            if is_steep(node):
                self._steep_op = op
            if self.on_start is not None:
                on_start, self.on_start = self.on_start, None
                on_start()
            for number, gradient in () if edges else enumerate(gradients):
                if gradient is not None and (leaf := self._tags.leaf_at(node, number)) is not None:
                    self._received[id(leaf)].append(self._arriving(node, None, number, gradient))
                    if is_sharded(gradient):
                        self._partial.add(id(leaf))
            if tag is None:
                return
            for number, value in tag.values.items():
                if gradients[number] is not None and (op is not None or number in tag.aliases):
                    stats = self._arriving(node, op, number, gradients[number])
                    if len(gradients) == 1 and not isinstance(node, CustomNode):
                        self._latest = stats
                    if number in tag.aliases:
                        self._pass_through(tag.aliases[number], stats)
                    if op is not None:
                        self.steps[op.node].incoming.setdefault(value, stats)
            if op is not None and op.check is not None:
                arrived = [number for number in tag.values if gradients[number] is not None]
                self.checks[op] = {number: gradients[number].detach().clone() for number in arrived}

    def _pass_through(self, aliases: list[Alias], arrived: Reading) -> None:
        """Up to a hook's node, the gradient is still what the hook was given."""
        hook = next((alias.node for alias in aliases if alias.node in self._before_hooks), None)
        stats = arrived if hook is None else self._before_hooks[hook] or arrived
        for alias in reversed(aliases):
            sent = arrived if alias.node == hook else stats
            self.steps[alias.node] = Step({alias.new: stats}, {alias.old: sent})
            stats = sent

    def _arriving(self, node: Any, op: Op | None, number: int, gradient: Any) -> Reading:
        """Most gradients were measured a moment ago, when their only sender sent them."""
        address, stats = self._sent.pop((node, number), (None, ()))
        # A step that is written by hand is judged by the means of the leaves' gradients.
        roughly = self._context.schedule.expects_optimizer if op is None else op.name in catalog.TAME
        is_same = self._senders[node, number] == 1 and address is not None and address == _address(gradient)
        if is_same and (roughly or type(stats) is not Estimate):
            return stats
        return self._measure(gradient, roughly)

    def _after(
        self, visited: Visited, inputs: list[int | None], sent: tuple[Any, ...], received: Any
    ) -> None:
        self.running = None
        op = visited.op
        if op is None:
            return
        with self._context.inside():
            for target, value, gradient in zip(visited.edges, inputs, sent):
                if gradient is not None and gradient.requires_grad and (made := grad_fn(gradient)):
                    self._tags.note_origin(made, op.node)
                if value is not None:
                    handed_on = self._latest is not None and same_elements(gradient, received[0])
                    self._send(op, value, target, gradient, self._latest if handed_on else None)

    def _send(
        self, op: Op, value: int, target: tuple[Any, int], gradient: Any, known: Reading | None
    ) -> None:
        node, roughly = op.node, op.name in catalog.TAME
        part = (node, value)
        self._parts[part] -= 1
        if gradient is None:
            if self._wants_all:
                self.steps[node].refused.add(value)
        elif part in self._sums:
            self._sums[part] = self._sums[part] + gradient.detach()
        elif self._parts[part] > 0:  # the op uses this input more than once
            self._sums[part] = gradient.detach().clone()
        else:
            stats = self.steps[node].outgoing[value] = known or self._measure(gradient, roughly, op)
            if (address := _address(gradient)) is not None:
                self._sent[target] = (address, stats)
        if self._parts[part] <= 0 and part in self._sums:
            self.steps[node].outgoing[value] = self._measure(self._sums.pop(part), roughly, op)

    def _measure(self, gradient: Any, roughly: bool, sender: Op | None = None) -> Reading:
        stats = measure(gradient, roughly)
        is_half = gradient.dtype is torch.float16
        self._measured.append(_Measured(stats, is_half, sender is not None and sender is self._steep_op))
        return stats


def _address(tensor: Any) -> int | None:
    try:
        return int(tensor.data_ptr()) if type(tensor) is torch.Tensor else None
    except RuntimeError:  # sparse, or a batch under vmap
        return None
