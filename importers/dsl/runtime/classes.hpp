#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "importers/dsl/runtime/signature.hpp"
#include "importers/dsl/runtime/value.hpp"

// What native code needs to work with the program's classes, and to let them derive from its own.
//
//   library.add_class("tf.Module");
//   library.derivable("tf.Module", [](const Library::Entry&, const Arguments&) { return make<Module>(); });
//   library.add("tf.Module.__init__", "self, name=None", ...);
//
// Calling that class, or one that the program derives from it, allocates the native object, gives it its
// class and an empty `__dict__`, and calls `__init__`. So the object must be safe to use before the native
// `__init__` has run: a program may forget `super().__init__()`.
//
// The object's virtual methods, and its `class_path`, stay the native ones, which `super()` reaches. The
// functions of protocol.hpp and operators.hpp prefer what the program has overridden. Each assignment that no
// property of the program takes arrives at `Object::set_attribute`, which is the place to track it. Reading
// tries the program's properties, the `__dict__`, the program's classes, `Object::attribute` and the Library.
namespace whygrad::dsl {

// `self.name(...)`, as the program may have overridden it.
Value call_method(const Value& self, const std::string& name, Arguments arguments = {});
// Whether a class of the program defines `name` for this object, ahead of any native class.
bool overrides(const Object& self, std::string_view name);

// The object's `__dict__`, past every hook and property.
std::vector<Keyword> stored_attributes(const Object& self);         // in the order of first assignment
Value stored_attribute(const Object& self, std::string_view name);  // unset if there is none
void store_attribute(Object& self, const std::string& name, const Value& value);

// `type(value)`. `type_name`, in protocol.hpp, is its name.
Value type_of(const Value& value);
// Refuses a value that the run cannot know, whose class would be a guess.
void require_known_type(const Value& value);
bool is_class(const Value& value);
// `isinstance` and `issubclass`, where `classes` is a class or a tuple of them.
bool is_instance_of(const Value& value, const Value& classes);
bool is_subclass(const Value& derived, const Value& classes);

// The parameters that a caller must supply, so without a method's `self`. It lives as long as `callable`.
// Null if they are not known.
const Signature* signature_of(const Value& callable);

// `function` with `receiver` for its first argument: what `Object::bound_to` of a function gives.
class Method final : public Object {
 public:
  Method(Value function, Value receiver) : function(std::move(function)), receiver(std::move(receiver)) {}

  std::string_view class_path() const override { return "types.method"; }
  std::string repr() const override;
  Value attribute(const std::string& name) override;
  bool callable() const override { return true; }
  Value call(Arguments arguments) override;
  const Signature* call_signature() override;
  bool equals(const Value& other) const override;
  std::size_t hash() const override { return std::hash<const Object*>()(receiver.object()); }

  const Value function;
  const Value receiver;

 private:
  std::optional<Signature> signature_;
};

}  // namespace whygrad::dsl
