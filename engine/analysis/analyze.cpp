#include "engine/analysis/analyze.hpp"

#include <algorithm>

#include "engine/analysis/components.hpp"
#include "engine/analysis/coverage.hpp"
#include "engine/analysis/failure.hpp"
#include "engine/analysis/lost_gradient.hpp"
#include "engine/analysis/rule.hpp"
#include "engine/analysis/rules/not_traceable.hpp"
#include "engine/analysis/triage.hpp"

namespace whygrad::analysis {

Diagnosis analyze(const Trace& trace, const std::vector<std::string>& ignored_rules,
                  const edits::SourceReader& sources) {
  AnalysisContext context(trace);
  Findings findings(trace, sources);
  report_cuts(context, findings);
  for (const Rule* rule : all_rules()) {
    if (rule->check != nullptr) rule->check(context, findings);
  }

  Diagnosis diagnosis{.ignored_rules = ignored_rules};
  std::vector<Finding> found = findings.finish();
  if (trace.run.hit_a_limit())
    std::erase_if(found, [](const Finding& finding) { return find_rule(finding.rule)->needs_the_end; });
  for (Finding& note : rules::note_harmless_frozen_values(context, found)) found.push_back(std::move(note));
  for (Finding& finding : found) {
    add_measured_loss(trace, finding);
    if (trace.run.crashed() && explains_failure(context, *trace.run.failure, finding))
      diagnosis.failure_explained = true;
  }
  triage(trace, std::move(found), diagnosis);
  // A crash that only a silenced finding explains must not read as healthy.
  const auto is_error = [](const Finding& finding) { return finding.severity == Severity::error; };
  diagnosis.failure_explained &= std::any_of(diagnosis.findings.begin(), diagnosis.findings.end(), is_error);
  diagnosis.components = judge_components(context.index);
  diagnosis.queries = std::move(context.verdicts);
  diagnosis.coverage = measure_coverage(trace, diagnosis);
  return diagnosis;
}

Query answer_from_connectivity(const Trace& trace, const Probe& probe) {
  Query answer{.kind = QueryKind::probe, .moment = trace.now(), .measured = false, .targets = probe.targets};
  const TraceIndex index(trace);
  const Routes routes(index, answer);
  for (const ValueId value : probe.sources) {
    Source source{.value = value, .gradient_shape = trace.values[value].shape};
    if (routes.gradient_reaches(value)) source.gradient = Stats{};
    answer.sources.push_back(std::move(source));
  }
  return answer;
}

}  // namespace whygrad::analysis
