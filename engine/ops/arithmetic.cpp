#include "engine/ops/arithmetic.hpp"

#include <fmt/core.h>

#include "engine/autodiff/primitives.hpp"
#include "engine/autodiff/slices.hpp"
#include "engine/ops/core.hpp"
#include "engine/ops/elementwise.hpp"

namespace whygrad::ops {
namespace {

Tensor only_where(const Tensor& condition, const Tensor& grad) {
  return where(condition, grad, scalar_like(grad, 0));
}
Tensor except_where(const Tensor& condition, const Tensor& grad) {
  return where(condition, scalar_like(grad, 0), grad);
}

Tensor ones_unless_zero(const Tensor& x) { return cast(not_equal(x, scalar_like(x, 0)), x.dtype()); }

// The slope in the exponent counts as 0 where the base is not positive.
Tensor log_where_positive(const Tensor& x) {
  return log(where(greater(x, scalar_like(x, 0)), x, scalar_like(x, 1)));
}

}  // namespace

Tensor add(const Tensor& x, const Tensor& y) { return autodiff::primitives::add("AddV2", x, y); }

Tensor negative(const Tensor& x) { return autodiff::primitives::negate(x); }

Tensor subtract(const Tensor& x, const Tensor& y) {
  return binary_op(
      "Sub", Binary::subtract, x, y,
      [](const Operands& at) {
        autodiff::SliceNotes::forget(at.grad);
        return at.grad;
      },
      [](const Operands& at) {
        autodiff::SliceNotes::forget(at.grad);
        return -at.grad;
      });
}

Tensor multiply(const Tensor& x, const Tensor& y) {
  return binary_op(
      "Mul", Binary::multiply, x, y, [](const Operands& at) { return at.grad * at.y; },
      [](const Operands& at) { return at.grad * at.x; });
}

Tensor divide(const Tensor& x, const Tensor& y) {
  if (x.dtype() == y.dtype() && tensor::is_integer(x.dtype())) {
    const DType dtype = x.dtype() < DType::int32 ? DType::float32 : DType::float64;
    const Tensor numerator = cast(x, dtype);
    return divide(numerator, cast(y, dtype));
  }
  return binary_op(
      "RealDiv", Binary::divide, x, y, [](const Operands& at) { return at.grad / at.y; },
      [](const Operands& at) { return at.grad * (-at.result / at.y); });
}

Tensor floor_divide(const Tensor& x, const Tensor& y) {
  return record_without_gradient("FloorDiv", {x, y},
                                 map("FloorDiv", Binary::floor_divide, x.array(), y.array()));
}

Tensor floor_mod(const Tensor& x, const Tensor& y) {
  return binary_op(
      "FloorMod", Binary::floor_mod, x, y, [](const Operands& at) { return at.grad; },
      [](const Operands& at) { return at.grad * -floor_divide(at.x, at.y); });
}

// Unlike `sqrt`, this turns an incoming 0 into NaN where the slope is infinite.
Tensor pow(const Tensor& x, const Tensor& y) {
  return binary_op(
      "Pow", Binary::pow, x, y, [](const Operands& at) { return at.grad * at.y * pow(at.x, at.y - 1); },
      [](const Operands& at) { return at.grad * at.result * log_where_positive(at.x); });
}

Tensor pow(const Tensor& x, double y) { return pow(x, scalar_like(x, y)); }

Tensor add_n(const Tensors& terms) {
  if (terms.empty()) throw tensor::value_error("`AddN` needs at least one tensor");
  Array sum = terms.front().array();
  for (std::size_t i = 1; i < terms.size(); ++i) {
    if (terms[i].shape() != sum.shape()) {
      throw tensor::invalid_argument(fmt::format("`AddN` needs inputs of one shape, got {} and {}",
                                                 tensor::describe(sum.shape()),
                                                 tensor::describe(terms[i].shape())));
    }
    sum = map("AddN", Binary::add, sum, terms[i].array());
  }
  return record("AddN", terms, sum,
                [](const Backward& pass) { return Tensors(pass.inputs.size(), pass.grad()); });
}

// At a tie the first input gets the gradient, so a clipped value still gets it on either bound.
Tensor maximum(const Tensor& x, const Tensor& y) {
  return binary_op(
      "Maximum", Binary::maximum, x, y,
      [](const Operands& at) { return only_where(greater_equal(at.x, at.y), at.grad); },
      [](const Operands& at) { return except_where(greater_equal(at.x, at.y), at.grad); });
}

Tensor minimum(const Tensor& x, const Tensor& y) {
  return binary_op(
      "Minimum", Binary::minimum, x, y,
      [](const Operands& at) { return only_where(less_equal(at.x, at.y), at.grad); },
      [](const Operands& at) { return except_where(less_equal(at.x, at.y), at.grad); });
}

Tensor maximum(const Tensor& x, double y) { return maximum(x, scalar_like(x, y)); }
Tensor minimum(const Tensor& x, double y) { return minimum(x, scalar_like(x, y)); }

Tensor clip_by_value(const Tensor& x, const Tensor& low, const Tensor& high) {
  return maximum(minimum(x, high), low);
}

Tensor squared_difference(const Tensor& x, const Tensor& y) {
  return binary_op(
      "SquaredDifference", Binary::squared_difference, x, y,
      [](const Operands& at) { return 2 * at.grad * (at.x - at.y); },
      [](const Operands& at) { return 2 * at.grad * (at.y - at.x); });
}

Tensor divide_no_nan(const Tensor& x, const Tensor& y) {
  return binary_op(
      "DivNoNan", Binary::divide_no_nan, x, y,
      [](const Operands& at) { return divide_no_nan(at.grad, at.y); },
      [](const Operands& at) { return at.grad * divide_no_nan(-at.result, at.y); });
}

Tensor multiply_no_nan(const Tensor& x, const Tensor& y) {
  return binary_op(
      "MulNoNan", Binary::multiply_no_nan, x, y,
      [](const Operands& at) { return multiply_no_nan(at.grad, at.y); },
      [](const Operands& at) { return multiply_no_nan(at.x, at.grad); });
}

// These three are 0 where `x` is, and so are both their gradients.
Tensor xlogy(const Tensor& x, const Tensor& y) {
  return binary_op(
      "Xlogy", Binary::xlogy, x, y,
      [](const Operands& at) { return at.grad * xlogy(ones_unless_zero(at.x), at.y); },
      [](const Operands& at) { return at.grad * xdivy(at.x, at.y); });
}

Tensor xlog1py(const Tensor& x, const Tensor& y) {
  return binary_op(
      "Xlog1py", Binary::xlog1py, x, y,
      [](const Operands& at) { return at.grad * xlog1py(ones_unless_zero(at.x), at.y); },
      [](const Operands& at) { return at.grad * xdivy(at.x, at.y + 1); });
}

Tensor xdivy(const Tensor& x, const Tensor& y) {
  return binary_op(
      "Xdivy", Binary::xdivy, x, y,
      [](const Operands& at) { return at.grad * xdivy(ones_unless_zero(at.x), at.y); },
      [](const Operands& at) { return at.grad * xdivy(-at.x, square(at.y)); });
}

Tensor atan2(const Tensor& y, const Tensor& x) {
  // `at.x` is the first input, which is `y`.
  return binary_op(
      "Atan2", Binary::atan2, y, x,
      [](const Operands& at) { return at.y * (at.grad / (square(at.x) + square(at.y))); },
      [](const Operands& at) { return -at.x * (at.grad / (square(at.x) + square(at.y))); });
}

}  // namespace whygrad::ops

