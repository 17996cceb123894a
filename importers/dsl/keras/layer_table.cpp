#include "engine/autodiff/boundary.hpp"
#include "engine/layers/catalog.hpp"
#include "engine/ops/conversion.hpp"
#include "importers/dsl/keras/bridge.hpp"
#include "importers/dsl/keras/keras.hpp"
#include "importers/dsl/runtime/convert.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/protocol.hpp"

namespace whygrad::dsl {
namespace {

using layers::Item;
using layers::Layer;

Layer& own_layer(const Args& args) { return args.self<LayerObject>().layer; }

template <typename Class = layers::Model>
Class& own_model(const Args& args) {
  auto* model = dynamic_cast<Class*>(&own_layer(args));
  if (model == nullptr) throw args.wrong_type(0, "a model");
  return *model;
}

layers::Sequential& sequential_to_change(const Args& args) {
  auto& model = own_model<layers::Sequential>(args);
  args[0].object()->before_change();
  return model;
}

Value weight_list(const std::vector<layers::Weight*>& weights) {
  Values values;
  for (layers::Weight* weight : weights) values.push_back(weight_value(*weight));
  return Value(std::move(values));
}

Value frozen_weights(const Args& args) {
  std::vector<layers::Weight*> weights = own_layer(args).weights();
  if (own_layer(args).trainable())
    std::erase_if(weights, [](const layers::Weight* weight) { return weight->trainable; });
  return weight_list(weights);
}

Value get_weights(const Args& args) {
  Values arrays;
  for (const layers::Weight* weight : own_layer(args).weights())
    arrays.emplace_back(autodiff::to_host(weight->variable.value()));
  return Value(std::move(arrays));
}

Value set_weights(const Args& args) {
  const std::vector<layers::Weight*> weights = own_layer(args).weights();
  const Values given = collect(args[1]);
  if (given.size() != weights.size())
    throw error("ValueError", "layer `{}` has {} weights, but `set_weights` got {}", own_layer(args).name(),
                weights.size(), given.size());
  for (std::size_t index = 0; index < given.size(); ++index) {
    const autodiff::Variable& variable = weights[index]->variable;
    variable.assign(ops::cast(to_tensor(given[index], variable.dtype()), variable.dtype()));
  }
  return {};
}

Value shapes_of(const Item& placeholders) {
  Values shapes;
  for (const Item& leaf : layers::leaves(placeholders)) shapes.push_back(attribute(from_item(leaf), "shape"));
  return shapes.size() == 1 ? shapes[0] : Value(std::move(shapes));
}

Value layer_list(const Args& args) {
  Values values;
  for (Layer* layer : own_model(args).layers()) values.push_back(layer_value(*layer));
  return Value(std::move(values));
}

Value get_layer(const Args& args) {
  if (args.has("index")) return item(layer_list(args), args["index"]);
  std::vector<std::string> names;
  for (Layer* layer : own_model(args).layers()) {
    if (layer->name() == args.text("name")) return layer_value(*layer);
    names.push_back(layer->name());
  }
  throw Error("ValueError", fmt::format("No such layer: {}", args.text("name")),
              suggestion(args.text("name"), names));
}

void add_layer_members(const Table& library) {
  const Table layer(library, "keras.Layer");
  layer.property("weights variables",
                 [](const Args& args) { return weight_list(own_layer(args).weights()); });
  layer.property("trainable_weights trainable_variables",
                 [](const Args& args) { return weight_list(own_layer(args).trainable_weights()); });
  layer.property("non_trainable_weights non_trainable_variables", frozen_weights);
  layer.property("losses", [](const Args& args) { return Value(own_layer(args).losses()); });
  layer.property("built", [](const Args& args) { return Value(own_layer(args).built()); });
  layer.property("input", [](const Args& args) { return from_item(own_layer(args).input()); });
  layer.property("output", [](const Args& args) { return from_item(own_layer(args).output()); });
  library.add("keras.Layer.get_weights", "self", get_weights);
  library.add("keras.Layer.set_weights", "self, weights", set_weights);
  library.add("keras.Layer.count_params", "self",
              [](const Args& args) { return Value(layers::count_elements(own_layer(args).weights())); });
  library.add("keras.Layer.build", "self, input_shape", [](const Args& args) {
    own_layer(args).build_for(args.integers(1));
    return Value();
  });
  library.add("keras.Layer.reset_state keras.Layer.reset_states", "self", [](const Args& args) {
    own_layer(args).reset_states();
    return Value();
  });
  library.add("keras.Layer.get_initial_state", "self, batch_size", [](const Args& args) {
    return Value(layers::initial_states(own_layer(args), args.integer(1)));
  });
  library.add("keras.layers.Normalization.adapt", "self, data", [](const Args& args) {
    if (own_layer(args).type() != "Normalization") throw args.wrong_type(0, "a Normalization layer");
    layers::adapt(own_layer(args), args.tensor(1));
    return Value();
  });
}

void add_model_members(const Table& library) {
  library.property("keras.Model.layers", layer_list);
  library.property("keras.Model.inputs", [](const Args& args) {
    return from_item(Item::list(layers::leaves(own_layer(args).input())));
  });
  library.property("keras.Model.outputs", [](const Args& args) {
    return from_item(Item::list(layers::leaves(own_layer(args).output())));
  });
  library.property("keras.Model.input_shape",
                   [](const Args& args) { return shapes_of(own_layer(args).input()); });
  library.property("keras.Model.output_shape",
                   [](const Args& args) { return shapes_of(own_layer(args).output()); });
  library.add("keras.models.clone_model", "model",
              [](const Args& args) { return layer_value(*layers::clone(own_model(args))); });
  library.add("keras.Model.get_layer", "self, name=None, index=None", get_layer);
  library.add("keras.Model.summary", "self, *args, **kwargs", [](const Args& args) {
    Execution::current().print(own_model(args).summary());
    return Value();
  });
  library.add("keras.layers.Sequential.add", "self, layer, rebuild=True", [](const Args& args) {
    sequential_to_change(args).add(to_item(args[1]));
    return Value();
  });
  library.add("keras.layers.Sequential.pop", "self",
              [](const Args& args) { return layer_value(*sequential_to_change(args).pop()); });
}

// `layers.add([a, b])`
void add_merge_functions(const Table& library) {
  for (const char* type :
       {"Add", "Subtract", "Multiply", "Average", "Maximum", "Minimum", "Concatenate", "Dot"}) {
    library.add(
        "keras.layers." + layers::snake_case(type), "inputs, *args, **kwargs", [type](const Args& args) {
          return from_item((*layers::make_layer(type, to_items(collected(args))))({to_item(args[0])}));
        });
  }
}

}  // namespace

void add_keras_layers(const Table& library) {
  library.add_class("keras.KerasTensor");
  library.add_class("keras.Variable", "tf.Variable");
  library.add_class("keras.Layer");
  library.add_class("keras.Model", "keras.Layer");
  const layers::Catalog& catalog = layers::Catalog::standard();
  for (const layers::LayerClass& known : catalog.classes()) {
    const std::string path = known.name == "Functional" ? "keras.Model" : "keras.layers." + known.name;
    library.add_class(path, known.name == "Sequential" ? "keras.Model" : "keras.Layer");
    library.add(path, any_arguments, [&known](const Args& args) {
      return layer_value(*known.construct(to_items(collected(args))));
    });
  }
  for (const auto& [alias, name] : catalog.aliases())
    library.alias("keras.layers." + alias, "keras.layers." + name);
  library.add("keras.Input keras.layers.Input", any_arguments, [](const Args& args) {
    return from_item(layers::make_layer("InputLayer", to_items(collected(args)))->output());
  });
  library.alias("keras.layers.Layer", "keras.Layer");
  library.alias("keras.models.Model", "keras.Model");
  library.alias("keras.Sequential", "keras.layers.Sequential");
  library.alias("keras.models.Sequential", "keras.layers.Sequential");
  add_layer_members(library);
  add_model_members(library);
  add_merge_functions(library);
}

void add_keras(const Table& library) {
  for (const auto add : {add_keras_layers, add_keras_functions, add_keras_ops, add_keras_backend,
                         add_keras_random, add_keras_optimizers, add_keras_training, add_keras_metrics})
    add(library);
}

}  // namespace whygrad::dsl
