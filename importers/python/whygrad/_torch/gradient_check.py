"""Runs a custom Function again, on copies, to set its gradient beside finite differences."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator, Sequence
from typing import Any

import torch

from .._core.differences import Element, Slope, compare, sample_positions
from .._core.effects import restoring_random_state, without_output, writes_state
from .._core.stats import Health
from .._core.writer import Record
from .context import Context
from .invocation import tensors_in
from .measure import healths

_EPSILON = 2.0**-23  # also for float64, since the function may work in float32 inside
_ROUNDINGS = 8  # that an output is taken to have gone through
_WRITES_STATE = "it writes state"


class Unsafe(BaseException):
    """Ends a check before it has an effect on the program. The function's own handlers let it pass."""


def copies(args: Sequence[Any]) -> list[Any]:
    return [each.detach().clone() if isinstance(each, torch.Tensor) else each for each in args]


class _Sandbox(torch.overrides.TorchFunctionMode):
    """Refuses to communicate, or to write to memory that was there before the check."""

    def __init__(self) -> None:
        super().__init__()
        self.own: set[int] = set()

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        name = getattr(func, "__name__", "")
        if "distributed" in str(getattr(func, "__module__", "")):
            raise Unsafe("it communicates with other processes")
        written = tensors_in(kwargs.get("out"))
        is_in_place = name.endswith("_") and not name.endswith("__")
        if is_in_place or name in ("__setitem__", "__set__") or kwargs.get("inplace"):
            written += tensors_in(args[:1])
        if "batch_norm" in name:
            written += tensors_in(args[1:3])
        if any(_memory(each) not in self.own for each in written):
            raise Unsafe(_WRITES_STATE)
        result = func(*args, **kwargs)
        self.own |= set(map(_memory, tensors_in(result))) - set(map(_memory, tensors_in([args, kwargs])))
        return result


class GradientCheck:
    def __init__(
        self,
        context: Context,
        function: Any,
        args: list[Any],
        inputs: dict[int, int],
        incoming: dict[int, Any],
    ) -> None:
        """`inputs` maps the places of the arguments to check to their values in the trace."""
        self._context = context
        self._function = function
        self._args = [_widened(each) for each in args]
        self._inputs = inputs
        self._incoming = {number: _widened(gradient) for number, gradient in incoming.items()}
        self._sandbox = _Sandbox()
        self._baseline: list[Any] = []  # the results at the real inputs

    def record(self, node: int) -> bool:
        """Returns false, and records nothing, if the incoming gradient is zero or not finite."""
        states = healths(list(self._incoming.values()))
        if Health.ALIVE not in states or Health.NON_FINITE in states:
            return False
        try:
            with self._isolated():
                rows = self._run()
        except Unsafe as refusal:
            rows = [{"skipped": str(refusal)}]
        except Exception as error:
            rows = [{"skipped": f"it raised `{type(error).__name__}` when it was run again"}]
        for row in rows:
            self._context.recording.add("gradient_check", node=node, **row)
        return True

    def _run(self) -> list[Record]:
        frames, function = self._context.recording.frames, self._function
        if any(writes_state(getattr(function, part, None), frames) for part in ("forward", "backward")):
            raise Unsafe(_WRITES_STATE)
        self._baseline = self._forward(self._args)
        claims = self._claims()
        again = [*self._forward(self._args), *self._claims()]
        if not all(map(_same, [*self._baseline, *claims], again)):
            raise Unsafe("it gives another result each time")
        return [
            {"input": value, **self._compare(place, claimed)}
            for (place, value), claimed in zip(self._inputs.items(), claims)
            if claimed is not None and claimed.numel() > 0  # a None shows in the backward pass itself
        ]

    def _apply(self, args: list[Any]) -> list[Any]:
        args = [each.clone() if isinstance(each, torch.Tensor) else each for each in args]
        self._sandbox.own |= set(map(_memory, tensors_in(args)))
        with self._sandbox:
            results = self._function.apply(*args)
        results = results if isinstance(results, tuple) else (results,)
        return [results[number] for number in self._incoming]

    def _forward(self, args: list[Any]) -> list[Any]:
        return [result.detach().cpu().double() for result in self._apply(args)]

    def _claims(self) -> list[Any]:
        args = copies(self._args)
        leaves = [args[place].requires_grad_() for place in self._inputs]
        seeds = copies(list(self._incoming.values()))
        self._sandbox.own |= set(map(_memory, seeds))
        with torch.enable_grad():
            results = self._apply(args)
        # The engine runs the rule under the modes that are on the stack, but `autograd.grad` would pop them.
        with self._sandbox:
            return list(
                torch.autograd.Variable._execution_engine.run_backward(
                    tuple(results), tuple(seeds), False, False, tuple(leaves), True, accumulate_grad=False
                )
            )

    def _compare(self, place: int, claimed: Any) -> Record:
        point = self._args[place]
        if point.is_complex() or point.layout is not torch.strided:
            return {"skipped": "its input is complex or sparse"}
        seeds = [seed.reshape(-1) for seed in self._incoming.values() if seed.shape == point.shape]
        point, claimed = point.reshape(-1), claimed.to_dense().reshape(-1)
        elements = [
            Element(n, point[n].item(), claimed[n].item(), seeds[0][n].item() if len(seeds) == 1 else None)
            for n in sample_positions(point.numel(), int(claimed.abs().argmax()))
        ]
        return compare(elements, functools.partial(self._slope, place), _EPSILON)

    def _slope(self, place: int, position: int, step: float) -> Slope:
        args = list(self._args)
        moved = args[place] = args[place].clone(memory_format=torch.contiguous_format)
        start = moved.view(-1)[position].item()
        moved.view(-1)[position] += step
        step = moved.view(-1)[position].item() - start
        change = size = 0.0
        for before, after, seed in zip(self._baseline, self._forward(args), self._incoming.values()):
            weights = seed.cpu().double()
            change += ((after - before) * weights).sum().item()
            terms = (before * weights).abs()
            size += terms[after != before].sum().item() + (terms.max().item() if terms.numel() else 0)
        return Slope(change / step, _ROUNDINGS * _EPSILON * size / abs(step))

    @contextlib.contextmanager
    def _isolated(self) -> Iterator[None]:
        """Nothing is recorded or printed, and every random generator is put back."""
        devices = sorted({each.device.index for each in tensors_in(self._args) if each.is_cuda})
        with contextlib.ExitStack() as stack:
            stack.enter_context(self._context.lifted())
            stack.enter_context(torch._C._EnableTorchFunction())
            stack.enter_context(torch.random.fork_rng(devices))
            stack.enter_context(torch.autocast("cuda" if devices else "cpu", enabled=False))
            stack.enter_context(without_output())
            stack.enter_context(restoring_random_state())
            stack.callback(setattr, self._context, "checking", False)
            self._context.checking = True
            yield


def _widened(argument: Any) -> Any:
    narrow = isinstance(argument, torch.Tensor) and argument.dtype in (torch.float16, torch.bfloat16)
    return argument.float() if narrow else argument


def _memory(tensor: Any) -> int:
    return int(tensor.untyped_storage().data_ptr()) if tensor.layout is torch.strided else id(tensor)


def _same(first: Any, second: Any) -> bool:
    if first is None or second is None:
        return first is second
    return bool(torch.allclose(first.to_dense(), second.to_dense(), rtol=1e-6, atol=0, equal_nan=True))
