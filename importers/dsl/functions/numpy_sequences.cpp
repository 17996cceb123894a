// NumPy's functions on sampled curves, and those that call a function for each element.
#include <algorithm>
#include <numbers>

#include "engine/ops/convolution.hpp"
#include "engine/ops/linalg.hpp"
#include "engine/tensor/elementwise.hpp"
#include "importers/dsl/functions/numpy_common.hpp"

namespace whygrad::dsl {
namespace {

Tensor differences(const Tensor& x, std::int64_t axis) {
  return slice_along(x, axis, 1, {}) - slice_along(x, axis, {}, -1);
}

Tensor np_diff(const Args& args) {
  Tensor x = args.tensor("a");
  const std::int64_t axis = tensor::resolve_axis("np.diff", args.integer("axis"), x.rank());
  const auto end_piece = [&](const char* key) {
    Shape shape = x.shape();
    shape[axis] = 1;
    const Tensor piece = args.tensor(key);
    return piece.rank() == 0 ? ops::broadcast_to(piece, shape) : piece;
  };
  if (args.has("prepend")) x = ops::concat({end_piece("prepend"), x}, axis);
  if (args.has("append")) x = ops::concat({x, end_piece("append")}, axis);
  for (std::int64_t order = std::min(args.integer("n"), x.extent(axis)); order > 0; --order)
    x = differences(x, axis);
  return x;
}

// The distances between neighbours along the last axis, from one spacing or from coordinates.
Tensor sample_gaps(const Tensor& spacing, const Tensor& samples) {
  const Tensor given = ops::cast(spacing, samples.dtype());
  return given.rank() == 0 ? ops::broadcast_to(given, {samples.extent(-1) - 1}) : differences(given, -1);
}

// Inside, the slopes on both sides, each weighted by the other's gap; at the ends, the one slope.
Tensor slopes_along(const Tensor& samples, const Tensor& spacing, std::int64_t axis) {
  const Tensor y = move_axis(samples, axis, -1);
  if (y.extent(-1) < 2) throw tensor::value_error("`np.gradient` needs at least two samples along an axis");
  const Tensor gaps = sample_gaps(spacing, y);
  const Tensor slopes = differences(y, -1) / gaps;
  const Tensor left = slice_along(gaps, -1, {}, -1);
  const Tensor right = slice_along(gaps, -1, 1, {});
  const Tensor inside =
      (slice_along(slopes, -1, {}, -1) * right + slice_along(slopes, -1, 1, {}) * left) / (left + right);
  return move_axis(ops::concat({slice_along(slopes, -1, 0, 1), inside, slice_along(slopes, -1, -1, {})}, -1),
                   -1, axis);
}

Value np_gradient(const Args& args) {
  args.require_default("edge_order");
  const Tensor samples = args.tensor("f");
  const Axes axes = integers_or(args, "axis", axes_in_order(samples.rank()));
  Tensors spacings = args.tensors("spacing");
  if (spacings.size() < 2) spacings.resize(axes.size(), spacings.empty() ? ops::scalar(1) : spacings.front());
  if (spacings.size() != axes.size())
    throw tensor::type_error("`np.gradient` needs one spacing, or one for each axis");
  Tensors slopes;
  for (std::size_t i = 0; i < axes.size(); ++i) slopes.push_back(slopes_along(samples, spacings[i], axes[i]));
  return slopes.size() == 1 ? Value(slopes.front()) : tuple_of(slopes);
}

Tensor np_trapezoid(const Args& args) {
  const Tensor y = move_axis(args.tensor("y"), args.integer("axis"), -1);
  const Tensor heights = (slice_along(y, -1, 1, {}) + slice_along(y, -1, {}, -1)) / 2;
  return ops::reduce_sum(heights * sample_gaps(args.tensor(args.has("x") ? "x" : "dx"), y), Axes{-1});
}

Tensor np_interp(const Args& args) {
  const Tensor given = args.tensor("x", DType::float64);
  const Tensor x = flattened(given);
  const Tensor knots = args.tensor("xp", DType::float64);
  const Tensor heights = args.tensor("fp", DType::float64);
  if (knots.rank() != 1 || knots.size() == 0 || knots.shape() != heights.shape()) {
    throw bad_value(args, "`xp` and `fp` must be vectors of one length");
  }
  const Tensor next = ops::searchsorted(knots, x, true);
  const Tensor before = ops::maximum(next - 1, 0);
  const Tensor after = ops::minimum(next, static_cast<double>(knots.size() - 1));
  const Tensor share = ops::divide_no_nan(x - ops::gather(knots, before),
                                          ops::gather(knots, after) - ops::gather(knots, before));
  Tensor y = ops::gather(heights, before) * (1 - share) + ops::gather(heights, after) * share;
  if (args.has("left"))
    y = ops::where(ops::less(x, ops::reduce_min(knots)), args.tensor("left", DType::float64), y);
  if (args.has("right"))
    y = ops::where(ops::greater(x, ops::reduce_max(knots)), args.tensor("right", DType::float64), y);
  return ops::reshape(y, given.shape());
}

Tensor np_slide(const Args& args, bool flipped) {
  const Tensor signal = with_rank_at_least(args.tensor("a"), 1);
  const Tensor taps = with_rank_at_least(args.tensor("v"), 1);
  if (signal.rank() != 1 || taps.rank() != 1 || signal.size() == 0 || taps.size() == 0) {
    throw bad_value(args, "needs two vectors that are not empty");
  }
  const std::int64_t shorter = std::min(signal.size(), taps.size());
  const std::int64_t trims[] = {0, shorter - 1, 2 * (shorter - 1)};
  const std::int64_t trim = trims[choice_of(args, "mode", {"full", "same", "valid"})];
  // Of an odd trim, the end loses more, unless NumPy has swapped the operands of a correlation.
  const std::int64_t at_start = (trim + (!flipped && taps.size() > signal.size() ? 1 : 0)) / 2;
  const ops::Sliding sliding{.padding = {{taps.size() - 1 - at_start, taps.size() - 1 - (trim - at_start)}}};
  const Tensor filter = ops::reshape(as_floats(flipped ? ops::reverse(taps, {0}) : taps), {-1, 1, 1});
  return ops::cast(flattened(ops::convolution(ops::reshape(as_floats(signal), {1, -1, 1}), filter, sliding)),
                   signal.dtype());
}

Value np_sliding_window_view(const Args& args) {
  const Tensor x = args.tensor("x");
  if (!args.has("axis") && x.rank() != 1) throw bad_value(args, "give the `axis` to slide along");
  const std::int64_t axis = tensor::resolve_axis(args.function(), integer_or(args, "axis", 0), x.rank());
  const Shape size = args.integers("window_shape");
  if (size.size() != 1 || size[0] < 0 || size[0] > x.extent(axis))
    throw bad_value(args, "the window must be one extent that fits the axis");
  return view_of<Sharing::read_only>(args, [axis, width = size[0]](const Tensor& whole) {
    const Tensor starts = ops::expand_dims(positions_up_to(whole.extent(axis) - width + 1), 1);
    return move_axis(ops::gather(whole, starts + positions_up_to(width), axis), axis + 1, -1);
  });
}

// A raised cosine that is `floor` at both ends.
Tensor np_taper(const Args& args, double floor) {
  const std::int64_t count = std::max<std::int64_t>(args.integer("M"), 0);
  if (count == 1) return ops::ones({1}, DType::float64);
  const Tensor angles =
      positions_up_to(count, DType::float64) * (2 * std::numbers::pi / static_cast<double>(count - 1));
  return floor + (1 - floor) / 2 * (1 - ops::cos(angles));
}

Tensor np_polyfit(const Args& args) {
  const Tensor x = args.tensor("x", DType::float64);
  const Tensor y = args.tensor("y", DType::float64);
  const std::int64_t degree = args.integer("deg");
  if (degree < 0 || degree > 1000 || x.rank() != 1)
    throw bad_value(args, "needs a vector and a degree from 0 to 1000");
  const Tensor powers =
      ops::pow(ops::expand_dims(x, 1), ops::reverse(positions_up_to(degree + 1, DType::float64), {0}));
  const Tensor scales = ops::norm(powers, 2, Axes{0});
  const Tensor inverse =
      ops::pseudo_inverse(powers / scales, static_cast<double>(x.size()) * tensor::epsilon(DType::float64));
  return ops::tensordot(inverse / ops::expand_dims(scales, 1), y, 1);
}

// The results of `function` on each row of the operands, which all have `outer` as their leading axes.
Tensor call_on_rows(const Value& function, const Tensors& operands, const Shape& outer) {
  std::vector<Tensors> rows;
  for (const Tensor& operand : operands) {
    Shape shape(operand.shape().begin() + std::ssize(outer), operand.shape().end());
    shape.insert(shape.begin(), tensor::element_count(outer));
    rows.push_back(ops::unstack(ops::reshape(operand, shape)));
  }
  Values results;
  for (std::int64_t row = 0; row < tensor::element_count(outer); ++row) {
    Values arguments;
    for (const Tensors& operand : rows) arguments.emplace_back(operand[row]);
    results.push_back(call(function, std::move(arguments)));
  }
  const Tensor stacked = to_array(Value(std::move(results)));
  Shape shape = outer;
  shape.insert(shape.end(), stacked.shape().begin() + 1, stacked.shape().end());
  return ops::reshape(stacked, shape);
}

Tensor np_apply_along_axis(const Args& args) {
  const Tensor x = args.tensor("arr");
  const std::int64_t axis = tensor::resolve_axis("np.apply_along_axis", args.integer("axis"), x.rank());
  const Tensor lines = move_axis(x, axis, -1);
  Tensor result =
      call_on_rows(args["func1d"], {lines}, Shape(lines.shape().begin(), lines.shape().end() - 1));
  for (std::int64_t made = result.rank() - (x.rank() - 1); made > 0; --made)
    result = move_axis(result, -1, axis);
  return result;
}

class Vectorized final : public Object {
 public:
  explicit Vectorized(Value function) : function(std::move(function)) {}
  std::string_view class_path() const override { return "np.vectorize"; }
  bool callable() const override { return true; }
  Value call(Arguments arguments) override {
    return dsl::call(dsl::attribute(Value(this), "__call__"), std::move(arguments));
  }

