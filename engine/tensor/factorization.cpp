#include "engine/tensor/factorization.hpp"

#include <functional>
#include <limits>

// Without these, each factorization compiles packet code that these small matrices gain little from.
#define EIGEN_DONT_VECTORIZE
#define EIGEN_NO_DEBUG
#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <Eigen/LU>
#include <Eigen/QR>
#include <Eigen/SVD>

#include "engine/tensor/work.hpp"

namespace whygrad::tensor {
namespace {

using Matrix = Eigen::MatrixXd;
using Matrices = std::vector<Matrix>;

constexpr double undefined_entry = std::numeric_limits<double>::quiet_NaN();

std::int64_t row_count(const Array& x) { return x.shape()[x.rank() - 2]; }
std::int64_t column_count(const Array& x) { return x.shape().back(); }

Matrix matrix_at(const Array& doubles, std::int64_t index) {
  Matrix matrix(row_count(doubles), column_count(doubles));
  const double* next = doubles.data<double>() + index * matrix.size();
  for (Eigen::Index row = 0; row < matrix.rows(); ++row) {
    for (Eigen::Index column = 0; column < matrix.cols(); ++column) matrix(row, column) = *next++;
  }
  return matrix;
}

void store_matrix(const Matrix& matrix, Array& doubles, std::int64_t index) {
  double* next = doubles.mutable_data<double>() + index * matrix.size();
  for (Eigen::Index row = 0; row < matrix.rows(); ++row) {
    for (Eigen::Index column = 0; column < matrix.cols(); ++column) *next++ = matrix(row, column);
  }
}

// Runs `compute` on the matrices of each batch entry. `shapes` are those of its results, without batch axes.
std::vector<Array> for_each_matrix(const std::vector<Array>& inputs, const std::vector<Shape>& shapes,
                                   const std::function<Matrices(const Matrices&)>& compute) {
  const Array& first = inputs.front();
  const Shape batch(first.shape().begin(), first.shape().end() - 2);
  const auto pivots = static_cast<double>(std::min(row_count(first), column_count(first)));
  for (const Array& input : inputs) WorkBudget::spend(work_per_factorization_step * pivots * input.size());
  std::vector<Array> doubles;
  doubles.reserve(inputs.size());
  for (const Array& input : inputs) doubles.push_back(cast(input, DType::float64));
  std::vector<Array> results;
  for (Shape shape : shapes) {
    shape.insert(shape.begin(), batch.begin(), batch.end());
    results.push_back(Array::zeros(DType::float64, shape));
  }
  for (std::int64_t index = 0; first.size() > 0 && index < element_count(batch); ++index) {
    Matrices operands;
    for (const Array& input : doubles) operands.push_back(matrix_at(input, index));
    const Matrices computed = compute(operands);
    for (std::size_t i = 0; i < results.size(); ++i) store_matrix(computed[i], results[i], index);
  }
  for (Array& result : results) result = cast(result, first.dtype());
  return results;
}

Shape matrix_shape(const Array& x) { return {row_count(x), column_count(x)}; }

Matrix one_number(double value) { return Matrix::Constant(1, 1, value); }

void require_nonzero_diagonal(const Matrix& matrix) {
  for (Eigen::Index i = 0; i < matrix.rows(); ++i) {
    if (matrix(i, i) != 0) continue;
    throw invalid_argument("the matrix is not invertible", "add a small multiple of `tf.eye` to it")
        .provoked_by(Provocation::invalid_values);
  }
}

Matrix solve_by_lu(const Matrix& matrix, const Matrix& right_side) {
  const Eigen::PartialPivLU<Matrix> lu(matrix);
  require_nonzero_diagonal(lu.matrixLU());
  return lu.solve(right_side);
}

}  // namespace

Array invert(const Array& matrices) {
  return for_each_matrix({matrices}, {matrix_shape(matrices)}, [](const Matrices& in) -> Matrices {
    return {solve_by_lu(in[0], Matrix::Identity(in[0].rows(), in[0].cols()))};
  })[0];
}

Array solve(const Array& matrices, const Array& right_sides) {
  return for_each_matrix({matrices, right_sides}, {matrix_shape(right_sides)},
                         [](const Matrices& in) -> Matrices { return {solve_by_lu(in[0], in[1])}; })[0];
}

Array solve_triangular(const Array& matrices, const Array& right_sides, bool lower) {
  return for_each_matrix({matrices, right_sides}, {matrix_shape(right_sides)},
                         [lower](const Matrices& in) -> Matrices {
                           if (lower) return {in[0].triangularView<Eigen::Lower>().solve(in[1])};
                           return {in[0].triangularView<Eigen::Upper>().solve(in[1])};
                         })[0];
}

std::vector<Array> log_determinant(const Array& matrices) {
  return for_each_matrix({matrices}, {Shape{}, Shape{}}, [](const Matrices& in) -> Matrices {
    const Eigen::PartialPivLU<Matrix> lu(in[0]);
    auto sign = static_cast<double>(lu.permutationP().determinant());
    double logarithm = 0;
    for (Eigen::Index i = 0; i < in[0].rows(); ++i) {
      const double pivot = lu.matrixLU()(i, i);
      sign *= pivot == 0 ? 0 : std::copysign(1.0, pivot);
      logarithm += std::log(std::abs(pivot));
    }
    return {one_number(sign), one_number(logarithm)};
  });
}

Array determinant(const Array& matrices) {
  return for_each_matrix({matrices}, {Shape{}}, [](const Matrices& in) -> Matrices {
    return {one_number(Eigen::PartialPivLU<Matrix>(in[0]).determinant())};
  })[0];
}

Array cholesky(const Array& matrices) {
  return for_each_matrix({matrices}, {matrix_shape(matrices)}, [](const Matrices& in) -> Matrices {
    const Eigen::LLT<Matrix> factors(in[0]);
    Matrix lower = factors.matrixLLT();
    if (factors.info() != Eigen::Success) lower.setConstant(undefined_entry);
    return {lower.triangularView<Eigen::Lower>()};
  })[0];
}

std::vector<Array> symmetric_eigen(const Array& matrices) {
  return for_each_matrix({matrices}, {Shape{row_count(matrices)}, matrix_shape(matrices)},
                         [](const Matrices& in) -> Matrices {
                           const Eigen::SelfAdjointEigenSolver<Matrix> solver(in[0]);
                           if (solver.info() != Eigen::Success) {
                             throw invalid_argument("the eigendecomposition did not converge",
                                                    "look for NaN or infinity in the matrix")
                                 .provoked_by(Provocation::invalid_values);
                           }
                           return {solver.eigenvalues(), solver.eigenvectors()};
                         });
}

std::vector<Array> qr(const Array& matrices, bool full) {
  const std::int64_t rows = row_count(matrices);
  const std::int64_t inner = full ? rows : std::min(rows, column_count(matrices));
  return for_each_matrix({matrices}, {Shape{rows, inner}, Shape{inner, column_count(matrices)}},
                         [&](const Matrices& in) -> Matrices {
                           const Eigen::HouseholderQR<Matrix> factors(in[0]);
                           Matrix q = Matrix::Identity(rows, inner);
                           factors.householderQ().applyThisOnTheLeft(q);
                           const Matrix top = factors.matrixQR().topRows(inner);
                           return {q, top.triangularView<Eigen::Upper>()};
                         });
}

std::vector<Array> svd(const Array& matrices, bool full) {
  const std::int64_t rows = row_count(matrices);
  const std::int64_t columns = column_count(matrices);
  const std::int64_t rank = std::min(rows, columns);
  const Shape left{rows, full ? rows : rank};
  const Shape right{columns, full ? columns : rank};
  return for_each_matrix({matrices}, {Shape{rank}, left, right}, [&](const Matrices& in) -> Matrices {
    const unsigned parts =
        full ? Eigen::ComputeFullU | Eigen::ComputeFullV : Eigen::ComputeThinU | Eigen::ComputeThinV;
    const Eigen::JacobiSVD<Matrix> factors(in[0], parts);
    if (factors.info() == Eigen::Success)
      return {factors.singularValues(), factors.matrixU(), factors.matrixV()};
    return {Matrix::Constant(rank, 1, undefined_entry), Matrix::Constant(left[0], left[1], undefined_entry),
            Matrix::Constant(right[0], right[1], undefined_entry)};
  });
}

}  // namespace whygrad::tensor
