#pragma once

#include "importers/dsl/tensorflow/graphs/graph.hpp"

// TensorFlow traces without values, so only dtypes and known shapes can make an op fail there.
namespace whygrad::dsl {

// Zeros in place of `x`. Tapes still see a path through it, which decides whether a gradient is None.
Value refilled(const Tensor& x, const Shape& shape);

// A step's work in a dry run. Where the examples' contents make it fail, as an index does in a branch that
// guards against it, other contents are tried.
Value run_on_examples(Tracer& tracer, const Step& step, const Values& operands);

// Call it while handling an error that no contents cured. Throws it as a graph would raise it, or refuses if
// made-up examples may be to blame.
[[noreturn]] void rethrow_as_traced(const Tracer& tracer, const Error& error, const Values& operands,
                                    bool is_one_op);

}  // namespace whygrad::dsl
