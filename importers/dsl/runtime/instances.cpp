#include "importers/dsl/runtime/instances.hpp"

#include <algorithm>
#include <array>

#include "importers/dsl/runtime/class_object.hpp"
#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/closure.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/exception.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/library_object.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/runtime/real_attributes.hpp"
#include "importers/dsl/runtime/sequences.hpp"

namespace whygrad::dsl {
namespace {

struct NotImplemented final : Object {
  std::string_view class_path() const override { return "types.NotImplementedType"; }
  std::string repr() const override { return "NotImplemented"; }
  bool equals(const Value& other) const override { return other.as<NotImplemented>() != nullptr; }
};

// In the order of the enumerations.
constexpr std::array unary_methods{"__neg__", "__pos__", "__invert__"};
constexpr std::array binary_stems{"add",    "sub", "mul", "truediv", "floordiv", "mod",   "pow",
                                  "matmul", "and", "or",  "xor",     "lshift",   "rshift"};
constexpr std::array comparison_methods{"__eq__", "__ne__", "__lt__", "__le__", "__gt__", "__ge__"};
constexpr std::array mirrored_methods{"__eq__", "__ne__", "__gt__", "__ge__", "__lt__", "__le__"};

std::string binary_method(const char* prefix, syntax::BinaryOp op) {
  return fmt::format("__{}{}__", prefix, binary_stems.at(static_cast<std::size_t>(op)));
}

Value operator_answer(const Value& self, std::string_view method, const Value& other) {
  // Python derives `!=` from `==`.
  if (method == "__ne__" && has_program_class(self) && !overrides(*self.object(), method)) {
    const Value same = operator_answer(self, "__eq__", other);
    return same.is_set() ? Value(!truth(same)) : same;
  }
  Value answer = call_override(self, method, {other});
  return answer.as<NotImplemented>() != nullptr ? Value::unset() : answer;
}

// Whether the class of `right` derives from that of `left`, and so may be asked first.
bool right_is_more_derived(const Value& left, const Value& right) {
  return has_program_class(left) && has_program_class(right) &&
         program_class(*left.object()) != program_class(*right.object()) &&
         is_instance_of(right, type_of(left));
}

Value either_answer(const Value& left, std::string_view method, const Value& right, std::string_view mirrored,
                    bool right_first) {
  Value answer = right_first ? operator_answer(right, mirrored, left) : operator_answer(left, method, right);
  if (answer.is_set()) return answer;
  return right_first ? operator_answer(left, method, right) : operator_answer(right, mirrored, left);
}

bool is_data_descriptor(const Value& member) {
  if (!member.is(Kind::other)) return false;
  if (!has_program_class(member)) return member.as<DataDescriptor>() != nullptr;
  return overrides(*member.object(), "__set__") && overrides(*member.object(), "__get__");
}

Value read_native_attribute(const Value& object, const std::string& name) {
  if (Object* self = object.object()) {
    if (const Instance* instance = self->instance()) {
      if (Value stored = dict_of(instance->attributes).find(name); stored.is_set()) return stored;
      if (name == "__dict__") return instance->attributes;
    }
    if (Value own = self->attribute(name); own.is_set()) return own;
  }
  const Library::Entry* owner = standard_library().find(class_path(object));
  if (const Library::Entry* member = find_member(owner, name)) return evaluate_entry(*member, object);
  if (name == "__class__" && owner != nullptr) return make<LibraryObject>(*owner);
  if (name == "__call__")
    return object.object() != nullptr && object.object()->callable() ? native_special_method(object, name)
                                                                     : Value::unset();
  const bool special = object.object() != nullptr && name.starts_with("__") &&
                       real_presence(owner, name) == Presence::possible;
  return special ? native_special_method(object, name) : Value::unset();
}

Value read_instance_attribute(const Value& object, const std::string& name) {
  Object& self = *object.object();
  Value type = self.instance()->type;
  const Class::Member member = program_class(self)->find(name);
  if (is_data_descriptor(member.program)) return bind_member(member.program, object, type);
  if (Value stored = stored_attribute(self, name); stored.is_set()) return stored;
  if (member.program.is_set()) return bind_member(member.program, object, type);
  if (name == "__class__") return type;
  if (Value own = self.attribute(name); own.is_set()) return own;
  return member.native != nullptr ? evaluate_entry(*member.native, object)
                                  : read_native_attribute(object, name);
}

// Without a `__dict__` anywhere in its ancestry, an object takes only the attributes that `__slots__` list.
void require_slot(const Value& object, const std::string& name) {
  const Class& type = *program_class(*object.object());
  if (type.native_base != type.order.back().native) return;
  for (const Class::Ancestor& ancestor : type.order) {
    if (ancestor.program == nullptr) continue;
    const Value slots = ancestor.program->members().find("__slots__");
    if (!slots.is_set() || contains(slots, name) || contains(slots, "__dict__")) return;
  }
  throw error("AttributeError", "'{}' object has no attribute '{}'", type.name, name);
}

struct SpecialMethod {
  std::string_view name;
  std::size_t operands;  // after the receiver
  Value (*run)(Object& self, const Values& operands);
};

Value set_natively(Object& self, const Values& operands) {
  const std::string& name = to_text(operands[0]);
  const Value value = operands.size() > 1 ? operands[1] : Value::unset();
  if (assign_through_class(Value(&self), name, value)) return {};
  value.is_set() ? self.set_attribute(name, value) : self.erase_attribute(name);
  return {};
}

constexpr auto special_methods = std::to_array<SpecialMethod>({
    {"__setattr__", 2, set_natively},
    {"__delattr__", 1, set_natively},
    {"__len__", 0,
     [](Object& self, const Values&) {
       const std::optional<std::int64_t> count = self.length();
       if (!count) throw error("TypeError", "object of type '{}' has no len()", type_name(Value(&self)));
       return Value(*count);
     }},
    {"__getitem__", 1, [](Object& self, const Values& operands) { return self.item(operands[0]); }},
    {"__setitem__", 2,
     [](Object& self, const Values& operands) {
       self.set_item(operands[0], operands[1]);
       return Value();
     }},
    {"__delitem__", 1,
     [](Object& self, const Values& operands) {
       self.erase_item(operands[0]);
       return Value();
     }},
    {"__contains__", 1,
     [](Object& self, const Values& operands) { return Value(self.contains(operands[0])); }},
    {"__iter__", 0,
     [](Object& self, const Values&) {
       return make<Iterator>("types.iterator",
                             [kept = Value(&self), next = self.iterate()] { return next(); });
     }},
});

}  // namespace

Value not_implemented() { return make<NotImplemented>(); }

Value bind_member(const Value& member, const Value& instance, const Value& owner) {
  if (!member.is(Kind::other)) return member;
  if (!has_program_class(member)) return member.object()->bound_to(instance, owner);
  const DepthGuard depth;
  const Value got = call_override(member, "__get__", {instance.is_set() ? instance : Value(), owner});
  return got.is_set() ? got : member;
}

Value read_attribute(const Value& object, const std::string& name) {
  if (!has_program_class(object)) return read_native_attribute(object, name);
  if (!overrides(*object.object(), "__getattr__")) return read_instance_attribute(object, name);
  const Value found = unless_raises("AttributeError", [&] {
    Value own = read_instance_attribute(object, name);
    if (!own.is_set()) require_really_missing(object, name);
    return own;
  });
  return found.is_set() ? found : call_override(object, "__getattr__", {name});
}

bool assign_through_class(const Value& object, const std::string& name, const Value& value) {
  if (!has_program_class(object)) return false;
  if (name == "__class__") throw unsupported("an assignment to `__class__`");
  if (name == "__dict__") {
    if (!value.is(Kind::dict))
      throw error("TypeError", "__dict__ must be set to a dictionary, not a '{}'", type_name(value));
    object.object()->before_change();
    object.object()->instance()->attributes = value;
    return true;
  }
  const Value member = program_class(*object.object())->find(name).program;
  if (auto* descriptor = member.as<DataDescriptor>()) {
    descriptor->assign(object, name, value);
    return true;
  }
  if (has_program_class(member)) {
    const Value result = value.is_set() ? call_override(member, "__set__", {object, value})
                                        : call_override(member, "__delete__", {object});
    if (result.is_set()) return true;
  }
  require_slot(object, name);
  return false;
}

Value overriding_method(const Value& value, std::string_view name) {
  if (!has_program_class(value)) return Value::unset();
  const Value member = program_class(*value.object())->find(name).program;
  return bind_member(member, value, value.object()->instance()->type);
}

Value call_override(const Value& value, std::string_view name, std::initializer_list<Value> arguments) {
  const Value method = overriding_method(value, name);
  return method.is_set() ? call(method, arguments) : method;
}

Value native_special_method(const Value& object, std::string_view name) {
  const auto* special = std::find_if(special_methods.begin(), special_methods.end(),
                                     [&](const SpecialMethod& method) { return method.name == name; });
  if (special == special_methods.end() && name != "__call__") return Value::unset();
  Value function = make<Wrapper>(Value(), [special](Arguments arguments) {
    Values& given = arguments.positional;
    if (given.empty() || given.front().object() == nullptr)
      throw Error("TypeError", "a special method needs an object");
    const Value self = given.front();
    given.erase(given.begin());
    if (special == special_methods.end()) return self.object()->call(std::move(arguments));
    if (given.size() != special->operands || !arguments.keywords.empty())
      throw error("TypeError", "`{}` expected {} arguments, got {}", special->name, special->operands,
                  given.size());
    return special->run(*self.object(), given);
  });
  return object.is_set() ? make<Method>(std::move(function), object) : function;
}

Value overridden_unary(syntax::UnaryOp op, const Value& operand) {
  return call_override(operand, unary_methods.at(static_cast<std::size_t>(op)));
}

Value overridden_binary(syntax::BinaryOp op, const Value& left, const Value& right) {
  const std::string method = binary_method("", op);
  const std::string reflected = binary_method("r", op);
  if (has_program_class(left) && has_program_class(right) &&
      program_class(*left.object()) == program_class(*right.object()))
    return operator_answer(left, method, right);
  const auto reflection_of = [&](const Value& value) {
    return program_class(*value.object())->find(reflected).program.object();
  };
  return either_answer(left, method, right, reflected,
                       right_is_more_derived(left, right) && reflection_of(left) != reflection_of(right));
}

Value overridden_in_place(syntax::BinaryOp op, const Value& left, const Value& right) {
  return has_program_class(left) ? operator_answer(left, binary_method("i", op), right) : Value::unset();
}

Value overridden_comparison(syntax::CompareOp op, const Value& left, const Value& right) {
  const auto index = static_cast<std::size_t>(op);
  return either_answer(left, comparison_methods.at(index), right, mirrored_methods.at(index),
                       right_is_more_derived(left, right));
}

}  // namespace whygrad::dsl
