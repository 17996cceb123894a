#pragma once

#include <string>

#include "viz/graph/charts.hpp"
#include "viz/graph/lettering.hpp"

// What the charts and the legend have in common.
namespace whygrad::graph {

inline constexpr Font axis_font{10.5, Ink::muted_text};

// The colours of a scale between its two ends, starting at `left`, the middle of its left side.
Item colour_key(const SizeScale& scale, Point left);

// What a key calls the gradients of a line's sources.
inline const char* gradient_key(const analysis::Timeline& timeline) {
  return timeline.has_totals ? ".grad norm" : "gradient norm";
}

// A chart with nothing in it but the reason why.
Scene chart_notice(const std::string& words, ChartSize size);

// A layer's path in at most `limit` columns. Outer levels go first, since most layers share them.
std::string stage_label(std::string_view path, int limit);

// Every how many of `count` evenly spread labels one fits into `length`.
std::size_t label_stride(std::size_t count, double length, double label_size);

}  // namespace whygrad::graph
