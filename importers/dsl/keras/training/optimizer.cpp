#include "importers/dsl/keras/training/optimizer.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "engine/autodiff/backstage.hpp"
#include "engine/autodiff/context.hpp"
#include "engine/autodiff/record.hpp"
#include "engine/ops/core.hpp"
#include "engine/ops/nn.hpp"
#include "importers/dsl/keras/core/backend.hpp"
#include "importers/dsl/runtime/protocol.hpp"

namespace whygrad::dsl::keras {

struct UpdateInputs {
  const Config& config;
  Tensor gradient;
  double rate;
  double step;  // from 1
  Tensors& slots;

  Tensor& slot(std::size_t index, double initial = 0) {
    if (!slots[index]) slots[index] = ops::constant(Array::full(gradient.dtype(), gradient.shape(), initial));
    return slots[index];
  }
  // Moves a slot towards `seen`.
  const Tensor& average(std::size_t index, const char* decay, const Tensor& seen) {
    using namespace ops;
    return slot(index) = slot(index) + (seen - slot(index)) * (1 - config.number(decay));
  }
  double bias_correction(const char* decay) const { return 1 - std::pow(config.number(decay), step); }
};

namespace {

using namespace ops;

constexpr std::size_t slots_per_variable = 3;

Tensor sgd_descent(UpdateInputs& in) {
  const double momentum = in.config.rate("momentum");
  Tensor plain = in.gradient * in.rate;
  if (momentum == 0) return plain;
  in.slot(0) = in.slot(0) * momentum + plain;
  return in.config.flag("nesterov") ? in.slot(0) * momentum + plain : in.slot(0);
}

Tensor adam_descent(UpdateInputs& in) {
  const Tensor mean = in.average(0, "beta_1", in.gradient);
  Tensor energy = in.average(1, "beta_2", square(in.gradient));
  if (in.config.flag("amsgrad")) energy = in.slot(2) = maximum(in.slot(2), energy);
  const double rate = in.rate * std::sqrt(in.bias_correction("beta_2")) / in.bias_correction("beta_1");
  return mean * rate / (sqrt(energy) + in.config.number("epsilon"));
}

Tensor adamax_descent(UpdateInputs& in) {
  const Tensor mean = in.average(0, "beta_1", in.gradient);
  in.slot(1) = maximum(in.slot(1) * in.config.number("beta_2"), abs(in.gradient));
  return mean * (in.rate / in.bias_correction("beta_1")) / (in.slot(1) + in.config.number("epsilon"));
}

// Adam with Nesterov's momentum, whose decay rises over the first steps.
Tensor nadam_descent(UpdateInputs& in) {
  const auto decay_at = [&in](double step) {
    return in.config.number("beta_1") * (1 - 0.5 * std::pow(0.96, step));
  };
  double product = 1;  // of the decays so far
  for (double step = 1; step <= in.step && product > 1e-17; ++step) product *= decay_at(step);
  const double next_decay = decay_at(in.step + 1);
  const Tensor ahead = in.average(0, "beta_1", in.gradient) * (next_decay / (1 - product * next_decay));
  const Tensor mean = ahead + in.gradient * ((1 - decay_at(in.step)) / (1 - product));
  const Tensor energy = in.average(1, "beta_2", square(in.gradient)) / in.bias_correction("beta_2");
  return mean * in.rate / (sqrt(energy) + in.config.number("epsilon"));
}

Tensor lion_descent(UpdateInputs& in) {
  const Tensor direction = sign(in.slot(0) + (in.gradient - in.slot(0)) * (1 - in.config.number("beta_1")));
  in.average(0, "beta_2", in.gradient);
  return direction * in.rate;
}

Tensor adadelta_descent(UpdateInputs& in) {
  const double epsilon = in.config.number("epsilon");
  const Tensor energy = in.average(0, "rho", square(in.gradient));
  const Tensor change = in.gradient * sqrt((in.slot(1) + epsilon) / (energy + epsilon));
  in.average(1, "rho", square(change));
  return change * in.rate;
}

Tensor rmsprop_descent(UpdateInputs& in) {
  Tensor energy = in.average(0, "rho", square(in.gradient));
  if (in.config.flag("centered")) energy = energy - square(in.average(1, "rho", in.gradient));
  Tensor plain = in.gradient * in.rate / sqrt(energy + in.config.number("epsilon"));
  const double momentum = in.config.number("momentum");
  return momentum > 0 ? in.slot(2) = in.slot(2) * momentum + plain : plain;
}

Tensor adagrad_descent(UpdateInputs& in) {
  Tensor& energy = in.slot(0, in.config.number("initial_accumulator_value"));
  energy = energy + square(in.gradient);
  return in.gradient * in.rate / sqrt(energy + in.config.number("epsilon"));
}

// An update is computed out of sight. Under a tape, as in meta-learning, the Trace needs its link to the
// gradient to show where the path is cut.
Tensor traced_from(const Tensor& gradient, const Tensor& updated) {
  if (!autodiff::under_a_tape()) return updated;
  Tensor value = constant(updated.array());
  autodiff::add_operands(value, {gradient});
  return value;
}

}  // namespace

const std::vector<OptimizerClass>& optimizer_classes() {
  const auto with_common = [](const char* own) {
    return std::string(own) + ", clipnorm=None, clipvalue=None, global_clipnorm=None, name=None";
  };
  static const std::vector<OptimizerClass> all{
      {"SGD", with_common("learning_rate=0.01, momentum=0.0, nesterov=False, weight_decay=None"),
       sgd_descent},
      {"Adam",
       with_common(
           "learning_rate=0.001, beta_1=0.9, beta_2=0.999, epsilon=1e-7, amsgrad=False, weight_decay=None"),
       adam_descent},
      {"AdamW",
       with_common(
           "learning_rate=0.001, weight_decay=0.004, beta_1=0.9, beta_2=0.999, epsilon=1e-7, amsgrad=False"),
       adam_descent},
      {"Adamax",
       with_common("learning_rate=0.001, beta_1=0.9, beta_2=0.999, epsilon=1e-7, weight_decay=None"),
       adamax_descent},
      {"Nadam", with_common("learning_rate=0.001, beta_1=0.9, beta_2=0.999, epsilon=1e-7, weight_decay=None"),
       nadam_descent},
      {"Lion", with_common("learning_rate=0.001, beta_1=0.9, beta_2=0.99, weight_decay=None"), lion_descent},
      {"Adadelta", with_common("learning_rate=0.001, rho=0.95, epsilon=1e-7, weight_decay=None"),
       adadelta_descent},
      {"RMSprop",
       with_common(
           "learning_rate=0.001, rho=0.9, momentum=0.0, epsilon=1e-7, centered=False, weight_decay=None"),
       rmsprop_descent},
      {"Adagrad",
       with_common("learning_rate=0.001, initial_accumulator_value=0.1, epsilon=1e-7, weight_decay=None"),
       adagrad_descent}};
  return all;
}

Optimizer::Optimizer(const OptimizerClass& kind, const Arguments& arguments)
    : kind_(&kind),
      config_(kind.name, kind.signature, arguments),
      number_(Backend::current().optimizers++),
      created_(autodiff::Context::current().frame()) {
  if (config_.has("clipnorm") + config_.has("clipvalue") + config_.has("global_clipnorm") > 1)
    throw config_.error("only one of `clipnorm`, `clipvalue` and `global_clipnorm` can be set");
  if (!is_callable(config_["learning_rate"])) learning_rate();  // throws unless it is a number
}

double Optimizer::learning_rate() const {
  const Value& schedule = config_["learning_rate"];
  if (!is_callable(schedule)) return config_.number("learning_rate");
  return Config(config_.owner(), "learning_rate", {{invoke(schedule, {{iterations_}})}})
      .number("learning_rate");
}

void Optimizer::record_step(const std::vector<Update>& updates) const {
  autodiff::Context& context = autodiff::Context::current();
  trace::Trace& trace = context.trace();
  trace::OptimizerStep step{number_,    trace.intern(kind_->name), created_, context.frame(), trace.now(),
                            iterations_};
  for (const Update& update : updates) {
    step.variables.push_back({update.variable.id()});
    if (update.gradient) step.variables.back().gradient = autodiff::stats_of(update.gradient.array());
  }
  trace.optimizer_steps.push_back(std::move(step));
}

// `values` are what the variables are about to become.
void Optimizer::record_update(const std::vector<Update>& updates, const Tensors& values, double rate) {
  autodiff::Context& context = autodiff::Context::current();
  trace::Trace& trace = context.trace();
  trace::UpdateGroup group{.weight_decay = config_.has("weight_decay") ? config_.number("weight_decay") : 0};
  for (std::size_t index = 0; index < updates.size(); ++index) {
    if (!values[index]) continue;
    const autodiff::Variable& variable = updates[index].variable;
    std::optional<trace::VariableUpdate> measured = meter_.measure(
        variable.id(), variable.value().array(), updates[index].gradient.array(), values[index].array());
    if (!measured) continue;
    measured->dtype = trace.intern(tensor::dtype_name(variable.dtype()));
    measured->constrained = !updates[index].constraint.is_none();
    group.variables.push_back(*measured);
  }
  if (group.variables.empty() || !std::isfinite(rate) || !std::isfinite(group.weight_decay)) return;
  group.rate = rate;
  for (const char* limit : {"clipnorm", "clipvalue", "global_clipnorm"}) {
    if (config_.flag(limit) && std::isfinite(config_.number(limit))) group.clip = config_.number(limit);
  }
  // An optimizer that is made for each step has always taken none, while the queries go on counting.
  const std::int64_t asked_in = trace.queries.size() == 0 ? 0 : (trace.queries.end() - 1)->step;
  trace.updates->steps.push_back({.optimizer = number_,
                                  .step = std::max(asked_in, iterations_ - 1),
                                  .frame = context.frame(),
                                  .created = created_,
                                  .groups = {std::move(group)}});
}

void Optimizer::admit(const std::vector<Update>& updates) {
  const bool first = slots_.empty();
  for (const Update& update : updates) {
    const Tensor value = update.variable.value();
    if (!first && !slots_.contains(value.key())) {
      throw tensor::value_error(fmt::format("Unknown variable: `{}`. This optimizer can only be called for "
                                            "the variables it was originally built with.",
                                            update.variable.name()),
                                "make one optimizer for each set of variables");
    }
    slots_.try_emplace(value.key(), slots_per_variable);
    if (update.gradient && update.gradient.shape() != value.shape()) {
      throw config_.error(fmt::format("a gradient of shape {} is paired with a variable of shape {}",
                                      tensor::describe(update.gradient.shape()),
                                      tensor::describe(value.shape())));
    }
  }
}

Tensors Optimizer::clipped(Tensors gradients) const {
  const auto limit = [&](const char* setting, const Tensor& like) {
    return scalar_like(like, config_.number(setting));
  };
  if (config_.flag("global_clipnorm")) {
    const Tensor norm = global_norm(gradients);
    return clip_by_global_norm(gradients, limit("global_clipnorm", norm), norm);
  }
  for (Tensor& gradient : gradients) {
    if (gradient && config_.flag("clipnorm")) gradient = clip_by_norm(gradient, limit("clipnorm", gradient));
    if (gradient && config_.flag("clipvalue"))
      gradient = clip_by_value(gradient, -limit("clipvalue", gradient), limit("clipvalue", gradient));
  }
  return gradients;
}

void Optimizer::apply(const std::vector<Update>& updates) {
  autodiff::Context::current().before_side_effect("it steps an optimizer");
  admit(updates);
  record_step(updates);
  if (std::none_of(updates.begin(), updates.end(),
                   [](const Update& update) { return static_cast<bool>(update.gradient); }))
    throw tensor::value_error("No gradients provided for any variable.")
        .provoked_by(tensor::Provocation::none_value);
  const double rate = learning_rate();
  const double decay = config_.has("weight_decay") ? config_.number("weight_decay") * rate : 0;
  ++iterations_;
  Tensors values;
  autodiff::untraced([&] {
    for (const Update& update : updates)
      values.push_back(update.gradient ? cast(update.gradient, update.variable.dtype()) : Tensor());
    values = clipped(values);
    for (std::size_t index = 0; index < updates.size(); ++index) {
      if (!values[index]) continue;
      const Tensor old = updates[index].variable.value();
      UpdateInputs inputs{config_, values[index], rate, static_cast<double>(iterations_), slots_[old.key()]};
      values[index] = (decay != 0 ? old - old * decay : old) - kind_->descent(inputs);
      if (!updates[index].constraint.is_none())
        values[index] = tensor_from(updates[index].constraint, {values[index]});
    }
  });
  record_update(updates, values, rate);
  for (std::size_t index = 0; index < updates.size(); ++index) {
    if (values[index]) updates[index].variable.assign(traced_from(updates[index].gradient, values[index]));
  }
}

}  // namespace whygrad::dsl::keras