namespace whygrad::autodiff {

Tensor operator-(const Tensor& x) { return ops::negative(x); }
Tensor operator+(const Tensor& x, const Tensor& y) { return ops::add(x, y); }
Tensor operator-(const Tensor& x, const Tensor& y) { return ops::subtract(x, y); }
Tensor operator*(const Tensor& x, const Tensor& y) { return ops::multiply(x, y); }
Tensor operator/(const Tensor& x, const Tensor& y) { return ops::divide(x, y); }
Tensor operator+(const Tensor& x, double y) { return x + ops::scalar_like(x, y); }
Tensor operator-(const Tensor& x, double y) { return x - ops::scalar_like(x, y); }
Tensor operator*(const Tensor& x, double y) { return x * ops::scalar_like(x, y); }
Tensor operator/(const Tensor& x, double y) { return x / ops::scalar_like(x, y); }
Tensor operator+(double x, const Tensor& y) { return ops::scalar_like(y, x) + y; }
Tensor operator-(double x, const Tensor& y) { return ops::scalar_like(y, x) - y; }
Tensor operator*(double x, const Tensor& y) { return ops::scalar_like(y, x) * y; }
Tensor operator/(double x, const Tensor& y) { return ops::scalar_like(y, x) / y; }

}  // namespace whygrad::autodiff
