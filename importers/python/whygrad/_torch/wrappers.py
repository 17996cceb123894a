"""Sees through FSDP and `DataParallel`, which hand a layer some other tensor in a parameter's place.

Each such tensor is made a stand-in for the parameter, so the trace shows the model as it was written.
"""

from __future__ import annotations

import functools
import weakref
from collections.abc import Callable
from types import FrameType, ModuleType
from typing import Any

import torch

from .._core.frames import outwards
from .._core.imports import when_imported
from . import private
from .context import Context
from .gradients import Gradients, Shard
from .module_paths import ModulePaths
from .values import Values

Method = Callable[..., Any]


class Wrappers:
    def __init__(self, context: Context, values: Values, gradients: Gradients, paths: ModulePaths) -> None:
        self._context = context
        self._values = values
        self._gradients = gradients
        self._paths = paths
        self._has_fsdp = False

    def install(self) -> None:
        patches = self._context.recording.patches
        patches.wrap(torch.nn.DataParallel, "replicate", self._after(self._replicated))
        patches.on_undo(when_imported(private.FSDP_PACKAGE, self._install_fsdp))

    def is_sharding(self, caller: FrameType | None) -> bool:
        """Whether FSDP is at work here, gathering and freeing, rather than a layer inside it."""
        if not self._has_fsdp:
            return False
        for frame in outwards(caller):
            if str(frame.f_globals.get("__name__")).startswith(private.FSDP_PACKAGE):
                return True
            if frame.f_code.co_name == private.MODULE_CALL or self._context.recording.frames.is_user(frame):
                break
        return False

    def _install_fsdp(self, package: ModuleType) -> None:
        self._has_fsdp = True
        patches = self._context.recording.patches
        with self._context.recording.guard:
            patches.wrap(*private.fsdp1_flattening(package), self._after(self._flattened))
            patches.wrap(*private.fsdp1_unflattening(package), self._after(self._unflattened))
            if gathering := private.fsdp2_gathering(package):
                patches.wrap(*gathering, self._after(self._gathered))

    def _after(self, hook: Callable[[Any, Any], None]) -> Callable[[Method], Method]:
        """`hook` gets the method's object and result."""
        context = self._context

        def wrap(original: Method) -> Method:
            def method(owner: Any, /, *args: Any, **kwargs: Any) -> Any:
                if context.is_off:
                    return original(owner, *args, **kwargs)
                with context.lifted():
                    result = original(owner, *args, **kwargs)
                with context.inside():
                    hook(owner, result)
                return result

            return method

        return wrap

    def _replicated(self, wrapper: Any, replicas: list[Any]) -> None:
        for replica in replicas:
            for module, copy in zip(wrapper.module.modules(), replica.modules()):
                self._paths.note_replica(copy, module)
                for name, tensor in private.replicated_parameters(copy).items():
                    parameter = private.own_parameters(module)[name]
                    self._values.tags.stand_in(tensor, parameter)
                    self._gradients.shards.set(parameter, Shard(_own_gradient, is_partial=False))

    def _gathered(self, state: Any, _: object) -> None:
        self._values.tags.stand_in(*private.fsdp2_parameters(state))

    def _flattened(self, handle: Any, _: object) -> None:
        """FSDP 1 joins a group of parameters into one, and unless told otherwise drops the originals."""
        members = []
        for index, (name, module) in enumerate(private.fsdp1_slots(handle)):
            member = getattr(module, name)
            if not private.fsdp1_keeps_originals(handle):
                member = self._placeholder(member)
                self._paths.note_hidden(module, name, member)
            part = functools.partial(_part_of_gradient, weakref.ref(handle.flat_param), index)
            self._gradients.shards.set(member, Shard(part, is_partial=handle.uses_sharded_strategy))
            self._values.declare(member, self._paths.know(module).declared).whole_shape = list(member.shape)
            members.append(member)
        self._values.members.set(handle.flat_param, members)

    def _placeholder(self, original: Any) -> Any:
        """It takes over as the variable, and holds no memory."""
        with self._context.lifted():
            empty = torch.empty_like(original, device="meta")
            placeholder = torch.nn.Parameter(empty, original.requires_grad)
        self._values.hand_over(original, placeholder)
        return placeholder

    def _unflattened(self, handle: Any, _: object) -> None:
        members = self._values.members.get(handle.flat_param) or []
        for member, (name, module) in zip(members, private.fsdp1_slots(handle)):
            view = getattr(module, name)
            if view is not member:
                self._values.tags.stand_in(view, member)
                if member.is_meta:
                    member.requires_grad_(handle.flat_param.requires_grad)


def _own_gradient(parameter: Any) -> Any:
    return parameter.grad


def _part_of_gradient(flat: Callable[[], Any], index: int, _: object) -> Any:
    return None if flat() is None else private.fsdp1_gradient_part(flat(), index)
