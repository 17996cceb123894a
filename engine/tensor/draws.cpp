#include "engine/tensor/draws.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>

namespace whygrad::tensor {
namespace {

// The low bits of one word, or two, as the fraction of a number.
template <typename T>
T draw_fraction(Philox& stream) {
  if constexpr (std::is_same_v<T, float>) {
    return static_cast<float>(stream.next() & 0x7fffffU) * 0x1p-23F;
  } else {
    const std::uint64_t high = stream.next() & 0xfffffU;
    return static_cast<double>(high << 32 | stream.next()) * 0x1p-52;
  }
}

// Box and Muller's method.
template <typename T>
std::array<T, 2> draw_normal_pair(Philox& stream) {
  const T radius = std::sqrt(-2 * std::log(std::max(draw_fraction<T>(stream), T{1e-7})));
  const auto angle = static_cast<T>(2 * std::numbers::pi * draw_fraction<T>(stream));
  return {std::sin(angle) * radius, std::cos(angle) * radius};
}

template <typename T>
void fill_normal(Philox stream, T* values, std::int64_t count, T bound) {
  for (std::int64_t filled = 0; filled < count;) {
    for (const T value : draw_normal_pair<T>(stream)) {
      if (std::abs(value) < bound && filled < count) values[filled++] = value;
    }
  }
}

}  // namespace

Array draw_uniform(Philox stream, DType dtype, const Shape& shape) {
  Array result = Array::uninitialized(dtype, shape);
  if (dtype == DType::float64) {
    std::generate_n(result.mutable_data<double>(), result.size(),
                    [&] { return draw_fraction<double>(stream); });
    return result;
  }
  const auto step = static_cast<float>(epsilon(dtype));
  const auto fraction_bits = static_cast<std::uint32_t>(std::lround(1 / step)) - 1;
  std::array<std::uint32_t, 1024> buffer;
  for (std::int64_t done = 0; done < result.size(); done += std::ssize(buffer)) {
    const std::span words(buffer.data(), std::min(std::ssize(buffer), result.size() - done));
    stream.fill(words);
    std::transform(words.begin(), words.end(), result.mutable_data<float>() + done,
                   [=](std::uint32_t word) { return static_cast<float>(word & fraction_bits) * step; });
  }
  return result;
}

Array draw_normal(Philox stream, DType dtype, const Shape& shape) {
  Array result = Array::uninitialized(dtype, shape);
  visit_floating(dtype, [&]<typename T>(T) {
    fill_normal(stream, result.mutable_data<T>(), result.size(), std::numeric_limits<T>::infinity());
  });
  return narrowed(std::move(result));
}

Array draw_truncated_normal(Philox stream, DType dtype, const Shape& shape) {
  Array result = Array::uninitialized(dtype, shape);
  visit_floating(dtype, [&]<typename T>(T) {
    // Each group of outputs has its own stretch of the stream, since rejections use an unknown share of it.
    constexpr std::int64_t group = 16 / sizeof(T);
    for (std::int64_t first = 0; first < result.size(); first += group) {
      fill_normal(stream, result.mutable_data<T>() + first, std::min(group, result.size() - first), T{2});
      stream.skip(group * blocks_per_draw / 4);
    }
  });
  return narrowed(std::move(result));
}

Array draw_integers(Philox stream, DType dtype, const Shape& shape, std::int64_t low, std::int64_t high) {
  Array result = Array::uninitialized(dtype, shape);
  const std::uint64_t span = static_cast<std::uint64_t>(high) - static_cast<std::uint64_t>(low);
  std::generate_n(result.mutable_data<std::int64_t>(), result.size(), [&] {
    std::uint64_t bits = stream.next();
    if (dtype == DType::int64) bits |= std::uint64_t{stream.next()} << 32;
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(low) + bits % span);
  });
  return narrowed(std::move(result));
}

Array draw_classes(Philox stream, DType dtype, const Array& logits, std::int64_t count) {
  const std::int64_t classes = logits.shape()[1];
  Array result = Array::uninitialized(dtype, {logits.shape()[0], count});
  std::vector<double> running = logits.to_doubles();
  for (std::int64_t row = 0; row < logits.shape()[0]; ++row) {
    const auto first = running.begin() + row * classes;
    const auto last = first + classes;
    std::replace_if(
        first, last, [](double logit) { return !std::isfinite(logit); },
        std::numeric_limits<double>::lowest());
    const double largest = *std::max_element(first, last);
    std::transform(first, last, first, [&](double logit) { return std::exp(logit - largest); });
    std::partial_sum(first, last, first);
    std::generate_n(result.mutable_data<std::int64_t>() + row * count, count, [&] {
      return std::upper_bound(first, last - 1, draw_fraction<double>(stream) * *(last - 1)) - first;
    });
  }
  return result;
}

std::vector<std::int64_t> draw_permutation(Philox stream, std::int64_t size) {
  std::vector<std::int64_t> order(size);
  std::iota(order.begin(), order.end(), 0);
  for (std::int64_t i = 0; i + 1 < size; ++i) std::swap(order[i], order[i + stream.next() % (size - i)]);
  return order;
}

}  // namespace whygrad::tensor
