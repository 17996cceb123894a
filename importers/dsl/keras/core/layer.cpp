// A layer's settings and what it owns. layer_build.cpp and layer_call.cpp have the rest.
#include "importers/dsl/keras/core/layer.hpp"

#include <algorithm>
#include <set>

#include "importers/dsl/keras/core/builtin.hpp"
#include "importers/dsl/keras/core/graph.hpp"
#include "importers/dsl/keras/core/trial.hpp"
#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/closure.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/tensorflow/graphs/graphs.hpp"

namespace whygrad::dsl::keras {
namespace {

constexpr std::string_view properties_without_setter[] = {"weights",
                                                          "trainable_weights",
                                                          "non_trainable_weights",
                                                          "variables",
                                                          "trainable_variables",
                                                          "non_trainable_variables",
                                                          "losses",
                                                          "metrics",
                                                          "dtype",
                                                          "compute_dtype",
                                                          "variable_dtype",
                                                          "input_dtype",
                                                          "input",
                                                          "output",
                                                          "path"};

// Depth first. Of the children that `push_children` adds to the stack, the last is visited first.
template <typename Order>
Layers walk_down(Layer& top, const Order& push_children) {
  Layers found;
  std::set<const Layer*> seen;
  for (Layers pending{top}; !pending.empty();) {
    const Ref<Layer> layer = pending.back();
    pending.pop_back();
    Execution::current().step();
    if (!seen.insert(layer.get()).second) continue;
    found.push_back(layer);
    push_children(*layer, pending);
  }
  return found;
}

}  // namespace

Layer::Layer(std::string_view path, Arguments given)
    : path_(path),
      given_(std::move(given)),
      tracker_(make<Tracker>()),
      declared_(autodiff::Context::current().frame()),
      made_in_a_call_(Backend::current().in_call) {}

Layer::~Layer() = default;

void Layer::initialize(const Config& settings) {
  const Value self(this);
  Backend& backend = Backend::current();
  before_change();
  leave_repeated_trial();
  type_ = type_name(self);
  name_ = settings.has("name") ? settings.text("name") : backend.unique_name(snake_case(type_));
  if (name_.find('/') != std::string::npos) throw settings.must_be("name", "a string without `/`");
  policy_ = settings.has("dtype") ? Policy::from(settings["dtype"]) : backend.policy;
  activity_regularizer = regularizers().get(settings["activity_regularizer"]);
  const bool names_width = settings.has("input_dim") && !settings.lists("output_dim");
  declared_shape = names_width ? make_tuple({settings["input_dim"]}) : settings["input_shape"];
  autocast = !settings.lists("autocast") || settings.flag("autocast");
  trainable_ = !settings.has("trainable") || settings.flag("trainable");
  supports_masking = overrides(*this, "compute_mask");
  built = false;
  if (!initialized_ && overrides(*this, "build")) {
    // As in Keras, the program's `build` is wrapped, so that calling it by hand builds the layer too.
    const Value method = dsl::attribute(self, "build");
    store_attribute(*this, "build", make<Wrapper>(method, [self, this, method](const Arguments& shapes) {
      run_build([&] {
        const ProgramLines lines;
        dsl::call(method, shapes);
      });
      return Value();
    }));
  }
  initialized_ = true;
}

void Layer::adopt(std::unique_ptr<Builtin> builtin) {
  if (builtin_) throw unsupported(fmt::format("a second `__init__` of the layer `{}`", name_));
  builtin_ = std::move(builtin);
  supports_masking = supports_masking || builtin_->passes_mask();
  if (builtin_->building() == Builtin::Building::at_init && !overrides(*this, "build")) {
    built = true;
    tracker_->locked = builtin_->locks();
  }
}

void Layer::require_initialized() const {
  if (initialized_) return;
  throw dsl::error("RuntimeError",
                   "In layer '{}', you forgot to call `super().__init__()` as the first statement in the "
                   "`__init__()` method. Go add it!",
                   type_name(Value(const_cast<Layer*>(this))));
}

std::string Layer::repr() const {
  return fmt::format("<{} name={}, built={}>", type_, name_, built ? "True" : "False");
}

Value Layer::attribute(const std::string& name) {
  if (!initialized_) return Value::unset();
  if (name == "name") return name_;
  if (name == "trainable") return trainable_;
  if (name == "built") return built;
  if (name == "supports_masking") return supports_masking;
  if (name == "autocast") return autocast;
  if (name == "activity_regularizer") return activity_regularizer;
  if (name == "input_spec") return input_spec;
  if (name == "dtype" || name == "variable_dtype") return dtype_text(policy_.weights);
  if (name == "compute_dtype" || name == "input_dtype") return dtype_text(policy_.compute);
  if (name == "dtype_policy") return make<PolicyObject>(policy_);
  if (name == "path") return parent_path_ && built ? Value(*parent_path_ + name_) : Value();
  return builtin_ ? builtin_->attribute(name) : Value::unset();
}

bool Layer::set_own_setting(const std::string& name, const Value& value) {
  if (name == "name") {
    name_ = to_text(value);
  } else if (name == "trainable") {
    set_trainable(truth(value));
  } else if (name == "built") {
    built = truth(value);
  } else if (name == "supports_masking") {
    supports_masking = truth(value);
  } else if (name == "autocast") {
    autocast = truth(value);
  } else if (name == "activity_regularizer") {
    activity_regularizer = value;
  } else if (name == "input_spec") {
    input_spec = value;
  } else if (name == "dtype_policy") {
    policy_ = Policy::from(value);
  } else {
    return false;
  }
  return true;
}

void Layer::set_attribute(const std::string& name, const Value& value) {
  before_change();
  if (set_own_setting(name, value)) return;
  if (std::count(std::begin(properties_without_setter), std::end(properties_without_setter), name) > 0)
    throw dsl::error("AttributeError", "property '{}' of '{}' object has no setter", name,
                     type_name(Value(this)));
  if (builtin_) builtin_->before_setting(name, value);
  store_attribute(*this, name, tracker_->track(value));
}

void Layer::erase_attribute(const std::string& name) {
  const Value erased = stored_attribute(*this, name);
  if (builtin_) builtin_->before_setting(name, Value());
  Object::erase_attribute(name);
  if (erased.as<Weight>() != nullptr) tracker_->untrack(erased);
}

bool Layer::trainable() { return truth(frozen_setting(Value(this), "trainable", trainable_)); }

void Layer::set_trainable(bool trainable) {
  for (const Ref<Layer>& layer : flattened()) {
    layer->trainable_ = trainable;
    for (const Ref<Weight>& weight : layer->own().trainable) weight->set_trainable(trainable, declared_);
  }
}

Layers Layer::flattened() {
  return walk_down(*this, [](Layer& layer, Layers& pending) {
    pending.insert(pending.end(), layer.own().layers.rbegin(), layer.own().layers.rend());
  });
}

Weights Layer::gather(bool with_seeds) {
  Weights found;
  std::set<const Weight*> seen;
  const auto add = [&](const Ref<Weight>& weight) {
    if (seen.insert(weight.get()).second) found.push_back(weight);
  };
  for (const Ref<Layer>& layer : flattened()) {
    for (const Ref<Weight>& weight : layer->own().trainable) add(weight);
    for (const Ref<Weight>& weight : layer->own().non_trainable) add(weight);
    if (!with_seeds) continue;
    for (const Ref<SeedGenerator>& generator : layer->own().seed_generators) add(generator->state());
  }
  return found;
}

Weights Layer::trainable_weights() {
  Weights found = trainable() ? weights() : Weights();
  std::erase_if(found, [](const Ref<Weight>& weight) {
    return !truth(frozen_setting(weight, "trainable", weight->trainable));
  });
  return found;
}

Values Layer::metrics() {
  const DepthGuard depth;
  Values found = tracker_->metrics;
  for (const Ref<Layer>& layer : Layers(tracker_->layers)) {
    for (const Value& metric : collect(dsl::attribute(layer, "metrics"))) found.push_back(metric);
  }
  return found;
}

Weight* Layer::own_weight(std::string_view name) const { return stored_attribute(*this, name).as<Weight>(); }

Ref<Weight> Layer::add_weight(const std::string& name, const Shape& shape, DType dtype, const Recipe& recipe,
                              bool trainable, trace::FrameId frame) {
  require_initialized();
  tracker_->require_unlocked();
  leave_repeated_trial();
  Backend& backend = Backend::current();
  const autodiff::Guard<std::string> path(
      backend.weight_path,
      building_ ? backend.weight_path : parent_path_.value_or(backend.weight_path) + name_ + "/");
  const Value initializer = initializers().get(!recipe.initializer.is_none()
                                                   ? recipe.initializer
                                                   : Value(is_floating(dtype) ? "glorot_uniform" : "zeros"));
  Ref<Weight> weight = make_weight(initial_value(initializer, shape, dtype, name), name, trainable, frame);
  weight->regularizer = regularizers().get(recipe.regularizer);
  weight->constraint = constraints().get(recipe.constraint);
  (trainable ? tracker_->trainable : tracker_->non_trainable).push_back(weight);
  if (!trainable_) weight->trainable = false;
  backend.untracked_weights.weight_added(*weight, made_in_a_call_);
  return weight;
}

void Layer::add_loss(const Value& loss) {
  for (const Value& term : nest::flatten(loss)) {
    if (!term.is_framework_tensor()) {
      throw dsl::error(
          "ValueError",
          "`add_loss()` can only be called from inside `build()` or `call()`, on a tensor input. "
          "Received invalid value: {}",
          clipped(dsl::str(term)));
    }
    if (keeps_losses()) losses_.push_back(term);
  }
}

Values Layer::losses() {
  // Below its own children, Keras goes through the layers last first.
  const Layers layers = walk_down(*this, [this](Layer& layer, Layers& pending) {
    const Layers& children = layer.own().layers;
    if (&layer == this) {
      pending.insert(pending.end(), children.rbegin(), children.rend());
    } else {
      pending.insert(pending.end(), children.begin(), children.end());
    }
  });
  Values found;
  for (const Ref<Layer>& layer : layers)
    found.insert(found.end(), layer->losses_.begin(), layer->losses_.end());
  for (const Ref<Weight>& weight : trainable_weights()) {
    if (!weight->regularizer.is_none()) found.push_back(invoke(weight->regularizer, {{weight}}));
  }
  return found;
}

Value Layer::input() {
  if (builtin_ && builtin_->input().is_set()) return builtin_->input();
  output();
  const Values leaves = values_of(first_node->inputs);
  return leaves.empty() ? first_node->result : leaves.size() == 1 ? leaves[0] : Value(leaves);
}

Value Layer::output() {
  if (builtin_ && builtin_->output().is_set()) return builtin_->output();
  if (first_node != nullptr) return first_node->result;
  throw Error("AttributeError",
              fmt::format("The layer {} has never been called and thus has no defined output.", name_),
              "begin the model with `keras.Input`");
}

void Layer::within_name(const std::function<void()>& work) {
  std::string& path = Backend::current().weight_path;
  if (!parent_path_) parent_path_ = path;
  const autodiff::Guard<std::string> own_path(path, *parent_path_ + name_ + "/");
  work();
}

Error Layer::error(std::string_view message, std::string help) const {
  return tensor::value_error(fmt::format("layer `{}` ({}): {}", name_, type_, message), std::move(help));
}

}  // namespace whygrad::dsl::keras
