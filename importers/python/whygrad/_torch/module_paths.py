"""Knows where each module was made, and names modules and parameters by their paths."""

from __future__ import annotations

import collections
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch

from .._core.frames import Place
from .._core.identity import IdentityMap
from .._core.inspection import find_names, parts, user_objects
from . import private
from .context import Context
from .graph import grad_fn
from .values import Values

_WRAPPERS = {
    "DistributedDataParallel",
    "DataParallel",
    "OptimizedModule",
    "FullyShardedDataParallel",
    "CheckpointWrapper",
    "OffloadWrapper",
}


@dataclass
class KnownModule:
    declared: int | None
    path: str | None = None  # from the root, starting with the root's name
    was_called: bool = False


class _Parameter(NamedTuple):
    tensor: Any
    root: str
    path: str  # below the root, such as `.0.weight`
    declared: int | None


class ModulePaths:
    def __init__(self, context: Context, values: Values) -> None:
        self.own_name: Callable[[Any], str | None] = lambda _: None  # for a library that names its layers
        self._context = context
        self._values = values
        self._known: IdentityMap[KnownModule] = IdentityMap()
        self._searched = False
        self._originals: IdentityMap[Any] = IdentityMap()  # of the replicas of `DataParallel`
        self._hidden: IdentityMap[dict[str, Any]] = IdentityMap()  # what FSDP took out of each module

    def install(self) -> None:
        patches = self._context.recording.patches
        patches.wrap(torch.nn.Module, "__init__", self._wrap_construction)
        patches.wrap(torch.nn.Module, "__setstate__", self._wrap_construction)  # copies and loads

    def refresh(self, place: Place) -> None:
        """Parameters go by their paths. The root's name is added where a path alone would be unclear."""
        if not self._values.names_are_old:
            return
        self._values.names_are_old = False
        if not self._searched:
            self._searched = True
            self._find_earlier_models(place)
        parameters: dict[int, _Parameter] = {}  # a shared one keeps its first path
        for name, root in self._roots(place):
            for path, module in _tree(root):
                known = self.know(module)
                known.path = name + path
                for key, tensor in self._parameters_of(module).items():
                    if _is_own(tensor) and id(tensor) not in parameters:
                        parameters[id(tensor)] = _Parameter(tensor, name, f"{path}.{key}", known.declared)
        unclear = _unclear_roots([(each.root, each.path) for each in parameters.values()])
        for tensor, root, path, declared in parameters.values():
            frame = place.frame if declared is None else declared
            self._values.name(tensor, root + path if root in unclear else path.lstrip("."), frame)

    def know(self, module: Any, declared: int | None = None) -> KnownModule:
        if (original := self._originals.get(module)) is not None:
            module = original
        known = self._known.get(module)
        if known is None:
            known = KnownModule(declared)
            self._known.set(module, known)
        return known

    def note_replica(self, replica: Any, module: Any) -> None:
        self._originals.set(replica, module)

    def note_hidden(self, module: Any, name: str, parameter: Any) -> None:
        self._hidden.set(module, (self._hidden.get(module) or {}) | {name: parameter})

    def _parameters_of(self, module: Any) -> dict[str, Any]:
        own = private.own_parameters(module).items()
        visible = {
            key: self._values.tags.stood_for(each) for key, each in own if not self._values.members.get(each)
        }
        return visible | (self._hidden.get(module) or {})

    def _wrap_construction(self, original: Callable[..., None]) -> Callable[..., None]:
        def construct(module: Any, /, *args: Any, **kwargs: Any) -> None:
            original(module, *args, **kwargs)
            with self._context.recording.guard:
                frames = self._context.recording.frames
                place = frames.here()
                # Its own constructors call one another; the first line beyond those made it.
                lines = [site.source.line(site.line) for site in place.sites]
                depth = next((n for n, line in enumerate(lines) if ".__init__(" not in line), 0)
                self.know(module, frames.caller(place.frame, depth))
                self._values.names_are_old = True

        return construct

    def _find_earlier_models(self, place: Place) -> None:
        """Those from before the recording."""
        for _, held in user_objects(place):
            if issubclass(type(held), torch.nn.Module):
                for _, module in _tree(held):
                    self.know(module)

    def _roots(self, place: Place) -> list[tuple[str, Any]]:
        """The modules that are part of no other, each with the user's name for it, or else its class's."""
        modules = [module for module, _ in self._known.items()]
        inner = {id(child) for module in modules for _, child in _children(module)}
        roots = [(module, _unwrapped(module)) for module in modules if id(module) not in inner]
        found = find_names({id(each) for pair in roots for each in pair}, place)
        return [
            (found.get(id(root)) or found.get(id(model)) or type(model).__name__, root)
            for root, model in roots
        ]


def _is_own(parameter: Any) -> bool:
    """For the length of a call, `functional_call` puts any tensor in a parameter's place."""
    return parameter is not None and grad_fn(parameter) is None and not private.is_wrapper(parameter)


def _unclear_roots(paths: list[tuple[str, str]]) -> set[str]:
    """Of pairs of a root and a parameter's path: the roots that must be named."""
    if len({root for root, _ in paths}) == 1:
        return set() if any(path.count(".") > 1 for _, path in paths) else {paths[0][0]}
    uses = collections.Counter(path for _, path in paths)
    return {root for root, path in paths if uses[path] > 1 or path.count(".") == 1 or path[1].isdigit()}


def _children(module: Any) -> list[tuple[str, Any]]:
    """Also those in plain lists and dicts, which `parameters()` misses."""
    registered = private.own_modules(module)
    prefix = "" if type(module).__name__ in _WRAPPERS else ".{}"
    children = [(prefix.format(name), child) for name, child in registered.items()]
    for name, held in parts(module):
        if type(held) in (list, tuple, dict):
            children += [(name + index, element) for index, element in parts(held)]
    return [(name, child) for name, child in children if isinstance(child, torch.nn.Module)]


def _unwrapped(module: Any) -> Any:
    while type(module).__name__ in _WRAPPERS and (children := _children(module)):
        module = children[0][1]
    return module


def _tree(root: Any) -> Iterator[tuple[str, Any]]:
    """Each module with its path, in the order of `named_modules`."""
    seen, work = set(), [("", root)]
    while work:
        path, module = work.pop()
        if id(module) not in seen:
            seen.add(id(module))
            yield path, module
            work += [(path + name, child) for name, child in reversed(_children(module))]
