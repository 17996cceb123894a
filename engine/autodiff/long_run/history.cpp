#include "engine/autodiff/long_run/history.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

namespace whygrad::autodiff {
namespace {

constexpr std::int64_t spans_per_doubling = 16;

void widen(trace::Extremes& extremes, std::int64_t step, double reading) {
  if (!std::isfinite(reading)) {
    ++extremes.non_finite;
    return;
  }
  if (!extremes.high || reading > *extremes.high) {
    extremes.high = reading;
    extremes.peak_step = step;
  }
  extremes.low = std::min(extremes.low.value_or(reading), reading);
}

}  // namespace

LineHistory::LineHistory(trace::Trace& trace, trace::FrameId line) : trace_(trace), line_(line) {
  std::vector<Norm> norms;
  for (const trace::Query& query : trace.queries) {
    if (query.frame != line || query.error) continue;
    norms.clear();
    for (const trace::Source& source : query.sources) {
      const trace::VariableId variable = trace.values[source.value].variable;
      if (source.gradient && variable != trace::VariableId::none)
        norms.push_back({variable, norm_of(*source.gradient)});
    }
    add(query.step, query.targets.size() == 1 ? &trace.values[query.targets.front()].stats : nullptr, norms);
  }
}

double LineHistory::norm_of(const trace::Stats& gradient) {
  return gradient.non_finite() ? std::nan("") : gradient.norm;
}

void LineHistory::add(std::int64_t step, const trace::Stats* loss, std::span<const Norm> norms) {
  const bool has_loss = loss != nullptr && loss->size == 1;
  if (!has_loss && norms.empty()) return;
  trace::HistorySpan& span = span_for(step);
  if (has_loss)
    widen(span.loss ? *span.loss : span.loss.emplace(), step, loss->non_finite() ? std::nan("") : loss->mean);
  std::size_t at = 0;
  for (const Norm& reading : norms) {
    // Steps nearly always name the same variables in the same order.
    if (at >= span.norms.size() || span.norms[at].variable != reading.variable) {
      at =
          std::find_if(span.norms.begin(), span.norms.end(),
                       [&](const trace::NormExtremes& known) { return known.variable == reading.variable; }) -
          span.norms.begin();
      if (at == span.norms.size()) span.norms.push_back({reading.variable});
    }
    widen(span.norms[at++].norm, step, reading.norm);
  }
}

trace::HistorySpan& LineHistory::span_for(std::int64_t step) {
  std::vector<trace::HistorySpan>& spans = trace_.history;
  if (!open_span_ || step > spans[*open_span_].first + spans[*open_span_].first / spans_per_doubling) {
    open_span_ = spans.size();
    spans.push_back({.frame = line_, .first = step});
  }
  spans[*open_span_].last = step;
  return spans[*open_span_];
}

}  // namespace whygrad::autodiff
