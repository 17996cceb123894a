#include "importers/keras/spelling.hpp"

#include <fmt/core.h>

#include "importers/dsl/keras/callables/functions.hpp"

namespace whygrad::keras {
namespace {

using Keys = std::vector<std::string>;

// Empty for a layer or an op.
Keys config_keys(const std::string& type) {
  if (type == "Sequential") return {"name", "trainable", "dtype", "layers", "build_input_shape"};
  if (type == "Functional" || type == "Model")
    return {"name", "trainable", "dtype", "layers", "input_layers", "output_layers"};
  if (type == "InputLayer") return {"name", "dtype", "batch_shape", "batch_input_shape", "sparse", "ragged"};
  if (type == "__keras_tensor__") return {"shape", "dtype", "keras_history"};
  if (type.ends_with("Policy")) return {"name"};
  for (const dsl::keras::Family* family :
       {&dsl::keras::initializers(), &dsl::keras::regularizers(), &dsl::keras::constraints()}) {
    for (const dsl::keras::FunctionClass& known : family->classes) {
      if (known.name == type) return dsl::keras::parameter_names(known.signature);
    }
  }
  return {};
}

void check_serialized(const json::Value& object) {
  const json::Value* type = object.find("class_name");
  const json::Value* config = object.find("config");
  if (type == nullptr && config == nullptr) return;
  object.refuse_misspelt_keys({"module", "class_name", "config", "registered_name", "name",
                               "shared_object_id", "inbound_nodes", "build_config"},
                              "this object");
  if (type != nullptr && config != nullptr)
    config->refuse_misspelt_keys(config_keys(type->string), fmt::format("`{}`", type->string));
}

}  // namespace

void check_spelling(const json::Value& document) {
  std::vector<const json::Value*> pending{&document};
  while (!pending.empty()) {
    const json::Value& value = *pending.back();
    pending.pop_back();
    check_serialized(value);
    if (value.find("args") != nullptr || value.find("kwargs") != nullptr)
      value.refuse_misspelt_keys({"args", "kwargs"}, "this call");
    for (auto item = value.items.rbegin(); item != value.items.rend(); ++item) pending.push_back(&*item);
  }
}

}  // namespace whygrad::keras
