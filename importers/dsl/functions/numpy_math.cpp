// NumPy's elementwise functions and constants.
#include <cmath>
#include <numbers>
#include <utility>

#include "engine/tensor/reduce.hpp"
#include "importers/dsl/functions/numpy_common.hpp"
#include "importers/dsl/tensors/operators.hpp"

namespace whygrad::dsl {
namespace {

// Writes the result into the argument `out`, if there is one, at the elements that `where` selects.
Value delivered(const Args& args, const Tensor& computed) {
  const Tensor result = ops::cast(computed, dtype_or(args, "dtype", computed.dtype()));
  if (!args.has("out") && !args.has("where")) return result;
  if (args.has("out") && !args["out"].is(Kind::array)) throw args.wrong_type("out", "a NumPy array");
  const Tensor before = args.has("out") ? args.tensor("out") : ops::scalar_like(result, 0);
  Tensor after = ops::cast(result, before.dtype());
  if (args.has("where")) after = ops::where(args.tensor("where"), after, before);
  if (!args.has("out")) return after;
  overwrite(args["out"], after);
  return args["out"];
}

Value np_unary(const Args& args, UnaryOp op) { return delivered(args, op(args.tensor(0))); }
Value np_binary(const Args& args, BinaryOp op) { return delivered(args, op(args.tensor(0), args.tensor(1))); }

// `np.maximum.accumulate`
Tensor np_accumulate(const Args& args, BinaryOp op) {
  Tensors steps = ops::unstack(args.tensor("array"), args.integer("axis"));
  for (std::size_t i = 1; i < steps.size(); ++i) steps[i] = op(steps[i - 1], steps[i]);
  return ops::stack(steps, args.integer("axis"));
}

// Unlike `a[indices] += b`, it adds once for each time that an element is named.
Value np_add_at(const Args& args) {
  const Tensor x = args.tensor("a");
  const Tensor named = to_array(item(ops::reshape(positions_up_to(x.size()), x.shape()), args["indices"]));
  const Tensor amounts = ops::broadcast_to(args.tensor("b", x.dtype()), named.shape());
  overwrite(args["a"], x + ops::reshape(bin_totals(named, amounts, x.size(), x.dtype()), x.shape()));
  return {};
}

Tensor np_round(const Tensor& x, std::int64_t decimals) {
  if (decimals == 0 || (decimals > 0 && !tensor::is_floating(x.dtype()))) return ops::round(x);
  const double scale = std::pow(10.0, std::abs(static_cast<double>(decimals)));
  const Tensor reals = as_floats(x);
  return ops::cast(decimals > 0 ? ops::round(reals * scale) / scale : ops::round(reals / scale) * scale,
                   x.dtype());
}

Value np_clip(const Args& args) {
  Tensor x = args.tensor("a");
  for (const char* low : {"a_min", "min"}) {
    if (args.has(low)) x = ops::maximum(x, args.tensor(low));
  }
  for (const char* high : {"a_max", "max"}) {
    if (args.has(high)) x = ops::minimum(x, args.tensor(high));
  }
  return delivered(args, x);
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
    np.add(names, "x: F, out=None, *, where=None, dtype=None", np_unary, op);
  }
  np.add("abs absolute", "x", ops::abs);
  np.add("sign", "x", ops::sign);
  np.add("negative", "x", ops::negative);
  np.add("positive real conj conjugate", "x", ops::identity);
  np.add("square", "x", ops::square);
  np.add("cbrt", "x: F", [](const Tensor& x) { return ops::sign(x) * ops::pow(ops::abs(x), 1.0 / 3); });
  np.add("exp2", "x: F", [](const Tensor& x) { return ops::pow(ops::scalar_like(x, 2), x); });
  np.add("log2", "x: F", np_logarithm, std::numbers::ln2);
  np.add("log10", "x: F", np_logarithm, std::numbers::ln10);
  np.add("deg2rad radians", "x: F", np_scaled, std::numbers::pi / 180);
  np.add("rad2deg degrees", "x: F", np_scaled, 180 / std::numbers::pi);
  np.add("floor", "x", np_rounding, ops::floor);
  np.add("ceil", "x", np_rounding, ops::ceil);
  np.add("trunc fix", "x", np_rounding,
         [](const Tensor& x) { return ops::sign(x) * ops::floor(ops::abs(x)); });
  np.add("round around ndarray.round", "a, decimals=0", np_round);
  np.add("logical_not", "x", [](const Tensor& x) { return ops::logical_not(as_truths(x)); });
  np.add("nan_to_num", "x, copy=True, nan=0.0, posinf=None, neginf=None", np_nan_to_num);
}

void add_numpy_binary(const Table& np) {
  constexpr std::string_view pair = "x1: T, x2: T, out=None, *, where=None, dtype=None";
  constexpr std::string_view reals = "x1: F, x2: F, out=None, *, where=None, dtype=None";
  np.add("add", pair, np_binary, ops::add);
  np.add("subtract", pair, np_binary, ops::subtract);
  np.add("multiply", pair, np_binary, ops::multiply);
  np.add("divide true_divide", reals, np_binary, ops::divide);
  np.add("floor_divide", pair, np_binary, exact_floor_divide);
  np.add("mod remainder", pair, np_binary, ops::floor_mod);
  np.add("fmod", pair, np_binary, truncated_remainder);
  np.add("power pow", pair, np_binary, ops::pow);
  np.add("float_power", reals, np_binary, ops::pow);
  np.add("maximum", pair, np_binary, ops::maximum);
  np.add("minimum", pair, np_binary, ops::minimum);
  np.add("fmax", "x1: T, x2: T", np_extreme_number, ops::maximum);
  np.add("fmin", "x1: T, x2: T", np_extreme_number, ops::minimum);
  np.add("arctan2 atan2", reals, np_binary, ops::atan2);
  np.add("hypot", reals, np_binary,
         [](const Tensor& a, const Tensor& b) { return ops::sqrt(a * a + b * b); });
  np.add("copysign", reals, np_binary,
         [](const Tensor& a, const Tensor& b) { return ops::where(sign_bit(b), -ops::abs(a), ops::abs(a)); });
  np.add("logaddexp", reals, np_binary, log_add_exp);
  np.add("heaviside", reals, np_binary, heaviside);
  np.add("clip ndarray.clip",
         "a: T, a_min: T=None, a_max: T=None, out=None, *, min: T=None, max: T=None, where=None, dtype=None",
         np_clip);

  np.add("add.at", "a, indices, b", np_add_at);
  np.add("maximum.accumulate", "array, axis=0", np_accumulate, ops::maximum);
  np.add("minimum.accumulate", "array, axis=0", np_accumulate, ops::minimum);

  np.add("equal", pair, np_binary, ops::equal);
  np.add("not_equal", pair, np_binary, ops::not_equal);
  np.add("less", pair, np_binary, ops::less);
  np.add("less_equal", pair, np_binary, ops::less_equal);
  np.add("greater", pair, np_binary, ops::greater);
  np.add("greater_equal", pair, np_binary, ops::greater_equal);
  np.add("logical_and", "x1, x2", np_logical, ops::logical_and);
  np.add("logical_or", "x1, x2", np_logical, ops::logical_or);
  np.add("logical_xor", "x1, x2", np_logical, ops::logical_xor);
}

}  // namespace

void add_numpy_math(const Table& library) {
  const Table np(library, "np");
  np.constant("pi", std::numbers::pi);
  np.constant("e", std::numbers::e);
  np.constant("euler_gamma", std::numbers::egamma);
  np.constant("inf", HUGE_VAL);
  np.constant("nan", std::nan(""));
  add_numpy_unary(np);
  add_numpy_binary(np);
  add_bitwise(np);
}

}  // namespace whygrad::dsl
