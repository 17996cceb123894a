#include "viz/report/source_status.hpp"

namespace whygrad::report {

Objections::Objections(const analysis::Examination& examination, const trace::Query& query)
    : trace_(*examination.trace) {
  std::set<trace::QueryId> first_queries;
  std::set<trace::VariableId> concerned = {trace::VariableId::none};
  for (const analysis::Finding& finding : examination.diagnosis.findings) {
    if (finding.severity == analysis::Severity::note || finding.query == trace::QueryId::none) continue;
    if (trace_.location(trace_.queries[finding.query].frame) != trace_.location(query.frame)) continue;
    first_queries.insert(finding.query);
    for (const std::string& name : finding.sources) rules_by_name_[name] = finding.rule;
    for (const trace::ValueId value : finding.source_values) concerned.insert(variable_of(value));
  }
  for (const trace::QueryId first : first_queries) {
    for (const analysis::SourceVerdict& source : examination.diagnosis.queries[trace::row(first)].sources) {
      if (!concerned.contains(variable_of(source.value))) bystanders_.insert(variable_of(source.value));
    }
  }
}

std::string_view Objections::against(const analysis::SourceVerdict& source) const {
  const auto rule = rules_by_name_.find(source.name);
  if (rule == rules_by_name_.end() || bystanders_.contains(variable_of(source.value))) return {};
  return rule->second;
}

trace::VariableId Objections::variable_of(trace::ValueId value) const {
  return trace_.values.contains(value) ? trace_.values[value].variable : trace::VariableId::none;
}

Cell status_cell(const trace::Query& query, analysis::Status status, std::string_view objection) {
  if (status == analysis::Status::ok) {
    // A query that raised gave nothing, even to a source that it would have reached.
    if (query.error) return {"no answer", Style::faint};
    if (!objection.empty()) return {std::string(objection), Style::warning};
  }
  return {std::string(to_string(status)), style_of(status)};
}

}  // namespace whygrad::report
