// `tf.saved_model`, in memory: a program can load what it has saved itself.
#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "engine/autodiff/backstage.hpp"
#include "engine/autodiff/run_state.hpp"
#include "importers/dsl/modules/modules.hpp"
#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/closure.hpp"
#include "importers/dsl/runtime/dict.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/nest.hpp"
#include "importers/dsl/runtime/protocol.hpp"

namespace whygrad::dsl {
namespace {

// A copy of a module, which shows only what TensorFlow would have saved of it.
class LoadedModule final : public Object {
 public:
  LoadedModule(Value module, Value root) : module_(std::move(module)), root_(std::move(root)) {}

  std::string_view class_path() const override { return "types._UserObject"; }
  bool callable() const override { return overrides(*module_.object(), "__call__"); }
  Value call(Arguments arguments) override { return dsl::call(attribute("__call__"), std::move(arguments)); }
  Value attribute(const std::string& name) override {
    if (name.starts_with("__") && name != "__call__") return Value::unset();
    const Value stored = stored_attribute(*module_.object(), name);
    if (stored.is_set()) return nest::map(stored, [&](const Value& leaf) { return restored(leaf, name); });
    const Value member = find_attribute(type_of(module_), name);
    if (!member.is_set() || !is_instance(member, "tf.types.experimental.PolymorphicFunction")) refuse(name);
    return make<Wrapper>(Value(),
                         [function = dsl::attribute(module_, name), root = root_](Arguments arguments) {
                           return call_within(root, function, std::move(arguments));
                         });
  }

 private:
  [[noreturn]] static void refuse(const std::string& name) {
    throw unsupported(fmt::format("`{}` of a loaded SavedModel", name));
  }

  Value restored(const Value& leaf, const std::string& name) const {
    if (is_instance(leaf, "tf.Module")) return make<LoadedModule>(leaf, root_);
    if (!leaf.is(Kind::variable)) refuse(name);
    return leaf;
  }

  // Only the module's own variables were copied, so any other would be the live one.
  static Value call_within(const Value& root, const Value& function, Arguments arguments) {
    std::vector<autodiff::Key> read;
    Values own = collect(dsl::attribute(root, "variables"));
    for (const Value& leaf : nest::flatten(Value(arguments.positional))) own.push_back(leaf);
    const autodiff::Guard<std::vector<autodiff::Key>*> watcher(autodiff::RunState::current().variables_read,
                                                               &read);
    Value result = dsl::call(function, std::move(arguments));
    for (const Value& variable : own) {
      if (variable.is(Kind::variable)) std::erase(read, variable.tensor().key());
    }
    if (!read.empty()) throw unsupported("a loaded function that reads a variable from outside its module");
    return result;
  }

  Value module_;
  Value root_;
};

Dict& saved_modules() {
  Value& slot = Execution::current().slots["tf.saved_model"];
  if (slot.is_none()) slot = make_dict();
  return dict_of(slot);
}

// None if a part of it cannot be copied. That is refused only if the program loads it.
Value frozen_copy(const Value& module) {
  Value copy;
  try {
    autodiff::unrecorded([&] { copy = deep_copy(module); });
  } catch (const tensor::Refusal& refusal) {
    if (refusal.type != "NotImplementedError") throw;
  }
  return copy;
}

Value save_module(const Args& args) {
  if (args["export_dir"].as<Unknown>() != nullptr) return {};
  const bool keeps_gradients =
      !args.has("options") || truth(attribute(args["options"], "experimental_custom_gradients"));
  const bool can_load = keeps_gradients && is_instance(args["obj"], "tf.Module");
  saved_modules().put(str(args["export_dir"]), can_load ? frozen_copy(args["obj"]) : Value());
  return {};
}

Value load_module(const Args& args) {
  args.require_default("tags");
  args.require_default("options");
  const Value saved = saved_modules().get(str(args["export_dir"]));
  if (!saved.is_set() || saved.is_none())
    throw unsupported(
        fmt::format("`tf.saved_model.load({})`, which reads a file", clipped(repr(args["export_dir"]))));
  const Value module = deep_copy(saved);
  return make<LoadedModule>(module, module);
}

}  // namespace

void add_saved_models(const Table& library) {
  library.add_class("types._UserObject");
  const Table saved_model(library, "tf.saved_model");
  saved_model.add("save", "obj, export_dir, signatures=None, options=None", save_module);
  saved_model.add("load", "export_dir, tags=None, options=None", load_module);
  saved_model.add("SaveOptions", "*, experimental_custom_gradients=True, **others", [](const Args& args) {
    return call(library_value("modules.types.SimpleNamespace"),
                Arguments{{}, {{"experimental_custom_gradients", args[0]}}});
  });
}

}  // namespace whygrad::dsl
