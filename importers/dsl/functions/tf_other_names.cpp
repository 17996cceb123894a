// The names that functions have in `tf.raw_ops` and had in TensorFlow 1.
#include "engine/ops/image.hpp"
#include "engine/ops/nn.hpp"
#include "importers/dsl/functions/common.hpp"
#include "importers/dsl/runtime/execution.hpp"

namespace whygrad::dsl {
namespace {

struct OtherName {
  const char* name;
  const char* original;  // below `tf`
};

// The op takes the same keywords as the function.
constexpr OtherName raw_op_names[] = {
    {"Abs", "math.abs"},
    {"Acos", "math.acos"},
    {"Add", "math.add"},
    {"AddN", "add_n"},
    {"AddV2", "add"},
    {"Asin", "math.asin"},
    {"Atan", "math.atan"},
    {"Ceil", "math.ceil"},
    {"Cos", "math.cos"},
    {"Cosh", "math.cosh"},
    {"Elu", "nn.elu"},
    {"Equal", "math.equal"},
    {"Erf", "math.erf"},
    {"Exp", "math.exp"},
    {"Expm1", "math.expm1"},
    {"Floor", "math.floor"},
    {"FloorDiv", "math.floordiv"},
    {"FloorMod", "math.floormod"},
    {"Greater", "math.greater"},
    {"Identity", "identity"},
    {"Less", "math.less"},
    {"Log", "math.log"},
    {"Log1p", "math.log1p"},
    {"Maximum", "math.maximum"},
    {"Minimum", "math.minimum"},
    {"Mul", "multiply"},
    {"Neg", "negative"},
    {"Pow", "math.pow"},
    {"RealDiv", "realdiv"},
    {"Reciprocal", "math.reciprocal"},
    {"Relu", "nn.relu"},
    {"Relu6", "nn.relu6"},
    {"Reshape", "reshape"},
    {"Rint", "math.rint"},
    {"Round", "math.round"},
    {"Rsqrt", "math.rsqrt"},
    {"Selu", "nn.selu"},
    {"Sigmoid", "math.sigmoid"},
    {"Sign", "math.sign"},
    {"Sin", "math.sin"},
    {"Sinh", "math.sinh"},
    {"Softmax", "math.softmax"},
    {"Softplus", "math.softplus"},
    {"Softsign", "math.softsign"},
    {"Sqrt", "math.sqrt"},
    {"Square", "math.square"},
    {"SquaredDifference", "math.squared_difference"},
    {"StopGradient", "stop_gradient"},
    {"Sub", "subtract"},
    {"Tan", "math.tan"},
    {"Tanh", "math.tanh"},
    {"Unique", "unique"},
    {"MatMul", "matmul"},
};

// Those that TensorFlow 2 moved.
constexpr OtherName moved_names[] = {
    {"ceil", "math.ceil"},
    {"cholesky", "linalg.cholesky"},
    {"count_nonzero", "math.count_nonzero"},
    {"cumprod", "math.cumprod"},
    {"div_no_nan", "math.divide_no_nan"},
    {"erf", "math.erf"},
    {"expm1", "math.expm1"},
    {"floordiv", "math.floordiv"},
    {"floormod", "math.floormod"},
    {"global_norm", "linalg.global_norm"},
    {"is_finite", "math.is_finite"},
    {"is_inf", "math.is_inf"},
    {"is_nan", "math.is_nan"},
    {"lgamma", "math.lgamma"},
    {"log", "math.log"},
    {"log1p", "math.log1p"},
    {"log_sigmoid", "math.log_sigmoid"},
    {"matrix_band_part", "linalg.band_part"},
    {"matrix_determinant", "linalg.det"},
    {"matrix_diag", "linalg.diag"},
    {"matrix_diag_part", "linalg.diag_part"},
    {"matrix_inverse", "linalg.inv"},
    {"matrix_solve", "linalg.solve"},
    {"mod", "math.mod"},
    {"random_normal", "random.normal"},
    {"random_uniform", "random.uniform"},
    {"reciprocal", "math.reciprocal"},
    {"rint", "math.rint"},
    {"rsqrt", "math.rsqrt"},
    {"set_random_seed", "random.set_seed"},
    {"squared_difference", "math.squared_difference"},
    {"trace", "linalg.trace"},
    {"truncated_normal", "random.truncated_normal"},
    {"unsorted_segment_sum", "math.unsorted_segment_sum"},
    {"NotDifferentiable", "no_gradient"},
    {"NoGradient", "no_gradient"},
};

Tensor raw_reduction(const Args& args, ReductionOp op) {
  return op(args.tensor("input"), args.axes("axis"), args.flag("keep_dims"));
}

void add_raw_ops(const Table& library) {
  for (const OtherName& op : raw_op_names)
    library.alias(std::string("tf.raw_ops.") + op.name, std::string("tf.") + op.original);
  const Table raw(library, "tf.raw_ops");
  raw.add("no_gradient", "input, T=None", [](const Args& args) {
    Execution::current().notice(
        "TensorFlow has no `tf.raw_ops.no_gradient`: it runs here as an identity without a gradient, and "
        "`tf.stop_gradient` does that in a real program");
    return ops::no_gradient(args.tensor("input"));
  });
  constexpr std::string_view reduction = "input, axis, keep_dims=False";
  raw.add("Sum", reduction, raw_reduction, ops::reduce_sum);
  raw.add("Mean", reduction, raw_reduction, ops::reduce_mean);
  raw.add("Prod", reduction, raw_reduction, ops::reduce_prod);
  raw.add("Max", reduction, raw_reduction, ops::reduce_max);
  raw.add("Min", reduction, raw_reduction, ops::reduce_min);
  raw.add("AdjustContrastv2", "images: T, contrast_factor: T", ops::adjust_contrast);
  raw.add("AdjustHue", "images: T, delta: T", ops::adjust_hue);
  raw.add("AdjustSaturation", "images: T, scale: T", ops::adjust_saturation);
}

}  // namespace

void add_tf_other_names(const Table& library) {
  add_raw_ops(library);
  for (const OtherName& moved : moved_names)
    library.alias(std::string("tf.compat.v1.") + moved.name, std::string("tf.") + moved.original);
}

}  // namespace whygrad::dsl
