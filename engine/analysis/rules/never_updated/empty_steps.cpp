// Steps that find no gradient, because it was cleared or never computed.
#include <algorithm>
#include <set>

#include "engine/analysis/cures/updates/cures.hpp"
#include "engine/analysis/journey.hpp"
#include "engine/analysis/rules/never_updated/checks.hpp"
#include "engine/trace/gradient_use.hpp"

namespace whygrad::analysis::rules::unstepped {
namespace {

// The first clearing that the recorder saw before a step at this place, from this one on.
const DiscardedPasses* clearing_before(const Trace& trace, const Observation& step) {
  const std::vector<DiscardedPasses>& discards = trace.gradient_use->discards;
  const auto found = std::ranges::find_if(discards, [&](const DiscardedPasses& each) {
    return trace.optimizer_steps[each.step].frame == step.frame &&
           step_of_run(trace, trace.optimizer_steps[each.step]) >= step.step;
  });
  return found == discards.end() ? nullptr : &*found;
}

// The step lies between a forward pass and its backward pass.
bool comes_before_its_pass(const Trace& trace, const Observation& step) {
  const Query& pass = trace.queries[step.queries[0]];
  return !pass.targets.empty() &&
         std::any_of(
             trace.optimizer_steps.begin(), trace.optimizer_steps.end(), [&](const OptimizerStep& each) {
               return each.frame == step.frame && each.moment > trace.values[pass.targets.front()].producer &&
                      each.moment <= pass.moment && each.step < pass.step;
             });
}

Wording describe_clearing(const Trace& trace, const Observation& step) {
  Wording wording{.cause = "the gradient is cleared between `backward()` and this step",
                  .label = "finds no gradient",
                  .reason = "an optimizer skips a parameter whose `.grad` is `None`",
                  .help = "call `zero_grad()` before `backward()` or after `step()`, not between them"};
  const FrameId pass = trace.queries[step.queries[0]].frame;
  const DiscardedPasses* clearing = clearing_before(trace, step);
  if (comes_before_its_pass(trace, step)) {
    wording.cure = bind_cure(cures::step_after_pass, step.frame, pass);
    wording.cause = "this step comes before `backward()`, whose gradient is cleared before the next one";
    wording.help = "call `backward()` first, and then `step()`";
  } else if (clearing != nullptr) {
    wording.cure = bind_cure(cures::move_clearing_before_pass, clearing->cleared, pass);
  }
  if (clearing != nullptr) wording.related.push_back({trace.location(clearing->cleared), "cleared here"});
  wording.journey = {{waypoint_at(trace, pass, "backward pass")},
                     {dead_end(waypoint_at(trace, clearing != nullptr ? clearing->cleared : FrameId::none,
                                           "gradients cleared"))},
                     {at_fault(waypoint_at(trace, step.frame, "optimizer step", wording.label))}};
  return wording;
}

}  // namespace

void check_cleared_gradients(const AnalysisContext& context, Findings& findings) {
  std::set<std::size_t> working_optimizers;
  for (const History& history : context.histories) {
    if (failing_streak(history).empty()) working_optimizers.insert(history.group);
  }
  // Another loss's gradient is rightly cleared, and then this one's cut is the finding.
  std::set<std::string_view> explained;
  for (const MissingGradient& missing : context.missing_gradients) explained.insert(missing.name);

  for (const History& history : context.histories) {
    const std::span<const Observation> steps = failing_streak(history);
    const auto first =
        std::find_if(steps.begin(), steps.end(), [](const Observation& step) { return step.cleared; });
    if (first == steps.end() || explained.contains(history.name)) continue;
    // Later in a run, the passes and the steps that are kept need not belong together.
    const bool is_late = steps.size() < history.observations.size();
    const bool is_partial = working_optimizers.contains(history.group);
    if (is_late && (is_partial || steps.size() <= std::max<std::size_t>(longest_recovered_gap(history), 1) ||
                    clearing_before(context.trace, *first) == nullptr))
      continue;
    findings.add({.rule = "never-updated",
                  .effect = Effect::not_updated,
                  .exemption = is_partial ? &frozen_by_clearing : nullptr,
                  .frame = first->frame,
                  .source_name = history.name,
                  .source = first->value,
                  .query = first->queries[0],
                  .repeats = static_cast<int>(steps.size()),
                  .first_step = is_late ? unless_first(steps.front().step) : std::nullopt,
                  .elaborate = [&trace = context.trace, first](SourceFinding& part) {
                    part.wording = describe_clearing(trace, *first);
                  }});
  }
}

// An optimizer that needs no gradient, as in evolution, moves its parameters all the same.
void check_steps_without_passes(const AnalysisContext& context, Findings& findings) {
  const OptimizerStep& last = context.trace.optimizer_steps.back();
  if (last.step == 0 || context.trace.run.truncated || !context.trace.run.gaps.empty()) return;
  for (const HeldVariable& held : last.variables) {
    const ValueId value =
        context.index.version_at(held.variable, context.trace.optimizer_steps.front().moment);
    if (held.gradient || !held.trainable || value == ValueId::none ||
        context.index.next_version(value) != ValueId::none)
      return;
  }
  for (const HeldVariable& held : last.variables) {
    const ValueId value = context.index.version_at(held.variable, last.moment);
    findings.add_for({context.index.name(value), value},
                     {.rule = "never-updated",
                      .effect = Effect::not_updated,
                      .frame = last.frame,
                      .wording = {.cause = "no `backward()` runs before any step",
                                  .label = "finds no gradient",
                                  .reason = "an optimizer skips a parameter whose `.grad` is `None`",
                                  .help = "call `loss.backward()` before `step()`",
                                  .cure = bind_cure(cures::add_pass, last.frame)},
                      .repeats = static_cast<int>(context.trace.optimizer_steps.size())});
  }
}

}  // namespace whygrad::analysis::rules::unstepped
