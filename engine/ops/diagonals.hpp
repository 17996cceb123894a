#pragma once

#include "engine/ops/types.hpp"

// Over the last two axes. A positive `offset` names a diagonal above the main one.
namespace whygrad::ops {

// Square matrices, just large enough to hold the last axis of `diagonal`.
Tensor matrix_diag(const Tensor& diagonal, std::int64_t offset = 0);
Tensor matrix_diag_part(const Tensor& x, std::int64_t offset = 0);
Tensor matrix_set_diag(const Tensor& x, const Tensor& diagonal, std::int64_t offset = 0);
Tensor matrix_trace(const Tensor& x);

// Keeps that many diagonals below and above the main one; a negative count keeps all.
Tensor band_part(const Tensor& x, std::int64_t lower, std::int64_t upper);
// Keeps the diagonals from `lowest` to `highest`.
Tensor keep_diagonals(const Tensor& x, std::int64_t lowest, std::int64_t highest);

}  // namespace whygrad::ops
