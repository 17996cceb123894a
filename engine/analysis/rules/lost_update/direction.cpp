#include <algorithm>
#include <iterator>

#include "engine/analysis/rules/lost_update/checks.hpp"

// The weights move, but not the way that the gradient asks for.
namespace whygrad::analysis::rules::updates {
namespace {

constexpr Effect moves_uphill{Severity::warning, "moves uphill", "move uphill"};
constexpr Effect only_shrinks{Severity::warning, "only shrinks", "only shrink"};

double mean_descent(GroupSteps steps) {
  double total = 0;
  for (const GroupStep& step : steps) total += step.descent;
  return total / static_cast<double>(steps.size());
}

std::string descent_evidence(GroupSteps steps) {
  return fmt::format(
      "steps {} to {}: the mean cosine between the change and the gradient is {}, where descent "
      "makes it negative",
      steps.front().step(), steps.back().step(), number_text(-mean_descent(steps)));
}

std::optional<Verdict> judge_negative_rate(const Trace& trace, const GroupHistory& history,
                                           GroupSteps moving) {
  std::vector<GroupStep> negative;
  std::copy_if(moving.begin(), moving.end(), std::back_inserter(negative), [](const GroupStep& step) {
    return step.rate() && *step.rate() < 0 && !step.group->maximize;
  });
  if (negative.empty() || mean_descent(negative) >= 0) return std::nullopt;
  Verdict verdict = verdict_on(history, negative, moves_uphill);
  const bool was_positive = history.peak_rate() > 0;
  if (!was_positive) verdict.unsettled.clear();  // no schedule begins by climbing
  if (!verdict.unsettled.empty() && !was_cut_short(trace)) verdict.exemption = &schedule_end;
  verdict.wording = {
      .cause = was_positive
                   ? fmt::format("the learning rate turns negative in step {}, and reaches {}",
                                 negative.front().step(), number_text(negative.back().rate().value_or(0)))
                   : "the learning rate is " + number_text(negative.back().rate().value_or(0)),
      .label = "raises the loss",
      .reason = "a negative rate moves the weights along the gradient, which undoes what was learnt",
      .help = was_positive ? "give the schedule the true number of steps, and stop it at 0"
                           : "make the rate positive. To maximize something, negate the loss",
      .evidence = {descent_evidence(negative)},
      .depends_on_values = false};
  if (!was_positive || negative.back().update->scheduler != FrameId::none)
    point_at_rate(trace, *negative.back().update, verdict.wording);
  return verdict;
}

std::optional<Verdict> judge_weight_decay(const Trace& trace, const GroupHistory& history,
                                          GroupSteps moving) {
  const GroupStep& first = moving.front();
  const GroupStep& last = history.steps.back();
  if (first.group->weight_decay <= 0 || first.shrink < decay_alignment.value ||
      last.weight > collapsed_weights.value * first.weight)
    return std::nullopt;
  const std::optional<double> fall = LossProgress(trace, history).fall();
  if (!fall || *fall >= least_progress.value) return std::nullopt;
  Verdict verdict = verdict_on(history, history.steps, only_shrinks);
  if (was_cut_short(trace)) verdict.unsettled = "the whole run would show whether the loss falls in the end";
  verdict.wording = {
      .cause =
          fmt::format("a weight decay of {} swamps the gradient", number_text(first.group->weight_decay)),
      .label = "pulls the weights to zero",
      .reason = "each step goes towards zero, whatever the gradient says, and the loss does not fall",
      .help = "lower the weight decay",
      .related = {{trace.location(first.update->created), "the weight decay is set here"}},
      .evidence = {fmt::format("the weights shrink from about {} to {} by step {}", number_text(first.weight),
                               number_text(last.weight), last.step())}};
  if (first.update->created == FrameId::none) verdict.wording.related.clear();
  return verdict;
}

std::optional<Verdict> judge_ascent(const Trace& trace, const std::vector<GroupHistory>& all,
                                    const GroupHistory& history, GroupSteps moving) {
  // Momentum overshoots now and then, and weight decay pulls against the gradient near a minimum.
  const auto climbs = [](const GroupStep& step) { return step.descent < 0 && step.group->weight_decay <= 0; };
  const auto uphill = static_cast<double>(std::count_if(moving.begin(), moving.end(), climbs));
  if (moving.size() < 2 || !climbs(moving.front()) ||
      uphill < uphill_share.value * static_cast<double>(moving.size()))
    return std::nullopt;
  const bool has_adversary = std::any_of(
      all.begin(), all.end(), [](const GroupHistory& other) { return mean_descent(other.steps) > 0; });
  Verdict verdict = verdict_on(history, moving, moves_uphill);
  if (moving.back().group->maximize || has_adversary)
    verdict.exemption = &maximize;
  else if (LossProgress(trace, history).fall() > 0)
    return std::nullopt;
  verdict.wording = {.cause = "the optimizer moves the weights along the gradient",
                     .label = "raises the loss",
                     .reason = "the gradient points uphill, so a step has to subtract it",
                     .help = verdict.exemption != nullptr ? "" : "check the sign in the optimizer's update",
                     .evidence = {descent_evidence(moving)}};
  return verdict;
}

}  // namespace

std::optional<Verdict> judge_direction(const Trace& trace, const std::vector<GroupHistory>& all,
                                       const GroupHistory& history) {
  std::vector<GroupStep> moving;
  std::copy_if(history.steps.begin(), history.steps.end(), std::back_inserter(moving),
               [](const GroupStep& step) { return !stands(step); });
  if (moving.empty()) return std::nullopt;
  if (auto verdict = judge_negative_rate(trace, history, moving)) return verdict;
  if (auto verdict = judge_weight_decay(trace, history, moving)) return verdict;
  return judge_ascent(trace, all, history, moving);
}

}  // namespace whygrad::analysis::rules::updates
