#include <functional>
#include <optional>
#include <string>

#include "importers/dsl/functions/common.hpp"
#include "importers/dsl/keras/fitting/loops.hpp"
#include "importers/dsl/keras/models/models.hpp"
#include "importers/dsl/keras/training/optimizer.hpp"
#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/dict.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"

namespace whygrad::dsl::keras {
namespace {

constexpr Sample first_epoch_sample{3, true};
// A later epoch may differ by what a callback does, so it gets one batch while that is cheap.
constexpr Sample later_epoch_sample{1, false};
constexpr double arithmetic_for_later_epochs = 4e10;  // about a second

class Fit {
 public:
  explicit Fit(const Args& args) : args_(args), model_(args[0]) {
    Examples examples{args["x"], args["y"], args["sample_weight"]};
    if (args.has("validation_data")) {
      held_out_ = Examples::unpack(args["validation_data"]);
    } else if (args.flag("validation_split")) {
      held_out_ = split_off(examples, args.number("validation_split"));
    }
    if (held_out_ && overrides(*model_.object(), "evaluate"))
      throw unsupported("validation in `fit` by a model that overrides `evaluate`");
    training_.emplace(
        examples,
        BatchOptions{positive_or_none(args, "batch_size"), positive_or_none(args, "steps_per_epoch"),
                     args["shuffle"], args["class_weight"]},
        steps_per_execution(args));
    training_->reset();
  }

  Value run() {
    Execution& execution = Execution::current();
    const std::int64_t first = args_.integer("initial_epoch");
    const std::int64_t end = args_.integer("epochs");
    const CallbackList callbacks(args_, true, end, training_->steps());
    set_attribute(model_, "stop_training", false);
    callbacks.begin(Phase::train);
    Loop loop{&execution.site(), execution.trace.intern("epoch")};
    Value logs;
    for (std::int64_t epoch = first; epoch < end; ++epoch) {
      execution.step();
      const LazyScope pass(execution, loop);
      logs = run_epoch(epoch, callbacks, logs);
      if (truth(attribute(model_, "stop_training"))) break;
    }
    const Value optimizer = attribute(model_, "optimizer");
    if (optimizer.as<Optimizer>() != nullptr && end > 0)
      call_method(optimizer, "finalize_variable_values", {{attribute(model_, "trainable_weights")}});
    callbacks.end(Phase::train, logs);
    state_coverage();
    return attribute(model_, "history");
  }

 private:
  // An epoch that runs no batch repeats the logs of the one before it.
  Value run_epoch(std::int64_t epoch, const CallbackList& callbacks, const Value& earlier_logs) {
    const autodiff::Context& context = Execution::current().context;
    const bool is_first = epochs_++ == 0;
    const bool idle = training_->skipped() && context.work_spent() > work_limit_;
    if (!idle) call_method(model_, "reset_metrics");
    callbacks.epoch_begins(epoch);
    Value logs = earlier_logs;
    if (idle) {
      ++idle_epochs_;
    } else {
      const Value function = step_for_data(args_, Phase::train, *training_);
      // Data that the first sample covered is too small to be worth sampling.
      training_->start(if_made_up(training_->skipped() ? later_epoch_sample : first_epoch_sample));
      logs = run_steps(args_, Phase::train, *training_, callbacks, INT64_MAX,
                       [&](const Value& batch) { return call(function, {batch}); });
      logs = call(library_value("dict"), {final_logs(model_, logs)});
    }
    if (held_out_ && validates(epoch + 1)) {
      ++validations_;
      if (!idle || !validation_) validate(callbacks, logs);
    }
    if (is_first) work_limit_ = context.work_spent() + arithmetic_for_later_epochs;
    callbacks.epoch_ends(epoch, logs);
    return logs;
  }

  bool validates(std::int64_t epoch) const {
    const Value& frequency = args_["validation_freq"];
    if (frequency.is(Kind::list)) return contains(frequency, epoch);
    if (!frequency.is_integer() || frequency.integer() < 1)
      throw bad_value(args_, "`validation_freq` must be a positive integer or a list");
    return epoch % frequency.integer() == 0;
  }

  void validate(const CallbackList& callbacks, const Value& logs) {
    if (!validation_) {
      const char* size = args_.flag("validation_batch_size") ? "validation_batch_size" : "batch_size";
      validation_.emplace(
          *held_out_,
          BatchOptions{positive_or_none(args_, size), positive_or_none(args_, "validation_steps")},
          steps_per_execution(args_));
    }
    validation_->reset();
    const Sample sample = validation_->skipped() ? later_epoch_sample : evaluation_sample;
    for (const Keyword& result : entries_of(run_evaluation(args_, *validation_, callbacks, sample)))
      dict_of(logs).put("val_" + result.name, result.value);
  }

  void state_coverage() const {
    std::string ran;
    if (training_->skipped()) {
      ran = "trained on " + share_of_batches(training_->batches_fed(), training_->steps(), epochs_);
      if (epochs_ > 1) ran += fmt::format(" in {} of {} epochs", epochs_ - idle_epochs_, epochs_);
    }
    if (validation_ && (validation_->skipped() || idle_epochs_ > 0)) {
      ran += fmt::format("{}validated on {}", ran.empty() ? "" : " and ",
                         share_of_batches(validation_->batches_fed(), validation_->steps(), validations_));
    }
    if (!ran.empty()) state_left_out(call_at_line("fit") + " " + ran);
  }

  const Args& args_;
  const Value& model_;
  std::optional<Examples> held_out_;
  std::optional<EpochIterator> training_;
  std::optional<EpochIterator> validation_;
  std::int64_t epochs_ = 0;
  std::int64_t idle_epochs_ = 0;
  std::int64_t validations_ = 0;
  double work_limit_ = 0;
};

// Runs `work`, which trains the receiver, and tells the Trace of the weights that it cannot reach.
Value while_training(const Args& args, const std::function<Value()>& work) {
  UntrackedWeights& untracked = Backend::current().untracked_weights;
  const autodiff::Guard<trace::FrameId> training(untracked.training, Execution::current().frame());
  Value result = work();
  auto& model = args.self<Model>();
  if (model.trainable_weights().empty()) untracked.trained_while_frozen(model);
  return result;
}

Value fit_model(const Args& args) {
  const DepthGuard depth;
  Trainer::of_compiled(args);
  require_eager_call(args);
  return while_training(args, [&] { return Fit(args).run(); });
}

}  // namespace

void add_fit(const Table& library) {
  const Table model(library, "keras.Model");
  model.add(
      "fit",
      "self, x=None, y=None, batch_size=None, epochs=1, verbose='auto', callbacks=None, "
      "validation_split=0.0, validation_data=None, shuffle=True, class_weight=None, sample_weight=None, "
      "initial_epoch=0, steps_per_epoch=None, validation_steps=None, validation_batch_size=None, "
      "validation_freq=1",
      fit_model);
  model.add("train_on_batch", "self, x, y=None, sample_weight=None, class_weight=None, return_dict=False",
            [](const Args& args) {
              return while_training(args, [&] { return run_on_batch(args, Phase::train); });
            });
}

}  // namespace whygrad::dsl::keras
