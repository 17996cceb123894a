#include "importers/dsl/keras/core/serialization.hpp"

#include <algorithm>

#include "importers/dsl/keras/core/call_spec.hpp"
#include "importers/dsl/keras/core/catalog.hpp"
#include "importers/dsl/keras/keras.hpp"
#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/closure.hpp"
#include "importers/dsl/runtime/dict.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/library_object.hpp"
#include "importers/dsl/runtime/protocol.hpp"

namespace whygrad::dsl::keras {
namespace {

bool is_plain_setting(const Value& value) { return value.is_none() || value.is_number() || value.is_text(); }

// Empty unless `register_keras_serializable` has been given it.
std::string registered_name(const Value& object) {
  for (const auto& [name, known] : Backend::current().registered) {
    if (identical(known, object)) return name;
  }
  return {};
}

Value described(const Value& module, const std::string& class_name, const Value& config,
                const Value& registered) {
  return make_dict(
      {{"module", module}, {"class_name", class_name}, {"config", config}, {"registered_name", registered}});
}

Value find_custom(const Value& name, const Value& custom_objects) {
  if (!name.is_text()) return Value::unset();
  if (Value given = member(custom_objects, name); !given.is_none()) return given;
  const auto found = Backend::current().registered.find(name.text());
  return found != Backend::current().registered.end() ? found->second : Value::unset();
}

// What the program gave its class's `__init__`, which Keras keeps if it is all numbers and strings.
std::vector<Keyword> constructor_settings(Layer& layer) {
  const Value method = attribute(Value(&layer), "__init__");
  const Signature* signature = signature_of(method);
  if (!overrides(layer, "__init__") || signature == nullptr) return layer.constructor_arguments().keywords;
  const Values values = signature->match(layer.type(), layer.constructor_arguments());
  std::vector<Keyword> settings;
  for (std::size_t index = 0; index < values.size(); ++index) {
    const Signature::Parameter& parameter = signature->parameters[index];
    if (parameter.passing == Signature::Passing::double_star) {
      for (const Keyword& keyword : entries_of(values[index])) settings.push_back(keyword);
    } else if (parameter.passing != Signature::Passing::star || truth(values[index])) {
      settings.push_back({parameter.name, values[index].is_set()
                                              ? values[index]
                                              : declared_default(method, *signature, index)});
    }
  }
  const Values leaves = leaves_of({{}, settings});
  if (std::all_of(leaves.begin(), leaves.end(), is_plain_setting)) return settings;
  throw error(
      "NotImplementedError",
      "Object {} was created by passing non-serializable argument values in `__init__()`, and therefore "
      "the object must override `get_config()` in order to be serializable.",
      layer.type());
}

bool takes_name(Layer& layer) {
  const Value method = attribute(Value(&layer), "__init__");
  const Signature* signature = signature_of(method);
  return !overrides(layer, "__init__") || signature == nullptr || signature->takes_keyword("name");
}

std::vector<Keyword> builtin_settings(Layer& layer) {
  std::vector<Keyword> settings;
  for (const Keyword& setting : layer.builtin()->config().keywords()) {
    const std::string& name = setting.name;
    if (name == "name" || name == "trainable" || name == "dtype" || name == "autocast" ||
        name == "input_shape" || name == "weights" ||
        (setting.value.is_none() && (name == "input_dim" || name == "activity_regularizer")))
      continue;
    const Value resolved = stored_attribute(layer, name);
    settings.push_back({name, resolved.is_set() ? resolved : setting.value});
  }
  return settings;
}

Value layer_config(const Args& args) {
  Layer& layer = args.self<Layer>();
  layer.require_initialized();
  if (layer.builtin() != nullptr && !layer.builtin()->locks())
    throw unsupported("`get_config` of a functional or Sequential model");
  Value config = make_dict({{"name", layer.name()}});
  if (layer.builtin() == nullptr && !overrides(layer, "get_config")) {
    dict_of(config).update(make_dict(constructor_settings(layer)));
    dict_of(config).put("name", layer.name());
    if (!takes_name(layer)) dict_of(config).take("name");
  }
  dict_of(config).put("trainable", layer.trainable());
  dict_of(config).put("dtype", serialize(make<PolicyObject>(layer.policy())));
  if (!layer.activity_regularizer.is_none())
    dict_of(config).put("activity_regularizer", serialize(layer.activity_regularizer));
  if (layer.builtin() != nullptr) dict_of(config).update(serialize(make_dict(builtin_settings(layer))));
  return config;
}

// Keras's own classes deserialize the layers and functions among their settings.
Value layer_from_config(const Args& args) {
  std::vector<Keyword> settings = entries_of(args["config"]);
  for (Keyword& setting : settings) {
    const std::string& name = setting.name;
    const bool holds_objects = name.ends_with("layer") || name == "cell" || name == "function";
    if (holds_objects && args[0].as<LibraryObject>() != nullptr)
      setting.value = deserialize(setting.value, args["custom_objects"]);
  }
  return call(args[0], Arguments{{}, std::move(settings)});
}

Value register_serializable(const Args& args) {
  return function_of_one("register_keras_serializable", "arg",
                         [package = args.text("package"), name = args["name"]](const Value& object) {
                           const std::string own = name.is_none() ? name_of_function(object) : str(name);
                           Backend::current().registered[package + ">" + own] = object;
                           return object;
                         });
}

}  // namespace

Value serialize(const Value& value) {
  if (is_plain_setting(value)) return value;
  if (nest::is_nested(value)) return nest::map(value, serialize);
  const DepthGuard depth;
  if (const auto* policy = value.as<PolicyObject>())
    return described("keras", "DTypePolicy", make_dict({{"name", policy->policy.name()}}), {});
  const auto* native = value.as<LibraryObject>();
  if (native != nullptr && native->entry.path.starts_with("keras.activations."))
    return name_of_function(value);
  if (value.is_tensor() || is_class(value)) return value;
  const Value method = find_attribute(value, "get_config");
  const std::string registered = registered_name(method.is_set() ? type_of(value) : value);
  if (!method.is_set()) {
    const std::string name = registered.empty() ? name_of_function(value) : registered;
    return described("builtins", "function", name, "function");
  }
  const Value config = call(method, {});
  if (value.object()->has_program_class())
    return described({}, type_name(value), config, registered.empty() ? type_name(value) : registered);
  const std::string_view path = class_path(value);
  return described(std::string(path.substr(0, path.rfind('.'))), type_name(value), config, {});
}

Value deserialize_registered(const Value& given) {
  if (given.is_text()) return find_custom(given, {});
  const Value name =
      member(given, equals(member(given, "class_name"), "function") ? "config" : "registered_name");
  return find_custom(name, {}).is_set() ? deserialize(given) : Value::unset();
}

Value deserialize(const Value& value, const Value& custom_objects) {
  const DepthGuard depth;
  const Value class_name = member(value, "class_name");
  if (!class_name.is_text()) {
    if (!value.is_sequence()) return value;
    Values items = value.items();
    for (Value& held : items) held = deserialize(held, custom_objects);
    return Value(std::move(items));
  }
  const Value config = member(value, "config");
  const bool is_function = class_name.text() == "function";
  Value type = find_custom(is_function ? config : member(value, "registered_name"), custom_objects);
  if (is_function && type.is_set()) return type;
  if (!type.is_set()) type = find_custom(class_name, custom_objects);
  const std::string path = str(member(value, "module")) + "." + class_name.text();
  if (!type.is_set() && path.starts_with("keras.") && standard_library().find(path) != nullptr)
    type = library_value(path);
  if (!type.is_set()) {
    throw error("TypeError",
                "Could not locate {} '{}'. Make sure custom classes and functions are decorated with "
                "`@keras.saving.register_keras_serializable()`.",
                is_function ? "function" : "class", str(is_function ? config : class_name));
  }
  const Value method = find_attribute(type, "from_config");
  if (!method.is_set()) return call(type, Arguments{{}, entries_of(config)});
  // As in Keras, the custom objects are known while the object is made.
  auto known = Backend::current().registered;
  for (const Keyword& custom : entries_of(custom_objects)) known[custom.name] = custom.value;
  const autodiff::Guard<decltype(known)> scope(Backend::current().registered, known);
  return call(method, {config});
}

Value setting_for_copy(const Value& setting) {
  if (auto* layer = setting.as<Layer>()) return copy_layer(*layer);
  return setting.as<ConfiguredFunction>() != nullptr ? serialize(setting) : setting;
}

Ref<Layer> copy_layer(Layer& layer, const std::vector<Keyword>& changes) {
  const DepthGuard depth;
  const Value self(&layer);
  Value config = make_dict();
  if (layer.has_program_class() || layer.builtin() == nullptr) {
    dict_of(config).update(call_method(self, "get_config"));
  } else {
    // Without the detour through serialized settings, which the program's functions could not take.
    config = nest::map(make_dict(layer.builtin()->config().keywords()), setting_for_copy);
    dict_of(config).update(make_dict(
        {{"name", layer.name()}, {"trainable", layer.trainable()}, {"dtype", layer.policy().name()}}));
  }
  dict_of(config).update(make_dict(changes));
  Ref<Layer> copy(call_method(type_of(self), "from_config", {{config}}));
  if (!copy) throw layer.error("its `from_config` gave no layer");
  return copy;
}

void add_keras_serialization(const Table& library) {
  library.add("keras.Layer.get_config", "self", layer_config);
  const Table classes(library,
                      "keras.Layer keras.initializers.Initializer keras.regularizers.Regularizer "
                      "keras.constraints.Constraint");
  classes.class_methods().add("from_config", "cls, config, custom_objects=None", layer_from_config);
  Table(library, "keras.initializers.Initializer keras.regularizers.Regularizer keras.constraints.Constraint")
      .add("get_config", "self", [](const Args& args) {
        const auto* configured = args[0].as<ConfiguredFunction>();
        return configured != nullptr ? make_dict(configured->config.keywords()) : make_dict();
      });
  const Table saving(library, "keras.saving keras.utils");
  saving.add("register_keras_serializable", "package='Custom', name=None", register_serializable);
  const auto to_config = +[](const Args& args) { return serialize(args[0]); };
  const auto from_config = +[](const Args& args) { return deserialize(args[0], args[1]); };
  saving.add("serialize_keras_object", "obj", to_config);
  saving.add("deserialize_keras_object", "config, custom_objects=None, safe_mode=True", from_config);
  const Table families(
      library, "keras.layers keras.initializers keras.regularizers keras.constraints keras.activations");
  families.add("serialize", "obj", to_config);
  Table(library, "keras.layers keras.initializers keras.regularizers keras.constraints")
      .add("deserialize", "config, custom_objects=None", from_config);
  library.add("keras.activations.deserialize", "config, custom_objects=None",
              [](const Args& args) { return activation(deserialize(args[0], args[1])); });
}

}  // namespace whygrad::dsl::keras
