// Elementwise arithmetic, comparisons and conversions.
#include <cmath>
#include <numbers>
#include <utility>

#include "engine/ops/image.hpp"
#include "engine/ops/nn.hpp"
#include "engine/ops/quantization.hpp"
#include "importers/dsl/functions/common.hpp"
#include "importers/dsl/tensors/indexed_slices.hpp"

namespace whygrad::dsl {
namespace {

Tensor truncated_quotient(const Tensor& x, const Tensor& y) {
  return ops::no_gradient(ops::sign(x) * ops::sign(y) * ops::floor_divide(ops::abs(x), ops::abs(y)));
}

Tensor tf_truncatemod(const Tensor& x, const Tensor& y) {
  return as_unregistered_op("TruncateMod", {x, y},
                            [](const Tensors& pair) { return truncated_remainder(pair[0], pair[1]); });
}

Tensor tf_polygamma(const Args& args) {
  constexpr double highest_order = 100;
  const double order = args.number("a");
  if (!(order >= 0 && order <= highest_order) || order != std::floor(order))
    throw bad_value(args, "`a` must be one whole number from 0 to 100");
  return ops::polygamma(static_cast<int>(order), args.tensor("x"));
}

Tensors identities(const Args& args) {
  Tensors tensors = separate_tensors(args, 0);
  for (Tensor& x : tensors) x = x ? ops::identity(x) : x;
  return tensors;
}

Tensor tf_polyval(const Args& args) {
  const Tensor x = args.tensor("x");
  Tensors coefficients;
  for (const Value& value : collect(args["coeffs"])) coefficients.push_back(to_tensor(value, x.dtype()));
  return polynomial_at(coefficients, x);
}

Tensor tf_where(const Args& args) {
  if (args.has("x") != args.has("y")) throw bad_value(args, "give both `x` and `y`, or neither");
  if (!args.has("x")) return ops::where(args.tensor("condition"));
  return ops::where(args.tensor("condition"), args.tensor("x"), args.tensor("y"));
}

void add_tf_arithmetic(const Table& library) {
  const Table both(library, "tf tf.math");
  both.add("add", "x: T, y: T", ops::add);
  both.add("subtract", "x: T, y: T", ops::subtract);
  both.add("multiply", "x: T, y: T", ops::multiply);
  both.add("divide truediv", "x: T, y: T", ops::divide);
  both.add("pow", "x: T, y: T", ops::pow);
  both.add("maximum", "x: T, y: T", ops::maximum);
  both.add("minimum", "x: T, y: T", ops::minimum);
  both.add("atan2", "y: T, x: T", ops::atan2);
  both.add("add_n", "inputs", ops::add_n);

  const Table math(library, "tf.math");
  math.add("accumulate_n", "inputs, shape=None, tensor_dtype=None", ops::add_n);
  math.add("floordiv", "x: T, y: T", ops::floor_divide);
  math.add("floormod mod", "x: T, y: T", ops::floor_mod);
  math.add("squared_difference", "x: T, y: T", ops::squared_difference);
  math.add("divide_no_nan", "x: T, y: T", ops::divide_no_nan);
  math.add("multiply_no_nan", "x: T, y: T", ops::multiply_no_nan);
  math.add("xlogy", "x: T, y: T", ops::xlogy);
  math.add("xlog1py", "x: T, y: T", ops::xlog1py);
  math.add("xdivy", "x: T, y: T", ops::xdivy);
  math.add("polyval", "coeffs, x", tf_polyval);

  const Table tf(library, "tf");
  tf.add("realdiv", "x: T, y: T", ops::divide);
  tf.add("truncatediv", "x: T, y: T", truncated_quotient);
  tf.add("truncatemod", "x: T, y: T", tf_truncatemod);
}

void add_tf_elementwise(const Table& library) {
  using Named = std::pair<const char*, UnaryOp>;
  for (const auto& [name, op] :
       std::initializer_list<Named>{{"abs", ops::abs},           {"sign", ops::sign},
                                    {"negative", ops::negative}, {"square", ops::square},
                                    {"sqrt", ops::sqrt},         {"exp", ops::exp},
                                    {"round", ops::round},       {"floor", ops::floor},
                                    {"sin", ops::sin},           {"cos", ops::cos},
                                    {"tan", ops::tan},           {"asin", ops::asin},
                                    {"acos", ops::acos},         {"atan", ops::atan},
                                    {"sinh", ops::sinh},         {"cosh", ops::cosh},
                                    {"asinh", ops::asinh},       {"acosh", ops::acosh},
                                    {"atanh", ops::atanh},       {"logical_not", ops::logical_not}}) {
    Table(library, "tf tf.math").add(name, "x", op);
  }
  const Table math(library, "tf.math");
  for (const auto& [name, op] : std::initializer_list<Named>{{"rsqrt", ops::rsqrt},
                                                             {"reciprocal", ops::reciprocal},
                                                             {"expm1", ops::expm1},
                                                             {"log", ops::log},
                                                             {"log1p", ops::log1p},
                                                             {"erf", ops::erf},
                                                             {"erfc", ops::erfc},
                                                             {"erfinv", ops::erfinv},
                                                             {"lgamma", ops::lgamma},
                                                             {"digamma", ops::digamma},
                                                             {"ceil", ops::ceil},
                                                             {"rint", ops::rint},
                                                             {"log_sigmoid", ops::log_sigmoid},
                                                             {"is_nan", ops::is_nan},
                                                             {"is_inf", ops::is_inf},
                                                             {"is_finite", ops::is_finite},
                                                             {"conj", ops::identity}}) {
    math.add(name, "x", op);
  }
  math.add("real", "input", [](const Args& args) {
    return with_stored_values(args[0], ops::identity(stored_values(args[0])));
  });
  math.add("imag", "input", [](const Tensor& x) { return ops::zeros_like(x); });
  math.add("erfcinv", "x", [](const Tensor& x) { return ops::erfinv(1 - x); });
  math.add("ndtri", "x", [](const Tensor& p) { return std::numbers::sqrt2 * ops::erfinv(2 * p - 1); });
  math.add("polygamma", "a, x", tf_polygamma);
  math.add("reciprocal_no_nan", "x",
           [](const Tensor& x) { return ops::divide_no_nan(ops::scalar_like(x, 1), x); });
  math.add("lbeta", "x", [](const Tensor& x) {
    return ops::reduce_sum(ops::lgamma(x), Axes{-1}) - ops::lgamma(ops::reduce_sum(x, Axes{-1}));
  });
}

void add_tf_logic(const Table& library) {
  const Table both(library, "tf tf.math");
  both.add("equal", "x: T, y: T", ops::equal);
  both.add("not_equal", "x: T, y: T", ops::not_equal);
  both.add("less", "x: T, y: T", ops::less);
  both.add("less_equal", "x: T, y: T", ops::less_equal);
  both.add("greater", "x: T, y: T", ops::greater);
  both.add("greater_equal", "x: T, y: T", ops::greater_equal);
  both.add("logical_and", "x: T, y: T", ops::logical_and);
  both.add("logical_or", "x: T, y: T", ops::logical_or);
  Table(library, "tf.math").add("logical_xor", "x: T, y: T", ops::logical_xor);
  Table(library, "tf").add("where", "condition, x: T=None, y: T=None", tf_where);
}

void add_tf_conversions(const Table& library) {
  const Table tf(library, "tf");
  tf.add("identity", "input",
         [](const Args& args) { return with_stored_values(args[0], ops::identity(stored_values(args[0]))); });
  tf.add("identity_n", "input", identities);
  tf.add("tuple", "tensors, control_inputs=None", identities);
  tf.add("stop_gradient", "input", [](const Args& args) {
    return with_stored_values(args[0], ops::stop_gradient(stored_values(args[0])));
  });

  const Table dtypes(library, "tf tf.dtypes");
  dtypes.add("cast", "x, dtype", [](const Args& args) {
    const Tensor x = stored_values(args[0]);
    return with_stored_values(args[0], ops::cast(x, args.dtype(1)));
  });
  dtypes.add("saturate_cast", "value, dtype", ops::saturate_cast);

  const Table quantization(library, "tf.quantization");
  quantization.add("fake_quant_with_min_max_args",
                   "inputs: T, min: T=-6, max: T=6, num_bits=8, narrow_range=False", ops::fake_quantize);
  quantization.add("fake_quant_with_min_max_vars",
                   "inputs: T, min: T, max: T, num_bits=8, narrow_range=False", ops::fake_quantize);
}

}  // namespace

void add_tf_math(const Table& library) {
  add_tf_arithmetic(library);
  add_tf_elementwise(library);
  add_tf_logic(library);
  add_tf_conversions(library);
  add_bitwise(Table(library, "tf.bitwise"));
}

}  // namespace whygrad::dsl
