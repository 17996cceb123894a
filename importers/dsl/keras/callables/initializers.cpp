#include <cmath>

#include "engine/autodiff/backstage.hpp"
#include "engine/ops/core.hpp"
#include "engine/ops/linalg.hpp"
#include "engine/ops/random.hpp"
#include "importers/dsl/keras/callables/functions.hpp"
#include "importers/dsl/keras/core/backend.hpp"

namespace whygrad::dsl::keras {
namespace {

using namespace ops;

using Draw = std::function<Tensor(const Shape& shape, DType dtype, const Randomness& from)>;

// What is left of a standard normal's deviation when it is cut off at two.
constexpr double truncated_deviation = 0.87962566103423978;

// The Trace shows the result as one constant. As in Keras, an initializer draws the same numbers each time.
Body initializer_of(const Config& config, const Draw& draw) {
  const std::int64_t seed = config.lists("seed") ? Backend::current().seed_or_default(config["seed"]) : 0;
  return [=, name = config.owner()](const Arguments& arguments) -> Value {
    const Config call(name, "shape, dtype=None", arguments);
    Array drawn;
    autodiff::untraced([&] {
      tensor::Philox stream = tensor::Philox::stateless(seed, 0);
      const DType dtype = call.has("dtype") ? Policy::from(call["dtype"]).weights : DType::float32;
      drawn = draw(call.integers("shape"), dtype, {.stream = &stream}).array();
    });
    return constant(drawn);
  };
}

Body make_constant(const Config& config, const Value& value) {
  return initializer_of(config, [value](const Shape& shape, DType dtype, const Randomness&) {
    return broadcast_to(as_tensor(value, dtype), shape);
  });
}

Body make_normal(const Config& config) {
  const auto draw = config.owner() == "TruncatedNormal" ? truncated_normal : random_normal;
  return initializer_of(config, [=, mean = config.number("mean"), deviation = config.number("stddev")](
                                    const Shape& shape, DType dtype, const Randomness& from) {
    return draw(shape, dtype, from) * deviation + mean;
  });
}

Tensor uniform_between(double low, double high, const Shape& shape, DType dtype, const Randomness& from) {
  const Tensor stretched = random_uniform(shape, dtype, from) * (high - low);
  return stretched + low;
}

Body make_uniform(const Config& config) {
  return initializer_of(config, [low = config.number("minval"), high = config.number("maxval")](
                                    const Shape& shape, DType dtype, const Randomness& from) {
    return uniform_between(low, high, shape, dtype, from);
  });
}

enum class Fan : std::uint8_t { in, out, average };
enum class Distribution : std::uint8_t { uniform, untruncated, truncated };

double fan_of(const Shape& shape, Fan fan) {
  if (shape.size() < 2) return static_cast<double>(tensor::element_count(shape));
  const auto window = static_cast<double>(tensor::element_count(Shape(shape.begin(), shape.end() - 2)));
  const double inputs = window * static_cast<double>(shape[shape.size() - 2]);
  const double outputs = window * static_cast<double>(shape.back());
  return fan == Fan::in ? inputs : fan == Fan::out ? outputs : (inputs + outputs) / 2;
}

Body make_scaled(const Config& config, double scale, Fan fan, Distribution distribution) {
  return initializer_of(config, [=](const Shape& shape, DType dtype, const Randomness& from) {
    const double deviation = std::sqrt(scale / std::max(1.0, fan_of(shape, fan)));
    const double limit = std::sqrt(3.0) * deviation;
    if (distribution == Distribution::uniform) return uniform_between(-limit, limit, shape, dtype, from);
    if (distribution == Distribution::untruncated) return random_normal(shape, dtype, from) * deviation;
    return truncated_normal(shape, dtype, from) * (deviation / truncated_deviation);
  });
}

Body make_variance_scaling(const Config& config) {
  const std::size_t distribution =
      config.choice("distribution", {"uniform", "untruncated_normal", "truncated_normal", "normal"});
  return make_scaled(config, config.number("scale"),
                     static_cast<Fan>(config.choice("mode", {"fan_in", "fan_out", "fan_avg"})),
                     static_cast<Distribution>(std::min<std::size_t>(distribution, 2)));
}

Body make_orthogonal(const Config& config) {
  return initializer_of(config, [config](const Shape& shape, DType dtype, const Randomness& from) {
    if (shape.size() < 2) throw config.error("the weight must have at least two axes");
    const std::int64_t rows = tensor::element_count(Shape(shape.begin(), shape.end() - 1));
    const std::int64_t columns = shape.back();
    const Tensors factors =
        qr(random_normal({std::max(rows, columns), std::min(rows, columns)}, dtype, from));
    const Tensor signs =
        sign(reduce_sum(factors[1] * eye(factors[1].extent(0), factors[1].extent(0), dtype), Axes{0}));
    const Tensor basis = factors[0] * signs;
    return reshape(rows < columns ? transpose(basis) : basis, shape) * config.number("gain");
  });
}

Body make_identity(const Config& config) {
  return initializer_of(config, [config](const Shape& shape, DType dtype, const Randomness&) {
    if (shape.size() != 2) throw config.error("the weight must be a matrix");
    return eye(shape[0], shape[1], dtype) * config.number("gain");
  });
}

FunctionClass scaled_class(const char* name, double scale, Fan fan, Distribution distribution) {
  return {name, "seed=None",
          [=](const Config& config) { return make_scaled(config, scale, fan, distribution); }};
}

}  // namespace

const Family& initializers() {
  static const Family family{
      "initializer",
      "keras.initializers.",
      {{"Zeros", "", [](const Config& config) { return make_constant(config, 0); }},
       {"Ones", "", [](const Config& config) { return make_constant(config, 1); }},
       {"Constant", "value=0.0", [](const Config& config) { return make_constant(config, config["value"]); }},
       {"RandomNormal", "mean=0.0, stddev=0.05, seed=None", make_normal},
       {"normal", "mean=0.0, stddev=0.05, seed=None", make_normal},
       {"TruncatedNormal", "mean=0.0, stddev=0.05, seed=None", make_normal},
       {"RandomUniform", "minval=-0.05, maxval=0.05, seed=None", make_uniform},
       {"uniform", "minval=-0.05, maxval=0.05, seed=None", make_uniform},
       {"VarianceScaling", "scale=1.0, mode='fan_in', distribution='truncated_normal', seed=None",
        make_variance_scaling},
       scaled_class("GlorotUniform", 1, Fan::average, Distribution::uniform),
       scaled_class("GlorotNormal", 1, Fan::average, Distribution::truncated),
       scaled_class("HeUniform", 2, Fan::in, Distribution::uniform),
       scaled_class("HeNormal", 2, Fan::in, Distribution::truncated),
       scaled_class("LecunUniform", 1, Fan::in, Distribution::uniform),
       scaled_class("LecunNormal", 1, Fan::in, Distribution::truncated),
       {"Orthogonal", "gain=1.0, seed=None", make_orthogonal},
       {"OrthogonalInitializer", "gain=1.0, seed=None", make_orthogonal},
       {"Identity", "gain=1.0", make_identity},
       {"IdentityInitializer", "gain=1.0", make_identity}}};
  return family;
}

}  // namespace whygrad::dsl::keras
