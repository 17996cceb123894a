#include "viz/graph/draw/run_extent.hpp"

#include <algorithm>
#include <cmath>

namespace whygrad::graph {
namespace {

// From one power of ten to another, which a running job seldom outgrows. Small differences are not blown up.
SizeScale scale_of_run(const trace::Trace& trace) {
  double low = HUGE_VAL;
  double high = 0;
  const auto note = [&](double norm) {
    if (!(norm > 0 && std::isfinite(norm))) return;
    low = std::min(low, norm);
    high = std::max(high, norm);
  };
  for (const trace::Query& query : trace.queries) {
    for (const trace::Source& source : query.sources) {
      if (source.gradient) note(source.gradient->norm / query.loss_scale);
    }
    for (const trace::BackwardStep& step : query.steps) {
      for (const trace::Gradient& sent : step.outgoing) note(sent.stats.norm / query.loss_scale);
      for (const trace::Gradient& whole : step.incoming) note(whole.stats.norm / query.loss_scale);
    }
  }
  for (const trace::HistorySpan& span : trace.history) {
    for (const trace::NormExtremes& source : span.norms) {
      note(source.norm.low.value_or(0));
      note(source.norm.high.value_or(0));
    }
  }
  if (high == 0) low = high = 1;
  constexpr double least_decades = 3;
  constexpr double most_digits = 307;
  const double first = std::floor(std::log10(low));
  const double last = std::ceil(std::log10(high));
  const double lacking = std::max(0.0, least_decades - (last - first));
  return {std::pow(10, std::max(-most_digits, first - std::ceil(lacking / 2))),
          std::pow(10, std::min(most_digits, last + std::floor(lacking / 2)))};
}

}  // namespace

RunExtent::RunExtent(const analysis::Examination& examination) : scale(scale_of_run(*examination.trace)) {
  const trace::Trace& trace = *examination.trace;
  // A recording may be of a job that is still running.
  has_several_steps = trace.run.recorded || !trace.history.empty() ||
                      std::any_of(trace.queries.begin(), trace.queries.end(),
                                  [](const trace::Query& query) { return query.step > 0; });
  has_non_finite_value = std::any_of(trace.values.begin(), trace.values.end(),
                                     [](const trace::Value& value) { return value.stats.non_finite(); });
  for (const analysis::QueryVerdict& verdict : examination.diagnosis.queries) {
    for (const analysis::SourceVerdict& source : verdict.sources) {
      if (source.status == analysis::Status::partial) partial_sources.insert(source.name);
    }
  }
}

}  // namespace whygrad::graph
