#include "engine/tensor/sliding_window.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "engine/tensor/error.hpp"
#include "engine/tensor/memory.hpp"
#include "engine/tensor/work.hpp"

namespace whygrad::tensor {
namespace {

// Keeps the products of the geometry far from overflow.
constexpr std::int64_t largest_window_setting = std::int64_t{1} << 30;

Shape window_setting(std::string_view op, std::string_view what, const Shape& given, std::size_t axes) {
  Shape values = given.empty() ? Shape(axes, 1) : given;
  const auto is_sound = [](std::int64_t value) { return value > 0 && value <= largest_window_setting; };
  if (values.size() != axes || !std::all_of(values.begin(), values.end(), is_sound)) {
    throw invalid_argument(fmt::format("`{}` needs {} positive {}, one per spatial axis, but got {}", op,
                                       axes, what, describe(given)));
  }
  return values;
}

std::pair<std::int64_t, std::int64_t> explicit_padding(std::string_view op, const Sliding& sliding,
                                                       std::size_t axis) {
  if (axis >= sliding.padding.size()) return {0, 0};
  const auto [before, after] = sliding.padding[axis];
  if (std::min(before, after) < 0 || std::max(before, after) > largest_window_setting) {
    throw invalid_argument(fmt::format("`{}` cannot pad an axis by ({}, {})", op, before, after));
  }
  return sliding.padding[axis];
}

}  // namespace

SlidingWindow::SlidingWindow(std::string_view op, const Shape& input, const Shape& size,
                             const Sliding& sliding)
    : input_shape_(input) {
  if (size.empty() || size.size() > axes_.size() || input.size() != size.size() + 2) {
    throw invalid_argument(fmt::format("`{}` cannot slide a window of shape {} over an input of shape {}", op,
                                       describe(size), describe(input)),
                           "the input is [batch, spatial axes, channels]; `x[tf.newaxis]` adds a batch axis");
  }
  const Shape sizes = window_setting(op, "window sizes", size, size.size());
  const Shape strides = window_setting(op, "strides", sliding.strides, size.size());
  const Shape dilations = window_setting(op, "dilations", sliding.dilations, size.size());
  const Reservation room_for_taps(element_count(sizes), sizeof(std::int64_t));
  for (std::size_t i = 0; i < size.size(); ++i) {
    Axis& axis = axes_[axes_.size() - size.size() + i];
    axis = {.input = input[i + 1], .size = sizes[i], .stride = strides[i], .dilation = dilations[i]};
    const std::int64_t reach = (axis.size - 1) * axis.dilation + 1;
    if (sliding.same) {
      axis.output = (axis.input + axis.stride - 1) / axis.stride;
      axis.before = std::max<std::int64_t>((axis.output - 1) * axis.stride + reach - axis.input, 0) / 2;
      continue;
    }
    const auto [before, after] = explicit_padding(op, sliding, i);
    axis.before = before;
    axis.output = (axis.input + before + after - reach + axis.stride) / axis.stride;
    if (axis.output < 0) {
      throw invalid_argument(fmt::format("the window of `{}`, {}, is larger than its input of shape {}", op,
                                         describe(size), describe(input)),
                             "use \"SAME\" padding or a smaller window");
    }
  }
  const double reads = static_cast<double>(output_pixels()) * static_cast<double>(taps()) * input.back();
  WorkBudget::spend(work_per_window_read * reads);
}

Shape SlidingWindow::output_shape(std::int64_t channels) const {
  Shape shape = input_shape_;
  const std::size_t spatial = shape.size() - 2;
  for (std::size_t i = 0; i < spatial; ++i) shape[i + 1] = axes_[axes_.size() - spatial + i].output;
  shape.back() = channels;
  return shape;
}

std::int64_t SlidingWindow::output_pixels() const { return element_count(output_shape(1)); }

bool SlidingWindow::is_pointwise() const {
  return std::all_of(axes_.begin(), axes_.end(), [](const Axis& axis) {
    return axis.size == 1 && axis.stride == 1 && axis.output == axis.input;
  });
}

void SlidingWindow::locate(std::int64_t output_pixel, std::vector<std::int64_t>& sources) const {
  std::array<std::int64_t, 3> start{};
  std::int64_t image = output_pixel;
  for (std::size_t i = axes_.size(); i-- > 0;) {
    start[i] = image % axes_[i].output * axes_[i].stride - axes_[i].before;
    image /= axes_[i].output;
  }
  // Extends a position over the earlier axes by one tap along this one.
  const auto step = [&](std::int64_t outer, std::size_t axis, std::int64_t tap) {
    const std::int64_t at = start[axis] + tap * axes_[axis].dilation;
    return outer == outside || at < 0 || at >= axes_[axis].input ? outside : outer * axes_[axis].input + at;
  };
  std::int64_t* source = sources.data();
  for (std::int64_t deep = 0; deep < axes_[0].size; ++deep) {
    const std::int64_t plane = step(image, 0, deep);
    for (std::int64_t down = 0; down < axes_[1].size; ++down) {
      const std::int64_t row = step(plane, 1, down);
      for (std::int64_t across = 0; across < axes_[2].size; ++across) *source++ = step(row, 2, across);
    }
  }
}

}  // namespace whygrad::tensor
