#include "importers/dsl/functions/numpy_common.hpp"

#include <cmath>

namespace whygrad::dsl {

Tensor as_floats(const Tensor& x) {
  return tensor::is_floating(x.dtype()) ? x : ops::cast(x, DType::float64);
}
Tensor as_summable(const Tensor& x) {
  return tensor::is_floating(x.dtype()) ? x : ops::cast(x, DType::int64);
}
Tensor as_truths(const Tensor& x) { return ops::cast(x, DType::boolean); }

Along::Along(const Args& args, const Tensor& x)
    : array(args.has("axis") && x.rank() > 0 ? x : flattened(x)),
      axis(tensor::resolve_axis(args.function(), integer_or(args, "axis", 0), array.rank())) {}

Tensor wrapped_positions(const Tensor& positions, std::int64_t extent) {
  const Tensor wide = ops::cast(positions, DType::int64);
  if (wide.size() == 0 || wide.array().summary().min >= 0) return ops::identity(wide);
  return ops::where(ops::less(wide, ops::scalar_like(wide, 0)), wide + static_cast<double>(extent), wide);
}

Tensor with_rank_at_least(const Tensor& x, std::int64_t rank) {
  if (x.rank() >= rank) return x;
  Shape shape = x.shape();
  shape.insert(shape.begin(), rank - x.rank(), 1);
  return ops::reshape(x, shape);
}

Value nonzero_of(const Tensor& x) {
  return tuple_of(ops::unstack(ops::where(as_truths(with_rank_at_least(x, 1))), 1));
}

Tensor quantile_of(const Tensor& x, const Tensor& fractions, const ops::ReducedAxes& axes, bool keepdims) {
  const tensor::Summary range = fractions.array().summary();
  if (range.min < 0 || range.max > 1 || range.nans + range.infinities > 0) {
    throw tensor::value_error("quantiles lie in [0, 1], and percentiles in [0, 100]");
  }
  const Tensor values = as_floats(x);
  const Tensor has_nan = ops::reduce_any(ops::is_nan(values), axes, keepdims);
  const Shape kept = ops::reduce_any(ops::is_nan(values), axes, true).shape();

  // The reduced axes go first, as one.
  Axes order;
  for (const bool reduced : {true, false}) {
    for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
      if ((kept[axis] != x.shape()[axis]) == reduced) order.push_back(axis);
    }
  }
  Shape by_rank = has_nan.shape();
  by_rank.insert(by_rank.begin(), -1);
  const Tensor sorted = ops::sort(ops::reshape(ops::transpose(values, order), by_rank), 0);

  const Tensor position = ops::cast(fractions, DType::float64) * static_cast<double>(sorted.extent(0) - 1);
  const Tensor below = ops::gather(sorted, ops::cast(ops::floor(position), DType::int64));
  const Tensor above = ops::gather(sorted, ops::cast(ops::ceil(position), DType::int64));
  Shape share_shape = fractions.shape();
  share_shape.resize(below.rank(), 1);
  const Tensor share = ops::cast(ops::reshape(position - ops::floor(position), share_shape), values.dtype());
  const Tensor between = ops::where(ops::equal(below, above), below, below + (above - below) * share);
  return ops::where(has_nan, ops::scalar_like(values, NAN), between);
}

void overwrite(const Value& target, const Tensor& contents) { set_item(target, Value::ellipsis(), contents); }

}  // namespace whygrad::dsl
