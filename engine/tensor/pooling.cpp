#include "engine/tensor/pooling.hpp"

#include <algorithm>

#include "engine/tensor/channel_loops.hpp"

namespace whygrad::tensor {
namespace {

// Calls `visit(output_offset, input_offsets)` with the first channel of each pixel inside the window.
template <typename Visitor>
void for_each_pool(const SlidingWindow& window, Visitor&& visit) {
  const std::int64_t channels = window.input_shape().back();
  const std::int64_t pixels = window.output_pixels();
  std::vector<std::int64_t> sources;
  for (std::int64_t pixel = 0; pixel < pixels; ++pixel) {
    sources.resize(window.taps());
    window.locate(pixel, sources);
    std::erase(sources, SlidingWindow::outside);
    for (std::int64_t& source : sources) source *= channels;
    if (!sources.empty()) visit(pixel * channels, sources);
  }
}

// Calls `visit(output_element, input_element)` for the winner of each window and channel.
template <typename T, typename Visitor>
void for_each_maximum(const SlidingWindow& window, const T* input, Visitor&& visit) {
  const std::int64_t channels = window.input_shape().back();
  std::vector<T> largest(channels);
  std::vector<std::int32_t> winner(channels);
  T* best = largest.data();
  std::int32_t* best_tap = winner.data();
  for_each_pool(window, [&](std::int64_t output, const std::vector<std::int64_t>& sources) {
    std::copy_n(input + sources.front(), channels, best);
    std::fill_n(best_tap, channels, 0);
    for (std::int32_t tap = 1; tap < std::ssize(sources); ++tap) {
      const T* candidate = input + sources[tap];
      for (std::int64_t channel = 0; channel < channels; ++channel) {
        const std::int32_t wins = candidate[channel] > best[channel];
        best_tap[channel] += wins * (tap - best_tap[channel]);
        best[channel] = std::max(best[channel], candidate[channel]);
      }
    }
    for (std::int64_t channel = 0; channel < channels; ++channel) {
      visit(output + channel, sources[best_tap[channel]] + channel);
    }
  });
}

}  // namespace

Array average_pool(const SlidingWindow& window, const Array& input) {
  const std::int64_t channels = input.shape().back();
  Array result = Array::zeros(input.dtype(), window.output_shape(channels));
  visit_floating(input.dtype(), [&]<typename T>(T) {
    for_each_pool(window, [&](std::int64_t output, const std::vector<std::int64_t>& sources) {
      for (const std::int64_t source : sources) {
        add_scaled(result.mutable_data<T>() + output, input.data<T>() + source, T{1} / sources.size(),
                   channels);
      }
    });
  });
  return narrowed(std::move(result));
}

Array average_pool_for_input(const SlidingWindow& window, const Array& grad) {
  const std::int64_t channels = grad.shape().back();
  Array result = Array::zeros(grad.dtype(), window.input_shape());
  visit_floating(grad.dtype(), [&]<typename T>(T) {
    for_each_pool(window, [&](std::int64_t output, const std::vector<std::int64_t>& sources) {
      for (const std::int64_t source : sources) {
        add_scaled(result.mutable_data<T>() + source, grad.data<T>() + output, T{1} / sources.size(),
                   channels);
      }
    });
  });
  return narrowed(std::move(result));
}

Array max_pool(const SlidingWindow& window, const Array& input) {
  const std::int64_t channels = input.shape().back();
  Array result = Array::zeros(input.dtype(), window.output_shape(channels));
  visit_floating(input.dtype(), [&]<typename T>(T) {
    for_each_pool(window, [&](std::int64_t output, const std::vector<std::int64_t>& sources) {
      T* best = result.mutable_data<T>() + output;
      std::copy_n(input.data<T>() + sources.front(), channels, best);
      for (std::size_t tap = 1; tap < sources.size(); ++tap) {
        const T* candidate = input.data<T>() + sources[tap];
        for (std::int64_t channel = 0; channel < channels; ++channel) {
          const T next = candidate[channel];
          const T kept = best[channel];
          best[channel] = ((next > kept) | (next != next)) ? next : kept;  // NaN spreads
        }
      }
    });
  });
  return result;
}

Array max_pool_for_input(const SlidingWindow& window, const Array& input, const Array& grad) {
  Array result = Array::zeros(input.dtype(), input.shape());
  visit_floating(input.dtype(), [&]<typename T>(T) {
    T* target = result.mutable_data<T>();
    const T* incoming = grad.data<T>();
    for_each_maximum(window, input.data<T>(),
                     [&](std::int64_t output, std::int64_t winner) { target[winner] += incoming[output]; });
  });
  return narrowed(std::move(result));
}

Array take_at_maxima(const SlidingWindow& window, const Array& input, const Array& values) {
  Array result = Array::zeros(input.dtype(), window.output_shape(input.shape().back()));
  visit_floating(input.dtype(), [&]<typename T>(T) {
    for_each_maximum(window, input.data<T>(), [&](std::int64_t output, std::int64_t winner) {
      result.mutable_data<T>()[output] = values.data<T>()[winner];
    });
  });
  return result;
}

}  // namespace whygrad::tensor
