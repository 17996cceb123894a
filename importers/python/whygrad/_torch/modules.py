"""Makes each call of a module a scope, and names parameters by their paths."""

from __future__ import annotations

import collections
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from types import FrameType
from typing import Any, NamedTuple

import torch

from .._core.frames import Anchor, Place
from .._core.guard import Patches
from .._core.identity import IdentityMap
from .._core.names import find_names, parts, user_objects
from .._core.writer import clean
from .context import Context
from .invocation import tensors_in
from .values import Values

_MAX_EVALUATIONS = 8  # calls without gradients, from one place in one step, that are recorded op by op
_WRAPPERS = {"DistributedDataParallel", "DataParallel", "OptimizedModule", "FullyShardedDataParallel"}
_NOT_DRIVEN = -1


@dataclass
class _Known:
    declared: int | None
    path: str | None = None  # from the root, starting with the root's name
    was_called: bool = False


class Call(NamedTuple):
    scope: int
    path: str
    declared: int | None
    driven_from: int | None  # the user's frame, if a library's training loop makes the call
    anchor: Anchor


class Modules:
    def __init__(self, context: Context, values: Values) -> None:
        self._context = context
        self._values = values
        self._known: IdentityMap[_Known] = IdentityMap()
        self._searched = False
        self._evaluations: collections.Counter[tuple[int | None, int]] = collections.Counter()
        self._while_full = Patches(context.recording.guard)

    def install(self) -> None:
        patches = self._context.recording.patches
        patches.wrap(torch.nn.Module, "__init__", self._wrap_construction)
        patches.wrap(torch.nn.Module, "__setstate__", self._wrap_construction)  # copies and loads
        patches.on_undo(self._while_full.undo)
        self._context.window.on_change.append(self._window_changed)
        self._window_changed(full=True)

    def refresh_names(self, place: Place) -> None:
        """Parameters go by their paths. The root's name is added where a path alone would be unclear."""
        if not self._values.names_are_old:
            return
        self._values.names_are_old = False
        if not self._searched:  # for models from before the recording
            self._searched = True
            for _, held in user_objects(place):
                if issubclass(type(held), torch.nn.Module):
                    for _, module in _tree(held):
                        self._know(module, None)
        modules = [module for module, _ in self._known.items()]
        inner = {id(child) for module in modules for _, child in _children(module)}
        roots = [module for module in modules if id(module) not in inner]
        found = find_names({id(each) for root in roots for each in (root, _unwrapped(root))}, place)

        parameters: dict[int, tuple[str, str, Any, int | None]] = {}
        for root in roots:
            name = found.get(id(root)) or found.get(id(_unwrapped(root))) or type(_unwrapped(root)).__name__
            for path, module in _tree(root):
                known = self._know(module, None)
                known.path = name + path
                for key, parameter in (vars(module).get("_parameters") or {}).items():
                    row = (name, f"{path}.{key}", parameter, known.declared)
                    parameters.setdefault(id(parameter), row)
        parameters.pop(id(None), None)
        unclear = _unclear_roots([(root, path) for root, path, _, _ in parameters.values()])
        for root, path, parameter, declared in parameters.values():
            frame = place.frame if declared is None else declared
            self._values.name(parameter, root + path if root in unclear else path.lstrip("."), frame)

    def _window_changed(self, full: bool) -> None:
        # Outside the window the patch is gone: it would cost time, and `torch.compile` would trace it.
        self._while_full.undo()
        if full and not self._context.recording.closed:
            self._while_full.wrap(torch.nn.Module, "_call_impl", self._wrap_call)

    def _know(self, module: Any, declared: int | None) -> _Known:
        known = self._known.get(module)
        if known is None:
            known = _Known(declared)
            self._known.set(module, known)
        return known

    def _wrap_construction(self, original: Callable[..., None]) -> Callable[..., None]:
        def construct(module: Any, /, *args: Any, **kwargs: Any) -> None:
            original(module, *args, **kwargs)
            with self._context.recording.guard:
                frames = self._context.recording.frames
                place = frames.here()
                lines = [site.source.line(site.line) for site in place.sites]
                depth = next((n for n, line in enumerate(lines) if ".__init__(" not in line), 0)
                self._know(module, frames.caller(place.frame, depth))
                self._values.names_are_old = True

        return construct

    def _wrap_call(self, original: Callable[..., Any]) -> Callable[..., Any]:
        context = self._context

        def call_module(module: Any, /, *args: Any, **kwargs: Any) -> Any:
            checkpoint, calls = context.thread.checkpoint, context.thread.calls
            if not context.active or (checkpoint is not None and checkpoint.replaying):
                return original(module, *args, **kwargs)
            depth, summarised = len(calls), False
            with context.inside():
                calls.append(
                    self._enter(module, Anchor(sys._getframe(), context.user_place(sys._getframe())))
                )
                summarised = depth == 0 and self._is_evaluating(calls[0].anchor.place)
            try:
                if summarised:
                    with context.lifted():
                        result = original(module, *args, **kwargs)
                else:
                    result = original(module, *args, **kwargs)
                if context.active:
                    with context.inside():
                        self._leave(module, [args, kwargs], result, summarised)
                return result
            finally:
                del calls[depth:]

        return call_module

    def _is_evaluating(self, place: Place) -> bool:
        if self._context.differentiating:
            return False
        key = (place.frame, self._context.window.step)
        self._evaluations[key] += 1
        return self._evaluations[key] > _MAX_EVALUATIONS

    def _enter(self, module: Any, anchor: Anchor) -> Call:
        known, calls = self._know(module, None), self._context.thread.calls
        place = self._context.placed(anchor.place)
        if known.path is None and (module._parameters or module._modules):
            self._values.names_are_old = True
            self.refresh_names(place)
        if not calls and not known.was_called:
            known.was_called = True
            for parameter in module.parameters():  # so that one from before the recording can be missed
                self._values.variable(parameter, place)
        kind = getattr(module, "original_name", None) if _is_scripted(module) else type(module).__name__
        path = known.path or str(kind)
        if calls:
            outer = calls[-1].path
            root = outer.partition(".")[0]
            name = path.removeprefix(f"{outer}." if path.startswith(f"{outer}.") else f"{root}.")
        else:
            name = path
        scope = self._context.recording.add(
            "scope",
            kind="layer",
            name=clean(name),
            type=kind,
            parent=calls[-1].scope if calls else None,
            frame=place.frame,
            declared=known.declared,
        )
        driven = not calls and self._is_driven(anchor.frame)
        return Call(scope, path, known.declared, place.frame if driven else _NOT_DRIVEN, anchor)

    def _is_driven(self, caller: FrameType) -> bool:
        """Whether several frames of another library lie between the user's code and this call."""
        frames, foreign = self._context.recording.frames, 0
        frame: FrameType | None = caller
        while frame is not None and not frames.is_user(frame):
            foreign += str(frame.f_globals.get("__name__")).partition(".")[0] not in ("torch", "whygrad")
            frame = frame.f_back
        return foreign >= 3

    def _leave(self, module: Any, arguments: Any, result: Any, summarised: bool) -> None:
        values, results = self._values, tensors_in(result)
        if not results:
            return
        place = self._context.here(self._context.thread.calls[-1].anchor.frame)
        if not _holds_floats(result):
            self._context.recording.links.made_tensor(place)
        unseen = [each for each in results if values.entries.get(each) is None]
        if unseen and (summarised or _is_scripted(module)):
            inputs = [values.read(each, place) for each in [*tensors_in(arguments), *module.parameters()]]
            values.add_summary(type(module).__name__, inputs, unseen, place)
            self._context.recording.check_size()
            if not summarised:
                self._context.recording.notice("ops inside TorchScript cannot be seen", place.frame)


def _unclear_roots(paths: list[tuple[str, str]]) -> set[str]:
    """Of pairs of a root and a parameter's path, such as `.0.weight`: the roots that must be named."""
    if len({root for root, _ in paths}) == 1:
        return set() if any(path.count(".") > 1 for _, path in paths) else {paths[0][0]}
    uses = collections.Counter(path for _, path in paths)
    return {root for root, path in paths if uses[path] > 1 or path.count(".") == 1 or path[1].isdigit()}


def _holds_floats(result: Any) -> bool:
    items = (
        dict.values(result) if isinstance(result, dict) else result if type(result) in (list, tuple) else ()
    )
    return any(isinstance(item, float) for item in items)


def _is_scripted(module: Any) -> bool:
    return isinstance(module, torch.jit.ScriptModule)


def _children(module: Any) -> list[tuple[str, Any]]:
    """Also those in plain lists and dicts, which `parameters()` misses."""
    registered = vars(module).get("_modules") or {}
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
