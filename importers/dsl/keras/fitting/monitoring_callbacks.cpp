// The callbacks that act on whether a metric improves.
#include <algorithm>
#include <cmath>

#include "engine/autodiff/backstage.hpp"
#include "importers/dsl/keras/fitting/callbacks.hpp"
#include "importers/dsl/keras/fitting/compiled_metrics.hpp"
#include "importers/dsl/keras/fitting/saving.hpp"
#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/runtime/unknown.hpp"

namespace whygrad::dsl::keras {
namespace {

// A callback's attributes, which programs read and change.
class Monitor {
 public:
  explicit Monitor(Value callback) : callback_(std::move(callback)) {}

  Value operator[](const std::string& name) const { return attribute(callback_, name); }
  double number(const std::string& name) const { return to_number((*this)[name]); }
  bool flag(const std::string& name) const { return truth((*this)[name]); }
  void set(const std::string& name, const Value& value) const { set_attribute(callback_, name, value); }
  void add(const std::string& name, std::int64_t change) const {
    set(name, std::clamp<std::int64_t>(to_integer((*this)[name]), INT32_MIN, INT32_MAX) + change);
  }

  // Settles whether the metric should rise or fall, the first time that it is asked.
  bool wants_more() const {
    if ((*this)["_maximizes"].is_none()) set("_maximizes", direction() == "up");
    return flag("_maximizes");
  }

  // Keras compares in float32.
  bool improves(const Value& current, const Value& reference) const {
    if (reference.is_none()) return true;
    const double margin = std::abs(number("min_delta"));
    const auto narrowed = [](double value) { return Array::scalar(DType::float32, value).number(); };
    const double old = narrowed(to_number(reference));
    return wants_more() ? narrowed(to_number(current) - margin) > old
                        : narrowed(to_number(current) + margin) < old;
  }

 private:
  std::string direction() const {
    const std::string mode = str((*this)["mode"]);
    if (mode == "min" || mode == "max") return mode == "max" ? "up" : "down";
    const std::string monitor = to_text((*this)["monitor"]);
    const std::string name = monitor.substr(monitor.starts_with("val_") ? 4 : 0);
    std::string found = name == "loss" ? "down" : "";
    for (const Value& listed : collect(attribute((*this)["model"], "metrics"))) {
      const auto* compiled = listed.as<CompiledMetrics>();
      for (const Value& metric : compiled != nullptr ? compiled->members() : Values()) {
        const Value stated = find_attribute(metric, "_direction");
        if (stated.is_set() && str(attribute(metric, "name")) == name) found = str(stated);
      }
    }
    if (!found.empty()) return found;
    throw Error(
        "ValueError",
        fmt::format(
            "{} callback received monitor={}, but Keras isn't able to automatically determine whether "
            "that metric should be maximized or minimized.",
            type_name(callback_), monitor),
        "pass `mode='max'` or `mode='min'`");
  }

