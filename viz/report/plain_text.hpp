#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

// Users' text on its way to a screen.
namespace whygrad::report {

// One line of valid UTF-8 that cannot steer a terminal: a tab becomes four spaces, and control characters,
// direction overrides and stray bytes become visible symbols.
std::string printable(std::string_view text);

// The rest take printable text. Widths count terminal cells, of which a Chinese character takes two.
std::size_t display_width(std::string_view text);

// Ends in `...` if anything was left out.
std::string clipped(std::string_view text, std::size_t width);

// Breaks at spaces, but not between backticks. A width of 0 keeps one line.
std::vector<std::string> wrapped(std::string_view text, std::size_t width);

}  // namespace whygrad::report
