// `Optimizer.apply`. Its arithmetic is unrecorded, and the StepRecorder tells the Trace what came of it.
#include <algorithm>

#include "engine/autodiff/backstage.hpp"
#include "engine/ops/core.hpp"
#include "importers/dsl/keras/training/optimizer.hpp"
#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/tensorflow/graphs/graphs.hpp"

namespace whygrad::dsl::keras {
namespace {

using namespace ops;

const autodiff::Variable& shared_slot(const Slots& slots, const char* name) {
  const auto found = slots.find(name);
  if (found != slots.end()) return found->second;
  throw error("AttributeError", "the optimizer was built without the `{}` that its settings now need", name);
}

void apply_constraint(const VariableObject& target, const Value& self) {
  if (target.constraint.is_none()) return;
  target.variable.assign(as_tensor(call(target.constraint, {self}), target.variable.dtype()));
}

}  // namespace

std::vector<VariableStep> Optimizer::paired(const Values& gradients, const Value& given) {
  Values targets;
  if (!given.is_none()) {
    targets = collect(given);
    if (!built()) {
      before_change();
      autodiff::lasting([&] { call_method(Value(this), "build", {{Value(targets)}}); });
      store_attribute(*this, "built", true);
    }
  } else if (built()) {
    for (const Trained& trained : trained_) targets.push_back(trained.target);
  } else {
    throw Error("ValueError",
                "When passing `grads` without `variables`, the optimizer must already be built.",
                "call `optimizer.build(trainable_variables)` first");
  }
  if (targets.size() != gradients.size())
    throw error("ValueError", "the optimizer got {} gradients for {} variables", gradients.size(),
                targets.size());

  std::vector<VariableStep> steps;
  for (std::size_t index = 0; index < targets.size(); ++index) {
    index_of(targets[index]);
    const Ref<VariableObject> target(targets[index]);
    const Tensor value = target->variable.value();
    const Gradient gradient = Gradient::from(gradients[index], value.shape());
    if (gradient.dense && gradient.dense.shape() != value.shape()) {
      throw error("ValueError", "`{}`: a gradient of shape {} is paired with a variable of shape {}",
                  type_name(Value(this)), tensor::describe(gradient.dense.shape()),
                  tensor::describe(value.shape()));
    }
    steps.push_back({target, gradient, value.array()});
  }
  return steps;
}

void Optimizer::apply(const Values& gradients, const Value& given) {
  const Config config = settings();
  if (gradients.empty()) return;
  const DepthGuard depth;
  std::vector<VariableStep> steps = paired(gradients, given);
  const std::int64_t iteration = calls()->variable.value().array().integer();
  recorder_.record_step(rule_ != nullptr ? rule_->name : type_name(Value(this)), iteration, steps);
  std::erase_if(steps, [](const VariableStep& part) { return !part.gradient.dense; });
  if (steps.empty()) {
    // The real run raises it, when the Trace has the query that explains it. The op keeps the step in the
    // graph.
    if (in_dry_run()) return calls()->variable.assign_add(scalar(1, DType::int64));
    throw tensor::value_error("No gradients provided for any variable.")
        .provoked_by(tensor::Provocation::none_value);
  }
  Value rate;
  Tensors used;
  autodiff::unrecorded([&] {
    rate = learning_rate();
    used = step(config, steps, rate);
    for (const VariableStep& part : steps) apply_constraint(*part.target, part.target);
    calls()->variable.assign_add(scalar(1, DType::int64));
  });
  if (!used.empty()) recorder_.record_update(config, to_number(rate), iteration, steps, used);
}

// Gives the gradients that moved the variables, before any clipping. There are none while it accumulates.
Tensors Optimizer::step(const Config& config, const std::vector<VariableStep>& steps, const Value& rate) {
  std::vector<Gradient> gradients;
  gradients.reserve(steps.size());
  for (const VariableStep& part : steps)
    gradients.push_back(part.gradient.with(cast(part.gradient.stored(), part.target->variable.dtype())));
  Tensors used;
  if (!config.flag("gradient_accumulation_steps") || accumulate(config, steps, gradients)) {
    for (const Gradient& gradient : gradients) used.push_back(gradient.dense);
    clip_gradients(config, gradients);
    if (decay_product_) {
      const double factor = nadam_decay(config, static_cast<double>(iterations(config) + 1));
      decay_product_->variable.assign(decay_product_->variable.value() * factor);
    }
    const double size = to_number(rate);
    for (const VariableStep& part : steps) decay(config, part.target, size);
    for (std::size_t index = 0; index < steps.size(); ++index) {
      const Value& variable = steps[index].target;
      if (rule_ != nullptr && !overrides(*this, "update_step")) {
        descend(config, variable, gradients[index], size);
      } else {
        const Value plain = make<VariableObject>(steps[index].target->variable);
        call_method(Value(this), "update_step", {{gradients[index].value(), plain, rate}});
      }
    }
  }
  if (config.flag("use_ema")) average(config);
  return used;
}

// Whether this call is the one that updates. The gradients are then the means.
bool Optimizer::accumulate(const Config& config, const std::vector<VariableStep>& steps,
                           std::vector<Gradient>& gradients) {
  // A graph needs the program's functions to be called alike on every run.
  if (in_graph() && overrides(*this, "update_step"))
    throw unsupported("`gradient_accumulation_steps` with an `update_step` of the program's, in a graph");
  const std::int64_t period = config.count("gradient_accumulation_steps");
  const bool updates = calls()->variable.value().array().integer() % period == period - 1;
  for (std::size_t index = 0; index < steps.size(); ++index) {
    const autodiff::Variable& sum =
        shared_slot(trained_[index_of(steps[index].target)].slots, "gradient_accumulator");
    sum.assign_add(gradients[index].dense);
    if (updates) gradients[index] = {sum.value() / static_cast<double>(period)};
  }
  if (!updates) return false;
  for (const Trained& trained : trained_) {
    const autodiff::Variable& sum = shared_slot(trained.slots, "gradient_accumulator");
    sum.assign(zeros(sum.shape(), sum.dtype()));
  }
  return true;
}

void Optimizer::decay(const Config& config, const Value& variable, double rate) {
  const VariableObject& target = *variable.as<VariableObject>();
  if (!config.has("weight_decay") || undecayed_.contains(target.variable.value().key())) return;
  const std::string name = target.name();
  const auto matches = [&](const std::string& part) { return name.find(part) != std::string::npos; };
  if (std::any_of(undecayed_names_.begin(), undecayed_names_.end(), matches)) return;
  target.variable.assign_sub(target.variable.value() * (config.number("weight_decay") * rate));
}

void Optimizer::descend(const Config& config, const Value& variable, const Gradient& gradient, double rate) {
  const Trained& trained = trained_[index_of(variable)];
  const UpdateInputs inputs{config,
                            gradient,
                            rate,
                            static_cast<double>(iterations(config)) + 1,
                            decay_product_ ? decay_product_->variable.value().array().number() : 1,
                            trained.slots};
  trained.target->variable.assign_sub(rule_->descent(inputs));
}

void Optimizer::update_step(const Value& gradient, const Value& variable, double rate) {
  if (rule_ == nullptr) throw Error("NotImplementedError", "an `Optimizer` must override `update_step`");
  const autodiff::Variable& target = trained_[index_of(variable)].target->variable;
  const Gradient given = Gradient::from(gradient, target.shape());
  if (!given.dense) throw blaming_none(true, Error("ValueError", "None values not supported."));
  descend(settings(), variable, given.with(cast(given.stored(), target.dtype())), rate);
}

void Optimizer::average(const Config& config) {
  const std::int64_t iteration = iterations(config);
  const double momentum = iteration == 0 ? 0 : config.number("ema_momentum");
  const bool overwrites = config.flag("ema_overwrite_frequency") &&
                          (iteration + 1) % config.count("ema_overwrite_frequency") == 0;
  for (const Trained& trained : trained_) {
    const autodiff::Variable& mean = shared_slot(trained.slots, "average");
    mean.assign(mean.value() * momentum + trained.target->variable.value() * (1 - momentum));
    if (overwrites) trained.target->variable.assign(mean.value());
  }
}

void Optimizer::finalize(const Values& given) {
  if (!settings().flag("use_ema")) return;
  for (std::size_t index = 0; index < std::min(given.size(), trained_.size()); ++index) {
    const Array mean = shared_slot(trained_[index].slots, "average").value().array();
    call_method(given[index], "assign", {{constant(mean)}});
  }
}

}  // namespace whygrad::dsl::keras
