#include "engine/ops/convolution.hpp"

#include <fmt/core.h>

#include "engine/ops/nn.hpp"
#include "importers/dsl/keras/core/catalog.hpp"
#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/protocol.hpp"

namespace whygrad::dsl::keras {
namespace {

enum class Filter : std::uint8_t { full, transposed, depthwise, separable };

class Convolution final : public Builtin {
 public:
  Convolution(const Setup& setup, Filter filter, std::int64_t axes)
      : Builtin(setup),
        filter_(filter),
        window_(counts_setting("kernel_size", axes)),
        kernel_recipe_(
            recipe(filter == Filter::full || filter == Filter::transposed ? "kernel" : "depthwise")),
        pointwise_recipe_(recipe("pointwise")),
        bias_recipe_(recipe("bias")),
        sliding_{counts_setting("strides", axes), counts_setting("dilation_rate", axes)} {
    resolve_activation();
    if (filter != Filter::depthwise) filters_ = config_.count("filters");
    const bool may_be_causal = filter == Filter::full && axes == 1;
    const std::size_t padding = may_be_causal ? config_.choice("padding", {"valid", "same", "causal"})
                                              : config_.choice("padding", {"valid", "same"});
    sliding_.same = padding == 1;
    if (padding == 2) sliding_.padding = {{reach(0) - 1, 0}};
    store_attribute(layer_, "rank", axes);
  }

  // `convolution_op`, which a subclass overrides to change the kernel on its way.
  Tensor convolve_with(const Tensor& input, const Tensor& kernel) const {
    tensor::Sliding sliding = sliding_;
    sliding.padding = {};  // Keras's `call` pads for 'causal'
    return with_channels_last(config_, input,
                              [&](const Tensor& x) { return ops::convolution(x, kernel, sliding); });
  }

 private:
  bool follows(const std::string& setting) const override { return setting == "activation"; }
  std::int64_t reach(std::size_t axis) const { return (window_[axis] - 1) * sliding_.dilations[axis] + 1; }
  std::int64_t channel_axis() const { return channels_first(config_) ? 1 : -1; }

  static Shape followed_by(Shape window, std::int64_t inputs, std::int64_t outputs) {
    window.insert(window.end(), {inputs, outputs});
    return window;
  }

  void build(const Shapes& inputs) override {
    channels_ = extent_at(checked_shape(inputs[0], std::ssize(window_) + 2, true), channel_axis());
    if (filter_ == Filter::full) {
      const std::int64_t groups = config_.count("groups");
      if (channels_ % groups != 0 || filters_ % groups != 0)
        throw error(fmt::format("{} groups must divide both {} channels and {} filters", groups, channels_,
                                filters_));
      kernel_ = add_weight("kernel", followed_by(window_, channels_ / groups, filters_), kernel_recipe_);
    } else if (filter_ == Filter::transposed) {
      kernel_ = add_weight("kernel", followed_by(window_, filters_, channels_), kernel_recipe_);
    } else {
      build_depthwise();
    }
    if (config_.flag("use_bias")) bias_ = add_weight("bias", {filters_}, bias_recipe_);
  }

  void build_depthwise() {
    const std::int64_t multiplier = config_.count("depth_multiplier");
    const bool separable = filter_ == Filter::separable;
    kernel_ = add_weight(separable ? "depthwise_kernel" : "kernel",
                         followed_by(window_, channels_, multiplier), kernel_recipe_);
    if (separable) {
      const Shape shape = followed_by(Shape(window_.size(), 1), channels_ * multiplier, filters_);
      pointwise_ = add_weight("pointwise_kernel", shape, pointwise_recipe_);
    } else {
      filters_ = channels_ * multiplier;
    }
  }

  Shape widened_shape(const Tensor& x) const {
    Shape shape = x.shape();
    const Shape extra = config_.has("output_padding") ? config_.integers("output_padding") : Shape();
    for (std::size_t axis = 0; axis < window_.size(); ++axis) {
      const std::int64_t stride = sliding_.strides[axis];
      std::int64_t& extent = shape[axis + 1];
      if (extra.empty()) {
        extent = extent * stride + (sliding_.same ? 0 : std::max<std::int64_t>(reach(axis) - stride, 0));
      } else {
        extent = (extent - 1) * stride + (sliding_.same ? reach(axis) % 2 : reach(axis)) +
                 extra[std::min(axis, extra.size() - 1)];
      }
    }
    shape.back() = filters_;
    return shape;
  }

