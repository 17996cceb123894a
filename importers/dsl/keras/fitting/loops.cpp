#include "importers/dsl/keras/fitting/loops.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "engine/autodiff/backstage.hpp"
#include "engine/autodiff/boundary.hpp"
#include "importers/dsl/functions/common.hpp"
#include "importers/dsl/keras/fitting/logs.hpp"
#include "importers/dsl/keras/models/models.hpp"
#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/dict.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/tensorflow/graphs/graphs.hpp"

namespace whygrad::dsl::keras {
namespace {

constexpr std::int64_t leading_predictions = 2;

// Only a step of the program's can hold a gradient, and one batch shows what becomes of that.
bool records_evaluation(const Args& args) {
  return !std::exchange(Trainer::of(args).has_evaluated, true) && overrides(*args[0].object(), "test_step");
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

Value predict_on_batch(const Args& args) {
  const DepthGuard depth;
  require_eager_call(args);
  return as_numpy(
      call(Trainer::of(args).step_function(args[0], Phase::predict, false), {make_tuple({args["x"]})}));
}

}  // namespace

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

Value step_for_data(const Args& args, Phase phase, const EpochIterator& data) {
  if (data.unknown_rank() && !truth(attribute(args[0], "run_eagerly"))) {
    const auto& model = args.self<Model>();
    if (model.network() == nullptr || model.has_program_class())
      throw unsupported(fmt::format("`{}` of a subclassed model on data of unknown rank", args.function()));
    throw Error("ValueError", "Cannot take the length of shape with unknown rank.",
                "a result of `tf.numpy_function` or `tf.py_function` has no shape: give it one with "
                "`tf.ensure_shape`");
  }
  return Trainer::of(args).step_function(args[0], phase, data.varying_batch());
}

std::string call_at_line(const char* method) {
  Execution& execution = Execution::current();
  return fmt::format("`{}` at line {}", method, execution.trace.location(execution.frame()).span.line);
}

Value final_logs(const Value& model, const Value& logs) {
  Value results = call_method(model, "get_metrics_result");
  return logs.is(Kind::dict) && equals(make_set(logs), make_set(results)) ? results : logs;
}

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

Value run_evaluation(const Args& args, EpochIterator& data, const CallbackList& callbacks, Sample sample) {
  const Value function = step_for_data(args, Phase::test, data);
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

void add_loops(const Table& library) {
  const Table model(library, "keras.Model");
  model.add("evaluate",
            "self, x=None, y=None, batch_size=None, verbose='auto', sample_weight=None, steps=None, "
            "callbacks=None, return_dict=False",
            evaluate_model);
  model.add("predict", "self, x, batch_size=None, verbose='auto', steps=None, callbacks=None",
            predict_with_model);
  model.add("test_on_batch", "self, x, y=None, sample_weight=None, return_dict=False", run_on_batch,
            Phase::test);
  model.add("predict_on_batch", "self, x", predict_on_batch);
}

}  // namespace whygrad::dsl::keras
