// `keras.Layer` and `keras.layers`, as a program reaches them.
#include <algorithm>

#include "engine/autodiff/backstage.hpp"
#include "engine/autodiff/boundary.hpp"
#include "importers/dsl/keras/core/catalog.hpp"
#include "importers/dsl/keras/core/graph.hpp"
#include "importers/dsl/keras/core/input_spec.hpp"
#include "importers/dsl/keras/keras.hpp"
#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/tensorflow/graphs/graphs.hpp"

namespace whygrad::dsl::keras {
namespace {

constexpr const char* method_arguments = "self, *args, **kwargs";

Layer& own_layer(const Args& args) {
  args.self<Layer>().require_initialized();
  return args.self<Layer>();
}

Value allocate_layer(const Library::Entry& native_class, const Arguments& given) {
  return make<Layer>(native_class.path, given);
}

Value list_of(const Weights& weights) { return Value(values_of(weights)); }

Value without_trainable(Layer& layer, Weights weights) {
  if (layer.trainable()) std::erase_if(weights, [](const Ref<Weight>& weight) { return weight->trainable; });
  return list_of(weights);
}

Value get_weights(const Args& args) {
  Values arrays;
  for (const Ref<Weight>& weight : own_layer(args).weights())
    arrays.emplace_back(autodiff::to_host(weight->variable.value()));
  return Value(std::move(arrays));
}

Value set_weights(const Args& args) {
  const Weights weights = own_layer(args).weights();
  const Values given = collect(args[1]);
  if (given.size() != weights.size())
    throw error("ValueError", "layer `{}` has {} weights, but `set_weights` got {}", own_layer(args).name(),
                weights.size(), given.size());
  for (std::size_t index = 0; index < given.size(); ++index)
    weights[index]->variable.assign(as_tensor(given[index], weights[index]->variable.dtype()));
  return {};
}

// Up to Keras 2 the name came first.
void reject_leading_name(const Values& positional) {
  if (positional.size() < 2 || !positional[1].is_text()) return;
  throw error("ValueError", "`name` must be passed as a keyword argument. Received: add_weight('{}', ...).",
              positional[1].text());
}

Value add_layer_weight(const Args& method, const char* parameters) {
  Arguments given = collected(method);
  given.positional.insert(given.positional.begin(), method[0]);
  reject_leading_name(given.positional);
  const Signature& signature = parsed(parameters);
  const Args args(method.function(), signature, method.convention(),
                  signature.match(method.function(), given));
  args.require_default("overwrite_with_gradient");
  Layer& layer = own_layer(args);
  const autodiff::CallGuard unnamed(trace::Symbol::empty);
  const Ref<Weight> weight = layer.add_weight(
      args.flag("name") ? args.text("name") : Backend::current().unique_name("variable"),
      args.has("shape") ? args.integers("shape") : Shape(),
      args.has("dtype") ? args.dtype("dtype") : layer.policy().weights,
      {args["initializer"], args["regularizer"], args["constraint"]}, args.flag("trainable"));
  weight->autocast = args.flag("autocast");
  return weight;
}

// Keras's own `call`, which `super().call` reaches.
Value call_natively(const Args& args) {
  Layer& layer = own_layer(args);
  if (layer.builtin() == nullptr) {
    throw error("NotImplementedError", "{} {} does not have a `call` method implemented.",
                is_instance(args[0], "keras.Model") ? "Model" : "Layer", layer.type());
  }
  const autodiff::CallGuard unnamed(trace::Symbol::empty);
  return layer.builtin()->run(collected(args));
}

// The answer comes from a trial call, which must not be the one that builds the layer.
Value output_shape_for(const Args& args) {
  Layer& layer = own_layer(args);
  if (layer.builtin() == nullptr) {
    throw error("NotImplementedError", "Layer {} does not have a `compute_output_shape` method implemented.",
                layer.type());
  }
  const Arguments given = collected(args);
  Arguments inputs{given.positional};
  for (const Keyword& keyword : given.keywords) inputs.positional.push_back(keyword.value);
  for (Value& input : inputs.positional) {
    input = map_shapes(
        input, [&](const Shape& shape) { return make<KerasTensor>(nullptr, shape, layer.policy().compute); });
  }
  const bool stateless = layer.builtin()->building() != Builtin::Building::by_shape;
  if (layer.has_program_class() || (!layer.built && !stateless))
    throw unsupported("`compute_output_shape` of a built-in layer that is derived from, or not built yet");
  return nest::map(outputs_by_trials(layer, inputs), [](const Value& leaf) {
    return leaf.as<KerasTensor>() != nullptr ? attribute(leaf, "shape") : leaf;
  });
}

void add_state_members(const Table& layer) {
  layer.property("weights", [](const Args& args) { return list_of(own_layer(args).weights()); });
  layer.property("variables", [](const Args& args) { return list_of(own_layer(args).variables()); });
  layer.property("trainable_weights trainable_variables",
                 [](const Args& args) { return list_of(own_layer(args).trainable_weights()); });
  layer.property("non_trainable_weights", [](const Args& args) {
    return without_trainable(own_layer(args), own_layer(args).weights());
  });
  layer.property("non_trainable_variables", [](const Args& args) {
    return without_trainable(own_layer(args), own_layer(args).variables());
  });
  layer.property("losses", [](const Args& args) { return Value(own_layer(args).losses()); });
  layer.property("metrics", [](const Args& args) { return Value(own_layer(args).metrics()); });
  layer.add(
      "add_weight", method_arguments, add_layer_weight,
      "self, shape=None, initializer=None, dtype=None, *, trainable=True, autocast=True, regularizer=None, "
      "constraint=None, aggregation='none', overwrite_with_gradient=False, name=None");
  layer.add("add_variable", method_arguments, add_layer_weight,
            "self, shape, initializer, dtype=None, trainable=True, autocast=True, regularizer=None, "
            "constraint=None, name=None, *, overwrite_with_gradient=False");
  layer.add("add_loss", "self, loss", [](const Args& args) {
    own_layer(args).add_loss(args[1]);
    return Value();
  });
  layer.add("add_metric", method_arguments, [](const Args&) -> Value {
    throw Error("NotImplementedError", "Layer `add_metric()` method is deprecated.",
                "make a metric in `__init__`, and call its `update_state`");
  });
  layer.add("get_weights", "self", get_weights);
  layer.add("set_weights", "self, weights", set_weights);
  layer.add("count_params", "self", [](const Args& args) {
    if (!own_layer(args).built)
      throw own_layer(args).error("You tried to call `count_params`, but the layer isn't built.");
    return Value(count_elements(own_layer(args).weights()));
  });
}

void add_calling_members(const Table& layer) {
  layer.add("__init__", method_arguments, [](const Args& args) {
    args.self<Layer>().initialize(layer_settings(type_name(args[0]), "", collected(args)));
    return Value();
  });
  layer.add("call", method_arguments, call_natively);
  layer.add("build", method_arguments, [](const Args& args) {
    own_layer(args).build_natively(collected(args));
    return Value();
  });
  layer.add("compute_mask", "self, inputs, previous_mask=None, mask=None", [](const Args& args) {
    const Value& mask = args.has("mask") ? args["mask"] : args["previous_mask"];
    Builtin* builtin = own_layer(args).builtin();
    return builtin != nullptr ? builtin->compute_mask(args[1], mask) : mask;
  });
  layer.add("compute_output_shape", method_arguments, output_shape_for);
  layer.property("input", [](const Args& args) { return own_layer(args).input(); });
  layer.property("output", [](const Args& args) { return own_layer(args).output(); });
  layer.add("reset_state reset_states", "self", [](const Args& args) {
    for (const Ref<Layer>& part : own_layer(args).flattened()) {
      if (part->builtin() != nullptr) part->builtin()->reset_states();
    }
    return Value();
  });
}

void add_builtin_classes(const Table& library) {
  const Catalog& catalog = Catalog::standard();
  for (const LayerClass& known : catalog.classes()) {
    library.add(known.path + ".__init__", method_arguments, [&known](const Args& args) {
      known.initialize(args.self<Layer>(), collected(args));
      return Value();
    });
    if (known.name == "Functional" || known.name == "Sequential") continue;  // see models/
    library.add_class(known.path, "keras.Layer");
    library.derivable(known.path, allocate_layer);
  }
  for (const auto& [alias, name] : catalog.aliases())
    library.alias("keras.layers." + alias, "keras.layers." + name);
  add_convolution_methods(library);
  add_recurrent_methods(library);
  library.add("keras.layers.Normalization.adapt", "self, data", [](const Args& args) {
    adapt(own_layer(args), args[1]);
    return Value();
  });
  // `layers.add([a, b])`
  for (const char* type :
       {"Add", "Subtract", "Multiply", "Average", "Maximum", "Minimum", "Concatenate", "Dot"}) {
    library.add("keras.layers." + snake_case(type), "inputs, *args, **kwargs",
                [type](const Args& args) { return make_layer(type, collected(args))->call({{args[0]}}); });
  }
}

}  // namespace

void add_keras_layers(const Table& library) {
  library.add_class("keras.KerasTensor");
  library.add_class("keras.Layer");
  library.derivable("keras.Layer", allocate_layer);
  library.alias("keras.layers.Layer", "keras.Layer");
  const Table layer(library, "keras.Layer");
  add_state_members(layer);
  add_calling_members(layer);
  add_builtin_classes(library);
  add_weight_class(library);
  add_tracked_containers(library);
  add_input_spec(library);
  drop_at_graph_boundaries([](const Tensor& x) {
    const Backend& backend = Backend::current();
    return backend.masks.find(x) || backend.logits.find(x);
  });
  library.property("types.EagerTensor._keras_mask", [](const Args& args) -> Value {
    if (Tensor mask = Backend::current().masks.find(args.tensor(0))) return mask;
    throw Error("AttributeError", "'EagerTensor' object has no attribute '_keras_mask'");
  });
}

}  // namespace whygrad::dsl::keras
