#include <algorithm>
#include <limits>
#include <set>

#include "engine/analysis/journey.hpp"
#include "engine/analysis/rules/lost_update/checks.hpp"

namespace whygrad::analysis::rules {
namespace updates {

Verdict verdict_on(const GroupHistory& history, GroupSteps steps, const Effect& effect) {
  Verdict verdict{.effect = effect,
                  .frame = steps.back().update->frame,
                  .steps = steps_spanned(steps),
                  .unsettled = steps_to_settle(steps_spanned(steps)),
                  .last_seen = steps.back()};
  for (const VariableUpdate& each : steps.back().group->variables) verdict.variables.push_back(each.variable);
  if (steps.front().update != history.steps.front().update) verdict.first_step = steps.front().step();
  return verdict;
}

std::string steps_to_settle(std::int64_t seen) {
  if (static_cast<double>(seen) >= least_lost_steps.value) return "";
  return fmt::format("this was seen over {} steps, and {} would settle it", seen, least_lost_steps.value);
}

bool was_cut_short(const Trace& trace) {
  return trace.run.stopped || trace.run.truncated || trace.run.failure;
}

void point_at_rate(const Trace& trace, const Update& update, Wording& wording) {
  if (update.scheduler != FrameId::none)
    wording.related.push_back({trace.location(update.scheduler), "this scheduler sets the rate"});
  else if (update.created != FrameId::none)
    wording.related.push_back({trace.location(update.created), "the optimizer is made here"});
}

namespace {

// The figures are the largest of those variables in the last step that showed the fault.
Journey journey_of(const Trace& trace, const Verdict& verdict) {
  Waypoint gradient{"gradient"};
  Waypoint step{"step"};
  Waypoint weights{"weights"};
  if (const std::optional<GroupStep>& seen = verdict.last_seen) {
    const std::set<VariableId> named(verdict.variables.begin(), verdict.variables.end());
    std::optional<VariableUpdate> largest;
    for (const VariableUpdate& each : seen->group->variables) {
      if (!named.contains(each.variable)) continue;
      if (!largest) largest = each;
      largest->gradient = std::max(largest->gradient, each.gradient);
      largest->change = std::max(largest->change, each.change);
    }
    step = waypoint_at(trace, seen->update->frame, fmt::format("step {}", seen->step()),
                       seen->rate() ? "learning rate " + number_text(*seen->rate()) + "\n" : "");
    if (largest) {
      gradient.detail = "elements of about " + number_text(largest->gradient);
      weights.detail = largest->change == 0 ? "do not change" : "change by " + number_text(largest->change);
    }
  }
  if (verdict.lost_at == LostAt::after_step) {
    return {{gradient},
            {step},
            {dead_end(weights)},
            {at_fault({"next forward pass", unmarked_text(spans_of(verdict.wording.cause))})}};
  }
  step = {step.name, step.detail + verdict.wording.label, trace.location(verdict.frame), true,
          verdict.effect == does_not_move};
  gradient.dead_end = verdict.lost_at == LostAt::before_step;
  return {{gradient}, {step}, {weights}};
}

void report_verdict(const TraceIndex& index, const Verdict& verdict, Findings& findings) {
  constexpr std::int64_t most_repeats = std::numeric_limits<int>::max();
  SourceFinding part{.rule = "lost-update",
                     .effect = verdict.effect,
                     .exemption = verdict.exemption,
                     .frame = verdict.frame,
                     .wording = verdict.wording,
                     .repeats = static_cast<int>(std::clamp<std::int64_t>(verdict.steps, 1, most_repeats)),
                     .first_step = verdict.first_step};
  part.wording.journey = journey_of(index.trace, verdict);
  std::erase_if(part.wording.related, [&](const Label& label) {
    return part.wording.frozen.empty() && same_line(label.location, index.trace.location(verdict.frame));
  });
  if (verdict.exemption != nullptr) {
    part.wording.help.clear();
  } else if (!verdict.unsettled.empty()) {
    part.severity = Severity::note;
    part.wording.evidence.push_back(verdict.unsettled);
  }
  for (const VariableId variable : verdict.variables) {
    if (index.versions(variable).empty()) continue;
    part.source = index.versions(variable).front();
    part.source_name = index.name(part.source);
    findings.add(part);
  }
}

void check_lost_update(const AnalysisContext& context, Findings& findings) {
  const Trace& trace = context.trace;
  const std::vector<GroupHistory> all = group_histories(context.index);
  Verdicts verdicts;
  for (const GroupHistory& history : all) {
    std::optional<Verdict> verdict = judge_direction(trace, all, history);
    if (!verdict) verdict = judge_rounding(trace, history);
    if (!verdict) verdict = judge_standstill(context, all, history);
    if (verdict) verdicts.push_back(std::move(*verdict));
  }
  const std::size_t measured = verdicts.size();
  find_unread_updates(context.index, all, verdicts);
  find_dropped_results(context.index, verdicts);
  find_frozen_steps(context, verdicts);
  find_missed_steps(trace, verdicts);
  // These follow from what the program does, whatever its data.
  for (Verdict& verdict : std::span(verdicts).subspan(measured)) verdict.wording.depends_on_values = false;
  for (const Verdict& verdict : verdicts) report_verdict(context.index, verdict, findings);
}

constexpr const Exemption* exemptions[] = {&warm_up,      &schedule_end, &converged,    &frozen_group,
                                           &maximize,     &projection,   &slow_weights, &trial_step,
                                           &scale_search, &made_up_data};
constexpr const Threshold* thresholds[] = {
    &least_lost_steps,  &negligible_change, &crawling_change,    &decayed_rate,   &tiny_rate,
    &wasted_share,      &stuck_share,       &fair_gradient,      &uphill_share,   &decay_alignment,
    &collapsed_weights, &converged_loss,    &converged_gradient, &least_progress, &plateau_gain};

}  // namespace
}  // namespace updates

extern const Rule lost_update{
    .info = {.name = "lost-update",
             .severity = Severity::warning,
             .summary =
                 "steps have a usable gradient, yet the weights that the forward pass reads do not move "
                 "downhill",
             .points_at = "the step, with the cause as a related place",
             .why =
                 "The gradients look healthy while the loss stays flat or climbs. The rate may be 0, decayed "
                 "away or negative, the step rounded away, skipped or undone, or the forward pass may read "
                 "a cached copy. It is measured on a few elements of each variable around the step.",
             .bad = R"(w = tf.Variable([1.0, 2.0])
rate = tf.keras.optimizers.schedules.ExponentialDecay(0.01, decay_steps=1, decay_rate=0.1)
optimizer = tf.keras.optimizers.SGD(rate)
for step in range(40):
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(w * w)
    optimizer.apply_gradients(zip(tape.gradient(loss, [w]), [w]))
)",
             .good = R"(w = tf.Variable([1.0, 2.0])
rate = tf.keras.optimizers.schedules.ExponentialDecay(0.01, decay_steps=40, decay_rate=0.1)
optimizer = tf.keras.optimizers.SGD(rate)
for step in range(40):
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(w * w)
    optimizer.apply_gradients(zip(tape.gradient(loss, [w]), [w]))
)",
             .exemptions = updates::exemptions,
             .thresholds = updates::thresholds,
             .horizon = Horizon::settling},
    .check = updates::check_lost_update};

}  // namespace whygrad::analysis::rules
