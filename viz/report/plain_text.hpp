#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "viz/graph/unicode.hpp"

// Users' text on its way to a screen.
namespace whygrad::report {

using graph::display_width;
using graph::printable;

// These take printable text.

// Ends in `...` if anything was left out.
std::string clipped(std::string_view text, std::size_t width);

// Breaks at spaces, but not between backticks. A width of 0 keeps one line.
std::vector<std::string> wrapped(std::string_view text, std::size_t width);

}  // namespace whygrad::report
