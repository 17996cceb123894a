#include "viz/graph/phrases.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "engine/analysis/wording.hpp"
#include "engine/trace/text.hpp"

namespace whygrad::graph {
namespace {

// `0.0046`, `12`, `4.6e-5`: six columns at most, but for a sign or a long exponent.
std::string two_digits(double number, bool upwards) {
  if (!std::isnormal(number)) return number == 0 ? "0" : trace::number_text(number);
  constexpr double slack = 1e-9;  // 0.3 / 0.01 is not quite 30
  int exponent = static_cast<int>(std::floor(std::log10(std::abs(number))));
  const double tenths = number / std::pow(10, exponent - 1);
  double digits = upwards ? std::ceil(tenths - slack) : std::floor(tenths + slack);
  if (std::abs(digits) >= 100) {
    digits /= 10;
    ++exponent;
  }
  if (exponent < -3 || exponent > 4) return fmt::format("{:.1f}e{}", digits / 10, exponent);
  return fmt::format("{:.{}f}", digits * std::pow(10, exponent - 1), std::max(0, 1 - exponent));
}

}  // namespace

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

std::string_view variable_kind(const trace::Trace& trace, trace::VariableId variable) {
  if (trace.run.dialect != trace::Dialect::pytorch) return "variable";
  return trace.variables[variable].parameter ? "parameter" : "tensor";
}

bool is_known_scalar(const trace::Stats& gradient) {
  constexpr double rounding = 0.01;
  return gradient.size == 1 && std::abs(std::abs(gradient.mean) - gradient.norm) <= rounding * gradient.norm;
}

std::string gradient_text(const trace::Stats& gradient) {
  if (!gradient.measured()) return "∇ not measured";
  if (gradient.non_finite()) return gradient.nans > 0 ? "∇ NaN" : "∇ inf";
  if (gradient.norm == 0) return "∇ 0";
  if (is_known_scalar(gradient))
    return "∇ " + trace::number_text(std::copysign(gradient.norm, gradient.mean));
  return (gradient.size == 1 ? "|∇| " : "∇ ") + trace::number_text(gradient.norm);
}

std::string extremes_text(double low, double high) {
  if (low == high) return trace::number_text(low);
  return two_digits(low, false) + (low < 0 ? " to " : "–") + two_digits(high, true);
}

}  // namespace whygrad::graph
