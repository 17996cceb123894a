#include "engine/ops/batch_norm.hpp"

#include <numeric>

#include "engine/ops/core.hpp"
#include "engine/tensor/batch_norm.hpp"

namespace whygrad::ops {
namespace {

// The gradient of x is scale * inverse_deviation * residual(incoming), and `residual` is its own adjoint.
Tensors batch_norm_second_order(const Backward& pass, double epsilon) {
  const Tensor& incoming = pass.input(0);
  const Tensor& x = pass.input(1);
  Axes batch_axes(x.rank() - 1);
  std::iota(batch_axes.begin(), batch_axes.end(), 0);
  const auto mean = [&](const Tensor& values) { return reduce_mean(values, batch_axes); };
  const Tensor centered = x - mean(x);
  const Tensor inverse_deviation = rsqrt(mean(square(centered)) + epsilon);
  const Tensor normalized = centered * inverse_deviation;
  const auto residual = [&](const Tensor& values) {
    return values - mean(values) - normalized * mean(values * normalized);
  };

  const Tensor factor = pass.input(2) * inverse_deviation;
  const Tensor of_incoming = residual(incoming);
  const Tensor of_grad = residual(pass.grad());
  const Tensor curvature = normalized * mean(pass.grad() * of_incoming) +
                           of_grad * mean(incoming * normalized) +
                           of_incoming * mean(pass.grad() * normalized);
  return {factor * of_grad + pass.grad(1) * normalized + pass.grad(2),
          inverse_deviation * (pass.grad(1) * of_incoming - factor * curvature),
          inverse_deviation * pass.grad() * of_incoming};
}

Tensors batch_norm_first_order(const Backward& pass, double epsilon) {
  return record_many("FusedBatchNormGradV3", {pass.grad(), pass.input(0), pass.input(1)},
                     tensor::batch_norm_gradients(pass.grad().array(), pass.input(0).array(),
                                                  pass.input(1).array(), epsilon),
                     [epsilon](const Backward& second) { return batch_norm_second_order(second, epsilon); });
}

}  // namespace

NormalizedBatch fused_batch_norm(const Tensor& x, const Tensor& scale, const Tensor& offset, double epsilon) {
  constexpr std::string_view op = "FusedBatchNormV3";
  tensor::require_floating(op, x.array());
  tensor::require_min_rank(op, x.array(), 2);
  for (const Tensor& parameter : {scale, offset}) {
    tensor::require_same_dtype(op, x.array(), parameter.array());
    if (parameter.shape() == Shape{x.extent(-1)}) continue;
    throw tensor::invalid_argument("`FusedBatchNormV3`: a scale or offset of shape " +
                                   tensor::describe(parameter.shape()) + " does not fit an input of shape " +
                                   tensor::describe(x.shape()));
  }
  const std::vector<Array> made = tensor::batch_norm(x.array(), scale.array(), offset.array(), epsilon);
  return {record(
              op, {x, scale, offset}, made[0],
              [epsilon](const Backward& pass) { return batch_norm_first_order(pass, epsilon); },
              autodiff::Reads::inputs),
          made[1], made[2]};
}

}  // namespace whygrad::ops
