#include "importers/dsl/keras/fitting/trainer.hpp"

#include <algorithm>

#include "engine/autodiff/backstage.hpp"
#include "engine/autodiff/tape.hpp"
#include "engine/ops/core.hpp"
#include "importers/dsl/keras/fitting/callbacks.hpp"
#include "importers/dsl/keras/fitting/compiled_metrics.hpp"
#include "importers/dsl/keras/fitting/data_adapters.hpp"
#include "importers/dsl/keras/fitting/loops.hpp"
#include "importers/dsl/keras/fitting/saving.hpp"
#include "importers/dsl/keras/keras.hpp"
#include "importers/dsl/keras/models/models.hpp"
#include "importers/dsl/keras/training/optimizer.hpp"
#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/convert.hpp"
#include "importers/dsl/runtime/dict.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/tensorflow/graphs/graphs.hpp"
#include "importers/dsl/tensors/indexed_slices.hpp"

namespace whygrad::dsl::keras {
namespace {

Value compile_model(const Args& args) {
  auto& model = args.self<Model>();
  Trainer& trainer = Trainer::of(args);
  model.before_change();
  if (args.integer("steps_per_execution") < 1)
    throw Error("ValueError", "`steps_per_execution` must be positive");
  store_attribute(model, "optimizer", get_optimizer(args["optimizer"]));
  if (args.flag("auto_scale_loss") && model.policy().name() == "mixed_float16")
    Execution::current().notice("Keras scales the loss under `mixed_float16`, and `whygrad check` does not");
  Value output_names = find_attribute(args[0], "output_names");
  if (!output_names.is_set()) output_names = {};
  // As in Keras, what a second `compile` leaves out stays.
  if (args.has("loss")) {
    trainer.loss = std::make_shared<CompiledLoss>(args["loss"], args["loss_weights"], output_names);
    store_attribute(model, "loss", args["loss"]);
  }
  if (args.has("metrics") || args.has("weighted_metrics")) {
    trainer.metrics = make<CompiledMetrics>(args["metrics"], args["weighted_metrics"], output_names);
    call(library_value("keras.metrics.Metric.__init__"),
         Arguments{{trainer.metrics}, {{"name", "compile_metrics"}}});
  }
  trainer.loss_tracker = call(library_value("keras.metrics.Mean"), {"loss"});
  trainer.compiled = true;
  trainer.has_evaluated = false;
  for (const Phase phase : {Phase::train, Phase::test, Phase::predict}) trainer.forget_step_function(phase);
  store_attribute(model, "run_eagerly", args["run_eagerly"]);
  store_attribute(model, "steps_per_execution", args["steps_per_execution"]);
  store_attribute(model, "stop_training", false);
  return {};
}

Value model_metrics(const Args& args) {
  const Trainer& trainer = Trainer::of(args);
  auto& model = args.self<Model>();
  Values metrics;
  const auto append = [&](const Values& more) { metrics.insert(metrics.end(), more.begin(), more.end()); };
  if (trainer.compiled) metrics.push_back(trainer.loss_tracker);
  if (!trainer.metrics.is_none()) metrics.push_back(trainer.metrics);
  if (trainer.loss) append(trainer.loss->trackers);
  append(model.own().metrics);
  for (const Ref<Layer>& layer : model.flattened()) {
    if (dynamic_cast<Model*>(layer.get()) == nullptr) append(collect(attribute(layer, "metrics")));
  }
  return Value(std::move(metrics));
}

Value metric_results(const Args& args) {
  Value results = make_dict();
  autodiff::unrecorded([&] {
    for (const Value& metric : collect(attribute(args[0], "metrics"))) {
      const Value result = call_method(metric, "result");
      if (result.is(Kind::dict)) {
        dict_of(results).update(result);
      } else {
        dict_of(results).put(attribute(metric, "name"), result);
      }
    }
  });
  return results;
}

Value reset_model_metrics(const Args& args) {
  autodiff::unrecorded([&] {
    for (const Value& metric : collect(attribute(args[0], "metrics"))) call_method(metric, "reset_state");
  });
  return {};
}

Value compute_loss(const Args& args) {
  Tensors terms;
  if (const std::shared_ptr<CompiledLoss> compiled = Trainer::of(args).loss) {
    if (const Tensor loss = (*compiled)(args["y"], args["y_pred"], args["sample_weight"]))
      terms.push_back(loss);
  }
  for (const Value& penalty : collect(attribute(args[0], "losses"))) {
    const Tensor term = as_tensor(penalty, Backend::current().policy.weights);
    terms.push_back(term.rank() == 0 ? term : ops::reduce_sum(term));
  }
  if (terms.empty())
    throw Error("ValueError", "No loss to compute. Provide a `loss` argument in `compile()`.");
  if (terms.size() > 1 && terms[0].rank() > 0)
    throw Error("ValueError", "a loss without a reduction cannot be added to the model's own losses");
  Tensor total = terms[0];
  for (std::size_t index = 1; index < terms.size(); ++index) total = ops::add(total, terms[index]);
  return total;
}

Value compute_metrics(const Args& args) {
  const Ref<CompiledMetrics> compiled(Trainer::of(args).metrics);
  if (compiled) compiled->update(args["y"], args["y_pred"], args["sample_weight"]);
  return call_method(args[0], "get_metrics_result");
}

Value model_outputs(const Args& args, const Value& x, bool training) {
  const autodiff::Guard<bool> placed(Backend::current().places_ops_at_layers, true);
  Arguments arguments{{x}};
  if (args.self<Model>().takes("training")) arguments.keywords.push_back({"training", training});
  return call(args[0], std::move(arguments));
}

Value step_loss(const Args& args, const Examples& batch, const Value& y_pred, bool training) {
  const autodiff::Guard<bool> placed(Backend::current().places_ops_at_layers,
                                     !overrides(args.self<Model>(), "compute_loss"));
  const Value method = attribute(args[0], "compute_loss");
  const Signature* signature = signature_of(method);
  Arguments arguments{{batch.x, batch.y, y_pred, batch.sample_weight}};
  if (signature == nullptr || signature->find("training") < signature->parameters.size())
    arguments.keywords.push_back({"training", training});
  Value loss = call(method, std::move(arguments));
  if (!loss.is_framework_tensor()) loss = as_tensor(loss, Backend::current().policy.weights);
  Execution& execution = Execution::current();
  execution.context.bind(execution.trace.intern("loss"), loss.tensor(), execution.context.frame());
  return loss;
}

Value step_logs(const Args& args, const Examples& batch, const Value& y_pred, const Value& loss) {
  const Values inputs = nest::flatten(batch.x);
  const auto first = std::find_if(inputs.begin(), inputs.end(), std::mem_fn(&Value::is_tensor));
  const Value samples = first != inputs.end() ? length(*first) : 1;
  const Value tracker = Trainer::of_compiled(args).loss_tracker;
  autodiff::unrecorded([&] { call_method(tracker, "update_state", {{loss, samples}}); });
  return call_method(args[0], "compute_metrics",
                     {{batch.x, batch.y, y_pred}, {{"sample_weight", batch.sample_weight}}});
}

void descend_on(const Value& loss, autodiff::Tape& tape, const Values& weights, const Value& optimizer) {
  autodiff::GradientQuery query{{loss.tensor()}};
  for (const Value& weight : weights) {
    const auto* variable = weight.as<VariableObject>();
    if (variable == nullptr)
      throw error("TypeError", "a weight must be a variable, not {}", type_name(weight));
    query.sources.push_back(variable->variable.value());
  }
  Values gradients;
  {
    const autodiff::SliceNotes notes;
    gradients = gradient_values(tape.gradient(query));
  }
  call_method(optimizer, "apply_gradients",
              {{call(library_value("zip"), {Value(gradients), Value(weights)})}});
}

Value train_step(const Args& args) {
  const DepthGuard depth;
  const Examples batch = Examples::unpack(args["data"]);
  const Value optimizer = frozen_setting(args[0], "optimizer", attribute(args[0], "optimizer"));
  autodiff::Tape tape;
  tape.begin();
  const Value y_pred = model_outputs(args, batch.x, true);
  const Value loss = step_loss(args, batch, y_pred, true);

  const Value scaled = optimizer.is_none() ? loss : call_method(optimizer, "scale_loss", {{loss}});
  tape.end();
  const Values weights = collect(attribute(args[0], "trainable_weights"));
  if (!weights.empty()) descend_on(to_tensor(scaled), tape, weights, optimizer);
  return step_logs(args, batch, y_pred, loss);
}

Value test_step(const Args& args) {
  const DepthGuard depth;
  const Examples batch = Examples::unpack(args["data"]);
  const Value y_pred = model_outputs(args, batch.x, false);
  return step_logs(args, batch, y_pred, step_loss(args, batch, y_pred, false));
}

Value make_step_function(const Args& args, Phase phase) {
  if (args.flag("force")) Trainer::of(args).forget_step_function(phase);
  return {};
}

// Keras 2's way to update the metrics, which Keras 3 keeps in a form of its own.
struct DeprecatedMetrics final : Object {
  explicit DeprecatedMetrics(Value model) : model(std::move(model)) {}
  std::string_view class_path() const override { return "keras.Model.<compiled_metrics>"; }

