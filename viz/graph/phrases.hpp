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

// As its framework calls it: `variable`, `parameter` or `tensor`.
std::string_view variable_kind(const trace::Trace& trace, trace::VariableId variable);

// Its one element is known, sign and all. Of some gradients a recorder sees only the norm.
bool is_known_scalar(const trace::Stats& gradient);

// `∇ 0.125`, `∇ 0`, `∇ NaN`. The number is the norm, or a scalar's own value.
std::string gradient_text(const trace::Stats& gradient);

// `1.0–2.9`, `-0.5 to 2.0`. It is rounded outwards, so it holds all that it stands for.
std::string extremes_text(double low, double high);

}  // namespace whygrad::graph
