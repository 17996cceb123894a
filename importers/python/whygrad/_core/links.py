"""Links a value that left the framework to the op where it, or something computed from it, comes back."""

from __future__ import annotations

import ast
import collections
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from .events import Link
from .frames import Frames, Place, Site
from .identity import IdentityMap
from .slicing import Callees, Slicer, Visit, operands

_MAX_FLOATS = 4096
_MAX_PASSES = 256  # of one exit that are linked
_MAX_ITEMS = 256  # of a list that are looked up
_RUN_BY_CALLING = ("forward", "call", "__call__")


@dataclass(eq=False)
class _Exit:
    """A place where tensors leave, and the host values that it made in its latest step."""

    sites: list[Site]
    step: int = 0
    together: int = 1  # how many of the latest values left in one call, as the items of a list do
    values: collections.deque[int] = field(default_factory=lambda: collections.deque(maxlen=_MAX_PASSES))


class HostLinks:
    """A link is exact if the very object comes back. Otherwise it is inferred from the source text."""

    def __init__(self, frames: Frames) -> None:
        self._frames = frames
        self._step = 0
        self._floats: dict[int, tuple[float, int]] = {}  # holds each float, so that its id stays its own
        self._arrays: IdentityMap[int] = IdentityMap()
        self._exits: dict[int | None, _Exit] = {}
        self._exits_at: dict[object, list[_Exit]] = {}
        self._callees: Callees = {}
        self._gives_tensor: set[ast.AST | None] = set()
        self._inferred: dict[tuple[int | None, bool, bool], dict[_Exit, bool]] = {}

    def left(self, value: int, place: Place, result: Any = None, implicit: bool = False) -> None:
        """Notes the host value that a tensor became, and the object that the program got, if known.

        It is `implicit` if a library converted it, and so may convert more in the same call.
        """
        if isinstance(result, float):
            self._floats[id(result)] = (result, value)
            if len(self._floats) > _MAX_FLOATS:
                del self._floats[next(iter(self._floats))]
        elif _is_array(result):
            self._arrays.set(result, value)
        if not place.sites:
            return
        site = place.sites[0]
        self._gives_tensor.discard(site.node)
        way_out = self._exits.get(place.frame)
        if way_out is None:
            way_out = self._exits[place.frame] = _Exit(place.sites)
            self._exits_at.setdefault(site.node or (site.source, site.line), []).append(way_out)
            self._note_callees(place.sites)
            self._inferred.clear()
        if way_out.step != self._step:
            way_out.step = self._step
            way_out.values.clear()
        follows = implicit and bool(way_out.values) and way_out.values[-1] == value - 1
        way_out.together = way_out.together + 1 if follows else 1
        way_out.values.append(value)

    @property
    def any_left(self) -> bool:
        return bool(self._exits)

    def made_tensor(self, place: Place) -> None:
        """Notes that the expression here gives a tensor, so no host value flows through it."""
        if place.sites:
            self._gives_tensor.add(place.sites[0].node)

    def entering(self, arguments: Sequence[Any], place: Place, with_receiver: bool = False) -> list[Link]:
        """The `data` edges of an op that is given these numbers, arrays or lists of them."""
        if not self._exits:
            return []
        exact = dict.fromkeys(value for argument in arguments for value in self._identify(argument))
        edges = [Link(value, "data") for value in exact]
        takes_float = any(isinstance(argument, float) and argument != 0 for argument in arguments)
        for way_out, many in self._exits_behind(place, with_receiver, takes_float).items():
            if exact.keys().isdisjoint(way_out.values):
                values = list(way_out.values)[0 if many else -way_out.together :]
                edges += [Link(value, "data", inferred=True) for value in values]
        return edges

    def next_step(self) -> None:
        self._step += 1

    def forget(self) -> None:
        """Drops the host values: while ops go unrecorded, the program replaces them unseen."""
        self._floats.clear()
        self._arrays.clear()
        for way_out in self._exits.values():
            way_out.values.clear()

    def _note_callees(self, sites: list[Site]) -> None:
        """The source alone does not tell that `term(x)` runs some function, or some class's `forward`."""
        for inner, outer in itertools.pairwise(sites):
            function = inner.node and inner.source.function_of(inner.node)
            if outer.node is None or not isinstance(function, ast.FunctionDef) or _is_inline(inner):
                continue
            by_alias = outer.callee is not None and "." not in outer.callee and outer.callee != function.name
            if function.name in _RUN_BY_CALLING or (by_alias and not function.name.startswith("__")):
                self._callees.setdefault(outer.node, set()).add((inner.source, function))

    def _identify(self, argument: Any) -> list[int]:
        if type(argument) in (list, tuple):
            return [value for item in argument[:_MAX_ITEMS] if (value := self._value_of(item)) is not None]
        value = self._value_of(argument)
        return [] if value is None else [value]

    def _value_of(self, argument: Any) -> int | None:
        if id(argument) in self._floats:
            return self._floats[id(argument)][1]
        while _is_array(argument):
            value = self._arrays.get(argument)
            if value is not None:
                return value
            argument = argument.base  # a view
        return None

    def _exits_behind(self, place: Place, with_receiver: bool, takes_float: bool) -> dict[_Exit, bool]:
        """The exits that the operands may come from, and whether from more than their latest pass."""
        key = (place.frame, with_receiver, takes_float)
        if key in self._inferred or not place.sites:
            return self._inferred.get(key, {})
        found = self._inferred[key] = {}
        was_computed = takes_float and not any(map(_is_literal, operands(place.sites[0], with_receiver)))

        def ends_here(visit: Visit) -> bool:
            if visit.node in self._gives_tensor:
                return not (was_computed and self._gives_numbers_too(visit))
            exits = self._exits_at.get(visit.node, [])
            by_line = []
            if isinstance(visit.node, ast.Call):  # where Python gives no columns
                by_line = self._exits_at.get((visit.source, visit.node.lineno), [])
            for way_out in exits + by_line:
                if _called_through(way_out, visit):
                    found[way_out] = found.get(way_out, False) or visit.many
            return bool(exits)

        self._slicer(ends_here).search(place.sites, with_receiver)
        return found

    def _gives_numbers_too(self, visit: Visit) -> bool:
        """`weight * term` is a tensor in one pass and a float in another, if `term` is."""
        if not isinstance(visit.node, ast.BinOp):
            return False
        left, right = visit.node.left, visit.node.right
        for operand, other in ((left, right), (right, left)):
            may_be_number, may_be_tensor = self._kinds_of(visit._replace(node=operand, element=None))
            if may_be_number and (may_be_tensor or _is_literal(other)):
                return True
        return False

    def _kinds_of(self, start: Visit) -> tuple[bool, bool]:
        """Whether it may hold a value that left the framework, and whether a tensor."""
        ends: set[ast.AST] = set()

        def ends_here(visit: Visit) -> bool:
            if visit.node in self._gives_tensor or visit.node in self._exits_at:
                ends.add(visit.node)
            return visit.node in ends

        self._slicer(ends_here).follow([start])
        return not ends <= self._gives_tensor, not ends.isdisjoint(self._gives_tensor)

    def _slicer(self, ends_here: Callable[[Visit], bool]) -> Slicer:
        return Slicer(self._frames.sources.values(), self._callees, ends_here)


def _called_through(way_out: _Exit, visit: Visit) -> bool:
    """Tells apart the uses of a helper such as `to_numpy`: one may feed the loss, and another the log."""
    callers = [site for inner, site in zip(way_out.sites, way_out.sites[1:]) if not _is_inline(inner)]
    return all(
        site.node is call if site.node else call.lineno <= site.line <= (call.end_lineno or call.lineno)
        for site, (_, call) in zip(callers, visit.calls)
    )


def _is_literal(node: ast.AST) -> bool:
    return isinstance(node.operand if isinstance(node, ast.UnaryOp) else node, ast.Constant)


def _is_inline(site: Site) -> bool:
    return site.function in ("<listcomp>", "<genexpr>", "<dictcomp>", "<setcomp>")


def _is_array(argument: Any) -> bool:
    kind = type(argument)
    return kind.__name__ == "ndarray" and kind.__module__ == "numpy"
