#include "importers/dsl/builtins/format.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>

#include "engine/autodiff/printed.hpp"
#include "engine/syntax/characters.hpp"
#include "engine/syntax/utf8.hpp"
#include "engine/trace/text.hpp"
#include "importers/dsl/runtime/arithmetic.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/instances.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/tensors/printing.hpp"

namespace whygrad::dsl {
namespace {

constexpr int widest_field = 1'000'000;

struct FormatSpec {
  std::string fill = " ";
  char align = 0;
  char sign = 0;
  bool alternate = false;
  int width = 0;
  char grouping = 0;
  int precision = -1;
  char type = 0;
};

// These two remove what they read from the front of `text`.
char take_one_of(std::string_view& text, std::string_view choices) {
  if (text.empty() || choices.find(text[0]) == std::string_view::npos) return 0;
  const char taken = text[0];
  text.remove_prefix(1);
  return taken;
}

int take_count(std::string_view& text) {
  int count = 0;
  while (const char digit = take_one_of(text, "0123456789")) {
    count = count * 10 + (digit - '0');
    if (count > widest_field) throw Error("ValueError", "too many decimal digits in format string");
  }
  return count;
}

FormatSpec parse_spec(std::string_view text) {
  const std::string_view whole = text;
  FormatSpec spec;
  const std::size_t second = trace::byte_offset(text, 2);
  if (text.find_first_of("<>^=", second) == second) {
    spec.fill = text.substr(0, second);
    text.remove_prefix(second);
  }
  spec.align = take_one_of(text, "<>^=");
  spec.sign = take_one_of(text, "+- ");
  spec.alternate = take_one_of(text, "#") != 0;
  if (take_one_of(text, "0") != 0 && spec.fill == " ") {
    spec.fill = "0";
    if (spec.align == 0) spec.align = '=';
  }
  spec.width = take_count(text);
  spec.grouping = take_one_of(text, ",_");
  if (take_one_of(text, ".") != 0) spec.precision = take_count(text);
  spec.type = take_one_of(text, "bdeEfFgGnosxX%");
  if (!text.empty()) throw error("ValueError", "Invalid format specifier '{}'", whole);
  return spec;
}

Error wrong_code(const FormatSpec& spec, const Value& value) {
  return error("ValueError", "Unknown format code '{}' for object of type '{}'", spec.type, type_name(value));
}

// Without the sign.
std::string real_digits(double real, const FormatSpec& spec) {
  const int precision = spec.precision < 0 ? 6 : spec.precision;
  switch (std::tolower(spec.type)) {
    case 'f':
      return fmt::format("{:.{}f}", real, precision);
    case 'e':
      return fmt::format("{:.{}e}", real, precision);
    case '%':
      return fmt::format("{:.{}f}%", real * 100, precision);
    case 'g':
    case 'n':
      return fmt::format("{:.{}g}", real, std::max(precision, 1));
    default:
      break;
  }
  if (spec.precision < 0) return float_repr(real);
  const std::string text = fmt::format("{:.{}g}", real, std::max(precision, 1));
  return text.find_first_of(".en") == std::string::npos ? text + ".0" : text;
}

std::string integer_digits(std::int64_t integer, const FormatSpec& spec) {
  const std::uint64_t size = integer < 0 ? -static_cast<std::uint64_t>(integer) : integer;
  switch (std::tolower(spec.type)) {
    case 'x':
      return fmt::format("{}{:x}", spec.alternate ? "0x" : "", size);
    case 'o':
      return fmt::format("{}{:o}", spec.alternate ? "0o" : "", size);
    case 'b':
      return fmt::format("{}{:b}", spec.alternate ? "0b" : "", size);
    default:
      return std::to_string(size);
  }
}

std::string format_number(const Value& value, const FormatSpec& spec) {
  const bool integer_code = std::string_view("bdoxX").find(spec.type) != std::string_view::npos;
  if (spec.type == 's' || (integer_code && !value.is_integer())) throw wrong_code(spec, value);
  const double real = value.number();
  std::string digits = value.is_integer() && (integer_code || spec.type == 0)
                           ? integer_digits(value.integer(), spec)
                           : real_digits(std::abs(real), spec);
  if (std::isupper(spec.type) != 0) std::transform(digits.begin(), digits.end(), digits.begin(), ::toupper);
  if (spec.grouping != 0) {
    for (std::size_t at = std::min(digits.find_first_not_of("0123456789"), digits.size()); at > 3; at -= 3) {
      digits.insert(at - 3, 1, spec.grouping);
    }
  }
  const std::string sign = std::signbit(real) && !std::isnan(real) ? "-"
                           : spec.sign == '+'                      ? "+"
                           : spec.sign == ' '                      ? " "
                                                                   : "";
  if (spec.align == '=') return sign + padded(digits, spec.width - std::ssize(sign), '>', spec.fill);
  return padded(sign + digits, spec.width, spec.align != 0 ? spec.align : '>', spec.fill);
}

std::string format_text(const std::string& text, const FormatSpec& spec) {
  const std::size_t end = spec.precision < 0 ? text.size() : trace::byte_offset(text, spec.precision + 1);
  return padded(text.substr(0, end), spec.width, spec.align == '>' || spec.align == '^' ? spec.align : '<',
                spec.fill);
}

// A scalar tensor formats as the Python number that it holds.
Value plain_scalar(const Value& value) {
  if ((!value.is(Kind::tensor) && !value.is(Kind::array)) || value.tensor().rank() != 0) return value;
  autodiff::note_printed(value.tensor());
  const Array array = value.tensor().array();
  if (array.dtype() == DType::string) return make_bytes(*array.data<std::string>());
  if (array.dtype() == DType::boolean) return array.integer() != 0;
  return tensor::is_floating(array.dtype()) ? Value(array.number()) : Value(array.integer());
}

// `0.shape[1]` of `{0.shape[1]}`
Value field_value(std::string_view field, const Value& positional, const Value& named, int& next_position) {
  const auto take_key = [&](const char* ends) -> Value {
    std::string_view key = field.substr(0, field.find_first_of(ends));
    field.remove_prefix(key.size());
    if (!key.empty() && syntax::is_digit(key[0])) return take_count(key);
    return std::string(key);
  };
  const Value first = take_key(".[");
  Value value = first.is_integer()     ? item(positional, first)
                : first.text().empty() ? item(positional, next_position++)
                                       : item(named, first);
  while (const char opener = take_one_of(field, ".[")) {
    value = opener == '.' ? attribute(value, to_text(take_key(".["))) : item(value, take_key("]"));
    take_one_of(field, "]");
  }
  return value;
}

// Up to the end of `pattern`, or within a spec up to the closing brace.
std::string expand_fields(std::string_view& pattern, const Value& positional, const Value& named,
                          int& next_position, int depth) {
  std::string text;
  while (!pattern.empty() && !(depth > 0 && pattern[0] == '}')) {
    const char c = pattern[0];
    pattern.remove_prefix(1);
    if ((c != '{' && c != '}') || take_one_of(pattern, {&c, 1}) != 0) {
      text += c;
      continue;
    }
    if (c == '}' || depth > 1) throw error("ValueError", "Single '{}' encountered in format string", c);
    const std::string_view field = pattern.substr(0, pattern.find_first_of("!:}"));
    pattern.remove_prefix(field.size());
    Value value = field_value(field, positional, named, next_position);
    if (take_one_of(pattern, "!") != 0) value = converted(value, take_one_of(pattern, "rsa"));
    const std::string spec = take_one_of(pattern, ":") != 0
                                 ? expand_fields(pattern, positional, named, next_position, depth + 1)
                                 : "";
    if (take_one_of(pattern, "}") == 0) throw Error("ValueError", "expected '}' before end of string");
    text += format_value(value, spec);
    Heap::require_room(std::ssize(text), 2);
  }
  return text;
}

// What follows a `%` and its key.
FormatSpec take_percent_spec(std::string_view& pattern) {
  FormatSpec spec{.align = '>'};
  while (const char flag = take_one_of(pattern, "-+ #0")) {
    if (flag == '-') spec.align = '<';
    if (flag == '0' && spec.align == '>') spec.align = '=';
    if (flag == '+' || flag == ' ') spec.sign = flag;
    if (flag == '#') spec.alternate = true;
  }
  if (spec.align == '=') spec.fill = "0";
  spec.width = take_count(pattern);
  if (take_one_of(pattern, ".") != 0) spec.precision = take_count(pattern);
  spec.type = take_one_of(pattern, "diusraeEfFgGoxX");
  if (const char lacking = spec.type == 0 ? take_one_of(pattern, "c*hlL") : '\0')
    throw unsupported(fmt::format("`{}` in a `%` format", lacking));
  if (spec.type == 0) throw Error("ValueError", "unsupported format character after `%`");
  return spec;
}

std::string format_percent_field(const Value& value, FormatSpec spec) {
  if (spec.type == 's' || spec.type == 'r' || spec.type == 'a')
    return format_text(converted(value, spec.type).text(), spec);
  if (auto text = value.is(Kind::other) ? value.object()->formatted("") : std::nullopt) return *text;
  if (std::string_view("eEfFgG").find(spec.type) != std::string_view::npos)
    return format_number(to_number(value), spec);
  if (spec.type == 'i' || spec.type == 'u') spec.type = 'd';
  return format_number(value.is_integer() ? value : truncated(to_number(value)), spec);
}

}  // namespace

std::string padded(const std::string& text, std::int64_t width, char align, std::string_view fill) {
  const auto size = static_cast<std::int64_t>(utf8::length(text));
  if (width <= size) return text;
  const std::int64_t missing = width - size;
  Heap::require_room(missing, 8);
  const std::int64_t before = align == '<' ? 0 : align == '^' ? missing / 2 : missing;
  std::string result;
  for (std::int64_t count = 0; count < before; ++count) result += fill;
  result += text;
  for (std::int64_t count = before; count < missing; ++count) result += fill;
  return result;
}

Value converted(const Value& value, char conversion) {
  if (conversion == 0) return value;
  return conversion == 's' ? str(value) : repr(value);
}

std::string format_value(const Value& value, std::string_view spec) {
  if (const Value text = call_override(value, "__format__", {std::string(spec)}); text.is_set())
    return to_text(text);
  if (auto text = value.object() != nullptr ? value.object()->formatted(spec) : std::nullopt) return *text;
  const Value plain = plain_scalar(value);
  if (spec.empty()) return plain.is(Kind::tensor) ? array_str(plain.tensor().array()) : str(plain);
  if (plain.is_number()) return format_number(plain, parse_spec(spec));
  if (!plain.is(Kind::string)) {
    throw blaming_none(
        value.is_none(),
        Error("TypeError", fmt::format("unsupported format string passed to {}.__format__", type_name(value)),
              value.is_tensor() ? "only a single number takes a format: use `float(...)`" : ""));
  }
  const FormatSpec parsed = parse_spec(spec);
  if (parsed.type != 0 && parsed.type != 's') throw wrong_code(parsed, value);
  return format_text(plain.text(), parsed);
}

std::string format_fields(std::string_view pattern, const Value& positional, const Value& named) {
  int next_position = 0;
  return expand_fields(pattern, positional, named, next_position, 0);
}

std::string percent_format(std::string_view pattern, const Value& operand) {
  const Values values =
      operand.is(Kind::tuple) && is_instance(operand, "tuple") ? operand.items() : Values{operand};
  std::size_t used = 0;
  std::string text;
  while (!pattern.empty()) {
    const char c = pattern[0];
    pattern.remove_prefix(1);
    if (c != '%' || take_one_of(pattern, "%") != 0) {
      text += c;
      continue;
    }
    Value value;
    if (take_one_of(pattern, "(") != 0) {
      const std::string key(pattern.substr(0, pattern.find(')')));
      pattern.remove_prefix(std::min(key.size() + 1, pattern.size()));
      value = item(operand, key);
    } else {
      if (used == values.size()) throw Error("TypeError", "not enough arguments for format string");
      value = values[used++];
    }
    text += format_percent_field(value, take_percent_spec(pattern));
    Heap::require_room(std::ssize(text), 2);
  }
  if (used < values.size() && !operand.is(Kind::dict))
    throw Error("TypeError", "not all arguments converted during string formatting");
  return text;
}

}  // namespace whygrad::dsl
