"""Hooks on `tf.custom_gradient`, and on the call that tells a tape of such a function."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from .._core.frames import NOWHERE
from . import gradient_check, graph_notes, private
from .data_flow import record_function
from .recorder import Recorder
from .tensors import flatten
from .thread_state import BackwardFunction, Node, Scope

Decorator = Callable[[Any, Any, Any], Any]


def install(recorder: Recorder) -> None:
    patches = recorder.recording.patches
    patches.wrap(*private.RECORD_OPERATION, functools.partial(_telling_tapes, recorder))
    patches.wrap(*private.CUSTOM_GRADIENT_EAGER, functools.partial(_calling_eagerly, recorder))
    patches.wrap(*private.CUSTOM_GRADIENT_GRAPH, functools.partial(_calling_in_graph, recorder))


def as_step(recorder: Recorder, node: Node | None, backward_function: BackwardFunction) -> BackwardFunction:
    """Makes a function's backward function a step of the queries that call it."""

    def apply(*incoming: Any) -> Any:
        backward = recorder.thread.backward
        if backward is None or not backward.in_detail:
            return backward_function(*incoming)
        return backward.step(node, incoming, lambda: backward_function(*incoming))

    return apply


def _telling_tapes(recorder: Recorder, original: Callable[..., None]) -> Callable[..., None]:
    thread = recorder.thread

    def record_operation(
        name: str, outputs: Any, inputs: Any, backward_function: Any, *rest: Any, **named: Any
    ) -> None:
        adopt, thread.adopt = thread.adopt, None
        if adopt is not None:
            with recorder.guard:
                backward_function = adopt(name, list(outputs), list(inputs), backward_function)
        original(name, outputs, inputs, backward_function, *rest, **named)

    return record_operation


def _calling_eagerly(recorder: Recorder, original: Decorator) -> Decorator:
    thread = recorder.thread

    def call(function: Any, args: Any, kwargs: Any) -> Any:
        if not recorder.active:
            return original(function, args, kwargs)
        place = NOWHERE
        with recorder.guard:
            place = recorder.here().left_behind()
        stateful_before = recorder.stateful_ops

        def forward(tensors: list[Any]) -> list[Any]:
            replaced = [new if tf.is_tensor(old) else old for old, new in zip(tf.nest.flatten(args), tensors)]
            return flatten(
                tf.nest.map_structure(
                    tf.convert_to_tensor, function(*tf.nest.pack_sequence_as(args, replaced), **kwargs)[0]
                )
            )

        def adopt(
            name: str, outputs: list[Any], inputs: list[Any], backward_function: BackwardFunction
        ) -> BackwardFunction:
            node = record_function(recorder, name, inputs, outputs, place, role="custom")
            if node is not None and thread.tapes:
                arguments = inputs[: len(tf.nest.flatten(args))]
                is_stateful = recorder.stateful_ops != stateful_before
                node.check = gradient_check.for_function(recorder, function, arguments, forward, is_stateful)
            recorder.recording.links.made_tensor(place)
            return as_step(recorder, node, backward_function)

        @functools.wraps(function)
        def observed(*args: Any, **kwargs: Any) -> Any:
            with thread.setting(scope=Scope("function", observed.__name__, thread.scope, place)):
                result = function(*args, **kwargs)
            thread.adopt = adopt
            return result

        try:
            return original(observed, args, kwargs)
        finally:
            thread.adopt = None

    return call


def _calling_in_graph(recorder: Recorder, original: Decorator) -> Decorator:
    """In a graph, the function's results, arguments and variables pass through one `IdentityN`."""

    def call(function: Any, args: Any, kwargs: Any) -> Any:
        notes = graph_notes.notes_on(tf.compat.v1.get_default_graph())
        start = notes.last_op
        result = original(function, args, kwargs)
        with recorder.guard:
            results = flatten(result)
            custom = graph_notes.CustomFunction(function, start, len(results), len(flatten(args)))
            notes.custom_functions[private.serial(results[0].op)] = custom
        return result

    return call
