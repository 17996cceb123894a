"""Finds the constant by which a loss was multiplied, from the first rules that its backward pass applies."""

from __future__ import annotations

from typing import Any

from .tensors import number_in
from .thread_state import RuleCall

_PASSING = ("Cast", "Identity", "Reshape", "RealDiv")  # as in `scaled / accumulated_batches`


class LossFactor:
    """This needs no record of the forward pass, so it works in a watched step too."""

    def __init__(self, seeds: list[Any]) -> None:
        seed = number_in(seeds[0]) if len(seeds) == 1 else None  # `output_gradients` can scale it too
        self.factor = 1.0 if seed is None else seed
        self.operand: Any = None  # the loss before it was multiplied
        self._is_found = seed is not None

    def see(self, call: RuleCall) -> None:
        if self._is_found:
            return
        constant = next(iter(call.unwanted)) if len(call.unwanted) == 1 else None
        if call.op == "Mul" and call.inputs and constant is not None:
            factor = number_in(call.inputs[constant])
            if factor is not None and (self.operand is None or factor > self.factor):
                self.factor, self.operand = factor, call.inputs[1 - constant]
            self._is_found = factor is None
        else:
            self._is_found = call.op not in _PASSING or (call.op == "RealDiv" and constant != 1)
