#include "importers/keras/entry.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "importers/dsl/keras/core/catalog.hpp"
#include "importers/dsl/keras/keras.hpp"

namespace whygrad::keras {
namespace {

constexpr const char* record_the_script =
    "record the script that builds the model: `whygrad run -- python train.py`";

// Settings that some version writes, and that change nothing in a layer whose constructor lacks them.
constexpr std::string_view idle_settings[] = {
    "batch_input_shape", "kernel_initializer", "groups",      "fused",       "implementation",
    "query_shape",       "key_shape",          "value_shape", "input_length"};

bool is_switched_off(const json::Value& setting) {
  return setting.is(json::Kind::null) || (setting.is(json::Kind::boolean) && setting.integer == 0);
}

bool has_function(const std::string& path) {
  const dsl::Library::Entry* entry = dsl::standard_library().find(path);
  return entry != nullptr && entry->native != nullptr;
}

// Older files name none. Newer ones write null for the user's own class, which may share a name with Keras's.
std::string module_of(const json::Value& serialized) {
  const json::Value* module = serialized.find("module");
  return module != nullptr ? module->string : "keras";
}

Expr* subscript(Writer& writer, const Entry& entry, std::vector<Expr*> arguments, const Keywords& keywords) {
  for (const auto& keyword : keywords) arguments.push_back(keyword.value);
  if (arguments.size() != 2) throw entry.error("must be called with a tensor and an index");
  return writer.node(syntax::Subscript{arguments[0], arguments[1]});
}

}  // namespace

Entry::Entry(const json::Value& serialized)
    : value(serialized), config(serialized.at("config")), type(serialized.at("class_name").as_string()) {
  const json::Value* named = value.find("name") != nullptr ? value.find("name") : setting("name");
  name = named != nullptr ? named->as_string() : dsl::keras::snake_case(type);
  span = (setting("name") != nullptr ? *setting("name") : value.at("class_name")).span;
}

bool Entry::is_operation() const {
  return module_of(value).find(".ops") != std::string::npos || type == "TFOpLambda" ||
         type == "SlicingOpLambda";
}

const json::Value* Entry::setting(std::string_view key) const {
  const json::Value* found = config.find(key);
  return found != nullptr && !found->is(json::Kind::null) ? found : nullptr;
}

std::optional<std::vector<std::int64_t>> Entry::batch_shape() const {
  for (const char* key : {"batch_shape", "batch_input_shape", "build_input_shape"}) {
    const json::Value* given = setting(key);
    if (given == nullptr) continue;
    if (given->find("items") != nullptr) given = given->find("items");
    std::vector<std::int64_t> shape;
    for (const json::Value& extent : given->as_array())
      shape.push_back(extent.is(json::Kind::null) ? -1 : extent.as_integer());
    return shape;
  }
  return std::nullopt;
}

std::string Entry::title() const { return fmt::format("layer `{}` ({})", name, type); }

trace::InputError Entry::error(std::string_view complaint, std::string help) const {
  return trace::InputError(fmt::format("{} {}", title(), complaint), span, std::move(help));
}

std::vector<const json::Value*> Entry::constructor_settings() const {
  if (type == "Lambda") throw error("holds Python code, which whygrad never runs", record_the_script);
  const std::string module = module_of(value);
  const bool from_keras =
      module.starts_with("keras") || module.starts_with("tf_keras") || module.starts_with("tensorflow");
  const dsl::keras::LayerClass* known = from_keras ? dsl::keras::Catalog::standard().find(type) : nullptr;
  if (known == nullptr) throw error("is of a class that `whygrad check` does not have", record_the_script);
  config.refuse_misspelt_keys(dsl::keras::parameter_names(known->signature()), title());

  std::vector<const json::Value*> settings;
  for (const json::Value& member : config.as_object()) {
    if (dsl::keras::parsed(known->signature()).takes_keyword(member.key)) {
      settings.push_back(&member);
    } else if (!is_switched_off(member) &&
               std::count(std::begin(idle_settings), std::end(idle_settings), member.key) == 0) {
      throw error(fmt::format("uses `{}`, which `whygrad check` does not have", member.key),
                  record_the_script);
    }
  }
  return settings;
}

Expr* Entry::apply_tensorflow_function(Writer& writer, std::vector<Expr*> arguments,
                                       Keywords keywords) const {
  const std::string& function = config.at("function").as_string();
  const std::string path = function == "__operators__.add" ? "tf.add" : "tf." + function;
  if (!has_function(path))
    throw error(fmt::format("calls `{}`, which `whygrad check` does not have", path), record_the_script);
  arguments.insert(arguments.begin(), writer.tree.dotted(span, path));
  return writer.call(dsl::defer_call_function, std::move(arguments), std::move(keywords));
}

Expr* Entry::apply_operation(Writer& writer, std::vector<Expr*> arguments, Keywords keywords) const {
  if (type == "GetItem" || type == "SlicingOpLambda")
    return subscript(writer, *this, std::move(arguments), keywords);
  if (type == "TFOpLambda")
    return apply_tensorflow_function(writer, std::move(arguments), std::move(keywords));
  const std::string module = module_of(value).ends_with(".image") ? "keras.ops.image." : "keras.ops.";
  const std::string path = module + (type == "ReLU" ? "relu" : dsl::keras::snake_case(type));
  if (!has_function(path))
    throw error(fmt::format("is `{}`, which `whygrad check` does not have", path), record_the_script);
  for (const json::Value& member : config.as_object()) {
    if (member.key == "subscripts") {
      arguments.insert(arguments.begin(), writer.literal(member));
    } else if (member.key != "name" && !is_switched_off(member) &&
               !(member.key == "dtype" && member.is(json::Kind::object))) {
      keywords.push_back({member.key, writer.literal(member)});
    }
  }
  return writer.call(path, std::move(arguments), std::move(keywords));
}

}  // namespace whygrad::keras
