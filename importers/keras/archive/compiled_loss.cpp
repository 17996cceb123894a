#include "importers/keras/archive/compiled_loss.hpp"

#include <algorithm>
#include <string>
#include <vector>

#include "importers/dsl/runtime/library.hpp"
#include "importers/keras/entry.hpp"
#include "importers/keras/wiring.hpp"

namespace whygrad::keras {
namespace {

struct ModelOutput {
  std::string key;    // in a dict of outputs
  std::string layer;  // the one that gives it
};

// In the order in which Keras flattens them.
std::vector<ModelOutput> outputs_of(const Entry& model) {
  const json::Value* declared = model.setting("output_layers");
  if (declared == nullptr) return {{"", Entry(model.config.at("layers").as_array().back()).name}};
  std::vector<const json::Value*> references;
  Wiring::find_references(*declared, references);
  std::vector<ModelOutput> outputs;
  outputs.reserve(references.size());
  for (const json::Value* reference : references)
    outputs.push_back({reference->key, reference->items[0].string});
  if (declared->is(json::Kind::object)) std::ranges::stable_sort(outputs, {}, &ModelOutput::key);
  return outputs;
}

// A setting of `compile` is one for all outputs, a list or a dict. Null if it has none for this output.
const json::Value* setting_for(const json::Value* setting, const ModelOutput& output, std::size_t position) {
  if (setting == nullptr) return nullptr;
  const json::Value* type = setting->find("class_name");
  if (type != nullptr && type->string == "__tuple__") setting = &setting->at("config").at("value");
  if (setting->is(json::Kind::array)) {
    setting = position < setting->items.size() ? &setting->items[position] : nullptr;
  } else if (setting->is(json::Kind::object) && type == nullptr) {
    setting = setting->find(output.key) != nullptr ? setting->find(output.key) : setting->find(output.layer);
  }
  return setting != nullptr && !setting->is(json::Kind::null) ? setting : nullptr;
}

std::string name_of_loss(const json::Value& loss) {
  const json::Value* type = loss.find("class_name");
  if (type == nullptr) return loss.is(json::Kind::string) ? loss.string : "nested losses";
  if (type->string == "__lambda__") return "lambda";
  return type->string == "function" ? loss.at("config").string : type->string;
}

// Null if whygrad lacks it.
Expr* loss_expression(const json::Value& loss, Writer& writer) {
  const std::string name = name_of_loss(loss);
  const dsl::Library::Entry* known = dsl::standard_library().find("keras.losses." + name);
  const bool is_a_loss = known != nullptr && (known->native != nullptr || !known->class_name.empty()) &&
                         name != "Loss" && name != "get" && name != "serialize" && name != "deserialize" &&
                         name.find('.') == std::string::npos;
  if (!is_a_loss) return nullptr;
  if (known->class_name.empty()) return writer.tree.dotted(writer.span, "keras.losses." + name);

  Keywords settings;
  if (const json::Value* config = loss.find("config"); config != nullptr && config->is(json::Kind::object)) {
    // The user's own class may share a name with Keras's.
    const json::Value* module = loss.find("module");
    if (module != nullptr && !module->string.ends_with("keras.losses")) return nullptr;
    for (const json::Value& setting : config->items) {
      const bool is_idle = setting.key == "name" || setting.key == "fn" || setting.key == "dtype" ||
                           setting.key == "reduction" || setting.is(json::Kind::null);
      if (!is_idle || setting.string == "sum") settings.push_back({setting.key, writer.literal(setting)});
    }
  }
  return writer.call("keras.losses." + name, {}, std::move(settings));
}

}  // namespace

Expr* compiled_losses(const json::Value& model, Writer& writer) {
  const auto none = [&] { return writer.node(syntax::NoneLiteral{}); };
  const json::Value* compiled = model.find("compile_config");
  if (compiled == nullptr) return none();
  std::vector<Expr*> losses;
  bool has_any = false;
  for (const ModelOutput& output : outputs_of(Entry(model))) {
    const json::Value* loss = setting_for(compiled->find("loss"), output, losses.size());
    const json::Value* weight = setting_for(compiled->find("loss_weights"), output, losses.size());
    if (loss == nullptr) {
      losses.push_back(none());
      continue;
    }
    has_any = true;
    writer.span = loss->find("class_name") != nullptr ? loss->at("class_name").span : loss->span;
    Expr* function = loss_expression(*loss, writer);
    if (function == nullptr) return writer.text(name_of_loss(*loss));
    const double share = weight != nullptr && weight->is_number() ? weight->real : 1.0;
    losses.push_back(
        writer.tuple({function, writer.text(name_of_loss(*loss)), writer.node(syntax::FloatLiteral{share})}));
  }
  return has_any ? writer.tuple(std::move(losses)) : none();
}

}  // namespace whygrad::keras
