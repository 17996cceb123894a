"""One call of a PyTorch function: its tensors, and what it does to the gradient of each."""

from __future__ import annotations

import ast
import numbers
from typing import Any

import torch

from .._core.events import Edge, Flow, Link, edge
from .._core.frames import NOWHERE
from .._core.syntax import last_name
from . import catalog
from .catalog import Function
from .graph import Key
from .private import version_of
from .values import Entry

_MAX_DEPTH = 4
_SCALARS = {int, float, bool, str, type(None)}  # most arguments, and far quicker to tell by type
_SEQUENCES = (list, tuple)
_NAMESPACES = {"torch", "F", "nn", "functional", "np", "numpy", "math", "dist"}


def tensors_in(anything: Any, depth: int = 0) -> list[Any]:
    if type(anything) in _SCALARS:
        return []
    if isinstance(anything, torch.Tensor):
        return [anything]
    if isinstance(anything, dict):
        anything = list(dict.values(anything))
    elif isinstance(anything, slice):
        anything = [anything.start, anything.stop]
    if not isinstance(anything, _SEQUENCES) or depth == _MAX_DEPTH:
        return []
    if len(anything) > 64 and type(anything[0]) in (int, float) and type(anything[-1]) in (int, float):
        return []  # data
    items = [item for item in anything if type(item) not in _SCALARS]
    return [tensor for item in items for tensor in tensors_in(item, depth + 1)]


def _is_host_data(argument: Any) -> bool:
    if type(argument) in _SCALARS:
        return type(argument) in (int, float)
    if isinstance(argument, slice):
        argument = [argument.start, argument.stop]
    if isinstance(argument, _SEQUENCES):
        return not isinstance(argument, torch.Size) and any(map(_is_host_data, argument[:64]))
    is_number = isinstance(argument, numbers.Number) and not isinstance(argument, bool)
    return is_number or type(argument).__module__ == "numpy"


class Invocation:
    def __init__(self, function: Function, args: Any, kwargs: dict[str, Any], by_user: bool) -> None:
        self.function = function
        self.by_user = by_user
        self.place = NOWHERE
        self.skipped = False
        self.tensors: list[Any] = []
        self.flows: list[Flow] = []  # these lists are parallel to `tensors`
        self.entries: list[Entry] = []
        self.keys: list[Key | None] = []  # instead of entries, when a checkpoint runs the op again
        self.links: list[Link] = []  # to the host values that come back here
        self._out = tensors_in(kwargs["out"]) if "out" in kwargs else []
        self._arguments = [*args, *kwargs.values()]
        is_plain = function.name not in catalog.WITH_CUTS and not self._out
        for position, argument in enumerate(self._arguments):
            if type(argument) not in _SCALARS:
                for tensor in tensors_in(argument):
                    self.tensors.append(tensor)
                    listed = tensor is not argument
                    self.flows.append("differentiable" if is_plain else self._flow(position, tensor, listed))

    def host_arguments(self) -> list[Any]:
        """Numbers, arrays and lists of them."""
        return [
            each for each in self._arguments if not isinstance(each, torch.Tensor) and _is_host_data(each)
        ]

    def _flow(self, position: int, tensor: Any, listed: bool) -> Flow:
        name = self.function.name
        if name in (catalog.SHAPE_OF_FIRST if position == 0 else catalog.SHAPE_OF_OTHERS):
            return "shape_only"
        if self._out and position > 0 and any(tensor is out for out in self._out):
            return "shape_only"
        if name in catalog.COPYING_DATA or (listed and name in catalog.COPYING_LISTS):
            return "leaves_framework"
        return "stop_gradient" if name in catalog.DETACHING or name == "Variable" else "differentiable"

    def overwrites(self, tensor: Any) -> bool:
        """Whether nothing of the tensor's old contents is left."""
        return self.function.name in catalog.OVERWRITING and tensor is self.tensors[0]

    def written(self) -> list[int]:
        """After the call: the positions of the tensors that it changed."""
        name = self.function.name
        in_place = name == "setitem" or name.endswith("_")
        changed: dict[int, int] = {}
        for index, (tensor, entry) in enumerate(zip(self.tensors, self.entries)):
            uncounted = index == 0 and in_place and (name == "detach_" or tensor.is_inference())
            if uncounted or entry.version != version_of(tensor):
                changed.setdefault(id(tensor), index)
        if in_place and not name.startswith("_foreach") and 0 in changed.values():
            return [0]  # the other inputs may be views of it
        return list(changed.values())

    def edges(self, instead_of_differentiable: Flow = "differentiable") -> list[Edge]:
        flows = [instead_of_differentiable if flow == "differentiable" else flow for flow in self.flows]
        return [*[edge(entry.value, flow) for entry, flow in zip(self.entries, flows)], *self.links]

    def carries_data(self) -> bool:
        return bool(self.links) or self.flows.count("shape_only") < len(self.flows)

    def carries_variable(self) -> bool:
        pairs = zip(self.entries, self.flows)
        return bool(self.links) or any(entry.derived and flow != "shape_only" for entry, flow in pairs)

    def passes_gradient(self) -> bool:
        return any(
            each.requires_grad and flow == "differentiable" for each, flow in zip(self.tensors, self.flows)
        )

    def spelling(self) -> str | None:
        """`F.relu` or `.detach`, if the user's code calls this very function."""
        node = self.place.node if self.by_user else None
        if not isinstance(node, ast.Call):
            return self.function.call or None
        callee = self.place.callee
        is_method = isinstance(node.func, ast.Attribute) and last_name(node.func) == self.function.name
        if is_method and (callee or "").partition(".")[0] not in _NAMESPACES:
            return f".{self.function.name}"
        return callee
