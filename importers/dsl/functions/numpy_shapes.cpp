// Reshaping, joining and splitting NumPy arrays.
#include <algorithm>

#include "importers/dsl/functions/numpy_common.hpp"

namespace whygrad::dsl {
namespace {

// A method's `*integers`, written out or as one sequence.
Shape starred_integers(const Args& args) {
  const Values& given = args[1].items();
  return given.size() == 1 ? to_integers(given.front()) : args.integers(1);
}

Shape shape_without_reading(const Args& args) {
  return (args[0].is_tensor() ? args[0].tensor() : args.tensor(0)).shape();
}

Tensor np_expand_dims(const Tensor& x, Axes axes) {
  for (std::int64_t& axis : axes)
    axis = tensor::resolve_axis("np.expand_dims", axis, x.rank() + std::ssize(axes));
  std::sort(axes.begin(), axes.end());
  Tensor expanded = x;
  for (const std::int64_t axis : axes) expanded = ops::expand_dims(expanded, axis);
  return expanded;
}

Tensor as_depth_slice(const Tensor& x) {
  return x.rank() >= 3 ? x : ops::expand_dims(with_rank_at_least(x, 2), 2);
}
Tensor as_vector(const Tensor& x) { return with_rank_at_least(x, 1); }
Tensor as_row(const Tensor& x) { return with_rank_at_least(x, 2); }
Tensor as_column(const Tensor& x) { return x.rank() >= 2 ? x : ops::reshape(x, {x.size(), 1}); }

struct Joining {
  UnaryOp widen;
  std::int64_t axis;  // or the last, if the parts have fewer
};

Tensor joined(Tensors parts, Joining how) {
  if (parts.empty()) throw tensor::value_error("need at least one array to concatenate");
  for (Tensor& part : parts) part = how.widen(part);
  return ops::concat(parts, std::min(how.axis, parts.front().rank() - 1));
}

Tensor np_join(const Args& args, Joining how) { return joined(args.tensors(0), how); }

Tensor concatenated(const Args& args, const Tensors& parts) {
  return args.has("axis") ? ops::concat(parts, args.integer("axis")) : joined(parts, {flattened, 0});
}

struct Splitting {
  std::optional<std::int64_t> axis;  // none if it is an argument
  bool equal_parts = true;
};

Value np_split(const Args& args, Splitting how) {
  const Tensor x = args.tensor(0);
  const Value whole = args[0].is(Kind::array) ? args[0] : Value(x);
  const std::int64_t axis = how.axis ? std::min(*how.axis, x.rank() - 1) : args.integer("axis");
  const std::int64_t extent = x.extent(axis);
  Shape cuts = args.integers(1);
  if (is_scalar(args[1])) {
    const std::int64_t count = cuts.front();
    if (count <= 0 || (how.equal_parts && extent % count != 0))
      throw bad_value(args, "the array does not divide into that many parts");
    cuts = positions_up_to(count - 1).array().to_integers();
    for (std::int64_t& cut : cuts) cut = (cut + 1) * (extent / count) + std::min(cut + 1, extent % count);
  }
  cuts.push_back(extent);
  Values parts;
  for (std::size_t i = 0; i < cuts.size(); ++i) {
    parts.push_back(
        array_view(whole, [axis, start = i == 0 ? 0 : cuts[i - 1], stop = cuts[i]](const Tensor& array) {
          return slice_along(array, axis, start, stop);
        }));
  }
  return Value(std::move(parts));
}

Tensor np_tile(const Tensor& x, Shape multiples) {
  const Tensor widened = with_rank_at_least(x, std::ssize(multiples));
  multiples.insert(multiples.begin(), widened.rank() - std::ssize(multiples), 1);
  return ops::tile(widened, multiples);
}

Tensor np_roll(const Args& args) {
  const Tensor x = args.tensor("a");
  Shape shifts = args.integers("shift");
  if (!args.has("axis"))
    return ops::reshape(ops::roll(flattened(x), shifts, Axes(shifts.size(), 0)), x.shape());
  const Axes axes = args.integers("axis");
  if (shifts.size() == 1) shifts.resize(axes.size(), shifts.front());
  return ops::roll(x, shifts, axes);
}

Value np_rot90(const Args& args) {
  const Axes axes = integers_or(args, "axes", {0, 1});
  if (axes.size() != 2) throw bad_value(args, "`axes` must be a pair");
  return view_of(args, rotate, args.integer("k"), axes[0], axes[1]);
}

enum class Margin : std::uint8_t { constant, edge, wrap, reflect, symmetric };

// The element that a position beyond the ends copies.
std::int64_t margin_source(Margin margin, std::int64_t position, std::int64_t extent) {
  const auto cycle = [&](std::int64_t period) { return (position % period + period) % period; };
  if (margin == Margin::edge || extent == 1) return std::clamp<std::int64_t>(position, 0, extent - 1);
  if (margin == Margin::wrap) return cycle(extent);
  const std::int64_t mirror = margin == Margin::reflect ? 2 * extent - 2 : 2 * extent - 1;
  const std::int64_t folded = cycle(margin == Margin::reflect ? mirror : mirror + 1);
  return std::min(folded, mirror - folded);
}

Tensor np_pad(const Args& args) {
  Tensor x = args.tensor("array");
  const Shape widths = nested_integers(args, "pad_width");
  ops::Paddings paddings =
      widths.size() == 1 ? ops::Paddings{{widths[0], widths[0]}} : paddings_of(args, "pad_width");
  if (paddings.size() == 1) paddings.resize(x.rank(), paddings.front());
  const auto margin =
      static_cast<Margin>(choice_of(args, "mode", {"constant", "edge", "wrap", "reflect", "symmetric"}));
  Tensor filled = ops::pad(x, paddings, ops::PadMode::constant, args.tensor("constant_values", x.dtype()));
  if (margin == Margin::constant || x.size() == 0) return filled;
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    Shape sources(filled.extent(axis));
    for (std::int64_t i = 0; i < std::ssize(sources); ++i)
      sources[i] = margin_source(margin, i - paddings[axis].first, x.extent(axis));
    x = ops::gather(x, integer_tensor(sources), axis);
  }
  return x;
}

Tensor np_delete(const Args& args) {
  const Along along(args, args.tensor("arr"));
  const std::int64_t extent = along.array.extent(along.axis);
  const Tensor dropped = flattened(to_array(item(positions_up_to(extent), args["obj"])));
  const Tensor kept = ops::equal(bin_totals(dropped, {}, extent, DType::int64), ops::scalar(0, DType::int64));
  return ops::boolean_mask(along.array, kept, along.axis);
}

Tensor np_insert(const Args& args) {
  const Along along(args, args.tensor("arr"));
  const std::int64_t position = args.integer("obj");
  const Tensor x = move_axis(along.array, along.axis, 0);
  const Tensor values = with_rank_at_least(args.tensor("values", x.dtype()), x.rank());
  Shape shape = x.shape();
  shape[0] = values.extent(0);
  const Tensors parts{slice_along(x, 0, {}, position), ops::broadcast_to(values, shape),
                      slice_along(x, 0, position, {})};
  return move_axis(ops::concat(parts, 0), 0, along.axis);
}

// `np.r_[a, b]` and `np.c_[a, b]`.
class JoinByIndexing final : public Object {
 public:
  explicit JoinByIndexing(const char* function) : function_(function) {}
  std::string_view class_path() const override { return "object"; }
  Value item(const Value& index) override {
    return dsl::call(library_value(function_), {index.is(Kind::tuple) ? index : make_tuple({index})});
  }

