#pragma once

#include "importers/dsl/functions/common.hpp"
#include "importers/dsl/tensors/array_view.hpp"

// What the NumPy tables share.
namespace whygrad::dsl {

// Integers and booleans become float64.
Tensor as_floats(const Tensor& x);
// Integers and booleans become int64, as for a sum.
Tensor as_summable(const Tensor& x);
// Anything that is not zero is true.
Tensor as_truths(const Tensor& x);

// An array with the axis that a function works along: all of it, flattened, if `axis` is None.
struct Along {
  Along(const Args& args, const Tensor& x);

  Tensor array;
  std::int64_t axis = 0;  // not negative
};

// Counts negative positions from the end.
Tensor wrapped_positions(const Tensor& positions, std::int64_t extent);
// Adds leading axes of extent one.
Tensor with_rank_at_least(const Tensor& x, std::int64_t rank);
// The coordinates of the nonzero elements, one vector per axis.
Value nonzero_of(const Tensor& x);
// Interpolates linearly between order statistics. The axes of `fractions` come first in the result.
Tensor quantile_of(const Tensor& x, const Tensor& fractions, const ops::ReducedAxes& axes, bool keepdims);

// `rearrange(x, settings...)` as a view of the first argument.
template <Sharing sharing = Sharing::always, typename Function, typename... Settings>
Value view_of(const Args& args, Function rearrange, Settings... settings) {
  return array_view(
      args[0], [=](const Tensor& x) { return rearrange(x, settings...); }, sharing);
}

// Changes the array that `target` refers to.
void overwrite(const Value& target, const Tensor& contents);

}  // namespace whygrad::dsl
