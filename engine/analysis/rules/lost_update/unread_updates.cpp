#include <algorithm>
#include <map>
#include <set>

#include "engine/analysis/rules/lost_update/checks.hpp"

// Steps move the weights, and the next forward pass reads something else.
namespace whygrad::analysis::rules::updates {
namespace {

// What became of the versions that optimizers wrote, as far as the steps were recorded op by op.
class SteppedVersions {
 public:
  struct Fate {
    int read = 0;
    int unread = 0;
    bool is_computed_with = false;        // by a layer or under a gradient query, before it was overwritten
    bool is_projected = false;            // what overwrote it was made from it
    FrameId overwritten = FrameId::none;  // by the program itself
  };

  explicit SteppedVersions(const TraceIndex& index) : index_(index) {
    for (const OptimizerStep& step : index.trace.optimizer_steps) {
      step_frames_.insert(step.frame);
      for (const HeldVariable& held : step.variables) moments_[held.variable].push_back(step.moment);
    }
  }

  Fate fate_of(VariableId variable) const {
    Fate fate;
    const auto moments = moments_.find(variable);
    if (moments == moments_.end() || index_.versions(variable).empty()) return fate;
    for (const Moment moment : moments->second) {
      const ValueId before = index_.version_at(variable, moment);
      const ValueId stepped = index_.next_version(before);
      if (stepped != ValueId::none && !index_.uses(before).empty()) follow(stepped, fate);
    }
    return fate;
  }

 private:
  void follow(ValueId stepped, Fate& fate) const {
    const Trace& trace = index_.trace;
    bool is_read = false;
    for (const Use& use : index_.uses(stepped)) {
      if (index_.edge(use).flow == Flow::shape_only) continue;
      const ScopeId scope = trace.nodes[use.node].scope;
      is_read = true;
      fate.is_computed_with |= index_.first_differentiated_in(use.node) != QueryId::none ||
                               (scope != ScopeId::none && trace.scopes[scope].kind == ScopeKind::layer);
    }
    ++(is_read ? fate.read : fate.unread);
    const ValueId next = index_.next_version(stepped);
    if (next == ValueId::none) return;
    // For a change that it did not see, a recorder makes a version out of nothing, by no op of the framework.
    const Node& write = trace.producer(next);
    if (step_frames_.contains(write.frame) ||
        (write.inputs.empty() && write.call == Symbol::empty && !index_.op(write).known()))
      return;
    fate.overwritten = write.frame;
    fate.is_projected |=
        is_read &&
        contains(ancestors(trace, {next},
                           [&](const Node&, const Edge& edge, ValueId) { return edge.from >= stepped; }),
                 stepped);
  }

