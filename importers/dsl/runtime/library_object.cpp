#include "importers/dsl/runtime/library_object.hpp"

#include <algorithm>
#include <array>

#include "importers/dsl/runtime/class_object.hpp"
#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/closure.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/instances.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/runtime/real_attributes.hpp"

namespace whygrad::dsl {
namespace {

std::vector<std::string> member_names(const Library::Entry* owner) {
  std::vector<std::string> names;
  for (; owner != nullptr; owner = owner->base) {
    for (const auto& member : owner->members) names.push_back(member.first);
  }
  return names;
}

// A function that is looked for in the wrong module, or as a method: `tf.log`, `tf.mean`, `x.relu()`.
std::string function_elsewhere(const std::string& root, const std::string& name) {
  for (const char* prefix : {".", ".reduce_", ".math.", ".math.reduce_", ".nn.", ".linalg.", ".random."}) {
    const std::string path = fmt::format("{}{}{}", root, prefix, name);
    if (standard_library().find(path) != nullptr) return fmt::format("did you mean `{}`?", path);
  }
  return {};
}

// Old forum answers are full of these, and `whygrad run` would fail on them too.
bool was_removed_from_tensorflow(const Value& object, std::string_view name) {
  constexpr auto removed = std::to_array<std::string_view>(
      {"ConfigProto", "InteractiveSession", "Session", "contrib", "enable_eager_execution",
       "get_default_graph", "get_variable", "global_variables_initializer", "placeholder",
       "reset_default_graph", "set_random_seed", "trainable_variables", "variable_scope"});
  const auto* named = object.as<LibraryObject>();
  return named != nullptr && named->entry.path == "tf" && std::ranges::find(removed, name) != removed.end();
}

// The likeliest spelling, or empty.
std::string hint_for_attribute(const Value& object, const std::string& name) {
  const auto* named = object.as<LibraryObject>();
  const bool of_tensorflow = object.is_framework_tensor();
  if (of_tensorflow && (name == "T" || name == "astype"))
    return name == "T" ? "use `tf.transpose`" : "use `tf.cast`";

  std::string help;
  if (of_tensorflow) help = function_elsewhere("tf", name);
  if (named != nullptr)
    help = function_elsewhere(named->entry.path.substr(0, named->entry.path.find('.')), name);
  if (!help.empty()) return help;
  const Library::Entry* owner =
      named != nullptr ? &named->entry : standard_library().find(class_path(object));
  std::vector<std::string> names = member_names(owner);
  if (object.object() == nullptr) return suggestion(name, std::move(names));
  for (const Keyword& stored : stored_attributes(*object.object())) names.push_back(stored.name);
  const Class* type = object.as<Class>() != nullptr ? object.as<Class>() : program_class(*object.object());
  for (const Class::Ancestor& ancestor : type != nullptr ? type->order : std::vector<Class::Ancestor>()) {
    if (ancestor.program == nullptr) continue;
    for (const Value& member : ancestor.program->members().keys()) names.push_back(str(member));
  }
  return suggestion(name, std::move(names));
}

// The native class whose real counterpart decides what the object lacks.
const Library::Entry* native_class_behind(const Value& object) {
  if (const auto* type = object.as<Class>()) return type->native_base;
  // It stands in for whatever the real decorator gives.
  const auto* method = object.as<Method>();
  const Value& function = method != nullptr ? method->function : object;
  if (function.as<Wrapper>() != nullptr || (method != nullptr && class_path(function) != "types.function"))
    return nullptr;
  const auto* named = object.as<LibraryObject>();
  if (named != nullptr) return &named->entry;
  const Library::Entry* type = standard_library().find(class_path(object));
  const Library::Entry* exceptions = standard_library().find("BaseException");
  // Every exception has the same attributes, but for those of a few families, which the row includes.
  return derives_from(type, *exceptions) ? exceptions : type;
}

}  // namespace

const Library::Entry* find_member(const Library::Entry* owner, std::string_view name) {
  for (; owner != nullptr; owner = owner->base) {
    if (const auto found = owner->members.find(name); found != owner->members.end()) return found->second;
  }
  return nullptr;
}

bool derives_from(const Library::Entry* derived, const Library::Entry& base) {
  while (derived != nullptr && derived != &base) derived = derived->base;
  return derived != nullptr;
}

std::string short_name(const Library::Entry& entry) {
  const std::string& name = entry.class_name.empty() ? entry.path : entry.class_name;
  return name.substr(name.rfind('.') + 1);
}

std::string_view public_path(const Library::Entry& entry) {
  constexpr std::string_view hidden = "modules.";
  return std::string_view(entry.path).substr(entry.path.starts_with(hidden) ? hidden.size() : 0);
}

Value evaluate_entry(const Library::Entry& entry, const Value& receiver) {
  if (entry.native != nullptr && entry.native->class_method && receiver.is_set() && !is_class(receiver))
    return make<LibraryObject>(entry, type_of(receiver));
  if (!entry.computed) return make<LibraryObject>(entry, receiver);
  if (entry.native->signature.parameters.empty()) return entry.native->call(entry.path, entry.convention, {});
  return entry.native->call(entry.method_spelling, entry.convention,
                            {receiver.is_set() ? Values{receiver} : Values{}});
}

void require_really_missing(const Value& object, const std::string& name) {
  if (was_removed_from_tensorflow(object, name)) return;
  const Library::Entry* type = native_class_behind(object);
  const bool of_metaclass =
      is_class(object) && real_presence(standard_library().find("type"), name) != Presence::absent;
  const bool of_instances = object.object() != nullptr && object.object()->instance() != nullptr &&
                            (name == "__annotations__" || name == "__weakref__");
  if (real_presence(type, name) == Presence::absent && !of_metaclass && !of_instances) return;
  const auto* named = object.as<LibraryObject>();
  throw engine_limit(
      "AttributeError",
      named != nullptr ? fmt::format("`{}.{}` is unknown to `whygrad check`", public_path(named->entry), name)
                       : fmt::format("the attribute `{}` of a '{}' object is unknown to `whygrad check`",
                                     name, type_name(object)),
      real_presence(type, name) == Presence::unknown ? hint_for_attribute(object, name) : "");
}

void throw_missing_attribute(const Value& object, const std::string& name) {
  if (was_removed_from_tensorflow(object, name)) {
    throw Error(
        "AttributeError", fmt::format("module 'tensorflow' has no attribute '{}'", name),
        "this is TensorFlow 1; in TensorFlow 2, ops run at once and `tf.GradientTape` gives gradients");
  }
  require_really_missing(object, name);
  const std::string owner = is_class(object) ? fmt::format("type object '{}'", name_of_function(object))
                                             : fmt::format("'{}' object", type_name(object));
  Error missing("AttributeError", fmt::format("{} has no attribute '{}'", owner, name),
                hint_for_attribute(object, name));
  if (object.is_framework_tensor() && name.starts_with("assign"))
    missing.help = "only a `tf.Variable` can be assigned to, and this is a plain tensor";
  if (name.starts_with("assign")) missing.provocation = tensor::Provocation::not_a_variable;
  throw blaming_none(object.is_none(), std::move(missing));
}

void throw_missing_inherited(const Class& type, const std::string& name) {
  if (real_presence(type.native_base, name) == Presence::absent)
    throw error("AttributeError", "'super' object has no attribute '{}'", name);
  throw unsupported(fmt::format("`{}.{}`", public_path(*type.native_base), name));
}

void throw_unassignable_attribute(const Value& object, const std::string& name) {
  if (real_presence(native_class_behind(object), "__dict__") != Presence::absent)
    throw unsupported(
        fmt::format("an assignment to the attribute `{}` of a '{}' object", name, type_name(object)));
  throw error("AttributeError", "cannot set attribute '{}' of a '{}' object", name, type_name(object));
}

std::string_view LibraryObject::class_path() const {
  if (!entry.class_name.empty()) return "type";
  return entry.native != nullptr ? "types.builtin_function_or_method" : "types.module";
}

std::string LibraryObject::repr() const {
  if (!entry.class_name.empty()) return fmt::format("<class '{}'>", entry.class_name);
  if (entry.native == nullptr) return fmt::format("<module '{}'>", public_path(entry));
  return fmt::format("<{} {}>", receiver_.is_set() ? "bound method" : "function", short_name(entry));
}

Value LibraryObject::attribute(const std::string& name) {
  const Library::Entry* member = find_member(&entry, name);
  if (member == nullptr && entry.derivable) member = find_member(standard_library().find("object"), name);
  if (member != nullptr) return class_member(*member, Value(this));
  if (name == "__name__" || name == "__qualname__") return short_name(entry);
  const Library::Entry* fallback = entry.class_name.empty() ? find_member(&entry, "__getattr__") : nullptr;
  if (fallback != nullptr && !name.starts_with("__")) return dsl::call(evaluate_entry(*fallback), {name});
  return entry.derivable && real_presence(&entry, name) == Presence::possible
             ? native_special_method(Value::unset(), name)
             : Value::unset();
}

void LibraryObject::set_attribute(const std::string& name, const Value&) {
  throw unsupported(fmt::format("an assignment to `{}.{}`", public_path(entry), name));
}

// TensorFlow's functions are Python's, and so become methods in a class, as those of `dict` and `list` do.
Value LibraryObject::bound_to(const Value& instance, const Value&) {
  const bool binds = entry.convention == Convention::tensorflow || entry.path.starts_with("dict.") ||
                     entry.path.starts_with("list.") || entry.path.starts_with("object.");
  const bool unbound_function = entry.native != nullptr && entry.class_name.empty() && !receiver_.is_set();
  return binds && unbound_function && instance.is_set() ? make<Method>(Value(this), instance) : Value(this);
}

// `list[int]`
Value LibraryObject::item(const Value& index) {
  return entry.class_name.empty() ? Object::item(index) : Value(this);
}

const Signature* LibraryObject::call_signature() {
  if (entry.native == nullptr) return nullptr;
  if (!receiver_.is_set()) return &entry.native->signature;
  if (!bound_signature_) bound_signature_ = std::make_unique<Signature>(entry.native->signature.bound());
  return bound_signature_.get();
}

Value LibraryObject::call(Arguments arguments) {
  if (entry.native == nullptr) {
    if (entry.allocate) return instantiate(Value(this), std::move(arguments));
    if (!entry.class_name.empty())
      throw unsupported(fmt::format("the constructor of `{}`", public_path(entry)));
    throw error("TypeError", "`{}` is a module, and cannot be called", public_path(entry));
  }
  if (!receiver_.is_set())
    return entry.native->call(public_path(entry), entry.convention, std::move(arguments));
  arguments.positional.insert(arguments.positional.begin(), receiver_);
  return entry.native->call(entry.method_spelling, entry.convention, std::move(arguments));
}

bool LibraryObject::equals(const Value& other) const {
  const auto* named = other.as<LibraryObject>();
  if (named == nullptr || !identical(receiver_, named->receiver_)) return false;
  const bool aliases = entry.native != nullptr && entry.native == named->entry.native &&
                       entry.class_name == named->entry.class_name;
  return &entry == &named->entry || aliases;
}

}  // namespace whygrad::dsl
