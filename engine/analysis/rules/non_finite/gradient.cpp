#include <algorithm>
#include <set>

#include "engine/analysis/rules/non_finite/messages.hpp"
#include "engine/analysis/rules/non_finite/spoilt_passes.hpp"

namespace whygrad::analysis::rules {
namespace {

const Exemption skipped_overflow{
    .name = "skipped-overflow",
    .reason = "a loss scaler finds its scale by overflowing float16, and this step was not applied",
    .example = R"(w = tf.Variable([0.5, 2.0])
scale = 1e5
for step in range(6):
    with tf.GradientTape() as tape:
        squares = tf.square(tf.cast(w, tf.float16))
        scaled = tf.reduce_mean(tf.cast(squares, tf.float32) * scale)
    gradient = tape.gradient(scaled, w)
    if tf.reduce_all(tf.math.is_finite(gradient)):
        w.assign_sub(0.1 * gradient / scale)
    else:
        scale /= 2
)"};

SourceFinding non_finite_finding(FrameId frame, std::int64_t step) {
  return {.rule = "non-finite-gradient",
          .effect = Effect::non_finite,
          .frame = frame,
          .first_step = unless_first(step)};
}

std::vector<ValueId> path_through(const AnalysisContext& context, QueryId id, const Origin& origin) {
  std::vector<ValueId> path =
      values_along(origin.source, route_between(context, id, origin.source, origin.input));
  if (const Gradient* incoming = main_incoming(*origin.step)) {
    const std::vector<ValueId> rest = context.pass(id).main_path(incoming->value);
    path.insert(path.end(), rest.begin(), rest.end());
  }
  return path;
}

// An op that the earlier steps lack is rebuilt with the query's line. The next steps may show its own.
bool has_its_line_later(const AnalysisContext& context, const std::vector<SpoiltPass>& passes, QueryId id,
                        const Origin& origin) {
  const Trace& trace = context.trace;
  const FrameId query_line = trace.queries[id].frame;
  if (!trace.run.recorded || trace.nodes[origin.node].frame != query_line) return false;
  const auto is_it = [&](const Origin& later) {
    return later.kind == origin.kind && trace.nodes[later.node].frame != query_line &&
           context.index.op(later.node).operation == context.index.op(origin.node).operation;
  };
  return std::any_of(passes.begin(), passes.end(), [&](const SpoiltPass& pass) {
    return pass.query > id && !pass.is_skipped_overflow &&
           std::any_of(pass.spread.origins().begin(), pass.spread.origins().end(), is_it);
  });
}

// True if it found a cause.
bool report_origins(const AnalysisContext& context, const std::vector<SpoiltPass>& passes,
                    const SpoiltPass& pass, Findings& findings) {
  const QueryId id = pass.query;
  const std::int64_t step = context.trace.queries[id].step;
  const Sighting sighting{.step = step, .is_rebuilt = !was_recorded_in_full(context.trace, step)};
  std::map<FrameId, std::vector<Origin>> by_place;
  for (const Origin& origin : pass.spread.origins()) {
    if (origin.kind != Origin::Kind::inherited && !has_its_line_later(context, passes, id, origin))
      by_place[context.trace.nodes[origin.node].frame].push_back(origin);
  }
  for (const auto& entry : by_place) {
    const Origin& origin = entry.second.front();
    const Blame blame = blame_for(context.index, origin, sighting);
    SourceFinding part = non_finite_finding(blame.frame, step);
    part.exemption = pass.is_skipped_overflow ? &skipped_overflow : nullptr;
    part.query = id;
    part.node = origin.node;
    part.repeats = pass.repeats;
    part.inferred = blame.inferred;
    part.elaborate = [&context, id, origin, sighting](SourceFinding& lead) {
      lead.wording = describe_origin(context.index, &context.pass(id), origin, sighting);
      lead.path = path_through(context, id, origin);
      if (lead.exemption != nullptr) lead.wording.help.clear();
    };
    const IdSet<ValueId> spoilt = pass.spread.spoilt_by(entry.second);
    for (const SourceVerdict& source : pass.sources) {
      if (spoilt.contains(source.value)) findings.add_for(source, part);
    }
  }
  return !by_place.empty();
}

// A variable that was non-finite itself when it got such a gradient in this step.
ValueId spoilt_variable(const AnalysisContext& context, std::int64_t step) {
  for (const History& history : context.histories) {
    for (const Observation& seen : history.observations) {
      if (seen.status == Status::non_finite && seen.step == step && is_variable(context.trace, seen.value) &&
          context.trace.values[seen.value].stats.non_finite())
        return seen.value;
    }
  }
  return ValueId::none;
}

// An optimizer got a non-finite gradient in this step, though every backward pass before it gave finite ones.
bool is_spoilt_after_backward(const AnalysisContext& context, std::int64_t step) {
  const auto is_sound = [&](QueryId id) { return !is_spoilt(context, id); };
  for (const History& history : context.histories) {
    for (const Observation& seen : history.observations) {
      if (seen.status != Status::non_finite || seen.step != step) continue;
      const std::vector<QueryId> passes = detailed_queries(context.trace, history, seen);
      return !passes.empty() && passes.size() == seen.queries.size() &&
             std::all_of(passes.begin(), passes.end(), is_sound);
    }
  }
  return false;
}

Wording describe_first_sighting(const AnalysisContext& context, std::int64_t step) {
  if (is_spoilt_after_backward(context, step)) {
    return {.cause = "it is finite after `backward()`, and no longer here",
            .label = "first seen here",
            .reason =
                "something changes `.grad` in between, such as clipping, unscaling, or averaging over ranks",
            .help = context.trace.run.rank
                        ? "check the traces of all ranks together, to find the one that makes it"
                        : "check the code that changes `.grad` before this line"};
  }
  const ValueId variable = spoilt_variable(context, step);
  if (variable == ValueId::none) {
    if (!was_recorded_in_full(context.trace, step))
      return describe_unknown_origin("it turns non-finite", step);
    return {.cause = "the op where it is born was not recorded",
            .label = "first seen here",
            .reason = "none of the ops that were seen in this step makes it",
            .help = "look at the compiled code, extensions and hooks that take part in the step"};
  }
  return describe_spoilt_variable(context.trace, variable, step);
}

// All that is known is when it first showed. Among a scaler's overflows, only the one that was applied
// counts.
void report_first_sighting(const AnalysisContext& context, bool has_overflows, Findings& findings) {
  if (has_overflows && context.poisoned_at == Moment::none) return;
  std::set<std::int64_t> steps;
  for (const History& history : context.histories) {
    for (const Observation& seen : history.observations) {
      if (seen.status == Status::non_finite) steps.insert(seen.step);
    }
  }
  if (steps.empty()) return;
  const std::int64_t first_step = has_overflows ? *steps.rbegin() : *steps.begin();
  const Wording wording = describe_first_sighting(context, first_step);
  for (const History& history : context.histories) {
    for (const Observation& seen : history.observations) {
      if (seen.status != Status::non_finite || seen.step != first_step) continue;
      SourceFinding part = non_finite_finding(seen.frame, seen.step);
      part.wording = wording;
      findings.add_for({history.name, seen.value}, std::move(part));
    }
  }
}

void check_non_finite_gradient(const AnalysisContext& context, Findings& findings) {
  bool explained = false;
  bool has_overflows = false;
  const std::vector<SpoiltPass> passes = spoilt_passes(context);
  for (const SpoiltPass& pass : passes) {
    const bool has_cause = report_origins(context, passes, pass, findings);
    (pass.is_skipped_overflow ? has_overflows : explained) |= has_cause;
  }
  if (!explained) report_first_sighting(context, has_overflows, findings);
}

constexpr const Exemption* non_finite_exemptions[] = {&skipped_overflow, &made_up_data};
constexpr const Threshold* non_finite_thresholds[] = {&scale_back_off};
constexpr std::string_view follow_from_a_non_finite_gradient[] = {"lost-update"};

}  // namespace

extern const Rule non_finite_gradient{
    .info = {.name = "non-finite-gradient",
             .summary = "NaN or infinity reaches a source",
             .points_at = "the op where it is born, forward or backward",
             .why = "The loss often looks healthy: `sqrt(0)` is 0, and `where` hides the branch it does not "
                    "take. The slope is still infinite, and one update turns every weight into NaN.",
             .bad = R"(w = tf.Variable([0.0, 2.0])
with tf.GradientTape() as tape:
    energy = w * w
    loss = tf.reduce_sum(tf.sqrt(energy))
tape.gradient(loss, w)
)",
             .good = R"(w = tf.Variable([0.0, 2.0])
with tf.GradientTape() as tape:
    energy = w * w
    loss = tf.reduce_sum(tf.sqrt(energy + 1e-12))
tape.gradient(loss, w)
)",
             .exemptions = non_finite_exemptions,
             .thresholds = non_finite_thresholds,
             .horizon = Horizon::any_step},
    .check = check_non_finite_gradient,
    .explains = follow_from_a_non_finite_gradient};

}  // namespace whygrad::analysis::rules
