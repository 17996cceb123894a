#pragma once

#include <vector>

#include "engine/autodiff/context.hpp"
#include "engine/autodiff/tape.hpp"
#include "engine/ops/catalog.hpp"
#include "engine/ops/core.hpp"
#include "tests/support/thrown.hpp"

namespace whygrad::testing {

using autodiff::Tensor;
using autodiff::Tensors;
using tensor::Axes;
using tensor::DType;
using tensor::Shape;
using Numbers = std::vector<double>;

// A fixture within which ops can run.
struct EngineRun {
  explicit EngineRun(autodiff::RunOptions options = {})
      : context(trace, ops::standard_registry(), std::move(options)) {}

  const trace::Node& producer(const Tensor& x) const { return trace.producer(x.id()); }
  const trace::Query& last_query() const {
    return trace.queries[trace.queries.ids()[trace.queries.size() - 1]];
  }

  trace::Trace trace;
  autodiff::Context context;
};

inline Tensor tensor_of(const Shape& shape, const Numbers& elements, DType dtype = DType::float32) {
  return autodiff::constant(tensor::Array::from_doubles(dtype, shape, elements));
}

inline Tensor floats(const Numbers& elements) { return tensor_of({std::ssize(elements)}, elements); }
inline Tensor integers(const Shape& shape, const Numbers& elements) {
  return tensor_of(shape, elements, DType::int32);
}

// Empty for None.
inline Numbers numbers(const Tensor& x) { return x ? x.array().to_doubles() : Numbers(); }

// Of the sum of `function(x)`.
template <typename Function>
Tensor gradient_at(const Tensor& x, Function function) {
  autodiff::Tape tape;
  tape.begin();
  tape.watch(x);
  return tape.gradient({{function(x)}, {x}}).front();
}

}  // namespace whygrad::testing
