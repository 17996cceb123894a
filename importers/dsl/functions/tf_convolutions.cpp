// Convolution and pooling, with TensorFlow's many ways to write strides, padding and layouts.
#include <algorithm>

#include <fmt/core.h>

#include "engine/ops/convolution.hpp"
#include "engine/ops/image.hpp"
#include "importers/dsl/functions/common.hpp"

namespace whygrad::dsl {
namespace {

constexpr std::int64_t any_spatial_axes = 0;

// The arguments of one call. The input is always the first.
class SlidingCall {
 public:
  SlidingCall(const Args& args, std::int64_t spatial_axes)
      : args_(args),
        given_(args.tensor(0)),
        axes_(spatial_axes == any_spatial_axes ? given_.rank() - 2 : spatial_axes),
        channels_first_(args.has("data_format") && args.text("data_format").starts_with("NC")) {
    if (axes_ >= 1 && axes_ <= 3 && given_.rank() == axes_ + 2) return;
    throw tensor::invalid_argument(
        fmt::format("`{}` needs an input with a batch axis, {} spatial axes and channels, but got shape {}",
                    args.function(),
                    spatial_axes == any_spatial_axes ? "one to three" : std::to_string(axes_),
                    tensor::describe(given_.shape())),
        "`x[tf.newaxis]` adds a batch axis, and `x[..., tf.newaxis]` one for channels");
  }

  // With its channels last.
  Tensor input() const { return channels_first_ ? move_axis(given_, 1, -1) : given_; }
  Tensor in_given_layout(const Tensor& result) const {
    return channels_first_ ? move_axis(result, -1, 1) : result;
  }

  Shape shape(const char* key) const {
    Shape shape = args_.integers(key);
    if (channels_first_ && shape.size() > 2) std::rotate(shape.begin() + 1, shape.begin() + 2, shape.end());
    return shape;
  }

  // From None, one number, one per spatial axis, or one per axis.
  Shape per_axis(Args::Key key) const {
    Shape given = integers_or(args_, key, {1});
    if (given.size() == 1) given.resize(axes_, given.front());
    return spatial_part(given, std::int64_t{1});
  }

  ops::Sliding sliding(Args::Key strides, std::optional<Args::Key> dilations = {}) const {
    ops::Sliding sliding{.strides = per_axis(strides)};
    if (dilations) sliding.dilations = per_axis(*dilations);
    if (args_["padding"].is_text()) {
      sliding.same = choice_of(args_, "padding", {"VALID", "SAME"}) == 1;
    } else {
      sliding.padding = spatial_part(paddings_of(args_, "padding"), {0, 0});
    }
    return sliding;
  }

 private:
  // Drops the entries of the batch and the channels, if there are any, which must be `neutral`.
  template <typename Entry>
  std::vector<Entry> spatial_part(std::vector<Entry> entries, const Entry& neutral) const {
    if (std::ssize(entries) == axes_) return entries;
    if (std::ssize(entries) != axes_ + 2 || entries.front() != neutral ||
        entries[channels_first_ ? 1 : axes_ + 1] != neutral) {
      throw bad_value(args_,
                      fmt::format("sizes, strides, dilations and padding need 1, {} or {} entries, and "
                                  "must leave the batch and the channels alone",
                                  axes_, axes_ + 2));
    }
    const auto first = entries.begin() + (channels_first_ ? 2 : 1);
    return {first, first + axes_};
  }

