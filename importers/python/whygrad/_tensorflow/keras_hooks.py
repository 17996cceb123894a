"""Hooks on Keras 2 and 3: layers and losses as scopes, where things are declared, `fit` and `predict`."""

from __future__ import annotations

import inspect
import os
import sys
import weakref
from collections.abc import Callable
from types import FrameType
from typing import Any, cast

import tensorflow as tf

from .._core.events import Value
from .._core.frames import NOWHERE, Place, outwards
from .._core.identity import IdentityMap
from . import graph_notes, private
from .data_flow import record_escape
from .optimizers import OptimizerHooks
from .recorder import Recorder
from .tensors import flatten
from .thread_state import Hiding, Scope
from .values import carries_data

Method = Callable[..., Any]

_MOST_INPUTS = 64


def install(recorder: Recorder) -> None:
    waiter = _KerasWaiter(recorder)
    sys.meta_path.insert(0, waiter)
    recorder.recording.patches.on_undo(
        lambda: sys.meta_path.remove(waiter) if waiter in sys.meta_path else None
    )
    waiter.look()


class _KerasWaiter:
    """Keras and TensorFlow import each other, so each import is a chance that Keras has become ready."""

    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._awaited = [("keras", private.KERAS_3_CLASSES)]
        self._awaited += [(package, private.KERAS_2_CLASSES) for package in private.KERAS_2_PACKAGES]

    def find_spec(self, name: str, path: Any, target: Any = None) -> None:
        self.look()

    def look(self) -> None:
        for package, wanted in list(self._awaited):
            if classes := private.keras_classes(package, wanted):
                self._awaited.remove((package, wanted))
                with self._recorder.guard:
                    self._recorder.recording.frames.add_library(
                        os.path.dirname(sys.modules[package].__file__ or "")
                    )
                    _KerasHooks(self._recorder, classes, wanted is private.KERAS_2_CLASSES).install()