  const Value function;
};

Tensor call_vectorized(const Args& args) {
  Tensors operands;
  Shape shape;
  for (const Value& value : args["args"].items()) {
    operands.push_back(to_array(value));
    shape = tensor::broadcast_or_throw("np.vectorize", shape, operands.back().shape());
  }
  for (Tensor& operand : operands) operand = ops::broadcast_to(operand, shape);
  return call_on_rows(args.self<Vectorized>().function, operands, shape);
}

}  // namespace

void add_numpy_sequences(const Table& library) {
  const Table np(library, "np");
  np.add("diff", "a: T, n=1, axis=-1, prepend: T=None, append: T=None", np_diff);
  np.add("gradient", "f: F, *spacing, axis=None, edge_order=1", np_gradient);
  np.add("trapezoid trapz", "y: F, x: F=None, dx=1.0, axis=-1", np_trapezoid);
  np.add("interp", "x, xp, fp, left=None, right=None", np_interp);
  np.add("convolve", "a: T, v: T, mode='full'", np_slide, true);
  np.add("correlate", "a: T, v: T, mode='valid'", np_slide, false);
  np.add("polyval", "p: T, x: T", [](const Tensor& coefficients, const Tensor& x) {
    return ops::zeros_like(x) + polynomial_at(ops::unstack(coefficients), x);
  });
  np.add("polyfit", "x, y, deg", np_polyfit);
  np.add("hanning", "M", np_taper, 0);
  np.add("hamming", "M", np_taper, 0.08);
  np.add("lib.stride_tricks.sliding_window_view", "x, window_shape, axis=None", np_sliding_window_view);

  np.add("apply_along_axis", "func1d, axis, arr", np_apply_along_axis);
  library.add_class("np.vectorize");
  np.add("vectorize", "pyfunc, otypes=None", [](const Args& args) { return make<Vectorized>(args[0]); });
  np.add("vectorize.__call__", "self, *args", call_vectorized);
}

}  // namespace whygrad::dsl
