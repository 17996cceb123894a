#include "viz/graph/step_sources.hpp"

namespace whygrad::graph {
namespace {

analysis::Status status_over(const analysis::Reading& norm) {
  using analysis::ReadingKind;
  using analysis::Status;
  if (norm.has(ReadingKind::non_finite)) return Status::non_finite;
  if (norm.has(ReadingKind::finite)) return Status::ok;
  if (norm.has(ReadingKind::zero)) return Status::zero;
  return norm.has(ReadingKind::unmeasured) ? Status::unknown : Status::none;
}

trace::Range period_around(const analysis::Timeline& timeline, std::int64_t step) {
  if (step < 0 || step >= timeline.steps()) return {step, step};
  const analysis::Period& period = timeline.period_at(step);
  return {period.first, period.last};
}

}  // namespace

StepSources::StepSources(const analysis::Examination& examination, const analysis::Timeline& timeline,
                         const ShownStep& shown)
    : trace_(*examination.trace), period_(period_around(timeline, shown.step)), gradient_steps_(period_) {
  const auto verdicts_of = [&](const analysis::TimelineSample& pass) -> const auto& {
    return examination.diagnosis.queries[trace::row(pass.query)].sources;
  };
  const analysis::TimelineSample* kept = timeline.pass(shown.query);
  for (std::size_t index = 0; kept != nullptr && index < kept->numbers.size(); ++index) {
    const analysis::SourceVerdict& verdict = verdicts_of(*kept)[index];
    const std::vector<trace::Source>& asked = trace_.queries[shown.query].sources;
    StepSource& source = add(verdict, timeline.source(kept->numbers[index]));
    source.verdict = &verdict;
    source.status = verdict.status;
    if (index < asked.size()) source.asked = &asked[index];
    if (!shown.borrows_graph()) source.drawn = verdict.value;
  }
  if (!shown.borrows_graph()) return;

  const analysis::TimelineSample& graph = *timeline.pass(shown.graph);
  for (std::size_t index = 0; index < graph.numbers.size(); ++index) {
    const analysis::SourceVerdict& drawn = verdicts_of(graph)[index];
    const analysis::ModelPart& part = timeline.source(graph.numbers[index]);
    if (!by_path_.contains(part.path)) {
      StepSource& source = add(drawn, part);
      source.norm =
          kept != nullptr ? kept->sources[graph.numbers[index]] : timeline.gradient(part.sources, period_);
      source.status = status_over(source.norm);
      if (source.status != analysis::Status::unknown) gradient_steps_ = source.norm.steps;
    }
    const std::size_t position = by_path_.at(part.path);
    sources_[position].drawn = drawn.value;
    by_value_.emplace(drawn.value, position);
  }
}

StepSource& StepSources::add(const analysis::SourceVerdict& identity, const analysis::ModelPart& part) {
  const trace::VariableId variable = analysis::variable_of(trace_, identity.value);
  if (variable != trace::VariableId::none) by_variable_.emplace(variable, sources_.size());
  by_value_.emplace(identity.value, sources_.size());
  by_path_.emplace(part.path, sources_.size());
  sources_.push_back({.identity = &identity, .part = &part, .variable = variable});
  return sources_.back();
}

const StepSource* StepSources::find(trace::ValueId value) const {
  if (!trace_.values.contains(value)) return nullptr;
  if (const auto known = by_value_.find(value); known != by_value_.end()) return &sources_[known->second];
  const auto known = by_variable_.find(trace_.values[value].variable);
  return known == by_variable_.end() ? nullptr : &sources_[known->second];
}

const StepSource* StepSources::find(std::string_view path) const {
  const auto known = by_path_.find(path);
  return known == by_path_.end() ? nullptr : &sources_[known->second];
}

}  // namespace whygrad::graph
