"""Records each op that passes through PyTorch's function mode."""

from __future__ import annotations

import collections
import sys
import weakref
from collections.abc import Callable
from types import FrameType
from typing import Any

import torch

from .._core.disguise import StandIns
from .._core.recording import Edge, edge
from .._core.stats import Health, health_of
from . import catalog
from .catalog import Function, Kind
from .context import Context
from .graph import Op, grad_fn
from .invocation import Invocation, tensors_in
from .leaves import Leaves
from .measure import describe, is_floating, same_elements
from .unfolding import Unfolding
from .values import Entry, Values, is_variable
from .writes import Writes

_MAX_DATA_OPS = 300  # at one place in one step, on tensors that owe nothing to a variable


class _Mode(torch.overrides.TorchFunctionMode):
    def __init__(self, ops: Ops) -> None:
        super().__init__()
        self._ops = ops
        self._stand_ins = StandIns()

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        caller = sys._getframe(1)
        if caller.f_code.co_name == "handle_torch_function" and caller.f_back:
            caller = caller.f_back.f_back or caller
        return self._ops.run(func, args, kwargs or {}, caller, self._stand_ins.posing_as(caller))


class Ops:
    def __init__(self, context: Context, values: Values, leaves: Leaves) -> None:
        self.mode = _Mode(self)
        self._context = context
        self._recording = context.recording
        self._values = values
        self._leaves = leaves
        self._writes = Writes(context, values)
        self._data_ops: collections.Counter[int | None] = collections.Counter()
        self._counted_step = 0

    def install(self) -> None:
        """Patches what makes tensors without passing through the mode."""
        patches = self._recording.patches
        patches.wrap(torch, "from_numpy", self._wrap_from_numpy)
        torch.from_numpy.__qualname__ = "from_numpy"  # so that it still pickles

        def legacy_variable(cls: type, *args: Any, **kwargs: Any) -> Any:
            function = Function("Variable", Kind.OP, "Variable")
            return self._observe(function, args, kwargs, lambda: type.__call__(cls, *args, **kwargs))

        patches.replace(type(torch.autograd.Variable), "__call__", legacy_variable)

    def run(self, func: Any, args: Any, kwargs: Any, caller: FrameType, call: Callable[..., Any]) -> Any:
        function = catalog.identify(func)
        thread = self._context.thread
        was_dispatching, thread.dispatching = thread.dispatching, True
        try:
            if function.kind is Kind.IGNORED or thread.in_op:
                return call(func, args, kwargs)
            return self._observe(function, args, kwargs, lambda: call(func, args, kwargs), caller)
        finally:
            thread.dispatching = was_dispatching

    def _observe(
        self,
        function: Function,
        args: Any,
        kwargs: Any,
        call: Callable[[], Any],
        caller: FrameType | None = None,
    ) -> Any:
        context, invocation = self._context, None
        if context.wants_ops and not context.thread.in_op:
            with context.inside():
                invocation = self._prepare(function, args, kwargs, caller)
        was_in_op, context.thread.in_op = context.thread.in_op, True
        try:
            result = call()
        finally:
            context.thread.in_op = was_in_op
        if invocation is not None:
            with context.inside():
                self._record(invocation, result)
                self._recording.check_size()
        return result

    def _prepare(
        self, function: Function, args: Any, kwargs: Any, caller: FrameType | None
    ) -> Invocation | None:
        """Looks the inputs up, before an op can overwrite them."""
        if self._context.is_transformed():
            self._context.note_transform()
            return None
        if self._is_in_worker():
            return None
        by_user = caller is None or self._recording.frames.is_user(caller)
        invocation = Invocation(function, args, kwargs, by_user)
        checkpoint = self._context.thread.checkpoint
        if checkpoint is not None and checkpoint.replaying:
            invocation.keys = [self._values.tags.key_of(tensor) for tensor in invocation.tensors]
            return invocation
        tensors, unrecorded = invocation.tensors, self._values.unrecorded
        if function.name == "empty" and not by_user and not self._context.thread.calls:
            return None  # a layer makes room for a parameter
        reads_grad = function.kind is Kind.READ_GRAD
        if reads_grad:
            self._values.fresh_gradients.clear()
        if not by_user and (reads_grad or (tensors and all(map(unrecorded.get, tensors)))):
            invocation.skipped = True  # clipping, for one, would fill the graph with ops on gradients
            return invocation
        if not by_user and self._is_counting(invocation):
            return None
        invocation.place = place = self._context.here(caller)
        computes = function.kind is Kind.OP
        if computes and self._is_surplus(invocation):
            return None
        values, is_tame = self._values, function.name in catalog.TAME
        for tensor, flow in zip(tensors, invocation.flows):
            reads = computes and flow == "differentiable" and (is_tame or not invocation.overwrites(tensor))
            entry = values.read(tensor, place, is_tame) if reads else values.current(tensor, place)
            invocation.entries.append(entry)
            if not is_tame and flow != "shape_only":
                values.refine(tensor, entry)
        return invocation

    def _is_counting(self, invocation: Invocation) -> bool:
        """A layer's own counter, such as `num_batches_tracked`, has no bearing on any gradient."""
        if invocation.function.name != "add_" or len(invocation.tensors) != 1:
            return False
        counter = invocation.tensors[0]
        entry = self._values.entries.get(counter)
        return counter.dtype is torch.int64 and counter.dim() == 0 and not (entry and entry.derived)

    def _is_in_worker(self) -> bool:
        if self._recording.forked or "multiprocessing.spawn" in sys.modules:
            self._context.in_worker = torch.utils.data.get_worker_info() is not None
        return self._context.in_worker

    def _is_surplus(self, invocation: Invocation) -> bool:
        """A loop that prepares data need not be followed to its end: its results come back as constants."""
        for tensor in invocation.tensors:
            if tensor.requires_grad or ((entry := self._values.entries.get(tensor)) and entry.derived):
                return False
        if self._counted_step != self._context.window.step:
            self._counted_step = self._context.window.step
            self._data_ops.clear()
        self._data_ops[invocation.place.frame] += 1
        return self._data_ops[invocation.place.frame] > _MAX_DATA_OPS and not self._context.thread.calls

    def _record(self, invocation: Invocation, result: Any) -> None:
        kind = invocation.function.kind
        checkpoint = self._context.thread.checkpoint
        if checkpoint is not None and checkpoint.replaying:
            checkpoint.replay(invocation, result, self._values)
        elif invocation.skipped:
            for tensor in tensors_in(result):
                self._values.unrecorded.set(tensor, True)
        elif kind is Kind.OP:
            self.record_op(invocation, result)
        elif kind is Kind.ESCAPE:
            self._escaped(invocation, result)
        elif kind is Kind.READ_GRAD:
            self._leaves.read_grad(invocation, result)
        elif kind is Kind.SET_DATA:
            self._writes.set_data(invocation)
        else:
            self._leaves.set_requires_grad(invocation)

    def record_op(self, invocation: Invocation, result: Any, **fields: Any) -> Op | None:
        """Returns the node that autograd can differentiate, if there is one."""
        results = tensors_in(result)
        written = invocation.written()
        if not results and not written:
            return None
        place, links = invocation.place, self._recording.links
        if links.any_left and (host_arguments := invocation.host_arguments()):
            invocation.links = links.entering(host_arguments, place)
        links.made_tensor(place)

        given = set(map(id, invocation.tensors))
        if self._is_paired(invocation, results):
            for entry, each in zip(invocation.entries, results):
                if id(each) not in given:
                    self._values.add_op(invocation.function.name, [entry], [entry.value], [each], place)
            return None
        fresh = list({id(each): each for each in results if id(each) not in given}.values())
        op = self._add_results(invocation, fresh, fields) if fresh else None
        for index in written:
            op = self._writes.in_place(invocation, index, **fields) or op
        checkpoint = self._context.thread.checkpoint
        if checkpoint is not None:
            checkpoint.remember(invocation, op, results, self._values)
        return op

    def _add_results(self, invocation: Invocation, results: list[Any], fields: dict[str, Any]) -> Op | None:
        values, name, place = self._values, invocation.function.name, invocation.place
        variables = [result for result in results if is_variable(result)]
        if len(results) == 1 and variables and not invocation.carries_data():
            values.add_variable(results[0], name, invocation.edges(), place, call=invocation.spelling())
            return None

        # Autograd ran, yet left some floats out.
        dropped = [each for each in results if grad_fn(each) is None and is_floating(each)]
        if dropped and not (torch.is_grad_enabled() and invocation.passes_gradient()):
            dropped = []
        left_out = set(map(id, dropped))
        kept = [each for each in results if id(each) not in left_out]
        fields = {"call": invocation.spelling(), "measured": name not in catalog.UNINITIALISED, **fields}
        if not invocation.tensors and not invocation.links:
            fields.setdefault("role", "constant")
        if len(results) == len(invocation.tensors) == 1 and same_elements(results[0], invocation.tensors[0]):
            fields["known"] = invocation.entries[0].stats
        op = None
        if dropped:
            cut = "state_write" if name == "deepcopy" else "non_differentiable"
            values.add_op(name, invocation.entries, invocation.edges(cut), dropped, place, **fields)
        if kept:
            op = values.add_op(name, *self._inputs_of(invocation, kept), kept, place, **fields)
        for result in results:
            entry = values.entry(result)
            if health_of(entry.stats) is not Health.ALIVE and invocation.carries_data():
                values.explain(zip(invocation.tensors, invocation.entries))
            entry.derived = result.requires_grad or invocation.carries_variable()
            if name in catalog.DETACHING:
                entry.origin = weakref.ref(invocation.tensors[0])
        for variable in variables:
            values.current(variable, place)
        return op

    def _is_paired(self, invocation: Invocation, results: list[Any]) -> bool:
        """A checkpoint ties the op that it runs again to a single node."""
        is_listed = invocation.function.name in catalog.PAIRED and len(results) == len(invocation.tensors)
        return is_listed and self._context.thread.checkpoint is None

    def _inputs_of(self, invocation: Invocation, results: list[Any]) -> tuple[list[Entry], list[Edge]]:
        unfolded = None
        if invocation.function.name in catalog.PLAIN_RECURRENCES:
            unfolded = Unfolding(self._context, self._values, invocation).record(results)
        return unfolded or (invocation.entries, invocation.edges())

    def _escaped(self, invocation: Invocation, result: Any) -> None:
        tensor, entry, place = invocation.tensors[0], invocation.entries[0], invocation.place
        function = invocation.function
        is_own_method = function.call.startswith(".") and invocation.by_user
        call = invocation.spelling() if is_own_method else place.callee
        implicit = not function.call.startswith(".") and call != function.call
        record = describe(tensor, known=entry.stats) | {"home": "host"}
        inputs = [edge(entry.value, "leaves_framework")]
        _, (value,) = self._context.node(
            function.name, inputs, [record], place, role="host", call=call or function.call
        )
        self._recording.links.left(value, place, result, implicit)

    def _wrap_from_numpy(self, original: Callable[[Any], Any]) -> Callable[[Any], Any]:
        function = Function("from_numpy", Kind.OP, "torch.from_numpy")
        return lambda array: self._observe(function, (array,), {}, lambda: original(array))
