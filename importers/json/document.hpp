#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "engine/trace/input_error.hpp"
#include "engine/trace/limits.hpp"

// JSON that remembers where each value stood, so that errors and findings can point at it.
namespace whygrad::json {

enum class Kind : std::uint8_t { null, boolean, integer, real, string, array, object };

struct Value {
  Kind kind = Kind::null;
  trace::Span span;
  std::string key;  // of an object's member
  trace::Span key_span;

  std::int64_t integer = 0;  // also a boolean
  double real = 0;           // set for an integer too
  std::string string;
  std::vector<Value> items;  // of an array, or an object's members in the file's order

  bool is(Kind wanted) const { return kind == wanted; }
  bool is_number() const { return is(Kind::integer) || is(Kind::real); }
  // Null if this is no object, or has no such member.
  const Value* find(std::string_view name) const;

  // Each of these throws an InputError that says what was expected here.
  const Value& at(std::string_view name) const;
  bool as_bool() const;
  std::int64_t as_integer() const;  // takes `2.0` too, as some writers cannot tell it from `2`
  double as_number() const;
  const std::string& as_string() const;
  const std::vector<Value>& as_array() const;
  const std::vector<Value>& as_object() const;
  const std::string& as_one_of(const std::vector<std::string>& choices) const;
  // `what` names the object in the message: "a tape".
  void allow_keys(const std::vector<std::string>& keys, std::string_view what) const;
  // For an object whose writer may add keys of its own: refuses only one that is close to a key that is
  // absent.
  void refuse_misspelt_keys(const std::vector<std::string>& keys, std::string_view what) const;
  [[noreturn]] void expected(std::string_view what) const;
};

// Reads decoded text. Throws InputError for bad syntax, a key given twice, or nesting past the limit.
Value parse(std::string_view text, const trace::Limits& limits = {});

// `did you mean ...?` if one of the choices is close, and otherwise a list of them.
std::string suggest(std::string_view word, const std::vector<std::string>& choices);

}  // namespace whygrad::json
