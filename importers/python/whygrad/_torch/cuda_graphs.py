"""Keeps out of the capture of a CUDA graph, and says so if training steps are then replayed from it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch

from .._core.identity import IdentityMap
from .context import Context

Method = Callable[..., Any]

_REPLAYED = "training steps were replayed from a CUDA graph, which runs no hook, so they were not checked"
_HELP = "run these steps without the graph, or end the job before them with `--stop-after`"


class CudaGraphs:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._has_backward = False  # the capture that is under way
        self._training: IdentityMap[bool] = IdentityMap()  # the graphs that hold a backward pass

    def install(self) -> None:
        patches, graph = self._context.recording.patches, torch.cuda.CUDAGraph
        patches.wrap(graph, "capture_begin", self._beginning)
        patches.wrap(graph, "capture_end", self._ending)
        patches.wrap(graph, "replay", self._replaying)

    def note_backward(self) -> None:
        self._has_backward |= self._context.capturing

    def _beginning(self, original: Method) -> Method:
        def capture_begin(graph: Any, /, *args: Any, **kwargs: Any) -> Any:
            result = original(graph, *args, **kwargs)
            self._context.capturing, self._has_backward = True, False
            self._context.place_mode()
            return result

        return capture_begin

    def _ending(self, original: Method) -> Method:
        def capture_end(graph: Any, /, *args: Any, **kwargs: Any) -> Any:
            try:
                return original(graph, *args, **kwargs)
            finally:
                self._context.capturing = False
                self._context.place_mode()
                with self._context.recording.guard:
                    self._training.set(graph, self._has_backward)

        return capture_end

    def _replaying(self, original: Method) -> Method:
        def replay(graph: Any, /, *args: Any, **kwargs: Any) -> Any:
            if self._training.pop(graph):
                with self._context.inside():
                    self._context.recording.gap(_REPLAYED, _HELP, self._context.here().frame)
                    self._context.recording.flush()
            return original(graph, *args, **kwargs)

        return replay
