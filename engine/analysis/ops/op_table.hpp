#pragma once

#include <bitset>
#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>

#include "engine/trace/run.hpp"

// What rules know of an op, in any framework. The rows are in op_table.txt.
namespace whygrad::analysis {

// Which function an op computes, for the rules that follow a formula or word a cause. Prefer a Property.
enum class Operation : std::uint8_t {
  unknown,  // it has no row, or a gradient of its own: nothing may be said of it
  other,    // its properties say all
  identity,
  copy,
  cast,     // to another dtype or device
  convert,  // between a tensor and an array or a number
  stop_gradient,
  reshape,
  transpose,
  broadcast,
  concatenate,
  slice,
  gather,
  where,
  dropout,
  scatter,
  pad,
  fill,
  one_hot,
  add,
  subtract,
  negate,
  multiply,
  divide,
  reciprocal,  // also a Python number divided by a tensor
  power,       // PyTorch's `x ** 2` too; the exponent is not recorded
  square,
  squared_difference,
  root,  // `sqrt`, `rsqrt`
  abs,
  exp,
  log,
  log1p,
  xlogy,
  logit,
  arc,  // `asin`, `acos`, `atanh`: infinitely steep at -1 and 1
  replace_non_finite,
  compare,
  logic,
  round,
  sign,
  relu,
  clip,
  maximum,  // elementwise, as is `minimum`
  minimum,
  softplus,
  sigmoid,
  log_sigmoid,
  tanh,
  softmax,
  log_softmax,
  sum,
  mean,
  extreme,  // the greatest or least element along some axes
  logsumexp,
  norm,
  deviation,
  variance,
  matmul,
  convolution,
  attention,
  recurrence,
  batch_norm,
  loss,
  ctc_loss,
  factorize,  // inverses, determinants and solvers, which need a regular matrix
  eigenvectors,
};

// "Linear" allows for a constant term: the slope is the same whatever the operand's value.
enum class Property : std::uint8_t {
  linear,            // in all floating operands together: sums, and whatever only moves or selects
  multilinear,       // in each operand while the others are fixed: products
  linear_in_first,   // quotients
  reflected,         // the operands are swapped: `rsub(x)` is `number - x`
  elementwise,       // after broadcasting
  moves,             // the result has the same elements: copies, casts, views
  repeats,           // the same elements, several times
  joins,             // the elements of several inputs
  selects,           // some elements, by position, index or mask; the others get a gradient of 0
  selects_by_value,  // `max`, `topk`, pooling
  plants,            // may put a given number into the result
  aliases,           // the result may share its first input's memory
  reads_shape,       // and no element
  random,
  reduces,
  averages,        // may divide by a number of elements, so that none give NaN
  contracts,       // sums products with a matrix or a kernel
  adds_bias,       // may take a bias as one more operand
  gated,           // a recurrence with gates that keep its gradient alive
  activation,      // a non-linearity made to stand between layers
  rectifies,       // about linear far above 0, and flat or flatter below
  flat_somewhere,  // the slope is exactly 0 over a part of the domain
  saturates,       // the slope tends to 0 on one side or both
  steps,           // piecewise constant
  positions,       // a result holds indices
  overflows,       // at moderate inputs, as an exponential does
  scale_invariant,
  shift_invariant,  // along the axes that it works on
};

struct OpInfo {
  Operation operation = Operation::unknown;
  std::bitset<64> properties;
  // Bounds of the result.
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
  // The operand in which the slope can be infinite or undefined. PyTorch's Python numbers are no inputs of a
  // node, so `x / 2` lacks it.
  std::optional<std::size_t> singular_operand;

  bool known() const { return operation != Operation::unknown; }
  // Any of them.
  template <typename... Operations>
  bool is(Operations... any) const {
    return ((operation == any) || ...);
  }
  // Any of them.
  template <typename... Properties>
  bool has(Properties... any) const {
    return (has_property(any) || ...);
  }
  // While the other operands are fixed.
  bool linear_in(std::size_t operand) const {
    return has(Property::linear, Property::multilinear) || (operand == 0 && has(Property::linear_in_first));
  }
  // Each element of the result is an element of an input, or a given number.
  bool only_routes() const {
    return has(Property::moves, Property::repeats, Property::joins, Property::plants) ||
           (has(Property::selects) && !has(Property::reduces));
  }
  bool bounded() const { return low > OpInfo{}.low && high < OpInfo{}.high; }

 private:
  bool has_property(Property property) const { return properties[static_cast<std::size_t>(property)]; }
};

// For a node, ask `TraceIndex::op`. A few names mean another op when they are given one or two tensors.
const OpInfo& op_info(trace::Dialect dialect, std::string_view op, std::size_t inputs = 0);

// Of a node's `call` that runs outside the framework: `np.mean`, `math.sqrt`, `float`, `.item`.
const OpInfo& host_call_info(std::string_view call);

}  // namespace whygrad::analysis
