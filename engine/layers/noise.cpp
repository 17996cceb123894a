#include <cmath>

#include "engine/layers/catalog.hpp"
#include "engine/ops/core.hpp"
#include "engine/ops/random.hpp"

namespace whygrad::layers {
namespace {

using Noise = Tensor (*)(const Config& config, const Tensor& x, SeedSequence& seeds);

// Changes its input in training only.
class NoiseLayer final : public Layer {
 public:
  NoiseLayer(Config config, Noise noise, std::int64_t rank)
      : Layer(std::move(config)), noise_(noise), rank_(rank) {
    passes_mask_ = true;
    active_ = (config_.has("stddev") ? config_.number("stddev") : config_.rate("rate")) > 0;
    if (active_) seeds_ = SeedSequence(config_["seed"]);
  }

 private:
  Item call(const Config& call) override {
    const Tensor& x = checked_input(call, rank_, rank_ > 0);
    return active_ && training() ? noise_(config_, floats(call, 0), seeds_) : x;
  }

  Noise noise_;
  std::int64_t rank_;
  bool active_ = false;
  SeedSequence seeds_;
};

Shape noise_shape_for(const Config& config, const Tensor& x) {
  if (!config.has("noise_shape")) return x.shape();
  Shape shape = config.integers("noise_shape");
  for (std::int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis] < 0) shape[axis] = x.extent(axis);
  }
  return shape;
}

Tensor drop_elements(const Config& config, const Tensor& x, SeedSequence& seeds) {
  return seeds.dropout(x, config.rate("rate"), noise_shape_for(config, x));
}

// Drops to the value at which SELU saturates, and then restores the mean and the variance.
Tensor drop_to_saturation(const Config& config, const Tensor& x, SeedSequence& seeds) {
  using namespace ops;
  constexpr double saturation = -selu_scale * selu_alpha;
  const double rate = config.rate("rate");
  tensor::Philox stream = seeds.next();
  const Tensor noise = random_uniform(noise_shape_for(config, x), DType::float32, {.stream = &stream});
  const Tensor dropped = where(greater_equal(noise, scalar(rate)), x, scalar_like(x, saturation));
  return (dropped - saturation * rate) / std::sqrt((1 - rate) * (1 + rate * saturation * saturation));
}

Tensor drop_channels(const Config& config, const Tensor& x, SeedSequence& seeds) {
  const std::int64_t channels = channels_first(config) ? 1 : x.rank() - 1;
  Shape shape(x.rank(), 1);
  shape[0] = x.extent(0);
  shape[channels] = x.extent(channels);
  return seeds.dropout(x, config.rate("rate"), shape);
}

Tensor add_gaussian(const Config& config, const Tensor& x, SeedSequence& seeds) {
  using namespace ops;
  tensor::Philox stream = seeds.next();
  const Tensor noise = random_normal(x.shape(), x.dtype(), {.stream = &stream});
  if (config.has("stddev")) return x + noise * config.number("stddev");
  return x * (1 + noise * std::sqrt(config.rate("rate") / (1 - config.rate("rate"))));
}

}  // namespace

void add_noise_layers(Catalog& catalog) {
  catalog.add<NoiseLayer>("Dropout", "rate, noise_shape=None, seed=None", drop_elements, 0);
  catalog.add<NoiseLayer>("AlphaDropout", "rate, noise_shape=None, seed=None", drop_to_saturation, 0);
  catalog.add<NoiseLayer>("GaussianNoise", "stddev, seed=None", add_gaussian, 0);
  catalog.add<NoiseLayer>("GaussianDropout", "rate, seed=None", add_gaussian, 0);
  catalog.add<NoiseLayer>("SpatialDropout1D", "rate, seed=None", drop_channels, 3);
  catalog.add<NoiseLayer>("SpatialDropout2D", "rate, data_format=None, seed=None", drop_channels, 4);
  catalog.add<NoiseLayer>("SpatialDropout3D", "rate, data_format=None, seed=None", drop_channels, 5);
}

}  // namespace whygrad::layers
