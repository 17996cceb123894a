"""Records the inside of a compiled graph, by running its ops a second time beside the compiled code.

The program only ever gets the compiled code's results. The second run works on copies of the arguments, and
when the gradient reaches the compiled results it is sent through the copies' autograd graph too. If the
tensors would be large, or an op may have an effect, the second run works on fake tensors. Those show every
path and every cut, but no values, and get no backward pass.
"""

from __future__ import annotations

import collections
import contextlib
import dataclasses
import functools
import warnings
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch

from .._core.events import AmendValue
from .._core.frames import Place
from .._core.stats import Reading
from . import private
from .compiled_graph import CompiledGraph
from .context import Context
from .graph import Graph, grad_fn
from .graph_interpreter import GraphInterpreter
from .invocation import tensors_in
from .measure import measure
from .values import Entry, Values

_MAX_BYTES = 32 << 20  # of all second runs on real tensors that wait for their backward pass
_NAME = "torch.compile"
_FOR_MORE = "with TORCHDYNAMO_DISABLE=1 all is recorded as it runs"
_REAL = f"compiled graphs were recorded from a second run, and code between them not at all; {_FOR_MORE}"
_FAKE = f"values inside a compiled graph that is large or has special ops were not measured; {_FOR_MORE}"
_UNSEEN = f"the ops inside a compiled graph were not recorded; {_FOR_MORE}"


class _Run:
    def __init__(self, size: float, fake_mode: Any) -> None:
        self.size = size
        self.fake_mode = fake_mode
        self.outputs: list[Any] = []
        self.gradients: dict[int, Any] = {}  # that have reached the compiled results, by place among those
        self.awaited = 0  # autograd nodes of the compiled results that have yet to run


