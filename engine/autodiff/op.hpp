#pragma once

#include <functional>
#include <initializer_list>
#include <span>
#include <string_view>

#include "engine/autodiff/tensor.hpp"

// An op is one function that computes its result and hands it to `record` with its gradient rule:
//
//   Tensor exp(const Tensor& x) {
//     return record("Exp", {x}, map("Exp", Unary::exp, x.array()),
//                   [](const Backward& pass) -> Tensors { return {pass.grad() * pass.result()}; });
//   }
//
// Its name goes into engine/ops/catalog.cpp.
namespace whygrad::autodiff {

// What a gradient rule is given.
struct Backward {
  std::span<const Tensor> inputs;
  std::span<const Tensor> results;
  std::span<const Tensor> grads;  // one per result, of its shape; zeros for a result that got none
  std::span<const char> wanted;   // one per input

  const Tensor& input(std::size_t index = 0) const { return inputs[index]; }
  const Tensor& result(std::size_t index = 0) const { return results[index]; }
  const Tensor& grad(std::size_t index = 0) const { return grads[index]; }
  // A rule may skip the work for an input that is not wanted. It runs only if some input is.
  bool wants(std::size_t index) const { return wanted[index] != 0; }
};

// Gives one gradient per input, made with ops so that it can be differentiated again. An empty or missing
// one is None. It may keep the broadcast shape: the driver sums it back. Attributes are captured by value;
// tensors are not captured, but read from the Backward.
using Rule = std::function<Tensors(const Backward&)>;

// `{x, y}` or a vector, for the length of one call.
class Inputs : public std::span<const Tensor> {
 public:
  Inputs(std::initializer_list<Tensor> list) : span(list.begin(), list.size()) {}
  Inputs(const Tensors& list) : span(list) {}
  Inputs(std::span<const Tensor> list) : span(list) {}
};

// Whose elements a rule reads. Of the others a tape keeps only shape and dtype, so their memory is freed
// early.
enum class Reads : std::uint8_t { everything, inputs, results, nothing };

// `op` is TensorFlow's name for it.
Tensor record(std::string_view op, Inputs inputs, Array result, Rule rule, Reads reads = Reads::everything);
Tensors record_many(std::string_view op, Inputs inputs, std::vector<Array> results, Rule rule);

// An op that is declared to have no gradient, or whose result is not floating.
Tensor record_without_gradient(std::string_view op, Inputs inputs, Array result);

// An op that reads only the shapes and dtypes of its inputs.
Tensor record_shape_read(std::string_view op, Inputs inputs, Array result);

// An op that the registry has no entry for. The kernel is kept, to check a gradient that the model registers.
using Kernel = std::function<std::vector<Array>(const std::vector<Array>& inputs)>;
Tensors record_unregistered(std::string_view op, Inputs inputs, Kernel kernel);

// The identity, cutting the gradient in the given way unless a probe bridges it.
Tensor record_cut(std::string_view op, const Tensor& x, trace::Flow flow);

// Data from nowhere: a literal, a random draw.
Tensor constant(Array value, std::string_view op = "Const");

// Tells the Trace that the op which made `result` also read these tensors as plain numbers: an index, a
// count.
void add_operands(const Tensor& result, Inputs operands);

}  // namespace whygrad::autodiff
