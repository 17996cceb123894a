#include "engine/ops/products.hpp"

#include <algorithm>
#include <numeric>

#include <fmt/core.h>

#include "engine/ops/contraction.hpp"
#include "engine/ops/shapes.hpp"
#include "engine/tensor/blas.hpp"

namespace whygrad::ops {
namespace {

Tensor as_one_matrix(const Tensor& x) { return reshape(x, {-1, x.extent(-1)}); }

}  // namespace

// Transposes are flags of the product, so the gradients copy nothing.
Tensor matmul(const Tensor& a, const Tensor& b, bool transpose_a, bool transpose_b) {
  const std::string_view op = a.rank() == 2 && b.rank() == 2 ? "MatMul" : "BatchMatMulV2";
  return record(op, {a, b}, tensor::matmul(a.array(), b.array(), transpose_a, transpose_b),
                [transpose_a, transpose_b](const Backward& pass) {
                  Tensor left = pass.input(0);
                  const Tensor& right = pass.input(1);
                  Tensor grad = pass.grad();
                  Tensors grads(2);
                  if (pass.wants(0))
                    grads[0] = transpose_a ? matmul(right, grad, transpose_b, true)
                                           : matmul(grad, right, false, !transpose_b);
                  if (!pass.wants(1)) return grads;
                  // A matrix that a whole batch shares gets one product, rather than one per item to be
                  // summed.
                  if (right.rank() == 2 && left.rank() > 2 && !transpose_a && right.size() > 0) {
                    left = as_one_matrix(left);
                    grad = as_one_matrix(grad);
                  }
                  grads[1] = transpose_b ? matmul(grad, left, true, transpose_a)
                                         : matmul(left, grad, !transpose_a, false);
                  return grads;
                });
}

Tensor matvec(const Tensor& a, const Tensor& b, bool transpose_a) {
  return squeeze(matmul(a, expand_dims(b, -1), transpose_a), {-1});
}

Tensor tensordot(const Tensor& a, const Tensor& b, const Axes& axes_a, const Axes& axes_b) {
  const auto mismatch = [&] {
    return tensor::invalid_argument(fmt::format(
        "`tensordot`: axes {} of shape {} do not match axes {} of shape {}", tensor::describe(axes_a),
        tensor::describe(a.shape()), tensor::describe(axes_b), tensor::describe(b.shape())));
  };
  if (axes_a.size() != axes_b.size()) throw mismatch();
  Labels output(a.rank() + b.rank());
  std::iota(output.begin(), output.end(), 0);
  const Labels labels_a(output.begin(), output.begin() + a.rank());
  Labels labels_b(output.begin() + a.rank(), output.end());
  for (std::size_t i = 0; i < axes_a.size(); ++i) {
    const std::int64_t axis_a = tensor::resolve_axis("tensordot", axes_a[i], a.rank());
    const std::int64_t axis_b = tensor::resolve_axis("tensordot", axes_b[i], b.rank());
    const bool both_unused = std::erase(output, axis_a) + std::erase(output, a.rank() + axis_b) == 2;
    if (!both_unused || a.extent(axis_a) != b.extent(axis_b)) throw mismatch();
    labels_b[axis_b] = axis_a;
  }
  return contract({a, b}, {labels_a, labels_b}, output);
}

Tensor tensordot(const Tensor& a, const Tensor& b, std::int64_t count) {
  if (count < 0 || count > std::min(a.rank(), b.rank())) {
    throw tensor::value_error(fmt::format("`tensordot` cannot contract {} axes of shapes {} and {}", count,
                                          tensor::describe(a.shape()), tensor::describe(b.shape())));
  }
  Axes last(count);
  Axes first(count);
  std::iota(last.begin(), last.end(), a.rank() - count);
  std::iota(first.begin(), first.end(), 0);
  return tensordot(a, b, last, first);
}

}  // namespace whygrad::ops
