#include "viz/graph/phrases.hpp"

#include <fmt/core.h>

#include "engine/analysis/wording.hpp"
#include "engine/trace/text.hpp"

namespace whygrad::graph {

std::string joined(std::string first, std::string_view second, std::string_view separator) {
  if (!first.empty() && !second.empty()) first += separator;
  return first.append(second);
}

std::string stats_text(const trace::Trace& trace, const trace::Stats& stats) {
  if (!stats.measured() || stats.size == 0) return "";
  const auto figure = [&](double number) { return analysis::figure_text(trace, number, "≈"); };
  if (stats.size == 1) return stats.nans > 0 ? "NaN" : stats.infinities > 0 ? "inf" : figure(stats.mean);
  if (stats.only_known_non_finite()) return stats.nans > 0 ? "holds NaN" : "holds an infinity";
  std::string text =
      fmt::format("from {} to {}, norm {}", figure(stats.min), figure(stats.max), figure(stats.norm));
  if (stats.zeros > 0) text += fmt::format(", {} of {} zero", stats.zeros, stats.size);
  if (stats.estimated) text += " (range and zeros estimated from a sample)";
  if (stats.nans > 0) text += fmt::format(", {} NaN", stats.nans);
  if (stats.infinities > 0) text += fmt::format(", {} infinite", stats.infinities);
  return text;
}

std::string gradient_text(const trace::Stats& gradient) {
  if (gradient.non_finite()) return gradient.nans > 0 ? "∇ NaN" : "∇ inf";
  return gradient.norm == 0 ? "∇ 0" : "∇ " + trace::number_text(gradient.norm);
}

}  // namespace whygrad::graph
