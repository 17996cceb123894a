// Reading and changing shapes; joining and splitting.
#include <algorithm>

#include <fmt/core.h>

#include "engine/tensor/elementwise.hpp"
#include "importers/dsl/functions/common.hpp"

namespace whygrad::dsl {
namespace {

Tensors tf_split(const Args& args) {
  const Tensor x = args.tensor("value");
  if (is_scalar(args[1])) return ops::split(x, args.integer(1), args.integer("axis"));
  return ops::split_sizes(x, args.integers(1), args.integer("axis"));
}

Tensors tf_unstack(const Args& args) {
  Tensors parts = ops::unstack(args.tensor("value"), args.integer("axis"));
  if (integer_or(args, "num", std::ssize(parts)) == std::ssize(parts)) return parts;
  throw tensor::invalid_argument(
      fmt::format("`Unpack` gives {} parts, not {}", parts.size(), args.integer("num")));
}

Tensor tf_repeat(const Args& args) {
  const Tensor x = args.tensor("input");
  return ops::repeat(args.has("axis") && x.rank() > 0 ? x : flattened(x), args.integers("repeats"),
                     integer_or(args, "axis", 0));
}

Tensor tf_pad(const Args& args) {
  const Tensor x = args.tensor("tensor");
  const auto mode = static_cast<ops::PadMode>(choice_of(args, "mode", {"CONSTANT", "REFLECT", "SYMMETRIC"}));
  const bool zero = is_plain(args["constant_values"], 0);
  return ops::pad(x, paddings_of(args, "paddings"), mode,
                  zero ? Tensor{} : args.tensor("constant_values", x.dtype()));
}

Tensor tf_ensure_shape(const Args& args) {
  const Tensor x = args.tensor("x");
  const Shape wanted = integers_or(args, "shape", x.shape());
  const auto fits = [](std::int64_t asked, std::int64_t actual) { return asked < 0 || asked == actual; };
  if (std::equal(wanted.begin(), wanted.end(), x.shape().begin(), x.shape().end(), fits))
    return ops::identity(x);
  throw tensor::invalid_argument(fmt::format("`EnsureShape` expected shape {}, but got {}",
                                             repr(args["shape"]), tensor::describe(x.shape())));
}

Shape broadcast_of_shapes(const Args& args) {
  return tensor::broadcast_or_throw("BroadcastArgs", args.integers(0), args.integers(1));
}

Tensor tf_reverse_sequence(const Args& args) {
  const Tensor x = args.tensor("input");
  const std::int64_t time = tensor::resolve_axis("ReverseSequence", args.integer("seq_axis"), x.rank());
  Shape batch_line(x.rank(), 1);
  Shape time_line(x.rank(), 1);
  batch_line[tensor::resolve_axis("ReverseSequence", integer_or(args, "batch_axis", 0), x.rank())] = -1;
  time_line[time] = -1;
  const Tensor lengths = ops::reshape(ops::cast(args.tensor("seq_lengths"), DType::int64), batch_line);
  const Tensor steps = ops::reshape(positions_up_to(x.extent(time)), time_line);
  const Tensor sources = ops::where(ops::less(steps, lengths), lengths - 1 - steps, steps);
  return ops::take_along_axis(x, ops::broadcast_to(sources, x.shape()), time);
}

}  // namespace

void add_tf_shapes(const Table& library) {
  const Table tf(library, "tf");
  tf.add("shape", "input, out_type=None",
         [](const Args& args) { return ops::shape_of(args.tensor(0), dtype_or(args, 1, DType::int32)); });
  tf.add("size", "input, out_type=None",
         [](const Args& args) { return ops::size_of(args.tensor(0), dtype_or(args, 1, DType::int32)); });
  tf.add("rank", "input", ops::rank_of);
  tf.add("ensure_shape", "x, shape", tf_ensure_shape);
  tf.add("broadcast_dynamic_shape", "shape_x, shape_y",
         [](const Args& args) { return integer_tensor(broadcast_of_shapes(args), DType::int32); });
  tf.add("broadcast_static_shape", "shape_x, shape_y",
         [](const Args& args) { return make_tensor_shape(broadcast_of_shapes(args)); });

  tf.add("reshape", "tensor, shape", ops::reshape);
  tf.add("expand_dims", "input, axis", ops::expand_dims);
  tf.add("squeeze", "input, axis=None",
         [](const Args& args) { return ops::squeeze(args.tensor(0), integers_or(args, 1)); });
  tf.add("transpose", "a, perm=None, conjugate=False",
         [](const Args& args) { return ops::transpose(args.tensor(0), integers_or(args, 1)); });
  tf.add("broadcast_to", "input, shape", ops::broadcast_to);

  tf.add("concat", "values, axis", [](const Args& args) {
    return args[0].is_tensor() ? ops::identity(args.tensor(0))
                               : ops::concat(args.tensors(0), args.integer(1));
  });
  tf.add("stack parallel_stack", "values, axis=0", [](const Args& args) {
    const bool is_stacked = args[0].is_tensor() && args.integer(1) == 0;
    return is_stacked ? ops::identity(args.tensor(0)) : ops::stack(args.tensors(0), args.integer(1));
  });
  tf.add("unstack", "value, num=None, axis=0", tf_unstack);
  tf.add("split", "value, num_or_size_splits, axis=0, num=None", tf_split);

  tf.add("tile", "input, multiples", ops::tile);
  tf.add("repeat", "input, repeats, axis=None", tf_repeat);
  tf.add("pad", "tensor, paddings, mode='CONSTANT', constant_values=0", tf_pad);
  tf.add("reverse", "tensor, axis", ops::reverse);
  tf.add("reverse_sequence", "input, seq_lengths, seq_axis=None, batch_axis=None", tf_reverse_sequence);
  tf.add("roll", "input, shift, axis", ops::roll);
}

}  // namespace whygrad::dsl
