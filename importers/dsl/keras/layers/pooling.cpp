#include <numeric>

#include <fmt/core.h>

#include "engine/ops/convolution.hpp"
#include "engine/ops/core.hpp"
#include "importers/dsl/keras/core/catalog.hpp"

namespace whygrad::dsl::keras {
namespace {

Transform window_pooling(decltype(&ops::max_pool) pool, std::int64_t axes) {
  return [=](const Config& config, const Tensor& input) {
    const Shape size = config.counts("pool_size", axes);
    const tensor::Sliding sliding{.strides = config.has("strides") ? config.counts("strides", axes) : size,
                                  .same = config.choice("padding", {"valid", "same"}) == 1};
    return with_channels_last(config, input, [&](const Tensor& x) { return pool(x, size, sliding); });
  };
}

class GlobalPooling final : public Builtin {
 public:
  GlobalPooling(const Setup& setup, bool averages, std::int64_t axes)
      : Builtin(setup), averages_(averages), axes_(axes) {
    std::iota(axes_.begin(), axes_.end(), channels_first(config_) ? 2 : 1);
    building_ = Building::at_init;
  }

 private:
  Value compute(const Config& call) override {
    using namespace ops;
    const Tensor x = floats(call, std::ssize(axes_) + 2, true);
    const bool keepdims = config_.flag("keepdims");
    if (!averages_) return reduce_max(x, axes_, keepdims);
    const Tensor mask = axes_.size() == 1 ? mask_of(call) : Tensor();
    if (!mask) return reduce_mean(x, axes_, keepdims);
    const Tensor shares = expand_dims(cast(mask, x.dtype()), channels_first(config_) ? 1 : 2);
    const Tensor total = reduce_sum(x * shares, axes_, keepdims);
    return total / reduce_sum(shares, axes_, keepdims);
  }

  bool averages_;
  Axes axes_;
};

}  // namespace

void add_pooling_layers(Catalog& catalog) {
  for (std::int64_t axes = 1; axes <= 3; ++axes) {
    for (const bool averages : {false, true}) {
      const std::string name = fmt::format("{}Pooling{}D", averages ? "Average" : "Max", axes);
      const std::string alias = fmt::format("{}Pool{}D", averages ? "Avg" : "Max", axes);
      catalog.add_transform(
          name, "pool_size=2, strides=None, padding='valid', data_format=None", axes + 2, Masks::dropped,
          window_pooling(averages ? ops::average_pool : ops::max_pool, axes), Builtin::Building::at_init);
      catalog.add<GlobalPooling>("Global" + name, "data_format=None, keepdims=False", averages, axes);
      catalog.add_alias(alias, name);
      catalog.add_alias("Global" + alias, "Global" + name);
    }
  }
}

}  // namespace whygrad::dsl::keras
