#pragma once

#include <cstddef>
#include <string>
#include <string_view>

// Users' text, made safe to show and measured.
namespace whygrad::graph {

// One line of valid UTF-8 that cannot steer a terminal: a tab becomes four spaces, and control characters,
// direction overrides and stray bytes become visible symbols.
std::string printable(std::string_view text);

// The rest take printable text. Widths count terminal cells, of which a Chinese character takes two.
std::size_t display_width(std::string_view text);

struct Letter {
  std::size_t bytes = 1;
  std::size_t cells = 1;
};

// The text must not be empty.
Letter first_letter(std::string_view text);

}  // namespace whygrad::graph
