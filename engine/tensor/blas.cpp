#include "engine/tensor/blas.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "engine/tensor/openblas.hpp"
#include "engine/tensor/walk.hpp"
#include "engine/tensor/work.hpp"

namespace whygrad::tensor {
namespace {

double multiplications(const Product& product) {
  return static_cast<double>(product.rows) * product.columns * product.depth;
}

template <typename T>
void multiply_by_loops(const Product& product, const T* a, const T* b, T* c) {
  const std::int64_t rows = product.rows;
  const std::int64_t columns = product.columns;
  const std::int64_t depth = product.depth;
  WorkBudget::spend(work_per_element * multiplications(product));
  if (!product.accumulate) std::fill_n(c, rows * columns, T{});
  for (std::int64_t row = 0; row < rows; ++row) {
    for (std::int64_t k = 0; k < depth; ++k) {
      const T factor = a[product.transpose_a ? k * rows + row : row * depth + k];
      for (std::int64_t column = 0; column < columns; ++column) {
        c[row * columns + column] +=
            factor * b[product.transpose_b ? column * depth + k : k * columns + column];
      }
    }
  }
}

// Loops do a small product in a few microseconds, and OpenBLAS counts in 32 bits.
bool suits_blas(const Product& product) {
  constexpr double small_product = 4096;
  return multiplications(product) > small_product &&
         std::max({product.rows, product.columns, product.depth}) <= INT32_MAX;
}

template <typename T, typename Gemm>
void multiply_by_blas(Gemm blas_gemm, const Product& product, const T* a, const T* b, T* c) {
  WorkBudget::spend(multiplications(product));
  blas_gemm(CblasRowMajor, product.transpose_a ? CblasTrans : CblasNoTrans,
            product.transpose_b ? CblasTrans : CblasNoTrans, product.rows, product.columns, product.depth, 1,
            a, product.transpose_a ? product.rows : product.depth, b,
            product.transpose_b ? product.depth : product.columns, product.accumulate ? 1 : 0, c,
            product.columns);
}

Shape batch_of(const Array& matrices) { return {matrices.shape().begin(), matrices.shape().end() - 2}; }

std::string operand_text(const Array& x, bool transposed) {
  return describe(x.shape()) + (transposed ? " transposed" : "");
}

}  // namespace

void gemm(const Product& product, const float* a, const float* b, float* c) {
  if (!suits_blas(product)) return multiply_by_loops(product, a, b, c);
  multiply_by_blas(openblas().sgemm, product, a, b, c);
}

void gemm(const Product& product, const double* a, const double* b, double* c) {
  if (!suits_blas(product)) return multiply_by_loops(product, a, b, c);
  multiply_by_blas(openblas().dgemm, product, a, b, c);
}

void gemm(const Product& product, const std::int64_t* a, const std::int64_t* b, std::int64_t* c) {
  multiply_by_loops(product, a, b, c);
}

Array matmul(const Array& a, const Array& b, bool transpose_a, bool transpose_b) {
  require_same_dtype("MatMul", a, b);
  require_numeric("MatMul", a);
  const auto mismatch = [&](std::string_view reason) {
    return invalid_argument(fmt::format("`MatMul`: incompatible shapes {} and {}: {}",
                                        operand_text(a, transpose_a), operand_text(b, transpose_b), reason));
  };
  if (a.rank() < 2 || b.rank() < 2) throw mismatch("each needs at least two axes");
  Product product{.rows = a.shape()[a.rank() - (transpose_a ? 1 : 2)],
                  .columns = b.shape()[b.rank() - (transpose_b ? 2 : 1)],
                  .depth = a.shape()[a.rank() - (transpose_a ? 2 : 1)],
                  .transpose_a = transpose_a,
                  .transpose_b = transpose_b};
  if (const std::int64_t b_depth = b.shape()[b.rank() - (transpose_b ? 1 : 2)]; b_depth != product.depth) {
    throw mismatch(fmt::format("the inner extents are {} and {}", product.depth, b_depth));
  }
  const std::optional<Shape> batch = broadcast_shapes(batch_of(a), batch_of(b));
  if (!batch) throw mismatch("the batch axes do not broadcast");
  Shape shape = *batch;
  shape.insert(shape.end(), {product.rows, product.columns});
  Array result = Array::uninitialized(a.dtype(), std::move(shape));
  if (result.size() == 0) return result;

  visit_numeric(a.dtype(), [&]<typename T>(T) {
    if (b.rank() == 2 && (!transpose_a || a.rank() == 2)) {
      product.rows = result.size() / product.columns;
      return gemm(product, a.data<T>(), b.data<T>(), result.mutable_data<T>());
    }
    for (Walk walk(*batch, {broadcast_strides(batch_of(a), *batch), broadcast_strides(batch_of(b), *batch)});
         !walk.done(); walk.advance()) {
      for (std::int64_t i = 0; i < walk.length(); ++i) {
        gemm(product, a.data<T>() + (walk.offset(0) + i * walk.step(0)) * product.rows * product.depth,
             b.data<T>() + (walk.offset(1) + i * walk.step(1)) * product.depth * product.columns,
             result.mutable_data<T>() + (walk.position() + i) * product.rows * product.columns);
      }
    }
  });
  return narrowed(std::move(result));
}

}  // namespace whygrad::tensor
