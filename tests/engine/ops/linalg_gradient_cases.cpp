#include <cmath>

#include "engine/ops/diagonals.hpp"
#include "engine/ops/linalg.hpp"
#include "tests/support/gradient_check.hpp"

namespace whygrad::testing {
namespace {

using namespace ops;
using Inputs = const Tensors&;

// Far from singular.
Tensor dominant(const Tensor& x) { return x + 3 * eye(x.extent(-2), x.extent(-1), x.dtype()); }
Tensor positive_definite(const Tensor& x) { return dominant(matmul(x, x, false, true)); }

// Squares hide the arbitrary signs of the vectors.
Tensor squared_factors(const Tensors& factors) {
  Tensors parts;
  for (const Tensor& factor : factors) parts.push_back(reshape(square(factor), {-1}));
  return concat(parts, 0);
}

GradientCase factored(const std::string& name, decltype(&svd) factor, const Shape& shape, bool full = false) {
  return {name, {shape}, [=](Inputs x) { return squared_factors(factor(x[0], full)); }, -1, 1, 1e-6, 1e-5};
}

const GradientCases diagonal_cases{
    {"matrix_diag", {{2, 3}}, [](Inputs x) { return matrix_diag(x[0], -1); }},
    {"matrix_diag_part", {{2, 3, 4}}, [](Inputs x) { return matrix_diag_part(x[0], 2); }},
    {"matrix_set_diag", {{3, 2}, {2}}, [](Inputs x) { return matrix_set_diag(x[0], x[1]); }},
    {"matrix_trace", {{3, 3}}, [](Inputs x) { return matrix_trace(x[0]); }},
    {"band_part", {{3, 4}}, [](Inputs x) { return band_part(x[0], 1, 0); }},
};

const GradientCases system_cases{
    {"matrix_inverse", {{2, 3, 3}}, [](Inputs x) { return matrix_inverse(dominant(x[0]), true); }},
    {"determinant", {{2, 2, 2}}, [](Inputs x) { return determinant(dominant(x[0])); }},
    {"log_determinant", {{3, 3}}, [](Inputs x) { return log_determinant(-dominant(x[0]))[1]; }},
    {"solve", {{3, 3}, {2, 3, 2}}, [](Inputs x) { return solve(dominant(x[0]), x[1]); }},
    {"lower triangular_solve",
     {{3, 3}, {3, 2}},
     [](Inputs x) { return triangular_solve(dominant(x[0]), x[1]); }},
    {"adjoint triangular_solve",
     {{3, 3}, {3, 1}},
     [](Inputs x) { return triangular_solve(dominant(x[0]), x[1], true, true); }},
    {"least_squares", {{3, 2}, {3, 1}}, [](Inputs x) { return least_squares(dominant(x[0]), x[1], 0.1); }},
    {"pseudo_inverse", {{3, 2}}, [](Inputs x) { return pseudo_inverse(dominant(x[0]), 1e-9); }},
    {"matrix_exponential", {{2, 2}}, [](Inputs x) { return matrix_exponential(x[0]); }},
    {"matrix_square_root", {{2, 2}}, [](Inputs x) { return matrix_square_root(dominant(x[0])); }},
    {"cross", {{2, 3}, {3}}, [](Inputs x) { return cross(x[0], x[1]); }},
};

const GradientCases factorization_cases{
    {"cholesky", {{3, 3}}, [](Inputs x) { return cholesky(positive_definite(x[0])); }},
    {"symmetric_eigen", {{3, 3}}, [](Inputs x) { return squared_factors(symmetric_eigen(x[0])); }},
    {"symmetric_eigenvalues", {{3, 3}}, [](Inputs x) { return symmetric_eigenvalues(x[0]); }},
    {"singular_values", {{2, 3}}, [](Inputs x) { return singular_values(x[0]); }},
    factored("tall qr", qr, {3, 2}),
    factored("wide qr", qr, {2, 3}),
    factored("square svd", svd, {3, 3}),
    factored("tall svd", svd, {4, 2}),
    factored("full wide svd", svd, {2, 3}, true),
    {"spectral norm", {{2, 2, 3}}, [](Inputs x) { return matrix_norm(x[0], 2, 0, 2); }},
    {"row-sum norm", {{2, 3}}, [](Inputs x) { return matrix_norm(x[0], INFINITY, 0, 1); }},
};

}  // namespace
}  // namespace whygrad::testing
