"""Lets compiled code compile and run exactly as it does without the recorder.

Running it uncompiled would show its ops, but would change the program: Inductor rounds differently, draws
other random numbers, and fuses away tensors that may not fit in memory. So Dynamo must never notice the
recorder. The function mode is off for as long as a compiled function runs, and where Dynamo meets one of our
hooks it traces what the hook stands in for. `second_run.py` then records the graphs that Dynamo has captured.
"""

from __future__ import annotations

import functools
import pkgutil
import sys
import threading
import weakref
from collections.abc import Callable
from types import ModuleType
from typing import Any

import torch

from .._core.frames import PACKAGE
from .._core.imports import when_imported
from . import private
from .compiled_graph import CompiledGraph, Line, Origin
from .context import Context
from .optimizers import Optimizers
from .second_run import SecondRuns

Function = Callable[..., Any]

_NEVER_COMPILED = (
    "`torch.compile` is off, as the recorder cannot keep out of its way in this version of PyTorch"
)
_COMPILED_BACKWARD = (
    "a backward pass was compiled into one graph with its forward pass, so it was not checked"
)
_UNCOMPILE = "run with TORCHDYNAMO_DISABLE=1, which turns `torch.compile` off"

# Made from text, because Dynamo breaks the graph at any function from the recorder's own files.
_do_nothing = eval("lambda *args: None", {})


class _ThreadState(threading.local):
    tracers = 0  # calls of `make_fx` and `export` that are under way


