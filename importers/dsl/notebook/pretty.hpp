#pragma once

#include <string>

#include "importers/dsl/runtime/value.hpp"

namespace whygrad::dsl {

// As Jupyter shows a value: its `repr`, but a container that is too wide has one item on each line.
std::string pretty(const Value& value);

}  // namespace whygrad::dsl
