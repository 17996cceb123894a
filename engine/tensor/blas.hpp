#pragma once

#include "engine/tensor/array.hpp"

namespace whygrad::tensor {

// c[rows, columns] = a[rows, depth] * b[depth, columns], for contiguous row-major matrices.
struct Product {
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t depth = 0;
  bool transpose_a = false;  // a is stored as [depth, rows]
  bool transpose_b = false;  // b is stored as [columns, depth]
  bool accumulate = false;   // adds to c
};

void gemm(const Product& product, const float* a, const float* b, float* c);
void gemm(const Product& product, const double* a, const double* b, double* c);
void gemm(const Product& product, const std::int64_t* a, const std::int64_t* b, std::int64_t* c);

// Over the last two axes; the others broadcast.
Array matmul(const Array& a, const Array& b, bool transpose_a = false, bool transpose_b = false);

}  // namespace whygrad::tensor
