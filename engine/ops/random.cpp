#include "engine/ops/random.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "engine/autodiff/context.hpp"
#include "engine/ops/core.hpp"
#include "engine/tensor/draws.hpp"
#include "engine/tensor/sampler.hpp"
#include "engine/tensor/transcendental.hpp"

namespace whygrad::ops {
namespace {

tensor::Philox reserve_stream(std::string_view op, DType dtype, std::uint64_t blocks,
                              const Randomness& from) {
  if (from.stream == nullptr) {
    const std::string kernel = fmt::format("{} {}", op, tensor::dtype_name(dtype));
    return autodiff::Context::current().seeds().reserve(kernel, from.seed, blocks);
  }
  const tensor::Philox start = *from.stream;
  from.stream->skip(blocks);
  return start;
}

std::uint64_t blocks_for(const Shape& shape) {
  return tensor::element_count(shape) * tensor::blocks_per_draw;
}

Tensor draw_floats(std::string_view op, decltype(&tensor::draw_uniform) draw, const Shape& shape, DType dtype,
                   const Randomness& from) {
  if (!tensor::is_floating(dtype)) {
    throw tensor::invalid_argument(
        fmt::format("`{}` draws floating numbers, not {}", op, tensor::dtype_name(dtype)));
  }
  return constant(draw(reserve_stream(op, dtype, blocks_for(shape), from), dtype, shape), op);
}

void require_index_dtype(std::string_view op, DType dtype) {
  if (dtype == DType::int32 || dtype == DType::int64) return;
  throw tensor::value_error(fmt::format("`{}` draws int32 or int64, not {}", op, tensor::dtype_name(dtype)));
}

// In float64.
Array draw_for_each(std::string_view op, Shape shape, const Array& parameters, const Randomness& from,
                    double (*draw)(tensor::Sampler&, double)) {
  shape.insert(shape.end(), parameters.shape().begin(), parameters.shape().end());
  auto sampler = tensor::Sampler::modern(reserve_stream(op, parameters.dtype(), 1, from).next());
  Array drawn = Array::uninitialized(DType::float64, shape);
  for (std::int64_t i = 0; i < drawn.size(); ++i) {
    const double parameter = parameters.number(i % parameters.size());
    drawn.mutable_data<double>()[i] = parameter >= 0 && parameter < 1e15 ? draw(sampler, parameter) : NAN;
  }
  return drawn;
}

// How a gamma draw moves with its concentration while its quantile stays, from the series of the distribution
// function.
double gamma_draw_slope(double concentration, double drawn) {
  if (concentration > 1e4) return (1 + drawn / concentration) / 2;  // nearly normal, and the series is long
  double slope = 0;
  double term = 1;
  double digamma = tensor::polygamma(0, concentration);
  for (double next = concentration; term > 1e-17 || next < drawn; ++next) {
    term *= drawn / next;
    digamma += 1 / next;
    if (term > 0) slope += term * (digamma - std::log(drawn));
  }
  return slope;
}

}  // namespace

Tensor random_uniform(const Shape& shape, DType dtype, const Randomness& from) {
  return draw_floats("RandomUniform", tensor::draw_uniform, shape, dtype, from);
}

Tensor random_normal(const Shape& shape, DType dtype, const Randomness& from) {
  return draw_floats("RandomStandardNormal", tensor::draw_normal, shape, dtype, from);
}

Tensor truncated_normal(const Shape& shape, DType dtype, const Randomness& from) {
  return draw_floats("TruncatedNormal", tensor::draw_truncated_normal, shape, dtype, from);
}

Tensor random_integers(const Shape& shape, std::int64_t low, std::int64_t high, DType dtype,
                       const Randomness& from) {
  constexpr std::string_view op = "RandomUniformInt";
  require_index_dtype(op, dtype);
  if (low >= high) {
    throw tensor::invalid_argument(
        fmt::format("`{}` needs minval < maxval, but got {} and {}", op, low, high));
  }
  const tensor::Philox stream = reserve_stream(op, dtype, blocks_for(shape), from);
  return constant(tensor::draw_integers(stream, dtype, shape, low, high), op);
}

Tensor random_gamma(const Shape& shape, const Tensor& concentration, const Randomness& from) {
  tensor::require_floating("RandomGamma", concentration.array());
  const Array drawn =
      draw_for_each("RandomGamma", shape, concentration.array(), from,
                    [](tensor::Sampler& sampler, double alpha) { return sampler.gamma(alpha); });
  std::vector<double> slopes = drawn.to_doubles();
  for (std::int64_t i = 0; i < drawn.size(); ++i) {
    slopes[i] = gamma_draw_slope(concentration.array().number(i % concentration.size()), slopes[i]);
  }
  // The second term is zero, and carries the gradient.
  const Tensor slope = constant(Array::from_doubles(concentration.dtype(), drawn.shape(), slopes));
  return constant(tensor::cast(drawn, concentration.dtype())) +
         slope * (concentration - constant(concentration.array()));
}

Tensor random_poisson(const Shape& shape, const Tensor& rate, DType dtype, const Randomness& from) {
  constexpr std::string_view op = "RandomPoissonV2";
  const auto draw = [](tensor::Sampler& sampler, double mean) {
    return static_cast<double>(sampler.poisson(mean));
  };
  const Array drawn = tensor::cast(draw_for_each(op, shape, rate.array(), from, draw), dtype);
  return record_unregistered(op, {rate},
                             [drawn](const std::vector<Array>&) { return std::vector{drawn}; })[0];
}

Tensor categorical(const Tensor& logits, std::int64_t count, DType dtype, const Randomness& from) {
  constexpr std::string_view op = "Multinomial";
  tensor::require_floating(op, logits.array());
  tensor::require_rank(op, logits.array(), 2);
  require_index_dtype(op, dtype);
  if (logits.extent(1) == 0) throw tensor::invalid_argument("`Multinomial` needs at least one class");
  constexpr std::uint64_t words = 2;  // on a CPU, TensorFlow draws doubles whatever the dtype
  const std::uint64_t blocks = blocks_for({logits.extent(0), count / 4 + (count % 4 > 0), 4}) * words;
  const tensor::Philox stream = reserve_stream(op, dtype, blocks, from);
  return record_without_gradient(op, {logits}, tensor::draw_classes(stream, dtype, logits.array(), count));
}

Tensor random_shuffle(const Tensor& x, const Randomness& from) {
  constexpr std::string_view op = "RandomShuffle";
  const std::int64_t rows = x.rank() == 0 ? 1 : x.extent(0);
  const tensor::Philox stream = reserve_stream(op, x.dtype(), (rows + 2) / 4, from);
  Array shuffled = Array::uninitialized(x.dtype(), x.shape());
  if (x.size() == 0) return record_without_gradient(op, {x}, shuffled);
  const std::int64_t width = x.size() / rows;
  tensor::visit_any(x.dtype(), [&]<typename T>(const T&) {
    T* target = shuffled.mutable_data<T>();
    for (const std::int64_t row : tensor::draw_permutation(stream, rows)) {
      target = std::copy_n(x.array().data<T>() + row * width, width, target);
    }
  });
  return record_without_gradient(op, {x}, shuffled);
}

Tensor dropout(const Tensor& x, double rate, const std::optional<Shape>& noise_shape,
               const Randomness& from) {
  if (!(rate >= 0 && rate < 1)) {
    throw tensor::value_error(fmt::format("the dropout rate must lie in [0, 1), but is {}", rate));
  }
  if (!tensor::is_floating(x.dtype())) {
    throw tensor::value_error(
        fmt::format("dropout needs a floating tensor, but got {}", tensor::dtype_name(x.dtype())));
  }
  if (rate == 0) {
    reserve_stream("RandomUniform", x.dtype(), 0, from);  // later draws do not depend on the rate
    return x;
  }
  const Tensor scaled = x * (1 / (1 - rate));
  const Tensor noise = random_uniform(noise_shape.value_or(x.shape()), x.dtype(), from);
  return where(greater_equal(noise, scalar_like(x, rate)), scaled, scalar_like(x, 0));
}

}  // namespace whygrad::ops
