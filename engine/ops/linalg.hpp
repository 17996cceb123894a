#pragma once

#include "engine/ops/types.hpp"

// Over the last two axes. With `adjoint`, the matrix is transposed first.
namespace whygrad::ops {

Tensor matrix_inverse(const Tensor& x, bool adjoint = false);
Tensor determinant(const Tensor& x);
// {sign, logarithm of the absolute value}.
Tensors log_determinant(const Tensor& x);

// The batch axes of the two operands broadcast.
Tensor solve(const Tensor& matrix, const Tensor& right_side, bool adjoint = false);
Tensor triangular_solve(const Tensor& matrix, const Tensor& right_side, bool lower = true,
                        bool adjoint = false);
Tensor cholesky_solve(const Tensor& factor, const Tensor& right_side);
// By the normal equations. The shortest solution if there are many.
Tensor least_squares(const Tensor& matrix, const Tensor& right_side, double ridge = 0);

Tensor cholesky(const Tensor& x);
// {ascending eigenvalues, eigenvectors as columns}.
Tensors symmetric_eigen(const Tensor& x);
Tensor symmetric_eigenvalues(const Tensor& x);
// {q, r}.
Tensors qr(const Tensor& x, bool full = false);
// {descending singular values, u, v}.
Tensors svd(const Tensor& x, bool full = false);
Tensor singular_values(const Tensor& x);

// Singular values below `cutoff` times the largest count as zero.
Tensor pseudo_inverse(const Tensor& x, double cutoff);
// The count of singular values above `tolerance`, which by default is what rounding explains.
Tensor matrix_rank(const Tensor& x, const Tensor& tolerance = {});
Tensor matrix_exponential(const Tensor& x);
// The principal root of an invertible matrix.
Tensor matrix_square_root(const Tensor& x);

// The norm induced by the vector norm of order 1, 2 or infinity, over any two axes.
Tensor matrix_norm(const Tensor& x, double order, std::int64_t row_axis, std::int64_t column_axis,
                   bool keepdims = false);

// Of vectors of three along the last axis.
Tensor cross(const Tensor& a, const Tensor& b);

}  // namespace whygrad::ops
