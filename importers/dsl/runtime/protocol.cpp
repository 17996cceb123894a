#include "importers/dsl/runtime/protocol.hpp"

#include <cmath>

#include "importers/dsl/builtins/format.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/library_object.hpp"
#include "importers/dsl/tensors/operators.hpp"
#include "importers/dsl/tensors/tensor_object.hpp"

namespace whygrad::dsl {
namespace {

Array only_element(const Value& value) {
  const Tensor tensor = value.tensor();
  if (tensor.size() == 1) return tensor.array();
  throw error("TypeError",
              "only a tensor or array of one element converts to a Python number, and this has shape {}",
              tensor::describe(tensor.shape()));
}

Object& object_that_is(const Value& value, const char* able) {
  if (value.object() == nullptr)
    throw blaming_none(value.is_none(), error("TypeError", "'{}' object is not {}", type_name(value), able));
  return *value.object();
}

}  // namespace

std::string_view class_path(const Value& value) {
  switch (value.kind()) {
    case Kind::unset:
    case Kind::none:
      return "types.NoneType";
    case Kind::ellipsis:
      return "types.ellipsis";
    case Kind::boolean:
      return "bool";
    case Kind::integer:
      return "int";
    case Kind::real:
      return "float";
    default:
      return value.object()->class_path();
  }
}

std::string type_name(const Value& value) {
  const std::string_view path = class_path(value);
  const Library::Entry* entry = standard_library().find(path);
  return entry != nullptr ? short_name(*entry) : std::string(path.substr(path.rfind('.') + 1));
}

bool is_instance(const Value& value, std::string_view path) {
  const Library::Entry* base = standard_library().find(path);
  return base != nullptr && derives_from(standard_library().find(class_path(value)), *base);
}

std::string repr(const Value& value) {
  Execution::current().step();
  switch (value.kind()) {
    case Kind::unset:
    case Kind::none:
      return "None";
    case Kind::ellipsis:
      return "Ellipsis";
    case Kind::boolean:
      return value.integer() != 0 ? "True" : "False";
    case Kind::integer:
      return std::to_string(value.integer());
    case Kind::real:
      return float_repr(value.number());
    default:
      return value.object()->repr();
  }
}

std::string str(const Value& value) {
  return value.object() != nullptr ? value.object()->str() : repr(value);
}

bool truth(const Value& value) {
  if (value.is_number()) return value.number() != 0;
  if (value.object() == nullptr) return value.is(Kind::ellipsis);
  if (!value.is_tensor()) return value.object()->length().value_or(1) != 0;
  const Array array = value.tensor().array();
  if (array.size() != 1) {
    throw Error(
        "ValueError",
        fmt::format("the truth value of an array of shape {} is ambiguous", tensor::describe(array.shape())),
        "use `tf.reduce_any` or `tf.reduce_all`; to test for a missing gradient, write `is None`");
  }
  return array.dtype() == DType::string ? !array.data<std::string>()->empty() : array.number() != 0;
}

bool identical(const Value& a, const Value& b) {
  if (a.kind() != b.kind()) return false;
  if (a.is(Kind::variable)) return a.as<VariableObject>()->variable == b.as<VariableObject>()->variable;
  if (a.object() == nullptr) return a.integer() == b.integer() || !a.is_number();
  if (a.object() == b.object()) return true;
  // These are made anew on each use, where Python has one of each.
  return (a.is(Kind::other) || a.is_text()) && a.object()->equals(b) && b.object()->equals(a);
}

bool equals(const Value& a, const Value& b) {
  if (a.is_integer() && b.is_integer()) return a.integer() == b.integer();
  if (a.is_number() && b.is_number()) return a.number() == b.number();
  if (a.is_tensor() || b.is_tensor()) {
    const auto is_scalar = [](const Value& value) {
      return value.is_number() ||
             (value.is(Kind::array) && value.tensor().rank() == 0 && value.tensor().dtype() != DType::string);
    };
    if (is_scalar(a) && is_scalar(b)) return to_number(a) == to_number(b);
    return truth(compare_tensors(syntax::CompareOp::equal, a, b));
  }
  if (a.object() == nullptr && b.object() == nullptr) return a.kind() == b.kind();
  // As in Python, the right side has its say if the left does not know it: `np.float32 == x.dtype`.
  if (a.object() != nullptr && a.object()->equals(b)) return true;
  return b.object() != nullptr && class_path(a) != class_path(b) && b.object()->equals(a);
}

bool same_or_equal(const Value& a, const Value& b) {
  Execution::current().step();
  if (a.object() != nullptr && (a.object() == b.object() || (a.is(Kind::variable) && identical(a, b))))
    return true;
  return equals(a, b);
}

std::size_t hash(const Value& value) {
  Execution::current().step();
  if (value.object() != nullptr) return value.object()->hash();
  if (!value.is(Kind::real)) return value.is_integer() ? value.integer() : 0;
  const double real = value.number();
  const bool whole = std::abs(real) < 0x1p63 && real == std::floor(real);
  return whole ? static_cast<std::int64_t>(real) : std::hash<double>()(real);
}

std::int64_t to_integer(const Value& value) {
  if (value.is_integer()) return value.integer();
  if (!value.is_tensor())
    throw blaming_none(value.is_none(), error("TypeError", "'{}' object cannot be interpreted as an integer",
                                              type_name(value)));
  const Array array = only_element(value);
  if (tensor::is_floating(array.dtype())) {
    throw error("TypeError", "a {} value cannot be interpreted as an integer",
                tensor::dtype_name(array.dtype()));
  }
  return array.integer();
}

double to_number(const Value& value) {
  if (value.is_number()) return value.number();
  if (!value.is_tensor())
    throw blaming_none(value.is_none(),
                       error("TypeError", "must be a real number, not {}", type_name(value)));
  return only_element(value).number();
}

const std::string& to_text(const Value& value) {
  if (!value.is_text()) throw error("TypeError", "expected a string, not {}", type_name(value));
  return value.text();
}

bool is_callable(const Value& value) { return value.object() != nullptr && value.object()->callable(); }

Value call(const Value& function, Arguments arguments) {
  Execution::current().check_stack();
  return object_that_is(function, "callable").call(std::move(arguments));
}

Value find_attribute(const Value& object, const std::string& name) {
  if (object.object() != nullptr) {
    if (Value own = object.object()->attribute(name); own.is_set()) return own;
  }
  const Library::Entry* owner = standard_library().find(class_path(object));
  if (const Library::Entry* member = find_member(owner, name)) return evaluate_entry(*member, object);
  return name == "__class__" && owner != nullptr ? make<LibraryObject>(*owner) : Value::unset();
}

Value attribute(const Value& object, const std::string& name) {
  Value found = find_attribute(object, name);
  if (!found.is_set()) throw_missing_attribute(object, name);
  return found;
}

void set_attribute(const Value& object, const std::string& name, const Value& value) {
  if (object.object() == nullptr) throw_missing_attribute(object, name);
  object.object()->set_attribute(name, value);
}

std::int64_t length(const Value& value) {
  const std::optional<std::int64_t> count =
      value.object() != nullptr ? value.object()->length() : std::nullopt;
  if (count) return *count;
  if (value.is(Kind::tensor)) throw error("TypeError", "a scalar tensor has no `len()`");
  throw blaming_none(value.is_none(),
                     error("TypeError", "object of type '{}' has no len()", type_name(value)));
}

Value item(const Value& object, const Value& index) {
  return object_that_is(object, "subscriptable").item(index);
}

void set_item(const Value& object, const Value& index, const Value& value) {
  object_that_is(object, "subscriptable").set_item(index, value);
}

bool contains(const Value& container, const Value& member) {
  return object_that_is(container, "iterable").contains(member);
}

Stream iterate(const Value& iterable) {
  return
      [iterable, next = object_that_is(iterable, "iterable").iterate(), &execution = Execution::current()] {
        execution.step();
        return next();
      };
}

Values collect(const Value& iterable) {
  if (iterable.is_sequence()) return iterable.items();
  const Stream next = iterate(iterable);
  if (const auto count = iterable.object()->length()) Heap::require_room(*count, sizeof(Value));
  Values items;
  for (Value item = next(); item.is_set(); item = next()) items.push_back(std::move(item));
  return items;
}

Value library_value(std::string_view path) {
  if (const Library::Entry* entry = standard_library().find(path)) return evaluate_entry(*entry);
  const std::size_t dot = path.rfind('.');
  if (dot == std::string_view::npos) throw error("NameError", "name `{}` is not defined", path);
  return attribute(library_value(path.substr(0, dot)), std::string(path.substr(dot + 1)));
}

}  // namespace whygrad::dsl
