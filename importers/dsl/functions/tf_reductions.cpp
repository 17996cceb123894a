// Reductions, running totals, ordering and counting.
#include <algorithm>
#include <cmath>

#include "importers/dsl/functions/common.hpp"

namespace whygrad::dsl {
namespace {

Tensor tf_arg_extreme(const Args& args, decltype(&ops::argmax) op) {
  return op(args.tensor("input"), integer_or(args, "axis", 0), dtype_or(args, "output_type", DType::int64));
}

Tensor tf_sorted(const Args& args, decltype(&ops::sort) op) {
  return op(args.tensor("values"), args.integer("axis"),
            choice_of(args, "direction", {"ASCENDING", "DESCENDING"}) == 1);
}

Value tf_top_k(const Args& args) {
  const Tensors top = ops::top_k(args.tensor("input"), args.integer("k"));
  return make_named_tuple("TopKV2", {"values", "indices"},
                          {top[0], ops::cast(top[1], dtype_or(args, "index_type", DType::int32))});
}

Value tf_unique(const Args& args, bool with_counts) {
  Tensors parts = with_counts ? ops::unique_with_counts(args.tensor("x")) : ops::unique(args.tensor("x"));
  for (std::size_t i = 1; i < parts.size(); ++i)
    parts[i] = ops::cast(parts[i], dtype_or(args, "out_idx", DType::int32));
  if (with_counts) return make_named_tuple("UniqueWithCounts", {"y", "idx", "count"}, values_of(parts));
  return make_named_tuple("Unique", {"y", "idx"}, values_of(parts));
}

Tensor tf_searchsorted(const Args& args) {
  const Tensor places =
      ops::searchsorted(args.tensor(0), args.tensor(1), choice_of(args, "side", {"left", "right"}) == 1);
  return ops::cast(places, dtype_or(args, "out_type", DType::int32));
}

Tensor in_top_k(const Tensor& targets, const Tensor& predictions, std::int64_t k) {
  const Tensor scores = ops::take_along_axis(predictions, ops::expand_dims(targets, -1), -1);
  const Tensor better = ops::count_nonzero(ops::greater(predictions, scores), Axes{-1});
  return ops::less(better, ops::scalar_like(better, static_cast<double>(k)));
}

Tensor cumulative_logsumexp(const Tensor& x, std::int64_t axis, bool exclusive, bool reverse) {
  // A row of candidates for each position, so that each total has its own largest term.
  const Tensor line = move_axis(x, axis, -1);
  const Tensor positions = positions_up_to(line.extent(-1));
  const Tensor ends = ops::expand_dims(positions, 1);
  const BinaryOp before = exclusive ? ops::less : ops::less_equal;
  const Tensor included = reverse ? before(ends, positions) : before(positions, ends);
  const Tensor terms = ops::where(included, ops::expand_dims(line, -2), ops::scalar_like(x, -INFINITY));
  return move_axis(ops::reduce_logsumexp(terms, Axes{-1}), -1, axis);
}

Tensor tf_bincount(const Args& args) {
  const Tensor values = args.tensor("arr", DType::int32);
  std::int64_t bins = std::max(largest_index(values) + 1, integer_or(args, "minlength", 0));
  bins = std::min(bins, integer_or(args, "maxlength", bins));
  const DType dtype = dtype_or(args, "dtype", DType::int32);
  if (!args.has("weights")) return bin_totals(values, {}, bins, dtype);
  return as_unregistered_op("DenseBincount", {values, args.tensor("weights")},
                            [=](const Tensors& pair) { return bin_totals(pair[0], pair[1], bins, dtype); });
}

Tensor tf_confusion_matrix(const Args& args) {
  const Tensor truth = ops::cast(flattened(args.tensor("labels")), DType::int64);
  const Tensor guess = ops::cast(flattened(args.tensor("predictions")), DType::int64);
  const std::int64_t classes =
      integer_or(args, "num_classes", std::max(largest_index(truth), largest_index(guess)) + 1);
  const DType dtype = dtype_or(args, "dtype", DType::int32);
  const Tensor weights =
      args.has("weights") ? ops::cast(args.tensor("weights"), dtype) : ops::ones(truth.shape(), dtype);
  return ops::scatter_nd(ops::stack({truth, guess}, 1), weights, {classes, classes});
}

Tensor tf_histogram_bins(const Args& args) {
  const Tensors range = ops::unstack(args.tensor("value_range"));
  const auto bins = static_cast<double>(args.integer("nbins"));
  if (range.size() != 2 || bins < 1)
    throw bad_value(args, "needs a range of two numbers and at least one bin");
  const Tensor scaled = (args.tensor("values") - range[0]) / (range[1] - range[0]) * bins;
  return ops::cast(ops::minimum(ops::maximum(scaled, 0), bins - 1), DType::int32);
}

Tensor tf_in_order(const Args& args, BinaryOp compare) {
  const Tensor x = flattened(args.tensor("x"));
  return ops::reduce_all(compare(slice_along(x, 0, {}, -1), slice_along(x, 0, 1, {})));
}

}  // namespace

void add_tf_reductions(const Table& library) {
  constexpr std::string_view reduction = "input_tensor, axis=None, keepdims=False";
  constexpr std::string_view running = "x, axis=0, exclusive=False, reverse=False";

  const Table both(library, "tf tf.math");
  both.add("reduce_sum", reduction, ops::reduce_sum);
  both.add("reduce_mean", reduction, ops::reduce_mean);
  both.add("reduce_prod", reduction, ops::reduce_prod);
  both.add("reduce_max", reduction, ops::reduce_max);
  both.add("reduce_min", reduction, ops::reduce_min);
  both.add("reduce_all", reduction, ops::reduce_all);
  both.add("reduce_any", reduction, ops::reduce_any);
  both.add("reduce_logsumexp", reduction, ops::reduce_logsumexp);
  both.add("cumsum", running, ops::cumsum);
  both.add("argmax", "input, axis=None, output_type=None", tf_arg_extreme, ops::argmax);
  both.add("argmin", "input, axis=None, output_type=None", tf_arg_extreme, ops::argmin);

  const Table math(library, "tf.math");
  math.add("reduce_std", reduction, ops::reduce_std);
  math.add("reduce_variance", reduction, ops::reduce_variance);
  math.add("reduce_euclidean_norm", reduction,
           [](const Args& args) { return ops::norm(args.tensor(0), 2, args.axes(1), args.flag(2)); });
  math.add("count_nonzero", "input, axis=None, keepdims=None, dtype=None", [](const Args& args) {
    return ops::cast(ops::count_nonzero(args.tensor(0), args.axes(1), args.flag(2)),
                     dtype_or(args, 3, DType::int64));
  });
  math.add("cumprod", running, ops::cumprod);
  math.add("cumulative_logsumexp", running, cumulative_logsumexp);
  math.add("bincount", "arr, weights=None, minlength=None, maxlength=None, dtype=None", tf_bincount);
  math.add("confusion_matrix", "labels, predictions, num_classes=None, weights=None, dtype=None",
           tf_confusion_matrix);
  math.add("invert_permutation", "x", [](const Tensor& x) { return ops::cast(ops::argsort(x), x.dtype()); });
  math.add("is_non_decreasing", "x", tf_in_order, ops::less_equal);
  math.add("is_strictly_increasing", "x", tf_in_order, ops::less);

  const Table ranking(library, "tf.math tf.nn");
  ranking.add("top_k", "input, k=1, sorted=True, index_type=None", tf_top_k);
  ranking.add("in_top_k", "targets, predictions, k", in_top_k);
  ranking.add("zero_fraction", "value", [](const Tensor& x) {
    return ops::reduce_mean(ops::cast(ops::equal(x, ops::scalar_like(x, 0)), DType::float32));
  });

  const Table tf(library, "tf");
  tf.add("sort", "values, axis=-1, direction='ASCENDING'", tf_sorted, ops::sort);
  tf.add("argsort", "values, axis=-1, direction='ASCENDING', stable=False", tf_sorted, ops::argsort);
  tf.add("unique", "x, out_idx=None", tf_unique, false);
  tf.add("unique_with_counts", "x, out_idx=None", tf_unique, true);
  tf.add("searchsorted", "sorted_sequence: T, values: T, side='left', out_type=None", tf_searchsorted);
  tf.add("histogram_fixed_width_bins", "values: T, value_range: T, nbins=100, dtype=None", tf_histogram_bins);
  tf.add("histogram_fixed_width", "values: T, value_range: T, nbins=100, dtype=None", [](const Args& args) {
    return bin_totals(tf_histogram_bins(args), {}, args.integer("nbins"),
                      dtype_or(args, "dtype", DType::int32));
  });
}

}  // namespace whygrad::dsl
