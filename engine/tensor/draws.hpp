#pragma once

#include <vector>

#include "engine/tensor/array.hpp"
#include "engine/tensor/random_bits.hpp"

// TensorFlow's ways of turning a Philox stream into arrays, so that equal seeds give equal numbers.
namespace whygrad::tensor {

// How far TensorFlow moves a stream on for each element drawn from it.
inline constexpr std::uint64_t blocks_per_draw = 256;

// Of a floating dtype.
Array draw_uniform(Philox stream, DType dtype, const Shape& shape);  // in [0, 1)
Array draw_normal(Philox stream, DType dtype, const Shape& shape);
Array draw_truncated_normal(Philox stream, DType dtype, const Shape& shape);  // within two deviations

// In [low, high), which is not empty.
Array draw_integers(Philox stream, DType dtype, const Shape& shape, std::int64_t low, std::int64_t high);

// `count` classes for each row of the matrix `logits`.
Array draw_classes(Philox stream, DType dtype, const Array& logits, std::int64_t count);

std::vector<std::int64_t> draw_permutation(Philox stream, std::int64_t size);

}  // namespace whygrad::tensor
