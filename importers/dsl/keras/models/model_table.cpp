// `keras.Model`, as a program reaches it. Training has its own tables.
#include <algorithm>

#include "importers/dsl/keras/core/catalog.hpp"
#include "importers/dsl/keras/keras.hpp"
#include "importers/dsl/keras/models/models.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/protocol.hpp"

namespace whygrad::dsl::keras {
namespace {

bool names_graph(const Arguments& arguments) {
  const auto has = [&](const char* name) {
    return std::any_of(arguments.keywords.begin(), arguments.keywords.end(),
                       [&](const Keyword& keyword) { return keyword.name == name; });
  };
  const std::size_t count = arguments.positional.size();
  return count == 2 || (count == 1 && has("outputs")) || (has("inputs") && has("outputs"));
}

Value allocate_model(const Library::Entry& native_class, const Arguments& given) {
  const bool functional = native_class.path == "keras.Model" && names_graph(given) &&
                          !placeholders_in(Value(leaves_of(given))).empty();
  return make<Model>(functional ? Catalog::standard().find("Functional")->path : native_class.path, given);
}

Value initialize_model(const Args& args) {
  const Arguments arguments = collected(args);
  if (names_graph(arguments)) {
    Catalog::standard().find("Functional")->initialize(args.self<Model>(), arguments);
  } else {
    args.self<Model>().initialize(layer_settings(type_name(args[0]), "", arguments));
  }
  return {};
}

Value get_layer(const Args& args) {
  const Layers layers = args.self<Model>().layers();
  if (args.has("index") == args.has("name"))
    throw Error("ValueError", "Provide either a layer name or layer index at `get_layer`.");
  if (args.has("index")) {
    if (args.integer("index") < std::ssize(layers)) return item(Value(values_of(layers)), args["index"]);
    throw error("ValueError", "Was asked to retrieve layer at index {} but model only has {} layers.",
                args.integer("index"), layers.size());
  }
  std::vector<std::string> names;
  for (const Ref<Layer>& layer : layers) {
    if (layer->name() == args.text("name")) return layer;
    names.push_back(layer->name());
  }
  throw Error("ValueError", fmt::format("No such layer: {}", args.text("name")),
              suggestion(args.text("name"), names));
}

Value print_summary(const Args& args) {
  const std::string text = args.self<Model>().summary();
  if (args.has("print_fn")) {
    call(args["print_fn"], {text});
  } else {
    Execution::current().print(text);
  }
  return {};
}

}  // namespace

void add_keras_models(const Table& library) {
  library.add_class("keras.Model", "keras.Layer");
  library.derivable("keras.Model", allocate_model);
  for (const char* path : {"keras.models.Functional", "keras.layers.Sequential"}) {
    library.add_class(path, "keras.Model");
    library.derivable(path, allocate_model);
  }
  library.alias("keras.models.Model", "keras.Model");
  library.alias("keras.Sequential", "keras.layers.Sequential");
  library.alias("keras.models.Sequential", "keras.layers.Sequential");
  library.add("keras.Input keras.layers.Input", any_arguments,
              [](const Args& args) { return make_layer("InputLayer", collected(args))->output(); });
  library.add("keras.models.clone_model", "model",
              [](const Args& args) -> Value { return clone(args.object<Model>(0)); });

  const Table model(library, "keras.Model");
  model.add("__init__", "self, *args, **kwargs", initialize_model);
  model.property("layers", [](const Args& args) { return Value(values_of(args.self<Model>().layers())); });
  model.add("get_layer", "self, name=None, index=None", get_layer);
  model.add(
      "summary",
      "self, line_length=None, positions=None, print_fn=None, expand_nested=False, show_trainable=False, "
      "layer_range=None",
      print_summary);
  library.add("keras.models.Functional.add_loss", "self, loss", [](const Args&) -> Value {
    throw Error("NotImplementedError", "a functional model has no `add_loss` in Keras 3",
                "call `self.add_loss` in the `call` of a layer");
  });
  add_sequential_methods(library);
}

}  // namespace whygrad::dsl::keras
