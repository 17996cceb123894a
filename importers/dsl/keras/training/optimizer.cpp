// An optimizer's settings and state. optimizer_step.cpp has what it does with them.
#include "importers/dsl/keras/training/optimizer.hpp"

#include <algorithm>

#include "engine/autodiff/backstage.hpp"
#include "importers/dsl/keras/core/backend.hpp"
#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/dict.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/tensorflow/graphs/graphs.hpp"

namespace whygrad::dsl::keras {
namespace {

bool is_schedule(const Value& rate) {
  return is_instance(rate, "keras.optimizers.schedules.LearningRateSchedule");
}

bool is_python_float(const Value& value) { return value.is(Kind::real) || is_instance(value, "np.float64"); }

void check_optimizer_settings(const Config& given) {
  for (const Keyword& extra : entries_of(given["kwargs"])) {
    // Keras 3 only warns of `decay`.
    if (extra.name == "decay") continue;
    throw Error("ValueError", fmt::format("Argument(s) not recognized: {}", clipped(repr(given["kwargs"]))),
                extra.name == "lr" ? "write `learning_rate`" : "");
  }
  if (given.has("loss_scale_factor")) given.refuse("`loss_scale_factor`");
  if (given.has("clipnorm") + given.has("clipvalue") + given.has("global_clipnorm") > 1)
    throw given.error("only one of `clipnorm`, `clipvalue` and `global_clipnorm` can be set");
  if (given.flag("gradient_accumulation_steps") && given.integer("gradient_accumulation_steps") < 2)
    throw given.must_be("gradient_accumulation_steps", "at least 2");
  if (given.flag("use_ema")) {
    given.rate("ema_momentum");
    if (given.flag("ema_overwrite_frequency")) given.count("ema_overwrite_frequency");
  }
  if (!is_callable(given["learning_rate"]) && !is_python_float(given["learning_rate"]))
    throw given.must_be("learning_rate", "a float, a `LearningRateSchedule` or a callable");
  if (given.owner() == "SGD") {
    if (!is_python_float(given["momentum"])) throw given.must_be("momentum", "a float between 0 and 1");
    given.rate("momentum");
  }
  if (given.owner() == "AdamW") given.number("weight_decay");
}

Ref<VariableObject> trained_variable(const Value& variable) {
  Ref<VariableObject> target(variable);
  if (target) return target;
  throw Error("AttributeError",
              fmt::format("an optimizer updates variables, but got '{}'", type_name(variable)),
              "pair each gradient with its `tf.Variable`");
}

}  // namespace

void Optimizer::initialize(const Config& given, const UpdateRule* rule) {
  check_optimizer_settings(given);
  before_change();
  const Value self(this);
  rule_ = rule;
  setting_names_.clear();
  for (const Keyword& setting : given.keywords()) {
    if (setting.name == "learning_rate" || setting.name == "name" || setting.name == "kwargs") continue;
    store_attribute(*this, setting.name, setting.value);
    setting_names_ += setting.name + ", ";
  }
  store_attribute(*this, "name", name_or_default(self, given["name"]));
  store_attribute(*this, "built", false);
  variables.clear();
  calls_ = Ref<Weight>(add_variable("iteration", Array::scalar(DType::int64, 0)));
  Value rate = given["learning_rate"];
  if (!is_callable(rate))
    rate = add_variable("learning_rate", Array::scalar(Backend::current().policy.weights, to_number(rate)));
  store_attribute(*this, "_learning_rate", rate);
}

const Ref<Weight>& Optimizer::calls() const {
  if (calls_) return calls_;
  throw error("RuntimeError",
              "In optimizer '{}', you forgot to call `super().__init__()` as the first statement in the "
              "`__init__()` method. Go add it!",
              type_name(Value(const_cast<Optimizer*>(this))));
}

Config Optimizer::settings() {
  calls();
  return settings_of(Value(this), setting_names_);
}

bool Optimizer::built() { return truth(dsl::attribute(Value(this), "built")); }

void Optimizer::set_attribute(const std::string& name, const Value& value) {
  calls();
  if (name == "learning_rate") return set_learning_rate(value);
  KerasObject::set_attribute(name, value);
}

void Optimizer::set_learning_rate(const Value& rate) {
  const Value old = dsl::attribute(Value(this), "_learning_rate");
  if (is_callable(rate)) {
    store_attribute(*this, "_learning_rate", rate);
    std::erase_if(variables, [&](const Value& own) { return identical(own, old); });
  } else if (is_schedule(old)) {
    throw Error("TypeError",
                "This optimizer was created with a `LearningRateSchedule` object as its `learning_rate` "
                "constructor argument, hence its learning rate is not settable.",
                "give the optimizer a float `learning_rate`");
  } else {
    call_method(old, "assign", {{rate}});
  }
}

Value Optimizer::learning_rate() {
  const Value self(this);
  const Value rate = frozen_setting(self, "_learning_rate", dsl::attribute(self, "_learning_rate"));
  if (is_schedule(rate)) return dsl::call(rate, {Value(calls())});
  return is_callable(rate) ? dsl::call(rate, Values()) : rate;
}

std::int64_t Optimizer::iterations(const Config& config) const {
  const std::int64_t count = calls()->variable.value().array().integer();
  return config.flag("gradient_accumulation_steps") ? count / config.count("gradient_accumulation_steps")
                                                    : count;
}

Value Optimizer::add_variable(const std::string& name, const Array& initial) {
  before_change();
  variables.push_back(make_state(dsl::str(dsl::attribute(Value(this), "name")), name, initial));
  return variables.back();
}

Value Optimizer::add_slot(const Value& reference, const std::string& name, const Value& initializer) {
  const autodiff::Variable& variable = trained_variable(reference)->variable;
  std::string stem =
      reference.as<Weight>() != nullptr ? variable.name() : trained_variable(reference)->name();
  std::replace_if(
      stem.begin(), stem.end(), [](char letter) { return letter == '/' || letter == ':'; }, '_');
  return add_variable(stem + "_" + name,
                      initializer.is_number()
                          ? Array::full(variable.dtype(), variable.shape(), initializer.number())
                          : initial_state(initializer, variable.shape(), variable.dtype()));
}

void Optimizer::add_slots(const std::vector<std::string>& names, double initial) {
  for (Trained& trained : trained_) {
    for (const std::string& name : names)
      trained.slots[name] = add_slot(trained.target, name, initial).as<Weight>()->variable;
  }
}

void Optimizer::build(const Values& given) {
  const Config config = settings();
  if (built() && rule_ != nullptr) return;
  before_change();
  std::vector<Trained> listed;
  for (const Value& variable : given) listed.push_back({trained_variable(variable)});
  trained_ = std::move(listed);
  indices_.clear();
  for (std::size_t index = 0; index < trained_.size(); ++index)
    indices_[trained_[index].target->variable.value().key()] = index;
  if (config.flag("use_ema")) add_slots({"average"}, 0);
  if (config.flag("gradient_accumulation_steps")) add_slots({"gradient_accumulator"}, 0);
  store_attribute(*this, "built", true);
  if (rule_ == nullptr) return;
  const double initial =
      config.has("initial_accumulator_value") ? config.number("initial_accumulator_value") : 0;
  for (const std::vector<std::string>& names : rule_->slot_groups(config)) add_slots(names, initial);
  if (rule_->name == std::string_view("Nadam"))
    decay_product_ = Ref<Weight>(add_variable("variable", Array::scalar(DType::float32, 1)));
}

std::size_t Optimizer::index_of(const Value& variable) const {
  const autodiff::Variable& wanted = trained_variable(variable)->variable;
  const auto found = indices_.find(wanted.value().key());
  if (found != indices_.end()) return found->second;
  throw tensor::value_error(fmt::format("Unknown variable: `{}`. This optimizer can only be called for the "
                                        "variables it was originally built with.",
                                        wanted.name()),
                            "make one optimizer for each set of variables");
}

void Optimizer::exclude_from_weight_decay(const Values& excluded, const Values& name_parts) {
  before_change();
  undecayed_.clear();
  undecayed_names_.clear();
  for (const Value& variable : excluded)
    undecayed_.insert(trained_variable(variable)->variable.value().key());
  for (const Value& part : name_parts) {
    if (to_text(part).find_first_of("\\^$.|?*+()[]{}") != std::string::npos)
      throw unsupported("`exclude_from_weight_decay` with a regular expression");
    undecayed_names_.push_back(part.text());
  }
}

}  // namespace whygrad::dsl::keras