  const Args& args_;
  Tensor given_;
  std::int64_t axes_;
  bool channels_first_;
};

Tensor tf_convolution(const Args& args, std::int64_t spatial_axes) {
  const SlidingCall call(args, spatial_axes);
  return call.in_given_layout(ops::convolution(call.input(), args.tensor(1), call.sliding(2, "dilations")));
}

Tensor tf_convolution_transpose(const Args& args, std::int64_t spatial_axes) {
  const SlidingCall call(args, spatial_axes);
  return call.in_given_layout(ops::convolution_transpose(
      call.input(), args.tensor(1), call.shape("output_shape"), call.sliding("strides", "dilations")));
}

Tensor tf_depthwise(const Args& args, bool then_pointwise) {
  const SlidingCall call(args, 2);
  const Tensor result =
      ops::depthwise_convolution(call.input(), args.tensor(1), call.sliding("strides", "dilations"));
  return call.in_given_layout(then_pointwise ? ops::convolution(result, args.tensor("pointwise_filter"))
                                             : result);
}

Tensor tf_atrous_conv2d(const Args& args) {
  const ops::Sliding sliding{.dilations = Shape(2, args.integer("rate")),
                             .same = choice_of(args, "padding", {"VALID", "SAME"}) == 1};
  return ops::convolution(args.tensor(0), args.tensor(1), sliding);
}

template <decltype(&ops::max_pool) pool>
Tensor tf_pool(const Args& args, std::int64_t spatial_axes) {
  const SlidingCall call(args, spatial_axes);
  return call.in_given_layout(pool(call.input(), call.per_axis("ksize"), call.sliding("strides")));
}

Tensor tf_pool_of_kind(const Args& args) {
  const SlidingCall call(args, any_spatial_axes);
  const auto pool = choice_of(args, "pooling_type", {"MAX", "AVG"}) == 0 ? ops::max_pool : ops::average_pool;
  return call.in_given_layout(
      pool(call.input(), call.per_axis("window_shape"), call.sliding("strides", "dilations")));
}

Tensor tf_extract_patches(const Args& args) {
  const SlidingCall call(args, 2);
  return ops::extract_patches(call.input(), call.per_axis("sizes"), call.sliding("strides", "rates"));
}

}  // namespace

void add_tf_convolutions(const Table& library) {
  const Table nn(library, "tf.nn");
  constexpr std::string_view forward =
      "input: T, filters: T, strides, padding, data_format=None, dilations=None";
  nn.add("conv1d", "input: T, filters: T, stride, padding, data_format=None, dilations=None", tf_convolution,
         1);
  nn.add("conv2d", forward, tf_convolution, 2);
  nn.add("conv3d", forward, tf_convolution, 3);
  nn.add("convolution",
         "input: T, filters: T, strides=None, padding='VALID', data_format=None, dilations=None",
         tf_convolution, any_spatial_axes);
  nn.add("atrous_conv2d", "value: T, filters: T, rate, padding", tf_atrous_conv2d);
  nn.add("depthwise_conv2d", "input: T, filter: T, strides, padding, data_format=None, dilations=None",
         tf_depthwise, false);
  nn.add("separable_conv2d",
         "input: T, depthwise_filter: T, pointwise_filter: T, strides, padding, data_format=None, "
         "dilations=None",
         tf_depthwise, true);

  constexpr std::string_view transposed =
      "input: T, filters: T, output_shape, strides, padding='SAME', data_format=None, dilations=None";
  constexpr std::string_view pooling = "input, ksize, strides, padding, data_format=None";
  for (std::int64_t axes = any_spatial_axes; axes <= 3; ++axes) {
    const std::string suffix = axes == any_spatial_axes ? "" : fmt::format("{}d", axes);
    nn.add("conv" + suffix + "_transpose", transposed, tf_convolution_transpose, axes);
    nn.add("max_pool" + suffix, pooling, tf_pool<ops::max_pool>, axes);
    nn.add("avg_pool" + suffix, pooling, tf_pool<ops::average_pool>, axes);
  }
  nn.add("pool",
         "input, window_shape, pooling_type, strides=None, padding='VALID', data_format=None, dilations=None",
         tf_pool_of_kind);
  Table(library, "tf.image")
      .add("extract_patches", "images, sizes, strides, rates, padding, *, data_format=None",
           tf_extract_patches);
}

}  // namespace whygrad::dsl
