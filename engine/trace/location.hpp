#pragma once

#include <compare>

#include "engine/trace/ids.hpp"

namespace whygrad::trace {

// Lines and columns count from 1, columns in code points, and `end_column` is one past the last.
// Zero means unknown.
struct Span {
  int line = 0;
  int column = 0;
  int end_line = 0;
  int end_column = 0;

  auto operator<=>(const Span&) const = default;
};

struct Location {
  Symbol file = Symbol::empty;
  Span span;

  bool known() const { return span.line > 0; }
  auto operator<=>(const Location&) const = default;
};

// One level of a call stack, in the user's code only: frames inside libraries are left out.
struct Frame {
  Location location;
  Symbol function = Symbol::empty;  // empty at top level
  FrameId caller = FrameId::none;

  bool operator==(const Frame&) const = default;
};

}  // namespace whygrad::trace
