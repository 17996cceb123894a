#include "importers/dsl/tensorflow/module.hpp"

#include <algorithm>
#include <cctype>
#include <unordered_set>

#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/closure.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/nest.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/tensors/tensor_object.hpp"

// `tf.Module`, and the name scopes that it is built on.
namespace whygrad::dsl {
namespace {

Value& name_scope_slot() { return Execution::current().slots["name scope"]; }

// A name that ends in a slash is a whole path, and an empty one goes back to the top.
std::string nested_scope(const std::string& name) {
  return name.empty() || name.ends_with('/') ? name : name_scope_prefix() + name + "/";
}

class NameScope final : public Object {
 public:
  explicit NameScope(std::string name) : name_(std::move(name)) {}

  std::string_view class_path() const override { return "tf.name_scope"; }
  Value attribute(const std::string& name) override { return name == "name" ? Value(name_) : Value::unset(); }

  void manage(const std::function<void(const Value&)>& body) override {
    Execution& execution = Execution::current();
    const Value path = nested_scope(name_);
    const autodiff::Guard<Value> entered(name_scope_slot(), path);
    std::string group = name_;
    if (group.ends_with('/')) group.pop_back();
    const LazyScope scope(execution, execution.trace.intern(group), nullptr);
    body(path);
  }

 private:
  std::string name_;
};

class TfModule final : public Object {
 public:
  std::string_view class_path() const override { return "tf.Module"; }

  void set_attribute(const std::string& name, const Value& value) override {
    for (const char* fixed : {"name", "name_scope", "variables", "trainable_variables",
                              "non_trainable_variables", "submodules"}) {
      if (name == fixed)
        throw error("AttributeError", "property '{}' of '{}' object has no setter", name,
                    type_name(Value(this)));
    }
    store_attribute(*this, name, value);
  }
};

// `MyRNNCell` is `my_rnn_cell`.
std::string module_name_of_class(const std::string& name) {
  std::string snake;
  for (std::size_t at = 0; at < name.size(); ++at) {
    const auto is = [&](int (*test)(int), std::size_t position) {
      return test(static_cast<unsigned char>(name[position])) != 0;
    };
    if (at > 0 && is(std::isupper, at) &&
        (is(std::islower, at - 1) || is(std::isdigit, at - 1) || is(std::islower, at + 1)))
      snake += '_';
    snake += static_cast<char>(std::tolower(static_cast<unsigned char>(name[at])));
  }
  return snake;
}

Value initialize_module(const Args& args) {
  auto& module = args.self<TfModule>();
  const std::string name = args.has(1) ? args.text(1) : module_name_of_class(type_name(args[0]));
  const auto in_identifier = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  if (args.has(1) && (name.empty() || std::isdigit(static_cast<unsigned char>(name[0])) != 0 ||
                      !std::all_of(name.begin(), name.end(), in_identifier))) {
    throw error("ValueError",
                "{} is not a valid module name. Module names must be valid Python identifiers (e.g. a valid "
                "class name).",
                repr(args[1]));
  }
  store_attribute(module, "_name", name);
  store_attribute(module, "_name_scope", make<NameScope>(nested_scope(name)));
  return {};
}

Value set_by_init(const Args& args, const char* name) {
  Value stored = stored_attribute(args.self<TfModule>(), name);
  if (stored.is_set()) return stored;
  throw Error("AttributeError", fmt::format("'{}' object has no attribute '{}'", type_name(args[0]), name),
              "call `super().__init__()` in its `__init__`");
}

// TensorFlow's order: a module's attributes by name, and only then what its submodules hold. Keras 3's layers
// and variables are neither modules nor `tf.Variable`s, so they are not found.
class ModuleWalk {
 public:
  explicit ModuleWalk(const Object& root) : modules_seen_{&root} { visit(root); }

  Values variables;
  Values submodules;

 private:
  void visit(const Object& module) {
    const DepthGuard depth;
    std::vector<Keyword> attributes = stored_attributes(module);
    std::sort(attributes.begin(), attributes.end(),
              [](const Keyword& a, const Keyword& b) { return a.name < b.name; });
    Values children;
    for (const Keyword& attribute : attributes) {
      for (const Value& leaf : nest::flatten(attribute.value)) {
        Execution::current().step();
        if (leaf.is(Kind::variable) && is_instance(leaf, "tf.Variable") &&
            variables_seen_.insert(leaf.tensor().key()).second)
          variables.push_back(leaf);
        if (leaf.as<TfModule>() != nullptr && modules_seen_.insert(leaf.object()).second)
          children.push_back(leaf);
      }
    }
    submodules.insert(submodules.end(), children.begin(), children.end());
    for (const Value& child : children) visit(*child.object());
  }

  std::unordered_set<const Object*> modules_seen_;
  std::unordered_set<autodiff::Key> variables_seen_;
};

Value module_variables(const Args& args, std::optional<bool> trainable) {
  Values found = ModuleWalk(args.self<TfModule>()).variables;
  std::erase_if(found, [&](const Value& one) {
    return trainable && one.as<VariableObject>()->variable.trainable() != *trainable;
  });
  return make_tuple(std::move(found));
}

Value with_name_scope(const Args& args) {
  return make<Wrapper>(args[1], [method = args[1]](Arguments arguments) {
    if (arguments.positional.empty()) throw Error("TypeError", "a method with a name scope needs its module");
    Value result;
    manage(attribute(arguments.positional.front(), "name_scope"),
           [&](const Value&) { result = call(method, std::move(arguments)); });
    return result;
  });
}

}  // namespace

std::string name_scope_prefix() { return name_scope_slot().is_none() ? "" : name_scope_slot().text(); }

void add_tf_module(const Table& library) {
  library.add_class("tf.name_scope", "", "tensorflow.python.framework.ops.name_scope_v2");
  library.add("tf.name_scope", "name", [](const Args& args) { return make<NameScope>(args.text(0)); });

  library.add_class("tf.Module", "", "tensorflow.python.module.module.Module");
  library.derivable("tf.Module", [](const Library::Entry&, const Arguments&) { return make<TfModule>(); });
  const Table module(library, "tf.Module");
  module.add("__init__", "self, name=None", initialize_module);
  module.property("name", [](const Args& args) { return set_by_init(args, "_name"); });
  module.property("name_scope", [](const Args& args) { return set_by_init(args, "_name_scope"); });
  module.property("variables", [](const Args& args) { return module_variables(args, {}); });
  module.property("trainable_variables", [](const Args& args) { return module_variables(args, true); });
  module.property("non_trainable_variables", [](const Args& args) { return module_variables(args, false); });
  module.property("submodules",
                  [](const Args& args) { return make_tuple(ModuleWalk(args.self<TfModule>()).submodules); });
  module.class_methods().add("with_name_scope", "cls, method", with_name_scope);
}

}  // namespace whygrad::dsl
