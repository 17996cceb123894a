#pragma once

#include "engine/analysis/rule.hpp"
#include "engine/analysis/rules/lost_update/group_history.hpp"
#include "engine/analysis/rules/lost_update/policy.hpp"

// The ways in which an update gets lost, one file for each.
namespace whygrad::analysis::rules::updates {

enum class LostAt : std::uint8_t { before_step, in_step, after_step };

// What is said of some variables.
struct Verdict {
  Effect effect;
  FrameId frame = FrameId::none;
  Wording wording;
  std::vector<VariableId> variables;
  std::int64_t steps = 0;                  // over which it was seen
  std::optional<std::int64_t> first_step;  // set if the run began without it
  const Exemption* exemption = nullptr;
  std::string unsettled;  // what would settle it. It is only a note until then
  LostAt lost_at = LostAt::in_step;
  std::optional<GroupStep> last_seen;
};

using Verdicts = std::vector<Verdict>;

inline constexpr Effect does_not_move{Severity::warning, "does not move", "do not move"};
inline constexpr Effect loses_updates{Severity::warning, "loses its updates", "lose their updates"};

// About the variables of a group over these of its steps. Too few of them leave it unsettled.
Verdict verdict_on(const GroupHistory& history, GroupSteps steps, const Effect& effect);
// What to say of something that was seen over this many steps; empty if they are enough.
std::string steps_to_settle(std::int64_t seen);
// Whether the program had more steps to take.
bool was_cut_short(const Trace& trace);
// Adds the line that made the scheduler, or else the optimizer.
void point_at_rate(const Trace& trace, const Update& update, Wording& wording);

// These three judge one group. The first that has something to say explains it.
std::optional<Verdict> judge_direction(const Trace& trace, const std::vector<GroupHistory>& all,
                                       const GroupHistory& history);
std::optional<Verdict> judge_rounding(const Trace& trace, const GroupHistory& history);
std::optional<Verdict> judge_standstill(const AnalysisContext& context, const std::vector<GroupHistory>& all,
                                        const GroupHistory& history);

// Steps move the weights, and the forward pass reads something else.
void find_unread_updates(const TraceIndex& index, const std::vector<GroupHistory>& all, Verdicts& verdicts);
void find_dropped_results(const TraceIndex& index, Verdicts& verdicts);
void find_frozen_steps(const AnalysisContext& context, Verdicts& verdicts);
void find_missed_steps(const Trace& trace, Verdicts& verdicts);

// Whether the step itself changed nothing by more than this share of the weights' size.
inline bool stands(const GroupStep& step, const Threshold& limit = negligible_change) {
  return step.change <= limit.value * step.weight;
}

}  // namespace whygrad::analysis::rules::updates
