#include <algorithm>

#include "engine/analysis/rule.hpp"
#include "engine/analysis/rules/non_finite_gradient_stories.hpp"

namespace whygrad::analysis::rules {
namespace {

bool is_spoilt(const SourceVerdict& source) { return source.status == Status::non_finite; }

Complaint non_finite_complaint(const std::string& name, ValueId source, std::int64_t step) {
  return {.rule = "non-finite-gradient",
          .effect = Effect::non_finite,
          .source_name = name,
          .source = source,
          .first_step = step > 0 ? std::optional(step) : std::nullopt};
}

std::vector<ValueId> path_through(const Study& study, QueryId id, const BackwardPass& pass, ValueId source,
                                  const Origin& origin) {
  const Query& query = study.trace.queries[id];
  const Routes to_origin(study.index, query, {origin.input});
  std::vector<ValueId> path = values_along(source, to_origin.route(source));
  if (const Gradient* incoming = main_incoming(*origin.step)) {
    const std::vector<ValueId> rest = pass.main_path(incoming->value);
    path.insert(path.end(), rest.begin(), rest.end());
  }
  return path;
}

// True if it found a cause.
bool report_origins(const Study& study, QueryId id, int repeats, Findings& findings) {
  const Trace& trace = study.trace;
  const BackwardPass pass(study.index, trace.queries[id]);
  std::map<FrameId, Complaint> by_place;
  for (const SourceVerdict& source : study.verdicts[row(id)].sources) {
    if (!is_spoilt(source)) continue;
    IdSet<FrameId> blamed;
    for (const Origin& origin : find_origins(study.index, pass, source.value)) {
      if (origin.kind == Origin::Kind::inherited) continue;
      const FrameId frame = trace.nodes[origin.node].frame == FrameId::none ? trace.queries[id].frame
                                                                            : trace.nodes[origin.node].frame;
      if (frame != FrameId::none && !blamed.insert(frame)) continue;
      const auto [known, is_new] =
          by_place.try_emplace(frame, non_finite_complaint("", ValueId::none, trace.queries[id].step));
      Complaint& complaint = known->second;
      if (is_new) {
        complaint.frame = frame;
        complaint.query = id;
        complaint.node = origin.node;
        complaint.repeats = repeats;
        complaint.wording = describe_origin(study.index, pass, origin);
        complaint.path = path_through(study, id, pass, source.value, origin);
      }
      complaint.source_name = source.name;
      complaint.source = source.value;
      findings.add(complaint);
    }
  }
  return !by_place.empty();
}

// A variable that was non-finite itself when it got such a gradient in this step.
ValueId spoilt_variable(const Study& study, std::int64_t step) {
  for (const History& history : study.histories) {
    for (const Observation& seen : history.observations) {
      if (seen.status == Status::non_finite && seen.step == step && is_variable(study.trace, seen.value) &&
          study.trace.values[seen.value].stats.non_finite())
        return seen.value;
    }
  }
  return ValueId::none;
}

Wording describe_first_sighting(const Study& study, std::int64_t step) {
  const ValueId variable = spoilt_variable(study, step);
  if (variable == ValueId::none) {
    return {.cause = "the op where it is born was not recorded",
            .label = "first seen here",
            .reason = "the ops of this step were not recorded one by one",
            .help = fmt::format("run again with `--steps {}` to record that step in full", step + 1)};
  }
  const std::string name = quoted_value(study.trace, variable);
  const bool has_nan = study.trace.values[variable].stats.nans > 0;
  return {
      .cause = fmt::format("{} already holds {} when the step begins", name, has_nan ? "NaN" : "an infinity"),
      .label = "first seen here",
      .reason = "it comes from an earlier update or write, and from no op of this step",
      .help = fmt::format(
          "check the learning rate, the optimizer's epsilon, and whatever loads or overwrites {}", name)};
}

// All that is known is when it first showed.
void report_first_sighting(const Study& study, Findings& findings) {
  std::int64_t first_step = INT64_MAX;
  for (const History& history : study.histories) {
    for (const Observation& seen : history.observations) {
      if (seen.status == Status::non_finite) first_step = std::min(first_step, seen.step);
    }
  }
  if (first_step == INT64_MAX) return;
  const Wording wording = describe_first_sighting(study, first_step);
  for (const History& history : study.histories) {
    for (const Observation& seen : history.observations) {
      if (seen.status != Status::non_finite || seen.step != first_step) continue;
      Complaint complaint = non_finite_complaint(history.name, seen.value, seen.step);
      complaint.frame = seen.frame;
      complaint.wording = wording;
      findings.add(std::move(complaint));
    }
  }
}

void check_non_finite_gradient(const Study& study, Findings& findings) {
  const Trace& trace = study.trace;
  std::map<FrameId, std::vector<QueryId>> spoilt_by_line;
  for (const QueryId id : trace.queries.ids()) {
    const std::vector<SourceVerdict>& sources = study.verdicts[row(id)].sources;
    if (std::any_of(sources.begin(), sources.end(), is_spoilt))
      spoilt_by_line[trace.queries[id].frame].push_back(id);
  }

  bool explained = false;
  for (const auto& [frame, queries] : spoilt_by_line) {
    constexpr std::size_t most_examined = 8;
    for (std::size_t at = 0; at < std::min(queries.size(), most_examined); ++at) {
      if (trace.queries[queries[at]].moment > study.poisoned_at) break;
      explained |= report_origins(study, queries[at], static_cast<int>(queries.size() - at), findings);
    }
  }
  if (!explained) report_first_sighting(study, findings);
}

}  // namespace

extern const Rule non_finite_gradient{
    .info = {.name = "non-finite-gradient",
             .summary = "NaN or infinity reaches a source",
             .points_at = "the op where it is born, forward or backward",
             .why = "The loss often looks healthy: `sqrt(0)` is 0, and `where` hides the branch it does not "
                    "take. The "
                    "slope is still infinite, and one update turns every weight into NaN.",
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
)"},
    .check = check_non_finite_gradient};

}  // namespace whygrad::analysis::rules
