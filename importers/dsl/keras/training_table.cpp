#include <algorithm>

#include "engine/autodiff/boundary.hpp"
#include "engine/tensor/sorting.hpp"
#include "importers/dsl/functions/common.hpp"
#include "importers/dsl/keras/core/config.hpp"
#include "importers/dsl/keras/keras.hpp"
#include "importers/dsl/keras/optimizer_table.hpp"
#include "importers/dsl/keras/training/training.hpp"
#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"

namespace whygrad::dsl {
namespace {

using keras::Model;

class History final : public Object {
 public:
  std::string_view class_path() const override { return "keras.callbacks.History"; }
  Value attribute(const std::string& name) override {
    return name == "history" ? make_dict(series_) : Value::unset();
  }

  void add(const std::string& name, double value) {
    auto found = std::find_if(series_.begin(), series_.end(),
                              [&](const Keyword& known) { return known.name == name; });
    if (found == series_.end()) found = series_.insert(found, {name, Value(Values())});
    found->value.items().emplace_back(value);
  }

 private:
  std::vector<Keyword> series_;
};

Value compile(const Args& args) {
  auto& model = args.self<Model>();
  model.before_change();
  if (args.has("metrics"))
    Execution::current().notice("`metrics` do not affect gradients, and are not computed");
  store_attribute(
      model, "optimizer",
      args["optimizer"].is_text() ? optimizer_named(args, args.text("optimizer")) : args["optimizer"]);
  store_attribute(model, "loss", args["loss"]);
  store_attribute(model, "loss_weights", args["loss_weights"]);
  return {};
}

// Inputs, targets, and the weights of the samples, which may be None.
struct Examples {
  Value x;
  Value y;
  Value weights;

  // From a tuple of two or three.
  static Examples from(const Value& parts) {
    Values items = parts.is_sequence() ? parts.items() : Values();
    if (items.size() != 2 && items.size() != 3)
      throw unsupported("data that is not `(x, y)` or `(x, y, sample_weight)`");
    items.resize(3);
    return {items[0], items[1], items[2]};
  }

  std::int64_t count() const {
    const Tensors tensors = keras::tensors_in(x);
    if (tensors.empty()) throw tensor::value_error("the data must be arrays, tensors or a dataset");
    return tensors[0].extent(0);
  }

  Examples rows(std::int64_t begin, std::int64_t end) const {
    const auto part = [&](const Value& leaf) {
      return leaf.is_tensor() ? Value(slice_along(to_tensor(leaf), 0, begin, end)) : leaf;
    };
    return {nest::map(x, part), nest::map(y, part), nest::map(weights, part)};
  }
};

// A class that `class_weight` does not list weighs 1.
Tensor weights_by_class(const Value& class_weight, const Examples& examples) {
  if (!examples.weights.is_none())
    throw tensor::value_error("You cannot specify `class_weight` and `sample_weight` at the same time.");
  const Tensor labels = keras::tensor_in(examples.y);
  if (!labels || labels.rank() == 0 || !class_weight.is(Kind::dict))
    throw tensor::value_error("`class_weight` must be a dict, and needs one array of targets");
  const bool one_hot = labels.rank() > 1 && labels.extent(-1) > 1;
  const tensor::Array classes =
      one_hot ? tensor::index_of_extreme(labels.array(), labels.rank() - 1, true) : labels.array();
  std::vector<double> weights = classes.to_doubles();
  for (double& weight : weights) {
    const Value listed = keras::member(class_weight, weight);
    weight = listed.is_number() ? listed.number() : 1;
  }
  const Shape shape(labels.shape().begin(), labels.shape().end() - (labels.rank() > 1 ? 1 : 0));
  return ops::constant(tensor::Array::from_doubles(DType::float32, shape, weights));
}

// Runs a compiled model over data, in training or not.
class Passes {
 public:
  enum class Purpose : std::uint8_t { training, evaluation };

  Passes(const Args& args, Purpose purpose)
      : args_(args), object_(args.self<Model>()), trains_(purpose == Purpose::training) {
    if (!stored_attribute(object_, "loss_weights").is_set())
      throw tensor::value_error("You must call `compile()` before using the model.");
  }

  // These give the mean loss.
  double batch(Examples examples) const {
    Execution::current().step();
    if (trains_ && args_.has("class_weight"))
      examples.weights = weights_by_class((args_["class_weight"]), examples);
    const Value losses = (stored_attribute(object_, "loss"));
    const Value shares = (stored_attribute(object_, "loss_weights"));
    return keras::run_batch(object_, examples.x,
                            keras::compiled_objective(object_, losses, shares, examples.y, examples.weights),
                            trains_ ? optimizer() : nullptr);
  }

  double epoch(const Examples& examples, std::int64_t most_steps) const {
    const std::int64_t batch_size = integer_or(args_, "batch_size", 32);
    if (batch_size < 1) throw bad_value(args_, "`batch_size` must be positive");
    double total = 0;
    std::int64_t seen = 0;
    for (std::int64_t step = 0; step < most_steps && seen < examples.count(); ++step) {
      const std::int64_t size = std::min(batch_size, examples.count() - seen);
      total += batch(examples.rows(seen, seen + size)) * static_cast<double>(size);
      seen += size;
    }
    return total / static_cast<double>(seen);
  }

