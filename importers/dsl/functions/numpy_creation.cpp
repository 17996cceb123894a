// NumPy arrays from data, a shape or a range.
#include <algorithm>

#include "engine/ops/diagonals.hpp"
#include "importers/dsl/functions/numpy_common.hpp"

namespace whygrad::dsl {
namespace {

// An array that needs no conversion stays the same object, so that changes to it show in both names.
Value np_asarray(const Args& args) {
  const std::optional<DType> dtype = args.optional_dtype("dtype");
  if (args[0].is(Kind::array) && (!dtype || dtype == args[0].tensor().dtype())) return args[0];
  return args.tensor(0, dtype);
}

Value np_array(const Args& args) {
  Value array = args.flag("copy") ? Value(args.tensor(0, args.optional_dtype("dtype"))) : np_asarray(args);
  const std::int64_t rank = std::min<std::int64_t>(args.integer("ndmin"), 64);
  if (array.tensor().rank() >= rank) return array;
  return array_view(
      array, [rank](const Tensor& x) { return with_rank_at_least(x, rank); }, Sharing::if_strided);
}

Value np_astype(const Args& args) {
  return args.flag("copy") ? Value(ops::cast(args.tensor(0), args.dtype("dtype"))) : np_asarray(args);
}

Tensor np_filled(const Args& args, decltype(&ops::zeros) op) {
  return op(args.integers("shape"), dtype_or(args, "dtype", DType::float64));
}

// An array's shape and dtype are read without its data, so a tensor does not leave the framework here.
Tensor np_filled_like(const Args& args, decltype(&ops::zeros) op) {
  const Tensor like = args[0].is_tensor() ? args[0].tensor() : args.tensor(0);
  return op(integers_or(args, "shape", like.shape()), dtype_or(args, "dtype", like.dtype()));
}

Tensor np_full_like(const Args& args) {
  const Tensor blank = np_filled_like(args, ops::zeros);
  return ops::broadcast_to(args.tensor("fill_value", blank.dtype()), blank.shape());
}

Tensor np_arange(const Args& args) {
  Tensors bounds{args.tensor("start"), args.tensor("stop"), args.tensor("step")};
  if (!bounds[0] && !bounds[1]) throw tensor::type_error("`np.arange` needs a stop");
  if (!bounds[1]) std::swap(bounds[0], bounds[1]);
  if (!bounds[0]) bounds[0] = ops::scalar_like(bounds[1], 0);
  for (Tensor& bound : bounds)
    bound = tensor::is_floating(bound.dtype()) ? ops::cast(bound, DType::float64) : as_summable(bound);
  const DType dtype = dtype_or(args, "dtype", bounds[0].dtype());
  const double step = bounds[2].array().number();
  if (step == 0) throw Error("ZeroDivisionError", "division by zero");
  if ((bounds[1].array().number() - bounds[0].array().number()) * step <= 0) return ops::zeros({0}, dtype);
  return ops::cast(ops::range(bounds[0], bounds[1], bounds[2]), dtype);
}

Tensor evenly_spaced(const Args& args, const Tensor& start, const Tensor& stop) {
  const std::int64_t count = args.integer("num");
  if (count < 0) throw bad_value(args, "`num` must not be negative");
  if (count > 0 && args.flag("endpoint")) return ops::linspace(start, stop, count);
  return slice_along(ops::linspace(start, stop, std::min(count, INT64_MAX - 1) + 1), 0, 0, count);
}

Tensor in_final_dtype(const Args& args, const Tensor& x) {
  const DType dtype = dtype_or(args, "dtype", x.dtype());
  return ops::cast(tensor::is_integer(dtype) ? ops::floor(x) : x, dtype);
}

Value np_linspace(const Args& args) {
  const Tensor start = args.tensor("start");
  const Tensor stop = args.tensor("stop");
  const Tensor points = in_final_dtype(args, evenly_spaced(args, start, stop));
  if (!args.flag("retstep")) return points;
  return tuple_of({points, (stop - start) / (args.number("num") - (args.flag("endpoint") ? 1 : 0))});
}

Tensor np_logspace(const Args& args) {
  const Tensor powers = evenly_spaced(args, args.tensor("start"), args.tensor("stop"));
  return in_final_dtype(args, ops::pow(args.tensor("base", powers.dtype()), powers));
}

Tensor np_geomspace(const Args& args) {
  const Tensor start = args.tensor("start");
  const Tensor log_ratio = ops::log(args.tensor("stop") / start);
  return in_final_dtype(args, start * ops::exp(evenly_spaced(args, ops::scalar_like(start, 0), log_ratio)));
}

Tensor np_band(const Args& args, bool with_lower_part) {
  const std::int64_t rows = args.integer("N");
  const std::int64_t offset = args.integer("k");
  const Tensor full = ops::ones({rows, integer_or(args, "M", rows)}, dtype_or(args, "dtype", DType::float64));
  return ops::keep_diagonals(full, with_lower_part ? INT64_MIN : offset, offset);
}

Tensor lower_triangle(const Tensor& x, std::int64_t offset) {
  return ops::keep_diagonals(x, INT64_MIN, offset);
}
Tensor upper_triangle(const Tensor& x, std::int64_t offset) {
  return ops::keep_diagonals(x, offset, INT64_MAX);
}

Tensor np_diag(const Tensor& x, std::int64_t offset) {
  if (x.rank() != 1 && x.rank() != 2) throw tensor::value_error("`np.diag` needs a vector or a matrix");
  return x.rank() == 1 ? ops::matrix_diag(x, offset) : ops::matrix_diag_part(x, offset);
}

Value np_fill_diagonal(const Args& args) {
  const Tensor x = args.tensor("a");
  const Tensor diagonal =
      ops::broadcast_to(args.tensor("val", x.dtype()), {std::min(x.extent(-2), x.extent(-1))});
  overwrite(args["a"], ops::matrix_set_diag(x, diagonal));
  return {};
}

Value np_triangle_indices(const Args& args, decltype(&lower_triangle) triangle) {
  const Tensor full =
      ops::ones({args.integer("n"), integer_or(args, "m", args.integer("n"))}, DType::boolean);
  return nonzero_of(triangle(full, args.integer("k")));
}

// [rank, extents]: the coordinates of each element.
Tensor index_grids(const Shape& extents) {
  return unravel_index(ops::reshape(positions_up_to(tensor::element_count(extents)), extents), extents);
}

Value np_ndindex(const Args& args) {
  const Shape extents = nested_integers(args, "shape");
  const Shape strides = tensor::strides_of(extents);
  Values indices;
  for (std::int64_t position = 0; position < tensor::element_count(extents); ++position) {
    Values index;
    for (std::size_t axis = 0; axis < extents.size(); ++axis)
      index.emplace_back(position / strides[axis] % extents[axis]);
    indices.push_back(make_tuple(std::move(index)));
  }
  return Value(std::move(indices));
}

}  // namespace

void add_numpy_creation(const Table& library) {
  const Table np(library, "np");
  np.add("array", "object, dtype=None, *, copy=True, ndmin=0", np_array);
  np.add("asarray asanyarray ascontiguousarray", "a, dtype=None", np_asarray);
  np.add("copy", "a", ops::identity);
  np.add("astype ndarray.astype", "a, dtype, *, copy=True", np_astype);
  np.add("fromiter", "iter, dtype",
         [](const Args& args) { return to_array(Value(collect(args[0])), args.dtype(1)); });

  np.add("zeros empty", "shape, dtype=None", np_filled, ops::zeros);
  np.add("ones", "shape, dtype=None", np_filled, ops::ones);
  np.add("full", "shape, fill_value, dtype=None", [](const Args& args) {
    return ops::broadcast_to(args.tensor("fill_value", args.optional_dtype("dtype")), args.integers("shape"));
  });
  np.add("zeros_like empty_like", "a, dtype=None, *, shape=None", np_filled_like, ops::zeros);
  np.add("ones_like", "a, dtype=None, *, shape=None", np_filled_like, ops::ones);
  np.add("full_like", "a, fill_value, dtype=None, *, shape=None", np_full_like);

  np.add("arange", "start: T=None, stop: T=None, step: T=1, dtype=None", np_arange);
  np.add("linspace", "start: F, stop: F, num=50, endpoint=True, retstep=False, dtype=None", np_linspace);
  np.add("logspace", "start: F, stop: F, num=50, endpoint=True, base=10.0, dtype=None", np_logspace);
  np.add("geomspace", "start: F, stop: F, num=50, endpoint=True, dtype=None", np_geomspace);
  np.add("meshgrid", "*xi, indexing='xy'", [](const Args& args) { return tuple_of(meshgrid_of(args)); });

  np.add("indices", "dimensions", index_grids);
  np.add("ndindex", "*shape", np_ndindex);
  np.add("copyto", "dst, src", [](const Args& args) {
    overwrite(args["dst"], args.tensor("src"));
    return Value();
  });

  np.add("eye", "N, M=None, k=0, dtype=None", np_band, false);
  np.add("tri", "N, M=None, k=0, dtype=None", np_band, true);
  np.add("identity", "n, dtype=None", [](const Args& args) {
    return ops::eye(args.integer(0), args.integer(0), dtype_or(args, "dtype", DType::float64));
  });
  np.add("diag", "v, k=0", np_diag);
  np.add("fill_diagonal", "a, val", np_fill_diagonal);
  np.add("tril", "m, k=0", lower_triangle);
  np.add("triu", "m, k=0", upper_triangle);
  np.add("tril_indices", "n, k=0, m=None", np_triangle_indices, lower_triangle);
  np.add("triu_indices", "n, k=0, m=None", np_triangle_indices, upper_triangle);
}

}  // namespace whygrad::dsl
