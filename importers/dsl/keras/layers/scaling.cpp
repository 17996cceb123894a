// Layers whose only weight is a scale for each channel.
#include <algorithm>

#include "engine/ops/core.hpp"
#include "importers/dsl/keras/core/catalog.hpp"

namespace whygrad::dsl::keras {
namespace {

using namespace ops;

class RmsNormalization final : public Builtin {
 public:
  explicit RmsNormalization(const Setup& setup) : Builtin(setup), axes_(config_.integers("axis")) {
    std::sort(axes_.begin(), axes_.end());
  }

 private:
  std::string_view call_signature() const override { return "x"; }

  void build(const Shapes& inputs) override {
    Shape shape;
    for (const std::int64_t axis : axes_) shape.push_back(extent_at(inputs[0], axis));
    scale_ = add_weight("scale", shape, {initializers().get("ones")});
  }

  Value compute(const Config& call) override {
    const DType wide = std::max(policy_.compute, DType::float32);  // sums of half floats overflow
    const Tensor x = cast(floats(call, 1), wide);
    const Tensor normalized = x * rsqrt(reduce_mean(square(x), axes_, true) + config_.number("epsilon"));
    return cast(normalized * cast(scale_->variable.value(), wide), policy_.compute);
  }

  Axes axes_;
  Weight* scale_ = nullptr;
};

// Not in `keras.layers`, but in every saved ConvNeXt.
class LayerScale final : public Builtin {
  using Builtin::Builtin;

  void build(const Shapes& /*inputs*/) override {
    const Value initializer = initializers().make("Constant", {{config_["init_values"]}});
    gamma_ = add_weight("gamma", {config_.count("projection_dim")}, {initializer});
  }
  Value compute(const Config& call) override {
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

}  // namespace whygrad::dsl::keras
