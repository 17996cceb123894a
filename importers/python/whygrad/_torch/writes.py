"""Ops that change a tensor, and so every tensor that shares its memory."""

from __future__ import annotations

from typing import Any

import torch

from .._core.events import Edge, Flow, Role, edge
from .context import Context
from .graph import Op, grad_fn
from .invocation import Invocation
from .measure import is_floating
from .private import base_of
from .values import Entry, Values, origin_of


class Writes:
    def __init__(self, context: Context, values: Values) -> None:
        self._context = context
        self._values = values

    def in_place(self, invocation: Invocation, index: int, role: Role) -> Op | None:
        values, place = self._values, invocation.place
        tensor, entry = invocation.tensors[index], invocation.entries[index]
        if invocation.function.name == "detach_":
            self._detach(invocation)
            return None
        others = _other_inputs(invocation, index)
        base = base_of(tensor)
        base_entry = None if base is None else values.entries.get(base)
        if base_entry is None:
            replaced = invocation.overwrites(tensor) or invocation.flows[index] == "shape_only"
            op = self._write(invocation, tensor, entry, others, replaced, role)
            self._reach_origin(invocation, tensor)
            return op
        # Autograd, too, takes this for a write to the base, and the view for a new view of that.
        op = self._write(invocation, base, base_entry, others, replaced=False, role=role)
        values.current(tensor, place)
        self._reach_origin(invocation, base)
        return op

    def set_data(self, invocation: Invocation) -> None:
        if len(invocation.tensors) == 2 and invocation.tensors[0] is not invocation.tensors[1]:
            tensor, (entry, source) = invocation.tensors[0], invocation.entries
            self._store(invocation, tensor, entry, [source], "set_data", call=".data =")
            self._values.entry(tensor).origin = None

    def _write(
        self,
        invocation: Invocation,
        tensor: Any,
        entry: Entry,
        others: list[tuple[Entry, Flow]],
        replaced: bool,
        role: Role,
    ) -> Op | None:
        name, call = invocation.function.name, invocation.spelling()
        is_variable = self._values.leaves.get(tensor) is not None
        if is_variable and grad_fn(tensor) is not None:  # a frozen parameter that took on a history
            self._values.leaves.pop(tensor)
        elif is_variable or (not self._context.differentiating and _keeps_state(tensor, entry)):
            sources = [source for source, flow in others if flow != "shape_only"]
            kept = [] if replaced or tensor.grad_fn else [entry]
            self._store(invocation, tensor, entry, kept + sources, name, call)
            return None

        dropped = torch.is_grad_enabled() and invocation.passes_gradient() and not tensor.requires_grad
        cut: Flow = "non_differentiable" if dropped and is_floating(tensor) else "differentiable"
        # What autograd tracked gets a gradient of zero when it is overwritten.
        first: Flow = "shape_only" if replaced and entry.key < 0 else "differentiable"
        inputs: list[Edge] = [edge(entry.value, first)]
        inputs += [edge(source.value, cut if flow == "differentiable" else flow) for source, flow in others]
        sources = [entry, *(source for source, _ in others)]
        op = self._values.add_op(
            name, sources, [*inputs, *invocation.links], [tensor], invocation.place, role=role, call=call
        )
        self._values.entry(tensor).derived |= bool(invocation.links)
        return op

    def _store(
        self,
        invocation: Invocation,
        tensor: Any,
        entry: Entry,
        sources: list[Entry],
        name: str,
        call: str | None,
    ) -> None:
        """A write that autograd does not record."""
        values, place = self._values, invocation.place
        inputs: list[Edge] = [edge(source.value, "state_write") for source in sources]
        inputs += invocation.links
        if values.leaves.get(tensor) is not None:
            values.add_versions([tensor], name, inputs, place, call=call)
        elif grad_fn(tensor) is not None:  # it keeps its history, so the gradient passes to the old version
            inputs.insert(0, entry.value)
            values.add_op(
                name, [entry, *sources], inputs, [tensor], place, on_tape=True, role="in_place", call=call
            )
        else:
            if not any(source is entry for source in sources):
                inputs.insert(0, edge(entry.value, "shape_only"))
            values.add_op(name, sources, inputs, [tensor], place, role="write", call=call)
            values.entry(tensor).is_state = True

    def _reach_origin(self, invocation: Invocation, tensor: Any) -> None:
        """A write through `.data` or `detach()` lands in the tensor that those came from."""
        values = self._values
        while (origin := origin_of(values.entry(tensor))) is not None:
            entry = values.entries.get(origin)
            if entry is None:
                return
            name, call = invocation.function.name, invocation.spelling()
            self._store(invocation, origin, entry, [values.entry(tensor)], name, call)
            base = base_of(origin)
            base_entry = None if base is None else values.entries.get(base)
            if base_entry is not None:
                self._store(invocation, base, base_entry, [base_entry, values.entry(origin)], name, call)
            tensor = origin if base_entry is None else base

    def _detach(self, invocation: Invocation) -> None:
        tensor, entry, place = invocation.tensors[0], invocation.entries[0], invocation.place
        if self._values.leaves.get(tensor) is not None:
            self._values.note_trainable(tensor, entry, place.frame)
        else:
            self._values.add_op("detach_", [entry], invocation.edges(), [tensor], place, call=".detach_")


def _keeps_state(tensor: Any, entry: Entry) -> bool:
    """With grad mode off: a buffer, or a tensor from before, rather than a result of this same region."""
    return entry.is_state or not entry.derived or grad_fn(tensor) is not None


def _other_inputs(invocation: Invocation, index: int) -> list[tuple[Entry, Flow]]:
    others = list(enumerate(zip(invocation.entries, invocation.flows)))
    written = invocation.written()
    if invocation.function.name.startswith("_foreach"):  # lists of equal length, taken item by item
        paired = len(others) // len(written) * len(written)
        others = [(n, other) for n, other in others if n % len(written) == index or n >= paired]
    return [other for n, other in others if n != index and n not in written]
