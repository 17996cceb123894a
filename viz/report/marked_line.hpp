#pragma once

#include <string>
#include <string_view>

#include "engine/trace/location.hpp"

namespace whygrad::report {

inline constexpr int widest_line = 140;  // in code points

// A line of source as printable text. Of a longer one it is the stretch around the mark, with `...` for the
// rest.
struct MarkedLine {
  std::string before;
  std::string marked;
  std::string after;

  std::string text() const { return before + marked + after; }
};

// `number` is the line's own. Where the span does not say, it covers the line without its margins.
MarkedLine marked_line(std::string_view line, int number, const trace::Span& span);

}  // namespace whygrad::report
