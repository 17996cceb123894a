"""Tells whether an optimizer step is given a gradient that an earlier step has used."""

from __future__ import annotations

from typing import Any, NamedTuple

from .._core.identity import IdentityMap
from .._core.stats import Health
from .measure import healths


class _Use(NamedTuple):
    version: int  # of the gradient
    named_queries: int  # so far; the program may have copied the results of a later one into `.grad`
    added_to: bool = False  # by a later `backward()`


class Staleness:
    def __init__(self) -> None:
        self.named_queries = 0
        self._uses: IdentityMap[_Use] = IdentityMap()  # by gradient, so one that is replaced is forgotten

    def used(self, parameters: list[Any], added_to: bool = False) -> None:
        for gradient in (parameter.grad for parameter in parameters):
            if gradient is not None:
                self._uses.set(gradient, _Use(gradient._version, self.named_queries, added_to))

    def is_stale(self, gradient: Any) -> bool:
        use = self._uses.get(gradient)
        return use is not None and (use.added_to or use == _Use(gradient._version, self.named_queries))

    def before_pass(self, leaves: list[Any]) -> list[Any]:
        """Returns the leaves that still hold what a step has used. Hand them to `after_pass`."""
        leaves = [leaf for leaf in leaves if leaf.grad is not None and self._uses.pop(leaf.grad)]
        states = healths([leaf.grad for leaf in leaves])
        return [leaf for leaf, state in zip(leaves, states) if state is not Health.ZERO]

    def after_pass(self, leaves: list[Any], uncleared: list[Any]) -> None:
        for leaf in leaves:  # DistributedDataParallel may hand out the same tensor again
            self.forget(leaf.grad)
        self.used(uncleared, added_to=True)

    def forget(self, gradient: Any) -> None:
        self._uses.pop(gradient)
