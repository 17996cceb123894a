#include "engine/ops/convolution.hpp"

#include <fmt/core.h>

#include "engine/ops/creation.hpp"
#include "engine/tensor/convolution.hpp"
#include "engine/tensor/pooling.hpp"

namespace whygrad::ops {
namespace {

using tensor::describe;
using tensor::SlidingWindow;

// A convolution is linear in its input and in its filter, so it and its two adjoints differentiate one
// another.
struct ConvolutionKind {
  std::string_view op;
  std::string_view input_op;
  std::string_view filter_op;
  decltype(&tensor::convolve) forward = tensor::convolve;
  decltype(&tensor::convolve_for_input) for_input = tensor::convolve_for_input;
  decltype(&tensor::convolve_for_filter) for_filter = tensor::convolve_for_filter;
};

constexpr ConvolutionKind planar_kind{"Conv2D", "Conv2DBackpropInput", "Conv2DBackpropFilter"};
constexpr ConvolutionKind volume_kind{"Conv3D", "Conv3DBackpropInputV2", "Conv3DBackpropFilterV2"};
constexpr ConvolutionKind depthwise_kind{
    "DepthwiseConv2dNative", "DepthwiseConv2dNativeBackpropInput", "DepthwiseConv2dNativeBackpropFilter",
    tensor::depthwise,       tensor::depthwise_for_input,          tensor::depthwise_for_filter};

struct Convolution {
  const ConvolutionKind* kind;
  SlidingWindow window;
  Shape filter_shape;

  Tensor forward(const Tensor& input, const Tensor& filter) const {
    return record(
        kind->op, {input, filter}, kind->forward(window, input.array(), filter.array()),
        [*this](const Backward& pass) -> Tensors {
          return {pass.wants(0) ? for_input(pass.input(1), pass.grad()) : Tensor{},
                  pass.wants(1) ? for_filter(pass.input(0), pass.grad()) : Tensor{}};
        },
        autodiff::Reads::inputs);
  }

  Tensor for_input(const Tensor& filter, const Tensor& grad) const {
    return record(kind->input_op, {filter, grad}, kind->for_input(window, filter.array(), grad.array()),
                  [*this](const Backward& pass) -> Tensors {
                    return {pass.wants(0) ? for_filter(pass.grad(), pass.input(1)) : Tensor{},
                            pass.wants(1) ? forward(pass.grad(), pass.input(0)) : Tensor{}};
                  });
  }

  Tensor for_filter(const Tensor& input, const Tensor& grad) const {
    return record(kind->filter_op, {input, grad},
                  kind->for_filter(window, input.array(), grad.array(), filter_shape),
                  [*this](const Backward& pass) -> Tensors {
                    return {pass.wants(0) ? for_input(pass.grad(), pass.input(1)) : Tensor{},
                            pass.wants(1) ? forward(pass.input(0), pass.grad()) : Tensor{}};
                  });
  }
};

bool channels_fit(const ConvolutionKind& kind, std::int64_t channels, const Shape& filter) {
  const std::int64_t per_group = filter[filter.size() - 2];
  if (per_group == 0 || channels == 0 || filter.back() == 0) return false;
  if (&kind == &depthwise_kind) return channels == per_group;
  return channels % per_group == 0 && filter.back() % (channels / per_group) == 0;
}

Convolution plan_convolution(const ConvolutionKind& kind, const Shape& input, const Tensor& data,
                             const Tensor& filter, const Sliding& sliding) {
  tensor::require_floating(kind.op, data.array());
  tensor::require_same_dtype(kind.op, data.array(), filter.array());
  tensor::require_min_rank(kind.op, filter.array(), 3);
  const Shape& shape = filter.shape();
  SlidingWindow window(kind.op, input, Shape(shape.begin(), shape.end() - 2), sliding);
  if (!channels_fit(kind, input.back(), shape)) {
    throw tensor::invalid_argument(
        fmt::format("`{}` cannot apply a filter of shape {} to the {} channels of shape {}", kind.op,
                    describe(shape), input.back(), describe(input)),
        "the filter's last axis but one counts the input's channels");
  }
  return {&kind, std::move(window), shape};
}

const ConvolutionKind& kind_for(const Tensor& input) { return input.rank() == 5 ? volume_kind : planar_kind; }

struct Pool {
  SlidingWindow window;

  std::string name(std::string_view op, std::string_view suffix = {}) const {
    return fmt::format("{}{}{}", op, window.input_shape().size() == 5 ? "3D" : "", suffix);
  }

  Tensor average(const Tensor& input) const {
    return record(name("AvgPool"), {input}, tensor::average_pool(window, input.array()),
                  [*this](const Backward& pass) -> Tensors { return {spread_evenly(pass.grad())}; });
  }

  Tensor spread_evenly(const Tensor& grad) const {
    return record(name("AvgPool", "Grad"), {grad}, tensor::average_pool_for_input(window, grad.array()),
                  [*this](const Backward& pass) -> Tensors { return {average(pass.grad())}; });
  }

  Tensor maximum(const Tensor& input) const {
    return record(
        name("MaxPool"), {input}, tensor::max_pool(window, input.array()),
        [*this](const Backward& pass) -> Tensors { return {to_maxima(pass.input(), pass.grad())}; });
  }

  Tensor to_maxima(const Tensor& input, const Tensor& grad) const {
    return record(name("MaxPool", "Grad"), {input, grad},
                  tensor::max_pool_for_input(window, input.array(), grad.array()),
                  [*this](const Backward& pass) -> Tensors {
                    return {zeros_like(pass.input()), from_maxima(pass.input(), pass.grad())};
                  });
  }

  Tensor from_maxima(const Tensor& input, const Tensor& values) const {
    return record(name("MaxPool", "GradGrad"), {input, values},
                  tensor::take_at_maxima(window, input.array(), values.array()),
                  [*this](const Backward& pass) -> Tensors {
                    return {zeros_like(pass.input()), to_maxima(pass.input(), pass.grad())};
                  });
  }
};

Pool plan_pool(std::string_view op, const Tensor& input, const Shape& size, const Sliding& sliding) {
  tensor::require_floating(op, input.array());
  return {SlidingWindow(op, input.shape(), size, sliding)};
}

}  // namespace

Tensor convolution(const Tensor& input, const Tensor& filter, const Sliding& sliding) {
  return plan_convolution(kind_for(input), input.shape(), input, filter, sliding).forward(input, filter);
}

Tensor convolution_transpose(const Tensor& input, const Tensor& filter, const Shape& output_shape,
                             const Sliding& sliding) {
  const Convolution plan = plan_convolution(kind_for(input), output_shape, input, filter, sliding);
  const Shape expected = plan.window.output_shape(filter.shape().back());
  if (expected != input.shape()) {
    throw tensor::invalid_argument(fmt::format("`{}` needs an input of shape {} to make shape {}, but got {}",
                                               plan.kind->input_op, describe(expected),
                                               describe(output_shape), describe(input.shape())));
  }
  return plan.for_input(filter, input);
}

Tensor depthwise_convolution(const Tensor& input, const Tensor& filter, const Sliding& sliding) {
  return plan_convolution(depthwise_kind, input.shape(), input, filter, sliding).forward(input, filter);
}

Tensor max_pool(const Tensor& input, const Shape& size, const Sliding& sliding) {
  return plan_pool("MaxPool", input, size, sliding).maximum(input);
}

Tensor average_pool(const Tensor& input, const Shape& size, const Sliding& sliding) {
  return plan_pool("AvgPool", input, size, sliding).average(input);
}

}  // namespace whygrad::ops
