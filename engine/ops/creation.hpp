#pragma once

#include <optional>

#include "engine/ops/types.hpp"

namespace whygrad::ops {

Tensor scalar(double value, DType dtype = DType::float32);
Tensor scalar_like(const Tensor& x, double value);
Tensor zeros(const Shape& shape, DType dtype = DType::float32);
Tensor ones(const Shape& shape, DType dtype = DType::float32);
Tensor zeros_like(const Tensor& x, std::optional<DType> dtype = {});
Tensor ones_like(const Tensor& x, std::optional<DType> dtype = {});
Tensor fill(const Shape& shape, const Tensor& value);
Tensor eye(std::int64_t rows, std::int64_t columns, DType dtype = DType::float32);

// Scalars of one dtype.
Tensor range(const Tensor& start, const Tensor& limit, const Tensor& delta);
Tensor linspace(const Tensor& start, const Tensor& stop, std::int64_t count, std::int64_t axis = 0);

Tensor one_hot(const Tensor& indices, std::int64_t depth, DType dtype = DType::float32);
Tensor one_hot(const Tensor& indices, std::int64_t depth, const Tensor& on, const Tensor& off,
               std::int64_t axis = -1);

}  // namespace whygrad::ops
