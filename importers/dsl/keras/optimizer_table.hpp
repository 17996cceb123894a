#pragma once

#include "importers/dsl/keras/training/optimizer.hpp"
#include "importers/dsl/runtime/args.hpp"

namespace whygrad::dsl {

// From a name in any letter case, with the default settings.
Value optimizer_named(const Args& args, const std::string& name);
// Null if the value is no optimizer.
keras::Optimizer* optimizer_in(const Value& value);

}  // namespace whygrad::dsl