  double epoch(const Value& dataset, std::int64_t most_steps) const {
    double total = 0;
    std::int64_t steps = 0;
    for (const Stream next = iterate(dataset); steps < most_steps; ++steps) {
      const Value element = next();
      if (!element.is_set()) break;
      total += batch(Examples::from(element));
    }
    return total / static_cast<double>(steps);
  }

 private:
  keras::Optimizer* optimizer() const {
    keras::Optimizer* compiled = optimizer_in(stored_attribute(object_, "optimizer"));
    if (compiled == nullptr) throw tensor::value_error("`compile` was given no optimizer");
    return compiled;
  }

  const Args& args_;
  Model& object_;
  bool trains_;
};

Examples examples_in(const Args& args) {
  const auto converted = [](const Value& data) {
    return nest::map(data,
                     [](const Value& leaf) { return leaf.is_tensor() ? Value(to_tensor(leaf)) : leaf; });
  };
  return {converted(args["x"]), converted(args["y"]), converted(args["sample_weight"])};
}

bool is_dataset(const Value& data) { return data.is(Kind::other); }

std::int64_t step_limit(const Args& args, const char* parameter) {
  return integer_or(args, parameter, INT64_MAX);
}

Value fit(const Args& args) {
  if (args.flag("callbacks")) args.require_default("callbacks");
  const double held_share = args.number("validation_split");
  if (!(held_share >= 0 && held_share < 1)) throw bad_value(args, "`validation_split` must lie in [0, 1)");
  const Value& data = args["x"];
  const Value& held_out = args["validation_data"];
  if (held_share > 0 && is_dataset(data)) throw bad_value(args, "`validation_split` needs arrays or tensors");
  Examples training = is_dataset(data) ? Examples() : examples_in(args);
  std::optional<Examples> validation;
  if (held_out.is_sequence()) {
    validation = Examples::from(held_out);
  } else if (held_out.is_none() && held_share > 0) {
    const auto kept = static_cast<std::int64_t>(static_cast<double>(training.count()) * (1 - held_share));
    validation = training.rows(kept, training.count());
    training = training.rows(0, kept);
  }
  const Passes trainer(args, Passes::Purpose::training);
  const Passes judge(args, Passes::Purpose::evaluation);
  const std::int64_t steps = step_limit(args, "steps_per_epoch");
  const std::int64_t validation_steps = step_limit(args, "validation_steps");
  Value result = make<History>();
  History& history = *result.as<History>();
  for (std::int64_t epoch = args.integer("initial_epoch"); epoch < args.integer("epochs"); ++epoch) {
    Execution::current().step();
    history.add("loss", is_dataset(data) ? trainer.epoch(data, steps) : trainer.epoch(training, steps));
    if (validation) {
      history.add("val_loss", judge.epoch(*validation, validation_steps));
    } else if (!held_out.is_none()) {
      history.add("val_loss", judge.epoch(held_out, validation_steps));
    }
  }
  return result;
}

Value reported_loss(const Args& args, double loss) {
  return args.flag("return_dict") ? make_dict({{"loss", loss}}) : Value(loss);
}

Value evaluate_model(const Args& args) {
  const Passes judge(args, Passes::Purpose::evaluation);
  const std::int64_t steps = step_limit(args, "steps");
  return reported_loss(
      args, is_dataset(args["x"]) ? judge.epoch(args["x"], steps) : judge.epoch(examples_in(args), steps));
}

Value predict(const Args& args) {
  const Value outputs = call(args[0], Arguments{{args[1]}, {{"training", false}}});
  return nest::map(outputs, [](const Value& leaf) {
    return leaf.is_tensor() ? Value(autodiff::to_host(leaf.tensor())) : leaf;
  });
}

}  // namespace

void add_keras_training(const Table& library) {
  library.add_class("keras.callbacks.History");
  library.add("keras.Model.compile",
              "self, optimizer='rmsprop', loss=None, loss_weights=None, metrics=None, weighted_metrics=None, "
              "run_eagerly=False, steps_per_execution=1, jit_compile='auto'",
              compile);
  library.add("keras.Model.fit",
              "self, x=None, y=None, batch_size=None, epochs=1, verbose='auto', callbacks=None, "
              "validation_split=0.0, validation_data=None, shuffle=True, class_weight=None, "
              "sample_weight=None, initial_epoch=0, steps_per_epoch=None, validation_steps=None",
              fit);
  library.add("keras.Model.evaluate",
              "self, x=None, y=None, batch_size=None, verbose='auto', sample_weight=None, steps=None, "
              "return_dict=False",
              evaluate_model);
  library.add("keras.Model.train_on_batch",
              "self, x, y=None, sample_weight=None, class_weight=None, return_dict=False",
              [](const Args& args) {
                return reported_loss(args, Passes(args, Passes::Purpose::training).batch(examples_in(args)));
              });
  library.add("keras.Model.test_on_batch", "self, x, y=None, sample_weight=None, return_dict=False",
              [](const Args& args) {
                return reported_loss(args,
                                     Passes(args, Passes::Purpose::evaluation).batch(examples_in(args)));
              });
  library.add("keras.Model.predict keras.Model.predict_on_batch", "self, x, batch_size=None, verbose='auto'",
              predict);
}

}  // namespace whygrad::dsl
