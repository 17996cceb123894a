#include "importers/dsl/keras/fitting/callbacks.hpp"

#include <cmath>

#include "engine/autodiff/backstage.hpp"
#include "importers/dsl/keras/fitting/logs.hpp"
#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/dict.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/exception.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/runtime/unknown.hpp"

namespace whygrad::dsl::keras {
namespace {

constexpr const char* callback_path = "keras.callbacks.Callback";

struct Callback final : KerasObject {
  using KerasObject::KerasObject;

  void set_attribute(const std::string& name, const Value& value) override {
    if (name == "model")
      throw error("AttributeError", "property 'model' of '{}' object has no setter", type_name(Value(this)));
    KerasObject::set_attribute(name, value);
  }
};

Value do_nothing(const Args& /*args*/) { return {}; }

Value set_callback_attribute(const Args& args, const char* name) {
  set_attribute(args[0], name, args[1]);
  return {};
}

// `on_train_batch_end` has an older name, which is the one that it calls.
Value forward_hook(const Args& args, const char* older_name) {
  const DepthGuard depth;
  return call_method(args[0], older_name, {{args["batch"]}, {{"logs", args["logs"]}}});
}

void add_base_callback(const Table& library) {
  add_object_class<Callback>(library, callback_path);
  add_initializer(library, callback_path, "", [](const Value& self, const Config&) {
    store_attribute(*self.object(), "params", {});
    store_attribute(*self.object(), "_model", {});
  });
  const Table callback(library, callback_path);
  callback.add("set_model", "self, model", set_callback_attribute, "_model");
  callback.add("set_params", "self, params", set_callback_attribute, "params");
  callback.property("model", [](const Args& args) { return attribute(args[0], "_model"); });
  callback.add("on_train_begin on_train_end on_test_begin on_test_end on_predict_begin on_predict_end",
               "self, logs=None", do_nothing);
  callback.add("on_epoch_begin on_epoch_end", "self, epoch, logs=None", do_nothing);
  callback.add(
      "on_batch_begin on_batch_end on_test_batch_begin on_test_batch_end on_predict_batch_begin "
      "on_predict_batch_end",
      "self, batch, logs=None", do_nothing);
  callback.add("on_train_batch_begin", "self, batch, logs=None", forward_hook, "on_batch_begin");
  callback.add("on_train_batch_end", "self, batch, logs=None", forward_hook, "on_batch_end");
}

Value extend_history(const Args& args) {
  call_method(attribute(args[0], "epoch"), "append", {{args["epoch"]}});
  for (const Keyword& entry : entries_of(args["logs"])) {
    const Value series =
        call_method(attribute(args[0], "history"), "setdefault", {{entry.name, Value(Values())}});
    call_method(series, "append", {{entry.value}});
  }
  set_attribute(attribute(args[0], "model"), "history", args[0]);
  return {};
}

void add_history(const Table& library) {
  const Table history = add_callback_class(library, "History", "", [](const Value& self, const Config&) {
    store_attribute(*self.object(), "history", make_dict());
  });
  history.add("on_train_begin", "self, logs=None", [](const Args& args) {
    set_attribute(args[0], "epoch", Value(Values()));
    return Value();
  });
  history.add("on_epoch_end", "self, epoch, logs=None", extend_history);
}

void initialize_lambda_callback(const Value& self, const Config& given) {
  for (const Keyword& extra : entries_of(given["kwargs"]))
    store_attribute(*self.object(), extra.name, extra.value);
  for (const Keyword& hook : given.keywords()) {
    if (hook.name != "kwargs" && !hook.value.is_none())
      store_attribute(*self.object(), hook.name, hook.value);
  }
}

Value schedule_learning_rate(const Args& args) {
  const Value schedule = attribute(args[0], "schedule");
  const Value old = current_learning_rate(args[0]);
  Value rate = unless_raises("TypeError", [&] { return call(schedule, {args["epoch"], old}); });
  if (!rate.is_set()) rate = call(schedule, {args["epoch"]});
  if (!rate.is(Kind::real) && !is_instance(rate, "np.float32") && !is_instance(rate, "np.float64"))
    throw error("ValueError", "The output of the `schedule` function should be a float. Got: {}",
                clipped(str(rate)));
  set_attribute(attribute(attribute(args[0], "model"), "optimizer"), "learning_rate", rate);
  if (truth(attribute(args[0], "verbose")))
    announce(fmt::format("\nEpoch {}: LearningRateScheduler setting learning rate to {}.",
                         args.integer("epoch") + 1, str(rate)));
  return {};
}

Value terminate_on_nan(const Args& args) {
  const Value loss = member(args["logs"], "loss");
  if (loss.is_none() || std::isfinite(to_number(loss))) return {};
  if (truth(attribute(args[0], "raise_error"))) {
    throw error("RuntimeError",
                "NaN or Inf loss encountered at batch {}. Loss value: {}. Terminating training immediately.",
                str(args["batch"]), str(loss))
        .provoked_by(tensor::Provocation::non_finite);
  }
  announce(fmt::format("Batch {}: Invalid loss, terminating training", str(args["batch"])));
  set_attribute(attribute(args[0], "model"), "stop_training", true);
  return {};
}

}  // namespace

CallbackList::CallbackList(const Args& args, bool with_history, std::int64_t epochs,
                           std::optional<std::int64_t> steps) {
  Value history;
  for (const Value& callback : args.has("callbacks") ? nest::flatten(args["callbacks"]) : Values()) {
    // That of a logging service, or a progress bar.
    if (callback.as<Unknown>() != nullptr) continue;
    if (is_instance(callback, "keras.callbacks.History")) history = callback;
    callbacks_.push_back(callback);
  }
  if (history.is_none() && with_history) {
    history = call(library_value("keras.callbacks.History"), Values());
    callbacks_.push_back(history);
  }
  if (!history.is_none()) set_attribute(args[0], "history", history);
  notify("set_model", {{args[0]}});
  notify(
      "set_params",
      {{make_dict(
          {{"verbose", args["verbose"]}, {"epochs", epochs}, {"steps", steps ? Value(*steps) : Value()}})}});
}

void CallbackList::notify(const std::string& hook, const Arguments& arguments) const {
  for (const Value& callback : callbacks_) call_method(callback, hook, arguments);
}

void CallbackList::begin(Phase phase) const {
  notify(fmt::format("on_{}_begin", name_of(phase)), {{make_dict()}});
}

void CallbackList::end(Phase phase, const Value& logs) const {
  notify(fmt::format("on_{}_end", name_of(phase)), {{plain_logs(logs)}});
}

void CallbackList::epoch_begins(std::int64_t epoch) const {
  notify("on_epoch_begin", {{epoch, make_dict()}});
}

void CallbackList::epoch_ends(std::int64_t epoch, const Value& logs) const {
  notify("on_epoch_end", {{epoch, plain_logs(logs)}});
}

void CallbackList::batch_begins(Phase phase, std::int64_t batch) const {
  notify(fmt::format("on_{}_batch_begin", name_of(phase)), {{batch}, {{"logs", make_dict()}}});
}

void CallbackList::batch_ends(Phase phase, std::int64_t batch, const Value& logs) const {
  if (phase == Phase::predict && callbacks_.empty()) return;
  notify(fmt::format("on_{}_batch_end", name_of(phase)), {{batch}, {{"logs", plain_logs(logs)}}});
}

Table add_callback_class(const Table& library, const std::string& name, std::string signature,
                         Initializer initialize) {
  const std::string path = "keras.callbacks." + name;
  add_object_class<Callback>(library, path, callback_path);
  add_initializer(library, path, std::move(signature),
                  [initialize = std::move(initialize)](const Value& self, const Config& given) {
                    call(library_value(std::string(callback_path) + ".__init__"), {self});
                    initialize(self, given);
                  });
  return {library, path};
}

void announce(const std::string& line) { Execution::current().print(line + "\n"); }

double current_learning_rate(const Value& callback) {
  double rate = 0;
  autodiff::unrecorded([&] {
    rate = to_number(attribute(attribute(attribute(callback, "model"), "optimizer"), "learning_rate"));
  });
  return rate;
}

void add_callbacks(const Table& library) {
  add_base_callback(library);
  add_history(library);
  add_monitoring_callbacks(library);
  add_callback_class(library, "LambdaCallback",
                     "on_epoch_begin=None, on_epoch_end=None, on_train_begin=None, on_train_end=None, "
                     "on_train_batch_begin=None, on_train_batch_end=None, **kwargs",
                     initialize_lambda_callback);
  const Table scheduler = add_callback_class(library, "LearningRateScheduler", "schedule, verbose=0");
  scheduler.add("on_epoch_begin", "self, epoch, logs=None", schedule_learning_rate);
  scheduler.add("on_epoch_end", "self, epoch, logs=None", [](const Args& args) {
    if (args.flag("logs")) set_item(args["logs"], "learning_rate", current_learning_rate(args[0]));
    return Value();
  });
  add_callback_class(library, "TerminateOnNaN", "raise_error=False")
      .add("on_batch_end", "self, batch, logs=None", terminate_on_nan);

  // These only write files, or a progress bar.
  add_callback_class(library, "CSVLogger", "filename, separator=None, append=False");
  add_callback_class(library, "ProgbarLogger", "");
  add_callback_class(library, "TensorBoard",
                     "log_dir='logs', histogram_freq=0, write_graph=True, write_images=False, "
                     "write_steps_per_second=False, update_freq='epoch', profile_batch=0, embeddings_freq=0, "
                     "embeddings_metadata=None");
}

}  // namespace whygrad::dsl::keras
