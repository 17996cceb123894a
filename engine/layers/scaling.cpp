// Layers whose only weight is a scale for each channel.
#include <algorithm>

#include "engine/layers/catalog.hpp"
#include "engine/ops/core.hpp"

namespace whygrad::layers {
namespace {

using namespace ops;

class RmsNormalization final : public Layer {
 public:
  explicit RmsNormalization(Config config) : Layer(std::move(config)), axes_(config_.integers("axis")) {
    std::sort(axes_.begin(), axes_.end());
  }

 private:
  std::string_view call_signature() const override { return "x"; }

  void build(const Config& call) override {
    Shape shape;
    for (const std::int64_t axis : axes_) shape.push_back(checked_input(call, 1).extent(axis));
    scale_ = add_weight("scale", shape, {initializers().get("ones")});
  }

  Item call(const Config& call) override {
    const DType wide = std::max(policy_.compute, DType::float32);  // sums of half floats overflow
    const Tensor x = cast(floats(call, 1), wide);
    const Tensor normalized = x * rsqrt(reduce_mean(square(x), axes_, true) + config_.number("epsilon"));
    return cast(normalized * cast(scale_->variable.value(), wide), policy_.compute);
  }

  Axes axes_;
  Weight* scale_ = nullptr;
};

// Not in `keras.layers`, but in every saved ConvNeXt.
class LayerScale final : public Layer {
  using Layer::Layer;

  void build(const Config& /*call*/) override {
    const Function initializer = initializers().make("Constant", {config_["init_values"].named("value")});
    gamma_ = add_weight("gamma", {config_.count("projection_dim")}, {initializer});
  }
  Item call(const Config& call) override {
    const Tensor x = floats(call, 1);
    return x * read(gamma_);
  }

  Weight* gamma_ = nullptr;
};

}  // namespace

void add_scaling_layers(Catalog& catalog) {
  catalog.add<RmsNormalization>("RMSNormalization", "axis=-1, epsilon=1e-6");
  catalog.add<LayerScale>("LayerScale", "init_values, projection_dim");
}

}  // namespace whygrad::layers
