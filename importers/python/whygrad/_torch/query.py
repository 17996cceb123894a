"""One call of `backward()` or `autograd.grad`, from its arguments to its record."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import torch

from .._core.frames import Place
from .._core.stats import Health
from .backward_pass import BackwardPass
from .graph import Graph, Tags
from .invocation import tensors_in
from .measure import healths, number_in
from .sentries import Sentries
from .staleness import Carried
from .values import Entry, Values


class Query:
    def __init__(self, named: bool, arguments: dict[str, Any], place: Place, step: int, tags: Tags) -> None:
        self.named = named  # `autograd.grad`, rather than `backward()`
        self.arguments = arguments
        self.place = place
        self.step = step
        self.moment: int | None = None  # set if its ops are in the trace
        self.targets = tensors_in(arguments.get("outputs" if named else "tensors"))
        self.inputs = tensors_in(arguments.get("inputs"))
        self.seeds = tensors_in(arguments.get("grad_outputs" if named else "grad_tensors"))
        self.graph: Graph = tags.walk(self.targets)
        self.loss = number_in(self.targets[0]) if len(self.targets) == 1 else lambda: None
        self.loss_scale: Callable[[], float] = lambda: 1.0
        self.is_scale_a_seed = False  # then the target does not carry it
        self.leaves: dict[int, Any] = {}
        self.carried: list[Carried] = []
        self.cleared: list[Any] = []  # leaves whose `.grad` will be just what this pass gives them
        self.sent: dict[int, float] = {}  # by variable: the norm that a recorded `backward()` gave it
        self.target_entries: list[Entry] = []
        self.seed_entries: list[Entry] = []
        self.measured: BackwardPass | None = None
        self.sentries: Sentries | None = None  # in a watched step
        self.kept: bool | None = None  # None until it has been reviewed

    @property
    def is_recorded(self) -> bool:
        """Whether hooks have measured the whole backward pass."""
        return self.measured is not None and self.sentries is None

    @property
    def keeps_graph(self) -> bool:
        return bool(self.arguments.get("retain_graph") or self.arguments.get("create_graph"))

    def gradients_in(self, result: Any) -> list[Any]:
        """Those of `inputs`. The call may also have asked about edges of the graph, which are no tensors."""
        asked: Any = self.arguments.get("inputs")
        if type(asked) in (list, tuple):
            return [found for each, found in zip(asked, result) if isinstance(each, torch.Tensor)]
        return list(result[: len(self.inputs)])

    def unscaled_loss(self) -> float | None:
        loss = self.loss()
        return loss if loss is None or self.is_scale_a_seed else loss / self.loss_scale()

    def has_finite_targets(self) -> bool:
        loss = self.loss()
        return Health.NON_FINITE not in healths(self.targets) if loss is None else math.isfinite(loss)

    def look_up_targets(self, values: Values) -> None:
        self.target_entries = [values.read(target, self.place) for target in self.targets]
        if len(self.seeds) == len(self.targets):
            self.seed_entries = [values.read(seed, self.place) for seed in self.seeds]
