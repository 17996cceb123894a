#pragma once

#include <optional>
#include <string>

#include "importers/dsl/keras/fitting/trainer.hpp"
#include "importers/dsl/keras/training/objects.hpp"

namespace whygrad::dsl::keras {

// The callbacks of one call of `fit`, `evaluate` or `predict`. Each hook gives them all the same plain logs.
class CallbackList {
 public:
  // From the call's receiver, `callbacks` and `verbose`.
  CallbackList(const Args& args, bool with_history, std::int64_t epochs, std::optional<std::int64_t> steps);

  void begin(Phase phase) const;
  void end(Phase phase, const Value& logs) const;
  void epoch_begins(std::int64_t epoch) const;
  void epoch_ends(std::int64_t epoch, const Value& logs) const;
  void batch_begins(Phase phase, std::int64_t batch) const;
  void batch_ends(Phase phase, std::int64_t batch, const Value& logs) const;

 private:
  void notify(const std::string& hook, const Arguments& arguments) const;

  Values callbacks_;
};

// A class of callbacks, which programs may derive from. Gives the table for its hooks.
Table add_callback_class(const Table& library, const std::string& name, std::string signature,
                         Initializer initialize = store_settings);

// A line of a verbose callback.
void announce(const std::string& line);

void add_callbacks(const Table& library);
// Those that watch a metric: `EarlyStopping`, `ReduceLROnPlateau` and `ModelCheckpoint`.
void add_monitoring_callbacks(const Table& library);

// The rate of the optimizer of the callback's model.
double current_learning_rate(const Value& callback);

}  // namespace whygrad::dsl::keras
