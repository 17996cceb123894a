#include "engine/tensor/convolution.hpp"

#include <algorithm>

#include "engine/tensor/blas.hpp"
#include "engine/tensor/channel_loops.hpp"
#include "engine/tensor/movement.hpp"

namespace whygrad::tensor {
namespace {

// A convolution as matrix products: each output pixel's taps are copied into one row, a block of rows at a
// time.
template <typename T>
class PatchRows {
 public:
  PatchRows(const SlidingWindow& window, const Array& like, std::int64_t channels)
      : window_(window), channels_(channels), pixels_(window.output_pixels()), sources_(window.taps()) {
    if (window.is_pointwise()) return;
    // Enough rows to pay for packing the filter, and few enough to stay in the cache where possible.
    block_ = std::min(pixels_, std::max<std::int64_t>(512, (std::int64_t{1} << 17) / width()));
    buffer_ = Array::uninitialized(like.dtype(), {block_, width()});
  }

  std::int64_t width() const { return window_.taps() * channels_; }

  // Calls `visit(first_pixel, row_count)`.
  template <typename Visitor>
  void for_each_block(Visitor&& visit) const {
    for (std::int64_t first = 0; first < pixels_; first += block_)
      visit(first, std::min(block_, pixels_ - first));
  }

  const T* gather(const T* input, std::int64_t first, std::int64_t count) {
    if (!buffer_) return input;
    T* patch = buffer_.mutable_data<T>();
    for (std::int64_t pixel = first; pixel < first + count; ++pixel) {
      window_.locate(pixel, sources_);
      for (const std::int64_t source : sources_) {
        patch = source == SlidingWindow::outside ? std::fill_n(patch, channels_, T{0})
                                                 : std::copy_n(input + source * channels_, channels_, patch);
      }
    }
    return buffer_.data<T>();
  }

  // Where to write the rows that `scatter` then adds to the input.
  T* rows_for(T* input) { return buffer_ ? buffer_.mutable_data<T>() : input; }

  void scatter(T* input, std::int64_t first, std::int64_t count) {
    if (!buffer_) return;
    const T* patch = buffer_.data<T>();
    for (std::int64_t pixel = first; pixel < first + count; ++pixel) {
      window_.locate(pixel, sources_);
      for (const std::int64_t source : sources_) {
        if (source != SlidingWindow::outside) add_scaled(input + source * channels_, patch, T{1}, channels_);
        patch += channels_;
      }
    }
  }

