#include "engine/tensor/softmax.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/tensor/cpu.hpp"
#include "engine/tensor/transcendental.hpp"

namespace whygrad::tensor {
namespace {

void exponentials(const float* x, float* result, std::int64_t size) { exp_floats(x, result, size); }

void exponentials(const double* x, double* result, std::int64_t size) {
  std::transform(x, x + size, result, [](double value) { return std::exp(value); });
}

// `shifted` is room for one row.
template <typename T>
void softmax_row(const T* logits, T* result, std::vector<T>& shifted, bool logarithm) {
  const std::int64_t size = std::ssize(shifted);
  const T largest = *std::max_element(logits, logits + size);
  std::transform(logits, logits + size, shifted.data(), [&](T logit) { return logit - largest; });
  exponentials(shifted.data(), result, size);
  const auto total = static_cast<T>(std::accumulate(result, result + size, 0.0));
  if (logarithm) {
    std::transform(shifted.data(), shifted.data() + size, result,
                   [offset = std::log(total)](T logit) { return logit - offset; });
  } else {
    std::transform(result, result + size, result, [total](T power) { return power / total; });
  }
}

Array softmax_along(const Array& logits, std::int64_t axis, bool logarithm) {
  Array result = Array::uninitialized(logits.dtype(), logits.shape());
  if (result.size() == 0) return result;
  const FlushSubnormals flush;
  const AxisView view = view_around(logits.shape(), axis);
  visit_floating(logits.dtype(), [&]<typename T>(T) {
    std::vector<T> shifted(view.extent);
    std::vector<T> column(view.inner == 1 ? 0 : view.extent);
    for (std::int64_t line = 0; line < view.outer * view.inner; ++line) {
      const std::int64_t start = view.position(line, 0);
      const T* from = logits.data<T>() + start;
      T* to = result.mutable_data<T>() + start;
      if (view.inner == 1) {
        softmax_row(from, to, shifted, logarithm);
        continue;
      }
      for (std::int64_t i = 0; i < view.extent; ++i) column[i] = from[i * view.inner];
      softmax_row(column.data(), column.data(), shifted, logarithm);
      for (std::int64_t i = 0; i < view.extent; ++i) to[i * view.inner] = column[i];
    }
  });
  return result;
}

// Gives `loss(row, log_probabilities)` for each row.
template <typename Loss>
Array loss_by_row(const Array& logits, Loss&& loss) {
  const Array logs = softmax_along(logits, logits.rank() - 1, true);
  Array result =
      Array::uninitialized(logits.dtype(), Shape(logits.shape().begin(), logits.shape().end() - 1));
  visit_floating(logits.dtype(), [&]<typename T>(T) {
    for (std::int64_t row = 0; row < result.size(); ++row) {
      result.mutable_data<T>()[row] = loss(row, logs.data<T>() + row * logits.shape().back());
    }
  });
  return narrowed(std::move(result));
}

}  // namespace

Array softmax(const Array& logits, std::int64_t axis) { return narrowed(softmax_along(logits, axis, false)); }

Array log_softmax(const Array& logits, std::int64_t axis) {
  return narrowed(softmax_along(logits, axis, true));
}

Array cross_entropy(const Array& labels, const Array& logits) {
  const std::int64_t classes = logits.shape().back();
  return loss_by_row(logits, [&]<typename T>(std::int64_t row, const T* logs) {
    const T* weights = labels.data<T>() + row * classes;
    double loss = 0;
    for (std::int64_t i = 0; i < classes; ++i) loss -= weights[i] * logs[i];
    return loss;
  });
}

Array sparse_cross_entropy(const Array& classes, const Array& logits) {
  return loss_by_row(logits,
                     [&](std::int64_t row, const auto* logs) { return 0 - logs[classes.integer(row)]; });
}

}  // namespace whygrad::tensor
