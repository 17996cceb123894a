#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "engine/trace/ids.hpp"

namespace whygrad::trace {

// Which lines of the program could read a value, whether or not they ran while it was recorded.
enum class Reach : std::uint8_t {
  any,
  last_pass,  // only those after the innermost loop, which see its last value
  at_end,     // only those after every loop
  none,
};

// Of the scalars that ops at one frame make. A recorder sees few steps, so it tells this from the syntax.
struct Readers {
  FrameId frame = FrameId::none;
  Reach reach = Reach::any;
};

struct UnroundedFigures {
  double mean = 0;
  double norm = 0;
};

// What the program does with its scalars, where no op tells, and what exactly it computed them from.
struct Objective {
  std::vector<Readers> readers;
  std::vector<ValueId> printed;  // or read by an op that was not traced; engine runs only
  // Of a recording that a fix is proved against. No file or report may get these: see docs/privacy.md.
  std::map<ValueId, UnroundedFigures> unrounded;
};

}  // namespace whygrad::trace
