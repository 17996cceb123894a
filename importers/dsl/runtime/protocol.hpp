#pragma once

#include "importers/dsl/runtime/value.hpp"

// What Python does with any value. Everything here throws the Error that Python would raise.
namespace whygrad::dsl {

std::string_view class_path(const Value& value);
// `type(value).__name__`
std::string type_name(const Value& value);
// Whether the value's class is this one or derives from it.
bool is_instance(const Value& value, std::string_view path);

std::string repr(const Value& value);
std::string str(const Value& value);
// `1.5`, `1e-05`, `nan`
std::string float_repr(double real);

bool truth(const Value& value);
bool equals(const Value& a, const Value& b);
bool identical(const Value& a, const Value& b);
// How containers compare their items.
bool same_or_equal(const Value& a, const Value& b);
std::size_t hash(const Value& value);

// These take a tensor or an array of one element too, and record nothing.
std::int64_t to_integer(const Value& value);
double to_number(const Value& value);
const std::string& to_text(const Value& value);

bool is_callable(const Value& value);
Value call(const Value& function, Arguments arguments);
inline Value call(const Value& function, Values positional) {
  return call(function, Arguments{std::move(positional)});
}
inline Value call(const Value& function, std::initializer_list<Value> positional) {
  return call(function, Values(positional));
}

Value attribute(const Value& object, const std::string& name);
// Unset if there is none.
Value find_attribute(const Value& object, const std::string& name);
void set_attribute(const Value& object, const std::string& name, const Value& value);
void erase_attribute(const Value& object, const std::string& name);

std::int64_t length(const Value& value);
Value item(const Value& object, const Value& index);
void set_item(const Value& object, const Value& index, const Value& value);
void erase_item(const Value& object, const Value& index);
bool contains(const Value& container, const Value& member);

Stream iterate(const Value& iterable);
Values collect(const Value& iterable);

// `with manager as entered:`
void manage(const Value& manager, const std::function<void(const Value& entered)>& body);

// The library's value at a dotted path: `tf.nn.relu`.
Value library_value(std::string_view path);

}  // namespace whygrad::dsl
