#include "engine/ops/reductions.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "engine/ops/core.hpp"
#include "engine/tensor/elementwise.hpp"
#include "engine/tensor/reduce.hpp"

namespace whygrad::ops {
namespace {

using tensor::Reduction;

struct Reduced {
  Axes axes;     // resolved and sorted
  Shape kept;    // the input's shape with those axes at 1
  Shape result;  // `kept`, or without them

  Reduced(std::string_view op, const Tensor& x, const ReducedAxes& asked, bool keepdims) : kept(x.shape()) {
    for (std::int64_t axis = 0; !asked && axis < x.rank(); ++axis) axes.push_back(axis);
    for (const std::int64_t axis : asked.value_or(Axes()))
      axes.push_back(tensor::resolve_axis(op, axis, x.rank()));
    std::sort(axes.begin(), axes.end());
    if (std::adjacent_find(axes.begin(), axes.end()) != axes.end())
      throw tensor::invalid_argument(fmt::format("`{}` was given an axis twice", op));
    for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
      if (has(axis)) kept[axis] = 1;
      if (keepdims || !has(axis)) result.push_back(kept[axis]);
    }
  }

  bool has(std::int64_t axis) const { return std::binary_search(axes.begin(), axes.end(), axis); }
  Array of(Reduction reduction, const Array& x) const { return reduce(reduction, x, kept).reshaped(result); }
  // Gives a result or its gradient a shape that broadcasts against the input.
  Tensor aligned(const Tensor& y) const { return y.rank() == 0 || y.shape() == kept ? y : reshape(y, kept); }
};

// `gradient` takes the incoming gradient, aligned.
using ReductionGradient = Tensor (*)(const Tensor& grad, const Backward&, const Reduced&);

Tensor reduction_op(std::string_view op, Reduction reduction, const Tensor& x, const ReducedAxes& axes,
                    bool keepdims, ReductionGradient gradient) {
  tensor::require_numeric(op, x.array());
  const Reduced reduced(op, x, axes, keepdims);
  return record(op, {x}, reduced.of(reduction, x.array()),
                [reduced, gradient](const Backward& pass) -> Tensors {
                  return {gradient(reduced.aligned(pass.grad()), pass, reduced)};
                });
}

Tensor boolean_reduction(std::string_view op, Reduction reduction, const Tensor& x, const ReducedAxes& axes,
                         bool keepdims) {
  tensor::require_boolean(op, x.array());
  return record_without_gradient(op, {x}, Reduced(op, x, axes, keepdims).of(reduction, x.array()));
}

// Equal extremes share the gradient.
Tensor extreme_gradient(const Tensor& grad, const Backward& pass, const Reduced& reduced) {
  const Tensor is_extreme = cast(equal(pass.input(), reduced.aligned(pass.result())), grad.dtype());
  return is_extreme / reduce_sum(is_extreme, reduced.axes, true) * grad;
}

// Without dividing, so that zeros do no harm.
Tensor product_of_the_others(const Tensor& x, const Reduced& reduced) {
  if (x.size() == 0) return zeros_like(x);
  Axes order = reduced.axes;
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    if (!reduced.has(axis)) order.push_back(axis);
  }
  Axes inverse(order.size());
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) inverse[order[axis]] = axis;
  const Tensor moved = transpose(x, order);
  const Tensor columns = reshape(moved, {-1, tensor::element_count(reduced.kept)});
  const Tensor before = cumprod(columns, 0, true, false);
  return transpose(reshape(before * cumprod(columns, 0, true, true), moved.shape()), inverse);
}

Array scan_checked(std::string_view op, Reduction reduction, const Tensor& x, std::int64_t axis,
                   bool exclusive, bool reverse) {
  tensor::require_numeric(op, x.array());
  return scan(reduction, x.array(), tensor::resolve_axis(op, axis, x.rank()), exclusive, reverse);
}

}  // namespace

Tensor reduce_sum(const Tensor& x, const ReducedAxes& axes, bool keepdims) {
  return reduction_op("Sum", Reduction::sum, x, axes, keepdims,
                      [](const Tensor& grad, const Backward& pass, const Reduced&) {
                        return broadcast_to(grad, pass.input().shape());
                      });
}

Tensor reduce_mean(const Tensor& x, const ReducedAxes& axes, bool keepdims) {
  return reduction_op("Mean", Reduction::mean, x, axes, keepdims,
                      [](const Tensor& grad, const Backward& pass, const Reduced&) {
                        const std::int64_t count =
                            pass.input().size() / std::max<std::int64_t>(grad.size(), 1);
                        return broadcast_to(grad / static_cast<double>(count), pass.input().shape());
                      });
}

