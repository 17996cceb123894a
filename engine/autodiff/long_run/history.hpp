#pragma once

#include <optional>
#include <span>

#include "engine/trace/trace.hpp"

namespace whygrad::autodiff {

// Folds the loss and the gradient norms of one query line into `Trace::history`, in spans that grow with the
// run as a recorder's do.
class LineHistory {
 public:
  struct Norm {
    trace::VariableId variable;
    double norm;  // NaN if the gradient is not finite
  };

  // Begins with the queries that the Trace has of that line.
  LineHistory(trace::Trace& trace, trace::FrameId line);

  // `loss` is null if there are several targets.
  void add(std::int64_t step, const trace::Stats* loss, std::span<const Norm> norms);

  static double norm_of(const trace::Stats& gradient);

 private:
  trace::HistorySpan& span_for(std::int64_t step);

  trace::Trace& trace_;
  trace::FrameId line_;
  std::optional<std::size_t> open_span_;
};

}  // namespace whygrad::autodiff
