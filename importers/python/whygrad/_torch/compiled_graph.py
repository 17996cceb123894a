"""A graph that Dynamo has captured, copied before the backend rewrites it."""

from __future__ import annotations

import math
import operator
import re
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import torch

from .._core.syntax import Position
from . import private
from .invocation import tensors_in

_RESUMED = re.compile(rf"^({private.RESUMED_PREFIX})+|(_at_\d+)+$")
_PLUMBING = {"L", "G", "self", "fn", "getattr", "_modules"}
_PURE_MODULES = ("_operator", "builtins", "math", "torch.nn.", "torch.functional", *private.PURE_MODULES)


class Line(NamedTuple):
    """One frame of the call stack at which an op was traced."""

    filename: str
    function: str
    line: int
    position: Position | None

    @staticmethod
    def of(code: Any, line: int, at: Any) -> Line:
        """`at` is a `dis.Positions`, or None before Python 3.11."""
        position = at and (at.lineno, at.col_offset, at.end_lineno, at.end_col_offset)
        is_known = position is not None and None not in position
        return Line(code.co_filename, _RESUMED.sub("", code.co_name), line, position if is_known else None)


class Origin(NamedTuple):
    """Of a node."""

    stack: Sequence[Line] = ()  # innermost first
    optimizer: weakref.ref[Any] | None = None  # whose step it is part of


class Layer(NamedTuple):
    """A call of a module."""

    key: str  # tells it from the other calls
    path: list[str]
    type: str


@dataclass(frozen=True)
class Slot:
    """Stands for an argument of the graph, or for the result of an earlier instruction."""

    name: str


@dataclass
class Instruction:
    result: Slot
    function: Callable[..., Any] | CompiledGraph
    args: Any
    kwargs: Any
    stack: Sequence[Line]  # innermost first
    layers: Sequence[Layer]  # outermost first
    last_uses: list[Slot] = field(default_factory=list)


