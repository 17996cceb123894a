#include "engine/ops/core.hpp"
#include "engine/ops/nn.hpp"
#include "importers/dsl/keras/core/catalog.hpp"
#include "importers/dsl/keras/core/serialization.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/protocol.hpp"

namespace whygrad::dsl::keras {
namespace {

using namespace ops;

// The cross-entropies look these up, and so do not saturate.
Tensor with_logits(Tensor result, const Tensor& logits) {
  Backend::current().logits.attach(result, logits);
  return result;
}

Tensor clipped_relu(const Config& config, const Tensor& input) {
  const double slope = config.number("negative_slope");
  const double threshold = config.number("threshold");
  if (threshold == 0 && !config.has("max_value")) return slope != 0 ? leaky_relu(input, slope) : relu(input);
  if (threshold == 0 && slope == 0 && config.number("max_value") == 6) return relu6(input);
  Tensor x = threshold != 0 ? input * cast(greater(input, scalar_like(input, threshold)), input.dtype())
                            : relu(input);
  if (config.has("max_value"))
    x = clip_by_value(x, scalar_like(x, 0), scalar_like(x, config.number("max_value")));
  return slope != 0 ? x - slope * relu(threshold - input) : x;
}

Tensor scaled_elu(const Config& config, const Tensor& x) {
  Tensor plain = elu(x);
  if (config.number("alpha") == 1) return plain;
  return where(greater(x, scalar_like(x, 0)), plain, plain * config.number("alpha"));
}

Tensor hard_sigmoid(const Tensor& x) { return relu6(x + 3) / 6; }

Tensor gated_linear_unit(const Config& call, const Tensor& x) {
  const Tensors halves = split(x, 2, call.integer("axis"));
  return halves[0] * sigmoid(halves[1]);
}

NamedFunction plain_activation(const char* name, Tensor (*op)(const Tensor&)) {
  return {name, "x", [op](const Config& call) { return op(call.tensor("x")); }};
}

NamedFunction tuned_activation(const char* name, const char* signature,
                               Tensor (*op)(const Config&, const Tensor&)) {
  return {name, signature, [op](const Config& call) { return op(call, call.tensor("x")); }};
}

class ActivationLayer final : public Builtin {
 public:
  explicit ActivationLayer(const Setup& setup) : Builtin(setup), function_(activation_setting()) {
    building_ = Building::at_init;
    passes_mask_ = true;
  }

 private:
  Value compute(const Config& call) override { return invoke(function_, {{call["inputs"]}}); }

  Value function_;
};

class Softmax final : public Builtin {
 public:
  explicit Softmax(const Setup& setup) : Builtin(setup) {
    building_ = Building::at_init;
    passes_mask_ = true;
  }

 private:
  Value compute(const Config& call) override {
    const Tensor x = floats(call, 1);
    const Tensor mask = mask_of(call);
    const Tensor logits = masked_logits(x, mask);
    const Axes axes = config_.integers("axis");
    const Tensor shares = axes.size() == 1 ? with_logits(softmax(logits, axes[0]), logits)
                                           : exp(logits - reduce_logsumexp(logits, axes, true));
    return mask ? where(mask, shares, scalar_like(x, 0)) : shares;
  }
};

class PRelu final : public Builtin {
 public:
  explicit PRelu(const Setup& setup) : Builtin(setup), recipe_(recipe("alpha")) { passes_mask_ = true; }

 private:
  void build(const Shapes& inputs) override {
    Shape shape = inputs[0];
    if (shape.empty()) throw error("the input needs a batch axis");
    for (const std::int64_t axis : config_.has("shared_axes") ? config_.integers("shared_axes") : Axes())
      shape[tensor::resolve_axis("PReLU", axis, std::ssize(shape))] = 1;
    alpha_ = add_weight("alpha", Shape(shape.begin() + 1, shape.end()), recipe_);
  }
  Value compute(const Config& call) override {
    const Tensor x = floats(call, 1);
    const Tensor positive = relu(x);
    return positive - read(alpha_) * relu(-x);
  }

