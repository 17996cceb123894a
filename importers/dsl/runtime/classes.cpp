#include "importers/dsl/runtime/classes.hpp"

#include <algorithm>

#include "importers/dsl/runtime/class_object.hpp"
#include "importers/dsl/runtime/closure.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/instances.hpp"
#include "importers/dsl/runtime/library_object.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/runtime/unknown.hpp"

namespace whygrad::dsl {
namespace {

bool native_derives_from(const Library::Entry* derived, const Library::Entry& base) {
  const auto derives = [&](const char* path) {
    return derives_from(derived, *standard_library().find(path));
  };
  // NumPy's scalars borrow the members of arrays without being arrays.
  if (base.path == "np.ndarray" && derives("np.generic")) return false;
  return base.path == "object" || derives_from(derived, base) ||
         (base.path == "float" && derives("np.float64"));
}

// `derived` is a class of the program, or else `native` is one of the Library.
bool class_derives_from(const Class* derived, const Library::Entry* native, const Value& classes) {
  if (classes.is(Kind::tuple)) {
    const DepthGuard depth;
    const Values& items = classes.items();
    return std::any_of(items.begin(), items.end(),
                       [&](const Value& one) { return class_derives_from(derived, native, one); });
  }
  require_known_type(classes);
  if (!is_class(classes))
    throw error("TypeError", "expected a class or a tuple of classes, not {}", clipped(repr(classes)));
  const auto* named = classes.as<LibraryObject>();
  if (derived == nullptr) return named != nullptr && native_derives_from(native, named->entry);
  const Class::Ancestor wanted{classes.as<Class>(), named != nullptr ? &named->entry : nullptr};
  return std::find(derived->order.begin(), derived->order.end(), wanted) != derived->order.end();
}

}  // namespace

Value call_method(const Value& self, const std::string& name, Arguments arguments) {
  return call(attribute(self, name), std::move(arguments));
}

bool overrides(const Object& self, std::string_view name) {
  return self.has_program_class() && program_class(self)->find(name).program.is_set();
}

std::vector<Keyword> stored_attributes(const Object& self) {
  std::vector<Keyword> stored;
  if (self.instance() == nullptr) return stored;
  const Dict& attributes = dict_of(self.instance()->attributes);
  for (const Value& name : attributes.keys()) {
    if (name.is(Kind::string)) stored.push_back({name.text(), attributes.find(name.text())});
  }
  return stored;
}

Value stored_attribute(const Object& self, std::string_view name) {
  return self.instance() != nullptr ? dict_of(self.instance()->attributes).find(name) : Value::unset();
}

void store_attribute(Object& self, const std::string& name, const Value& value) {
  self.before_change();
  dict_of(self.ensure_instance().attributes).put(name, value);
}

void require_known_type(const Value& value) {
  if (const auto* unknown = value.is(Kind::other) ? value.as<Unknown>() : nullptr)
    throw unknown->refusal("what depends on the type of");
}

Value type_of(const Value& value) {
  require_known_type(value);
  if (has_program_class(value)) return value.object()->instance()->type;
  const Library::Entry* entry = standard_library().find(class_path(value));
  if (entry == nullptr) throw unsupported(fmt::format("`type` of a '{}' object", type_name(value)));
  return make<LibraryObject>(*entry);
}

bool is_class(const Value& value) {
  const auto* named = value.as<LibraryObject>();
  return named != nullptr ? !named->entry.class_name.empty() : value.as<Class>() != nullptr;
}

bool is_instance_of(const Value& value, const Value& classes) {
  require_known_type(value);
  if (has_program_class(value)) return class_derives_from(program_class(*value.object()), nullptr, classes);
  return class_derives_from(nullptr, standard_library().find(class_path(value)), classes);
}

bool is_subclass(const Value& derived, const Value& classes) {
  if (!is_class(derived)) throw Error("TypeError", "issubclass() arg 1 must be a class");
  const auto* named = derived.as<LibraryObject>();
  return class_derives_from(derived.as<Class>(), named != nullptr ? &named->entry : nullptr, classes);
}

const Signature* signature_of(const Value& callable) {
  const DepthGuard depth;
  return callable.object() != nullptr ? callable.object()->call_signature() : nullptr;
}

std::string Method::repr() const {
  const DepthGuard depth;
  const Value name = find_attribute(function, "__qualname__");
  return fmt::format("<bound method {} of {}>", name.is_text() ? name.text() : name_of_function(function),
                     dsl::repr(receiver));
}

Value Method::attribute(const std::string& name) {
  if (name == "__self__") return receiver;
  if (name == "__func__") return function;
  const DepthGuard depth;
  return name == "__class__" || name == "__call__" ? Value::unset() : find_attribute(function, name);
}

Value Method::call(Arguments arguments) {
  arguments.positional.insert(arguments.positional.begin(), receiver);
  return dsl::call(function, std::move(arguments));
}

const Signature* Method::call_signature() {
  const Signature* whole = signature_ ? nullptr : signature_of(function);
  if (whole != nullptr) signature_ = whole->bound();
  return signature_ ? &*signature_ : nullptr;
}

bool Method::equals(const Value& other) const {
  const auto* method = other.as<Method>();
  return method != nullptr && method->function.object() == function.object() &&
         method->receiver.object() == receiver.object();
}

}  // namespace whygrad::dsl
