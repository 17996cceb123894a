#include <algorithm>

#include "engine/autodiff/boundary.hpp"
#include "engine/layers/synthetic.hpp"
#include "engine/layers/training.hpp"
#include "importers/dsl/functions/common.hpp"
#include "importers/dsl/keras/bridge.hpp"
#include "importers/dsl/keras/keras.hpp"
#include "importers/dsl/keras/optimizer_table.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"

namespace whygrad::dsl {
namespace {

using layers::Item;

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
  auto& model = args.self<LayerObject>();
  model.before_change();
  if (args.has("metrics"))
    Execution::current().notice("`metrics` do not affect gradients, and are not computed");
  model.attributes["optimizer"] =
      args["optimizer"].is_text() ? optimizer_named(args, args.text("optimizer")) : args["optimizer"];
  model.attributes["loss"] = args["loss"];
  model.attributes["loss_weights"] = args["loss_weights"];
  return {};
}

// A compiled model, and the data that one call gave it.
class Passes {
 public:
  explicit Passes(const Args& args)
      : object_(args.self<LayerObject>()), model_(dynamic_cast<layers::Model*>(&object_.layer)) {
    if (model_ == nullptr || !object_.attributes.contains("loss_weights"))
      throw tensor::value_error("You must call `compile()` before using the model.");
  }

  layers::Optimizer* optimizer() const {
    layers::Optimizer* compiled = optimizer_in(object_.attributes["optimizer"]);
    if (compiled == nullptr) throw tensor::value_error("`compile` was given no optimizer");
    return compiled;
  }

  double batch(const Item& x, const Item& y, layers::Optimizer* optimizer) const {
    Execution::current().step();
    const Item losses = to_item(object_.attributes["loss"]);
    const Item shares = to_item(object_.attributes["loss_weights"]);
    return layers::run_batch(*model_, x, layers::compiled_objective(*model_, losses, shares, y), optimizer);
  }

  // The mean loss over rows `begin` up to `end` of arrays.
  double epoch(const Item& x, const Item& y, std::int64_t begin, std::int64_t end, std::int64_t batch_size,
               layers::Optimizer* optimizer) const {
    double total = 0;
    for (std::int64_t first = begin; first < end; first += batch_size) {
      const std::int64_t last = std::min(first + batch_size, end);
      const auto rows = [&](const Item& leaf) {
        return leaf.tensor ? Item(slice_along(leaf.tensor, 0, first, last)) : leaf;
      };
      const Item inputs = layers::map_leaves(x, rows);
      total += batch(inputs, layers::map_leaves(y, rows), optimizer) * static_cast<double>(last - first);
    }
    return total / static_cast<double>(end - begin);
  }

  // The same over a dataset of pairs.
  double epoch(const Value& dataset, std::int64_t most_steps, layers::Optimizer* optimizer) const {
    double total = 0;
    std::int64_t steps = 0;
    for (const Stream next = iterate(dataset); steps < most_steps; ++steps) {
      const Value element = next();
      if (!element.is_set()) break;
      const Item pair = to_item(element);
      if (pair.items.size() != 2) throw unsupported("`fit` on a dataset whose elements are not pairs");
      total += batch(pair.items[0], pair.items[1], optimizer);
    }
    return total / static_cast<double>(steps);
  }

