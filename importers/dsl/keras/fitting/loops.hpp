#pragma once

#include <functional>
#include <optional>
#include <string>

#include "importers/dsl/keras/fitting/callbacks.hpp"
#include "importers/dsl/keras/fitting/epochs.hpp"
#include "importers/dsl/keras/fitting/trainer.hpp"

// What `fit`, `evaluate` and `predict` share. `args` are those of such a call, whose receiver is the model.
// On made-up data the values tell nothing, so only a sample of the batches runs.
namespace whygrad::dsl::keras {

inline constexpr Sample evaluation_sample{1, true};
std::optional<Sample> if_made_up(Sample sample);

// A batch size or a number of steps.
std::optional<std::int64_t> positive_or_none(const Args& args, const char* parameter);
std::int64_t steps_per_execution(const Args& args);
void require_eager_call(const Args& args);
// The step that trains or tests the receiver on this data.
Value step_for_data(const Args& args, Phase phase, const EpochIterator& data);
// "`fit` at line 12"
std::string call_at_line(const char* method);

// One epoch of one phase, which gives the logs of its last step. `run` gets each batch, and gives its logs.
// The Trace has only the first `recorded_steps`.
Value run_steps(const Args& args, Phase phase, EpochIterator& data, const CallbackList& callbacks,
                std::int64_t recorded_steps, const std::function<Value(const Value&)>& run);
// The metrics' results cover the whole epoch, so they replace a step's logs of the same names.
Value final_logs(const Value& model, const Value& logs);
// Gives the plain logs.
Value run_evaluation(const Args& args, EpochIterator& data, const CallbackList& callbacks, Sample sample);
Value run_on_batch(const Args& args, Phase phase);

// `evaluate` and `predict`, and their forms for one batch.
void add_loops(const Table& library);
// `fit` and `train_on_batch`.
void add_fit(const Table& library);

}  // namespace whygrad::dsl::keras
