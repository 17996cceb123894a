#include <cmath>

#include "engine/ops/core.hpp"
#include "engine/ops/random.hpp"
#include "importers/dsl/keras/core/catalog.hpp"

namespace whygrad::dsl::keras {
namespace {

using Noise = Tensor (*)(const Config& config, const Tensor& x, tensor::Philox stream);

// Changes its input in training only.
class NoiseLayer final : public Builtin {
 public:
  NoiseLayer(const Setup& setup, Noise noise, std::int64_t rank)
      : Builtin(setup), noise_(noise), rank_(rank) {
    passes_mask_ = true;
    building_ = Building::at_init;
    seeded_ = active();
    if (seeded_) add_seed_generator();
  }

 private:
  bool active() const {
    return (config_.has("stddev") ? config_.number("stddev") : config_.rate("rate")) > 0;
  }
  std::string_view call_signature() const override { return "inputs, training=False"; }
  bool follows(const std::string& setting) const override {
    return seeded_ && (setting == "rate" || setting == "stddev");
  }

  Value compute(const Config& call) override {
    const Tensor x = checked_input(call, rank_, rank_ > 0);
    return training() && active() ? noise_(config_, floats(call, 0), next_stream()) : x;
  }

  Noise noise_;
  std::int64_t rank_;
  bool seeded_ = false;
};

Tensor dropped_out(const Config& config, const Tensor& x, const Shape& noise_shape, tensor::Philox stream) {
  const double rate = config.rate("rate");
  return rate == 1 ? ops::zeros_like(x) : ops::dropout(x, rate, noise_shape, {.stream = &stream});
}

Shape noise_shape_for(const Config& config, const Tensor& x) {
  if (!config.has("noise_shape")) return x.shape();
  Shape shape = config.integers("noise_shape");
  for (std::int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis] < 0) shape[axis] = x.extent(axis);
  }
  return shape;
}

Tensor drop_elements(const Config& config, const Tensor& x, tensor::Philox stream) {
  return dropped_out(config, x, noise_shape_for(config, x), stream);
}

// Drops to the value at which SELU saturates, and then restores the mean and the variance.
Tensor drop_to_saturation(const Config& config, const Tensor& x, tensor::Philox stream) {
  using namespace ops;
  constexpr double saturation = -selu_scale * selu_alpha;
  const double rate = config.rate("rate");
  const Tensor noise = random_uniform(noise_shape_for(config, x), DType::float32, {.stream = &stream});
  const Tensor dropped = where(greater_equal(noise, scalar(rate)), x, scalar_like(x, saturation));
  return (dropped - saturation * rate) / std::sqrt((1 - rate) * (1 + rate * saturation * saturation));
}

Tensor drop_channels(const Config& config, const Tensor& x, tensor::Philox stream) {
  const std::int64_t channels = channels_first(config) ? 1 : x.rank() - 1;
  Shape shape(x.rank(), 1);
  shape[0] = x.extent(0);
  shape[channels] = x.extent(channels);
  return dropped_out(config, x, shape, stream);
}

Tensor add_gaussian(const Config& config, const Tensor& x, tensor::Philox stream) {
  using namespace ops;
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

}  // namespace whygrad::dsl::keras
