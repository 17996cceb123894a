#include "engine/ops/diagonals.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "engine/ops/core.hpp"
#include "engine/tensor/elementwise.hpp"
#include "engine/tensor/movement.hpp"

namespace whygrad::ops {
namespace {

tensor::Window diagonal_window(const Shape& shape, std::int64_t offset) {
  const std::int64_t rows = shape[shape.size() - 2];
  const std::int64_t columns = shape.back();
  offset = std::clamp(offset, -rows, columns);
  tensor::Window window = tensor::Window::whole(shape);
  window.shape.pop_back();
  window.strides.pop_back();
  window.shape.back() = offset >= 0 ? std::min(rows, columns - offset) : std::min(rows + offset, columns);
  window.strides.back() = columns + 1;
  window.offset = offset >= 0 ? offset : -offset * columns;
  return window;
}

Tensor spread_on_diagonal(const Tensor& diagonal, const Shape& shape, std::int64_t offset) {
  Array result = Array::zeros(diagonal.dtype(), shape);
  tensor::write_window(result, diagonal_window(shape, offset), diagonal.array());
  return record("MatrixDiagV3", {diagonal}, result, [offset](const Backward& pass) -> Tensors {
    return {matrix_diag_part(pass.grad(), offset)};
  });
}

}  // namespace

Tensor matrix_diag(const Tensor& diagonal, std::int64_t offset) {
  tensor::require_min_rank("MatrixDiagV3", diagonal.array(), 1);
  constexpr std::int64_t far = std::int64_t{1} << 40;
  Shape shape = diagonal.shape();
  shape.back() += std::abs(std::clamp(offset, -far, far));
  shape.push_back(shape.back());
  return spread_on_diagonal(diagonal, shape, offset);
}

Tensor matrix_diag_part(const Tensor& x, std::int64_t offset) {
  tensor::require_min_rank("MatrixDiagPartV3", x.array(), 2);
  return record("MatrixDiagPartV3", {x}, tensor::read_window(x.array(), diagonal_window(x.shape(), offset)),
                [offset](const Backward& pass) -> Tensors {
                  return {spread_on_diagonal(pass.grad(), pass.input().shape(), offset)};
                });
}

Tensor matrix_set_diag(const Tensor& x, const Tensor& diagonal, std::int64_t offset) {
  constexpr std::string_view op = "MatrixSetDiagV3";
  tensor::require_min_rank(op, x.array(), 2);
  tensor::require_same_dtype(op, x.array(), diagonal.array());
  const tensor::Window window = diagonal_window(x.shape(), offset);
  if (window.shape != diagonal.shape()) {
    throw tensor::invalid_argument(fmt::format("`{}` cannot put a diagonal of shape {} into shape {}", op,
                                               tensor::describe(diagonal.shape()),
                                               tensor::describe(x.shape())));
  }
  Array result = x.array().clone();
  tensor::write_window(result, window, diagonal.array());
  return record(op, {x, diagonal}, result, [offset](const Backward& pass) -> Tensors {
    return {matrix_set_diag(pass.grad(), zeros_like(pass.input(1)), offset),
            matrix_diag_part(pass.grad(), offset)};
  });
}

Tensor matrix_trace(const Tensor& x) { return reduce_sum(matrix_diag_part(x), Axes{-1}); }

Tensor band_part(const Tensor& x, std::int64_t lower, std::int64_t upper) {
  return keep_diagonals(x, lower < 0 ? -x.size() : -lower, upper < 0 ? x.size() : upper);
}

Tensor keep_diagonals(const Tensor& x, std::int64_t lowest, std::int64_t highest) {
  constexpr std::string_view op = "MatrixBandPart";
  tensor::require_min_rank(op, x.array(), 2);
  const std::int64_t columns = x.extent(-1);
  Array inside = Array::uninitialized(DType::boolean, {x.extent(-2), columns});
  for (std::int64_t i = 0; i < inside.size(); ++i) {
    const std::int64_t offset = i % columns - i / columns;
    inside.mutable_data<tensor::Bool>()[i] = offset >= lowest && offset <= highest;
  }
  return record(
      op, {x}, tensor::select(op, inside, x.array(), Array::zeros(x.dtype(), {})),
      [=](const Backward& pass) -> Tensors { return {keep_diagonals(pass.grad(), lowest, highest)}; });
}

}  // namespace whygrad::ops
