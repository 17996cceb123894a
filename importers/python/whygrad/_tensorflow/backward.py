"""Records one gradient query, with each step of its backward pass."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import tensorflow as tf

from .._core.events import Query, QueryError, Source, Value
from .._core.frames import NOWHERE, Place
from .._core.inspection import find_names
from .._core.review import Pass
from .._core.stats import Health, Measurement, health_of
from .gradient_edits import Origin
from .loss_scale import LossFactor
from .rebuild import MAX_ELEMENTS, Layout, Rebuild
from .recorder import Recorder
from .steps import Steps, as_list
from .tensors import describe, flatten, is_variable, measure, number_in, shape_of
from .thread_state import Hiding, Node, RuleCall, Scope, Tape
from .values import carries_data

_MAX_LATE_QUERIES = 64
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
    is_scaled: bool = False  # an optimizer has scaled its loss


class Backward:
    """In a watched step, or with a tape that opened in one, only the sources' gradients are looked at."""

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
        self._rules_applied = 0
        self._rebuild: Rebuild | None = None
        self._factor: LossFactor | None = None
        self.loss: Any = None  # the target before any scaling, once it is recorded
        self.tells_loss = True  # unless the real call does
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
            self._factor = LossFactor(self._question.seeds)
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

    def apply_rule(self, call: RuleCall) -> Any:
        self._rules_applied += 1
        if self._factor is not None:
            with self._recorder.guard:
                self._factor.see(call)
        if self._tape is not None and self.in_detail:
            _, node = self._tape.nodes.get(id(call.attributes), (None, None))
            _, self.misshapen_by = self._tape.misshapen.get(id(call.attributes), (None, self.misshapen_by))
            self._rules.append((call.op, node))
            return self.step(node, call.incoming, lambda: call.apply(call.incoming), call)
        result = call.apply(call.incoming)
        if self._rebuild is not None:
            self._rebuild.calls.append((call, as_list(result)))
        return result

    def step(
        self,
        node: Node | None,
        incoming: Sequence[Any],
        apply: Callable[[], Any],
        call: RuleCall | None = None,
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
            self._steps.add(node, incoming, outgoing, call)
            if node.check is not None:
                node.check(node, list(incoming), outgoing)
        return result

    def record(self, gradients: list[Any], error: BaseException | None = None, measured: bool = True) -> bool:
        """Writes the query, unless a long run can do without it. Returns whether it did."""
        recorder, question, place = self._recorder, self._question, self._place
        gradients = gradients or [None] * len(question.sources)
        stats = [None if each is None else recorder.measure_gradient(each) for each in gradients]
        done = self._summary(stats)
        review = recorder.recording.review
        is_news = review.keeps_pass(done)
        self._follow(done, gradients, stats)
        if review.overflowed or (not is_news and not self.in_detail and error is None):
            return False
        is_non_finite = Health.NON_FINITE in done.gradients.values() or not done.is_loss_finite
        recorder.non_finite_queries += is_non_finite
        is_rebuilt = is_non_finite and self._record_rebuilt()

        sources = [self._source(*each) for each in zip(question.sources, gradients, stats)]
        self._name_sources(sources)
        query = Query(done.step, place.frame, sources, measured=measured, loss_scale=done.loss_scale)
        query.zero_filled = question.zero_filled
        if any(map(self._is_zero_filled, sources)):
            query.crossed_graph, query.crossed_branch = True, self.crossed_branch
        query.error = None if error is None else self._describe_error(error)
        if self.in_detail or is_rebuilt:
            query.targets, query.steps = list(map(self._target, question.targets)), self._steps.records
        if self.in_detail:
            self._add_detail(query, gradients)
            self._keep_layout(query)
        recorder.recording.emit_query(query, place.site, op_by_op=self.in_detail and measured)
        return True

    def _follow(self, done: Pass, gradients: list[Any], stats: list[Measurement | None]) -> None:
        """Prepares for what the program does with the gradients."""
        recorder, question = self._recorder, self._question
        if recorder.active:
            origin = Origin(done.frame, done.loss_scale, question.is_scaled)
            for gradient, measured in zip(gradients, stats):
                if gradient is not None:
                    recorder.gradient_edits.returned(origin, getattr(gradient, "values", gradient), measured)
        if recorder.thread.replayed_steps is None:
            recorder.recording.schedule.saw_signature(done.frame, (self._rules_applied, len(gradients)))
            if question.is_scaled:
                sources = [recorder.values.variable(each) for each in question.sources if is_variable(each)]
                recorder.updates.scaled_pass(self._place, sources, done.loss_scale)

    def _summary(self, stats: list[Measurement | None]) -> Pass:
        recorder, question, place = self._recorder, self._question, self._place
        found = self._factor or LossFactor([])
        scale = recorder.recording.review.loss_scale(place.site, found.factor, question.is_scaled)
        variables = [
            recorder.values.variable(each) if is_variable(each) else recorder.values.variable_at(each)
            for each in question.sources
        ]
        recorder.weights.asked_for(variables)
        done = Pass(place.site, place.frame, recorder.step_of(place.site), {}, loss_scale=scale)
        done.gradients = {
            index if variable is None else id(variable): health_of(each)
            for index, (variable, each) in enumerate(zip(variables, stats))
        }
        done.norms = {
            variable.id: math.nan if health_of(each) is Health.NON_FINITE else each.norm
            for variable, each in zip(variables, stats)
            if each and variable is not None and variable.id is not None
        }
        done.overflowed_half = self._steps.overflowed if recorder.may_use_half else False
        if scale != 1 and Health.NON_FINITE in done.gradients.values():
            # In float16 the product may overflow too.
            losses = question.targets if found.operand is None else [found.operand]
            done.is_loss_finite = all(health_of(measure(each)) is not Health.NON_FINITE for each in losses)
        if len(question.targets) == 1:
            self.loss = question.targets[0] if scale == 1 or found.operand is None else found.operand
            if (loss := number_in(self.loss)) is not None:
                done.is_loss_finite &= math.isfinite(loss)
                done.loss = loss if self.tells_loss else None
        return done

    def _add_detail(self, query: Query, gradients: list[Any]) -> None:
        recorder, question, targets = self._recorder, self._question, list(query.targets or ())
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
        query.tape, query.moment = self._tape.id if self._tape else None, moment
        query.seeds = seeds if len(seeds) == len(targets) else None

    def _record_rebuilt(self) -> bool:
        recorder, question, rebuild = self._recorder, self._question, self._rebuild
        if rebuild is None or not rebuild.fits(question.targets, question.sources):
            return False
        if not recorder.recording.schedule.wants_origin():
            return False
        rebuild.record(question.targets, question.sources, self._place, self._steps)
        recorder.recording.notice(_REBUILT, self._place.frame)
        return True

    def _keep_layout(self, query: Query) -> None:
        """A custom gradient or a call of a function is a step that is seen only in the full recording."""
        has_rules_only = len(self._steps.records) == sum(node is not None for _, node in self._rules)
        is_usable = has_rules_only and not self.crossed_graph and self._steps.elements <= MAX_ELEMENTS
        layout = Layout(self._rules, list(query.targets or ()), [source.value for source in query.sources])
        self._recorder.layouts[self._place.frame] = layout if is_usable else None

    def _target(self, target: Any) -> int:
        """TensorFlow refuses a number or an array, which is often a loss that has left it."""
        recorder, place = self._recorder, self._place
        if not carries_data(target):
            edges = recorder.recording.links.entering([target], place)
            host = Value(str(getattr(target, "dtype", "float")), home="host")
            return recorder.node("numpy", edges, [host], place, role="host" if edges else "constant")[1][0]
        value = recorder.values.require(target, place)
        if recorder.is_in_fit(place):
            recorder.recording.names.name_value(value, "loss")
        return value

    def _source(self, source: Any, gradient: Any, stats: Measurement | None) -> Source:
        value = self._recorder.values.require(source, self._place)
        if gradient is None:
            return Source(value)
        return Source(value, stats, shape_of(source if isinstance(gradient, tf.IndexedSlices) else gradient))

    def _is_zero_filled(self, source: Source) -> bool:
        is_zero = health_of(source.gradient) is Health.ZERO
        return self.crossed_graph and is_zero and source.value not in self._steps.reached

    def _name_sources(self, sources: list[Source]) -> None:
        """Finds names for those that no assignment gave one, such as the elements of a list."""
        recorder = self._recorder
        for source, name in zip(sources, unknown_names(recorder, self._question.sources, self._place)):
            if name:
                recorder.recording.names.name_value(source.value, name)

    def _describe_error(self, error: BaseException) -> QueryError:
        describe_as = self._recorder.recording.query_error
        missing = _MISSING_RULE.search(str(error)) if isinstance(error, LookupError) else None
        if missing and self._tape is not None:
            nodes = [node.id for _, node in self._tape.nodes.values() if node.op in missing.groups()]
            node = max(nodes, default=None) if self._stuck_at is None else self._stuck_at
            return describe_as(error, "no_gradient_rule", node)
        if self._question.used_up:
            return describe_as(error, "tape_used_up")
        is_refusal = isinstance(error, tf.errors.InvalidArgumentError | ValueError)
        return describe_as(error, "other", self.misshapen_by if is_refusal else None)


def _was_recorded(recorder: Recorder, tape: Tape) -> bool:
    """A persistent tape may outlast the full recording."""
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
