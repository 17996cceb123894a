#include "importers/dsl/runtime/protocol.hpp"

#include <cmath>

#include "importers/dsl/runtime/class_object.hpp"
#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/exception.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/instances.hpp"
#include "importers/dsl/runtime/library_object.hpp"
#include "importers/dsl/runtime/operators.hpp"
#include "importers/dsl/runtime/sequences.hpp"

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

std::string text_from(const Value& result, const char* method) {
  if (result.is(Kind::string)) return result.text();
  throw error("TypeError", "{} returned non-string (type {})", method, type_name(result));
}

// What `__iter__` returned.
Stream stream_of_iterator(const Value& iterator) {
  if (!has_program_class(iterator)) {
    if (iterator.as<Iterator>() != nullptr) return iterate(iterator);
  } else if (const Value next = overriding_method(iterator, "__next__"); next.is_set()) {
    return [next] { return unless_raises("StopIteration", [&] { return call(next, {}); }); };
  }
  throw error("TypeError", "iter() returned non-iterator of type '{}'", type_name(iterator));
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
  if (has_program_class(value)) return program_class(*value.object())->name;
  require_known_type(value);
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
      if (const Value text = call_override(value, "__repr__"); text.is_set())
        return text_from(text, "__repr__");
      return value.object()->repr();
  }
}

