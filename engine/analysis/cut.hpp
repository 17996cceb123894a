#pragma once

#include <cstdint>
#include <string_view>

namespace whygrad::analysis {

// Why an input passes no gradient. Where one step is several cuts, the earliest here names it.
enum class CutKind : std::uint8_t {
  left_framework,
  stateful_break,
  integer_path,
  stop_gradient,
  non_differentiable,
  unregistered_gradient,
  outside_tape,
};

std::string_view rule_name(CutKind kind);

}  // namespace whygrad::analysis
