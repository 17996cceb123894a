#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/trace/location.hpp"

// IPython's additions to Python: `%magic`, `%%magic`, `!shell` and `?help`.
namespace whygrad::dsl {

enum class MagicKind : std::uint8_t {
  idle,     // cannot touch the program's values
  run,      // runs the Python behind it: `%time`
  repeat,   // runs it many times, in a scope of its own: `%timeit`
  capture,  // runs it, and keeps what it prints: `%%capture`
  shell,    // `name = !command`
  foreign,  // hands its cell to another Python
  refused,  // changes the program's values in a way that we cannot follow
};

struct Magic {
  MagicKind kind = MagicKind::idle;
  std::string name;       // `%time`, `%%capture`, `!`
  std::string arguments;  // of one that takes no Python
  trace::Span span;       // of its name
};

struct CodeWithoutMagics {
  // Python's tokens, at their lines and columns. Each of `line_magics` has left the name `_` where it began.
  std::string code;
  std::vector<Magic> line_magics;
  std::vector<Magic> cell_magics;  // the outermost first
  int last_idle_line = 0;
};

// Only a cell has cell magics, and shell commands without a `!`.
CodeWithoutMagics take_out_magics(std::vector<std::string> lines, bool is_cell);

}  // namespace whygrad::dsl
