#pragma once

#include <array>
#include <memory>

#include "importers/dsl/keras/fitting/compiled_loss.hpp"
#include "importers/dsl/runtime/args.hpp"
#include "importers/dsl/runtime/table.hpp"

namespace whygrad::dsl::keras {

enum class Phase : std::uint8_t { train, test, predict };
// As in `train_step` and `on_train_begin`.
const char* name_of(Phase phase);

// What a model keeps for `fit`, `evaluate` and `predict`.
class Trainer final : public Object {
 public:
  // Of the receiver, which is a model.
  static Trainer& of(const Args& args);
  static Trainer& of_compiled(const Args& args);

  // The model's step, compiled unless it runs eagerly. It keeps its traces until the next `compile`.
  // `varying_batch` says whether Keras would know the size of a batch.
  Value step_function(const Value& model, Phase phase, bool varying_batch);
  void forget_step_function(Phase phase) { functions_.at(static_cast<std::size_t>(phase)) = {}; }

  std::string_view class_path() const override { return "object"; }

  bool compiled = false;
  std::shared_ptr<CompiledLoss> loss;
  Value metrics;  // CompiledMetrics, or None
  Value loss_tracker;
  bool has_evaluated = false;

 private:
  struct StepFunction {
    Value function;
    bool varying_batch = false;
  };

  std::array<StepFunction, 3> functions_;
};

// `compile`, the steps, and the model's losses and metrics.
void add_trainer(const Table& library);

}  // namespace whygrad::dsl::keras