class Compiler:
    def __init__(self, context: Context, optimizers: Optimizers, second_runs: SecondRuns) -> None:
        self._context = context
        self._recording = context.recording
        self._optimizers = optimizers
        self._second_runs = second_runs
        self._thread = _ThreadState()
        self._origins: weakref.WeakKeyDictionary[Any, Origin] = weakref.WeakKeyDictionary()  # by node
        self._is_hidden = False

    def install(self) -> None:
        self._context.is_tracing = self.is_tracing
        undo = self._recording.patches.on_undo
        undo(when_imported(private.DYNAMO, self._patch_dynamo))
        for module, path in private.TRACERS:
            undo(when_imported(module, functools.partial(self._patch_tracer, path)))

    def is_tracing(self) -> bool:
        """Whether a compiler is running the program's code, and asking autograd, on stand-ins."""
        return self._thread.tracers > 0 or private.is_compiler_tracing()

    def _patch_dynamo(self, dynamo: ModuleType) -> None:
        patches = self._recording.patches
        wrappers = {
            private.DYNAMO_SWITCH: self._wrap_switch,
            private.DYNAMO_BEGINS: self._wrap_beginning,
            private.DYNAMO_BINDS_METHOD: self._wrap_binding,
            private.DYNAMO_MAY_SPLIT: _keeping_step_hooks,
            private.DYNAMO_ADDS_NODE: self._wrap_add_node,
            private.DYNAMO_CALLS_BACKEND: self._wrap_backend,
        }
        with self._recording.guard:
            if hasattr(pkgutil.resolve_name(private.DYNAMO_SWITCH[0]), private.DYNAMO_SWITCH[1]):
                private.keep_dynamo_out_of(PACKAGE)
                for (owner, name), wrap in wrappers.items():
                    patches.wrap(pkgutil.resolve_name(owner), name, wrap)
            elif not dynamo.config.disable:
                dynamo.config.disable = True
                patches.on_undo(lambda: setattr(dynamo.config, "disable", False))
                patches.wrap(torch, "compile", self._wrap_disabled)

    def _wrap_disabled(self, original: Function) -> Function:
        def compile_nothing(*args: Any, **kwargs: Any) -> Any:
            with self._context.inside():
                self._recording.notice(_NEVER_COMPILED, self._recording.frames.here().frame)
            return original(*args, **kwargs)

        return compile_nothing

    def _patch_tracer(self, path: str, module: ModuleType) -> None:
        def wrap(original: Function) -> Function:
            def trace(*args: Any, **kwargs: Any) -> Any:
                with self._context.lifted():
                    self._thread.tracers += 1
                    try:
                        return original(*args, **kwargs)
                    finally:
                        self._thread.tracers -= 1

            return trace

        holder, _, name = path.rpartition(".")
        owner = getattr(module, holder, None) if holder else module
        if hasattr(owner, name):
            self._recording.patches.wrap(owner, name, wrap)

    def _wrap_switch(self, original: Function) -> Function:
        thread, context = self._context.thread, self._context

        def switch(callback: Any) -> Any:
            """The callback is None where the program itself has turned the compiler off, as by a stance."""
            if thread.compiled_call is None:
                if callback is not None and private.is_compiled_function(caller := sys._getframe(1)):
                    thread.compiled_call = caller
                    thread.lifted += 1
                    context.place_mode()
            elif thread.compiled_call is sys._getframe(1):
                thread.compiled_call = None
                thread.lifted -= 1
                context.place_mode()
            return original(callback)

        return switch

    def _wrap_beginning(self, original: Function) -> Function:
        def begin(*args: Any, **kwargs: Any) -> None:
            with self._recording.guard:
                self._hide_hooks()
            original(*args, **kwargs)

        return begin

    def _hide_hooks(self) -> None:
        if not self._is_hidden:
            self._is_hidden = True
            # Compiled code is guarded by the identity of what it calls, so a change would compile it again.
            self._recording.keep_patches_on()
            owner, name = private.DYNAMO_MODULE_CALL
            module_call = getattr(torch.nn.Module, private.MODULE_CALL)
            self._recording.patches.replace(pkgutil.resolve_name(owner), name, module_call)
            for hook in self._optimizers.hooks:
                private.trace_instead(hook, _do_nothing)
        for wrapper in self._recording.patches.wrappers:
            private.trace_instead(wrapper, wrapper.__wrapped__)
            private.give_same_rules(wrapper, wrapper.__wrapped__)

    def _wrap_binding(self, original: Function) -> Function:
        def bind(variable: Any, function: Any, *args: Any, **kwargs: Any) -> None:
            with self._recording.guard:
                if any(each.__wrapped__ is function for each in self._recording.patches.wrappers):
                    private.mend_method_sources(kwargs)
            original(variable, function, *args, **kwargs)

        return bind

    def _wrap_add_node(self, original: Function) -> Function:
        def add_node(tracer: Any, *args: Any, **kwargs: Any) -> Any:
            node = original(tracer, *args, **kwargs)
            with self._recording.guard:
                stack, optimizer = [], None
                for code, line, positions, traced_locals in private.traced_frames(tracer):
                    stack.append(Line.of(code, line, positions))
                    if private.calls_step_hooks(code):
                        optimizer = private.traced_self(traced_locals)
                self._origins[node] = Origin(stack, optimizer and weakref.ref(optimizer))
            return node

        return add_node

    def _wrap_backend(self, original: Function) -> Function:
        def call_backend(output_graph: Any, module: Any, *args: Any, **kwargs: Any) -> Any:
            graph = None
            with self._recording.guard:
                if not private.is_saved_for_later(output_graph) and not self._thread.tracers:
                    graph = CompiledGraph(module, self._origins)
            compiled = original(output_graph, module, *args, **kwargs)
            return compiled if graph is None else self._observed(graph, compiled)

        return call_backend

    def _observed(self, graph: CompiledGraph, compiled: Function) -> Function:
        """Dynamo keeps what this returns, and calls it in place of the backend's code."""
        context = self._context

        def call_graph(*args: Any) -> Any:
            if graph.trains:
                with context.inside():
                    self._recording.gap(_COMPILED_BACKWARD, _UNCOMPILE, context.here().frame)
            elif graph.optimizers:
                call = functools.partial(compiled, *args)
                for optimizer in graph.optimizers:
                    call = functools.partial(self._optimizers.run_step, optimizer, call)
                return call()
            elif context.schedule.full and context.thread.compiled_call is not None:
                with context.lifted(-1):
                    if context.active:
                        return self._second_runs.call(graph, compiled, args)
            return compiled(*args)

        return call_graph


def _keeping_step_hooks(may_split: Function) -> Function:
    """A step that is one graph is seen by `call_graph`. Around any other, the hooks have to run.

    The function that calls them holds no op, so Dynamo loses nothing by leaving it uncompiled.
    """
    return lambda frame: may_split(frame) and not private.calls_step_hooks(frame.f_code)
