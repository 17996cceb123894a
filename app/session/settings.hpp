#pragma once

#include <string_view>

#include "engine/trace/input_error.hpp"
#include "engine/trace/limits.hpp"
#include "engine/trace/stats.hpp"

// Options as people type them. Each function throws InputError for what it cannot read.
namespace whygrad::session {

// `2,224,224,3`, `2x224x224x3` or `(None, 224, 224, 3)`. An extent that is left open is -1.
trace::Shape parse_shape(std::string_view text);

// `steps=200M`, `tensor-bytes=16G`. A suffix is a power of 1024 for bytes, and otherwise of 1000.
void set_limit(trace::Limits& limits, std::string_view assignment);

}  // namespace whygrad::session
