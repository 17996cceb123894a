"""Custom autograd Functions, and the reentrant checkpoint, which is one."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import torch

from .._core.events import GradientCheck, Pause
from .._core.frames import Place
from .._core.gradient_check import MAX_ELEMENTS, TOO_LARGE, check_gradient
from .._core.stats import Health
from . import private
from .catalog import Function, Kind
from .context import TAPE, Context, transform_level
from .gradient_check import CheckedFunction, copies
from .graph import Op, grad_fn
from .invocation import Invocation, tensors_in
from .measure import healths, is_readable
from .ops import Ops
from .thread_state import Checkpoint
from .values import Values


class Functions:
    def __init__(self, context: Context, values: Values, ops: Ops) -> None:
        self._context = context
        self._values = values
        self._ops = ops
        self._checked: set[tuple[type, int | None]] = set()

    def install(self) -> None:
        original = private.function_apply()

        @functools.wraps(original(torch.autograd.Function))
        def apply(cls: type, *args: Any, **kwargs: Any) -> Any:
            call = functools.partial(original(cls), *args, **kwargs)
            if not self._context.active:
                return call()
            if self._context.thread.replaying:
                with self._context.lifted():
                    return call()
            if (cls.__module__, cls.__name__) == private.REENTRANT_CHECKPOINT:
                return self._checkpoint(call, args)
            return self._custom(cls, call, args, kwargs)

        self._context.recording.patches.replace(torch.autograd.Function, "apply", classmethod(apply))

    def _custom(self, cls: type, call: Callable[[], Any], args: Any, kwargs: dict[str, Any]) -> Any:
        context, invocation, saved = self._context, None, None
        with context.inside():
            prepared = Invocation(
                Function(cls.__name__, Kind.OP, f"{cls.__name__}.apply"), args, kwargs, False
            )
            prepared.place = place = context.here()
            prepared.entries = [self._values.read(tensor, place) for tensor in prepared.tensors]
            # Autograd follows only those tensors that are arguments themselves.
            direct = set(map(id, args))
            prepared.flows = [
                "differentiable" if id(t) in direct else "non_differentiable" for t in prepared.tensors
            ]
            invocation = prepared
            if not kwargs and self._wants_check(cls, prepared):
                saved = copies(args) if sum(each.numel() for each in prepared.tensors) <= MAX_ELEMENTS else []
        with context.lifted():
            result = call()
        if invocation is not None:
            with context.inside():
                op = self._ops.record_op(invocation, result, is_custom=True)
                if op is not None and saved is not None:
                    self._plan_check(cls, op, saved, args, invocation)
        return result

    def _wants_check(self, cls: Any, invocation: Invocation) -> bool:
        recording = self._context.recording
        code = getattr(cls.backward, "__wrapped__", cls.backward).__code__
        is_users = recording.frames.is_user_file(code.co_filename) or cls.__module__ == "__main__"
        wanted = recording.settings.gradient_check and (cls, invocation.place.frame) not in self._checked
        if transform_level() or not all(map(is_readable, invocation.tensors)):
            return False  # its arguments are wrappers that end with the transform, or shards
        return is_users and wanted and bool(torch.is_grad_enabled()) and invocation.passes_gradient()

    def _plan_check(self, cls: type, op: Op, saved: list[Any], args: Any, invocation: Invocation) -> None:
        key = (cls, invocation.place.frame)
        entries = {id(tensor): entry for tensor, entry in zip(invocation.tensors, invocation.entries)}
        inputs = {n: entries[id(each)].value for n, each in enumerate(args) if _requires_grad(each)}
        self._checked.add(key)
        if not saved:
            self._context.recording.emit(GradientCheck(op.node, skipped=TOO_LARGE))
            return

        def check(incoming: dict[int, Any]) -> None:
            op.check = None
            states = healths(list(incoming.values()))
            if Health.ALIVE in states and Health.NON_FINITE not in states:
                function = CheckedFunction(self._context, cls, saved, inputs, incoming)
                check_gradient(self._context.recording, op.node, function)
            else:
                self._checked.discard(key)  # a later pass may bring a gradient worth checking with

        op.check = check

    def _checkpoint(self, call: Callable[[], Any], args: Any) -> Any:
        context = self._context
        if context.thread.checkpoint is not None or not torch.is_grad_enabled():
            return self._nested_checkpoint(call)
        if not any(map(_requires_grad, args)):  # then autograd never runs the function again
            with context.inside():
                context.recording.emit(Pause(TAPE, "checkpoint", context.here().frame))
            return call()
        context.thread.checkpoint = checkpoint = Checkpoint()
        try:
            result = call()
        finally:
            context.thread.checkpoint = None
        with context.inside():
            self._connect(checkpoint, tensors_in(result), context.here())
        return result

    def _nested_checkpoint(self, call: Callable[[], Any]) -> Any:
        outer = self._context.thread.checkpoint
        if outer is None:
            return call()
        outer.pauses -= 1
        try:
            return call()
        finally:
            outer.pauses += 1

    def _connect(self, checkpoint: Checkpoint, results: list[Any], place: Place) -> None:
        node = None
        for tensor in results:
            entry = self._values.entries.get(tensor)
            if entry is None:  # an input that was handed through
                self._values.current(tensor, place)
            elif grad_fn(tensor) is not None:
                node = grad_fn(tensor)
                entry.key = self._values.tags.mark(node, tensor.output_nr, None, entry.value)
        if node is not None and hasattr(node, "run_function"):
            node.run_function = functools.partial(self._replay, checkpoint, node.run_function)

    def _replay(self, checkpoint: Checkpoint, function: Callable[..., Any], *args: Any) -> Any:
        thread = self._context.thread
        outer, thread.checkpoint = thread.checkpoint, checkpoint
        checkpoint.rewind()
        try:
            with self._context.lifted(-thread.lifted):
                return function(*args)
        finally:
            thread.checkpoint = outer


def _requires_grad(argument: Any) -> bool:
    return isinstance(argument, torch.Tensor) and bool(argument.requires_grad)
