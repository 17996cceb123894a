#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "viz/graph/scene.hpp"

// All text is set in a monospace font, so its width is known without asking any font library.
namespace whygrad::graph {

struct Font {
  double size = 12;
  Ink ink = Ink::text;
  bool bold = false;
};

enum class Align : std::uint8_t { left, centre, right };

// East Asian letters and emoji take two columns, and combining marks none.
int columns(std::string_view text);
double text_width(std::string_view text, double size);
int columns_within(double width, double size);

// Any text as one line of at most `limit` columns, fit for a Text. What is too long loses its middle.
std::string clipped(std::string_view text, int limit);

// Breaks at spaces. What goes beyond `max_lines` becomes an ellipsis.
std::vector<std::string> wrapped(std::string_view text, int limit, std::size_t max_lines);

// `anchor.y` is the middle of the line.
Text lettered(std::string text, Point anchor, const Font& font, Align align = Align::left);

// `1 op`, `12,000 ops`
std::string counted(std::size_t count, std::string_view noun);

}  // namespace whygrad::graph
