#pragma once

#include <optional>

#include "engine/ops/types.hpp"
#include "engine/tensor/random_bits.hpp"

// With equal seeds these draw the same numbers as TensorFlow.
namespace whygrad::ops {

// Where an op takes its bits from: by default, the run's global seed.
struct Randomness {
  std::optional<std::int64_t> seed;  // the op's own, beside the global one
  tensor::Philox* stream = nullptr;  // in place of both; the op moves it on
};

Tensor random_uniform(const Shape& shape, DType dtype = DType::float32,
                      const Randomness& from = {});  // [0, 1)
Tensor random_normal(const Shape& shape, DType dtype = DType::float32, const Randomness& from = {});
Tensor truncated_normal(const Shape& shape, DType dtype = DType::float32, const Randomness& from = {});
// In [low, high).
Tensor random_integers(const Shape& shape, std::int64_t low, std::int64_t high, DType dtype,
                       const Randomness& from = {});

// One draw for each element of `shape` and of the parameter. These two follow the distribution, not
// TensorFlow's bits.
Tensor random_gamma(const Shape& shape, const Tensor& concentration, const Randomness& from = {});
Tensor random_poisson(const Shape& shape, const Tensor& rate, DType dtype, const Randomness& from = {});

// [rows, count] classes from [rows, classes] logits.
Tensor categorical(const Tensor& logits, std::int64_t count, DType dtype = DType::int64,
                   const Randomness& from = {});
// Along the first axis. It has no gradient.
Tensor random_shuffle(const Tensor& x, const Randomness& from = {});

// `noise_shape` broadcasts to the shape of `x`.
Tensor dropout(const Tensor& x, double rate, const std::optional<Shape>& noise_shape = {},
               const Randomness& from = {});

}  // namespace whygrad::ops
