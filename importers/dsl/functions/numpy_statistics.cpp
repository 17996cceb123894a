// NumPy's reductions, running totals and statistics.
#include <cmath>

#include "engine/ops/diagonals.hpp"
#include "importers/dsl/functions/numpy_common.hpp"

namespace whygrad::dsl {
namespace {

Tensor reduce_as_asked(const Args& args, ReductionOp op, const Tensor& x) {
  return op(x, args.axes("axis"), args.flag("keepdims"));
}

Tensor in_asked_dtype(const Args& args, UnaryOp otherwise) {
  const Tensor x = args.tensor(0);
  return args.has("dtype") ? ops::cast(x, args.dtype("dtype")) : otherwise(x);
}

Tensor nan_replaced(const Tensor& x, double by) {
  return ops::where(ops::not_equal(x, x), ops::scalar_like(x, by), x);
}

Tensor np_total(const Args& args, ReductionOp op) {
  return reduce_as_asked(args, op, in_asked_dtype(args, as_summable));
}
Tensor np_truth(const Args& args, ReductionOp op) {
  return reduce_as_asked(args, op, as_truths(args.tensor(0)));
}
Tensor np_mean(const Args& args) {
  return reduce_as_asked(args, ops::reduce_mean, in_asked_dtype(args, as_floats));
}

Tensor np_extreme(const Args& args, ReductionOp op) {
  const Tensor x = args.tensor(0);
  const Tensor extreme = reduce_as_asked(args, op, x.dtype() == DType::boolean ? as_summable(x) : x);
  if (x.size() == 0 && extreme.size() > 0) throw bad_value(args, "an empty array has no extreme");
  return ops::cast(extreme, x.dtype());
}

Tensor np_nan_extreme(const Args& args, bool largest) {
  const Tensor x = args.tensor(0);
  const ReductionOp op = largest ? ops::reduce_max : ops::reduce_min;
  if (!tensor::is_floating(x.dtype())) return np_extreme(args, op);
  const Tensor extreme = reduce_as_asked(args, op, nan_replaced(x, largest ? -INFINITY : INFINITY));
  return ops::where(reduce_as_asked(args, ops::reduce_all, ops::is_nan(x)), ops::scalar_like(x, NAN),
                    extreme);
}

// The sum of `x`, over its count less `lost`. `counted` is true for the elements that take part.
Tensor mean_of_counted(const Args& args, const Tensor& x, const Tensor& counted, double lost, bool keepdims) {
  const Tensor count = ops::cast(ops::count_nonzero(counted, args.axes("axis"), keepdims), x.dtype());
  return ops::reduce_sum(ops::where(counted, x, ops::scalar_like(x, 0)), args.axes("axis"), keepdims) /
         (count - lost);
}

Tensor np_nanmean(const Args& args) {
  const Tensor x = in_asked_dtype(args, as_floats);
  return mean_of_counted(args, x, ops::equal(x, x), 0, args.flag("keepdims"));
}

Tensor np_nanvar(const Args& args) {
  const Tensor x = in_asked_dtype(args, as_floats);
  const Tensor counted = ops::equal(x, x);
  const Tensor squares = ops::square(x - mean_of_counted(args, x, counted, 0, true));
  return mean_of_counted(args, squares, counted, args.number("ddof"), args.flag("keepdims"));
}

Tensor np_var(const Args& args) {
  const Tensor x = in_asked_dtype(args, as_floats);
  Tensor variance = reduce_as_asked(args, ops::reduce_variance, x);
  const double lost = args.number("ddof");
  if (lost == 0) return variance;
  const double count = static_cast<double>(x.size()) / static_cast<double>(variance.size());
  return variance * (count / std::max(count - lost, 0.0));
}

Tensor np_average(const Args& args) {
  const Tensor x = args.tensor("a");
  if (!args.has("weights")) return reduce_as_asked(args, ops::reduce_mean, x);
  Tensor weights = args.tensor("weights");
  if (weights.shape() != x.shape()) {
    if (!args.has("axis"))
      throw tensor::type_error("`np.average` needs an axis when the weights have another shape");
    Shape line(x.rank(), 1);
    line[tensor::resolve_axis("np.average", args.integer("axis"), x.rank())] = -1;
    weights = ops::broadcast_to(ops::reshape(weights, line), x.shape());
  }
  const Tensor total = reduce_as_asked(args, ops::reduce_sum, weights);
  if (total.array().summary().zeros > 0) throw Error("ZeroDivisionError", "the weights sum to zero");
  return reduce_as_asked(args, ops::reduce_sum, x * weights) / total;
}

Tensor np_running(const Args& args, decltype(&ops::cumsum) op) {
  const Along along(args, in_asked_dtype(args, as_summable));
  return op(along.array, along.axis, false, false);
}

Tensor np_quantile(const Args& args, double whole) {
  args.require_default("method");
  return quantile_of(args.tensor("a"), args.tensor("q", DType::float64) / whole, args.axes("axis"),
                     args.flag("keepdims"));
}

// The covariances between the rows, or the columns, of the first two arguments.
Tensor covariances(const Args& args, double lost) {
  Tensors parts;
  for (const int position : {0, 1}) {
    if (!args.has(position)) continue;
    const Tensor x = args.tensor(position, DType::float64);
    parts.push_back(x.rank() == 2 && !args.flag("rowvar") ? ops::transpose(x) : with_rank_at_least(x, 2));
  }
  const Tensor rows = ops::concat(parts, 0);
  const Tensor centred = rows - ops::reduce_mean(rows, Axes{1}, true);
  return ops::matmul(centred, centred, false, true) / (static_cast<double>(rows.extent(1)) - lost);
}

Tensor np_cov(const Args& args) {
  const double usual = args.flag("bias") ? 0 : 1;
  return ops::squeeze(covariances(args, args.has("ddof") ? args.number("ddof") : usual));
}

Tensor np_corrcoef(const Args& args) {
  const Tensor covariance = covariances(args, 1);
  const Tensor deviations = ops::sqrt(ops::matrix_diag_part(covariance));
  return ops::squeeze(
      ops::minimum(ops::maximum(covariance / deviations / ops::expand_dims(deviations, 1), -1), 1));
}

}  // namespace

void add_numpy_statistics(const Table& library) {
  constexpr std::string_view plain = "a, axis=None, *, keepdims=False";
  constexpr std::string_view typed = "a, axis=None, dtype=None, *, keepdims=False";
  constexpr std::string_view spread = "a, axis=None, dtype=None, *, ddof=0, keepdims=False";
  constexpr std::string_view ranked = "a, q, axis=None, *, method='linear', keepdims=False";

  const Table both(library, "np np.ndarray");
  both.add("sum", typed, np_total, ops::reduce_sum);
  both.add("prod", typed, np_total, ops::reduce_prod);
  both.add("mean", typed, np_mean);
  both.add("var", spread, np_var);
  both.add("std", spread, [](const Args& args) { return ops::sqrt(np_var(args)); });
  both.add("all", plain, np_truth, ops::reduce_all);
  both.add("any", plain, np_truth, ops::reduce_any);
  both.add("cumsum", "a, axis=None, dtype=None", np_running, ops::cumsum);
  both.add("cumprod", "a, axis=None, dtype=None", np_running, ops::cumprod);

  const Table np(library, "np");
  np.add("max amax ndarray.max", plain, np_extreme, ops::reduce_max);
  np.add("min amin ndarray.min", plain, np_extreme, ops::reduce_min);
  np.add("ptp", plain, [](const Args& args) {
    return np_extreme(args, ops::reduce_max) - np_extreme(args, ops::reduce_min);
  });
  np.add("count_nonzero", plain, np_truth, ops::count_nonzero);
  np.add("average", "a: F, axis=None, weights: F=None, *, keepdims=False", np_average);
  np.add("median", plain, [](const Args& args) {
    return quantile_of(args.tensor("a"), ops::scalar(0.5), args.axes("axis"), args.flag("keepdims"));
  });
  np.add("quantile", ranked, np_quantile, 1);
  np.add("percentile", ranked, np_quantile, 100);
  np.add("cov", "m, y=None, rowvar=True, bias=False, ddof=None", np_cov);
  np.add("corrcoef", "x, y=None, rowvar=True", np_corrcoef);

  np.add("nansum", typed, [](const Args& args) {
    return reduce_as_asked(args, ops::reduce_sum, nan_replaced(in_asked_dtype(args, as_summable), 0));
  });
  np.add("nanmean", typed, np_nanmean);
  np.add("nanvar", spread, np_nanvar);
  np.add("nanstd", spread, [](const Args& args) { return ops::sqrt(np_nanvar(args)); });
  np.add("nanmax", plain, np_nan_extreme, true);
  np.add("nanmin", plain, np_nan_extreme, false);
}

}  // namespace whygrad::dsl
