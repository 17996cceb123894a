"""One call of `backward()` or `autograd.grad`, from its arguments to its record."""

from __future__ import annotations

from typing import Any

import torch

from .._core.frames import Place
from .backward_pass import BackwardPass
from .graph import Graph, walk
from .invocation import tensors_in
from .measure import is_finite
from .rebuild import Sentries
from .values import Entry, Values


class Query:
    def __init__(self, named: bool, arguments: dict[str, Any], place: Place, moment: int) -> None:
        self.named = named  # `autograd.grad`, rather than `backward()`
        self.arguments = arguments
        self.place = place
        self.moment = moment
        self.targets = tensors_in(arguments.get("outputs" if named else "tensors"))
        self.inputs = tensors_in(arguments.get("inputs"))
        self.graph: Graph = walk(self.targets)
        self.leaves: dict[int, Any] = {}
        self.carried: list[Any] = []  # leaves whose gradients a step has used
        self.cleared: list[Any] = []  # leaves whose `.grad` will be just what this pass gives them
        self.target_entries: list[Entry] = []
        self.seed_entries: list[Entry] = []
        self.measured: BackwardPass | None = None
        self.sentries: Sentries | None = None
        self.written = False

    def gradients_in(self, result: Any) -> list[Any]:
        """Those of `inputs`. The call may also have asked about edges of the graph, which are no tensors."""
        asked: Any = self.arguments.get("inputs")
        if type(asked) in (list, tuple):
            return [found for each, found in zip(asked, result) if isinstance(each, torch.Tensor)]
        return list(result[: len(self.inputs)])

    def has_finite_targets(self) -> bool:
        return all(is_finite(target.detach()) for target in self.targets)

    def look_up_targets(self, values: Values) -> None:
        seeds = tensors_in(self.arguments.get("grad_outputs" if self.named else "grad_tensors"))
        self.target_entries = [values.read(target, self.place) for target in self.targets]
        if len(seeds) == len(self.targets):
            self.seed_entries = [values.read(seed, self.place) for seed in seeds]
