#include "engine/analysis/failure.hpp"

#include "engine/analysis/rules/not_traceable.hpp"

namespace whygrad::analysis {

bool explains_failure(const AnalysisContext& context, const Failure& failure, const Finding& finding) {
  const Trace& trace = context.trace;
  if (failure.fault == FailureFault::not_a_variable) return finding.rule == "variable-replaced";
  if (finding.severity != Severity::error) return false;
  if (rules::is_refused_by_a_graph(failure)) return finding.rule == "not-traceable";
  const bool is_non_finite = finding.rule.starts_with("non-finite-");
  if (failure.fault == FailureFault::missing_gradient) return !is_non_finite;
  if (failure.fault == FailureFault::non_finite) return is_non_finite;
  // Some ops refuse a NaN without naming it.
  if (failure.fault == FailureFault::invalid_values)
    return is_non_finite && context.poisoned_at != Moment::none;

  if (trace.queries.empty()) return false;
  const Query& last = trace.queries[static_cast<QueryId>(trace.queries.size() - 1)];
  if (failure.fault != FailureFault::query || !last.error) return false;
  // PyTorch raises where TensorFlow gives None.
  if (last.error->fault == QueryFault::not_connected && !is_non_finite) return true;
  return finding.query != QueryId::none && trace.queries[finding.query].error &&
         trace.queries[finding.query].frame == last.frame;
}

}  // namespace whygrad::analysis
