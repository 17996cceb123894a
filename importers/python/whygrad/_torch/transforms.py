"""Records the function that `torch.func.grad` differentiates.

The transform runs it on wrappers of its arguments, which have an autograd graph of their own. So at the
transform's own level the ops are ordinary ones, and the wrappers are variables that last for one call.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator
from typing import Any

import torch

from .._core.events import Watch
from .._core.guard import Patches
from .._core.inspection import elements_of
from . import private
from .context import TAPE, Context, transform_level
from .invocation import tensors_in
from .queries import Queries
from .values import Values, is_variable

_UNNAMED = "argument"


class Transforms:
    def __init__(self, context: Context, values: Values, queries: Queries) -> None:
        self._context = context
        self._values = values
        self._queries = queries
        self._names: dict[int | None, list[str | None]] = {}  # of the latest sources, by the call's frame

    def install(self) -> None:
        if private.HAS_GRAD_TRANSFORM:
            self._context.recording.patch_while_full(self._patch)
            self._queries.ask_for_transform = self._ask

    def _patch(self, patches: Patches) -> None:
        patches.wrap(*private.GRAD_TRANSFORM, self._wrap)

    def _wrap(self, original: Callable[..., Any]) -> Callable[..., Any]:
        context = self._context

        def grad_and_value(function: Any, argnums: Any, has_aux: bool, args: Any, kwargs: Any) -> Any:
            if not context.wants_ops or context.thread.in_op:
                return original(function, argnums, has_aux, args, kwargs)
            sources: list[Any] = []

            def observed(*args: Any, **kwargs: Any) -> Any:
                with context.inside():
                    sources.extend(self._add_sources(function, args))
                with context.recording_level(transform_level()), context.lifted(-1):
                    result = function(*args, **kwargs)
                self._ask_if_cut_off(result[0] if has_aux and type(result) is tuple else result, sources)
                return result

            try:
                with context.lifted():
                    return original(observed, argnums, has_aux, args, kwargs)
            finally:
                self._retire(sources)  # if the function raised

        return grad_and_value

    def _add_sources(self, function: Any, args: tuple[Any, ...]) -> list[Any]:
        place = self._context.here()
        sources = [each for each in tensors_in(args) if is_variable(each)]
        paths = {id(each): path for name, held in _named(function, args) for path, each in _paths(name, held)}
        for source in sources:
            self._values.name(source, paths.get(id(source), _UNNAMED), place.frame)
            self._values.add_variable(source, "torch.func.grad", [], place, call="torch.func.grad")
        return sources

    def _ask_if_cut_off(self, target: Any, sources: list[Any]) -> None:
        """For such a result the transform gives zeros without asking autograd."""
        if isinstance(target, torch.Tensor) and not target.requires_grad and sources:
            self._ask([target], sources, lambda: [None] * len(sources))

    def _ask(self, targets: Any, sources: Any, call: Callable[[], Any]) -> Any:
        """The transform gives zeros for None."""

        def zero_filled() -> tuple[Any, ...]:
            pairs = zip(sources, call())
            return tuple(torch.zeros_like(source) if found is None else found for source, found in pairs)

        with self._context.inside():
            self._carry_names(sources)
        arguments = {"outputs": targets, "inputs": sources, "create_graph": True, "materialize_grads": True}
        try:
            return self._queries.run_named(arguments, zero_filled)
        finally:
            self._retire(sources)

    def _carry_names(self, sources: Any) -> None:
        """In a watched step the function is not seen, so its arguments keep their earlier names."""
        frame = self._context.recording.frames.here().frame
        leaves = [leaf for source in sources if (leaf := self._values.leaves.get(source))]
        if leaves:
            self._names[frame] = [leaf.name for leaf in leaves]
        else:
            for source, name in zip(sources, self._names.get(frame, [])):
                self._values.name(source, name or _UNNAMED, frame)

    def _retire(self, sources: Any) -> None:
        """A later `backward()` owes them no gradient."""
        with self._context.inside():
            for source in sources:
                if (entry := self._values.entries.get(source)) is not None:
                    self._context.recording.emit(Watch(TAPE, entry.value, on=False))
                self._values.forget(source)


def _named(function: Any, args: tuple[Any, ...]) -> list[tuple[str, Any]]:
    """The arguments, each with the name of its parameter."""
    try:
        signature = inspect.signature(function.forward if isinstance(function, torch.nn.Module) else function)
        return list(signature.bind_partial(*args).arguments.items())
    except (TypeError, ValueError):  # a built-in function has no signature
        return [("args", args)]


def _paths(path: str, held: Any) -> Iterator[tuple[str, Any]]:
    yield path, held
    for suffix, element in elements_of(held, most=None):
        yield from _paths(path + suffix, element)