class _KerasHooks:
    def __init__(self, recorder: Recorder, classes: dict[str, Any], is_keras_2: bool) -> None:
        self._recorder = recorder
        self._thread = recorder.thread
        self._classes = classes
        self._is_keras_2 = is_keras_2
        self._declared: IdentityMap[Place] = IdentityMap()
        self._named: IdentityMap[bool] = IdentityMap()  # layers of Keras 2 whose weights have their names

    def install(self) -> None:
        scalers = tuple(each for role, each in self._classes.items() if role.endswith("scaler"))
        optimizers = OptimizerHooks(self._recorder, self._declared, scalers)
        predicting = ("predict", "predict_on_batch", "evaluate", "test_on_batch")
        hooks: list[tuple[str, str, Callable[[Method], Method]]] = [
            *((role, "__init__", self._constructing) for role in ("layer", "loss", "optimizer")),
            *((role, "__init__", self._constructing) for role in ("rate callback", "plateau callback")),
            ("rate callback", "on_epoch_begin", optimizers.setting_rate),
            ("plateau callback", "on_epoch_end", optimizers.setting_rate),
            ("layer", "__call__", self._calling),
            ("loss", "__call__", self._calling),
            ("trainer", "fit", self._fitting),
            ("trainer", "train_on_batch", self._training),
            ("trainer", "compute_metrics", self._computing_metrics),
            *(("trainer", method, self._predicting) for method in predicting),
        ]
        if self._is_keras_2:
            steppers = ("optimizer", "legacy optimizer", "scaler", "legacy scaler")
            hooks += [
                ("layer", private.KERAS_2_SET_TRAINABLE, self._switching_unseen),
                ("legacy optimizer", private.KERAS_2_COMPUTE_RATE, optimizers.computing_rate),
                ("layer", "add_weight", self._adding_weight),
                ("layer", "__call__", self._meeting_weights),
                *((role, "__init__", self._constructing) for role in steppers[1:]),
                *((role, "apply_gradients", optimizers.applying_pairs) for role in steppers),
                *((role, "get_scaled_loss", optimizers.scaling_loss) for role in steppers[2:]),
            ]
        else:
            hooks += [
                ("variable", "__init__", self._constructing),
                ("variable", private.KERAS_3_INITIALIZE, self._initializing),
                ("optimizer", private.KERAS_3_COMPUTE_RATE, optimizers.computing_rate),
                ("operation", "symbolic_call", self._constructing),
                ("operation", "__call__", self._applying_operation),
                *((role, "apply", optimizers.applying) for role in ("optimizer", "scaler")),
                *((role, "scale_loss", optimizers.scaling_loss) for role in ("optimizer", "scaler")),
            ]
        for role, method, hook in hooks:
            self._recorder.recording.patches.wrap(self._classes[role], method, _with_same_signature(hook))
        for schedule in self._classes["schedule"].__subclasses__():
            if "__init__" in vars(schedule):  # the base class has none
                self._recorder.recording.patches.wrap(
                    schedule, "__init__", _with_same_signature(self._constructing)
                )
        flag = self._classes["layer"].trainable
        self._recorder.recording.patches.replace(
            self._classes["layer"], "trainable", flag.setter(self._switching(flag.fset))
        )

    def _switching(self, original: Method) -> Method:
        recorder, unseen = self._recorder, self._switching_unseen(original)

        def set_trainable(layer: Any, value: Any) -> None:
            if not self._thread.is_switching:
                with recorder.guard:
                    changed = [
                        each
                        for each in private.layers_in(layer)
                        if getattr(each, "trainable", True) != bool(value)
                    ]
                    if changed:
                        recorder.freezing.switched(changed, self._declared.get(layer))
            unseen(layer, value)

        return set_trainable

    def _switching_unseen(self, original: Method) -> Method:
        def switch(layer: Any, value: Any) -> None:
            with self._thread.setting(is_switching=True):
                original(layer, value)

        return switch

    def _constructing(self, original: Method) -> Method:
        def construct(made: Any, /, *rest: Any, **named: Any) -> Any:
            with self._recorder.guard:
                if self._declared.get(made) is None:
                    self._declared.set(made, self._declaration(made, sys._getframe(1)))
                    if self._thread.scope is not None and self._thread.scope.layer is not None:
                        self._recorder.weights.made_in_call.set(made, True)
            return original(made, *rest, **named)

        return construct

    def _declaration(self, made: Any, caller: FrameType) -> Place:
        """What a library layer makes for itself counts as declared along with that layer."""
        frames = self._recorder.recording.frames
        own_constructors = 0
        maker = None
        for frame in outwards(caller):
            owner = frame.f_locals.get("self") if frame.f_code.co_varnames[:1] == ("self",) else None
            if not frames.is_user(frame):
                is_maker = owner is not made and self._declared.get(owner) and not hasattr(owner, "fit")
                maker = owner if maker is None and is_maker else maker
            elif owner is made and frame.f_code.co_name == "__init__":
                own_constructors += 1
            else:
                maker = None if owner is maker else maker  # the user's own layer calls `add_weight`
                break
        inherited = None if own_constructors else self._declared.get(maker)
        return inherited or frames.place_of(frames.here().sites[own_constructors:])

    def _initializing(self, original: Method) -> Method:
        def initialize(variable: Any, /, *rest: Any, **named: Any) -> None:
            original(variable, *rest, **named)
            with self._recorder.guard:
                declared = self._declared.get(variable)
                if declared is not None:
                    self._recorder.values.amend(
                        self._recorder.values.variable(variable), frame=declared.frame
                    )

        return initialize

    def _adding_weight(self, original: Method) -> Method:
        def add_weight(layer: Any, /, *rest: Any, **named: Any) -> Any:
            weight = original(layer, *rest, **named)
            with self._recorder.guard:
                values = self._recorder.values
                declared = self._declaration(weight, sys._getframe(1))
                values.amend(values.variable(weight), _weight_name(layer, weight), declared.frame)
            return weight

        return add_weight

    def _meeting_weights(self, original: Method) -> Method:
        """Those of a layer that is older than the recording, and those that are plain `tf.Variable`s."""
        recorder = self._recorder

        def call(layer: Any, /, *rest: Any, **named: Any) -> Any:
            result = original(layer, *rest, **named)
            with recorder.guard:
                if not self._named.get(layer) and layer.built:
                    self._named.set(layer, True)
                    for weight in private.keras_2_own_weights(layer):
                        known = recorder.values.variable(weight)
                        if not known.name and not weight.name.endswith("Variable:0"):
                            recorder.values.amend(known, _weight_name(layer, weight))
            return result

        return call

    def _calling(self, original: Method) -> Method:
        recorder = self._recorder

        def call(layer: Any, /, *rest: Any, **named: Any) -> Any:
            if not recorder.active and tf.executing_eagerly():
                return original(layer, *rest, **named)
            scope = self._thread.scope
            with recorder.guard:
                name, kind = str(getattr(layer, "name", "")), type(layer).__name__
                place = recorder.recording.here().left_behind()
                if scope is None or scope.layer is None:
                    recorder.weights.passed_in(layer, [*rest, *named.values()])
                scope = Scope("layer", name or kind, scope, place, kind, self._declared.get(layer))
                scope.layer = weakref.ref(layer)
                if not tf.executing_eagerly():
                    graph_notes.note_method(recorder, layer, "call")
            with self._thread.setting(scope=scope):
                return original(layer, *rest, **named)

        return call

    def _applying_operation(self, original: Method) -> Method:
        """A `keras.ops` function that was applied to a symbolic tensor is a layer in all but name."""
        as_layer = self._calling(original)

        def call(operation: Any, /, *rest: Any, **named: Any) -> Any:
            is_layer = isinstance(operation, self._classes["layer"])
            return (original if is_layer else as_layer)(operation, *rest, **named)

        return call

    def _training(self, original: Method) -> Method:
        recorder, weights = self._recorder, self._recorder.weights

        def train(model: Any, /, *rest: Any, **named: Any) -> Any:
            place, switches = NOWHERE, recorder.freezing.switches
            with recorder.guard:
                place = recorder.recording.here().left_behind()
                weights.trained, weights.training = weakref.ref(model), place
                recorder.fit_sites.update(place.sites[:1])
                if self._is_keras_2:
                    recorder.freezing.training_keras_2(model, place)
            try:
                result = original(model, *rest, **named)
            finally:
                weights.training = NOWHERE
            if recorder.freezing.switches == switches:  # no callback has frozen it on the way
                with recorder.guard:
                    recorder.freezing.trained(model, place)
            return result

        return train

    def _fitting(self, original: Method) -> Method:
        train = self._training(original)

        def fit(*arguments: Any, **named: Any) -> Any:
            history = train(*arguments, **named)
            with self._recorder.guard:
                for listener in self._recorder.on_training_ended:
                    listener()
                # What follows, such as a saliency map, may ask only once, so it is recorded from its start.
                schedule = self._recorder.recording.schedule
                schedule.expects_optimizer = False
                schedule.reopen("fit ended")
            return history

        return fit

    def _computing_metrics(self, original: Method) -> Method:
        """Nothing that it computes reaches a loss."""

        def compute_metrics(*arguments: Any, **named: Any) -> Any:
            with self._thread.setting(muted=True, hiding=Hiding(replayed=False)):
                return original(*arguments, **named)

        return compute_metrics

    def _predicting(self, original: Method) -> Method:
        recorder = self._recorder

        def predict(model: Any, /, *rest: Any, **named: Any) -> Any:
            with self._thread.setting(muted=True):
                result = original(model, *rest, **named)
            if recorder.active:
                with recorder.guard:
                    self._record_prediction(
                        f".{original.__name__}", model, rest[0] if rest else named.get("x"), result
                    )
            return result

        return predict

    def _record_prediction(self, call: str, model: Any, x: Any, result: Any) -> None:
        recorder, links = self._recorder, self._recorder.recording.links
        place = recorder.here()
        if recorder.is_in_fit(place):
            return
        inputs = flatten(x)[:_MOST_INPUTS]
        hosts = [each for each in inputs if not carries_data(each)]
        tensors = [*filter(carries_data, inputs), *model.weights]
        host = Value(str(getattr(result, "dtype", "float32")), list(getattr(result, "shape", ())))
        value = record_escape(
            recorder, recorder.call_at(place) or call, tensors, place, host, links.entering(hosts, place)
        )
        if value is not None:
            for each in flatten(result):
                links.left(value, place, each)


def _weight_name(layer: Any, weight: Any) -> str:
    """Keras 2 puts the layer's name first only if the layer was built by being called."""
    name = str(weight.name).removesuffix(":0")
    return name if "/" in name else f"{layer.name}/{name}"


def _with_same_signature(hook: Callable[[Method], Method]) -> Callable[[Method], Method]:
    """Keras reads a constructor's parameters in a way that does not follow `__wrapped__`."""

    def make(original: Method) -> Method:
        replacement: Any = hook(original)
        replacement.__signature__ = inspect.signature(original)
        return cast(Method, replacement)

    return make
