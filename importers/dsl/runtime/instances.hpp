#pragma once

#include <initializer_list>

#include "importers/dsl/runtime/value.hpp"

// Where the program's classes have their say in what Python does with an object. protocol.cpp and
// operators.cpp ask here first.
namespace whygrad::dsl {

inline bool has_program_class(const Value& value) {
  return value.object() != nullptr && value.object()->has_program_class();
}

// A descriptor that is asked before the `__dict__`, and takes assignments: `property`.
class DataDescriptor : public Object {
 public:
  // `value` is unset for `del`.
  virtual void assign(const Value& instance, const std::string& name, const Value& value) = 0;
};

// A member of the class `owner`, as it is read through `instance`, which is unset for the class itself.
Value bind_member(const Value& member, const Value& instance, const Value& owner);

// Unset if there is none. What a property or `__getattr__` raises is passed on.
Value read_attribute(const Value& object, const std::string& name);
// Gives an assignment to the class's descriptor of that name, if it has one. `value` is unset for `del`.
bool assign_through_class(const Value& object, const std::string& name, const Value& value);

// The special method of the value's class, bound. Unset unless the program defines it.
Value overriding_method(const Value& value, std::string_view name);
// Its result, or unset.
Value call_override(const Value& value, std::string_view name, std::initializer_list<Value> arguments = {});
// A special method that runs the object's virtual one, as `super().__call__` does. It is unbound if `object`
// is unset. Unset for any other name.
Value native_special_method(const Value& object, std::string_view name);

// Each is unset if the program's classes lack the method, or answer `NotImplemented`.
Value overridden_unary(syntax::UnaryOp op, const Value& operand);
Value overridden_binary(syntax::BinaryOp op, const Value& left, const Value& right);
Value overridden_in_place(syntax::BinaryOp op, const Value& left, const Value& right);
Value overridden_comparison(syntax::CompareOp op, const Value& left, const Value& right);

Value not_implemented();

}  // namespace whygrad::dsl
