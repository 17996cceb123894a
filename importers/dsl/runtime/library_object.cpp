#include "importers/dsl/runtime/library_object.hpp"

#include "importers/dsl/runtime/class_object.hpp"
#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/instances.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/syntax/advice.hpp"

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

std::string help_for_attribute(const Value& object, const std::string& name) {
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
  return suggestion(name, member_names(owner),
                    fmt::format("if it exists in Python, {}", syntax::use_recorder));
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

void throw_missing_attribute(const Value& object, const std::string& name) {
  const auto* named = object.as<LibraryObject>();
  Error missing("AttributeError",
                named != nullptr
                    ? fmt::format("`{}.{}` is unknown to `whygrad check`", public_path(named->entry), name)
                    : fmt::format("'{}' object has no attribute '{}'", type_name(object), name),
                help_for_attribute(object, name));
  if (object.is_framework_tensor() && name.starts_with("assign"))
    missing.help = "only a `tf.Variable` can be assigned to, and this is a plain tensor";
  if (name.starts_with("assign")) missing.provocation = tensor::Provocation::not_a_variable;
  throw blaming_none(object.is_none(), std::move(missing));
}

void throw_missing_inherited(const Class& type, const std::string& name) {
  if (type.native_base == type.order.back().native)
    throw error("AttributeError", "'super' object has no attribute '{}'", name);
  throw unsupported(fmt::format("`{}.{}`", public_path(*type.native_base), name));
}

void throw_unassignable_attribute(const Value& object, const std::string& name) {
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
  return entry.derivable ? native_special_method(Value::unset(), name) : Value::unset();
}

void LibraryObject::set_attribute(const std::string& name, const Value&) {
  throw unsupported(fmt::format("an assignment to `{}.{}`", public_path(entry), name));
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
