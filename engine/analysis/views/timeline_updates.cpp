#include <algorithm>
#include <cmath>
#include <set>

#include "engine/analysis/views/timeline_making.hpp"
#include "engine/trace/updates.hpp"

// How far each step moved each source: as an optimizer's step was measured, or as the program wrote it out.
namespace whygrad::analysis {
namespace {

bool is_version_of(const Trace& trace, ValueId value, VariableId variable) {
  const Node& maker = trace.producer(value);
  if (trace.text(maker.op) == "ReadVariableOp" && maker.inputs.size() == 1) value = maker.inputs[0].from;
  return trace.values[value].variable == variable;
}

// The weights and the change of `w.assign_sub(change)` or `w.assign(w - change)`, or of a sum. Both are none
// for any other write. PyTorch's `sub_` is no such case: the trace lacks the factor `alpha`.
std::pair<ValueId, ValueId> weights_and_change(const Trace& trace, const Node& write, VariableId variable) {
  const bool assigns = trace.text(write.op) == "AssignVariableOp" && !write.inputs.empty();
  const Node& sum = assigns ? trace.producer(write.inputs.back().from) : write;
  const std::string& op = trace.text(sum.op);
  const bool adds = op == "AssignAddVariableOp" || op == "AddV2";
  if (sum.inputs.size() == 2 && (adds || op == "AssignSubVariableOp" || op == "Sub")) {
    const ValueId left = sum.inputs[0].from;
    const ValueId right = sum.inputs[1].from;
    if (is_version_of(trace, left, variable)) return {left, right};
    if (adds && is_version_of(trace, right, variable)) return {right, left};
  }
  return {ValueId::none, ValueId::none};
}

class UpdateCollector {
 public:
  UpdateCollector(Timeline& timeline, const QueryLine& line)
      : timeline_(timeline), line_(line), trace_(line.trace) {}

  void collect() {
    add_written_updates();
    add_measured_updates();
    note_never_updated();
    for (auto& entry : by_step_) {
      mark_idle_sources(entry.second);
      timeline_.updates.push_back(std::move(entry.second));
    }
  }

 private:
  TimelineSample& sample_at(std::int64_t step) {
    const auto [entry, is_new] = by_step_.try_emplace(step);
    if (is_new) {
      const std::size_t count = timeline_.source_parts.size();
      entry->second = {.steps = {step, step},
                       .sources = std::vector(count, Reading::of(ReadingKind::unmeasured, {step, step})),
                       .weights = std::vector(count, 0.0)};
    }
    return entry->second;
  }

  std::uint32_t number_of(VariableId variable) const {
    return variable == VariableId::none ? no_row : timeline_.source_of_variable[row(variable)];
  }

  // A write belongs to the step of the latest pass before it.
  void add_written_updates() {
    std::map<std::pair<std::int64_t, std::uint32_t>, std::vector<ValueId>> written;
    for (const ValueId version : trace_.values.ids()) {
      const Value& value = trace_.values[version];
      const std::uint32_t number = number_of(value.variable);
      if (number == no_row || trace_.nodes[value.producer].role != Role::write) continue;
      // In the engine, a write without inputs stands for those of watched steps.
      if (!trace_.run.recorded && trace_.nodes[value.producer].inputs.empty()) continue;
      const auto later = std::partition_point(line_.queries.begin(), line_.queries.end(), [&](QueryId query) {
        return trace_.queries[query].moment <= value.producer;
      });
      if (later == line_.queries.begin()) continue;
      const Query& pass = trace_.queries[*(later - 1)];
      if (!pass.targets.empty()) written[{pass.step, number}].push_back(version);
    }
    if (!trace_.run.recorded && !written.empty()) assume_nothing_was_written();
    for (const auto& [key, versions] : written) add_written(key.first, key.second, versions);
  }

  // The engine sees every write of the steps that it records op by op.
  void assume_nothing_was_written() {
    std::set<std::int64_t> full;
    for (const QueryId query : line_.queries) {
      if (!trace_.queries[query].targets.empty()) full.insert(trace_.queries[query].step);
    }
    for (const TimelineSample& pass : timeline_.passes) {
      if (!full.contains(pass.steps.first)) continue;
      std::vector<Reading>& readings = sample_at(pass.steps.first).sources;
      for (std::uint32_t number = 0; number < readings.size(); ++number) {
        if (timeline_.source(number).lasts) readings[number] = Reading::of(ReadingKind::none, pass.steps);
      }
    }
  }