  Recipe recipe_;
  Weight* alpha_ = nullptr;
};

}  // namespace

const std::vector<NamedFunction>& activations() {
  static const std::vector<NamedFunction> all{
      plain_activation("linear", [](const Tensor& x) { return x; }),
      plain_activation("sigmoid", [](const Tensor& x) { return with_logits(sigmoid(x), x); }),
      plain_activation("tanh", ops::tanh),
      plain_activation("relu6", relu6),
      plain_activation("selu", selu),
      plain_activation("softplus", softplus),
      plain_activation("softsign", softsign),
      plain_activation("silu", silu),
      plain_activation("swish", silu),
      plain_activation("exponential", ops::exp),
      plain_activation("log_sigmoid", log_sigmoid),
      plain_activation("hard_sigmoid", hard_sigmoid),
      plain_activation("hard_silu", [](const Tensor& x) { return x * hard_sigmoid(x); }),
      plain_activation("hard_swish", [](const Tensor& x) { return x * hard_sigmoid(x); }),
      plain_activation("hard_tanh", [](const Tensor& x) { return maximum(minimum(x, 1), -1); }),
      plain_activation("mish", [](const Tensor& x) { return x * tanh(softplus(x)); }),
      tuned_activation("relu", "x, negative_slope=0.0, max_value=None, threshold=0.0", clipped_relu),
      tuned_activation("celu", "x, alpha=1.0",
                       [](const Config& call, const Tensor& x) {
                         return elu(x / call.number("alpha")) * call.number("alpha");
                       }),
      tuned_activation("glu", "x, axis=-1", gated_linear_unit),
      tuned_activation("elu", "x, alpha=1.0", scaled_elu),
      tuned_activation(
          "leaky_relu", "x, negative_slope=0.2",
          [](const Config& call, const Tensor& x) { return leaky_relu(x, call.number("negative_slope")); }),
      tuned_activation("gelu", "x, approximate=False",
                       [](const Config& call, const Tensor& x) { return gelu(x, call.flag("approximate")); }),
      tuned_activation("softmax", "x, axis=-1",
                       [](const Config& call, const Tensor& x) {
                         return with_logits(softmax(x, call.integer("axis")), x);
                       }),
      tuned_activation(
          "log_softmax", "x, axis=-1",
          [](const Config& call, const Tensor& x) { return log_softmax(x, call.integer("axis")); }),
  };
  return all;
}

Value activation(const Value& given) {
  if (is_callable(given)) return given;
  const Value name = given.is_none() ? Value("linear") : given;
  for (const NamedFunction& known : activations()) {
    if (name.is_text() && known.name == name.text()) return library_value("keras.activations." + known.name);
  }
  if (Value own = deserialize_registered(given); own.is_set()) return own;
  for (const char* lacking : {"hard_shrink", "soft_shrink", "sparse_plus", "sparse_sigmoid", "sparsemax",
                              "squareplus", "tanh_shrink", "threshold"}) {
    if (equals(name, lacking)) throw unsupported(fmt::format("the activation `{}`", lacking));
  }
  throw tensor::value_error(describe_value(given) + " is no activation of Keras");
}

Tensor masked_logits(const Tensor& logits, const Tensor& mask) {
  if (!mask) return logits;
  return where(mask, logits, scalar_like(logits, logits.dtype() == DType::float16 ? -3e4 : -1e9));
}

void add_activation_layers(Catalog& catalog) {
  constexpr auto at_init = Builtin::Building::at_init;
  catalog.add<ActivationLayer>("Activation", "activation");
  catalog.add<Softmax>("Softmax", "axis=-1");
  catalog.add<PRelu>(
      "PReLU", "alpha_initializer='zeros', alpha_regularizer=None, alpha_constraint=None, shared_axes=None");
  catalog.add_transform("ReLU", "max_value=None, negative_slope=0.0, threshold=0.0", 0, Masks::passed,
                        clipped_relu, at_init);
  catalog.add_transform("ELU", "alpha=1.0", 0, Masks::passed, scaled_elu, at_init);
  catalog.add_transform(
      "LeakyReLU", "negative_slope=0.3, alpha=None", 0, Masks::passed,
      [](const Config& config, const Tensor& x) {
        return leaky_relu(x, config.number(config.has("alpha") ? "alpha" : "negative_slope"));
      },
      at_init);
}

}  // namespace whygrad::dsl::keras