 private:
  const char* function_;
};

void add_numpy_reshaping(const Table& np) {
  np.add("shape", "a", [](const Args& args) { return make_tuple(values_of(shape_without_reading(args))); });
  np.add("ndim", "a", [](const Args& args) { return Value(shape_without_reading(args).size()); });
  np.add("size", "a, axis=None", [](const Args& args) {
    const Shape shape = shape_without_reading(args);
    if (!args.has("axis")) return Value(tensor::element_count(shape));
    return Value(shape[tensor::resolve_axis("np.size", args.integer("axis"), std::ssize(shape))]);
  });
  np.add("isscalar", "element", [](const Args& args) {
    return Value(args[0].is_text() ||
                 (is_scalar(args[0]) && (args[0].is_number() || args[0].is(Kind::array))));
  });

  constexpr Sharing strided = Sharing::if_strided;
  np.add("reshape", "a, shape=None, *, newshape=None", [](const Args& args) {
    return view_of<strided>(args, ops::reshape, args.integers(args.has("newshape") ? "newshape" : "shape"));
  });
  np.add("ndarray.reshape", "self, *shape",
         [](const Args& args) { return view_of<strided>(args, ops::reshape, starred_integers(args)); });
  np.add("ravel ndarray.ravel", "a",
         [](const Args& args) { return view_of<Sharing::if_contiguous>(args, flattened); });
  np.add("ndarray.flatten", "a", flattened);
  np.add("squeeze ndarray.squeeze", "a, axis=None",
         [](const Args& args) { return view_of<strided>(args, ops::squeeze, integers_or(args, 1)); });
  np.add("expand_dims", "a, axis",
         [](const Args& args) { return view_of<strided>(args, np_expand_dims, args.integers(1)); });
  np.add("atleast_1d", "a", [](const Args& args) { return view_of<strided>(args, as_vector); });
  np.add("atleast_2d", "a", [](const Args& args) { return view_of<strided>(args, as_row); });
  np.add("atleast_3d", "a", [](const Args& args) { return view_of<strided>(args, as_depth_slice); });
  np.add("broadcast_to", "array, shape", [](const Args& args) {
    return view_of<Sharing::read_only>(args, ops::broadcast_to, args.integers(1));
  });
  np.add("transpose permute_dims", "a, axes=None",
         [](const Args& args) { return view_of(args, ops::transpose, integers_or(args, 1)); });
  np.add("ndarray.transpose", "self, *axes",
         [](const Args& args) { return view_of(args, ops::transpose, starred_integers(args)); });
  np.add("swapaxes ndarray.swapaxes", "a, axis1, axis2",
         [](const Args& args) { return view_of(args, swap_axes, args.integer(1), args.integer(2)); });
  np.add("moveaxis", "a, source, destination",
         [](const Args& args) { return view_of(args, move_axis, args.integer(1), args.integer(2)); });
}

void add_numpy_joining(const Table& np) {
  np.add("concatenate concat", "arrays, axis=0, *, dtype=None", [](const Args& args) {
    const Tensor whole = concatenated(args, args.tensors(0));
    return ops::cast(whole, dtype_or(args, "dtype", whole.dtype()));
  });
  np.add("append", "arr, values, axis=None", [](const Args& args) {
    return concatenated(args, to_arrays(Values{args.tensor(0), args.tensor(1)}));
  });
  np.add("stack", "arrays, axis=0", ops::stack);
  np.add("vstack", "tup", np_join, {as_row, 0});
  np.add("hstack", "tup", np_join, {as_vector, 1});
  np.add("dstack", "tup", np_join, {as_depth_slice, 2});
  np.add("column_stack", "tup", np_join, {as_column, 1});
  np.add("split", "ary, indices_or_sections, axis=0", np_split, {});
  np.add("array_split", "ary, indices_or_sections, axis=0", np_split, {.equal_parts = false});
  np.add("vsplit", "ary, indices_or_sections", np_split, {.axis = 0});
  np.add("hsplit", "ary, indices_or_sections", np_split, {.axis = 1});
  np.add("delete", "arr, obj, axis=None", np_delete);
  np.add("insert", "arr, obj, values, axis=None", np_insert);
}

}  // namespace