  Tensor convolve(const Tensor& x) const {
    if (filter_ == Filter::full) return ops::convolution(x, read(kernel_), sliding_);
    if (filter_ == Filter::transposed)
      return ops::convolution_transpose(x, read(kernel_), widened_shape(x), sliding_);
    const Tensor spread = ops::depthwise_convolution(x, read(kernel_), sliding_);
    return pointwise_ != nullptr ? ops::convolution(spread, read(pointwise_)) : spread;
  }

  Value compute(const Config& call) override {
    const Tensor input = floats(call, std::ssize(window_) + 2, true);
    require_extent(input, channel_axis(), channels_);
    const auto biased = [&](const Tensor& x) { return bias_ != nullptr ? ops::bias_add(x, read(bias_)) : x; };
    // Keras's `Conv1D` has a `call` of its own, which does not use `convolution_op`.
    const Tensor result =
        filter_ == Filter::full && window_.size() > 1 && overrides(layer_, "convolution_op")
            ? with_channels_last(
                  config_,
                  tensor_from(dsl::attribute(Value(&layer_), "convolution_op"), {input, Value(kernel_)}),
                  biased)
            : with_channels_last(config_, input, [&](const Tensor& x) { return biased(convolve(x)); });
    return activated(result);
  }

  Filter filter_;
  Shape window_;
  Recipe kernel_recipe_;
  Recipe pointwise_recipe_;
  Recipe bias_recipe_;
  tensor::Sliding sliding_;
  std::int64_t channels_ = 0;
  std::int64_t filters_ = 0;
  Weight* kernel_ = nullptr;
  Weight* pointwise_ = nullptr;
  Weight* bias_ = nullptr;
};

}  // namespace

void add_convolution_methods(const Table& library) {
  Table(library, "keras.layers.Conv1D keras.layers.Conv2D keras.layers.Conv3D")
      .add("convolution_op", "self, inputs, kernel", [](const Args& args) -> Value {
        const auto* convolution = dynamic_cast<const Convolution*>(args.self<Layer>().builtin());
        if (convolution == nullptr) throw args.wrong_type(0, "a convolution layer");
        const Tensor x = args.tensor(1);
        return convolution->convolve_with(x, args.tensor(2));
      });
}

void add_convolution_layers(Catalog& catalog) {
  constexpr WeightDefault bias{"bias", "zeros"};
  constexpr WeightDefault depthwise{"depthwise", "glorot_uniform"};
  const std::string window = "kernel_size, strides=1, padding='valid', ";
  const std::string layout = "data_format=None, dilation_rate=1, ";
  const std::string ending = "activation=None, use_bias=True";
  const std::string weights = weight_parameters({{"kernel", "glorot_uniform"}, bias});
  const std::string full = "filters, " + window + layout + "groups=1, " + ending + weights;
  const std::string transposed = "filters, " + window + "output_padding=None, " + layout + ending + weights;
  const std::string per_channel =
      window + "depth_multiplier=1, " + layout + ending + weight_parameters({depthwise, bias});
  const std::string separable = "filters, " + window + layout + "depth_multiplier=1, " + ending +
                                weight_parameters({depthwise, {"pointwise", "glorot_uniform"}, bias});
  for (std::int64_t axes = 1; axes <= 3; ++axes) {
    const auto add = [&](const char* prefix, const char* suffix, const std::string& signature,
                         Filter filter) {
      const std::string name = fmt::format("{}Conv{}D{}", prefix, axes, suffix);
      catalog.add<Convolution>(name, signature, filter, axes);
      catalog.add_alias(fmt::format("{}Convolution{}D{}", prefix, axes, suffix), name);
    };
    add("", "", full, Filter::full);
    add("", "Transpose", transposed, Filter::transposed);
    if (axes == 3) continue;
    add("Depthwise", "", per_channel, Filter::depthwise);
    add("Separable", "", separable, Filter::separable);
  }
}

}  // namespace whygrad::dsl::keras
