#pragma once

#include <array>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/tensor/shape.hpp"

// The geometry of convolution and pooling. Data is [batch, one to three spatial axes, channels].
namespace whygrad::tensor {

// Each list has one entry per spatial axis, or is empty for ones and for no padding.
struct Sliding {
  Shape strides;
  Shape dilations;
  bool same = false;  // pads as TensorFlow's "SAME" does, in place of `padding`
  std::vector<std::pair<std::int64_t, std::int64_t>> padding;
};

class SlidingWindow {
 public:
  static constexpr std::int64_t outside = -1;

  // Throws, naming `op`, if the window does not fit the input.
  SlidingWindow(std::string_view op, const Shape& input, const Shape& size, const Sliding& sliding);

  const Shape& input_shape() const { return input_shape_; }
  Shape output_shape(std::int64_t channels) const;
  std::int64_t output_pixels() const;  // over the whole batch
  std::int64_t taps() const { return axes_[0].size * axes_[1].size * axes_[2].size; }
  // Whether each output pixel reads just the input pixel of the same number.
  bool is_pointwise() const;

  // For one output pixel, the input pixel that each tap reads, or `outside`. `sources` has `taps()` entries.
  void locate(std::int64_t output_pixel, std::vector<std::int64_t>& sources) const;

 private:
  struct Axis {
    std::int64_t input = 1;
    std::int64_t output = 1;
    std::int64_t size = 1;
    std::int64_t stride = 1;
    std::int64_t dilation = 1;
    std::int64_t before = 0;
  };

  Shape input_shape_;
  std::array<Axis, 3> axes_;  // unused axes come first
};

// Calls `visit(output_pixel, tap, input_pixel)` for each tap that lies inside the input.
template <typename Visitor>
void for_each_tap(const SlidingWindow& window, Visitor&& visit) {
  const std::int64_t taps = window.taps();
  const std::int64_t pixels = window.output_pixels();
  std::vector<std::int64_t> sources(taps);
  for (std::int64_t pixel = 0; pixel < pixels; ++pixel) {
    window.locate(pixel, sources);
    for (std::int64_t tap = 0; tap < taps; ++tap) {
      if (sources[tap] != SlidingWindow::outside) visit(pixel, tap, sources[tap]);
    }
  }
}

}  // namespace whygrad::tensor