 private:
  LayerObject& object_;
  layers::Model* model_;
};

std::int64_t rows_in(const Item& x) {
  const Tensors tensors = layers::tensors_in(x);
  if (tensors.empty()) throw tensor::value_error("the data must be arrays, tensors or a dataset");
  return tensors[0].extent(0);
}

double run_epoch(const Args& args, const Value& x, const Value& y, layers::Optimizer* optimizer,
                 std::pair<double, double> part = {0, 1}) {
  const std::int64_t batch_size = integer_or(args, "batch_size", 32);
  if (batch_size < 1) throw bad_value(args, "`batch_size` must be positive");
  const std::int64_t most_steps =
      optimizer != nullptr ? integer_or(args, "steps_per_epoch", INT32_MAX) : INT32_MAX;
  if (x.is(Kind::other)) return Passes(args).epoch(x, most_steps, optimizer);
  const Item inputs = to_item(x);
  const auto rows = static_cast<double>(rows_in(inputs));
  const auto end = static_cast<std::int64_t>(
      std::min(rows * part.second, static_cast<double>(most_steps) * static_cast<double>(batch_size)));
  return Passes(args).epoch(inputs, to_item(y), static_cast<std::int64_t>(rows * part.first), end, batch_size,
                            optimizer);
}

Value fit(const Args& args) {
  for (const char* parameter : {"class_weight", "sample_weight"}) args.require_default(parameter);
  if (args.flag("callbacks")) args.require_default("callbacks");
  const double training_share = 1 - args.number("validation_split");
  if (!(training_share > 0 && training_share <= 1))
    throw bad_value(args, "`validation_split` must lie in [0, 1)");
  Value result = make<History>();
  History& history = *result.as<History>();
  for (std::int64_t epoch = args.integer("initial_epoch"); epoch < args.integer("epochs"); ++epoch) {
    Execution::current().step();
    history.add("loss", run_epoch(args, args["x"], args["y"], Passes(args).optimizer(), {0, training_share}));
    const Value& held_out = args["validation_data"];
    if (held_out.is_sequence()) {
      history.add("val_loss", run_epoch(args, item(held_out, 0), item(held_out, 1), nullptr));
    } else if (!held_out.is_none()) {
      history.add("val_loss", run_epoch(args, held_out, {}, nullptr));
    } else if (training_share < 1) {
      history.add("val_loss", run_epoch(args, args["x"], args["y"], nullptr, {training_share, 1}));
    }
  }
  return result;
}

Value predict(const Args& args) {
  const Item outputs = args.self<LayerObject>().layer({to_item(args[1]), Item(false).named("training")});
  return from_item(layers::map_leaves(
      outputs, [](const Item& leaf) { return leaf.tensor ? Item(autodiff::to_host(leaf.tensor)) : leaf; }));
}

}  // namespace

void add_keras_training(Library& library) {
  library.add_class("keras.callbacks.History");
  library.add("keras.Model.compile",
              "self, optimizer='rmsprop', loss=None, loss_weights=None, metrics=None, weighted_metrics=None, "
              "run_eagerly=False, steps_per_execution=1, jit_compile='auto'",
              compile);
  library.add("keras.Model.fit",
              "self, x=None, y=None, batch_size=None, epochs=1, verbose='auto', callbacks=None, "
              "validation_split=0.0, validation_data=None, shuffle=True, class_weight=None, "
              "sample_weight=None, initial_epoch=0, steps_per_epoch=None",
              fit);
  library.add("keras.Model.evaluate", "self, x=None, y=None, batch_size=None, verbose='auto'",
              [](const Args& args) { return Value(run_epoch(args, args[1], args[2], nullptr)); });
  library.add("keras.Model.train_on_batch", "self, x, y=None", [](const Args& args) {
    const Passes passes(args);
    const Item inputs = to_item(args[1]);
    return Value(passes.batch(inputs, to_item(args[2]), passes.optimizer()));
  });
  library.add("keras.Model.predict keras.Model.predict_on_batch", "self, x, batch_size=None, verbose='auto'",
              predict);
  library.add(examine_model_function, "model, guessed_shapes", [](const Args& args) {
    const autodiff::CallGuard unnamed(trace::Symbol::empty);
    auto* model = dynamic_cast<layers::Model*>(&args.self<LayerObject>().layer);
    if (model == nullptr) throw args.wrong_type(0, "a model");
    if (args.flag(1))
      Execution::current().notice("unknown dimensions of the input were guessed; `--input-shape` sets them");
    layers::differentiate_on_synthetic_data(*model);
    return Value();
  });
}

}  // namespace whygrad::dsl
