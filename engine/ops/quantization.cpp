#include "engine/ops/quantization.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "engine/ops/core.hpp"

namespace whygrad::ops {
namespace {

// In float32, since the rounding decides between levels.
struct QuantizationGrid {
  float low = 0;
  float high = 0;
  float step = 0;

  QuantizationGrid(float wanted_low, float wanted_high, float intervals)
      : step((wanted_high - wanted_low) / intervals) {
    const float zero_level = std::round(std::clamp(-wanted_low / step, 0.0F, intervals));
    low = -zero_level * step;
    high = (intervals - zero_level) * step;
  }

  float nearest(float x) const {
    return std::floor((std::clamp(x, low, high) - low) / step + 0.5F) * step + low;
  }
};

}  // namespace

Tensor fake_quantize(const Tensor& x, const Tensor& low, const Tensor& high, std::int64_t bits,
                     bool narrow_range) {
  constexpr std::string_view op = "FakeQuantWithMinMaxVars";
  tensor::require_floating(op, x.array());
  for (const Tensor& bound : {low, high}) {
    tensor::require_same_dtype(op, x.array(), bound.array());
    tensor::require_rank(op, bound.array(), 0);
  }
  const auto from = static_cast<float>(low.array().number());
  const auto to = static_cast<float>(high.array().number());
  if (bits < 2 || bits > 16 || !(from < to)) {
    throw tensor::invalid_argument(
        fmt::format("`{}` needs 2 to 16 bits and min < max, but got {} bits, {} and {}", op, bits, from, to));
  }
  const QuantizationGrid grid(from, to, static_cast<float>((1 << bits) - (narrow_range ? 2 : 1)));
  std::vector<double> values = x.array().to_doubles();
  for (double& value : values) value = grid.nearest(static_cast<float>(value));
  return record(op, {x, low, high}, Array::from_doubles(x.dtype(), x.shape(), values),
                [grid](const Backward& pass) -> Tensors {
                  const Tensor zero = scalar_like(pass.grad(), 0);
                  const Tensor below = less(pass.input(), scalar_like(zero, grid.low));
                  const Tensor above = greater(pass.input(), scalar_like(zero, grid.high));
                  return {where(logical_or(below, above), zero, pass.grad()), where(below, pass.grad(), zero),
                          where(above, pass.grad(), zero)};
                });
}

}  // namespace whygrad::ops
