#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace whygrad::analysis {

// What an op does to a gradient, as far as any rule cares.
enum class OpKind : std::uint8_t {
  other,
  move,       // copies, casts and views: the same elements
  slice,      // some of the same elements
  collect,    // stack, concat
  broadcast,  // tile, expand
  negate,
  add,
  subtract,
  reduce,  // sum, mean
  multiply,
  divide,
  product,  // with a matrix or a kernel
  select,   // by a mask or an index
  fill,     // plants a given number
  compare,
  rank,  // argmax and its like: positions as integers
  round,
  sign,
  rectify,  // flat below zero
  clip,     // flat beyond a bound
  squash,   // sigmoid, tanh: flat far from zero
  softmax,
  normalise,  // takes out the scale, and perhaps the mean, along some axes
  root,
  power,
  norm,
  logarithm,
  exponential,
  arc,  // asin, acos, atanh: infinitely steep at -1 and 1
};

// One spelling for `AddV2`, `add_`, `__radd__` and `aten::add`.
std::string plain_op_name(std::string_view op);

OpKind classify_op(std::string_view op);

}  // namespace whygrad::analysis
