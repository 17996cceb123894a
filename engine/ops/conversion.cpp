#include "engine/ops/conversion.hpp"

#include <fmt/core.h>

#include "engine/autodiff/slices.hpp"

namespace whygrad::ops {

Tensor cast(const Tensor& x, DType dtype) {
  if (x.dtype() == dtype) return x;
  return record("Cast", {x}, cast(x.array(), dtype), [](const Backward& pass) -> Tensors {
    return {autodiff::map_gradient(pass.grad(),
                                   [&](const Tensor& part) { return cast(part, pass.input().dtype()); })};
  });
}

Tensor identity(const Tensor& x) {
  return record("Identity", {x}, x.array(), [](const Backward& pass) -> Tensors { return {pass.grad()}; });
}

Tensor stop_gradient(const Tensor& x) { return record_cut("StopGradient", x, trace::Flow::stop_gradient); }

Tensor no_gradient(const Tensor& x) { return record_cut("NoGradient", x, trace::Flow::non_differentiable); }

Tensor check_numerics(const Tensor& x, std::string_view message) {
  tensor::require_floating("CheckNumerics", x.array());
  if (const tensor::Summary summary = x.array().summary(); summary.nans > 0 || summary.infinities > 0) {
    throw tensor::invalid_argument(
        fmt::format("{} : Tensor had {} values", message, summary.nans > 0 ? "NaN" : "Inf"))
        .provoked_by(tensor::Provocation::non_finite);
  }
  return record(
      "CheckNumerics", {x}, x.array(), [text = std::string(message)](const Backward& pass) -> Tensors {
        return {check_numerics(pass.grad(),
                               "Not a number (NaN) or infinity (Inf) values detected in gradient. " + text)};
      });
}

Tensor shape_of(const Tensor& x, DType dtype) {
  return record_shape_read("Shape", {x}, Array::from_integers(dtype, {x.rank()}, x.shape()));
}

Tensor size_of(const Tensor& x, DType dtype) {
  return record_shape_read("Size", {x}, Array::from_integers(dtype, {}, {x.size()}));
}

Tensor rank_of(const Tensor& x) {
  return record_shape_read("Rank", {x}, Array::from_integers(DType::int32, {}, {x.rank()}));
}

}  // namespace whygrad::ops
