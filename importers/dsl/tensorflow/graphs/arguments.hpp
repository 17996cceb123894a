#pragma once

#include "importers/dsl/tensorflow/graphs/graphs.hpp"

// How the arguments of a call become those of a graph. The results are packed: see `packed_arguments`.
namespace whygrad::dsl {

struct TypedArguments {
  Value values;  // spelt alike however the call spelt them, with arrays as tensors
  Value types;
};

TypedArguments typed_arguments(const Value& function, const CompileOptions& options, Arguments arguments);

// A concrete function may be called without the Python values that it was traced for.
Value arguments_of_concrete(const Value& function, const Value& types, Arguments arguments);

}  // namespace whygrad::dsl
