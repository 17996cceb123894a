// What programs do to gradients before they apply them. On IndexedSlices these work row by row.
#include "engine/ops/nn.hpp"
#include "importers/dsl/functions/common.hpp"
#include "importers/dsl/tensors/indexed_slices.hpp"

namespace whygrad::dsl {
namespace {

Tensors stored_values_of_each(const Values& gradients) {
  Tensors tensors;
  for (const Value& gradient : gradients)
    tensors.push_back(gradient.is_none() ? Tensor() : stored_values(gradient));
  return tensors;
}

// The argument at `key`, which has been converted beside the others unless it is sliced.
Tensor operand(const Args& args, Args::Key key) {
  return args[key].as<IndexedSlices>() != nullptr ? stored_values(args[key]) : args.tensor(key);
}

Value tf_clip_by_global_norm(const Args& args) {
  Values gradients = collect(args["t_list"]);
  const Tensors tensors = stored_values_of_each(gradients);
  const Tensor norm = args.has("use_norm") ? args.tensor("use_norm") : ops::global_norm(tensors);
  const Tensors clipped = ops::clip_by_global_norm(tensors, args.tensor("clip_norm", norm.dtype()), norm);
  for (std::size_t index = 0; index < gradients.size(); ++index)
    gradients[index] = with_stored_values(gradients[index], clipped[index]);
  return make_tuple({Value(std::move(gradients)), norm});
}

}  // namespace

void add_tf_clipping(const Table& library) {
  const Table tf(library, "tf");
  tf.add("clip_by_value", "t: T, clip_value_min: T, clip_value_max: T", [](const Args& args) {
    return with_stored_values(args[0], ops::clip_by_value(operand(args, 0), args.tensor(1), args.tensor(2)));
  });
  tf.add("clip_by_norm", "t: T, clip_norm: T, axes=None", [](const Args& args) {
    return with_stored_values(args[0], ops::clip_by_norm(operand(args, 0), args.tensor(1), args.axes(2)));
  });
  tf.add("clip_by_global_norm", "t_list, clip_norm, use_norm=None", tf_clip_by_global_norm);
  tf.add("linalg.global_norm", "t_list",
         [](const Args& args) { return ops::global_norm(stored_values_of_each(collect(args[0]))); });
  tf.add("scalar_mul math.scalar_mul", "scalar: T, x: T", [](const Args& args) {
    return with_stored_values(args[1], ops::multiply(args.tensor(0), operand(args, 1)));
  });
}

}  // namespace whygrad::dsl
