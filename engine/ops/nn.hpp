#pragma once

#include "engine/ops/reductions.hpp"
#include "engine/ops/types.hpp"

namespace whygrad::ops {

Tensor softmax(const Tensor& logits, std::int64_t axis = -1);
Tensor log_softmax(const Tensor& logits, std::int64_t axis = -1);

// One loss per row.
Tensor softmax_cross_entropy(const Tensor& labels, const Tensor& logits, std::int64_t axis = -1);
Tensor sparse_softmax_cross_entropy(const Tensor& classes, const Tensor& logits);
// One loss per element.
Tensor sigmoid_cross_entropy(const Tensor& labels, const Tensor& logits);
Tensor weighted_cross_entropy(const Tensor& labels, const Tensor& logits, const Tensor& positive_weight);

// Along the last axis.
Tensor bias_add(const Tensor& x, const Tensor& bias);
// Half the sum of squares.
Tensor l2_loss(const Tensor& x);

// {mean, variance}.
Tensors moments(const Tensor& x, const ReducedAxes& axes, bool keepdims = false);
// `offset` and `scale` may be empty.
Tensor batch_normalization(const Tensor& x, const Tensor& mean, const Tensor& variance, const Tensor& offset,
                           const Tensor& scale, double epsilon);
Tensor l2_normalize(const Tensor& x, const ReducedAxes& axes = {}, double epsilon = 1e-12);
// Divides by (bias + alpha * the sum of squares over nearby channels) ^ beta.
Tensor local_response_normalization(const Tensor& x, std::int64_t radius, double bias, double alpha,
                                    double beta);

// Empty tensors, which stand for None, are passed over and stay empty.
Tensor global_norm(const Tensors& tensors);
Tensors clip_by_global_norm(const Tensors& tensors, const Tensor& limit, const Tensor& norm);
Tensor clip_by_norm(const Tensor& x, const Tensor& limit, const ReducedAxes& axes = {});

}  // namespace whygrad::ops