std::string float_repr(double real) {
  if (std::isnan(real)) return "nan";
  const std::string text = fmt::format("{}", real);
  return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

std::string str(const Value& value) {
  if (value.object() == nullptr) return repr(value);
  if (!value.object()->has_program_class()) return value.object()->str();
  if (const Value text = call_override(value, "__str__"); text.is_set()) return text_from(text, "__str__");
  return value.as<Exception>() == nullptr && overrides(*value.object(), "__repr__") ? repr(value)
                                                                                    : value.object()->str();
}

bool truth(const Value& value) {
  if (value.is_number()) return value.number() != 0;
  if (value.object() == nullptr) return value.is(Kind::ellipsis);
  if (!value.object()->has_program_class()) return value.object()->is_true();
  const Value flag = call_override(value, "__bool__");
  if (flag.is(Kind::boolean)) return flag.integer() != 0;
  if (flag.is_set()) throw error("TypeError", "__bool__ should return bool, returned {}", type_name(flag));
  return overrides(*value.object(), "__len__") ? length(value) != 0 : value.object()->is_true();
}

bool identical(const Value& a, const Value& b) {
  if (a.kind() != b.kind()) return false;
  if (a.object() == nullptr) return a.integer() == b.integer() || !a.is_number();
  if (a.object() == b.object()) return true;
  // These are made anew on each use, where Python has one of each.
  return (a.is(Kind::other) || a.is(Kind::variable) || a.is_text()) && a.object()->equals(b) &&
         b.object()->equals(a);
}

bool equals(const Value& a, const Value& b) {
  if (a.is_integer() && b.is_integer()) return a.integer() == b.integer();
  if (a.is_number() && b.is_number()) return a.number() == b.number();
  if (has_program_class(a) || has_program_class(b)) {
    if (const Value same = overridden_comparison(syntax::CompareOp::equal, a, b); same.is_set())
      return truth(same);
  }
  if (a.is_tensor() || b.is_tensor()) {
    const auto is_scalar = [](const Value& value) {
      return value.is_number() ||
             (value.is(Kind::array) && value.tensor().rank() == 0 && value.tensor().dtype() != DType::string);
    };
    if (is_scalar(a) && is_scalar(b)) return to_number(a) == to_number(b);
    return truth((a.is_tensor() ? a : b).object()->comparison(syntax::CompareOp::equal, a, b));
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
  if (const Value method = overriding_method(value, "__hash__"); method.is_set()) {
    if (method.is_none()) throw error("TypeError", "unhashable type: '{}'", type_name(value));
    return to_integer(call(method, {}));
  }
  if (value.object() != nullptr) return value.object()->hash();
  if (!value.is(Kind::real)) return value.is_integer() ? value.integer() : 0;
  const double real = value.number();
  const bool whole = std::abs(real) < 0x1p63 && real == std::floor(real);
  return whole ? static_cast<std::int64_t>(real) : std::hash<double>()(real);
}

std::int64_t to_integer(const Value& value) {
  if (value.is_integer()) return value.integer();
  if (const Value index = call_override(value, "__index__"); index.is_integer()) return index.integer();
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
  if (const Value real = call_override(value, "__float__"); real.is_number()) return real.number();
  if (!value.is_tensor())
    throw blaming_none(value.is_none(),
                       error("TypeError", "must be a real number, not {}", type_name(value)));
  return only_element(value).number();
}

const std::string& to_text(const Value& value) {
  // An array does not remember whether it holds `str` or `bytes`.
  if (value.is(Kind::array) && value.tensor().dtype() == DType::string && value.tensor().rank() == 0)
    throw unsupported("an element of an array of strings in place of a `str`");
  if (!value.is_text()) throw error("TypeError", "expected a string, not {}", type_name(value));
  return value.text();
}

bool is_callable(const Value& value) {
  return value.object() != nullptr && (value.object()->callable() || overrides(*value.object(), "__call__"));
}

Value call(const Value& function, Arguments arguments) {
  Execution::current().check_stack();
  if (has_program_class(function)) {
    if (const Value method = overriding_method(function, "__call__"); method.is_set()) {
      const DepthGuard depth;
      return call(method, std::move(arguments));
    }
  }
  return object_that_is(function, "callable").call(std::move(arguments));
}

Value find_attribute(const Value& object, const std::string& name) {
  if (!has_program_class(object)) return read_attribute(object, name);
  return unless_raises("AttributeError", [&] { return read_attribute(object, name); });
}

Value attribute(const Value& object, const std::string& name) {
  Value found = read_attribute(object, name);
  if (!found.is_set()) throw_missing_attribute(object, name);
  return found;
}

void set_attribute(const Value& object, const std::string& name, const Value& value) {
  if (object.object() == nullptr) throw_missing_attribute(object, name);
  if (!has_program_class(object)) return object.object()->set_attribute(name, value);
  if (call_override(object, "__setattr__", {name, value}).is_set()) return;
  if (!assign_through_class(object, name, value)) object.object()->set_attribute(name, value);
}

void erase_attribute(const Value& object, const std::string& name) {
  if (object.object() == nullptr) throw_missing_attribute(object, name);
  if (call_override(object, "__delattr__", {name}).is_set()) return;
  if (!assign_through_class(object, name, Value::unset())) object.object()->erase_attribute(name);
}

std::int64_t length(const Value& value) {
  if (const Value stated = call_override(value, "__len__"); stated.is_set()) {
    if (to_integer(stated) < 0) throw Error("ValueError", "__len__() should return >= 0");
    return to_integer(stated);
  }
  const std::optional<std::int64_t> count =
      value.object() != nullptr ? value.object()->length() : std::nullopt;
  if (count) return *count;
  if (value.is(Kind::tensor)) throw error("TypeError", "a scalar tensor has no `len()`");
  throw blaming_none(value.is_none(),
                     error("TypeError", "object of type '{}' has no len()", type_name(value)));
}

Value item(const Value& object, const Value& index) {
  if (has_program_class(object)) {
    if (Value found = call_override(object, "__getitem__", {index}); found.is_set()) return found;
  }
  return object_that_is(object, "subscriptable").item(index);
}

void set_item(const Value& object, const Value& index, const Value& value) {
  if (has_program_class(object) && call_override(object, "__setitem__", {index, value}).is_set()) return;
  object_that_is(object, "subscriptable").set_item(index, value);
}

void erase_item(const Value& object, const Value& index) {
  if (call_override(object, "__delitem__", {index}).is_set()) return;
  object_that_is(object, "subscriptable").erase_item(index);
}

bool contains(const Value& container, const Value& member) {
  if (const Value found = call_override(container, "__contains__", {member}); found.is_set())
    return truth(found);
  return object_that_is(container, "iterable").contains(member);
}

Stream iterate(const Value& iterable) {
  const Value iterator = call_override(iterable, "__iter__");
  Stream items =
      iterator.is_set() ? stream_of_iterator(iterator) : object_that_is(iterable, "iterable").iterate();
  return [iterable, next = std::move(items), &execution = Execution::current()] {
    execution.step();
    return next();
  };
}

Values collect(const Value& iterable) {
  if (iterable.is_sequence() && !overrides(*iterable.object(), "__iter__")) return iterable.items();
  const Stream next = iterate(iterable);
  if (const auto count = iterable.object()->length()) Heap::require_room(*count, sizeof(Value));
  Values items;
  for (Value item = next(); item.is_set(); item = next()) items.push_back(std::move(item));
  return items;
}

void manage(const Value& manager, const std::function<void(const Value&)>& body) {
  if (manager.object() == nullptr)
    throw error("TypeError", "'{}' object does not support the context manager protocol", type_name(manager));
  const Value enter = overriding_method(manager, "__enter__");
  const Value leave = overriding_method(manager, "__exit__");
  if (!enter.is_set() || !leave.is_set()) return manager.object()->manage(body);
  const Value entered = call(enter, {});
  const std::optional<Caught> caught = attempt([&] { body(entered); });
  if (!caught) {
    call(leave, {Value(), Value(), Value()});
  } else if (!truth(call(leave, {type_of(caught->exception), caught->exception, Value()}))) {
    caught->rethrow();
  }
}

Value library_value(std::string_view path) {
  if (const Library::Entry* entry = standard_library().find(path)) return evaluate_entry(*entry);
  const std::size_t dot = path.rfind('.');
  if (dot == std::string_view::npos) throw error("NameError", "name `{}` is not defined", path);
  return attribute(library_value(path.substr(0, dot)), std::string(path.substr(dot + 1)));
}

}  // namespace whygrad::dsl