  Value callback_;
};

Monitor initialize_monitor(const Value& self, const Config& given) {
  store_settings(self, given);
  Monitor monitor(self);
  if (!given.lists("min_delta")) monitor.set("min_delta", 0);
  monitor.set("_maximizes", {});
  monitor.set("best", given["initial_value_threshold"]);
  return monitor;
}

void reset_early_stopping(const Monitor& self) {
  for (const char* counter : {"wait", "stopped_epoch", "best_epoch"}) self.set(counter, 0);
  self.set("best", {});
  self.set("best_weights", {});
}

Value consider_stopping(const Args& args) {
  const Monitor self(args[0]);
  self.wants_more();
  const Value current = call_method(args[0], "get_monitor_value", {{args["logs"]}});
  if (current.is_none() || args.number("epoch") < self.number("start_from_epoch")) return {};
  const bool improved = self.improves(current, self["best"]);
  if (self.flag("restore_best_weights") && (improved || self["best_weights"].is_none())) {
    autodiff::unrecorded([&] { self.set("best_weights", call_method(self["model"], "get_weights")); });
    self.set("best_epoch", args["epoch"]);
  }
  self.add("wait", 1);
  if (improved) {
    self.set("best", current);
    self.set("best_epoch", args["epoch"]);
    if (self.improves(current, self["baseline"])) self.set("wait", 0);
  } else if (self.number("wait") >= self.number("patience") && args.number("epoch") > 0) {
    self.set("stopped_epoch", args["epoch"]);
    set_attribute(self["model"], "stop_training", true);
  }
  return {};
}

Value finish_early_stopping(const Args& args) {
  const Monitor self(args[0]);
  if (self.flag("stopped_epoch") && self.flag("verbose"))
    announce(fmt::format("Epoch {}: early stopping", self.number("stopped_epoch") + 1));
  if (!self.flag("restore_best_weights") || self["best_weights"].is_none()) return {};
  if (self.flag("verbose"))
    announce(fmt::format("Restoring model weights from the end of the best epoch: {}.",
                         self.number("best_epoch") + 1));
  return call_method(self["model"], "set_weights", {{self["best_weights"]}});
}

void reset_plateau(const Monitor& self) {
  self.set("best", {});
  self.set("wait", 0);
  self.set("cooldown_counter", 0);
}

Value consider_reducing(const Args& args) {
  const Monitor self(args[0]);
  self.wants_more();
  const double rate = current_learning_rate(args[0]);
  if (args.flag("logs")) set_item(args["logs"], "learning_rate", rate);
  const Value current = member(args["logs"], self["monitor"]);
  if (current.is_none()) return {};
  if (self.number("cooldown_counter") > 0) {
    self.add("cooldown_counter", -1);
    self.set("wait", 0);
  }
  if (self.improves(current, self["best"])) {
    self.set("best", current);
    self.set("wait", 0);
    return {};
  }
  if (self.number("cooldown_counter") > 0) return {};
  self.add("wait", 1);
  const double least = self.number("min_lr");
  if (self.number("wait") < self.number("patience") ||
      !(rate > Array::scalar(DType::float32, least).number()))
    return {};
  const Value reduced = std::max(rate * self.number("factor"), least);
  set_attribute(attribute(self["model"], "optimizer"), "learning_rate", reduced);
  if (self.flag("verbose"))
    announce(fmt::format("\nEpoch {}: ReduceLROnPlateau reducing learning rate to {}.",
                         args.number("epoch") + 1, str(reduced)));
  self.set("cooldown_counter", self["cooldown"]);
  self.set("wait", 0);
  return {};
}

void initialize_checkpoint(const Value& self, const Config& given) {
  const Monitor monitor = initialize_monitor(self, given);
  if (!given["save_freq"].is_integer() && !equals(given["save_freq"], "epoch"))
    throw given.must_be("save_freq", "'epoch' or an integer");
  monitor.set("_batches_unsaved", 0);
  if (given["filepath"].as<Unknown>() != nullptr) return;
  monitor.set("filepath", str(given["filepath"]));
  require_suffix(given["filepath"], given.flag("save_weights_only"));
}

bool is_worth_saving(const Monitor& self, const Value& logs, const std::string& heading,
                     const std::string& path) {
  const auto say = [&](const std::string& words) {
    self.flag("verbose") ? announce(heading + words) : void();
  };
  if (!self.flag("save_best_only")) {
    say("saving model to " + path);
    return true;
  }
  const Value current = member(logs, self["monitor"]);
  if (!current.is_number()) return true;
  const std::string best = self["best"].is_none() ? "None" : fmt::format("{:.5f}", self.number("best"));
  if (!self.improves(current, self["best"])) {
    say(fmt::format("{} did not improve from {}", str(self["monitor"]), best));
    return false;
  }
  say(fmt::format("{} improved from {} to {:.5f}, saving model to {}", str(self["monitor"]), best,
                  current.number(), path));
  self.set("best", current);
  return true;
}

// `batch` is None at the end of an epoch.
void save_checkpoint(const Monitor& self, const Value& epoch, const Value& batch, const Value& logs) {
  Arguments fields{{}, entries_of(logs)};
  set_keyword(fields, "epoch", static_cast<std::int64_t>(to_integer(epoch) % INT32_MAX + 1));
  if (!batch.is_none())
    set_keyword(fields, "batch", static_cast<std::int64_t>(to_integer(batch) % INT32_MAX + 1));
  const std::string heading = fmt::format("\nEpoch {}: ", to_number(epoch) + 1);
  const Value pattern = self["filepath"];
  const Value path = pattern.is_text() ? call_method(pattern, "format", std::move(fields)) : pattern;
  if (!is_worth_saving(self, logs, heading, str(path))) return;
  call_method(self["model"], self.flag("save_weights_only") ? "save_weights" : "save",
              {{path}, {{"overwrite", true}}});
  if (self.flag("verbose")) announce(heading + "finished saving model to " + str(path));
}

Value checkpoint_after_batch(const Args& args) {
  const Monitor self(args[0]);
  if (self["save_freq"].is_text()) return {};
  const Value stride = find_attribute(self["model"], "steps_per_execution");
  self.add("_batches_unsaved", stride.is_set() ? to_integer(stride) % INT32_MAX : 1);
  if (self.number("_batches_unsaved") < self.number("save_freq")) return {};
  self.set("_batches_unsaved", 0);
  save_checkpoint(self, self["_current_epoch"], args["batch"], args["logs"]);
  return {};
}

Value checkpoint_after_epoch(const Args& args) {
  const Monitor self(args[0]);
  self.wants_more();
  if (self["save_freq"].is_text()) save_checkpoint(self, args["epoch"], {}, args["logs"]);
  return {};
}

Value restart_monitor(const Args& args, void (*reset)(const Monitor&)) {
  reset(Monitor(args[0]));
  return {};
}

}  // namespace

void add_monitoring_callbacks(const Table& library) {
  const Table stopping = add_callback_class(
      library, "EarlyStopping",
      "monitor='val_loss', min_delta=0, patience=0, verbose=0, mode='auto', baseline=None, "
      "restore_best_weights=False, start_from_epoch=0",
      [](const Value& self, const Config& given) { reset_early_stopping(initialize_monitor(self, given)); });
  stopping.add("on_train_begin", "self, logs=None", restart_monitor, reset_early_stopping);
  stopping.add("on_epoch_end", "self, epoch, logs=None", consider_stopping);
  stopping.add("on_train_end", "self, logs=None", finish_early_stopping);
  stopping.add("get_monitor_value", "self, logs",
               [](const Args& args) { return member(args["logs"], attribute(args[0], "monitor")); });

  const Table plateau = add_callback_class(
      library, "ReduceLROnPlateau",
      "monitor='val_loss', factor=0.1, patience=10, verbose=0, mode='auto', min_delta=0.0001, cooldown=0, "
      "min_lr=0.0, **kwargs",
      [](const Value& self, const Config& given) {
        if (given.number("factor") >= 1) throw given.must_be("factor", "below 1");
        reset_plateau(initialize_monitor(self, given));
      });
  plateau.add("on_train_begin", "self, logs=None", restart_monitor, reset_plateau);
  plateau.add("on_epoch_end", "self, epoch, logs=None", consider_reducing);

  const Table checkpoint = add_callback_class(
      library, "ModelCheckpoint",
      "filepath, monitor='val_loss', verbose=0, save_best_only=False, save_weights_only=False, mode='auto', "
      "save_freq='epoch', initial_value_threshold=None",
      initialize_checkpoint);
  checkpoint.add("on_epoch_begin", "self, epoch, logs=None", [](const Args& args) {
    set_attribute(args[0], "_current_epoch", args["epoch"]);
    return Value();
  });
  checkpoint.add("on_train_batch_end", "self, batch, logs=None", checkpoint_after_batch);
  checkpoint.add("on_epoch_end", "self, epoch, logs=None", checkpoint_after_epoch);
}

}  // namespace whygrad::dsl::keras
