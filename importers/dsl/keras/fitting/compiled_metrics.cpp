#include "importers/dsl/keras/fitting/compiled_metrics.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "engine/autodiff/backstage.hpp"
#include "importers/dsl/keras/fitting/compiled_loss.hpp"
#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/dict.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/protocol.hpp"

namespace whygrad::dsl::keras {
namespace {

Value metric_object(const Value& identifier, const Value& y_true, const Value& y_pred) {
  constexpr std::array accuracies{"BinaryAccuracy", "SparseCategoricalAccuracy", "CategoricalAccuracy"};
  if (identifier.is_none()) throw Error("ValueError", "Expected metric, received `None`");
  const std::string word = identifier.is_text() ? snake_case(identifier.text()) : "";
  Value metric =
      word == "accuracy" || word == "acc"
          ? call(library_value(std::string("keras.metrics.") +
                               accuracies.at(static_cast<std::size_t>(kind_of_labels(y_true, y_pred)))),
                 Values())
          : get_metric(identifier);
  const Value name = identifier.is_text() ? identifier : Value(object_name(metric));
  if (metric.as<Metric>() == nullptr)
    metric = call(library_value("keras.metrics.MeanMetricWrapper"), {metric});
  set_attribute(metric, "name", name);
  return metric;
}

}  // namespace

CompiledMetrics::CompiledMetrics(Value plain, Value weighted, Value output_names)
    : Metric(path),
      plain_(std::move(plain)),
      weighted_(std::move(weighted)),
      output_names_(std::move(output_names)) {
  for (const Value& given : {plain_, weighted_}) {
    if (!nest::is_nested(given) && truth(given)) {
      throw Error("ValueError",
                  "Expected `metrics` argument to be a list, tuple, or dict, not " + describe_value(given),
                  "put it in a list");
    }
  }
}

Values CompiledMetrics::by_output(const Value& structure) const {
  if (!structure.is(Kind::dict) || names_.empty()) return nest::flatten(structure);
  Values ordered;
  for (const Value& output_name : names_) ordered.push_back(dsl::item(structure, output_name));
  return ordered;
}

void CompiledMetrics::build(const Value& y_true, const Value& y_pred) {
  const std::size_t outputs = nest::flatten(y_pred).size();
  names_.clear();
  if (outputs > 1 && nest::children(y_pred).size() != outputs)
    throw unsupported("metrics for nested outputs");
  if (outputs > 1 && truth(output_names_)) names_ = collect(output_names_);
  if (outputs > 1 && y_pred.is(Kind::dict) && !dsl::equals(make_set(y_pred), make_set(Value(names_))))
    names_ = nest::sorted_keys(y_pred);
  members_.clear();
  add_members(plain_, y_true, y_pred, false);
  add_members(weighted_, y_true, y_pred, true);
  built_ = true;
}

void CompiledMetrics::add_members(const Value& given, const Value& y_true, const Value& y_pred,
                                  bool weighted) {
  if (!truth(given)) return;
  const Values guesses = by_output(y_pred);
  const Values targets = by_output(y_true);
  Values chosen;
  if (guesses.size() == 1) {
    chosen.push_back(given);
  } else if (given.is_sequence()) {
    chosen = given.items();
  } else {
    for (const Value& output_name : names_) chosen.push_back(member(given, output_name));
    for (const Value& key : dict_of(given).keys()) {
      if (!dsl::contains(Value(names_), key)) chosen.clear();
    }
  }
  if (chosen.size() != guesses.size()) {
    throw error("ValueError",
                "Invalid `metrics`. The model has {} outputs, so give a list with an entry for each, or "
                "a dict by their names. Received: {}",
                guesses.size(), clipped(dsl::repr(given)));
  }
  for (std::size_t output = 0; output < std::min(guesses.size(), targets.size()); ++output) {
    if (chosen[output].is_none()) continue;
    for (const Value& identifier : nest::flatten(chosen[output])) {
      members_.push_back({metric_object(identifier, targets[output], guesses[output]), output,
                          output < names_.size() ? dsl::str(names_[output]) + "_" : "", weighted});
    }
  }
}

void CompiledMetrics::update(const Value& y_true, const Value& y_pred, const Value& sample_weight) {
  const DepthGuard depth;
  if (!built_) autodiff::lasting([&] { build(y_true, y_pred); });
  const Values targets = by_output(y_true);
  const Values guesses = by_output(y_pred);
  Values weights = by_output(sample_weight);
  if (weights.size() < targets.size())
    weights = Values(targets.size(), weights.empty() ? Value() : weights[0]);
  autodiff::unrecorded([&] {
    for (const Member& part : std::vector(members_)) {
      if (part.output >= std::min(targets.size(), guesses.size())) continue;
      call_method(part.metric, "update_state",
                  {{targets[part.output], guesses[part.output]},
                   {{"sample_weight", part.weighted ? weights[part.output] : Value()}}});
    }
  });
}

Value CompiledMetrics::result() const {
  if (!built_) throw Error("ValueError", "Cannot get result() since the metric has not yet been built.");
  const DepthGuard depth;
  Value results = make_dict();
  std::map<std::string, int> uses;
  autodiff::unrecorded([&] {
    for (const Member& part : std::vector(members_)) {
      const std::string own = dsl::str(dsl::attribute(part.metric, "name"));
      std::string key = part.prefix + own;
      if (part.weighted && uses.contains(key)) key = part.prefix + "weighted_" + own;
      if (const int earlier = uses[key]++; earlier > 0) key += "_" + std::to_string(earlier);
      dict_of(results).put(key, call_method(part.metric, "result"));
    }
  });
  return results;
}

Values CompiledMetrics::members() const {
  Values metrics;
  for (const Member& part : members_) metrics.push_back(part.metric);
  return metrics;
}

void add_compiled_metrics(const Table& library) {
  library.add_class(CompiledMetrics::path, "keras.metrics.Metric",
                    "keras.src.trainers.compile_utils.CompileMetrics");
  const Table compiled(library, CompiledMetrics::path);
  compiled.add("update_state", "self, y_true, y_pred, sample_weight=None", [](const Args& args) {
    args.self<CompiledMetrics>().update(args[1], args[2], args[3]);
    return Value();
  });
  compiled.add("result", "self", [](const Args& args) { return args.self<CompiledMetrics>().result(); });
  compiled.add("reset_state", "self", [](const Args& args) {
    const DepthGuard depth;
    autodiff::unrecorded([&] {
      for (const Value& metric : args.self<CompiledMetrics>().members()) call_method(metric, "reset_state");
    });
    return Value();
  });
  compiled.property("metrics",
                    [](const Args& args) { return Value(args.self<CompiledMetrics>().members()); });
  compiled.property("variables", [](const Args& args) {
    const DepthGuard depth;
    Values variables;
    for (const Value& metric : args.self<CompiledMetrics>().members()) {
      for (const Value& variable : collect(attribute(metric, "variables"))) variables.push_back(variable);
    }
    return Value(std::move(variables));
  });
}

}  // namespace whygrad::dsl::keras
