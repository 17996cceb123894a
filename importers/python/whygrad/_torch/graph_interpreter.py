"""Runs a compiled graph's ops under the function mode, each as if from the line at which it was traced."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch

from .._core.events import Pause, Scope
from .._core.frames import Place
from . import private
from .compiled_graph import CompiledGraph, Instruction, Layer, Slot
from .context import TAPE, Context
from .thread_state import TracedOp


class GraphInterpreter:
    def __init__(self, context: Context, call: Place) -> None:
        """`call` is where the compiled function was called."""
        self._context = context
        self._recording = context.recording
        self._call = call
        self._outer_scope = context.scope
        self._scopes: dict[str, int] = {}  # by the key of a layer

    def run(self, graph: CompiledGraph, arguments: Sequence[Any]) -> Any:
        held: dict[Slot, Any] = graph.constants | dict(zip(graph.arguments, arguments))
        blocks: list[Any] = []  # such as `autocast`, that an op which fails would leave open

        def look_up(anything: Any) -> Any:
            return torch.fx.node.map_aggregate(anything, lambda x: held[x] if isinstance(x, Slot) else x)

        try:
            for instruction in graph.instructions:
                args, kwargs = look_up(instruction.args), look_up(instruction.kwargs)
                held[instruction.result] = self._execute(instruction, args, kwargs)
                if private.switches_mode(instruction.function):
                    blocks = [each for each in blocks if each not in args]
                    blocks += filter(None, [held[instruction.result]])
                for slot in instruction.last_uses:
                    del held[slot]
            return look_up(graph.outputs)
        finally:
            self._context.thread.traced_op = None
            for block in reversed(blocks):
                block.__exit__(None, None, None)

    def _execute(self, instruction: Instruction, args: Any, kwargs: Any) -> Any:
        if isinstance(instruction.function, CompiledGraph):
            return self.run(instruction.function, args)
        frames, stack = self._recording.frames, instruction.stack
        with self._context.inside():
            sites = [frames.site_of(*line) for line in stack if frames.is_user_file(line.filename)]
            place = frames.place_of(sites + self._call.sites)
            by_user = bool(stack) and frames.is_user_file(stack[0].filename)
            self._context.thread.traced_op = TracedOp(place, by_user, self._scope(instruction.layers, place))
        was_on = torch.is_grad_enabled()
        result = instruction.function(*args, **kwargs)
        if was_on and not torch.is_grad_enabled():
            with self._context.inside():
                call = "torch.inference_mode" if torch.is_inference_mode_enabled() else "torch.no_grad"
                if by_user:
                    self._recording.emit(Pause(TAPE, call, place.frame))
        return result

    def _scope(self, layers: Sequence[Layer], place: Place) -> int | None:
        scope, outer = self._outer_scope, ""
        for layer in layers:
            path = ".".join(layer.path)
            if path and layer.key not in self._scopes:
                name = path.removeprefix(f"{outer}.")
                self._scopes[layer.key] = self._recording.emit(
                    Scope("layer", name, layer.type, scope, place.frame)
                )
            scope, outer = self._scopes.get(layer.key, scope), path
        return scope