void add_numpy_shapes(const Table& library) {
  const Table np(library, "np");
  add_numpy_reshaping(np);
  add_numpy_joining(np);
  library.constant("np.r_", [](const Args&) { return make<JoinByIndexing>("np.hstack"); });
  library.constant("np.c_", [](const Args&) { return make<JoinByIndexing>("np.column_stack"); });

  np.add("tile", "A, reps", np_tile);
  np.add("repeat ndarray.repeat", "a, repeats, axis=None", [](const Args& args) {
    const Along along(args, args.tensor("a"));
    return ops::repeat(along.array, args.integers("repeats"), along.axis);
  });
  np.add("pad", "array, pad_width, mode='constant', constant_values=0", np_pad);
  np.add("roll", "a, shift, axis=None", np_roll);
  np.add("flip", "m, axis=None", [](const Args& args) {
    return view_of(args, ops::reverse,
                   integers_or(args, "axis", axes_in_order(std::ssize(shape_without_reading(args)))));
  });
  np.add("flipud", "m", [](const Args& args) { return view_of(args, ops::reverse, Axes{0}); });
  np.add("fliplr", "m", [](const Args& args) { return view_of(args, ops::reverse, Axes{1}); });
  np.add("rot90", "m, k=1, axes=None", np_rot90);
}

}  // namespace whygrad::dsl
