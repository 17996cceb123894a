"""Keeps the parts of PyTorch that would notice the recorder working as they do without it."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

import torch

from . import private
from .context import Context
from .values import Values


def install(context: Context, values: Values) -> None:
    patches = context.recording.patches

    def without_mode(original: Callable[[Any], bool]) -> Callable[[Any], bool]:
        # Attention layers leave their fast path under any function mode, and then round differently.
        def has_torch_function(arguments: Any) -> bool:
            if not context.thread.has_mode:
                return original(arguments)
            if not sys._getframe(1).f_globals.get("__name__", "").startswith("torch.nn."):
                return original(arguments)
            with context.lifted():
                return original(arguments)

        return has_torch_function

    def on_own_stack(original: Callable[..., Any]) -> Callable[..., Any]:
        # The default device rearranges the stack of modes, and must find only the program's there.
        def rearrange(*args: Any, **kwargs: Any) -> Any:
            if not context.thread.has_mode:
                return original(*args, **kwargs)
            with context.lifted():
                return original(*args, **kwargs)

        return rearrange

    def without_references(original: Callable[[Any, Any], None]) -> Callable[[Any, Any], None]:
        # Tensors with weak references cannot be swapped.
        def swap_tensors(first: Any, second: Any) -> None:
            leaf = values.leaves.get(first)
            values.forget(first)
            values.forget(second)
            with context.lifted():
                original(first, second)
            if leaf is not None:
                leaf.variable = None
                values.leaves.set(first, leaf)

        return swap_tensors

    if private.HAS_SWAP_TENSORS:
        patches.wrap(torch.utils, "swap_tensors", without_references)
    patches.wrap(torch.overrides, "has_torch_function", without_mode)
    patches.wrap(private.DeviceMode, "__enter__", on_own_stack)
    patches.wrap(private.DeviceMode, "__exit__", on_own_stack)
    # TorchScript knows its built-in functions by identity.
    register = private.register_jit_builtin
    register(torch.overrides.has_torch_function, "aten::has_torch_function")
    register(torch.autograd.grad, "aten::grad")
    register(torch.autograd.backward, "aten::backward")
