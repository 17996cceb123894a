"""Cheap hooks on the steep ops of a watched backward pass, which tell where a NaN or an infinity is born."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

from .._core.stats import Health, Reading
from . import private
from .context import Context
from .graph import CustomNode, Graph, is_steep
from .measure import LARGE, from_norm, healths, is_at_hand, norms
from .rebuild import saved_tensors

Alarm = Callable[[Any, Any, Any], None]  # takes the node, what it sent and what it received

_MAX_KEPT_ELEMENTS = 1 << 22


class _Sighting(NamedTuple):
    node: Any
    sizes: list[int]  # of what it sent along each edge
    norms: Callable[[], list[float]]  # of those, then of what it received


class Sentries:
    """In the host's memory, the first to send a NaN or an infinity raises the alarm at once.

    On a device each would have to wait for its answer. There they only start on their norms and keep their
    small saved tensors, and `culprit` is asked afterwards.
    """

    def __init__(self, context: Context, graph: Graph, alarm: Alarm) -> None:
        self._context = context
        self._alarm: Alarm | None = alarm
        self._sightings: list[_Sighting] = []
        self._kept: dict[Any, list[tuple[Any, int]]] = {}  # saved tensors with their versions, by node
        self._room = _MAX_KEPT_ELEMENTS
        steep = [node for node in graph if is_steep(node) or isinstance(node, CustomNode)]
        self._handles = [node.register_hook(functools.partial(self._after, node)) for node in steep]

    def finish(self) -> None:
        self._alarm = None
        while self._handles:
            self._handles.pop().remove()

    def culprit(self) -> tuple[Any, list[Reading]] | None:
        """The first node on a device that turned finite gradients into others, and what it sent."""
        for node, sizes, fetch in self._sightings:
            sent, received = fetch()[: len(sizes)], fetch()[len(sizes) :]
            if not all(map(math.isfinite, sent)) and all(map(math.isfinite, received)):
                return node, list(map(from_norm, sizes, sent))
        return None

    def kept(self, node: Any) -> list[Any]:
        return [
            tensor for tensor, version in self._kept.get(node, []) if private.version_of(tensor) == version
        ]

    def _after(self, node: Any, sent: tuple[Any, ...], received: tuple[Any, ...]) -> None:
        with self._context.inside():
            if self._alarm is None:
                return
            if not all(each is None or is_at_hand(each) for each in sent):
                self._sight(node, sent, received)
            elif Health.NON_FINITE in healths(sent) and Health.NON_FINITE not in healths(received):
                alarm, self._alarm = self._alarm, None
                alarm(node, sent, received)

    def _sight(self, node: Any, sent: tuple[Any, ...], received: tuple[Any, ...]) -> None:
        sizes = [0 if each is None else each.numel() for each in sent]
        self._sightings.append(_Sighting(node, sizes, norms([*sent, *received])))
        small = [each for each in saved_tensors(node) if each.numel() <= min(LARGE, self._room)]
        self._room -= sum(each.numel() for each in small)
        self._kept[node] = [(each, private.version_of(each)) for each in small]
