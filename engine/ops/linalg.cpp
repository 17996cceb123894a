#include "engine/ops/linalg.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "engine/ops/core.hpp"
#include "engine/ops/diagonals.hpp"
#include "engine/tensor/elementwise.hpp"
#include "engine/tensor/factorization.hpp"

namespace whygrad::ops {
namespace {

void require_matrices(std::string_view op, const Tensor& x) {
  tensor::require_floating(op, x.array());
  tensor::require_min_rank(op, x.array(), 2);
}

void require_square(std::string_view op, const Tensor& x) {
  require_matrices(op, x);
  if (x.extent(-1) == x.extent(-2)) return;
  throw tensor::invalid_argument(
      fmt::format("`{}` needs square matrices, but got shape {}", op, tensor::describe(x.shape())));
}

Shape batch_shape(const Tensor& x) { return {x.shape().begin(), x.shape().end() - 2}; }

// The matrix and the right side of a system, checked and with the same batch axes.
Tensors linear_system(std::string_view op, const Tensor& matrix, const Tensor& right_side, bool adjoint) {
  require_square(op, matrix);
  tensor::require_same_dtype(op, matrix.array(), right_side.array());
  if (right_side.rank() < 2 || right_side.extent(-2) != matrix.extent(-1)) {
    throw tensor::invalid_argument(
        fmt::format("`{}` cannot solve a matrix of shape {} for a right side of shape {}", op,
                    tensor::describe(matrix.shape()), tensor::describe(right_side.shape())),
        "the right side is a matrix with as many rows; `b[:, tf.newaxis]` makes one of a vector");
  }
  const Shape batch = tensor::broadcast_or_throw(op, batch_shape(matrix), batch_shape(right_side));
  Tensors system{adjoint ? matrix_transpose(matrix) : matrix, right_side};
  for (Tensor& part : system) {
    Shape shape = batch;
    shape.insert(shape.end(), {part.extent(-2), part.extent(-1)});
    if (shape != part.shape()) part = broadcast_to(part, shape);
  }
  return system;
}

Tensor per_matrix(const Tensor& x) { return expand_dims(expand_dims(x, -1), -1); }
Tensor identity_like(const Tensor& x) { return eye(x.extent(-1), x.extent(-1), x.dtype()); }
Tensor plus_transpose(const Tensor& x) { return x + matrix_transpose(x); }

// The lower triangle with half the diagonal.
Tensor lower_half(const Tensor& x) { return band_part(x, -1, 0) * (1 - identity_like(x) * 0.5); }

// TensorFlow's, which gives 0 and not infinity for repeated eigenvalues.
Tensor damped_reciprocal(const Tensor& x) { return x * reciprocal(x * x + 1e-20); }

// [i, j] is 1 / (values[j] - values[i]), and zero on the diagonal.
Tensor inverse_gaps(const Tensor& values) {
  const Tensor gaps = expand_dims(values, -2) - expand_dims(values, -1);
  return matrix_set_diag(damped_reciprocal(gaps), zeros_like(values));
}

Tensor column_range(const Tensor& x, std::int64_t start, std::optional<std::int64_t> stop) {
  return strided_slice(x, {{Index::Kind::ellipsis}, {Index::Kind::range, start, stop}});
}

// The input's gradient, where `core` is that of the input in the basis of its eigenvectors.
Tensor eigen_gradient(const Tensor& vectors, const Tensor& core) {
  return lower_half(plus_transpose(matmul(vectors, matmul(core, vectors, false, true))));
}

// For an input with at least as many rows as columns.
Tensor tall_qr_gradient(const Tensor& q, const Tensor& r, const Tensor& grad_q, const Tensor& grad_r) {
  const auto times_inverse_transpose = [&](const Tensor& x) {
    return matrix_transpose(triangular_solve(r, matrix_transpose(x), false));
  };
  const Tensor rotation = matmul(q, grad_q, true);
  const Tensor both = rotation + matmul(r, grad_r, false, true);
  const Tensor skew = band_part(both - matrix_transpose(both), -1, 0);
  return matmul(q, grad_r + times_inverse_transpose(skew)) +
         times_inverse_transpose(grad_q - matmul(q, rotation));
}

Tensors qr_gradient(const Backward& pass) {
  const Tensor& q = pass.result(0);
  const Tensor& r = pass.result(1);
  if (r.extent(-2) > r.extent(-1)) {
    throw tensor::Error("NotImplementedError",
                        "`Qr` has no gradient for a tall matrix with `full_matrices=True`");
  }
  const std::int64_t rows = q.extent(-2);
  if (rows >= r.extent(-1)) return {tall_qr_gradient(q, r, pass.grad(0), pass.grad(1))};
  const Tensor grad_rest = column_range(pass.grad(1), rows, {});
  const Tensor grad_q = pass.grad(0) + matmul(column_range(pass.input(), rows, {}), grad_rest, false, true);
  const Tensor grad_square =
      tall_qr_gradient(q, column_range(r, 0, rows), grad_q, column_range(pass.grad(1), 0, rows));
  return {concat({grad_square, matmul(q, grad_rest)}, -1)};
}

// For an input with at most as many rows as columns: `factors` and `grads` are {s, u, v}.
Tensor wide_svd_gradient(const Tensors& factors, const Tensors& grads) {
  const Tensor& s = factors[0];
  const Tensor& u = factors[1];
  const std::int64_t rank = s.extent(-1);
  const std::int64_t spare = factors[2].extent(-1) - rank;
  if (spare > 1) {
    throw tensor::Error("NotImplementedError",
                        "`Svd` has no gradient for this shape with `full_matrices=True`");
  }
  const Tensor v = column_range(factors[2], 0, rank);
  const Tensor grad_v = column_range(grads[2], 0, rank);
  const Tensor gaps = inverse_gaps(square(s));
  const Tensor left = plus_transpose(gaps * matmul(u, grads[1], true)) * expand_dims(s, -2);
  const Tensor right = expand_dims(s, -1) * plus_transpose(gaps * matmul(v, grad_v, true));
  Tensor within = matmul(u, matmul(matrix_diag(grads[0]) + left + right, v, false, true));
  if (v.extent(-2) == rank) return within;

  Tensor beyond = matrix_transpose(grad_v) - matmul(matmul(grad_v, v, true), v, false, true);
  if (spare > 0) {
    const Tensor turn = matmul(v, column_range(grads[2], rank, {}), true);
    beyond = beyond - matmul(turn, column_range(factors[2], rank, {}), false, true);
  }
  return within + matmul(u * expand_dims(damped_reciprocal(s), -2), beyond);
}

Tensors svd_gradient(const Backward& pass) {
  const bool tall = pass.input().extent(-2) > pass.input().extent(-1);
  const std::size_t u = tall ? 2 : 1;
  const std::size_t v = tall ? 1 : 2;
  const Tensor grad = wide_svd_gradient({pass.result(0), pass.result(u), pass.result(v)},
                                        {pass.grad(0), pass.grad(u), pass.grad(v)});
  return {tall ? matrix_transpose(grad) : grad};
}

}  // namespace

Tensor matrix_inverse(const Tensor& x, bool adjoint) {
  require_square("MatrixInverse", x);
  if (adjoint) return matrix_inverse(matrix_transpose(x));
  return record("MatrixInverse", {x}, tensor::invert(x.array()), [](const Backward& pass) -> Tensors {
    return {-matmul(pass.result(), matmul(pass.grad(), pass.result(), false, true), true)};
  });
}

Tensor determinant(const Tensor& x) {
  require_square("MatrixDeterminant", x);
  return record("MatrixDeterminant", {x}, tensor::determinant(x.array()),
                [](const Backward& pass) -> Tensors {
                  return {per_matrix(pass.grad() * pass.result()) * matrix_inverse(pass.input(), true)};
                });
}

Tensors log_determinant(const Tensor& x) {
  require_square("LogMatrixDeterminant", x);
  return record_many("LogMatrixDeterminant", {x}, tensor::log_determinant(x.array()),
                     [](const Backward& pass) -> Tensors {
                       return {per_matrix(pass.grad(1)) * matrix_inverse(pass.input(), true)};
                     });
}

Tensor solve(const Tensor& matrix, const Tensor& right_side, bool adjoint) {
  const Tensors system = linear_system("MatrixSolve", matrix, right_side, adjoint);
  return record("MatrixSolve", system, tensor::solve(system[0].array(), system[1].array()),
                [](const Backward& pass) -> Tensors {
                  const Tensor grad = solve(pass.input(0), pass.grad(), true);
                  return {-matmul(grad, pass.result(), false, true), grad};
                });
}

Tensor triangular_solve(const Tensor& matrix, const Tensor& right_side, bool lower, bool adjoint) {
  constexpr std::string_view op = "MatrixTriangularSolve";
  const Tensors system = linear_system(op, matrix, right_side, adjoint);
  lower = lower != adjoint;
  return record(
      op, system, tensor::solve_triangular(system[0].array(), system[1].array(), lower),
      [lower](const Backward& pass) -> Tensors {
        const Tensor grad = triangular_solve(pass.input(0), pass.grad(), lower, true);
        return {band_part(-matmul(grad, pass.result(), false, true), lower ? -1 : 0, lower ? 0 : -1), grad};
      });
}

Tensor cholesky_solve(const Tensor& factor, const Tensor& right_side) {
  return triangular_solve(factor, triangular_solve(factor, right_side), true, true);
}

Tensor least_squares(const Tensor& matrix, const Tensor& right_side, double ridge) {
  require_matrices("MatrixSolveLs", matrix);
  const bool tall = matrix.extent(-2) >= matrix.extent(-1);
  const Tensor gram = matmul(matrix, matrix, tall, !tall);
  const Tensor factor = cholesky(gram + identity_like(gram) * ridge);
  if (tall) return cholesky_solve(factor, matmul(matrix, right_side, true));
  return matmul(matrix, cholesky_solve(factor, right_side), true);
}

// Though only the lower triangle is read, the gradient is symmetric, as in TensorFlow.
Tensor cholesky(const Tensor& x) {
  require_square("Cholesky", x);
  return record("Cholesky", {x}, tensor::cholesky(x.array()), [](const Backward& pass) -> Tensors {
    const Tensor inverse = triangular_solve(pass.result(), identity_like(pass.result()));
    const Tensor middle = lower_half(matmul(pass.result(), pass.grad(), true));
    return {plus_transpose(matmul(matmul(inverse, middle, true), inverse)) * 0.5};
  });
}

Tensors symmetric_eigen(const Tensor& x) {
  require_square("SelfAdjointEigV2", x);
  return record_many("SelfAdjointEigV2", {x}, tensor::symmetric_eigen(x.array()),
                     [](const Backward& pass) -> Tensors {
                       const Tensor& vectors = pass.result(1);
                       const Tensor turn = inverse_gaps(pass.result(0)) * matmul(vectors, pass.grad(1), true);
                       return {eigen_gradient(vectors, matrix_diag(pass.grad(0)) + turn)};
                     });
}

Tensor symmetric_eigenvalues(const Tensor& x) {
  require_square("SelfAdjointEigV2", x);
  return record("SelfAdjointEigV2", {x}, tensor::symmetric_eigen(x.array())[0],
                [](const Backward& pass) -> Tensors {
                  return {eigen_gradient(symmetric_eigen(pass.input())[1], matrix_diag(pass.grad()))};
                });
}

Tensors qr(const Tensor& x, bool full) {
  require_matrices("Qr", x);
  return record_many("Qr", {x}, tensor::qr(x.array(), full), qr_gradient);
}

Tensors svd(const Tensor& x, bool full) {
  require_matrices("Svd", x);
  return record_many("Svd", {x}, tensor::svd(x.array(), full), svd_gradient);
}

Tensor singular_values(const Tensor& x) {
  require_matrices("Svd", x);
  return record("Svd", {x}, tensor::svd(x.array(), false)[0], [](const Backward& pass) -> Tensors {
    const Tensors factors = svd(pass.input());
    return {matmul(factors[1] * expand_dims(pass.grad(), -2), factors[2], false, true)};
  });
}

Tensor pseudo_inverse(const Tensor& x, double cutoff) {
  const Tensors factors = svd(x);
  const Tensor& values = factors[0];
  const Tensor kept = greater(values, reduce_max(values, Axes{-1}, true) * cutoff);
  const Tensor divisors = where(kept, values, scalar_like(x, INFINITY));
  return matmul(factors[2] / expand_dims(divisors, -2), factors[1], false, true);
}

Tensor matrix_rank(const Tensor& x, const Tensor& tolerance) {
  const Tensor values = singular_values(x);
  const double rounding =
      static_cast<double>(std::max(x.extent(-1), x.extent(-2))) * tensor::epsilon(x.dtype());
  const Tensor least = tolerance ? cast(tolerance, x.dtype()) : reduce_max(values, Axes{-1}, true) * rounding;
  return count_nonzero(greater(values, least), Axes{-1});
}

// A Taylor series of the halved matrix, squared back up.
Tensor matrix_exponential(const Tensor& x) {
  require_square("MatrixExponential", x);
  const int halvings =
      static_cast<int>(std::min(std::log2(std::max(x.array().summary().norm, 1.0)), 1024.0)) + 1;
  const Tensor small = x * std::ldexp(1.0, -halvings);
  const Tensor unit = identity_like(x);
  Tensor result = unit;
  for (int term = x.dtype() == DType::float64 ? 18 : 10; term > 0; --term) {
    result = unit + matmul(small, result) / term;
  }
  for (int i = 0; i < halvings; ++i) result = matmul(result, result);
  return result;
}

// The iteration of Denman and Beavers. It converges quadratically, so a step past the root of the rounding
// error is the last that changes anything, and one more settles the gradient.
Tensor matrix_square_root(const Tensor& x) {
  require_square("MatrixSquareRoot", x);
  Tensor root = x;
  Tensor inverse_root = identity_like(x);
  for (int step = 0, settled = 0; step < 100 && settled < 2; ++step) {
    const Tensor next = (root + matrix_inverse(inverse_root)) * 0.5;
    inverse_root = (inverse_root + matrix_inverse(root)) * 0.5;
    const double change = (next - root).array().summary().norm;
    if (change <= std::sqrt(tensor::epsilon(x.dtype())) * next.array().summary().norm) ++settled;
    root = next;
  }
  return root;
}

Tensor matrix_norm(const Tensor& x, double order, std::int64_t row_axis, std::int64_t column_axis,
                   bool keepdims) {
  row_axis = tensor::resolve_axis("norm", row_axis, x.rank());
  column_axis = tensor::resolve_axis("norm", column_axis, x.rank());
  if (row_axis == column_axis || (order != 1 && order != 2 && order != INFINITY)) {
    throw tensor::value_error(
        "a matrix norm needs two different axes, and an order of 'fro', 1, 2 or np.inf");
  }
  const Axes both{row_axis, column_axis};
  if (order != 2) return reduce_max(reduce_sum(abs(x), Axes{both[order == 1 ? 0 : 1]}, true), both, keepdims);

  Axes others;
  Shape kept = x.shape();
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    if (axis != row_axis && axis != column_axis) others.push_back(axis);
  }
  others.insert(others.end(), both.begin(), both.end());
  kept[row_axis] = kept[column_axis] = 1;
  const Tensor largest = reduce_max(singular_values(transpose(x, others)), Axes{-1});
  return keepdims ? reshape(largest, kept) : largest;
}

Tensor cross(const Tensor& a, const Tensor& b) {
  if (a.rank() == 0 || b.rank() == 0 || a.extent(-1) != 3 || b.extent(-1) != 3) {
    throw tensor::invalid_argument(fmt::format("`Cross` needs vectors of three, but got shapes {} and {}",
                                               tensor::describe(a.shape()), tensor::describe(b.shape())));
  }
  const auto next = [](const Tensor& x) { return roll(x, {-1}, {-1}); };
  const Tensor forward = a * next(b);
  return next(forward - next(a) * b);
}

}  // namespace whygrad::ops
