#pragma once

#include <string>
#include <vector>

#include "importers/dsl/keras/training/update_meter.hpp"
#include "importers/dsl/keras/training/update_rules.hpp"
#include "importers/dsl/tensors/tensor_object.hpp"

namespace whygrad::dsl::keras {

// One variable's part in an optimizer's step.
struct VariableStep {
  Ref<VariableObject> target;
  Gradient gradient;
  Array before;
};

// Tells the Trace of one optimizer's steps. Each is an OptimizerStep, a measured Update, and one write to
// each variable, with no edge from its gradient.
class StepRecorder {
 public:
  StepRecorder();

  // Also of a step that fails for want of gradients.
  void record_step(const std::string& optimizer, std::int64_t iteration,
                   const std::vector<VariableStep>& steps) const;
  // Once the variables have changed, unrecorded. `used` has the gradient that moved each.
  void record_update(const Config& settings, double rate, std::int64_t iteration,
                     const std::vector<VariableStep>& steps, const Tensors& used);

 private:
  void measure(const Config& settings, double rate, std::int64_t iteration,
               const std::vector<VariableStep>& steps, const Tensors& used);

  std::uint32_t number_;
  trace::FrameId created_;
  UpdateMeter meter_;
};

}  // namespace whygrad::dsl::keras