  Value model;
};

Value update_deprecated_metrics(const Args& args) {
  autodiff::unrecorded([&] {
    for (const Value& metric : collect(attribute(args.self<DeprecatedMetrics>().model, "metrics"))) {
      const bool is_mean = is_instance(metric, "keras.metrics.Mean");
      call_method(metric, "update_state",
                  {is_mean ? Values{args["y_pred"]} : Values{args["y"], args["y_pred"]},
                   {{"sample_weight", args["sample_weight"]}}});
    }
  });
  return {};
}

void add_deprecated_methods(const Table& model) {
  model.add("compiled_loss", "self, y, y_pred, sample_weight=None, regularization_losses=None",
            [](const Args& args) {
              const DepthGuard depth;
              return call_method(args[0], "compute_loss",
                                 {{Value(), args["y"], args["y_pred"], args["sample_weight"]}});
            });
  model.property("compiled_metrics", [](const Args& args) { return make<DeprecatedMetrics>(args[0]); });
  model.add_class("keras.Model.<compiled_metrics>", "", "DeprecatedCompiledMetric");
  model.add("<compiled_metrics>.update_state", "self, y, y_pred, sample_weight=None",
            update_deprecated_metrics);
}

}  // namespace

const char* name_of(Phase phase) {
  return phase == Phase::train ? "train" : phase == Phase::test ? "test" : "predict";
}

Trainer& Trainer::of(const Args& args) {
  auto& model = args.self<Model>();
  model.require_initialized();
  if (model.trainer.is_none()) model.trainer = make<Trainer>();
  return *model.trainer.as<Trainer>();
}

Trainer& Trainer::of_compiled(const Args& args) {
  Trainer& trainer = of(args);
  if (!trainer.compiled) throw Error("ValueError", "You must call `compile()` before using the model.");
  return trainer;
}

Value Trainer::step_function(const Value& model, Phase phase, bool varying_batch) {
  StepFunction& kept = functions_.at(static_cast<std::size_t>(phase));
  if (loss && phase != Phase::predict) loss->varying_batch = kept.varying_batch || varying_batch;
  // A trace for batches of any size serves those of one size too, but not the other way round.
  if (!kept.function.is_none() && (kept.varying_batch || !varying_batch)) return kept.function;
  Value function = dsl::attribute(model, std::string(name_of(phase)) + "_step");
  if (const Value eager = find_attribute(model, "run_eagerly"); !eager.is_set() || !truth(eager))
    function = compile_function(
        function, {.autograph = false, .reduce_retracing = true, .varying_batch = varying_batch});
  kept = {function, varying_batch};
  return function;
}

void add_trainer(const Table& library) {
  const Table model(library, "keras.Model");
  model.add("compile",
            "self, optimizer='rmsprop', loss=None, loss_weights=None, metrics=None, weighted_metrics=None, "
            "run_eagerly=False, steps_per_execution=1, jit_compile='auto', auto_scale_loss=True",
            compile_model);
  model.property("compiled", [](const Args& args) { return Value(Trainer::of(args).compiled); });
  model.property("_loss_tracker", [](const Args& args) { return Trainer::of(args).loss_tracker; });
  model.property("metrics", model_metrics);
  model.property("metrics_names", [](const Args& args) {
    Values names;
    for (const Value& metric : collect(attribute(args[0], "metrics")))
      names.push_back(attribute(metric, "name"));
    return Value(std::move(names));
  });
  model.add("reset_metrics", "self", reset_model_metrics);
  model.add("get_metrics_result", "self", metric_results);
  model.add("compute_loss", "self, x=None, y=None, y_pred=None, sample_weight=None, training=True",
            compute_loss);
  model.add("compute_metrics", "self, x, y, y_pred, sample_weight=None", compute_metrics);
  model.add("train_step", "self, data", train_step);
  model.add("test_step", "self, data", test_step);
  model.add("predict_step", "self, data",
            [](const Args& args) { return model_outputs(args, Examples::unpack(args["data"]).x, false); });
  for (const Phase phase : {Phase::train, Phase::test, Phase::predict})
    model.add(fmt::format("make_{}_function", name_of(phase)), "self, force=False", make_step_function,
              phase);
  add_deprecated_methods(model);
}

void add_keras_training(const Table& library) {
  for (const auto add : {add_losses, add_metrics, add_schedules, add_optimizers, add_compiled_metrics,
                         add_trainer, add_fit, add_loops, add_data_utilities, add_callbacks, add_saving})
    add(library);
}

}  // namespace whygrad::dsl::keras
