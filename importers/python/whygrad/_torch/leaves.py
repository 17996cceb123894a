"""Records how a tensor becomes a leaf that wants a gradient, and where the program reads that gradient."""

from __future__ import annotations

import sys
from typing import Any

import torch

from .._core.recording import Edge, edge
from .context import Context
from .invocation import Invocation
from .measure import measure_gradient
from .values import Entry, Values, is_variable, version_of


class Leaves:
    def __init__(self, context: Context, values: Values) -> None:
        self._context = context
        self._recording = context.recording
        self._values = values

    def install(self) -> None:
        """A new parameter does not pass through the function mode."""
        original = torch.nn.Parameter.__new__

        def parameter(cls: type, data: Any = None, *args: Any, **kwargs: Any) -> Any:
            result = original(cls, data, *args, **kwargs)
            with self._context.inside():
                is_copy = sys._getframe(1).f_code.co_name == "__deepcopy__"
                self._made_parameter(result, data, "deepcopy" if is_copy else "Parameter")
            return result

        self._recording.patches.replace(torch.nn.Parameter, "__new__", staticmethod(parameter))

    def read_grad(self, invocation: Invocation, gradient: Any) -> None:
        values, place = self._values, invocation.place
        stats = measure_gradient(gradient)
        self._recording.add(
            "gradient_read", value=invocation.entries[0].value, gradient=stats, frame=place.frame
        )
        if gradient is None:
            return
        self._recording.links.made_tensor(place)
        values.unrecorded.pop(gradient)
        entry = values.entries.get(gradient)
        if entry is None or entry.version != version_of(gradient):
            targets = [Entry.without_tensor(each) for each in self._context.latest_targets]
            heard = gradient.requires_grad
            values.add_summary("grad", targets, [gradient], place, heard=heard, role="gradient", call=".grad")

    def set_requires_grad(self, invocation: Invocation) -> None:
        tensor, entry, place = invocation.tensors[0], invocation.entries[0], invocation.place
        self._recording.links.made_tensor(place)
        if self._values.leaves.get(tensor) is not None:
            self._values.note_trainable(tensor, entry, place.frame)
        elif is_variable(tensor):
            inputs = [edge(entry.value, "data")]
            call = invocation.function.call
            variable = self._values.add_variable(tensor, "requires_grad_", inputs, place, call=call)
            self._recording.names.inherit(variable.value, entry.value)

    def _made_parameter(self, parameter: Any, data: Any, op: str) -> None:
        context = self._context
        if context.recording.closed or context.checking:
            return
        place = context.here()
        self._values.declare(parameter, place.frame)
        self._values.names_are_old = True
        if context.active:
            inputs: list[Edge] = []
            if data is not None and (self._values.entries.get(data) or data.requires_grad):
                inputs.append(edge(self._values.current(data, place).value, "state_write"))
            self._values.add_variable(parameter, op, inputs, place, call=place.callee)
            self._recording.links.made_tensor(place)
