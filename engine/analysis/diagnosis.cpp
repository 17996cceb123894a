#include "engine/analysis/diagnosis.hpp"

#include <algorithm>

namespace whygrad::analysis {

std::string_view to_string(Severity severity) {
  constexpr std::string_view names[] = {"note", "warning", "error"};
  return names[static_cast<std::size_t>(severity)];
}

std::string_view to_string(Status status) {
  constexpr std::string_view names[] = {"ok", "none", "zero", "non-finite", "partial"};
  return names[static_cast<std::size_t>(status)];
}

Outcome outcome(const Examination& examination, Severity fail_on) {
  const trace::Trace& trace = *examination.trace;
  const Diagnosis& diagnosis = examination.diagnosis;
  if (trace.run.failure && !diagnosis.failure_explained) return Outcome::unchecked;
  const bool fails = std::any_of(diagnosis.findings.begin(), diagnosis.findings.end(),
                                 [&](const Finding& finding) { return finding.severity >= fail_on; });
  // A cut inside a component may be meant, so it weighs as a note, unless there is no query to judge by.
  const bool has_cut =
      std::any_of(diagnosis.components.begin(), diagnosis.components.end(),
                  [](const ComponentVerdict& component) { return !component.causes.empty(); });
  if (has_cut && (trace.queries.empty() || fail_on == Severity::note)) return Outcome::findings;
  if (fails) return Outcome::findings;
  const bool asked_for_nothing = std::all_of(diagnosis.queries.begin(), diagnosis.queries.end(),
                                             [](const QueryVerdict& query) { return query.sources.empty(); });
  return asked_for_nothing && diagnosis.components.empty() ? Outcome::unchecked : Outcome::healthy;
}

}  // namespace whygrad::analysis
