#include <algorithm>
#include <cmath>

#include "engine/analysis/rules/lost_update/checks.hpp"

// Steps are taken, and the weights stay where they are.
namespace whygrad::analysis::rules::updates {
namespace {

bool has_decayed(const GroupStep& step, const std::optional<double>& peak) {
  return step.rate() && peak > 0 && *step.rate() <= decayed_rate.value * *peak;
}

bool has_scheduler(const GroupStep& step) {
  return step.update->scheduler_steps || step.update->scheduler != FrameId::none;
}

bool waits_for_scheduler(const GroupStep& step) {
  return step.update->scheduler_steps == 0 && step.rate() && step.rate() < step.group->planned_rate;
}

// A schedule that holds the rate down may do so for an epoch, so a part of the run does not show its plan.
bool may_yet_rise(const Trace& trace, const GroupHistory& history) {
  const GroupStep& last = history.steps.back();
  const bool is_at_its_plan = last.group->planned_rate && last.rate() >= last.group->planned_rate;
  return was_cut_short(trace) && has_scheduler(last) && !is_at_its_plan && last.rate() == history.peak_rate();
}

bool is_warming_up(const GroupHistory& history) {
  const GroupStep& last = history.steps.back();
  const GroupSteps at_this_rate =
      last_streak(history.steps, [&](const GroupStep& step) { return step.rate() == last.rate(); });
  return last.rate() == history.peak_rate() &&
         static_cast<double>(steps_spanned(at_this_rate)) <=
             wasted_share.value * static_cast<double>(steps_spanned(history.steps));
}

// The end of `steps` between which nothing else moved the weights either.
GroupSteps without_drift(GroupSteps steps, const Threshold& limit) {
  for (std::size_t index = steps.size() - 1; index > 0; --index) {
    const auto between =
        static_cast<double>(std::max<std::int64_t>(steps[index].step() - steps[index - 1].step(), 1));
    if (steps[index].drift > limit.value * steps[index].weight * between) return steps.subspan(index);
  }
  return steps;
}

// Among an optimizer's groups, or the runs of a sweep, any rate may be meant. Elsewhere only a plain 0 is.
bool is_frozen_on_purpose(const std::vector<GroupHistory>& all, const GroupHistory& history) {
  const GroupStep& last = history.steps.back();
  const bool is_plain_zero = last.rate() == 0 && !has_scheduler(last);
  return std::any_of(all.begin(), all.end(), [&](const GroupHistory& other) {
    const GroupStep& theirs = other.steps.back();
    const bool is_sibling = theirs.update->created == last.update->created && theirs.rate() != last.rate();
    const bool learns = !stands(theirs, has_decayed(theirs, other.peak_rate()) || waits_for_scheduler(theirs)
                                            ? crawling_change
                                            : negligible_change);
    const bool is_contemporary =
        theirs.step() >= history.steps.front().step() && other.steps.front().step() <= last.step();
    return learns && (is_sibling || (is_plain_zero && is_contemporary));
  });
}

// Under any optimizer that has held the group's first variable, such as Adam before L-BFGS.
double peak_gradient_of_run(const std::vector<GroupHistory>& all, const GroupHistory& history) {
  const VariableId variable = history.steps.back().group->variables.front().variable;
  double peak = 0;
  for (const GroupHistory& other : all) {
    const std::vector<VariableUpdate>& theirs = other.steps.back().group->variables;
    if (std::any_of(theirs.begin(), theirs.end(),
                    [&](const auto& each) { return each.variable == variable; }))
      peak = std::max(peak, other.peak_gradient());
  }
  return peak;
}

bool has_converged(const Trace& trace, const std::vector<GroupHistory>& all, const GroupHistory& history,
                   bool rate_has_fallen) {
  const GroupStep& last = history.steps.back();
  if (last.gradient <= converged_gradient.value * peak_gradient_of_run(all, history)) return true;
  const LossProgress loss(trace, history);
  // At the same rate, only the optimizer's own judgement can have stopped it, as in a line search.
  if (!rate_has_fallen) return loss.fall() >= least_progress.value;
  const std::optional<double> peak = history.peak_rate();
  const GroupSteps decay =
      last_streak(history.steps, [&](const GroupStep& step) { return step.rate() < peak; });
  return loss.fall() >= 1 - converged_loss.value ||
         (!decay.empty() && loss.had_levelled_off(decay.front().step()));
}

// The share of the backward pass's gradient that the first recorded step was given, if that is next to none.
std::optional<double> share_left_by_clipping(const Trace& trace, const GroupStep& step) {
  const VariableId variable = step.group->variables.front().variable;
  std::optional<double> sent;
  Moment moment = Moment::none;
  for (const Query& query : trace.queries) {
    for (const Source& source : query.sources) {
      if (trace.values[source.value].variable == variable && source.gradient && source.gradient->norm > 0)
        sent = source.gradient->norm / query.loss_scale;
    }
    moment = query.moment;
    if (sent) break;
  }
  if (!sent) return std::nullopt;
  for (const OptimizerStep& taken : trace.optimizer_steps) {
    for (const HeldVariable& held : taken.variables) {
      if (taken.moment < moment || held.variable != variable || !held.gradient) continue;
      const double share = held.gradient->norm / *sent;
      return share <= converged_gradient.value ? std::optional(share) : std::nullopt;
    }
  }
  return std::nullopt;
}

Wording describe_idle_scheduler(const GroupStep& last) {
  return {.cause = fmt::format("the learning rate stays at {}, as its scheduler is never stepped",
                               number_text(last.rate().value_or(0))),
          .reason = "a scheduler sets the rate of step 0 when it is made, and changes it only when stepped",
          .help = "call the scheduler's `step()` after the optimizer's"};
}

Wording describe_decay(const GroupHistory& history, GroupSteps standing) {
  const GroupStep& first = standing.front();
  const GroupStep& last = standing.back();
  Wording wording{
      .cause = fmt::format("the learning rate has fallen from {} to {} by step {}",
                           number_text(history.peak_rate().value_or(0)),
                           number_text(first.rate().value_or(0)), first.step()),
      .reason = "the steps that follow have gradients and change next to nothing",
      .help = "give the schedule the length of the whole run, in the unit in which it is advanced"};
  if (last.update->scheduler_steps >= steps_spanned(history.steps) - 1)
    wording.help =
        "the scheduler is stepped with every batch: step it once an epoch, or give its lengths in batches";
  return wording;
}

Wording describe_standstill(const Trace& trace, const GroupHistory& history, GroupSteps standing) {
  const GroupStep& last = standing.back();
  const std::string rate = number_text(last.rate().value_or(0));
  Wording wording{
      .cause = "the steps leave the weights as they are, and the optimizer's settings do not say why",
      .reason = "the gradient is computed in every step, and nothing is learnt from it"};
  if (waits_for_scheduler(last) && last.rate() == history.peak_rate()) {
    wording = describe_idle_scheduler(last);
  } else if (has_decayed(last, history.peak_rate())) {
    wording = describe_decay(history, standing);
  } else if (last.rate() && std::abs(*last.rate()) < tiny_rate.value) {
    wording.cause = last.rate() == 0 ? "the learning rate is 0" : "the learning rate is only " + rate;
    wording.help = last.rate() < last.group->planned_rate
                       ? fmt::format("check the schedule, which was given a rate of {}",
                                     number_text(last.group->planned_rate.value_or(0)))
                       : "raise the learning rate";
    wording.depends_on_values = false;
  } else if (last.group->clip && *last.group->clip <= converged_gradient.value * last.gradient) {
    wording.cause = "the optimizer clips the gradient to " + number_text(*last.group->clip);
    wording.help = "raise the limit";
  } else if (const std::optional<double> share = share_left_by_clipping(trace, last)) {
    wording.cause =
        fmt::format("the step is given only {} of the gradient that was computed", number_text(*share));
    wording.help = "check what clips or scales the gradients before the step";
    return wording;
  } else if (last.rate() && *last.rate() * last.gradient <= negligible_change.value * last.weight) {
    wording.cause = fmt::format("a learning rate of {} is too small for gradients of about {}", rate,
                                number_text(last.gradient));
    wording.help = "raise the learning rate, or bring the loss and the weights to a scale near 1";
  } else {
    return wording;
  }
  point_at_rate(trace, *last.update, wording);
  return wording;
}

// Not even a rate of 1 would move the weights. That may be a matter of scale alone, so the gradient is also
// held against the loss: at a minimum above 0 it promises next to nothing, and at a minimum of 0 the loss is
// next to nothing beside it.
bool is_at_a_minimum(const AnalysisContext& context, const GroupHistory& history) {
  const GroupStep& last = history.steps.back();
  if (last.gradient > negligible_change.value * last.weight) return false;
  double promised = 0;  // the loss's change, to first order, if each weight moved by its own size
  for (const VariableUpdate& each : last.group->variables)
    promised += each.gradient * each.weight * static_cast<double>(each.elements);
  const double loss = std::abs(loss_without_constants(context, last.group->variables.front().variable));
  return std::min(promised, loss) <= converged_gradient.value * std::max(promised, loss);
}

const Exemption* excuse_for_standstill(const AnalysisContext& context, const std::vector<GroupHistory>& all,
                                       const GroupHistory& history, GroupSteps standing) {
  const Trace& trace = context.trace;
  const GroupStep& last = standing.back();
  const std::vector<VariableUpdate>& variables = last.group->variables;
  const bool rate_has_fallen = last.rate() < history.peak_rate();
  const bool rate_explains_it = last.rate() && (*last.rate() < tiny_rate.value || waits_for_scheduler(last));
  if (last.rate() && is_warming_up(history)) return &warm_up;
  if (is_frozen_on_purpose(all, history)) return &frozen_group;
  if (!rate_explains_it &&
      std::all_of(variables.begin(), variables.end(), [](const auto& each) { return each.constrained; }))
    return &projection;
  if (standing.size() == history.steps.size()) {
    const bool was_trained =
        !rate_explains_it && last.gradient <= converged_gradient.value * peak_gradient_of_run(all, history);
    return (was_trained || is_at_a_minimum(context, history)) && !share_left_by_clipping(trace, last)
               ? &converged
               : nullptr;
  }
  const bool is_brief = static_cast<double>(steps_spanned(standing)) <=
                        wasted_share.value * static_cast<double>(steps_spanned(history.steps));
  if (rate_has_fallen && is_brief) return &schedule_end;
  return has_converged(trace, all, history, rate_has_fallen) ? &converged : nullptr;
}

}  // namespace

std::optional<Verdict> judge_standstill(const AnalysisContext& context, const std::vector<GroupHistory>& all,
                                        const GroupHistory& history) {
  const Trace& trace = context.trace;
  const std::optional<double> peak = history.peak_rate();
  const auto limit_at = [&](const GroupStep& step) -> const Threshold& {
    return has_decayed(step, peak) || waits_for_scheduler(step) ? crawling_change : negligible_change;
  };
  const GroupSteps unchanged =
      last_streak(history.steps, [&](const GroupStep& step) { return stands(step, limit_at(step)); });
  const bool moved_at_first = unchanged.size() < history.steps.size();
  if (unchanged.size() < 2 || (moved_at_first && !steps_to_settle(steps_spanned(unchanged)).empty()))
    return std::nullopt;

  const GroupSteps standing = without_drift(unchanged, limit_at(unchanged.back()));
  const bool moved_elsewhere = steps_spanned(standing) <= steps_spanned(unchanged) / 2;
  const GroupSteps shown = moved_elsewhere ? unchanged : standing;
  Verdict verdict = verdict_on(history, shown, does_not_move);
  verdict.wording = describe_standstill(trace, history, shown);
  if (moved_elsewhere)
    verdict.wording = {.cause = "the steps that were measured leave the weights as they are"};
  verdict.wording.label = "changes next to nothing";
  verdict.wording.evidence.push_back(fmt::format(
      "steps {} to {}: the last changes weights of about {} by {} at most, with gradients of up to {}",
      shown.front().step(), shown.back().step(), number_text(shown.back().weight),
      number_text(shown.back().change), number_text(shown.back().gradient)));
  verdict.exemption =
      moved_elsewhere ? &slow_weights : excuse_for_standstill(context, all, history, standing);
  if (may_yet_rise(trace, history))
    verdict.unsettled = "a run past the end of the first epoch would settle it";
  // No further step can raise a rate that is frozen in the graph.
  const std::optional<double> rate = standing.back().rate();
  if (!rate || rate != peak || std::abs(*rate) >= tiny_rate.value || moved_elsewhere) return verdict;
  if (const FrozenValue* frozen = context.frozen.setting_rate(*standing.back().update, *rate)) {
    blame_frozen_value(trace, *frozen, verdict.wording);
    verdict.exemption = nullptr;
    verdict.unsettled.clear();
  }
  return verdict;
}

std::optional<Verdict> judge_rounding(const Trace& trace, const GroupHistory& history) {
  const GroupStep& last = history.steps.back();
  if (history.steps.size() < 2 || (last.rate() && history.peak_rate() < tiny_rate.value) ||
      waits_for_scheduler(last))
    return std::nullopt;
  std::vector<double> gradients;
  for (const VariableUpdate& each : last.group->variables) gradients.push_back(each.gradient);
  std::sort(gradients.begin(), gradients.end());
  const double least_gradient = fair_gradient.value * gradients[(gradients.size() - 1) / 2];

  // One that has just had its first gradient, as after a thaw, has had no time to move.
  std::map<VariableId, std::int64_t> pushed_since;
  for (const GroupStep& step : history.steps) {
    for (const VariableUpdate& each : step.group->variables) {
      if (each.elements > 0 && step.rate() != 0) pushed_since.try_emplace(each.variable, step.step());
    }
  }
  std::vector<VariableId> stuck;
  const VariableUpdate* witness = nullptr;
  for (const VariableUpdate& each : last.group->variables) {
    const bool has_16_bits = trace.text(each.dtype) == "bfloat16" || trace.text(each.dtype) == "float16";
    if (!has_16_bits || each.constrained || each.elements == 0 || !pushed_since.contains(each.variable) ||
        static_cast<double>(each.stuck) < stuck_share.value * static_cast<double>(each.elements))
      continue;
    stuck.push_back(each.variable);
    if (each.gradient >= least_gradient && (witness == nullptr || each.elements > witness->elements))
      witness = &each;
  }
  if (witness == nullptr) return std::nullopt;

  const std::string& dtype = trace.text(witness->dtype);
  const int fraction_bits = dtype == "bfloat16" ? 7 : 10;
  Verdict verdict = verdict_on(history, history.steps, does_not_move);
  verdict.variables = std::move(stuck);
  verdict.steps = last.step() - pushed_since[witness->variable] + 1;
  verdict.unsettled = may_yet_rise(trace, history) ? "a run past the end of the warm-up would settle it"
                                                   : steps_to_settle(verdict.steps);
  if (last.rate() && is_warming_up(history)) verdict.exemption = &warm_up;
  verdict.wording = {.cause = fmt::format("the steps are too small for {}, and are rounded away", dtype),
                     .label = "rounds back to the old values",
                     .reason = fmt::format("{} cannot hold a change of less than about 1/{} of a weight",
                                           dtype, 2 << fraction_bits),
                     .help = std::string(phrases(trace).use_mixed_precision),
                     .evidence = {fmt::format(
                         "after step {}, {} of {} sampled elements of `{}`, of about {}, have never changed",
                         last.step(), witness->stuck, witness->elements,
                         variable_name(trace, witness->variable), number_text(witness->weight))}};
  if (last.rate()) verdict.wording.evidence.push_back("the learning rate is " + number_text(*last.rate()));
  return verdict;
}

}  // namespace whygrad::analysis::rules::updates
