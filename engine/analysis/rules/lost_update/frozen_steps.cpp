#include <algorithm>

#include "engine/analysis/rules/lost_update/checks.hpp"

// A step that is written by hand multiplies the gradient by a rate that a compiled function has frozen.
namespace whygrad::analysis::rules::updates {
namespace {

// Its versions were measured, and are all alike.
bool is_written_in_vain(const TraceIndex& index, VariableId variable) {
  const std::vector<ValueId>& versions = index.versions(variable);
  const auto stats = [&](ValueId version) -> const Stats& { return index.trace.values[version].stats; };
  return versions.size() > 2 && stats(versions.back()).measured() &&
         std::ranges::all_of(versions, [&](ValueId version) {
           return !stats(version).measured() || stats(version) == stats(versions.back());
         });
}

const FrozenValue* frozen_factor_of(const AnalysisContext& context, ValueId version) {
  const Trace& trace = context.trace;
  const auto within_the_step = [&](const Node& node, const Edge&, ValueId output) {
    return output == version || (!is_variable(trace, output) && !run_by_a_backward_pass(trace, node));
  };
  for (const ValueId value : ancestors(trace, {version}, within_the_step)) {
    const Node& node = trace.producer(value);
    if (!context.index.op(node).is(Operation::multiply) || !trace.values[value].stats.all_zero() ||
        run_by_a_backward_pass(trace, node))
      continue;
    for (const Edge& factor : node.inputs) {
      if (!trace.values[factor.from].stats.all_zero()) continue;
      if (const FrozenValue* frozen = context.frozen.behind(node, factor.from)) return frozen;
    }
  }
  return nullptr;
}

}  // namespace

void find_frozen_steps(const AnalysisContext& context, Verdicts& verdicts) {
  if (context.trace.run.frozen_values.empty()) return;
  IdSet<VariableId> seen;
  for (const History& history : context.histories) {
    const Observation& last = history.observations.back();
    const VariableId variable = context.trace.values[last.value].variable;
    if (variable == VariableId::none || last.status != Status::ok || !seen.insert(variable) ||
        !is_written_in_vain(context.index, variable))
      continue;
    const std::vector<ValueId>& versions = context.index.versions(variable);
    // A recorder adds a version without inputs for what it missed in watched steps.
    const auto written = std::find_if(versions.rbegin(), versions.rend(), [&](ValueId version) {
      const Node& write = context.trace.producer(version);
      return write.role == Role::write && !write.inputs.empty();
    });
    const FrozenValue* factor = written == versions.rend() ? nullptr : frozen_factor_of(context, *written);
    if (factor == nullptr) continue;
    Verdict verdict{.effect = does_not_move,
                    .frame = context.trace.producer(*written).frame,
                    .wording = {.cause = "the step is multiplied by 0", .label = "changes nothing"},
                    .variables = {variable},
                    .steps = last.step - history.observations.front().step + 1};
    blame_frozen_value(context.trace, *factor, verdict.wording);
    verdicts.push_back(std::move(verdict));
  }
}

}  // namespace whygrad::analysis::rules::updates