  void add_written(std::int64_t step, std::uint32_t number, const std::vector<ValueId>& versions) {
    const Value& last = trace_.values[versions.back()];
    Reading change = Reading::of(ReadingKind::unmeasured, {step, step});
    double weight = 0;
    const auto [before, delta] = weights_and_change(trace_, trace_.nodes[last.producer], last.variable);
    // What several writes come to is not known.
    if (versions.size() == 1 && delta != ValueId::none) {
      const Stats& weights = trace_.values[before].stats;
      if (weights.measured() && weights.size == trace_.values[delta].stats.size) {
        change = Reading::of_norm(trace_.values[delta].stats, step);
        weight = weights.norm;
      }
    }
    if (last.stats.non_finite()) change = Reading::of(ReadingKind::non_finite, {step, step});
    if (change.is(ReadingKind::unmeasured) && !by_step_.contains(step)) return;
    sample_at(step).sources[number] = change;
    sample_at(step).weights[number] = weight;
  }

  void add_measured_updates() {
    std::vector<Reading*> in_doubt(timeline_.source_parts.size());
    for (const Update& update : trace_.updates->steps) {
      for (const UpdateGroup& group : update.groups) {
        for (const VariableUpdate& moved : group.variables) add_measured(update.step, moved, in_doubt);
      }
      for (const VariableUpdate& moved : update.working_copies) add_measured(update.step, moved, in_doubt);
    }
  }

  // `change` covers only sampled elements that had a gradient. If none had, momentum may still have moved
  // them, and only the next measured step's `drift` shows that it did not.
  void add_measured(std::int64_t step, const VariableUpdate& moved, std::vector<Reading*>& in_doubt) {
    const std::uint32_t number = number_of(moved.variable);
    if (number == no_row) return;
    if (Reading* earlier = std::exchange(in_doubt[number], nullptr); earlier != nullptr && moved.drift == 0.0)
      *earlier = Reading::of(0.0, earlier->steps.first);

    TimelineSample& sample = sample_at(step);
    const double root = std::sqrt(static_cast<double>(timeline_.source(number).elements));
    sample.weights[number] = moved.weight * root;
    Reading& change = sample.sources[number];
    if (moved.elements > 0) {
      change = Reading::of(moved.change * root, step);
    } else if (change.is(ReadingKind::unmeasured)) {
      in_doubt[number] = &change;
    }
  }

  // Only what an optimizer holds is measured, but the rule has seen that the others do not move.
  void note_never_updated() {
    for (const Onset& onset : timeline_.onsets) {
      if (onset.rule != "never-updated" || onset.severity == Severity::note) continue;
      for (const std::uint32_t number : onset.sources) {
        const auto has_moved = [&](const auto& entry) { return entry.second.sources[number].has_number(); };
        if (std::none_of(by_step_.lower_bound(onset.step), by_step_.end(), has_moved))
          timeline_.parts[timeline_.source_parts[number]].idle_from = onset.step;
      }
    }
  }

  // An optimizer passes over what has no gradient.
  void mark_idle_sources(TimelineSample& sample) const {
    for (std::uint32_t number = 0; number < sample.sources.size(); ++number) {
      if (!sample.sources[number].is(ReadingKind::unmeasured)) continue;
      const Reading gradient = timeline_.gradient({&number, 1}, sample.steps);
      const bool is_passed_over = line_.stands_alone && trace_.run.recorded &&
                                  (gradient.is(ReadingKind::none) || gradient.is(ReadingKind::frozen));
      if (is_passed_over || timeline_.source(number).idle_from.value_or(INT64_MAX) <= sample.steps.first)
        sample.sources[number] = Reading::of(ReadingKind::none, sample.steps);
    }
  }

  Timeline& timeline_;
  const QueryLine& line_;
  const Trace& trace_;
  std::map<std::int64_t, TimelineSample> by_step_;
};

}  // namespace

void add_updates(Timeline& timeline, const QueryLine& line) {
  if (line.first().kind != QueryKind::probe) UpdateCollector(timeline, line).collect();
}

}  // namespace whygrad::analysis
