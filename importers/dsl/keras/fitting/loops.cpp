// `fit`, `evaluate` and `predict`. On made-up data the values tell nothing, so they run only a sample of the
// batches.
#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "engine/autodiff/backstage.hpp"
#include "engine/autodiff/boundary.hpp"
#include "importers/dsl/functions/common.hpp"
#include "importers/dsl/keras/fitting/callbacks.hpp"
#include "importers/dsl/keras/fitting/epochs.hpp"
#include "importers/dsl/keras/fitting/trainer.hpp"
#include "importers/dsl/keras/models/models.hpp"
#include "importers/dsl/keras/training/optimizer.hpp"
#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/dict.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/tensorflow/graphs/graphs.hpp"

namespace whygrad::dsl::keras {
namespace {

constexpr Sample first_epoch_sample{3, true};
constexpr Sample evaluation_sample{1, true};
// A later epoch may differ by what a callback does, so it gets one batch while that is cheap.
constexpr Sample later_epoch_sample{1, false};
constexpr double arithmetic_for_later_epochs = 4e10;  // about a second
constexpr std::int64_t leading_predictions = 2;

std::optional<Sample> if_made_up(Sample sample) {
  return data_is_made_up() ? std::optional(sample) : std::nullopt;
}

std::optional<std::int64_t> positive_or_none(const Args& args, const char* parameter) {
  if (!args.flag(parameter) || (args.integer(parameter) == -1 && std::string_view(parameter) != "batch_size"))
    return std::nullopt;
  if (args.integer(parameter) < 0 || args.integer(parameter) > INT32_MAX)
    throw bad_value(args, fmt::format("`{}` must be positive, and below 2**31", parameter));
  return args.integer(parameter);
}

std::int64_t steps_per_execution(const Args& args) {
  const Value given = find_attribute(args[0], "steps_per_execution");
  return given.is_set() ? std::clamp<std::int64_t>(to_integer(given), 1, INT32_MAX) : 1;
}

void require_eager_call(const Args& args) {
  if (in_graph()) throw unsupported(fmt::format("`{}` inside a compiled function", args.function()));
}

std::string call_at_line(const char* method) {
  Execution& execution = Execution::current();
  return fmt::format("`{}` at line {}", method, execution.trace.location(execution.frame()).span.line);
}

// The metrics' results cover the whole epoch, so they replace a step's logs of the same names.
Value final_logs(const Value& model, const Value& logs) {
  Value results = call_method(model, "get_metrics_result");
  return logs.is(Kind::dict) && equals(make_set(logs), make_set(results)) ? results : logs;
}

// One epoch of one phase, which gives the logs of its last step. `run` gets each batch, and gives its logs.
// The Trace has only the first `recorded_steps`.
Value run_steps(const Args& args, Phase phase, EpochIterator& data, const CallbackList& callbacks,
                std::int64_t recorded_steps, const std::function<Value(const Value&)>& run) {
  constexpr std::array stop_flags{"stop_training", "stop_evaluating", "stop_predicting"};
  Execution& execution = Execution::current();
  Loop loop{&execution.site(), execution.trace.intern("batch")};
  Value logs = make_dict();
  while (const std::optional<std::int64_t> step = data.next_step()) {
    std::optional<LazyScope> pass;
    if (phase == Phase::train) pass.emplace(execution, loop);
    const OpGuard op(args.function());
    callbacks.batch_begins(phase, *step);
    bool fed = false;
    const auto feed = [&] { fed = data.feed([&](const Value& batch) { logs = run(batch); }); };
    recorded_steps-- > 0 ? feed() : autodiff::unrecorded(feed);
    if (!fed) break;
    callbacks.batch_ends(phase, *step + data.stride() - 1, logs);
    if (truth(attribute(args[0], stop_flags.at(static_cast<std::size_t>(phase))))) break;
  }
  return logs;
}

// Only a step of the program's can hold a gradient, and one batch shows what becomes of that.
bool records_evaluation(const Args& args) {
  return !std::exchange(Trainer::of(args).has_evaluated, true) && overrides(*args[0].object(), "test_step");
}

// Gives the plain logs.
Value run_evaluation(const Args& args, EpochIterator& data, const CallbackList& callbacks, Sample sample) {
  const Value function = Trainer::of(args).step_function(args[0], Phase::test, data.varying_batch());
  set_attribute(args[0], "stop_evaluating", false);
  callbacks.begin(Phase::test);
  call_method(args[0], "reset_metrics");
  data.start(if_made_up(sample));
  Value logs = run_steps(args, Phase::test, data, callbacks, records_evaluation(args) ? 1 : 0,
                         [&](const Value& batch) { return call(function, {batch}); });
  logs = plain_logs(final_logs(args[0], logs));
  callbacks.end(Phase::test, logs);
  return logs;
}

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
      const Value function =
          Trainer::of(args_).step_function(model_, Phase::train, training_->varying_batch());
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

Value reported_results(const Args& args, const Value& logs) {
  return args.flag("return_dict") ? logs : ordered_results(args[0], logs);
}

Value evaluate_model(const Args& args) {
  const DepthGuard depth;
  Trainer::of_compiled(args);
  require_eager_call(args);
  EpochIterator data({args["x"], args["y"], args["sample_weight"]},
                     {positive_or_none(args, "batch_size"), positive_or_none(args, "steps")},
                     steps_per_execution(args));
  data.reset();
  const Value logs =
      run_evaluation(args, data, CallbackList(args, false, 1, data.steps()), evaluation_sample);
  if (data.skipped())
    state_left_out(call_at_line("evaluate") + " ran " + share_of_batches(data.batches_fed(), data.steps()));
  return reported_results(args, logs);
}

Value as_numpy(const Value& outputs) {
  return nest::map(outputs, [](const Value& output) {
    if (output.is_framework_tensor()) return Value(autodiff::to_host(to_tensor(output)));
    throw blaming_none(output.is_none(),
                       error("AttributeError", "'{}' object has no attribute 'numpy'", type_name(output)));
  });
}

// One output over all batches.
Value joined_batches(const Values& batches) {
  if (batches.size() == 1) return batches[0];
  Tensors parts;
  for (const Value& batch : batches) parts.push_back(to_tensor(batch));
  if (parts[0].rank() == 0) return ops::stack(parts);
  const auto differs = [&](const Tensor& part) {
    return part.rank() != parts[0].rank() ||
           !std::equal(part.shape().begin() + 1, part.shape().end(), parts[0].shape().begin() + 1);
  };
  if (std::any_of(parts.begin(), parts.end(), differs)) throw unsupported("`predict` with ragged results");
  return ops::concat(parts, 0);
}

Value predict_with_model(const Args& args) {
  const DepthGuard depth;
  Trainer& trainer = Trainer::of(args);
  require_eager_call(args);
  EpochIterator data({args["x"]}, {positive_or_none(args, "batch_size"), positive_or_none(args, "steps")},
                     steps_per_execution(args));
  const CallbackList callbacks(args, false, 1, data.steps());
  const Value function = trainer.step_function(args[0], Phase::predict, data.varying_batch());
  set_attribute(args[0], "stop_predicting", false);
  callbacks.begin(Phase::predict);

  Values outputs;
  std::map<Shapes, Value> by_shapes;
  std::int64_t computed = 0;
  const auto predict_batch = [&](const Value& batch) {
    Shapes shapes;
    for (const Value& leaf : nest::flatten(batch))
      shapes.push_back(leaf.is_tensor() ? leaf.tensor().shape() : Shape());
    const bool repeats = data_is_made_up() && computed >= leading_predictions && by_shapes.contains(shapes);
    if (!repeats) {
      ++computed;
      by_shapes[shapes] = call(function, {batch});
    }
    outputs.push_back(by_shapes[shapes]);
    return make_dict({{"outputs", outputs.back()}});
  };
  data.start();
  // The first batch shows how the results depend on the weights, should the program try to differentiate
  // them.
  run_steps(args, Phase::predict, data, callbacks, autodiff::under_a_tape() ? INT64_MAX : 1, predict_batch);
  callbacks.end(Phase::predict, {});
  if (outputs.empty()) throw Error("UnboundLocalError", "`predict` got no batch of data");
  if (computed < std::ssize(outputs)) {
    state_left_out(fmt::format("{} ran {} and repeated their results", call_at_line("predict"),
                               share_of_batches(computed, std::ssize(outputs))));
  }
  return as_numpy(nest::combine(outputs, joined_batches));
}

Value run_on_batch(const Args& args, Phase phase) {
  const DepthGuard depth;
  Trainer& trainer = Trainer::of_compiled(args);
  require_eager_call(args);
  Examples batch{args["x"], args["y"], args["sample_weight"]};
  if (phase == Phase::train) batch = weighed_by_class(batch, args["class_weight"]);
  const Value function = trainer.step_function(args[0], phase, false);
  call_method(args[0], "reset_metrics");
  Value logs;
  const auto step = [&] { logs = call(function, {make_tuple({batch.x, batch.y, batch.sample_weight})}); };
  phase == Phase::train || records_evaluation(args) ? step() : autodiff::unrecorded(step);
  return reported_results(args, plain_logs(logs));
}

Value predict_on_batch(const Args& args) {
  const DepthGuard depth;
  require_eager_call(args);
  return as_numpy(
      call(Trainer::of(args).step_function(args[0], Phase::predict, false), {make_tuple({args["x"]})}));
}

}  // namespace

void add_loops(const Table& library) {
  const Table model(library, "keras.Model");
  model.add(
      "fit",
      "self, x=None, y=None, batch_size=None, epochs=1, verbose='auto', callbacks=None, "
      "validation_split=0.0, validation_data=None, shuffle=True, class_weight=None, sample_weight=None, "
      "initial_epoch=0, steps_per_epoch=None, validation_steps=None, validation_batch_size=None, "
      "validation_freq=1",
      fit_model);
  model.add("evaluate",
            "self, x=None, y=None, batch_size=None, verbose='auto', sample_weight=None, steps=None, "
            "callbacks=None, return_dict=False",
            evaluate_model);
  model.add("predict", "self, x, batch_size=None, verbose='auto', steps=None, callbacks=None",
            predict_with_model);
  model.add("train_on_batch", "self, x, y=None, sample_weight=None, class_weight=None, return_dict=False",
            [](const Args& args) {
              return while_training(args, [&] { return run_on_batch(args, Phase::train); });
            });
  model.add("test_on_batch", "self, x, y=None, sample_weight=None, return_dict=False", run_on_batch,
            Phase::test);
  model.add("predict_on_batch", "self, x", predict_on_batch);
}

}  // namespace whygrad::dsl::keras
