#include "engine/analysis/rules/lost_update/group_history.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "engine/analysis/history/loss_curve.hpp"
#include "engine/analysis/rules/lost_update/policy.hpp"

namespace whygrad::analysis::rules::updates {
namespace {

double element_count(const TraceIndex& index, VariableId variable) {
  const std::vector<ValueId>& versions = index.versions(variable);
  double count = 1;
  if (versions.empty()) return count;
  for (const std::int64_t extent : index.trace.values[versions.back()].shape)
    count *= static_cast<double>(std::max<std::int64_t>(extent, 1));
  return count;
}

double size_of_all_weights(const TraceIndex& index, const Update& update) {
  double squares = 0;
  double count = 0;
  for (const UpdateGroup& group : update.groups) {
    for (const VariableUpdate& each : group.variables) {
      const double elements = element_count(index, each.variable);
      squares += elements * each.weight * each.weight;
      count += elements;
    }
  }
  return count > 0 ? std::sqrt(squares / count) : 0;
}

std::optional<GroupStep> summed_up(const TraceIndex& index, GroupStep step) {
  double sampled = 0;
  double all = 0;
  for (const VariableUpdate& each : step.group->variables) {
    step.drift = std::max(step.drift, each.drift.value_or(0));
    if (each.elements == 0) continue;
    step.change = std::max(step.change, each.change);
    step.gradient = std::max(step.gradient, each.gradient);
    step.descent += static_cast<double>(each.elements) * each.descent;
    sampled += static_cast<double>(each.elements);
    step.shrink += element_count(index, each.variable) * each.shrink;
    all += element_count(index, each.variable);
  }
  if (sampled == 0) return std::nullopt;
  step.descent /= sampled;
  step.shrink /= all;
  return step;
}

}  // namespace

std::optional<double> GroupHistory::peak_rate() const {
  std::optional<double> peak;
  for (const GroupStep& step : steps) peak = std::max(peak, step.rate());
  return peak;
}

double GroupHistory::peak_gradient() const {
  double peak = 0;
  for (const GroupStep& step : steps) peak = std::max(peak, step.gradient);
  return peak;
}

std::vector<GroupHistory> group_histories(const TraceIndex& index) {
  std::vector<GroupHistory> histories;
  std::map<std::pair<FrameId, VariableId>, std::size_t> history_of;
  for (const Update& update : index.trace.updates->steps) {
    const double weight = size_of_all_weights(index, update);
    for (const UpdateGroup& group : update.groups) {
      const std::optional<GroupStep> step = summed_up(index, {&update, &group, weight});
      if (!step) continue;
      std::size_t number = histories.size();
      for (const VariableUpdate& each : group.variables) {
        const auto known = history_of.find({update.created, each.variable});
        if (known != history_of.end() && histories[known->second].steps.back().update != &update)
          number = std::min(number, known->second);
      }
      if (number == histories.size()) histories.emplace_back();
      histories[number].steps.push_back(*step);
      for (const VariableUpdate& each : group.variables) history_of[{update.created, each.variable}] = number;
    }
  }
  return histories;
}

std::int64_t steps_spanned(GroupSteps steps) {
  return steps.empty() ? 0 : std::max<std::int64_t>(steps.back().step() - steps.front().step(), 0) + 1;
}

double loss_without_constants(const AnalysisContext& context, VariableId variable) {
  const Trace& trace = context.trace;
  const auto is_it = [&](const Source& source) { return trace.values[source.value].variable == variable; };
  QueryId id = QueryId::none;
  for (const QueryId each : trace.queries.ids()) {
    if (!trace.queries[each].targets.empty() && std::ranges::any_of(trace.queries[each].sources, is_it))
      id = each;
  }
  if (id == QueryId::none) return 0;
  const BackwardPass& pass = context.pass(id);
  const auto is_a_term = [&](const Edge& edge) { return pass.gradient(edge.from) != nullptr; };
  const auto weighs_all_alike = [&](const Edge& edge) {
    return !is_a_term(edge) || pass.gradient(edge.from)->min == pass.gradient(edge.from)->max;
  };
  const auto is_a_sum = [&](ValueId value) {
    const Node& node = trace.producer(value);
    const OpInfo& op = context.index.op(node);
    const auto terms = std::ranges::count_if(node.inputs, is_a_term);
    return !is_variable(trace, value) && terms > 0 && std::ranges::all_of(node.inputs, weighs_all_alike) &&
           (op.has(Property::linear) || (op.is(Operation::multiply) && terms == 1));
  };
  const auto into_terms = [&](const Node&, const Edge& edge, ValueId output) {
    return is_a_term(edge) && is_a_sum(output);
  };
  double loss = 0;
  for (const ValueId value : ancestors(trace, trace.queries[id].targets, into_terms)) {
    const Stats& stats = trace.values[value].stats;
    if (pass.gradient(value) != nullptr && !is_a_sum(value))
      loss += pass.gradient(value)->mean * stats.mean * static_cast<double>(stats.size);
  }
  return loss / trace.queries[id].loss_scale;
}

LossProgress::LossProgress(const Trace& trace, const GroupHistory& history) {
  const VariableId variable = history.steps.back().group->variables.front().variable;
  const auto asks_for_it = [&](const Query& query) {
    return std::any_of(query.sources.begin(), query.sources.end(),
                       [&](const Source& source) { return trace.values[source.value].variable == variable; });
  };
  const auto first = std::find_if(trace.queries.begin(), trace.queries.end(), asks_for_it);
  if (first == trace.queries.end()) return;
  const std::map<FrameId, LossCurve> curves = loss_curves(trace);
  for (const LossSpan& span : curves.at(first->frame).spans) {
    if (span.first >= history.steps.front().step() && span.first <= history.steps.back().step())
      readings_.push_back({span.first, (span.low + span.high) / 2});
  }
}

std::optional<double> LossProgress::mean_between(std::int64_t first, std::int64_t last) const {
  double total = 0;
  int count = 0;
  for (const Reading& reading : readings_) {
    if (reading.step < first || reading.step > last) continue;
    total += reading.loss;
    ++count;
  }
  return count > 0 ? std::optional(total / count) : std::nullopt;
}

std::optional<double> LossProgress::fall() const {
  if (readings_.empty() || readings_.front().loss == 0) return std::nullopt;
  const std::int64_t last = readings_.back().step;
  const double end = mean_between(last - (last - readings_.front().step) / 4, last).value_or(0);
  return (readings_.front().loss - end) / std::abs(readings_.front().loss);
}

bool LossProgress::had_levelled_off(std::int64_t step) const {
  if (readings_.empty()) return false;
  const Reading& first = readings_.front();
  const std::int64_t quarter = (step - first.step) / 4;
  const std::optional<double> third = mean_between(step - 2 * quarter, step - quarter);
  const std::optional<double> fourth = mean_between(step - quarter, step);
  if (static_cast<double>(2 * quarter) < least_lost_steps.value || !third || !fourth) return false;
  const double fallen = first.loss - *fourth;
  return fallen >= least_progress.value * std::abs(first.loss) &&
         *third - *fourth <= plateau_gain.value * fallen;
}

}  // namespace whygrad::analysis::rules::updates
