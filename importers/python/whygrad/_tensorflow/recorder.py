"""The state that all hooks share."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable, Iterator
from typing import Any

from .._core.events import Pause, Watch
from .._core.frames import Place, Site
from .._core.identity import IdentityMap
from .._core.recording import Recording
from .._core.settings import Settings
from .._core.stats import Measurement
from . import private
from .framework import TensorFlow
from .freezing import Freezing
from .frozen_values import FrozenValues
from .gradient_edits import GradientEdits
from .model_weights import ModelWeights
from .nodes import NodeWriter
from .python_body import Body
from .saved_inputs import SavedInputs
from .skipped_losses import SkippedLosses
from .tensors import measure
from .thread_state import OpenAccumulator, OpenTape, Tape
from .unmeasured import Unmeasured
from .updates import Updates
from .values import Values


class Recorder(NodeWriter):
    def __init__(self, settings: Settings) -> None:
        self.values = Values(self)
        super().__init__(Recording(settings, TensorFlow(self.values.known)))
        self.guard = self.recording.guard
        self.unmeasured = Unmeasured(self.recording)
        self.saved_inputs = SavedInputs(self.thread)
        self.tapes: IdentityMap[Tape] = IdentityMap()  # by GradientTape
        self.fit_sites: set[Site] = set()  # the user's calls of `fit`
        self.weights = ModelWeights(self, self.values)
        self.freezing = Freezing(self.recording, self.values)
        self.frozen_values = FrozenValues(self.recording)
        self.updates = Updates(self.recording, self.values)
        self.gradient_edits = GradientEdits()
        self.skipped_losses = SkippedLosses(self)
        self.scaled_losses: IdentityMap[bool] = IdentityMap()  # that an optimizer has scaled
        self.checked_rules: set[object] = set()
        self.traced_queries: dict[object, Any] = {}  # the graph of each, or None once it has been recorded
        self.gradient_tokens: dict[bytes, bytes] = {}  # from a `py_function` to its backward function
        self.cut_bodies: dict[bytes, Body] = {}  # by the token of their `py_function`
        self.may_use_half = False  # a recorded backward pass had float16 in it, or a part that could hide it
        self.layouts: dict[int | None, Any] = {}  # of the last recorded backward pass at each frame
        self.optimizer_numbers = itertools.count()
        self.latest_step = 0  # of a query
        self.non_finite_queries = 0  # by their loss or a gradient
        self.stateful_ops = 0  # random draws and writes seen so far
        self.on_training_ended: list[Callable[[], None]] = [self.weights.measure_again]
        self.recording.before_close.append(self.weights.finish)
        self._gradients: IdentityMap[Measurement] = IdentityMap()

    def here(self) -> Place:
        """Inside `fit`, with no code of the user's below it, this is where the layer was constructed."""
        place = self.thread.place or self.recording.here()
        if self.is_in_fit(place):
            scope = self.thread.scope
            while scope is not None and scope.declared is None:
                scope = scope.parent
            if scope is not None and scope.declared is not None:
                return scope.declared
        return place

    def is_in_fit(self, place: Place) -> bool:
        return place.site in self.fit_sites

    def call_at(self, place: Place) -> str | None:
        """The function that the user called, unless that is the layer which the op belongs to."""
        scope = self.thread.scope
        if not place.sites or self.is_in_fit(place):
            return None
        if scope is not None and (scope.kind == "backward" or place is scope.declared):
            return None
        return None if scope is not None and scope.place.frame == place.frame else place.callee

    def add_watches(self, tape: int, things: list[Any]) -> None:
        place = self.here()
        for watched in things:
            self.recording.emit(Watch(tape, self.values.require(watched, place), frame=place.frame))

    def add_pause(self, tape: int, call: str) -> None:
        self.recording.emit(Pause(tape, call, self.here().frame))

    def step_of(self, line: Site | None) -> int:
        schedule, replayed = self.recording.schedule, self.thread.replayed_steps
        if replayed is not None and line in replayed:
            return replayed[line]
        return schedule.round if self.listening() else schedule.step_of(line)

    def query_ended(self, line: Site | None, kept: bool = True) -> None:
        """Call outside the guard. A query under another tape is a part of that one's step, however often."""
        self.skipped_losses.query_ended()
        self.latest_step = self.step_of(line)
        if not (self.recording.schedule.full and self.listening()):
            self.recording.query_ended(line, kept)
        elif kept:
            with self.guard:
                self.recording.flush()

    def measure_gradient(self, gradient: Any) -> Measurement:
        """Remembers the result, since the next backward step or an optimizer gets the same tensor."""
        stats = self._gradients.get(gradient)
        if stats is None:
            stats = measure(gradient)
            self._gradients.set(gradient, stats)
        return stats

    @contextlib.contextmanager
    def unseen_by_tapes(self) -> Iterator[None]:
        """Hides ops from the tapes and accumulators that are open now, though not from later ones."""
        before, accumulators = self.thread.tapes, self.thread.accumulators
        hidden = [each for each in before if each.native is not None]
        was_stopped = private.tapes_are_stopped()
        for tape in hidden:
            private.remove_tape(tape.native)
        for accumulator in accumulators:
            private.remove_accumulator(accumulator.native)
        private.restart_tapes()
        self.thread.tapes = [each._replace(native=None) for each in before]
        self.thread.accumulators = []
        try:
            yield
        finally:
            for left_open in self.thread.tapes:
                if left_open.native is not None:
                    private.remove_tape(left_open.native)
            self.thread.tapes, self.thread.accumulators = before, accumulators
            _reopen([*hidden, *accumulators])
            if was_stopped:
                private.stop_tapes()


def _reopen(listeners: list[OpenTape | OpenAccumulator]) -> None:
    """In their first order, from which TensorFlow takes what is nested in what."""
    for each in sorted(listeners, key=lambda each: each.order):
        if isinstance(each, OpenTape):
            private.add_tape(each.native)
        else:
            private.add_accumulator(each.native)