Tensor reduce_prod(const Tensor& x, const ReducedAxes& axes, bool keepdims) {
  return reduction_op("Prod", Reduction::product, x, axes, keepdims,
                      [](const Tensor& grad, const Backward& pass, const Reduced& reduced) {
                        return grad * product_of_the_others(pass.input(), reduced);
                      });
}

Tensor reduce_max(const Tensor& x, const ReducedAxes& axes, bool keepdims) {
  return reduction_op("Max", Reduction::max, x, axes, keepdims, extreme_gradient);
}

Tensor reduce_min(const Tensor& x, const ReducedAxes& axes, bool keepdims) {
  return reduction_op("Min", Reduction::min, x, axes, keepdims, extreme_gradient);
}

Tensor reduce_all(const Tensor& x, const ReducedAxes& axes, bool keepdims) {
  return boolean_reduction("All", Reduction::min, x, axes, keepdims);
}

Tensor reduce_any(const Tensor& x, const ReducedAxes& axes, bool keepdims) {
  return boolean_reduction("Any", Reduction::max, x, axes, keepdims);
}

// One op, where TensorFlow has several: the `stop_gradient` among them would look like a cut in the model.
Tensor reduce_logsumexp(const Tensor& x, const ReducedAxes& axes, bool keepdims) {
  using tensor::Binary;
  using tensor::Unary;
  constexpr std::string_view op = "LogSumExp";
  tensor::require_floating(op, x.array());
  const Reduced reduced(op, x, axes, keepdims);
  const Array largest = reduce(Reduction::max, x.array(), reduced.kept);
  const Array is_finite =
      map(op, tensor::Comparison::less, map(op, Unary::abs, largest), Array::scalar(x.dtype(), HUGE_VAL));
  const Array shift = select(op, is_finite, largest, Array::scalar(x.dtype(), 0));
  const Array sum =
      reduce(Reduction::sum, map(op, Unary::exp, map(op, Binary::subtract, x.array(), shift)), reduced.kept);
  return record(op, {x}, map(op, Binary::add, map(op, Unary::log, sum), shift).reshaped(reduced.result),
                [reduced, shift](const Backward& pass) -> Tensors {
                  const Tensor weights = exp(pass.input() - constant(shift));
                  return {reduced.aligned(pass.grad()) / reduce_sum(weights, reduced.axes, true) * weights};
                });
}

Tensor reduce_variance(const Tensor& x, const ReducedAxes& axes, bool keepdims) {
  if (!tensor::is_floating(x.dtype()))
    throw tensor::type_error(
        fmt::format("a variance needs a floating-point tensor, got {}", tensor::dtype_name(x.dtype())));
  return reduce_mean(square(x - reduce_mean(x, axes, true)), axes, keepdims);
}

Tensor reduce_std(const Tensor& x, const ReducedAxes& axes, bool keepdims) {
  return sqrt(reduce_variance(x, axes, keepdims));
}

Tensor count_nonzero(const Tensor& x, const ReducedAxes& axes, bool keepdims) {
  return reduce_sum(cast(not_equal(x, zeros({}, x.dtype())), DType::int64), axes, keepdims);
}

// As in TensorFlow, the gradient of the 2-norm at zero is NaN.
Tensor norm(const Tensor& x, double order, const ReducedAxes& axes, bool keepdims) {
  if (!(order > 0))
    throw tensor::value_error(fmt::format("the order of a norm must be positive, got {}", order));
  if (order == 2) return sqrt(reduce_sum(square(x), axes, keepdims));
  if (order == 1) return reduce_sum(abs(x), axes, keepdims);
  if (std::isinf(order)) return reduce_max(abs(x), axes, keepdims);
  return pow(reduce_sum(pow(abs(x), order), axes, keepdims), 1 / order);
}

Tensor cumsum(const Tensor& x, std::int64_t axis, bool exclusive, bool reverse) {
  return record(
      "Cumsum", {x}, scan_checked("Cumsum", Reduction::sum, x, axis, exclusive, reverse),
      [=](const Backward& pass) -> Tensors { return {cumsum(pass.grad(), axis, exclusive, !reverse)}; });
}

// As in TensorFlow, an element that is 0 gets no gradient.
Tensor cumprod(const Tensor& x, std::int64_t axis, bool exclusive, bool reverse) {
  return record(
      "Cumprod", {x}, scan_checked("Cumprod", Reduction::product, x, axis, exclusive, reverse),
      [=](const Backward& pass) -> Tensors {
        return {divide_no_nan(cumsum(pass.result() * pass.grad(), axis, exclusive, !reverse), pass.input())};
      });
}

}  // namespace whygrad::ops
