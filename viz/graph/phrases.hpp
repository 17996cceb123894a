#pragma once

#include <string>
#include <string_view>

#include "engine/trace/trace.hpp"

// Small pieces of wording that boxes, edges and charts share.
namespace whygrad::graph {

// The separator stands only between two parts that are not empty.
std::string joined(std::string first, std::string_view second, std::string_view separator = " · ");

// `from -1.5 to 2.0, norm 3.1, 2 of 8 zero`, or a lone element. Empty if nothing was measured.
std::string stats_text(const trace::Trace& trace, const trace::Stats& stats);

// `∇ 0.125`, `∇ 0`, `∇ NaN`; the number is the norm.
std::string gradient_text(const trace::Stats& gradient);

}  // namespace whygrad::graph
