#include <algorithm>
#include <set>

#include "engine/analysis/journey.hpp"
#include "engine/analysis/rules/non_finite/messages.hpp"
#include "engine/analysis/rules/non_finite/skipped_losses.hpp"
#include "engine/analysis/rules/non_finite/spoilt_passes.hpp"

namespace whygrad::analysis::rules {
namespace {

constexpr Effect spoilt_loss{Severity::error, "", ""};

struct NonFiniteLoss {
  ValueId value = ValueId::none;  // none if its ops are unknown
  QueryId query = QueryId::none;  // none if the program skipped it
  FrameId frame = FrameId::none;  // of the query or the test
  std::int64_t step = 0;
  bool is_rebuilt = false;
  int repeats = 1;
};

SourceFinding loss_finding(FrameId frame, std::int64_t step) {
  return {.rule = "non-finite-loss", .effect = spoilt_loss, .frame = frame, .first_step = unless_first(step)};
}

// Seeds may mask the elements of a target that is no scalar.
ValueId non_finite_target(const Trace& trace, const Query& query) {
  for (const ValueId target : query.targets) {
    const Stats& stats = trace.values[target].stats;
    if (!stats.non_finite() || overflows_by_its_scale(trace, query, target)) continue;
    if (stats.size == 1 || query.seeds.empty()) return target;
  }
  return ValueId::none;
}

// Where the gradient is not finite either, and not for a reason of its own, it is that rule's finding.
bool shares_an_origin(const std::vector<SpoiltPass>& passes, QueryId query) {
  const auto pass =
      std::find_if(passes.begin(), passes.end(), [&](const SpoiltPass& each) { return each.query == query; });
  if (pass == passes.end() || pass->is_skipped_overflow) return true;
  const std::vector<Origin>& origins = pass->spread.origins();
  return origins.empty() || std::any_of(origins.begin(), origins.end(), [](const Origin& origin) {
           return origin.kind != Origin::Kind::backward;
         });
}

std::vector<NonFiniteLoss> differentiated_losses(const AnalysisContext& context,
                                                 const std::vector<SpoiltPass>& passes) {
  const Trace& trace = context.trace;
  std::map<FrameId, std::vector<NonFiniteLoss>> by_line;
  for (const QueryId id : trace.queries.ids()) {
    const Query& query = trace.queries[id];
    const ValueId target = non_finite_target(trace, query);
    if (target == ValueId::none || query.kind == QueryKind::probe || query.moment > context.poisoned_at)
      continue;
    if (!is_spoilt(context, id) || !shares_an_origin(passes, id))
      by_line[query.frame].push_back(
          {.value = target, .query = id, .frame = query.frame, .step = query.step});
  }
  constexpr std::size_t most_examined = 8;
  std::vector<NonFiniteLoss> losses;
  for (const auto& entry : by_line) {
    std::int64_t in_history = 0;
    for (const HistorySpan& span : trace.history)
      in_history += span.frame == entry.first && span.loss ? span.loss->non_finite : 0;
    for (std::size_t at = 0; at < std::min(entry.second.size(), most_examined); ++at) {
      NonFiniteLoss& loss = losses.emplace_back(entry.second[at]);
      loss.is_rebuilt = !was_recorded_in_full(trace, loss.step);
      loss.repeats = static_cast<int>(std::max(in_history, std::ssize(entry.second)));
    }
  }
  return losses;
}

void add_skipped(const std::vector<SkippedLoss>& skipped, bool are_rebuilt,
                 std::vector<NonFiniteLoss>& losses) {
  for (const SkippedLoss& loss : skipped) {
    losses.push_back({.value = loss.value,
                      .frame = loss.frame,
                      .step = loss.step,
                      .is_rebuilt = are_rebuilt,
                      .repeats = static_cast<int>(skipped.size())});
  }
}

std::string headline_of(const Trace& trace, const NonFiniteLoss& loss) {
  return fmt::format("the loss is {}", non_finite_word(trace.values[loss.value].stats));
}

void add_fate(const AnalysisContext& context, const NonFiniteLoss& loss, Wording& wording) {
  if (loss.query == QueryId::none) {
    wording.evidence.emplace_back("no backward pass follows, so the step is lost");
  } else if (!is_spoilt(context, loss.query)) {
    wording.evidence.emplace_back("the gradients stay finite, so nothing else gives it away");
  }
}

Journey journey_to(const Trace& trace, const NonFiniteLoss& loss, const Origin& origin) {
  if (origin.node == NodeId::none) return {};
  constexpr std::size_t most_inputs = 2;
  const Node& node = trace.nodes[origin.node];
  Journey journey;
  if (origin.kind == Origin::Kind::planted && origin.data != ValueId::none) {
    journey = {{at_fault(waypoint_of(trace, origin.data))}};
  } else if (!node.inputs.empty() && node.inputs.size() <= most_inputs) {
    journey.emplace_back();
    for (const Edge& input : node.inputs) journey.back().push_back(waypoint_of(trace, input.from));
  }
  Waypoint& op = journey.emplace_back().emplace_back(waypoint_of(trace, node.outputs[0]));
  op.name = op_name(trace, node);
  op.at_fault = journey.size() == 1 || !journey.front().front().at_fault;
  if (node.outputs[0] != loss.value) journey.push_back({waypoint_of(trace, loss.value)});
  return journey;
}

SourceFinding finding_at_origin(const AnalysisContext& context, const NonFiniteLoss& loss,
                                const Origin& origin, const Sighting& sighting) {
  const Trace& trace = context.trace;
  const Blame blame = blame_for(context.index, origin, sighting);
  SourceFinding part = loss_finding(blame.frame, loss.step);
  part.query = loss.query;
  part.node = origin.node;
  part.repeats = loss.repeats;
  part.inferred = blame.inferred;
  part.wording = describe_origin(context.index, nullptr, origin, sighting);
  part.wording.cause = fmt::format("{}: {}", headline_of(trace, loss), part.wording.cause);
  add_fate(context, loss, part.wording);
  part.wording.journey = journey_to(trace, loss, origin);
  const Location made = trace.location(trace.producer(loss.value).frame);
  if (!same_line(made, trace.location(part.frame)))
    part.wording.related.push_back({made, fmt::format("{} here", headline_of(trace, loss))});
  return part;
}

// All that is known is where and when it showed.
SourceFinding finding_without_origin(const AnalysisContext& context, const NonFiniteLoss& loss) {
  SourceFinding part = loss_finding(loss.frame, loss.step);
  part.query = loss.query;
  part.repeats = loss.repeats;
  part.wording = describe_unknown_origin("the loss turns non-finite", loss.step);
  if (loss.value != ValueId::none) {
    const Origin origin = origin_of_value(context.index, loss.value);
    if (origin.kind == Origin::Kind::inherited && is_variable(context.trace, origin.data)) {
      part.wording = describe_spoilt_variable(context.trace, origin.data, loss.step);
      part.wording.cause = fmt::format("{}: {}", headline_of(context.trace, loss), part.wording.cause);
    } else if (!loss.is_rebuilt) {
      part.wording = {.cause = fmt::format("{}, and its cause is unknown", headline_of(context.trace, loss)),
                      .label = "first seen here",
                      .reason = "it comes from a gradient, a state or a tensor that could not be measured"};
    }
  }
  add_fate(context, loss, part.wording);
  return part;
}

// For steps of which the trace has kept nothing but the loss's history.
void report_from_history(const Trace& trace, Findings& findings) {
  const HistorySpan* first = nullptr;
  std::int64_t count = 0;
  for (const HistorySpan& span : trace.history) {
    if (!span.loss || span.loss->non_finite == 0) continue;
    count += span.loss->non_finite;
    if (first == nullptr || span.first < first->first) first = &span;
  }
  if (first == nullptr) return;
  SourceFinding part = loss_finding(first->frame, first->first);
  part.repeats = static_cast<int>(count);
  part.wording = describe_unknown_origin("the loss turns non-finite", first->first);
  if (first->last > first->first) {
    part.wording.cause = fmt::format("the loss turns non-finite in steps {} to {}, and its origin is unknown",
                                     first->first, first->last);
    part.wording.reason = "these steps were only watched, and not recorded op by op";
    part.wording.help = fmt::format(
        "to find the origin, run the job again with the same seed and data: `whygrad run --steps {}:{} -- "
        "...`",
        first->first, first->last);
  }
  findings.add(std::move(part));
}

void check_non_finite_loss(const AnalysisContext& context, Findings& findings) {
  const Trace& trace = context.trace;
  const std::vector<SpoiltPass> passes = spoilt_passes(context);
  std::vector<NonFiniteLoss> losses = differentiated_losses(context, passes);
  add_skipped(trace.skipped_losses, true, losses);
  add_skipped(skipped_losses_among_ops(context), false, losses);
  std::stable_sort(losses.begin(), losses.end(),
                   [](const auto& a, const auto& b) { return a.step < b.step; });

  std::set<FrameId> spoil_gradients;
  bool has_gradient_finding = context.poisoned_at != Moment::none;
  for (const SpoiltPass& pass : passes) {
    if (pass.is_skipped_overflow) continue;
    has_gradient_finding = true;
    for (const Origin& origin : pass.spread.origins()) {
      if (origin.kind != Origin::Kind::backward && origin.node != NodeId::none)
        spoil_gradients.insert(trace.nodes[origin.node].frame);
    }
  }

  bool explained = false;
  const NonFiniteLoss* unexplained = nullptr;
  std::optional<SourceFinding> without_line;  // an op that the earlier steps lack is rebuilt with no line
  for (const NonFiniteLoss& loss : losses) {
    const Origin origin = loss.value == ValueId::none ? Origin{.kind = Origin::Kind::inherited}
                                                      : origin_of_value(context.index, loss.value);
    const Sighting sighting{.harm = Harm::loss, .step = loss.step, .is_rebuilt = loss.is_rebuilt};
    if (origin.kind == Origin::Kind::inherited || !is_origin_known(context.index, origin, sighting)) {
      if (unexplained == nullptr) unexplained = &loss;
    } else if (spoil_gradients.contains(trace.nodes[origin.node].frame)) {
      explained = true;
    } else if (loss.is_rebuilt && trace.nodes[origin.node].frame == loss.frame) {
      if (!without_line) without_line = finding_at_origin(context, loss, origin, sighting);
    } else {
      findings.add(finding_at_origin(context, loss, origin, sighting));
      explained = true;
    }
  }
  if (explained) return;
  if (without_line) {
    without_line->wording.label = "first seen here; the line of the op was not recorded";
    without_line->wording.help += "\n" + advice_to_record(without_line->first_step.value_or(0));
    findings.add(std::move(*without_line));
  } else if (unexplained != nullptr && !has_gradient_finding) {
    findings.add(finding_without_origin(context, *unexplained));
  } else if (!has_gradient_finding && passes.empty()) {
    report_from_history(trace, findings);
  }
}

constexpr const Exemption* non_finite_loss_exemptions[] = {&made_up_data};
constexpr std::string_view loss_consequences[] = {"lost-update", "zero-gradient"};

}  // namespace

extern const Rule non_finite_loss{
    .info = {.name = "non-finite-loss",
             .summary = "the loss is NaN or infinite, whatever its gradients",
             .points_at = "the op where it is born, or the input that brought it",
             .why =
                 "The gradients can stay finite: the mean of no elements is NaN, yet it sends nothing back. "
                 "Logs, schedules and early stopping then go by a meaningless number, and a program that "
                 "skips such steps may skip them all.",
             .bad = R"(w = tf.Variable([0.5, 2.0])
with tf.GradientTape() as tape:
    flagged = tf.boolean_mask(w, [False, False])
    loss = tf.reduce_sum(w * w) + tf.reduce_mean(flagged)
tape.gradient(loss, w)
)",
             .good = R"(w = tf.Variable([0.5, 2.0])
with tf.GradientTape() as tape:
    flagged = tf.boolean_mask(w, [False, False])
    count = tf.maximum(tf.cast(tf.size(flagged), tf.float32), 1.0)
    loss = tf.reduce_sum(w * w) + tf.reduce_sum(flagged) / count
tape.gradient(loss, w)
)",
             .exemptions = non_finite_loss_exemptions,
             .horizon = Horizon::any_step},
    .check = check_non_finite_loss,
    .explains = loss_consequences};

}  // namespace whygrad::analysis::rules
