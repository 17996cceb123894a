// Sorting, searching, selecting and counting in NumPy arrays.
#include <algorithm>

#include "importers/dsl/functions/numpy_common.hpp"

namespace whygrad::dsl {
namespace {

Tensor orderable(const Tensor& x) { return x.dtype() == DType::boolean ? as_summable(x) : x; }

Tensor np_arg_extreme(const Args& args, decltype(&ops::argmax) op) {
  const Tensor x = orderable(args.tensor("a"));
  const Along along(args, x);
  Tensor found = op(along.array, along.axis, DType::int64);
  if (along.array.array().summary().nans > 0) {
    // The first NaN wins in NumPy.
    const Tensor nans = ops::is_nan(along.array);
    found =
        ops::where(ops::reduce_any(nans, Axes{along.axis}), ops::argmax(orderable(nans), along.axis), found);
  }
  if (!args.flag("keepdims")) return found;
  return args.has("axis") ? ops::expand_dims(found, along.axis) : with_rank_at_least(found, x.rank());
}

Tensor np_sort(const Args& args) {
  const Along along(args, args.tensor("a"));
  return ops::cast(ops::sort(orderable(along.array), along.axis), along.array.dtype());
}

Tensor np_argsort(const Args& args) {
  const Along along(args, args.tensor("a"));
  return as_summable(ops::argsort(orderable(along.array), along.axis));
}

// For a sorted vector and values of any shape.
Tensor places_among(const Tensor& sorted, const Tensor& values, bool right) {
  return ops::reshape(as_summable(ops::searchsorted(sorted, flattened(values), right)), values.shape());
}

Tensor np_digitize(const Args& args) {
  const Tensor bins = args.tensor("bins");
  const Tensor x = args.tensor("x");
  const bool falling = bins.size() > 1 && bins.array().number(0) > bins.array().number(bins.size() - 1);
  if (!falling) return places_among(bins, x, !args.flag("right"));
  return static_cast<double>(bins.size()) - places_among(ops::reverse(bins, {0}), x, !args.flag("right"));
}

Value np_unique(const Args& args) {
  args.require_default("axis");
  const Tensor given = args.tensor("ar");
  const Tensor x = orderable(flattened(given));
  const Tensors found = ops::unique_with_counts(ops::sort(x));
  const Tensor inverse = places_among(found[0], x, false);
  Tensors results{ops::cast(found[0], given.dtype())};
  if (args.flag("return_index"))
    results.push_back(ops::unsorted_segment_min(positions_up_to(x.size()), inverse, found[0].size()));
  if (args.flag("return_inverse")) results.push_back(ops::reshape(inverse, given.shape()));
  if (args.flag("return_counts")) results.push_back(as_summable(found[2]));
  return results.size() == 1 ? Value(results[0]) : tuple_of(results);
}

Value np_where(const Args& args) {
  if (args.has("x") != args.has("y")) throw bad_value(args, "give both `x` and `y`, or neither");
  if (!args.has("x")) return nonzero_of(args.tensor("condition"));
  return ops::where(as_truths(args.tensor("condition")), args.tensor("x"), args.tensor("y"));
}

Tensor np_select(const Args& args) {
  const Tensors conditions = args.tensors("condlist");
  Values given = collect(args["choicelist"]);
  if (given.size() != conditions.size()) throw bad_value(args, "needs one choice for each condition");
  given.push_back(args["default"]);
  const Tensors choices = to_arrays(given);
  Tensor chosen = choices.back();
  for (std::size_t i = conditions.size(); i-- > 0;) chosen = ops::where(conditions[i], choices[i], chosen);
  return chosen;
}

Tensor np_take(const Args& args, bool elementwise) {
  const Along along(args, args.tensor(0));
  const Tensor positions = wrapped_positions(args.tensor("indices"), along.array.extent(along.axis));
  if (elementwise) return ops::take_along_axis(along.array, positions, along.axis);
  return ops::gather(along.array, positions, along.axis);
}

Tensor found_among(const Tensor& x, const Tensor& candidates, bool invert) {
  const Tensor found = ops::reduce_any(ops::equal(ops::expand_dims(x, -1), flattened(candidates)), Axes{-1});
  return invert ? ops::logical_not(found) : found;
}

Tensor distinct_values(const Tensor& x) { return ops::unique(ops::sort(flattened(x)))[0]; }

Tensor np_set_filter(const Args& args, bool shared) {
  const Tensor values = distinct_values(args.tensor(0));
  return ops::boolean_mask(values, found_among(values, args.tensor(1), !shared));
}

Value np_put_along_axis(const Args& args) {
  const Tensor x = args.tensor("arr");
  const std::int64_t axis = args.integer("axis");
  const Tensor slots = ops::reshape(positions_up_to(x.size()), x.shape());
  const Tensor named =
      ops::take_along_axis(slots, wrapped_positions(args.tensor("indices"), x.extent(axis)), axis);
  const Tensor values = flattened(ops::broadcast_to(args.tensor("values", x.dtype()), named.shape()));
  overwrite(args["arr"],
            ops::reshape(ops::tensor_scatter_nd_update(flattened(x), ops::reshape(named, {-1, 1}), values),
                         x.shape()));
  return {};
}

Tensor np_bincount(const Args& args) {
  const Tensor x = orderable(args.tensor("x"));
  const std::int64_t bins = std::max(largest_index(x) + 1, args.integer("minlength"));
  return bin_totals(x, args.tensor("weights", DType::float64), bins, DType::int64);
}

Tensor histogram_edges(const Args& args, const Tensor& x) {
  if (!is_scalar(args["bins"])) return args.tensor("bins");
  Tensors ends = args.has("range") ? ops::unstack(args.tensor("range", x.dtype()))
                                   : Tensors{ops::reduce_min(x), ops::reduce_max(x)};
  const std::int64_t bins = args.integer("bins");
  if (ends.size() != 2 || bins < 1 || bins == INT64_MAX)
    throw bad_value(args, "needs a range of two numbers and at least one bin");
  if (ends[0].array().number() == ends[1].array().number()) ends = {ends[0] - 0.5, ends[1] + 0.5};
  return ops::linspace(ends[0], ends[1], bins + 1);
}

Value np_histogram(const Args& args) {
  const Tensor x = as_floats(flattened(args.tensor("a")));
  const Tensor given_edges = histogram_edges(args, x);
  const Tensor edges = ops::cast(given_edges, DType::float64);
  const Tensor values = ops::cast(x, DType::float64);
  // The last bin holds its right edge. What lies outside gets a negative bin, which is dropped.
  const Tensor lower_edges = slice_along(edges, 0, {}, -1);
  const Tensor bins = ops::where(ops::less_equal(values, slice_along(edges, 0, -1, {})),
                                 places_among(lower_edges, values, true) - 1, ops::scalar(-1, DType::int64));
  const Tensor weights =
      args.has("weights") ? flattened(args.tensor("weights")) : ops::ones(x.shape(), DType::int64);
  const Tensor counts = ops::unsorted_segment_sum(weights, bins, lower_edges.size());
  if (!args.flag("density")) return tuple_of({counts, given_edges});
  const Tensor mass = ops::cast(counts, DType::float64);
  return tuple_of({mass / ops::reduce_sum(mass) / (slice_along(edges, 0, 1, {}) - lower_edges), given_edges});
}

}  // namespace

void add_numpy_searching(const Table& library) {
  constexpr std::string_view sorting = "a, axis=-1, kind=None, *, stable=None";

  const Table both(library, "np np.ndarray");
  both.add("argmax", "a, axis=None, *, keepdims=False", np_arg_extreme, ops::argmax);
  both.add("argmin", "a, axis=None, *, keepdims=False", np_arg_extreme, ops::argmin);
  both.add("argsort", sorting, np_argsort);
  both.add("nonzero", "a", nonzero_of);
  both.add("take", "a, indices, axis=None", np_take, false);
  both.add("searchsorted", "a: T, v: T, side='left'", [](const Args& args) {
    return places_among(args.tensor(0), args.tensor(1), choice_of(args, "side", {"left", "right"}) == 1);
  });

  const Table np(library, "np");
  np.add("sort", sorting, np_sort);
  np.add("ndarray.sort", sorting, [](const Args& args) {
    overwrite(args[0], np_sort(args));
    return Value();
  });
  // A sorted array is partitioned around every position.
  np.add("partition", "a, kth, axis=-1", np_sort);
  np.add("argpartition", "a, kth, axis=-1", np_argsort);
  np.add("unique", "ar, return_index=False, return_inverse=False, return_counts=False, axis=None", np_unique);
  np.add("digitize", "x: T, bins: T, right=False", np_digitize);
  np.add("isin", "element: T, test_elements: T, *, invert=False", found_among);
  np.add("intersect1d", "ar1: T, ar2: T", np_set_filter, true);
  np.add("setdiff1d", "ar1: T, ar2: T", np_set_filter, false);
  np.add("union1d", "ar1: T, ar2: T", [](const Tensor& a, const Tensor& b) {
    return distinct_values(ops::concat({flattened(a), flattened(b)}, 0));
  });
  np.add("put_along_axis", "arr, indices, values, axis", np_put_along_axis);
  np.add("where", "condition, x: T=None, y: T=None", np_where);
  np.add("select", "condlist, choicelist, default=0", np_select);
  np.add("argwhere", "a", [](const Tensor& x) { return ops::where(as_truths(x)); });
  np.add("flatnonzero", "a", [](const Tensor& x) { return flattened(ops::where(as_truths(flattened(x)))); });
  np.add("take_along_axis", "arr, indices, axis=-1", np_take, true);
  np.add("unravel_index", "indices, shape", [](const Args& args) {
    return tuple_of(ops::unstack(unravel_index(args.tensor(0), args.integers(1))));
  });
  np.add("bincount", "x, weights=None, minlength=0", np_bincount);
  np.add("histogram", "a, bins=10, range=None, density=None, weights=None", np_histogram);
}

}  // namespace whygrad::dsl
