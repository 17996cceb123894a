#include <algorithm>
#include <charconv>
#include <cmath>

#include "engine/autodiff/boundary.hpp"
#include "engine/ops/conversion.hpp"
#include "engine/ops/math.hpp"
#include "engine/ops/shapes.hpp"
#include "importers/dsl/builtins/builtins.hpp"
#include "importers/dsl/builtins/format.hpp"
#include "importers/dsl/runtime/arithmetic.hpp"
#include "importers/dsl/runtime/convert.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/instances.hpp"
#include "importers/dsl/runtime/operators.hpp"
#include "importers/dsl/runtime/protocol.hpp"

namespace whygrad::dsl {
namespace {

using syntax::BinaryOp;

std::string number_characters(std::string text) {
  text.erase(0, text.find_first_not_of(" \t\n"));
  text.erase(text.find_last_not_of(" \t\n") + 1);
  std::erase(text, '_');
  return text.starts_with('+') ? text.substr(1) : text;
}

double parse_float(const Value& value) {
  const std::string text = number_characters(value.text());
  double real = 0;
  const auto [end, status] = std::from_chars(text.data(), text.data() + text.size(), real);
  if (status == std::errc() && end == text.data() + text.size()) return real;
  throw error("ValueError", "could not convert string to float: {}", clipped(repr(value)));
}

std::int64_t parse_int(const Value& value, std::int64_t base) {
  if (base < 2 || base > 36) throw Error("ValueError", "int() base must be from 2 to 36");
  const std::string text = number_characters(to_text(value));
  std::int64_t integer = 0;
  const auto [end, status] =
      std::from_chars(text.data(), text.data() + text.size(), integer, static_cast<int>(base));
  if (status == std::errc() && end == text.data() + text.size()) return integer;
  if (status == std::errc::result_out_of_range) throw too_wide();
  throw error("ValueError", "invalid literal for int() with base {}: {}", base, clipped(repr(value)));
}

// The host scalar behind a tensor of one element, or behind a number that has an origin.
Tensor host_scalar(const Value& value) {
  const Tensor host = to_array(value);
  const autodiff::HomeGuard home(trace::Home::host);
  return host.rank() == 0 ? host : ops::reshape(host, {});
}

double checked_number(const Value& value, std::string_view call) {
  if (value.is_number() || value.is_tensor() || has_program_class(value)) return to_number(value);
  throw blaming_none(value.is_none(), Error("TypeError", fmt::format("`{}` needs a number, not '{}'", call,
                                                                     type_name(value))));
}

Value absolute(const Args& args) {
  const Value& value = args[0];
  if (Value own = call_override(value, "__abs__"); own.is_set()) return own;
  if (value.is_tensor()) {
    const OpGuard op("abs");
    const autodiff::HomeGuard home(value.tensor().home());
    return ops::abs(value.tensor());
  }
  return unary(std::signbit(checked_number(value, "abs")) ? syntax::UnaryOp::negate : syntax::UnaryOp::plus,
               value);
}

double round_to(double real, std::int64_t digits) {
  constexpr std::int64_t most_digits = 330;
  if (!std::isfinite(real) || digits > most_digits) return real;
  if (digits >= 0) return parse_float(fmt::format("{:.{}f}", real, digits));
  const double unit = std::pow(10.0, std::min(-static_cast<double>(digits), 308.0));
  return std::nearbyint(real / unit) * unit;
}

Value round_number(const Args& args) {
  const Value& value = args[0];
  if (const Value own = overriding_method(value, "__round__"); own.is_set())
    return call(own, args.has(1) ? Values{args[1]} : Values());
  if (value.is_framework_tensor()) {
    throw Error("TypeError", "Python's `round` does not take a tensor",
                "use `tf.round`, or `round(float(...))` to print");
  }
  const double rounded = round_to(checked_number(value, "round"), args.has(1) ? args.integer(1) : 0);
  Value result = derived_number(args.has(1) && !value.is_integer() ? rounded : truncated(rounded), "round",
                                Values{value});
  if (!value.is(Kind::array) || !args.has(1)) return result;
  const OpGuard op("round");
  return to_array(result, value.tensor().dtype());
}

// Reduced at each step, since the power itself seldom fits 64 bits.
Value modular_power(Value base, std::int64_t exponent, const Value& modulus) {
  if (exponent < 0) throw unsupported("`pow` with a modulus and a negative exponent");
  const auto product = [&](const Value& a, const Value& b) {
    return binary(BinaryOp::modulo, binary(BinaryOp::multiply, a, b), modulus);
  };
  Value result = product(1, 1);
  for (base = product(base, 1); exponent > 0; exponent /= 2) {
    if (exponent % 2 == 1) result = product(result, base);
    if (exponent > 1) base = product(base, base);
  }
  return result;
}

Value power(const Args& args) {
  if (!args.has("mod")) return binary(BinaryOp::power, args[0], args[1]);
  return derived_number(modular_power(args.integer("base"), args.integer("exp"), args.integer("mod")), "pow",
                        Values{args[0], args[1], args[2]});
}

}  // namespace

Value python_float(const Value& value, std::string_view call) {
  if (Value own = call_override(value, "__float__"); own.is_set()) return own;
  Value number = checked_number(value, call);
  if (!value.is_tensor() && !value.has_origin()) return number;
  const OpGuard op(call);
  return number.with_origin(value.is_tensor() ? host_scalar(value) : value.origin());
}

Value python_int(const Value& value, std::string_view call) {
  for (const char* method : {"__int__", "__index__"}) {
    if (Value own = call_override(value, method); own.is_set()) return own;
  }
  const double real = checked_number(value, call);
  const bool exact =
      value.is_integer() || (value.is_tensor() && !tensor::is_floating(value.tensor().dtype()));
  Value number = exact ? Value(to_integer(value)) : truncated(real);
  if (!value.is_tensor() && !value.has_origin()) return number;
  const OpGuard op(call);
  const Tensor host = host_scalar(value);
  const autodiff::HomeGuard home(trace::Home::host);
  return number.with_origin(ops::cast(host, DType::int64));
}

void add_numbers(const Table& library) {
  library.add_class("int");
  library.add_class("bool", "int");
  library.add_class("float");
  library.add("bool", "value=False", [](const Args& args) {
    return derived_number(args.flag(0), "bool", Values{args[0].is_sequence() ? Value() : args[0]});
  });
  library.add("float", "value=0.0", [](const Args& args) {
    return args[0].is_text() ? parse_float(args[0]) : python_float(args[0], "float");
  });
  library.add("int", "value=0, base=10", [](const Args& args) {
    return args[0].is_text() ? parse_int(args[0], args.integer(1)) : python_int(args[0], "int");
  });
  library.add("float.is_integer int.is_integer", "self",
              [](const Args& args) { return std::fmod(args.number(0), 1) == 0; });

  library.add("abs", "value", absolute);
  library.add("round", "number, ndigits=None", round_number);
  library.add("pow", "base, exp, mod=None", power);
  library.add("divmod", "a, b", [](const Args& args) {
    return make_tuple(
        {binary(BinaryOp::floor_divide, args[0], args[1]), binary(BinaryOp::modulo, args[0], args[1])});
  });
  library.add("bin", "value", [](const Args& args) { return format_value(args.integer(0), "#b"); });
  library.add("oct", "value", [](const Args& args) { return format_value(args.integer(0), "#o"); });
  library.add("hex", "value", [](const Args& args) { return format_value(args.integer(0), "#x"); });
}

}  // namespace whygrad::dsl
