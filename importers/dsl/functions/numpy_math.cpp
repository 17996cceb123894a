// NumPy's elementwise functions and constants.
#include <cmath>
#include <numbers>
#include <utility>

#include "engine/tensor/reduce.hpp"
#include "importers/dsl/functions/numpy_common.hpp"

namespace whygrad::dsl {
namespace {

Tensor np_round(const Tensor& x, std::int64_t decimals) {
  if (decimals == 0 || (decimals > 0 && !tensor::is_floating(x.dtype()))) return ops::round(x);
  const double scale = std::pow(10.0, std::abs(static_cast<double>(decimals)));
  const Tensor reals = as_floats(x);
  return ops::cast(decimals > 0 ? ops::round(reals * scale) / scale : ops::round(reals / scale) * scale,
                   x.dtype());
}

Tensor np_clip(const Args& args) {
  Tensor x = args.tensor("a");
  for (const char* low : {"a_min", "min"}) {
    if (args.has(low)) x = ops::maximum(x, args.tensor(low));
  }
  for (const char* high : {"a_max", "max"}) {
    if (args.has(high)) x = ops::minimum(x, args.tensor(high));
  }
  return x;
}

Tensor np_nan_to_num(const Args& args) {
  Tensor x = args.tensor("x");
  if (!tensor::is_floating(x.dtype())) return x;
  const auto replace = [&](const Tensor& wrong, const char* key, const Array& usual) {
    x = ops::where(wrong, ops::scalar_like(x, args.has(key) ? args.number(key) : usual.number()), x);
  };
  replace(ops::equal(x, ops::scalar_like(x, INFINITY)), "posinf", tensor::highest(x.dtype()));
  replace(ops::equal(x, ops::scalar_like(x, -INFINITY)), "neginf", tensor::lowest(x.dtype()));
  replace(ops::is_nan(x), "nan", Array::scalar(x.dtype(), 0));
  return x;
}

Tensor np_logical(const Args& args, BinaryOp op) {
  return op(as_truths(args.tensor(0)), as_truths(args.tensor(1)));
}

Tensor np_rounding(const Args& args, UnaryOp op) {
  const Tensor x = args.tensor(0);
  return tensor::is_floating(x.dtype()) ? op(x) : x;
}

Tensor np_scaled(const Args& args, double factor) { return args.tensor(0) * factor; }
Tensor np_logarithm(const Args& args, double of_base) { return ops::log(args.tensor(0)) / of_base; }

// `fmax` and `fmin` pass over NaN.
Tensor np_extreme_number(const Args& args, BinaryOp op) {
  const Tensor a = args.tensor(0);
  const Tensor b = args.tensor(1);
  return ops::where(ops::not_equal(a, a), b, ops::where(ops::not_equal(b, b), a, op(a, b)));
}

Tensor log_add_exp(const Tensor& a, const Tensor& b) {
  const Tensor gap = ops::where(ops::equal(a, b), ops::scalar_like(a, 0), ops::abs(a - b));
  return ops::maximum(a, b) + ops::log1p(ops::exp(-gap));
}

Tensor normalized_sinc(const Tensor& x) {
  const Tensor angle =
      ops::where(ops::equal(x, ops::scalar_like(x, 0)), ops::scalar_like(x, 1e-20), x) * std::numbers::pi;
  return ops::sin(angle) / angle;
}

Tensor heaviside(const Tensor& x, const Tensor& at_zero) {
  return ops::where(ops::equal(x, ops::scalar_like(x, 0)), at_zero, ops::maximum(ops::sign(x), 0));
}

Tensor sign_bit(const Tensor& x) { return ops::less(x + 1 / x, ops::scalar_like(x, 0)); }

void add_numpy_unary(const Table& np) {
  using Named = std::pair<const char*, UnaryOp>;
  for (const auto& [names, op] : std::initializer_list<Named>{{"sqrt", ops::sqrt},
                                                              {"exp", ops::exp},
                                                              {"expm1", ops::expm1},
                                                              {"log", ops::log},
                                                              {"log1p", ops::log1p},
                                                              {"sin", ops::sin},
                                                              {"cos", ops::cos},
                                                              {"tan", ops::tan},
                                                              {"arcsin asin", ops::asin},
                                                              {"arccos acos", ops::acos},
                                                              {"arctan atan", ops::atan},
                                                              {"sinh", ops::sinh},
                                                              {"cosh", ops::cosh},
                                                              {"tanh", ops::tanh},
                                                              {"arcsinh asinh", ops::asinh},
                                                              {"arccosh acosh", ops::acosh},
                                                              {"arctanh atanh", ops::atanh},
                                                              {"fabs", ops::abs},
                                                              {"rint", ops::rint},
                                                              {"reciprocal", ops::reciprocal},
                                                              {"isnan", ops::is_nan},
                                                              {"isinf", ops::is_inf},
                                                              {"isfinite", ops::is_finite},
                                                              {"sinc", normalized_sinc},
                                                              {"signbit", sign_bit}}) {
    np.add(names, "x: F", op);
  }
  np.add("abs absolute", "x", ops::abs);
  np.add("sign", "x", ops::sign);
  np.add("negative", "x", ops::negative);
  np.add("positive real conj conjugate", "x", ops::identity);
  np.add("square", "x", ops::square);
  np.add(
      "cbrt", "x: F", +[](const Tensor& x) { return ops::sign(x) * ops::pow(ops::abs(x), 1.0 / 3); });
  np.add(
      "exp2", "x: F", +[](const Tensor& x) { return ops::pow(ops::scalar_like(x, 2), x); });
  np.add("log2", "x: F", np_logarithm, std::numbers::ln2);
  np.add("log10", "x: F", np_logarithm, std::numbers::ln10);
  np.add("deg2rad radians", "x: F", np_scaled, std::numbers::pi / 180);
  np.add("rad2deg degrees", "x: F", np_scaled, 180 / std::numbers::pi);
  np.add("floor", "x", np_rounding, ops::floor);
  np.add("ceil", "x", np_rounding, ops::ceil);
  np.add("trunc fix", "x", np_rounding,
         [](const Tensor& x) { return ops::sign(x) * ops::floor(ops::abs(x)); });
  np.add("round around ndarray.round", "a, decimals=0", np_round);
  np.add(
      "logical_not", "x", +[](const Tensor& x) { return ops::logical_not(as_truths(x)); });
  np.add("nan_to_num", "x, copy=True, nan=0.0, posinf=None, neginf=None", np_nan_to_num);
}

void add_numpy_binary(const Table& np) {
  constexpr std::string_view pair = "x1: T, x2: T";
  constexpr std::string_view reals = "x1: F, x2: F";
  np.add("add", pair, ops::add);
  np.add("subtract", pair, ops::subtract);
  np.add("multiply", pair, ops::multiply);
  np.add("divide true_divide", reals, ops::divide);
  np.add("floor_divide", pair, ops::floor_divide);
  np.add("mod remainder", pair, ops::floor_mod);
  np.add("fmod", pair, truncated_remainder);
  np.add("power pow", pair, ops::pow);
  np.add("float_power", reals, ops::pow);
  np.add("maximum", pair, ops::maximum);
  np.add("minimum", pair, ops::minimum);
  np.add("fmax", pair, np_extreme_number, ops::maximum);
  np.add("fmin", pair, np_extreme_number, ops::minimum);
  np.add("arctan2 atan2", reals, ops::atan2);
  np.add("hypot", reals, [](const Tensor& a, const Tensor& b) { return ops::sqrt(a * a + b * b); });
  np.add("copysign", reals,
         [](const Tensor& a, const Tensor& b) { return ops::where(sign_bit(b), -ops::abs(a), ops::abs(a)); });
  np.add("logaddexp", reals, log_add_exp);
  np.add("heaviside", reals, heaviside);
  np.add("clip ndarray.clip", "a: T, a_min: T=None, a_max: T=None, *, min: T=None, max: T=None", np_clip);

  np.add("equal", pair, ops::equal);
  np.add("not_equal", pair, ops::not_equal);
  np.add("less", pair, ops::less);
  np.add("less_equal", pair, ops::less_equal);
  np.add("greater", pair, ops::greater);
  np.add("greater_equal", pair, ops::greater_equal);
  np.add("logical_and", "x1, x2", np_logical, ops::logical_and);
  np.add("logical_or", "x1, x2", np_logical, ops::logical_or);
  np.add("logical_xor", "x1, x2", np_logical, ops::logical_xor);
}

}  // namespace

void add_numpy_math(Library& library) {
  const Table np(library, "np");
  np.constant("pi", std::numbers::pi);
  np.constant("e", std::numbers::e);
  np.constant("euler_gamma", std::numbers::egamma);
  np.constant("inf", HUGE_VAL);
  np.constant("nan", std::nan(""));
  add_numpy_unary(np);
  add_numpy_binary(np);
}

}  // namespace whygrad::dsl
