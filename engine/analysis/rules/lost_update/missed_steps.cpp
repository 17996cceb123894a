#include <map>

#include "engine/analysis/rules/lost_update/checks.hpp"

// Backward passes go on, and no step is taken.
namespace whygrad::analysis::rules::updates {
namespace {

Wording describe_skipped_steps(const MissedSteps& missed) {
  if (missed.overflows <= missed.passes / 2) {
    return {.cause = "the loss scaler skips every step",
            .label = "skips the step",
            .reason = "a scaler leaves out any step whose gradients are not finite"};
  }
  Wording wording{
      .cause = "every pass overflows under the loss scale, and its step is skipped",
      .label = "takes no step",
      .reason = "a scaler leaves out a step that overflows, and has to lower its scale to get past it"};
  if (missed.last_scale >= missed.first_scale) {
    wording.cause += fmt::format(", while the scale stays at {:g}", missed.last_scale);
    wording.help = "make one scaler before the loop and update it after each step, or lower a fixed scale";
  }
  return wording;
}

Verdict judge_missed_steps(const Trace& trace, const MissedSteps& missed) {
  const bool is_scalers = missed.skips > 0 || missed.overflows > missed.passes / 2;
  Verdict verdict{.effect = does_not_move,
                  .frame = missed.step_frame != FrameId::none ? missed.step_frame : missed.frame,
                  .wording = {.cause = fmt::format("no step is taken from step {} on", missed.step),
                              .label = "is no longer reached",
                              .reason = "the backward passes go on, and nothing uses their gradients",
                              .help = "check the condition under which the step is taken"},
                  .variables = missed.variables,
                  .steps = missed.usual_passes > 0 ? missed.passes / missed.usual_passes
                           : missed.skips > 0      ? missed.skips
                                                   : missed.passes,
                  .first_step = missed.usual_passes > 0 ? std::optional(missed.step) : std::nullopt,
                  .lost_at = LostAt::before_step};
  if (is_scalers) verdict.wording = describe_skipped_steps(missed);
  if (verdict.frame != missed.frame)
    verdict.wording.related.push_back({trace.location(missed.frame), "this goes on computing gradients"});
  verdict.wording.evidence.push_back(
      fmt::format("the last {} backward passes led to no step", missed.passes));
  verdict.unsettled = steps_to_settle(verdict.steps);
  if (missed.usual_passes == 0 && missed.skips == 0 && was_cut_short(trace))
    verdict.unsettled = "a run up to the first step would settle it";
  if (missed.moved)
    verdict.exemption = &slow_weights;
  else if (is_scalers && missed.last_scale < missed.first_scale && missed.last_scale > 1)
    verdict.exemption = &scale_search;
  return verdict;
}

}  // namespace

void find_missed_steps(const Trace& trace, Verdicts& verdicts) {
  std::map<FrameId, const MissedSteps*> latest;
  for (const MissedSteps& missed : trace.updates->missed_steps) latest[missed.frame] = &missed;
  for (const auto& entry : latest) {
    if (!entry.second->resumed) verdicts.push_back(judge_missed_steps(trace, *entry.second));
  }
}

}  // namespace whygrad::analysis::rules::updates
