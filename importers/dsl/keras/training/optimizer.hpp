#pragma once

#include <map>
#include <set>

#include "importers/dsl/keras/training/objects.hpp"
#include "importers/dsl/keras/training/step_recorder.hpp"

namespace whygrad::dsl::keras {

// The settings of every optimizer that follow `weight_decay` in its signature.
inline constexpr const char* common_optimizer_settings =
    "clipnorm=None, clipvalue=None, global_clipnorm=None, use_ema=False, ema_momentum=0.99, "
    "ema_overwrite_frequency=None, loss_scale_factor=None, gradient_accumulation_steps=None";

// `keras.Optimizer`. All that a step advances lives in variables, so that a graph's dry run leaves it alone.
class Optimizer final : public KerasObject {
 public:
  using KerasObject::KerasObject;

  // `rule` is null for the base class, whose subclass has its own `update_step`.
  void initialize(const Config& given, const UpdateRule* rule);
  void set_attribute(const std::string& name, const Value& value) override;

  // As in Keras, the first call of this or of `apply` fixes the set of variables.
  void build(const Values& variables);
  // Skips variables without a gradient, and throws if that is all of them. `variables` may be None.
  void apply(const Values& gradients, const Value& variables);
  // The built-in rule, for one variable.
  void update_step(const Value& gradient, const Value& variable, double rate);
  // Gives the variables their moving averages, if it keeps any.
  void finalize(const Values& variables);

  // A variable, or what the schedule gives now.
  Value learning_rate();
  // Calls of `apply`, which under accumulation are more than its `iterations`.
  const Ref<Weight>& calls() const;
  Config settings();
  std::size_t index_of(const Value& variable) const;
  Value add_variable(const std::string& name, const Array& initial);
  // One with the dtype and shape of `reference`.
  Value add_slot(const Value& reference, const std::string& name, const Value& initializer);
  void exclude_from_weight_decay(const Values& variables, const Values& name_parts);

  Values variables;  // its own

 private:
  struct Trained {
    Ref<VariableObject> target;
    Slots slots;
  };

  void set_learning_rate(const Value& rate);
  void add_slots(const std::vector<std::string>& names, double initial);
  bool built();
  std::vector<VariableStep> paired(const Values& gradients, const Value& given);
  Tensors step(const Config& config, const std::vector<VariableStep>& steps, const Value& rate);
  bool accumulate(const Config& config, const std::vector<VariableStep>& steps,
                  std::vector<Gradient>& gradients);
  void descend(const Config& config, const Value& variable, const Gradient& gradient, double rate);
  void decay(const Config& config, const Value& variable, double rate);
  void average(const Config& config);
  std::int64_t iterations(const Config& config) const;

  const UpdateRule* rule_ = nullptr;
  std::string setting_names_;
  Ref<Weight> calls_;
  Ref<Weight> decay_product_;  // Nadam's
  std::vector<Trained> trained_;
  std::map<autodiff::Key, std::size_t> indices_;
  std::set<autodiff::Key> undecayed_;
  std::vector<std::string> undecayed_names_;
  StepRecorder recorder_;
};

// `keras.optimizers.get`
Value get_optimizer(const Value& identifier);

}  // namespace whygrad::dsl::keras
