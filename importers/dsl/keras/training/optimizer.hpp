#pragma once

#include <map>

#include "engine/autodiff/variable.hpp"
#include "importers/dsl/keras/callables/functions.hpp"
#include "importers/dsl/keras/training/update_meter.hpp"

namespace whygrad::dsl::keras {

// What an update rule is given for one variable.
struct UpdateInputs;

struct OptimizerClass {
  std::string name;
  std::string signature;
  Tensor (*descent)(UpdateInputs& inputs);  // what to subtract from the variable
};

const std::vector<OptimizerClass>& optimizer_classes();

struct Update {
  Tensor gradient;  // empty for None
  autodiff::Variable variable;
  Value constraint;
};

// In the Trace a step is an OptimizerStep, a measured Update, and a write to each variable with no edge
// from its gradient.
class Optimizer {
 public:
  Optimizer(const OptimizerClass& kind, const Arguments& arguments);

  // Skips variables without a gradient, and throws if that is all of them.
  void apply(const std::vector<Update>& updates);

  // As in Keras, the first call of this or of `apply` fixes the set of variables.
  void admit(const std::vector<Update>& updates);

  const Config& config() const { return config_; }
  std::int64_t iterations() const { return iterations_; }
  double learning_rate() const;
  void set_learning_rate(const Value& rate) { config_.set("learning_rate", rate); }

 private:
  void record_step(const std::vector<Update>& updates) const;
  void record_update(const std::vector<Update>& updates, const Tensors& values, double rate);
  Tensors clipped(Tensors gradients) const;

  const OptimizerClass* kind_;
  Config config_;
  std::uint32_t number_;
  trace::FrameId created_;
  std::int64_t iterations_ = 0;
  std::map<autodiff::Key, Tensors> slots_;
  UpdateMeter meter_;
};

}  // namespace whygrad::dsl::keras
