#include "importers/dsl/keras/training/metric.hpp"

#include <algorithm>
#include <map>

#include "engine/autodiff/backstage.hpp"
#include "engine/ops/core.hpp"
#include "importers/dsl/keras/core/backend.hpp"
#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/library_object.hpp"
#include "importers/dsl/runtime/protocol.hpp"

namespace whygrad::dsl::keras {
namespace {

void track_once(Values& tracked, const Value& added) {
  const auto same = [&](const Value& known) { return identical(known, added); };
  if (std::none_of(tracked.begin(), tracked.end(), same)) tracked.push_back(added);
}

Value add_metric_variable(const Args& args) {
  const Array initial =
      initial_state(args["initializer"], args.integers("shape"), dtype_or_floatx(args["dtype"]));
  return args.self<Metric>().add_variable(
      args.has("name") ? args.text("name") : Backend::current().unique_name("variable"), initial);
}

Value reset_metric(const Args& args) {
  autodiff::unrecorded([&] {
    for (const Value& state : args.self<Metric>().variables()) {
      const autodiff::Variable& variable = state.as<Weight>()->variable;
      variable.assign(ops::zeros(variable.shape(), variable.dtype()));
    }
  });
  return {};
}

Value call_metric(const Args& args) {
  const DepthGuard depth;
  call_method(args[0], "update_state", collected(args));
  return call_method(args[0], "result");
}

// By a class's name, that name in snake case, or a short one.
const Library::Entry* metric_class_named(const std::string& name, std::vector<std::string>& known) {
  static const std::map<std::string, std::string> short_names{{"bce", "BinaryCrossentropy"},
                                                              {"mse", "MeanSquaredError"},
                                                              {"mae", "MeanAbsoluteError"},
                                                              {"mape", "MeanAbsolutePercentageError"},
                                                              {"msle", "MeanSquaredLogarithmicError"}};
  const auto listed = short_names.find(snake_case(name));
  const std::string& wanted = listed != short_names.end() ? listed->second : name;
  for (const auto& [class_name, entry] : standard_library().find("keras.metrics")->members) {
    if (entry->class_name.empty()) continue;
    known.push_back(snake_case(class_name));
    if (class_name == wanted || known.back() == wanted) return entry;
  }
  std::sort(known.begin(), known.end());
  return nullptr;
}

}  // namespace

void Metric::initialize(const Config& given) {
  store_attribute(*this, "name", name_or_default(Value(this), given["name"]));
  store_attribute(*this, "dtype", dtype_text(dtype_or_floatx(given["dtype"])));
  initialized_ = true;
  variables_.clear();
  metrics_.clear();
}

void Metric::require_initialized() const {
  if (initialized_) return;
  throw Error("RuntimeError",
              "You forgot to call `super().__init__()` in the `__init__()` method. Go add it!");
}

std::string Metric::name() { return dsl::str(dsl::attribute(Value(this), "name")); }

DType Metric::dtype() { return dtype_or_floatx(dsl::attribute(Value(this), "dtype")); }

Value Metric::add_variable(const std::string& variable_name, const Array& initial) {
  require_initialized();
  before_change();
  variables_.push_back(make_state(name(), variable_name, initial));
  return variables_.back();
}

void Metric::add_state(const std::string& state_name, const Shape& shape) {
  store_attribute(*this, state_name, add_variable(state_name, Array::zeros(dtype(), shape)));
}

autodiff::Variable Metric::state(const std::string& state_name) {
  const Value held = dsl::attribute(Value(this), state_name);
  if (const auto* variable = held.as<VariableObject>()) return variable->variable;
  throw error("AttributeError", "`{}` of a metric must be a variable, not {}", state_name, type_name(held));
}

Values Metric::variables() {
  require_initialized();
  const DepthGuard depth;
  Values all = variables_;
  for (const Value& part : metrics_) {
    for (const Value& variable : part.as<Metric>()->variables()) all.push_back(variable);
    Execution::current().step(std::ssize(all) + 1);
  }
  return all;
}

std::string Metric::repr() const {
  const Value own_name = stored_attribute(*this, "name");
  return fmt::format("<{} name={}>", type_name(Value(const_cast<Metric*>(this))),
                     own_name.is_text() ? own_name.text() : "None");
}

void Metric::set_attribute(const std::string& attribute_name, const Value& value) {
  KerasObject::set_attribute(attribute_name, value);
  for (const Value& leaf : nest::flatten(value)) {
    if (leaf.as<Weight>() != nullptr) track_once(variables_, leaf);
    if (leaf.as<Metric>() != nullptr) track_once(metrics_, leaf);
  }
}

Value get_metric(const Value& identifier) {
  if (identifier.is_none()) return identifier;
  Value metric = identifier;
  if (identifier.is(Kind::dict)) throw unsupported("a serialized metric");
  if (identifier.is_text()) {
    std::vector<std::string> known;
    const Library::Entry* found = metric_class_named(identifier.text(), known);
    if (found == nullptr) {
      throw Error("ValueError", "Could not interpret metric identifier: " + clipped(identifier.text()),
                  suggestion(identifier.text(), std::move(known)));
    }
    metric = evaluate_entry(*found);
  }
  if (is_class(metric)) return call(metric, Values());
  if (is_callable(metric)) return metric;
  throw error("ValueError", "Could not interpret metric identifier: {}", clipped(str(identifier)));
}

void set_direction(const Value& metric, bool up) {
  store_attribute(*metric.object(), "_direction", up ? "up" : "down");
}

void add_metrics(const Table& library) {
  add_object_class<Metric>(library, "keras.metrics.Metric");
  library.alias("keras.Metric", "keras.metrics.Metric");
  add_initializer(library, "keras.metrics.Metric", "dtype=None, name=None",
                  [](const Value& self, const Config& given) { self.as<Metric>()->initialize(given); });
  const Table metric(library, "keras.metrics.Metric");
  metric.add("update_state result", "self, *args, **kwargs", [](const Args&) -> Value {
    throw Error("NotImplementedError", "a `Metric` must override `update_state` and `result`");
  });
  metric.add("reset_state", "self", reset_metric);
  // Keras 2's name, which TensorFlow's own guides still use.
  metric.add("reset_states", "self", [](const Args& args) { return call_method(args[0], "reset_state"); });
  metric.add("__call__", "self, *args, **kwargs", call_metric);
  metric.add("add_variable", "self, shape, initializer, dtype=None, aggregation='sum', name=None",
             add_metric_variable);
  metric.add("add_weight", "self, shape=(), initializer=None, dtype=None, name=None", add_metric_variable);
  metric.property("variables", [](const Args& args) { return Value(args.self<Metric>().variables()); });
  library.add("keras.metrics.get", "identifier", [](const Args& args) { return get_metric(args[0]); });
  add_mean_metrics(library);
  add_confusion_metrics(library);
  add_unknown_metrics(library);
}

}  // namespace whygrad::dsl::keras
