// Tensors made from a shape, a range or a few numbers.
#include <algorithm>

#include "importers/dsl/functions/common.hpp"

namespace whygrad::dsl {
namespace {

Tensor tf_filled(const Args& args, decltype(&ops::zeros) op) {
  return op(args.integers("shape"), dtype_or(args, "dtype", DType::float32));
}

Tensor tf_eye(const Args& args) {
  const std::int64_t rows = args.integer("num_rows");
  const std::int64_t columns = integer_or(args, "num_columns", rows);
  Tensor matrix = ops::eye(rows, columns, dtype_or(args, "dtype", DType::float32));
  if (!args.has("batch_shape")) return matrix;
  Shape shape = args.integers("batch_shape");
  shape.insert(shape.end(), {rows, columns});
  return ops::broadcast_to(matrix, shape);
}

// Unlike other functions, it promotes: any float wins over any integer, and otherwise the wider dtype.
Tensor tf_range(const Args& args) {
  const std::optional<DType> wanted = args.optional_dtype("dtype");
  Tensors bounds{args.tensor("start", wanted), args.tensor("limit", wanted), args.tensor("delta", wanted)};
  if (!bounds[1]) bounds = {ops::scalar_like(bounds[0], 0), bounds[0], bounds[2]};
  const auto width = [](DType dtype) { return std::pair(tensor::is_floating(dtype), dtype); };
  const DType widest =
      std::max({width(bounds[0].dtype()), width(bounds[1].dtype()), width(bounds[2].dtype())}).second;
  for (Tensor& bound : bounds) bound = ops::cast(bound, wanted.value_or(widest));
  return ops::range(bounds[0], bounds[1], bounds[2]);
}

Tensor tf_linspace(const Args& args) {
  const Tensor start = args.tensor("start");
  const DType dtype = tensor::is_floating(start.dtype()) ? start.dtype() : DType::float64;
  return ops::linspace(ops::cast(start, dtype), ops::cast(args.tensor("stop"), dtype), args.integer("num"),
                       args.integer("axis"));
}

Tensor tf_one_hot(const Args& args) {
  const Tensor indices = args.tensor("indices");
  const std::optional<DType> wanted = args.optional_dtype("dtype");
  Tensor on = args.tensor("on_value", wanted);
  Tensor off = args.tensor("off_value", on ? on.dtype() : wanted);
  const DType dtype = on ? on.dtype() : (off ? off.dtype() : wanted.value_or(DType::float32));
  if (!on) on = ops::scalar(1, dtype);
  if (!off) off = ops::scalar(0, dtype);
  return ops::one_hot(indices, args.integer("depth"), on, off, integer_or(args, "axis", -1));
}

Tensor tf_sequence_mask(const Args& args) {
  const Tensor lengths = args.tensor("lengths");
  const std::int64_t longest =
      args.has("maxlen") ? args.integer("maxlen") : std::max<std::int64_t>(largest_index(lengths), 0);
  const Tensor mask = ops::less(positions_up_to(longest, lengths.dtype()), ops::expand_dims(lengths, -1));
  return ops::cast(mask, dtype_or(args, "dtype", DType::boolean));
}

}  // namespace

void add_tf_creation(const Table& library) {
  const Table tf(library, "tf");
  tf.add("zeros", "shape, dtype=None", tf_filled, ops::zeros);
  tf.add("ones", "shape, dtype=None", tf_filled, ops::ones);
  tf.add("zeros_like", "input, dtype=None", ops::zeros_like);
  tf.add("ones_like", "input, dtype=None", ops::ones_like);
  tf.add("fill", "dims, value", ops::fill);
  tf.add("eye linalg.eye", "num_rows, num_columns=None, batch_shape=None, dtype=None", tf_eye);
  tf.add("range", "start, limit=None, delta=1, dtype=None", tf_range);
  tf.add("linspace", "start: T, stop: T, num, axis=0", tf_linspace);
  tf.add("meshgrid", "*args, indexing='xy'", meshgrid_of);
  tf.add("one_hot", "indices, depth, on_value=None, off_value=None, axis=None, dtype=None", tf_one_hot);
  tf.add("sequence_mask", "lengths, maxlen=None, dtype=None", tf_sequence_mask);
}

}  // namespace whygrad::dsl
