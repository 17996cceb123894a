"""An optimizer that steps float32 copies of the parameters, as in DeepSpeed, Megatron and apex.

No backward pass reaches such a copy: the program fills in its gradient, and writes the result back.
"""

from __future__ import annotations

import collections
from typing import Any


def parameters_behind(masters: list[Any], unstepped: list[Any], world_size: int) -> list[Any]:
    """Those of `unstepped`, the parameters that get gradients and that no optimizer holds, which were copied.

    If the copies are too small to hold them all, only one of the same shape accounts for a parameter, so a
    forgotten layer is still found.
    """
    if world_size * sum(each.numel() for each in masters) >= sum(each.numel() for each in unstepped):
        return unstepped
    shapes = collections.Counter(each.shape for each in masters)
    behind = []
    for parameter in unstepped:
        if shapes[parameter.shape] > 0:
            shapes[parameter.shape] -= 1
            behind.append(parameter)
    return behind
