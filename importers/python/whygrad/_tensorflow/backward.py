"""Records one gradient query, with each step of its backward pass."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

import tensorflow as tf

from .._core.frames import NOWHERE, Place
from .._core.inspection import find_names
from .._core.stats import Health, Measurement, health_of
from .._core.writer import Record, clean
from .rebuild import MAX_ELEMENTS, Layout, Rebuild
from .recorder import Recorder
from .steps import Steps, as_list
from .tensors import describe, flatten, handle_of, is_variable, shape_of
from .thread_state import Hiding, Node, RuleCall, Scope, Tape
from .values import carries_data

_MAX_LATE_QUERIES = 64
_OVERFLOW = "steps in which the scaled loss overflowed, and which were therefore skipped, are left out"
_REBUILT = (
    "a step that turned non-finite was rebuilt from its backward pass, with the lines of an earlier step"
)
_MISSING_RULE = re.compile(r"no entry for: (\w+)|No gradient defined for .*op type: (\w+)")


@dataclass
class Question:
    method: str  # `gradient`, `jacobian` or `batch_jacobian`
    targets: list[Any]
    sources: list[Any]
    seeds: list[Any] = field(default_factory=list)
    zero_filled: bool = False
    used_up: bool = False
    closes_tape: bool = False


class Backward:
    """Outside the window, or with a tape that opened there, only the sources' gradients are looked at."""

    def __init__(
        self, recorder: Recorder, question: Question, tape: Tape | None, watches_all: bool = False
    ) -> None:
        self._recorder = recorder
        self._question = question
        self._tape = tape
        self._place = NOWHERE
        self._moment = 0
        self._steps = Steps(recorder)
        self._rules: list[tuple[str, Node | None]] = []
        self._rebuild: Rebuild | None = None
        self._stuck_at: int | None = None
        self.misshapen_by: int | None = None  # see `Tape.misshapen`
        self.in_detail = tape is not None and (watches_all or _was_recorded(recorder, tape))
        if tape is not None:
            tape.queries += 1
        others = [each for each in recorder.thread.tapes if not (each.tape is tape and question.closes_tape)]
        self.heard = self.in_detail and recorder.active and bool(others) and question.method == "gradient"
        # A graph may give zeros for None. These say that the pass crossed one, and a branch in it.
        self.crossed_graph = False
        self.crossed_branch = False

    def run(self, answer: Callable[[], Any]) -> Any:
        recorder = self._recorder
        try:
            result = self.ask(answer)
        except Exception as error:
            with recorder.guard:
                self.record([], error)
            recorder.query_ended(self._place.site)
            raise
        kept = True
        with recorder.guard:
            kept = self.record(flatten(result))
        recorder.query_ended(self._place.site, kept)
        return result

    def ask(self, answer: Callable[[], Any]) -> Any:
        recorder, thread = self._recorder, self._recorder.thread
        with recorder.guard:
            self._place = recorder.here()
            self._moment = recorder.recording.now
            if not self.in_detail and (layout := recorder.layouts.get(self._place.frame)):
                self._rebuild = Rebuild(recorder, layout)
        scope = Scope("backward", "gradient", thread.scope, self._place.left_behind())
        with thread.setting(
            backward=self if self._question.method == "gradient" else None,
            muted=not self.heard,
            hiding=Hiding(replayed=False),
            place=self._place,
            scope=scope,
        ):
            return answer()

    def apply_rule(self, call: RuleCall, apply: Callable[[], Any]) -> Any:
        if self._tape is not None and self.in_detail:
            _, node = self._tape.nodes.get(id(call.attributes), (None, None))
            _, self.misshapen_by = self._tape.misshapen.get(id(call.attributes), (None, self.misshapen_by))
            self._rules.append((call.op, node))
            return self.step(node, call.incoming, apply, call.unwanted)
        result = apply()
        if self._rebuild is not None:
            self._rebuild.calls.append((call, as_list(result)))
        return result

    def step(
        self,
        node: Node | None,
        incoming: Sequence[Any],
        apply: Callable[[], Any],
        unwanted: Collection[int] = (),
    ) -> Any:
        """Applies a node's gradient rule, and notes what goes in and what comes out."""
        if node is None:
            return apply()
        self._stuck_at = node.id
        with self._recorder.thread.setting(place=node.place):
            result = apply()
        self._stuck_at = None
        with self._recorder.guard:
            outgoing = as_list(result)
            self._steps.add(node, incoming, outgoing, unwanted)
            if node.check is not None:
                node.check(node, list(incoming), outgoing)
        return result

    def record(self, gradients: list[Any], error: BaseException | None = None, measured: bool = True) -> bool:
        """Writes the query, unless a long run can do without it. Returns whether it did."""
        recorder, question, place = self._recorder, self._question, self._place
        gradients = gradients or [None] * len(question.sources)
        stats = [None if each is None else recorder.measure_gradient(each) for each in gradients]
        if self._is_overflow(stats):
            recorder.recording.notice(_OVERFLOW)
            return False
        health = {self._key(index): health_of(each) for index, each in enumerate(stats)}
        is_news = recorder.recording.window.review(place.site, health)
        if not is_news and not self.in_detail and error is None:
            return False
        is_non_finite = Health.NON_FINITE in health.values()
        recorder.non_finite_queries += is_non_finite
        is_rebuilt = is_non_finite and self._record_rebuilt()

        sources = [self._source(*each) for each in zip(question.sources, gradients, stats)]
        self._name_sources(sources)
        hollow = any(map(self._is_hollow, sources))
        if self.crossed_branch:  # they may belong to a branch that was not taken
            sources = [source for source in sources if not self._is_hollow(source)]
        replayed = recorder.thread.replayed_steps
        fields: Record = {
            "frame": place.frame,
            "step": (recorder.repeats if replayed is None else replayed).get(place.site, 0),
            "zero_filled": question.zero_filled or (hollow and not self.crossed_branch) or None,
            "measured": measured,
            "sources": sources,
            "error": error and self._describe_error(error),
        }
        if self.in_detail:
            fields |= self._record_detail(gradients)
            self._keep_layout(fields["targets"], sources)
        elif is_rebuilt:
            fields |= {"targets": list(map(self._target, question.targets)), "steps": self._steps.records}
        recorder.recording.add("query", **fields)
        return True

    def _record_detail(self, gradients: list[Any]) -> Record:
        recorder, question = self._recorder, self._question
        targets = list(map(self._target, question.targets))
        seeds = [recorder.values.require(seed, self._place) for seed in question.seeds if carries_data(seed)]
        tensors = [each.values if isinstance(each, tf.IndexedSlices) else each for each in gradients]
        tensors = [each for each in tensors if each is not None and recorder.values.known(each) is None]
        moment = recorder.recording.now if not self.heard else self._moment
        if tensors:
            described = [describe(each, recorder.measure_gradient(each)) for each in tensors]
            call = recorder.call_at(self._place)
            _, made = recorder.node(
                question.method, targets + seeds, described, self._place, role="gradient", call=call
            )
            for tensor, value in zip(tensors, made):
                recorder.values.bind(tensor, value)
        recorder.recording.links.made_tensor(self._place)
        return {
            "tape": self._tape.id if self._tape else None,
            "moment": moment,
            "targets": targets,
            "seeds": seeds if len(seeds) == len(targets) else None,
            "steps": self._steps.records,
        }

    def _record_rebuilt(self) -> bool:
        recorder, question, rebuild = self._recorder, self._question, self._rebuild
        if rebuild is None or not rebuild.fits(question.targets, question.sources):
            return False
        if not recorder.recording.window.wants_origin():
            return False
        rebuild.record(question.targets, question.sources, self._place, self._steps)
        recorder.recording.notice(_REBUILT, self._place.frame)
        return True

    def _keep_layout(self, targets: list[int], sources: list[Record]) -> None:
        """A custom gradient or a call of a function is a step that is seen only within the window."""
        has_rules_only = len(self._steps.records) == sum(node is not None for _, node in self._rules)
        is_usable = has_rules_only and not self.crossed_graph and self._steps.elements <= MAX_ELEMENTS
        layout = Layout(self._rules, targets, [source["value"] for source in sources])
        self._recorder.layouts[self._place.frame] = layout if is_usable else None

    def _target(self, target: Any) -> int:
        """TensorFlow refuses a number or an array, which is often a loss that has left it."""
        recorder, place = self._recorder, self._place
        if not carries_data(target):
            edges = recorder.recording.links.entering([target], place)
            host = {"dtype": str(getattr(target, "dtype", "float")), "home": "host"}
            return recorder.node("numpy", edges, [host], place, role="host" if edges else "constant")[1][0]
        value = recorder.values.require(target, place)
        if recorder.is_in_fit(place):
            recorder.recording.names.name_value(value, "loss")
        return value

    def _is_overflow(self, stats: list[Measurement | None]) -> bool:
        """Under loss scaling, float16 overflows now and then by design."""
        if not self._recorder.loss_is_scaled or Health.NON_FINITE not in map(health_of, stats):
            return False
        loss = [self._recorder.measure_gradient(target) for target in self._question.targets]
        return Health.NON_FINITE not in map(health_of, loss) and self._steps.overflowed is not False

    def _key(self, index: int) -> int:
        source = self._question.sources[index]
        variable = self._recorder.values.variable_at(handle_of(source) if is_variable(source) else source)
        return index if variable is None else id(variable)

    def _source(self, source: Any, gradient: Any, stats: Measurement | None) -> Record:
        value = self._recorder.values.require(source, self._place)
        if gradient is None:
            return {"value": value}
        shaped = source if isinstance(gradient, tf.IndexedSlices) else gradient
        return {"value": value, "gradient": stats, "gradient_shape": shape_of(shaped)}

    def _is_hollow(self, source: Record) -> bool:
        stats = source.get("gradient")
        return (
            self.crossed_graph
            and health_of(stats) is Health.ZERO
            and source["value"] not in self._steps.reached
        )

    def _name_sources(self, sources: list[Record]) -> None:
        """Finds names for those that no assignment gave one, such as the elements of a list."""
        recorder = self._recorder
        for source, name in zip(sources, unknown_names(recorder, self._question.sources, self._place)):
            if name:
                recorder.recording.names.name_value(source["value"], name)

    def _describe_error(self, error: BaseException) -> Record:
        described: Record = {"type": type(error).__name__, "message": clean(str(error))}
        missing = _MISSING_RULE.search(str(error)) if isinstance(error, LookupError) else None
        if missing and self._tape is not None:
            nodes = [node.id for _, node in self._tape.nodes.values() if node.op in missing.groups()]
            node = max(nodes, default=None) if self._stuck_at is None else self._stuck_at
            described |= {"fault": "no_gradient_rule", "node": node}
        elif self._question.used_up:
            described["fault"] = "tape_used_up"
        elif isinstance(error, tf.errors.InvalidArgumentError | ValueError):
            described["node"] = self.misshapen_by
        return described


def _was_recorded(recorder: Recorder, tape: Tape) -> bool:
    """A persistent tape may outlast the window."""
    if tape.id is None:
        return False
    is_late = not recorder.active or tape.epoch != recorder.epoch
    return not is_late or (tape.is_whole and tape.queries < _MAX_LATE_QUERIES)


def unknown_names(recorder: Recorder, sources: list[Any], place: Place) -> list[str | None]:
    """Names the variables among these that lack one. Returns the names of the tensors that do."""
    values, names = recorder.values, recorder.recording.names
    variables = {id(each): values.variable(each) for each in sources if is_variable(each)}
    wanted = {key for key, each in variables.items() if not each.name and not each.searched}
    wanted -= {key for key in wanted if names.is_named(variables[key].first_version)}
    tensors = {id(each): values.known(each) for each in sources if not is_variable(each)}
    wanted |= {key for key, value in tensors.items() if value is None or not names.is_named(value)}
    found = find_names(wanted, place) if wanted and place.live else {}
    for key, variable in variables.items():
        variable.searched = variable.searched or bool(place.live)
        if key in found:
            values.amend(variable, name=found.pop(key))
    return [found.get(id(each)) for each in sources]
