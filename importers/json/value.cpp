#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "engine/trace/text.hpp"
#include "importers/json/document.hpp"

namespace whygrad::json {
namespace {

std::string describe(const Value& value) {
  switch (value.kind) {
    case Kind::null:
      return "`null`";
    case Kind::boolean:
      return value.integer != 0 ? "`true`" : "`false`";
    case Kind::integer:
      return fmt::format("the number {}", value.integer);
    case Kind::real:
      return fmt::format("the number {}", value.real);
    case Kind::string:
      return "a string";
    case Kind::array:
      return value.items.empty() ? "an empty list" : "a list";
    case Kind::object:
      return "an object";
  }
  return "";
}

// One slip of the fingers: the words differ in one place, by two letters at most.
bool is_slip(std::string_view typed, std::string_view meant) {
  while (!typed.empty() && !meant.empty() && typed.front() == meant.front()) {
    typed.remove_prefix(1);
    meant.remove_prefix(1);
  }
  while (!typed.empty() && !meant.empty() && typed.back() == meant.back()) {
    typed.remove_suffix(1);
    meant.remove_suffix(1);
  }
  return typed.size() <= 2 && meant.size() <= 2;
}

trace::InputError unknown_key(const Value& member, std::string_view what,
                              const std::vector<std::string>& keys) {
  return trace::InputError(fmt::format("unknown key `{}` in {}", member.key, what), member.key_span,
                           suggest(member.key, keys));
}

}  // namespace

const Value* Value::find(std::string_view name) const {
  if (!is(Kind::object)) return nullptr;
  const auto member =
      std::find_if(items.begin(), items.end(), [&](const Value& item) { return item.key == name; });
  return member == items.end() ? nullptr : &*member;
}

const Value& Value::at(std::string_view name) const {
  if (!is(Kind::object)) expected("an object");
  if (const Value* member = find(name)) return *member;
  refuse_misspelt_keys({std::string(name)}, "this object");
  throw trace::InputError(fmt::format("this object needs the key `{}`", name), span);
}

bool Value::as_bool() const {
  if (!is(Kind::boolean)) expected("`true` or `false`");
  return integer != 0;
}

std::int64_t Value::as_integer() const {
  constexpr double largest_exact = 0x1p53;
  if (is(Kind::integer)) return integer;
  if (!is(Kind::real) || real != std::floor(real) || std::abs(real) > largest_exact)
    expected("a whole number");
  return static_cast<std::int64_t>(real);
}

double Value::as_number() const {
  if (!is_number()) expected("a number");
  return real;
}

const std::string& Value::as_string() const {
  if (!is(Kind::string)) expected("a string");
  return string;
}

const std::vector<Value>& Value::as_array() const {
  if (!is(Kind::array)) expected("a list");
  return items;
}

const std::vector<Value>& Value::as_object() const {
  if (!is(Kind::object)) expected("an object");
  return items;
}

const std::string& Value::as_one_of(const std::vector<std::string>& choices) const {
  if (std::find(choices.begin(), choices.end(), as_string()) != choices.end()) return string;
  throw trace::InputError(fmt::format("`{}` cannot be `{}`", key, string), span, suggest(string, choices));
}

void Value::allow_keys(const std::vector<std::string>& keys, std::string_view what) const {
  for (const Value& member : as_object()) {
    if (std::find(keys.begin(), keys.end(), member.key) == keys.end()) throw unknown_key(member, what, keys);
  }
}

void Value::refuse_misspelt_keys(const std::vector<std::string>& keys, std::string_view what) const {
  if (!is(Kind::object)) return;
  for (const Value& member : items) {
    if (std::find(keys.begin(), keys.end(), member.key) != keys.end()) continue;
    for (const std::string& meant : keys) {
      if (is_slip(member.key, meant) && find(meant) == nullptr) throw unknown_key(member, what, {meant});
    }
  }
}

void Value::expected(std::string_view what) const {
  const std::string place = key.empty() ? "" : fmt::format(" for `{}`", key);
  throw trace::InputError(fmt::format("expected {}{}, found {}", what, place, describe(*this)), span);
}

std::string suggest(std::string_view word, const std::vector<std::string>& choices) {
  if (const auto closest = trace::closest_spelling(word, choices))
    return fmt::format("did you mean `{}`?", *closest);
  std::string text = "use one of";
  for (const std::string& choice : choices)
    text += fmt::format("{} `{}`", &choice == &choices[0] ? "" : ",", choice);
  return text;
}

}  // namespace whygrad::json