 private:
  const SlidingWindow& window_;
  std::int64_t channels_;
  std::int64_t pixels_;
  std::int64_t block_ = pixels_;
  std::vector<std::int64_t> sources_;
  Array buffer_;  // none if the input is the matrix already
};

Shape with_channels(Shape shape, std::int64_t channels) {
  shape.back() = channels;
  return shape;
}

std::int64_t filter_inputs(const Shape& filter) { return filter[filter.size() - 2]; }

// One of `groups` equal parts of the last axis.
Window group_window(const Shape& shape, std::int64_t group, std::int64_t groups) {
  const std::int64_t channels = shape.back() / groups;
  return Window::whole(shape).narrow(std::ssize(shape) - 1, group * channels, channels);
}

Array channel_group(const Array& x, std::int64_t group, std::int64_t groups) {
  return groups == 1 ? x : read_window(x, group_window(x.shape(), group, groups));
}

// Joins `compute(a's part, b's part, result's part)` over the groups, along the last axis.
template <typename Compute>
Array by_groups(std::int64_t groups, const Array& a, const Array& b, const Shape& shape, Compute&& compute) {
  if (a.size() == 0 || b.size() == 0 || element_count(shape) == 0) return Array::zeros(a.dtype(), shape);
  Array result = Array::uninitialized(a.dtype(), shape);
  const std::int64_t channels = shape.back() / groups;
  Array part = groups == 1 ? result : Array::uninitialized(a.dtype(), with_channels(shape, channels));
  for (std::int64_t group = 0; group < groups; ++group) {
    compute(channel_group(a, group, groups), channel_group(b, group, groups), part);
    if (groups > 1) write_window(result, group_window(shape, group, groups), part);
  }
  return narrowed(std::move(result));
}

std::int64_t group_count(const SlidingWindow& window, const Shape& filter) {
  return window.input_shape().back() / filter_inputs(filter);
}

// Repeating each input channel turns a depthwise filter with a multiplier into one without.
template <typename T>
Array repeat_channels(const Array& x, std::int64_t times) {
  if (times == 1) return x;
  Array repeated = Array::uninitialized(x.dtype(), with_channels(x.shape(), x.shape().back() * times));
  for (std::int64_t i = 0; i < x.size(); ++i) {
    std::fill_n(repeated.mutable_data<T>() + i * times, times, x.data<T>()[i]);
  }
  return repeated;
}

template <typename T>
Array sum_repeated_channels(const Array& repeated, const Shape& shape, std::int64_t times) {
  if (times == 1) return repeated;
  Array sums = Array::zeros(repeated.dtype(), shape);
  for (std::int64_t i = 0; i < repeated.size(); ++i)
    sums.mutable_data<T>()[i / times] += repeated.data<T>()[i];
  return sums;
}

}  // namespace

Array convolve(const SlidingWindow& window, const Array& input, const Array& filter) {
  return visit_floating(input.dtype(), [&]<typename T>(T) {
    const auto one_group = [&](const Array& x, const Array& weights, Array& result) {
      PatchRows<T> patches(window, x, x.shape().back());
      const std::int64_t outputs = weights.shape().back();
      patches.for_each_block([&](std::int64_t first, std::int64_t count) {
        gemm({.rows = count, .columns = outputs, .depth = patches.width()},
             patches.gather(x.data<T>(), first, count), weights.data<T>(),
             result.mutable_data<T>() + first * outputs);
      });
    };
    return by_groups(group_count(window, filter.shape()), input, filter,
                     window.output_shape(filter.shape().back()), one_group);
  });
}

Array convolve_for_input(const SlidingWindow& window, const Array& filter, const Array& grad) {
  return visit_floating(grad.dtype(), [&]<typename T>(T) {
    const auto one_group = [&](const Array& weights, const Array& incoming, Array& result) {
      PatchRows<T> patches(window, result, result.shape().back());
      const std::int64_t outputs = weights.shape().back();
      T* target = result.mutable_data<T>();
      if (!window.is_pointwise()) std::fill_n(target, result.size(), T{0});
      patches.for_each_block([&](std::int64_t first, std::int64_t count) {
        gemm({.rows = count, .columns = patches.width(), .depth = outputs, .transpose_b = true},
             incoming.data<T>() + first * outputs, weights.data<T>(), patches.rows_for(target));
        patches.scatter(target, first, count);
      });
    };
    return by_groups(group_count(window, filter.shape()), filter, grad, window.input_shape(), one_group);
  });
}

Array convolve_for_filter(const SlidingWindow& window, const Array& input, const Array& grad,
                          const Shape& filter) {
  return visit_floating(grad.dtype(), [&]<typename T>(T) {
    const auto one_group = [&](const Array& x, const Array& incoming, Array& result) {
      PatchRows<T> patches(window, x, x.shape().back());
      const std::int64_t outputs = incoming.shape().back();
      patches.for_each_block([&](std::int64_t first, std::int64_t count) {
        gemm({.rows = patches.width(),
              .columns = outputs,
              .depth = count,
              .transpose_a = true,
              .accumulate = first > 0},
             patches.gather(x.data<T>(), first, count), incoming.data<T>() + first * outputs,
             result.mutable_data<T>());
      });
    };
    return by_groups(group_count(window, filter), input, grad, filter, one_group);
  });
}

Array depthwise(const SlidingWindow& window, const Array& input, const Array& filter) {
  return visit_floating(input.dtype(), [&]<typename T>(T) {
    const Array x = repeat_channels<T>(input, filter.shape().back());
    const std::int64_t channels = x.shape().back();
    Array result = Array::zeros(x.dtype(), window.output_shape(channels));
    for_each_tap(window, [&](std::int64_t pixel, std::int64_t tap, std::int64_t source) {
      multiply_add(result.mutable_data<T>() + pixel * channels, x.data<T>() + source * channels,
                   filter.data<T>() + tap * channels, channels);
    });
    return narrowed(std::move(result));
  });
}

Array depthwise_for_input(const SlidingWindow& window, const Array& filter, const Array& grad) {
  return visit_floating(grad.dtype(), [&]<typename T>(T) {
    const std::int64_t channels = grad.shape().back();
    Array result = Array::zeros(grad.dtype(), with_channels(window.input_shape(), channels));
    for_each_tap(window, [&](std::int64_t pixel, std::int64_t tap, std::int64_t source) {
      multiply_add(result.mutable_data<T>() + source * channels, grad.data<T>() + pixel * channels,
                   filter.data<T>() + tap * channels, channels);
    });
    return narrowed(sum_repeated_channels<T>(result, window.input_shape(), filter.shape().back()));
  });
}

Array depthwise_for_filter(const SlidingWindow& window, const Array& input, const Array& grad,
                           const Shape& filter) {
  return visit_floating(grad.dtype(), [&]<typename T>(T) {
    const Array x = repeat_channels<T>(input, filter.back());
    const std::int64_t channels = x.shape().back();
    Array result = Array::zeros(x.dtype(), filter);
    for_each_tap(window, [&](std::int64_t pixel, std::int64_t tap, std::int64_t source) {
      multiply_add(result.mutable_data<T>() + tap * channels, x.data<T>() + source * channels,
                   grad.data<T>() + pixel * channels, channels);
    });
    return narrowed(std::move(result));
  });
}

}  // namespace whygrad::tensor
