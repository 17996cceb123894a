#include "importers/dsl/keras/training/update_rules.hpp"

#include <cmath>

#include "engine/ops/core.hpp"
#include "engine/ops/indexing.hpp"
#include "engine/ops/nn.hpp"
#include "importers/dsl/runtime/convert.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/tensors/indexed_slices.hpp"

namespace whygrad::dsl::keras {
namespace {

using namespace ops;
using SlotGroups = std::vector<std::vector<std::string>>;

const autodiff::Variable& slot_variable(const UpdateInputs& in, std::string_view name) {
  const auto found = in.slots.find(name);
  if (found != in.slots.end()) return found->second;
  throw error("IndexError", "`{}` was built without a `{}`, which its settings now need", in.config.owner(),
              name);
}

Tensor slot(const UpdateInputs& in, std::string_view name) { return slot_variable(in, name).value(); }

Tensor set_slot(const UpdateInputs& in, std::string_view name, const Tensor& value) {
  slot_variable(in, name).assign(value);
  return value;
}

// Moves a slot towards `seen`.
Tensor moving_average(const UpdateInputs& in, std::string_view name, const char* decay, const Tensor& seen) {
  const Tensor old = slot(in, name);
  return set_slot(in, name, old + (seen - old) * (1 - in.config.number(decay)));
}

Tensor squared_gradient(const UpdateInputs& in) {
  return in.gradient.with(square(in.gradient.stored())).dense;
}

double bias_correction(const UpdateInputs& in, const char* decay) {
  return 1 - std::pow(in.config.number(decay), in.step);
}

Tensor sgd_descent(const UpdateInputs& in) {
  const double momentum = in.config.number("momentum");
  Tensor plain = in.gradient.dense * in.rate;
  if (momentum == 0) return plain;
  const Tensor velocity = set_slot(in, "momentum", slot(in, "momentum") * momentum - plain);
  return in.config.flag("nesterov") ? plain - velocity * momentum : -velocity;
}

Tensor adam_descent(const UpdateInputs& in) {
  const Tensor mean = moving_average(in, "momentum", "beta_1", in.gradient.dense);
  Tensor energy = moving_average(in, "velocity", "beta_2", squared_gradient(in));
  if (in.config.flag("amsgrad"))
    energy = set_slot(in, "velocity_hat", maximum(slot(in, "velocity_hat"), energy));
  const double rate = in.rate * std::sqrt(bias_correction(in, "beta_2")) / bias_correction(in, "beta_1");
  return mean * rate / (sqrt(energy) + in.config.number("epsilon"));
}

Tensor adamax_descent(const UpdateInputs& in) {
  const Tensor mean = moving_average(in, "momentum", "beta_1", in.gradient.dense);
  const Tensor size = in.gradient.with(abs(in.gradient.stored())).dense;
  const Tensor largest = set_slot(in, "norm", maximum(slot(in, "norm") * in.config.number("beta_2"), size));
  return mean * (in.rate / bias_correction(in, "beta_1")) / (largest + in.config.number("epsilon"));
}

// Adam with Nesterov's momentum, whose decay rises over the first steps.
Tensor nadam_descent(const UpdateInputs& in) {
  const double next_decay = nadam_decay(in.config, in.step + 1);
  const Tensor ahead = moving_average(in, "momentum", "beta_1", in.gradient.dense) *
                       (next_decay / (1 - in.decay_product * next_decay));
  const Tensor mean =
      ahead + in.gradient.dense * ((1 - nadam_decay(in.config, in.step)) / (1 - in.decay_product));
  const Tensor energy =
      moving_average(in, "velocity", "beta_2", squared_gradient(in)) / bias_correction(in, "beta_2");
  return mean * in.rate / (sqrt(energy) + in.config.number("epsilon"));
}

Tensor lion_descent(const UpdateInputs& in) {
  const Tensor mean = slot(in, "momentum");
  const Tensor direction = sign(mean + (in.gradient.dense - mean) * (1 - in.config.number("beta_1")));
  moving_average(in, "momentum", "beta_2", in.gradient.dense);
  return direction * in.rate;
}

Tensor adadelta_descent(const UpdateInputs& in) {
  const double epsilon = in.config.number("epsilon");
  const Tensor squared = squared_gradient(in);
  const Tensor energy = moving_average(in, "accumulated_grad", "rho", squared);
  const Tensor ratio = (slot(in, "accumulated_delta_var") + epsilon) / (energy + epsilon);
  moving_average(in, "accumulated_delta_var", "rho", ratio * squared);
  return in.gradient.dense * sqrt(ratio) * in.rate;
}

Tensor rmsprop_descent(const UpdateInputs& in) {
  Tensor energy = moving_average(in, "velocity", "rho", squared_gradient(in));
  if (in.config.flag("centered"))
    energy = energy - square(moving_average(in, "average_gradient", "rho", in.gradient.dense));
  Tensor plain = in.gradient.dense * in.rate / sqrt(energy + in.config.number("epsilon"));
  const double momentum = in.config.number("momentum");
  return momentum > 0 ? set_slot(in, "momentum", slot(in, "momentum") * momentum + plain) : plain;
}

Tensor adagrad_descent(const UpdateInputs& in) {
  const Tensor energy = set_slot(in, "accumulator", slot(in, "accumulator") + squared_gradient(in));
  return in.gradient.dense * in.rate / sqrt(energy + in.config.number("epsilon"));
}

SlotGroups sgd_slots(const Config& config) {
  return config.number("momentum") != 0 ? SlotGroups{{"momentum"}} : SlotGroups();
}

SlotGroups adam_slots(const Config& config) {
  SlotGroups groups(1, {"momentum", "velocity"});
  if (config.flag("amsgrad")) groups.push_back({"velocity_hat"});
  return groups;
}

SlotGroups rmsprop_slots(const Config& config) {
  SlotGroups groups{{"velocity"}};
  if (config.number("momentum") > 0) groups.push_back({"momentum"});
  if (config.flag("centered")) groups.push_back({"average_gradient"});
  return groups;
}

constexpr const char* adam_settings =
    "learning_rate=0.001, beta_1=0.9, beta_2=0.999, epsilon=1e-7, weight_decay=None";

constexpr UpdateRule all_rules[] = {
    {"SGD", "learning_rate=0.01, momentum=0.0, nesterov=False, weight_decay=None", sgd_slots, sgd_descent},
    {"Adam", "learning_rate=0.001, beta_1=0.9, beta_2=0.999, epsilon=1e-7, amsgrad=False, weight_decay=None",
     adam_slots, adam_descent},
    {"AdamW",
     "learning_rate=0.001, weight_decay=0.004, beta_1=0.9, beta_2=0.999, epsilon=1e-7, amsgrad=False",
     adam_slots, adam_descent},
    {"Adamax", adam_settings,
     [](const Config&) {
       return SlotGroups(1, {"momentum", "norm"});
     },
     adamax_descent},
    {"Nadam", adam_settings, adam_slots, nadam_descent},
    {"Lion", "learning_rate=0.001, beta_1=0.9, beta_2=0.99, weight_decay=None",
     [](const Config&) { return SlotGroups{{"momentum"}}; }, lion_descent},
    {"Adadelta", "learning_rate=0.001, rho=0.95, epsilon=1e-7, weight_decay=None",
     [](const Config&) {
       return SlotGroups(1, {"accumulated_grad", "accumulated_delta_var"});
     },
     adadelta_descent},
    {"RMSprop", "learning_rate=0.001, rho=0.9, momentum=0.0, epsilon=1e-7, centered=False, weight_decay=None",
     rmsprop_slots, rmsprop_descent},
    {"Adagrad", "learning_rate=0.001, initial_accumulator_value=0.1, epsilon=1e-7, weight_decay=None",
     [](const Config&) { return SlotGroups{{"accumulator"}}; }, adagrad_descent},
};

}  // namespace

Gradient Gradient::from(const Value& given, const Shape& shape) {
  if (given.is_none()) return {};
  const auto* sliced = given.as<IndexedSlices>();
  if (sliced == nullptr) return {to_tensor(given)};
  if (given.is_tensor()) return {given.tensor(), sliced->slices};
  const autodiff::Slices& slices = sliced->slices;
  return {unsorted_segment_sum(slices.values, slices.indices, shape.empty() ? 0 : shape[0]), slices};
}

Gradient Gradient::with(const Tensor& changed) const {
  if (!slices) return {changed};
  if (changed.key() == slices->values.key()) return *this;
  return {unsorted_segment_sum(changed, slices->indices, dense.extent(0)),
          autodiff::Slices{changed, slices->indices}};
}

Value Gradient::value() const { return slices ? make<IndexedSlices>(*slices, dense) : Value(dense); }

std::span<const UpdateRule> update_rules() { return all_rules; }

double nadam_decay(const Config& config, double step) {
  return config.number("beta_1") * (1 - 0.5 * std::pow(0.96, step));
}

void clip_gradients(const Config& config, std::vector<Gradient>& gradients) {
  const auto limit_of = [&](const char* setting) { return config.has(setting) ? config.number(setting) : 0; };
  if (const double limit = limit_of("clipnorm"); limit > 0) {
    for (Gradient& gradient : gradients)
      gradient = gradient.with(clip_by_norm(gradient.stored(), scalar_like(gradient.dense, limit)));
  } else if (const double global_limit = limit_of("global_clipnorm"); global_limit > 0) {
    Tensors stored;
    Tensors dense;
    for (const Gradient& gradient : gradients) {
      stored.push_back(gradient.stored());
      dense.push_back(gradient.dense);
    }
    // The norm is that of the rows, but Keras's product with the scale is dense.
    const Tensor norm = global_norm(stored);
    dense = clip_by_global_norm(dense, scalar_like(norm, global_limit), norm);
    for (std::size_t index = 0; index < dense.size(); ++index) gradients[index] = {dense[index]};
  } else if (const double bound = limit_of("clipvalue"); bound > 0) {
    for (Gradient& gradient : gradients) {
      const Tensor high = scalar_like(gradient.dense, bound);
      gradient = gradient.with(clip_by_value(gradient.stored(), -high, high));
    }
  }
}

}  // namespace whygrad::dsl::keras
