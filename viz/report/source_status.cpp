#include "viz/report/source_status.hpp"

namespace whygrad::report {

Objections objections(const analysis::Examination& examination, const trace::Query& query) {
  const trace::Trace& trace = *examination.trace;
  Objections rules;
  for (const analysis::Finding& finding : examination.diagnosis.findings) {
    if (finding.severity == analysis::Severity::note || finding.query == trace::QueryId::none) continue;
    if (trace.location(trace.queries[finding.query].frame) != trace.location(query.frame)) continue;
    for (const std::string& name : finding.sources) rules[name] = finding.rule;
  }
  return rules;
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
