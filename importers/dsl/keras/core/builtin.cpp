#include "importers/dsl/keras/core/builtin.hpp"

#include <algorithm>

#include "engine/ops/core.hpp"
#include "engine/ops/random.hpp"
#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/runtime/stage.hpp"
#include "importers/dsl/tensorflow/graphs/graphs.hpp"

namespace whygrad::dsl::keras {

std::int64_t extent_at(const Shape& shape, std::int64_t axis) {
  return shape[tensor::resolve_axis("build", axis, std::ssize(shape))];
}

Value Builtin::run(Arguments arguments) {
  if (building_ == Building::by_shape && !was_built_) {
    throw Error("AttributeError",
                fmt::format("You must build the layer `{}` before calling its `call`.", layer_.name()),
                "a `build` that overrides Keras's must call `super().build(input_shape)`");
  }
  const Config call(layer_.name(), call_signature(), std::move(arguments));
  const autodiff::Guard<Value> mode(training_, call["training"]);
  if (!in_graph()) return compute(call);
  // A graph keeps the settings that it was traced with.
  Config traced = config_;
  for (const Keyword& setting : config_.keywords()) {
    if (follows(setting.name))
      traced.set(setting.name, frozen_setting(Value(&layer_), setting.name, setting.value));
  }
  const autodiff::Guard<Config> frozen(config_, std::move(traced));
  return compute(call);
}

void Builtin::build_from(const Value& shapes) {
  if (building_ != Building::by_shape) return;
  const bool given = !shapes.items().empty() && !shapes.items().front().is_none();
  const Shapes inputs = given ? shapes_in(shapes) : Shapes();
  build(inputs.empty() ? Shapes(1) : inputs);
  was_built_ = true;
}

Value Builtin::attribute(const std::string& name) {
  const bool names_weight = config_.lists(name + "_initializer");
  if (names_weight && !layer_.built)
    throw dsl::error("AttributeError", "You must build the layer before accessing `{}`.", name);
  if (names_weight) return {};  // it was turned off
  if (name == "seed_generator" && seeds_) return seeds_;
  if (name == "data_format" && config_.lists(name) && !config_.has(name)) return "channels_last";
  return config_.lists(name) && name != "input_shape" && name != "weights" ? config_[name] : Value::unset();
}

void Builtin::before_setting(const std::string& name, const Value& value) {
  // The weights that are made keep their own, as they do in Keras.
  const bool is_spent =
      was_built_ && name != "activity_regularizer" &&
      (name.ends_with("_initializer") || name.ends_with("_regularizer") || name.ends_with("_constraint"));
  if (follows(name) || is_spent) return config_.set(name, value);
  const Value stored = stored_attribute(layer_, name);
  const auto is_own = [&](const Value& weight) { return weight.object() == stored.object(); };
  const bool matters =
      std::any_of(weights_.begin(), weights_.end(), is_own) ||
      (config_.lists(name) && name != "input_shape" && (name != "input_dim" || config_.has(name)));
  const auto is_same = [&](const Value& known) {
    return identical(known, value) || (!known.is_tensor() && !value.is_tensor() && equals(known, value));
  };
  if (matters && !(stored.is_set() && is_same(stored)) && !(config_.lists(name) && is_same(config_[name])))
    throw unsupported(fmt::format("replacing `{}` of a `{}` layer", name, config_.owner()));
}

Builtin::Recipe Builtin::recipe(const std::string& stem) const {
  const auto resolved = [&](const Family& family, const std::string& name) {
    Value object = family.get(config_[name]);
    if (config_.lists(name)) store_attribute(layer_, name, object);
    return object;
  };
  return {resolved(initializers(), stem + "_initializer"), resolved(regularizers(), stem + "_regularizer"),
          resolved(constraints(), stem + "_constraint")};
}

Value Builtin::activation_setting(const std::string& name) const {
  Value function = activation(config_[name]);
  if (config_.lists(name)) store_attribute(layer_, name, layer_.own().track(function));
  return function;
}

Tensor Builtin::activated(const Tensor& x) const {
  return config_.has("activation") ? tensor_from(Value(config_["activation"]), {x}) : x;
}

Shape Builtin::counts_setting(const std::string& name, std::int64_t length) const {
  Shape counts = config_.counts(name, length);
  store_attribute(layer_, name, shape_tuple(counts));
  return counts;
}

Weight* Builtin::add_weight(const std::string& name, const Shape& shape, const Recipe& recipe, bool learns) {
  weights_.push_back(layer_.add_weight(name, shape, policy_.weights, recipe, learns, layer_.declared()));
  store_attribute(layer_, name, weights_.back());
  return weights_.back().get();
}

Tensor Builtin::read(const Weight* weight) const {
  return weight != nullptr ? ops::cast(weight->variable.value(), policy_.compute) : Tensor();
}

void Builtin::add_part(Layer& part) {
  layer_.own().track(Value(&part));
  parts_.emplace_back(part);
}

void Builtin::add_seed_generator() {
  if (seeds_) layer_.own().untrack(seeds_);
  seeds_ = Ref<SeedGenerator>(layer_.own().track(make<SeedGenerator>(config_["seed"], Value())));
}

Tensor Builtin::dropout(const Tensor& x, double rate, const std::optional<Shape>& noise_shape) const {
  if (rate == 0) return x;
  if (rate == 1) return ops::zeros_like(x);
  tensor::Philox stream = next_stream();
  return ops::dropout(x, rate, noise_shape, {.stream = &stream});
}

Tensors Builtin::dropout_masks(const char* setting, const Shape& shape, std::int64_t count) const {
  const double rate = config_.rate(setting);
  Tensors masks;
  for (std::int64_t index = 0; index < count && rate > 0; ++index) {
    if (training()) {
      masks.push_back(dropout(ops::ones(shape, policy_.compute), rate));
    } else {
      next_stream();
    }
  }
  return masks;
}

bool Builtin::training() const {
  if (training_.is_framework_tensor() && in_dry_run())
    throw not_allowed_in_graph("Using a symbolic `tf.Tensor` as a Python `bool`");
  return truth(training_);
}

Tensor Builtin::mask_of(const Config& call) {
  if (call["mask"].is_tensor()) return as_tensor(call["mask"], DType::boolean);
  const Value& input = call.values().front();
  return input.is(Kind::tensor) ? Backend::current().masks.find(input.tensor()) : Tensor();
}

const Shape& Builtin::checked_shape(const Shape& input, std::int64_t rank, bool exactly) const {
  if (std::ssize(input) == rank || (std::ssize(input) > rank && !exactly)) return input;
  throw error(fmt::format("the input must have {}{} axes, but has shape {}", exactly ? "" : "at least ", rank,
                          describe_shape(input)),
              std::ssize(input) + 1 == rank ? "the first axis is the batch" : "");
}

Tensor Builtin::checked_input(const Config& call, std::int64_t rank, bool exactly) const {
  Tensor x = call.tensor(parsed(call_signature()).parameters.front().name);
  checked_shape(x.shape(), rank, exactly);
  return x;
}

Tensor Builtin::floats(const Config& call, std::int64_t rank, bool exactly) const {
  return ops::cast(checked_input(call, rank, exactly), policy_.compute);
}

void Builtin::require_extent(const Tensor& x, std::int64_t axis, std::int64_t extent) const {
  if (x.extent(axis) == extent) return;
  throw error(fmt::format("it was built for {} along axis {}, but the input has shape {}", extent, axis,
                          tensor::describe(x.shape())));
}

}  // namespace whygrad::dsl::keras
