#include <bit>
#include <cmath>
#include <set>

#include "importers/dsl/builtins/builtins.hpp"
#include "importers/dsl/runtime/class_object.hpp"
#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/exception.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/instances.hpp"
#include "importers/dsl/runtime/library_object.hpp"
#include "importers/dsl/runtime/protocol.hpp"

// `object`, `type`, and the functions that look into them.
namespace whygrad::dsl {
namespace {

struct PlainObject final : Object {
  std::string_view class_path() const override { return "object"; }
};

Object& receiver_of(const Args& args) { return args.self<Object>(); }

// Unlike `super().__setattr__`, this passes a native class's tracking by, as it does in Python.
Value set_plainly(const Args& args) {
  if (receiver_of(args).instance() == nullptr) throw_unassignable_attribute(args[0], args.text(1));
  if (!assign_through_class(args[0], args.text(1), args[2]))
    store_attribute(receiver_of(args), args.text(1), args[2]);
  return {};
}

void add_object(const Table& library) {
  library.add_class("object");
  library.derivable("object", [](const Library::Entry&, const Arguments&) { return make<PlainObject>(); });
  const Table object(library, "object");
  object.add("__new__", "cls, /, *args, **kwargs",
             [](const Args& args) { return allocate_instance(args[0], {args[1].items()}); });
  object.add("__init__", "self, /, *args, **kwargs", [](const Args& args) {
    if (truth(args[1]) || truth(args[2]))
      throw Error("TypeError", "object.__init__() takes exactly one argument (the instance to initialize)");
    return Value();
  });
  object.class_methods().add("__init_subclass__", "cls, /, **kwargs", [](const Args& args) {
    if (truth(args[1])) throw Error("TypeError", "__init_subclass__() takes no keyword arguments");
    return Value();
  });
  object.add("__repr__", "self", [](const Args& args) { return receiver_of(args).repr(); });
  object.add("__str__", "self", [](const Args& args) {
    return args[0].as<Exception>() != nullptr ? receiver_of(args).str() : repr(args[0]);
  });
  object.add("__hash__", "self", [](const Args& args) { return receiver_of(args).hash(); });
  object.add("__eq__", "self, other", [](const Args& args) {
    if (receiver_of(args).equals(args[1])) return Value(true);
    return !args[0].is(Kind::other) && args[1].is(args[0].kind()) ? Value(false) : not_implemented();
  });
  object.add("__ne__", "self, other", [](const Args& args) { return !equals(args[0], args[1]); });
  object.add("__setattr__", "self, name, value", set_plainly);
  object.add("__delattr__", "self, name",
             [](const Args& args) { return call(native_special_method(args[0], "__delattr__"), {args[1]}); });
}

Value type_or_new_class(const Args& args) {
  if (!args.has(1)) return type_of(args[0]);
  if (!args[1].is(Kind::tuple)) throw args.wrong_type(1, "a tuple");
  if (!args[2].is(Kind::dict)) throw args.wrong_type(2, "a dict");
  Value members = make_dict();
  dict_of(members).update(args[2]);
  return make_class(args.text(0), args[1].items(), std::move(members));
}

// Unset only if Python would not find it either.
Value attribute_if_any(const Args& args) {
  require_known_type(args[0]);
  return unless_raises("AttributeError", [&] {
    Value found = read_attribute(args[0], args.text(1));
    if (!found.is_set()) require_really_missing(args[0], args.text(1));
    return found;
  });
}

Value get_attribute(const Args& args) {
  const Values& fallback = args[2].items();
  if (fallback.empty()) return attribute(args[0], args.text(1));
  const Value found = attribute_if_any(args);
  return found.is_set() ? found : fallback.front();
}

Value variables_of(const Args& args) {
  const bool whole =
      args[0].as<Class>() != nullptr || (has_program_class(args[0]) && class_path(args[0]) == "object");
  if (!whole && !class_path(args[0]).ends_with("Namespace"))
    throw unsupported(fmt::format("`vars` of a '{}' object", type_name(args[0])));
  return attribute(args[0], "__dict__");
}

// Only for a class that is all the program's own: of any other, the engine lacks some members.
Value directory_of(const Args& args) {
  const auto* type = has_program_class(args[0]) ? program_class(*args[0].object()) : args[0].as<Class>();
  if (type == nullptr || type->native_base->path != "object")
    throw unsupported(fmt::format("`dir` of a '{}' object", type_name(args[0])));
  std::set<std::string> names;
  for (const char* stem :
       {"class",        "delattr",  "dict",         "dir",    "eq",        "format",        "ge",
        "getattribute", "getstate", "gt",           "hash",   "init",      "init_subclass", "le",
        "lt",           "ne",       "new",          "reduce", "reduce_ex", "repr",          "setattr",
        "sizeof",       "str",      "subclasshook", "weakref"})
    names.insert(fmt::format("__{}__", stem));
  for (const Keyword& stored : stored_attributes(*args[0].object())) names.insert(stored.name);
  for (const Class::Ancestor& ancestor : type->order) {
    if (ancestor.program == nullptr) continue;
    for (const Value& member : ancestor.program->members().keys()) names.insert(str(member));
  }
  return Value(values_of(names));
}

// Addresses would differ from run to run, so objects are numbered as they are asked about. They are kept, so
// that no number comes twice.
Value identity_number(const Value& value) {
  if (value.is_tensor()) return value.tensor().key();
  if (value.object() == nullptr || value.is_text() || value.as<LibraryObject>() != nullptr)
    throw unsupported(fmt::format("`id` of a '{}' object", type_name(value)));
  Value& numbered = Execution::current().slots["id"];
  if (numbered.is_none()) numbered = make_dict();
  const Value address = reinterpret_cast<std::intptr_t>(value.object());
  constexpr std::int64_t first_number = std::int64_t{1} << 46;  // above the keys of tensors
  if (!contains(numbered, address))
    set_item(numbered, address, make_tuple({first_number + length(numbered), value}));
  return item(numbered, address).items().front();
}

// CPython's, for numbers and tuples. Its hash of anything else changes from run to run, and this does not.
std::int64_t python_hash(const Value& value) {
  constexpr int modulus_bits = 61;
  constexpr std::int64_t modulus = (std::int64_t{1} << modulus_bits) - 1;
  std::int64_t result = 0;
  if (value.is_integer()) {
    result = value.integer() % modulus;
  } else if (value.is(Kind::real) && std::isinf(value.number())) {
    result = value.number() > 0 ? 314159 : -314159;
  } else if (value.is(Kind::real) && !std::isnan(value.number())) {
    // The mantissa times a power of two, which modulo 2^61 - 1 is a rotation.
    int exponent = 0;
    const auto mantissa =
        static_cast<std::uint64_t>(std::ldexp(std::frexp(std::abs(value.number()), &exponent), 53));
    const int shift = ((exponent - 53) % modulus_bits + modulus_bits) % modulus_bits;
    result =
        static_cast<std::int64_t>(((mantissa << shift) & modulus) | (mantissa >> (modulus_bits - shift)));
    if (value.number() < 0) result = -result;
  } else if (value.is(Kind::array) && value.tensor().rank() == 0) {
    result = python_hash(call_method(value, "item"));
  } else if (value.is(Kind::tuple) && !overrides(*value.object(), "__hash__")) {
    const DepthGuard depth;
    constexpr std::uint64_t seed = 2870177450012600261U;
    std::uint64_t mixed = seed;
    for (const Value& item : value.items())
      mixed = std::rotl(mixed + static_cast<std::uint64_t>(python_hash(item)) * 14029467366897019727U, 31) *
              11400714785074694791U;
    result = static_cast<std::int64_t>(mixed + (value.items().size() ^ (seed ^ 3527539U)));
  } else {
    const std::size_t own = hash(value);
    const bool is_address = value.object() != nullptr && own == std::hash<const Object*>()(value.object());
    result = is_address ? identity_number(value).integer() : static_cast<std::int64_t>(own);
  }
  return result == -1 ? -2 : result;
}

}  // namespace

void add_objects(const Table& library) {
  add_object(library);
  for (const char* path : {"type", "types.method", "types.NotImplementedType"}) library.add_class(path);
  library.constant("NotImplemented", [](const Args&) { return not_implemented(); });
  library.add("type", "value, bases=None, members=None, /", type_or_new_class);
  library.add("type.mro", "self",
              [](const Args& args) { return Value(collect(attribute(args[0], "__mro__"))); });
  library.add("isinstance", "value, classes",
              [](const Args& args) { return is_instance_of(args[0], args[1]); });
  library.add("issubclass", "derived, classes",
              [](const Args& args) { return is_subclass(args[0], args[1]); });
  library.add("callable", "value", [](const Args& args) { return is_callable(args[0]); });
  library.add("hash", "value", python_hash);
  library.add("id", "value", identity_number);
  library.add("vars", "object", variables_of);
  library.add("dir", "object", directory_of);
  library.add("hasattr", "value, name", [](const Args& args) { return attribute_if_any(args).is_set(); });
  library.add("getattr", "value, name, *default", get_attribute);
  library.add("setattr", "object, name, value", [](const Args& args) {
    set_attribute(args[0], args.text(1), args[2]);
    return Value();
  });
  library.add("delattr", "object, name", [](const Args& args) {
    erase_attribute(args[0], args.text(1));
    return Value();
  });
}

}  // namespace whygrad::dsl
