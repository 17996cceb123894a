#include "viz/graph/phrases.hpp"

#include <fmt/core.h>

#include "engine/trace/text.hpp"

namespace whygrad::graph {

std::string joined(std::string first, std::string_view second, std::string_view separator) {
  if (!first.empty() && !second.empty()) first += separator;
  return first.append(second);
}

std::string stats_text(const trace::Stats& stats) {
  if (!stats.measured() || stats.size == 0) return "";
  if (stats.size == 1)
    return stats.nans > 0 ? "NaN" : stats.infinities > 0 ? "inf" : trace::number_text(stats.mean);
  std::string text = fmt::format("from {} to {}, norm {}", trace::number_text(stats.min),
                                 trace::number_text(stats.max), trace::number_text(stats.norm));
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
