#pragma once

#include <vector>

#include "engine/tensor/array.hpp"

// Dense linear algebra over the last two axes of floating arrays, computed in float64. The caller has checked
// the shapes, and two operands have the same batch axes.
namespace whygrad::tensor {

// These throw if a matrix is singular.
Array invert(const Array& matrices);
Array solve(const Array& matrices, const Array& right_sides);
Array solve_triangular(const Array& matrices, const Array& right_sides, bool lower);

// {sign, logarithm of the absolute value}.
std::vector<Array> log_determinant(const Array& matrices);
Array determinant(const Array& matrices);

// These two read only the lower triangle. A matrix that is not positive definite has a factor of NaN.
Array cholesky(const Array& matrices);
// {ascending eigenvalues, eigenvectors as columns}.
std::vector<Array> symmetric_eigen(const Array& matrices);

// {q, r}.
std::vector<Array> qr(const Array& matrices, bool full);
// {descending singular values, u, v}.
std::vector<Array> svd(const Array& matrices, bool full);

}  // namespace whygrad::tensor
