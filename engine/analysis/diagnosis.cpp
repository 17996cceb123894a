#include "engine/analysis/diagnosis.hpp"

#include <algorithm>

namespace whygrad::analysis {

std::string_view to_string(Severity severity) {
  constexpr std::string_view names[] = {"note", "warning", "error"};
  return names[static_cast<std::size_t>(severity)];
}

std::string_view to_string(Status status) {
  constexpr std::string_view names[] = {"ok", "none", "zero", "non-finite", "partial", "unknown"};
  return names[static_cast<std::size_t>(status)];
}

bool has_unexplained_crash(const Examination& examination) {
  return examination.trace->run.crashed() && !examination.diagnosis.failure_explained;
}

bool checked_nothing(const Diagnosis& diagnosis) {
  return diagnosis.components.empty() &&
         std::all_of(diagnosis.queries.begin(), diagnosis.queries.end(),
                     [](const QueryVerdict& query) { return query.sources.empty(); });
}

Outcome outcome(const Examination& examination, Severity fail_on) {
  const trace::Trace& trace = *examination.trace;
  const Diagnosis& diagnosis = examination.diagnosis;
  if (has_unexplained_crash(examination)) return Outcome::unchecked;
  const bool fails = std::any_of(diagnosis.findings.begin(), diagnosis.findings.end(),
                                 [&](const Finding& finding) { return finding.severity >= fail_on; });
  // A cut inside a component may be meant, so it weighs as a note, unless there is no query to judge by.
  const bool has_cut =
      std::any_of(diagnosis.components.begin(), diagnosis.components.end(),
                  [](const ComponentVerdict& component) { return !component.causes.empty(); });
  if (has_cut && (trace.queries.empty() || fail_on == Severity::note)) return Outcome::findings;
  if (fails || diagnosis.reported_elsewhere >= fail_on) return Outcome::findings;
  return checked_nothing(diagnosis) || !diagnosis.coverage.gaps.empty() ? Outcome::unchecked
                                                                        : Outcome::healthy;
}

}  // namespace whygrad::analysis