  const TraceIndex& index_;
  std::map<VariableId, std::vector<Moment>> moments_;
  std::set<FrameId> step_frames_;
};

// The measured steps, up to the last, after which a variable did not stay where the step had put it.
struct Relapse {
  const VariableUpdate* previous = nullptr;
  std::size_t since = 0;  // among the group's steps
  std::size_t count = 0;
  bool is_exact = true;  // it came back to the very same values
};

std::map<VariableId, Relapse> relapses_in(const GroupHistory& history) {
  std::map<VariableId, Relapse> relapses;
  for (std::size_t index = 0; index < history.steps.size(); ++index) {
    const GroupStep& step = history.steps[index];
    const auto between = static_cast<double>(index == 0 ? 1 : step.step() - history.steps[index - 1].step());
    for (const VariableUpdate& each : step.group->variables) {
      Relapse& relapse = relapses[each.variable];
      const double change = relapse.previous != nullptr ? relapse.previous->change : 0;
      // Drawn anew, it lands about as far off as it is large, where steps could not have taken it.
      const bool is_redrawn = each.drift > each.weight / 2 && (between > 1 || each.drift > 2 * change);
      if (change > negligible_change.value * step.weight && (each.drift == 0 || is_redrawn)) {
        ++relapse.count;
        relapse.is_exact &= each.drift == 0;
      } else {
        relapse = {.since = index};
      }
      relapse.previous = &each;
    }
  }
  std::erase_if(relapses, [](const auto& entry) { return entry.second.count < 2; });
  return relapses;
}

void find_weights_put_back(const Trace& trace, const SteppedVersions& versions, const GroupHistory& history,
                           Verdicts& verdicts) {
  const std::map<VariableId, Relapse> relapses = relapses_in(history);
  const bool is_whole_group = relapses.size() >= history.steps.back().group->variables.size();
  for (const auto& [variable, relapse] : relapses) {
    const SteppedVersions::Fate fate = versions.fate_of(variable);
    const bool is_seen = fate.overwritten != FrameId::none;
    if (!relapse.is_exact && (!is_seen || fate.read > 0)) continue;
    // One variable at the edge of its range is put back too, so without the write in sight it takes them all.
    if (!is_seen && (!is_whole_group || (relapse.since > 0 && relapses.size() == 1))) continue;
    Verdict verdict = verdict_on(history, GroupSteps(history.steps).subspan(relapse.since), loses_updates);
    verdict.variables = {variable};
    verdict.wording = {.cause = relapse.is_exact ? "the weights are put back after every step"
                                                 : "the weights are overwritten after every step",
                       .label = "this step is undone",
                       .reason = "each forward pass starts afresh, so the steps never add up"};
    if (is_seen) {
      verdict.wording.related.push_back({trace.location(fate.overwritten), "overwritten here"});
      verdict.wording.help = "load or initialize the weights once, before the loop";
    }
    if (fate.is_projected)
      verdict.exemption = &projection;
    else if (relapse.since == 0 ? fate.is_computed_with : fate.read > 0)
      verdict.exemption = &trial_step;
    verdicts.push_back(std::move(verdict));
  }
}

// A line each of whose steps has new variables, which nothing then reads.
void find_rebuilt_models(const Trace& trace, const SteppedVersions& versions,
                         const std::vector<GroupHistory>& all, Verdicts& verdicts) {
  std::map<FrameId, std::vector<GroupStep>> single_steps;
  std::set<FrameId> lasting;
  for (const GroupHistory& history : all) {
    single_steps[history.steps.front().update->frame].push_back(history.steps.front());
    if (history.steps.size() > 1) lasting.insert(history.steps.front().update->frame);
  }
  for (const auto& [frame, steps] : single_steps) {
    if (lasting.contains(frame) || steps_spanned(steps) < 3) continue;
    // The first few suffice, and the last of a full recording would not show its reader.
    const auto is_dropped = [&](const GroupStep& step) {
      return std::all_of(
          step.group->variables.begin(), step.group->variables.end(),
          [&](const VariableUpdate& each) { return versions.fate_of(each.variable).unread > 0; });
    };
    if (!std::all_of(steps.begin(), steps.begin() + 2, is_dropped)) continue;
    Verdict verdict = verdict_on({steps}, steps, loses_updates);
    verdict.variables.clear();
    for (const VariableUpdate& each : steps.front().group->variables)
      verdict.variables.push_back(each.variable);
    verdict.wording = {.cause = "the weights are made anew for every step",
                       .label = "steps weights that are never read again",
                       .reason = "each forward pass starts afresh, so the steps never add up",
                       .help = "build the model and its optimizer once, before the loop",
                       .related = {{trace.location(trace.variables[verdict.variables.front()].frame),
                                    "made in every step"}}};
    verdicts.push_back(std::move(verdict));
  }
}

void find_stale_copies(const Trace& trace, Verdicts& verdicts) {
  for (const StaleCopy& copy : trace.updates->stale_copies) {
    // A graph may serve a second loss after one step, as in a GAN. After two it is a habit.
    if (copy.step - copy.made_in < 2) continue;
    Wording wording{
        .cause = "what is computed here is used in step after step, and never computed again",
        .label = "computed only once",
        .reason = "the optimizer moves the weights, and the loss goes on seeing their old values",
        .help = "compute it inside the training loop",
        .evidence = {fmt::format("step {} still reads what step {} read", copy.step, copy.made_in)}};
    if (copy.is_cast) {
      wording.cause = "this reads the low-precision copy that autocast made before the weights were stepped";
      wording.label = "reads a cached copy";
      wording.reason = "autocast keeps its copy of each weight until the outermost `autocast` block ends";
      wording.help = "put only the forward pass and the loss under `autocast`, inside the loop";
    }
    verdicts.push_back({.effect = loses_updates,
                        .frame = copy.frame,
                        .wording = std::move(wording),
                        .variables = copy.variables,
                        .steps = copy.step - copy.made_in,
                        .first_step = copy.made_in > 0 ? std::optional(copy.made_in + 1) : std::nullopt});
  }
}

void find_forgotten_working_copies(const GroupHistory& history, Verdicts& verdicts) {
  const GroupSteps steps = last_streak(history.steps, [](const GroupStep& step) {
    const std::vector<VariableUpdate>& copies = step.update->working_copies;
    return !copies.empty() && std::all_of(copies.begin(), copies.end(), [](const VariableUpdate& each) {
      return each.drift.value_or(0) == 0;
    });
  });
  double travelled = 0;
  for (const GroupStep& step : steps) travelled += step.drift;
  // Beyond the spacing of bfloat16, the coarsest type that a copy may have.
  constexpr double coarsest_spacing = 1.0 / 128;
  if (steps.size() < history.steps.size() || travelled <= coarsest_spacing * steps.back().weight) return;
  Verdict verdict = verdict_on(history, steps, does_not_move);
  verdict.variables.clear();
  for (const VariableUpdate& each : steps.back().update->working_copies)
    verdict.variables.push_back(each.variable);
  verdict.wording = {.cause = "the optimizer steps master copies, which are never written back",
                     .label = "moves only the copies",
                     .reason = "the forward pass goes on reading the weights that it began with",
                     .help = "copy the master weights into the model after each step"};
  verdicts.push_back(std::move(verdict));
}

}  // namespace

void find_unread_updates(const TraceIndex& index, const std::vector<GroupHistory>& all, Verdicts& verdicts) {
  const SteppedVersions versions(index);
  const std::size_t earlier = verdicts.size();
  for (const GroupHistory& history : all) {
    find_weights_put_back(index.trace, versions, history, verdicts);
    find_forgotten_working_copies(history, verdicts);
  }
  find_rebuilt_models(index.trace, versions, all, verdicts);
  find_stale_copies(index.trace, verdicts);
  for (Verdict& verdict : std::span(verdicts).subspan(earlier)) verdict.lost_at = LostAt::after_step;
}

}  // namespace whygrad::analysis::rules::updates