class CompiledGraph:
    def __init__(self, module: Any, origins: Mapping[Any, Origin]) -> None:
        """`module` is a `GraphModule`, and `origins` tells where each of its nodes was traced."""
        self.arguments: list[Slot] = []
        self.constants: dict[Slot, Any] = {}
        self.instructions: list[Instruction] = []
        self.outputs: Any = ()
        self.is_pure = True  # running it twice has no effect, save on its arguments and on the random state
        self.can_be_followed = True
        self.trains = False  # it holds a backward pass, other than that of a `torch.func` transform
        self.optimizers: weakref.WeakSet[Any] = weakref.WeakSet()  # whose whole step it holds
        self._bytes: Any = 0  # of all its tensors: a number, or an expression in `_symbols`
        self._symbols: dict[int, Any] = {}  # by the position of the argument that gives each a value
        for node in module.graph.nodes:
            self._add(node, module, origins)
        needed = set(_slots_in(self.outputs))
        for instruction in reversed(self.instructions):
            used = {instruction.result, *_slots_in((instruction.args, instruction.kwargs))}
            instruction.last_uses = list(used - needed)
            needed |= used

    def size(self, arguments: Sequence[Any]) -> float:
        """How many bytes its arguments and all its results take. Infinite if that depends on their values."""
        size = self._bytes
        if not isinstance(size, int):
            size = size.xreplace({symbol: arguments[position] for position, symbol in self._symbols.items()})
        return math.inf if getattr(size, "free_symbols", None) else float(size)

    @property
    def is_one_higher_order_op(self) -> bool:
        """`torch.cond` and its like compile themselves, whether or not the program uses the compiler."""
        calls = [each.function for each in self.instructions if each.function is not operator.getitem]
        return len(calls) == 1 and isinstance(calls[0], private.HigherOrderOperator)

    def is_traced_from(self, filename: str, function: str) -> bool:
        outermost = next((each.stack[-1] for each in self.instructions if each.stack), None)
        return outermost is not None and outermost[:2] == (filename, _RESUMED.sub("", function))

    def _add(self, node: Any, module: Any, origins: Mapping[Any, Origin]) -> None:
        example = node.meta.get("example_value")
        self._bytes += sum(_bytes_of(each.shape, each) for each in tensors_in(example))
        args, kwargs = torch.fx.node.map_arg((node.args, node.kwargs), lambda each: Slot(each.name))
        if node.op == "placeholder":
            if isinstance(example, torch.SymInt) and (symbol := private.expression_of(example)).is_Symbol:
                self._symbols[len(self.arguments)] = symbol
            self.arguments.append(Slot(node.name))
        elif node.op == "get_attr":
            self.constants[Slot(node.name)] = operator.attrgetter(node.target)(module)
        elif node.op == "output":
            self.outputs = args[0]
        elif node.op == "call_module":  # only if Dynamo is told not to trace into modules
            self.can_be_followed = False
        else:
            function = _method(node.target) if node.op == "call_method" else private.as_spelt(node.target)
            if isinstance(function, private.HigherOrderOperator):
                function, args, kwargs = self._open(function, args, kwargs, origins)
            elif node.op == "call_function" and not self._admit(node, example):
                function = _nothing
            origin = origins.get(node, Origin())
            if origin.optimizer and (optimizer := origin.optimizer()):
                self.optimizers.add(optimizer)
            self.instructions.append(
                Instruction(Slot(node.name), function, args, kwargs, origin.stack, _layers_of(node))
            )

    def _open(self, op: Any, args: Any, kwargs: Any, origins: Mapping[Any, Origin]) -> tuple[Any, ...]:
        """An op that only calls its body gives way to that. Any other stays one op, such as `cond`."""
        held = [self.constants.get(slot) for slot in _slots_in(args)]
        bodies = [CompiledGraph(each, origins) for each in held if isinstance(each, torch.fx.GraphModule)]
        self._bytes += sum(body._bytes for body in bodies)
        self.can_be_followed &= all(body.can_be_followed for body in bodies)
        first = private.OPS_THAT_CALL.get(op.name())
        # The others loop over their body, launch a kernel, or build a score matrix that is fused away.
        runs_once = first is not None or op.name() == private.CUSTOM_FUNCTION_OP
        self.is_pure &= runs_once and all(body.is_pure for body in bodies)
        return (op, args, kwargs) if first is None else (bodies[0], args[first:], {})

    def _admit(self, node: Any, example: Any) -> bool:
        """Returns whether the call belongs in a second run."""
        function = node.target
        name, home = getattr(function, "__name__", ""), getattr(function, "__module__", None) or ""
        if "functorch" in home or "forward_ad" in home:
            self.can_be_followed = False
        elif home == "torch.autograd" and name == "grad":
            self.trains |= self.can_be_followed
        if name == "scaled_dot_product_attention" and len(node.args) > 1:  # may build scores and weights
            queries, keys = (each.meta["example_value"] for each in node.args[:2])
            self._bytes += 3 * _bytes_of([*queries.shape[:-1], keys.shape[-2]], queries)
        if not tensors_in(example) and not node.users and home not in ("_operator", "torch"):
            return private.switches_mode(function)  # any other such call is made only for its effect
        is_known = private.switches_mode(function) or private.as_spelt(function) is not function
        self.is_pure &= is_known or home == "torch" or home.startswith(_PURE_MODULES)
        self.is_pure &= node.kwargs.get("generator") is None
        return True


def _slots_in(anything: Any) -> Iterator[Slot]:
    found: list[Any] = []
    torch.fx.node.map_aggregate(anything, found.append)
    return (each for each in found if isinstance(each, Slot))


def _bytes_of(shape: Sequence[Any], like: Any) -> Any:
    return math.prod(map(private.expression_of, shape)) * like.element_size()


def _layers_of(node: Any) -> list[Layer]:
    """Dynamo spells a path as code, such as `L['self']._modules['blocks']._modules['0']`."""
    return [
        Layer(key, [word for word in re.findall(r"\w+", path) if word not in _PLUMBING], kind.__name__)
        for key, (path, kind) in node.meta.get("nn_module_stack", {}).items()
    ]


def _method(name: str) -> Callable[..., Any]:
    return lambda owner, *args, **kwargs: getattr(owner, name)(*args, **kwargs)


def _nothing(*args: Any, **kwargs: Any) -> None:
    pass