class SecondRuns:
    def __init__(self, context: Context, values: Values) -> None:
        self._context = context
        self._recording = context.recording
        self._values = values
        self._key = f"whygrad-{id(self)}"  # in the metadata of autograd's nodes, which keep the runs alive
        self._runs: weakref.WeakSet[_Run] = weakref.WeakSet()

    def call(self, graph: CompiledGraph, compiled: Callable[..., Any], args: Sequence[Any]) -> Any:
        """Calls the compiled code, with the function mode off, and records what it does."""
        context, run, inputs = self._context, None, None
        with context.inside():
            place = self._place_of_call(graph)
            inputs = [self._values.read(tensor, place) for tensor in tensors_in(args)]
        # First, as the compiled code may overwrite its arguments.
        if inputs and torch.is_grad_enabled() and any(each.derived for each in inputs):
            with self._recording.guard:
                run = self._run(graph, args, place)
                notice = _UNSEEN if run is None else _REAL if run.fake_mode is None else _FAKE
                if not graph.is_one_higher_order_op:
                    self._recording.notice(notice, place.frame)
        with context.lifted():
            result = compiled(*args)
        if inputs is not None:
            with context.inside():
                self._record_results(run, inputs, tensors_in(result), place)
                self._recording.check_size()
        return result

    def watch(self, graph: Graph) -> list[Any]:
        """Has a backward pass over this graph go through the second runs too. Returns the hooks' handles."""
        if not self._runs:
            return []
        found = [(node, *twins) for node in graph if (twins := node.metadata.get(self._key))]
        for run, count in collections.Counter(run for _, run, _ in found).items():
            run.awaited, run.gradients = count, {}
        # A compiled function may call `backward()`, and Dynamo must then not compile what the hook runs.
        reached = torch.compiler.disable(self._reached)
        return [node.register_prehook(functools.partial(reached, *twins)) for node, *twins in found]

    def _place_of_call(self, graph: CompiledGraph) -> Place:
        """Without the compiled function's own frame, whose code has been rewritten."""
        place = self._context.user_place(None)
        if place.site is not None and graph.is_traced_from(place.site.filename, place.site.function):
            place = self._recording.frames.place_of(place.sites[1:])
        return self._context.placed(place)

    def _run(self, graph: CompiledGraph, args: Sequence[Any], place: Place) -> _Run | None:
        context, tensors = self._context, tensors_in(args)
        # A reentrant checkpoint pairs the ops of its own two runs.
        if not graph.can_be_followed or context.thread.checkpoint is not None:
            return None
        with context.lifted():
            if not all(map(_is_plain, tensors)):
                return None
            size = graph.size(args)
            is_real = graph.is_pure and size + sum(run.size for run in self._runs) <= _MAX_BYTES
            run = _Run(size, None) if is_real else _Run(0, private.new_fake_mode())
            # An op may lack a kernel for fake tensors, or work only when it is compiled.
            with contextlib.suppress(Exception), _hidden(run, tensors):
                copies = torch.fx.node.map_aggregate(args, lambda each: self._copy(each, is_real))
                with context.lifted(-1):
                    run.outputs = tensors_in(GraphInterpreter(context, place).run(graph, copies))
                self._runs.add(run)
                return run
        return None

    def _copy(self, argument: Any, is_real: bool) -> Any:
        """In the trace it is the argument itself. In autograd's graph it is cut off from the program."""
        if not isinstance(argument, torch.Tensor):
            return argument
        copy = argument.detach() if is_real else _fake_like(argument)
        copy = copy.requires_grad_(argument.requires_grad).clone()
        entry = self._values.entry(self._values.tags.stood_for(argument))
        self._hold(copy, entry, entry.stats if is_real else ())
        return copy

    def _hold(self, tensor: Any, like: Entry, stats: Reading | None) -> None:
        node, tags = grad_fn(tensor), self._values.tags
        key = -id(tensor) if node is None else tags.mark(node, tensor.output_nr, None, like.value)
        entry = dataclasses.replace(
            like, version=private.version_of(tensor), key=key, stats=stats, origin=None
        )
        self._values.entries.set(tensor, entry)

    def _record_results(
        self, run: _Run | None, inputs: list[Entry], results: list[Any], place: Place
    ) -> None:
        values = self._values
        if run is None or len(run.outputs) != len(results) or not all(map(values.entries.get, run.outputs)):
            if fresh := {id(each): each for each in results if values.entries.get(each) is None}:
                values.add_summary(_NAME, inputs, list(fresh.values()), place, call=_NAME)
            return
        for index, (result, twin) in enumerate(zip(results, run.outputs)):
            if values.entries.get(result) is None:
                entry, stats = values.current(twin, place), measure(result)
                self._recording.emit(AmendValue(entry.value, stats=stats))
                self._hold(result, entry, stats)
                if (node := grad_fn(result)) is not None and twin.requires_grad and run.fake_mode is None:
                    _, numbers = node.metadata.setdefault(self._key, (run, {}))
                    numbers[index] = result.output_nr

    def _reached(self, run: _Run, numbers: dict[int, int], gradients: Sequence[Any]) -> None:
        """`numbers` tells which of the node's gradients belongs to each of the run's outputs."""
        run.gradients |= {index: gradients[n] for index, n in numbers.items() if gradients[n] is not None}
        run.awaited -= 1
        if run.awaited > 0 or not run.outputs:
            return
        arrived, run.gradients = run.gradients, {}
        outputs = [run.outputs[index] for index in arrived]
        with contextlib.suppress(Exception), _hidden(run, outputs):
            torch.autograd.backward(outputs, [each.detach() for each in arrived.values()], retain_graph=True)
        if not private.pass_keeps_graph():
            run.outputs, run.size = [], 0


@contextlib.contextmanager
def _hidden(run: _Run, tensors: Sequence[Any]) -> Iterator[None]:
    """From the random state, and from the program's dispatch modes, hooks and warnings."""
    with contextlib.ExitStack() as stack:
        stack.enter_context(private.without_dispatch_modes())
        devices = list({each.device for each in tensors if not each.is_cpu})
        kind = devices[0].type if devices else "cpu"
        stack.enter_context(run.fake_mode or torch.random.fork_rng(devices, device_type=kind))
        stack.enter_context(torch.autograd.set_detect_anomaly(False))
        stack.enter_context(torch.autograd.graph.saved_tensors_hooks(_detached, _detached))
        stack.enter_context(torch.set_grad_enabled(torch.is_grad_enabled()))
        # `catch_warnings` would make Python forget which warnings it has shown once already.
        stack.callback(setattr, warnings, "filters", warnings.filters)
        warnings.filters = [("ignore", None, Warning, None, 0)]
        yield


def _is_plain(tensor: Any) -> bool:
    is_dense = type(tensor) in (torch.Tensor, torch.nn.Parameter) and tensor.layout is torch.strided
    return is_dense and not tensor.is_nested


def _fake_like(tensor: Any) -> Any:
    """Under a fake mode."""
    return torch.empty_strided(tensor.shape, tensor.stride(), dtype=tensor.dtype, device=tensor.device)


def _detached(tensor: Any) -> Any:
    with private.DisableTorchFunction():
        return tensor.detach()
