#pragma once

#include "importers/dsl/runtime/value.hpp"

namespace whygrad::dsl {

// A container that is neither a list nor a tuple, yet converts to a tensor or an array as they do.
class ListLike : public Object {};

}  // namespace whygrad::dsl
