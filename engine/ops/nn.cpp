#include "engine/ops/nn.hpp"

#include <numeric>

#include <fmt/core.h>

#include "engine/ops/core.hpp"
#include "engine/tensor/elementwise.hpp"
#include "engine/tensor/softmax.hpp"

namespace whygrad::ops {
namespace {

using tensor::describe;

std::int64_t class_axis(std::string_view op, const Tensor& logits, std::int64_t axis) {
  tensor::require_floating(op, logits.array());
  tensor::require_min_rank(op, logits.array(), 1);
  return tensor::resolve_axis(op, axis, logits.rank());
}

std::string label_mismatch(const Tensor& labels, const Tensor& logits) {
  return fmt::format("labels of shape {} do not fit logits of shape {}", describe(labels.shape()),
                     describe(logits.shape()));
}

void require_label_per_logit(const Tensor& labels, const Tensor& logits) {
  if (labels.shape() != logits.shape()) throw tensor::value_error(label_mismatch(labels, logits));
}

void require_valid_classes(const Tensor& classes, std::int64_t count) {
  for (const std::int64_t label : classes.array().to_integers()) {
    if (label >= 0 && label < count) continue;
    throw tensor::invalid_argument(
        fmt::format("label {} is outside the range of classes [0, {})", label, count));
  }
}

}  // namespace

Tensor softmax(const Tensor& logits, std::int64_t axis) {
  axis = class_axis("Softmax", logits, axis);
  return record("Softmax", {logits}, tensor::softmax(logits.array(), axis),
                [axis](const Backward& pass) -> Tensors {
                  const Tensor expected = reduce_sum(pass.grad() * pass.result(), Axes{axis}, true);
                  return {(pass.grad() - expected) * pass.result()};
                });
}

Tensor log_softmax(const Tensor& logits, std::int64_t axis) {
  axis = class_axis("LogSoftmax", logits, axis);
  return record("LogSoftmax", {logits}, tensor::log_softmax(logits.array(), axis),
                [axis](const Backward& pass) -> Tensors {
                  return {pass.grad() - reduce_sum(pass.grad(), Axes{axis}, true) * exp(pass.result())};
                });
}

// As in TensorFlow, the gradient takes for granted that each row of labels sums to one.
Tensor softmax_cross_entropy(const Tensor& labels, const Tensor& logits, std::int64_t axis) {
  constexpr std::string_view op = "SoftmaxCrossEntropyWithLogits";
  axis = class_axis(op, logits, axis);
  if (!tensor::broadcasts_to(labels.shape(), logits.shape())) {
    throw tensor::invalid_argument(label_mismatch(labels, logits),
                                   "for class numbers use `tf.nn.sparse_softmax_cross_entropy_with_logits`");
  }
  Tensor weights = cast(labels, logits.dtype());
  if (weights.shape() != logits.shape()) weights = broadcast_to(weights, logits.shape());
  weights = move_axis(weights, axis, -1);
  const Tensor rows = move_axis(logits, axis, -1);
  return record(op, {rows, weights}, tensor::cross_entropy(weights.array(), rows.array()),
                [](const Backward& pass) -> Tensors {
                  const Tensor grad = expand_dims(pass.grad(), -1);
                  return {pass.wants(0) ? grad * (softmax(pass.input(0)) - pass.input(1)) : Tensor{},
                          pass.wants(1) ? grad * -log_softmax(pass.input(0)) : Tensor{}};
                });
}

Tensor sparse_softmax_cross_entropy(const Tensor& classes, const Tensor& logits) {
  constexpr std::string_view op = "SparseSoftmaxCrossEntropyWithLogits";
  class_axis(op, logits, -1);
  if (classes.shape() != Shape(logits.shape().begin(), logits.shape().end() - 1)) {
    throw tensor::value_error(
        label_mismatch(classes, logits),
        "give one class number per row, or use `tf.nn.softmax_cross_entropy_with_logits`");
  }
  tensor::require_integer(op, classes.array());
  require_valid_classes(classes, logits.extent(-1));
  return record(op, {logits, classes}, tensor::sparse_cross_entropy(classes.array(), logits.array()),
                [](const Backward& pass) -> Tensors {
                  const Tensor& scores = pass.input(0);
                  const Tensor truth = one_hot(pass.input(1), scores.extent(-1), scores.dtype());
                  return {expand_dims(pass.grad(), -1) * (softmax(scores) - truth)};
                });
}

// Selections, in place of `relu` and `abs`, give the right slope at a logit of zero.
Tensor sigmoid_cross_entropy(const Tensor& labels, const Tensor& logits) {
  require_label_per_logit(labels, logits);
  const Tensor zero = scalar_like(logits, 0);
  const Tensor positive = greater_equal(logits, zero);
  const Tensor linear_part = where(positive, logits, zero) - logits * labels;
  return linear_part + log1p(exp(where(positive, -logits, logits)));
}

Tensor weighted_cross_entropy(const Tensor& labels, const Tensor& logits, const Tensor& positive_weight) {
  require_label_per_logit(labels, logits);
  const Tensor weight = 1 + (positive_weight - 1) * labels;
  return (1 - labels) * logits + weight * (log1p(exp(-abs(logits))) + relu(-logits));
}

Tensor bias_add(const Tensor& x, const Tensor& bias) {
  tensor::require_numeric("BiasAdd", x.array());
  tensor::require_same_dtype("BiasAdd", x.array(), bias.array());
  if (x.rank() < 1 || bias.shape() != Shape{x.extent(-1)}) {
    throw tensor::invalid_argument(
        fmt::format("`BiasAdd` cannot add a bias of shape {} to the last axis of {}", describe(bias.shape()),
                    describe(x.shape())));
  }
  return record(
      "BiasAdd", {x, bias}, tensor::map("BiasAdd", tensor::Binary::add, x.array(), bias.array()),
      [](const Backward& pass) -> Tensors {
        return {pass.grad(), pass.grad()};
      },
      autodiff::Reads::nothing);
}

Tensor l2_loss(const Tensor& x) {
  tensor::require_floating("L2Loss", x.array());
  const double total = tensor::visit_floating(x.dtype(), [&]<typename T>(T) {
    const T* values = x.array().data<T>();
    return std::inner_product(values, values + x.size(), values, 0.0);
  });
  return record("L2Loss", {x}, Array::scalar(x.dtype(), total / 2),
                [](const Backward& pass) -> Tensors { return {pass.input() * pass.grad()}; });
}

// The variance does not change with the mean that it is taken around, so that path is stopped.
Tensors moments(const Tensor& x, const ReducedAxes& axes, bool keepdims) {
  const Tensor wide = x.dtype() == DType::float16 ? cast(x, DType::float32) : x;
  const Tensor mean = reduce_mean(wide, axes, true);
  const Tensor variance = reduce_mean(squared_difference(wide, stop_gradient(mean)), axes, keepdims);
  return {cast(keepdims ? mean : reshape(mean, variance.shape()), x.dtype()), cast(variance, x.dtype())};
}

Tensor batch_normalization(const Tensor& x, const Tensor& mean, const Tensor& variance, const Tensor& offset,
                           const Tensor& scale, double epsilon) {
  Tensor factor = rsqrt(variance + epsilon);
  if (scale) factor = factor * scale;
  const Tensor shift = offset ? offset - mean * factor : -mean * factor;
  return x * cast(factor, x.dtype()) + cast(shift, x.dtype());
}

Tensor l2_normalize(const Tensor& x, const ReducedAxes& axes, double epsilon) {
  return x * rsqrt(maximum(reduce_sum(square(x), axes, true), epsilon));
}

Tensor local_response_normalization(const Tensor& x, std::int64_t radius, double bias, double alpha,
                                    double beta) {
  tensor::require_rank("LRN", x.array(), 4);
  const std::int64_t channels = x.extent(-1);
  const Tensor positions = range(scalar(0), scalar(static_cast<double>(channels)), scalar(1));
  const Tensor nearby =
      less_equal(abs(expand_dims(positions, 1) - positions), scalar(static_cast<double>(radius)));
  return x * pow(bias + alpha * matmul(square(x), cast(nearby, x.dtype())), -beta);
}

Tensor global_norm(const Tensors& tensors) {
  Tensors halves;
  for (const Tensor& x : tensors) {
    if (x) halves.push_back(l2_loss(x));
  }
  if (halves.empty()) return scalar(0);
  return sqrt(reduce_sum(stack(halves)) * 2);
}

Tensors clip_by_global_norm(const Tensors& tensors, const Tensor& limit, const Tensor& norm) {
  // An infinite norm turns every result into NaN, which is TensorFlow's way to signal it.
  const Tensor scale = limit * minimum(1 / norm, 1 / limit) + subtract(norm, norm);
  Tensors clipped;
  for (const Tensor& x : tensors) clipped.push_back(x ? x * cast(scale, x.dtype()) : Tensor{});
  return clipped;
}

Tensor clip_by_norm(const Tensor& x, const Tensor& limit, const ReducedAxes& axes) {
  const Tensor squares = reduce_sum(x * x, axes, true);
  const Tensor nonzero = greater(squares, scalar_like(x, 0));
  // The root never sees a zero, where its slope is infinite.
  const Tensor length = where(nonzero, sqrt(where(nonzero, squares, scalar_like(x, 1))), squares);
  const Tensor bound = maximum(limit, 0);
  return x * bound / maximum(length, bound);
}

}  // namespace whygrad::ops
