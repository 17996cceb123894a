#include <cmath>
#include <numbers>
#include <numeric>

#include "engine/ops/activations.hpp"
#include "engine/ops/math.hpp"
#include "importers/dsl/builtins/builtins.hpp"
#include "importers/dsl/runtime/arithmetic.hpp"
#include "importers/dsl/runtime/convert.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/operators.hpp"
#include "importers/dsl/runtime/protocol.hpp"

namespace whygrad::dsl {
namespace {

using syntax::BinaryOp;

struct RealFunction {
  const char* path;
  double (*compute)(double);
  Tensor (*op)(const Tensor&);  // repeats it in the Trace for a number that came from a tensor
};

Value apply_real(const RealFunction& function, const Value& argument) {
  const Value x = python_float(argument, function.path);
  const double real = function.compute(x.number());
  if (std::isfinite(x.number()) && !std::isfinite(real)) {
    const bool overflow = std::isinf(real) && std::abs(x.number()) > 1;
    throw overflow ? Error("OverflowError", "math range error") : Error("ValueError", "math domain error");
  }
  if (!x.has_origin()) return real;
  if (function.op == nullptr) return derived_number(real, function.path, Values{x});
  const OpGuard op(function.path);
  const autodiff::HomeGuard host(trace::Home::host);
  return Value(real).with_origin(function.op(to_array(x, DType::float64)));
}

Value logarithm(const Args& args) {
  const RealFunction natural{"math.log", std::log, ops::log};
  const Value result = apply_real(natural, args[0]);
  return args.has(1) ? binary(BinaryOp::divide, result, apply_real(natural, args[1])) : result;
}

Value greatest_common_divisor(const Args& args) {
  const auto magnitude = [](std::uint64_t bits) { return std::min(bits, -bits); };
  const std::uint64_t divisor = std::gcd(magnitude(args.integer(0)), magnitude(args.integer(1)));
  if (divisor > INT64_MAX) throw Error("OverflowError", "the result of `math.gcd` does not fit 64 bits");
  return static_cast<std::int64_t>(divisor);
}

void add_of_two(const Table& library, const char* path, double (*compute)(double, double)) {
  library.add(path, "x, y", [=](const Args& args) {
    return derived_number(compute(args.number(0), args.number(1)), path, Values{args[0], args[1]});
  });
}

void add_rounding(const Table& library, const char* path, double (*compute)(double)) {
  library.add(path, "x", [=](const Args& args) {
    return args[0].is_integer() ? args[0]
                                : derived_number(truncated(compute(args.number(0))), path, Values{args[0]});
  });
}

Value combinations(std::int64_t n, std::int64_t k) {
  if (n < 0 || k < 0) throw Error("ValueError", "math.comb needs non-negative integers");
  Value count = k <= n ? 1 : 0;
  for (std::int64_t step = 1; step <= std::min(k, n - k); ++step) {
    count = binary(BinaryOp::floor_divide, binary(BinaryOp::multiply, count, n - step + 1), step);
  }
  return count;
}

Value factorial(std::int64_t n) {
  if (n < 0) throw Error("ValueError", "factorial() not defined for negative values");
  Value product = 1;
  for (std::int64_t factor = 2; factor <= n; ++factor) product = binary(BinaryOp::multiply, product, factor);
  return product;
}

bool is_close(double a, double b, double relative, double absolute) {
  const double allowed = std::max(relative * std::max(std::abs(a), std::abs(b)), absolute);
  return a == b || (std::isfinite(a - b) && std::abs(a - b) <= allowed);
}

}  // namespace

void add_math_module(const Table& library) {
  const std::initializer_list<std::pair<const char*, double>> constants{{"math.pi", std::numbers::pi},
                                                                        {"math.tau", 2 * std::numbers::pi},
                                                                        {"math.e", std::numbers::e},
                                                                        {"math.inf", INFINITY},
                                                                        {"math.nan", NAN}};
  for (const auto& constant : constants)
    library.constant(constant.first, [constant](const Args&) { return constant.second; });

  const std::initializer_list<RealFunction> functions{
      {"math.sqrt", std::sqrt, ops::sqrt},       {"math.exp", std::exp, ops::exp},
      {"math.expm1", std::expm1, ops::expm1},    {"math.log1p", std::log1p, ops::log1p},
      {"math.log2", std::log2, nullptr},         {"math.log10", std::log10, nullptr},
      {"math.sin", std::sin, ops::sin},          {"math.cos", std::cos, ops::cos},
      {"math.tan", std::tan, ops::tan},          {"math.asin", std::asin, ops::asin},
      {"math.acos", std::acos, ops::acos},       {"math.atan", std::atan, ops::atan},
      {"math.sinh", std::sinh, ops::sinh},       {"math.cosh", std::cosh, ops::cosh},
      {"math.tanh", std::tanh, ops::tanh},       {"math.asinh", std::asinh, ops::asinh},
      {"math.acosh", std::acosh, ops::acosh},    {"math.atanh", std::atanh, ops::atanh},
      {"math.erf", std::erf, ops::erf},          {"math.erfc", std::erfc, ops::erfc},
      {"math.fabs", std::fabs, ops::abs},        {"math.gamma", std::tgamma, nullptr},
      {"math.lgamma", std::lgamma, ops::lgamma}, {"math.cbrt", std::cbrt, nullptr}};
  for (const RealFunction& function : functions) {
    library.add(function.path, "x", [function](const Args& args) { return apply_real(function, args[0]); });
  }
  library.add("math.log", "x, base=None", logarithm);
  library.add("math.pow", "x, y", [](const Args& args) {
    const Value base = python_float(args[0], "math.pow");
    return binary(BinaryOp::power, base, python_float(args[1], "math.pow"));
  });
  library.add("math.degrees", "x", [](const Args& args) {
    return binary(BinaryOp::multiply, python_float(args[0], "math.degrees"), 180 / std::numbers::pi);
  });
  library.add("math.radians", "x", [](const Args& args) {
    return binary(BinaryOp::multiply, python_float(args[0], "math.radians"), std::numbers::pi / 180);
  });
  add_of_two(library, "math.atan2", std::atan2);
  add_of_two(library, "math.hypot", std::hypot);
  add_of_two(library, "math.fmod", std::fmod);
  add_of_two(library, "math.copysign", std::copysign);
  add_rounding(library, "math.floor", std::floor);
  add_rounding(library, "math.ceil", std::ceil);
  add_rounding(library, "math.trunc", std::trunc);

  library.add("math.isnan", "x", [](const Args& args) { return std::isnan(args.number(0)); });
  library.add("math.isinf", "x", [](const Args& args) { return std::isinf(args.number(0)); });
  library.add("math.isfinite", "x", [](const Args& args) { return std::isfinite(args.number(0)); });
  library.add("math.isclose", "a, b, *, rel_tol=1e-9, abs_tol=0.0", is_close);
  library.add("math.factorial", "n", factorial);
  library.add("math.comb", "n, k", combinations);
  library.add("math.gcd", "a, b", greatest_common_divisor);
  library.add("math.fsum", "iterable", [](const Args& args) {
    Value total = 0.0;
    for (const Value& term : collect(args[0]))
      total = binary(BinaryOp::add, total, python_float(term, "math.fsum"));
    return total;
  });
  library.add("math.prod", "iterable, *, start=1", [](const Args& args) {
    Value product = args[1];
    for (const Value& factor : collect(args[0])) product = binary(BinaryOp::multiply, product, factor);
    return product;
  });
}

}  // namespace whygrad::dsl
