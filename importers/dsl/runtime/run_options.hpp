#pragma once

#include <optional>

#include "engine/trace/evidence.hpp"
#include "engine/trace/limits.hpp"

namespace whygrad::dsl {

struct RunOptions {
  std::optional<bool> zero_filled;  // overrides each query's `unconnected_gradients`
  trace::Limits limits;
  trace::Progress* progress = nullptr;
  trace::Request request;
};

}  // namespace whygrad::dsl
