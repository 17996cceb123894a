// Activations, losses and normalization.
#include <numbers>

#include "engine/ops/image.hpp"
#include "engine/ops/nn.hpp"
#include "importers/dsl/functions/common.hpp"
#include "importers/dsl/functions/recent_logits.hpp"

namespace whygrad::dsl {
namespace {

Tensor tf_softmax(const Args& args) {
  const Tensor logits = args.tensor("logits");
  const std::int64_t axis = integer_or(args, "axis", -1);
  const Tensor shares = ops::softmax(logits, axis);
  // Along any other axis, TensorFlow's last op is a transpose.
  return axis == -1 || axis == logits.rank() - 1 ? remember_logits(Squashing::softmax, logits, shares)
                                                 : shares;
}

Tensor tf_log_softmax(const Args& args) {
  return ops::log_softmax(args.tensor("logits"), integer_or(args, "axis", -1));
}

Tensor tf_leaky_relu(const Args& args) {
  const Tensor x = args.tensor("features");
  return ops::leaky_relu(tensor::is_integer(x.dtype()) ? ops::cast(x, DType::float32) : x,
                         args.number("alpha"));
}

Tensor tf_silu(const Args& args) {
  const Tensor x = args.tensor("features");
  if (args["beta"].is_number() && args["beta"].number() == 1) return ops::silu(x);
  return x * ops::sigmoid(args.tensor("beta", x.dtype()) * x);
}

Tensor concatenated_relu(const Tensor& x, std::int64_t axis) { return ops::relu(ops::concat({x, -x}, axis)); }

Tensor tf_bias_add(const Args& args) {
  const bool channels_first = args.has("data_format") && args.text("data_format").starts_with("NC");
  if (!channels_first) return ops::bias_add(args.tensor(0), args.tensor(1));
  return move_axis(ops::bias_add(move_axis(args.tensor(0), 1, -1), args.tensor(1)), -1, 1);
}

Tensor tf_batch_normalization(const Args& args) {
  const Tensor x = args.tensor("x");
  const auto optional = [&](const char* key) {
    return args.has(key) ? args.tensor(key, x.dtype()) : Tensor{};
  };
  return ops::batch_normalization(x, args.tensor("mean", x.dtype()), args.tensor("variance", x.dtype()),
                                  optional("offset"), optional("scale"), args.number("variance_epsilon"));
}

Value tf_weighted_moments(const Args& args) {
  const Tensor x = args.tensor("x");
  const Tensor weights = ops::cast(args.tensor("frequency_weights"), x.dtype());
  const std::optional<Axes> axes = args.axes("axes");
  const Tensor total = ops::reduce_sum(ops::broadcast_to(weights, x.shape()), axes, true);
  const auto average = [&](const Tensor& of) {
    return ops::divide_no_nan(ops::reduce_sum(weights * of, axes, true), total);
  };
  const Tensor mean = average(x);
  const Tensor variance = average(ops::squared_difference(x, mean));
  if (args.flag("keepdims")) return tuple_of({mean, variance});
  return tuple_of({ops::squeeze(mean, axes.value_or(Axes{})), ops::squeeze(variance, axes.value_or(Axes{}))});
}

Tensor joined_shards(const Tensors& shards) {
  return shards.size() == 1 ? shards.front() : ops::concat(shards, 0);
}

Tensor tf_embedding_lookup(const Args& args) {
  const Value& params = args["params"];
  const bool sharded = params.is(Kind::list) && !params.items().empty() && params.items()[0].is_tensor();
  const Tensor table = sharded ? joined_shards(args.tensors("params")) : args.tensor("params");
  const Tensor ids = args.tensor("ids");
  Tensor rows = ops::gather(table, ids);
  if (!args.has("max_norm")) return rows;
  Axes within_row;
  for (std::int64_t axis = ids.rank(); axis < rows.rank(); ++axis) within_row.push_back(axis);
  return ops::clip_by_norm(rows, args.tensor("max_norm", rows.dtype()), within_row);
}

Tensor tf_move_blocks(const Args& args, decltype(&ops::space_to_depth) op) {
  args.require_default("data_format");
  return op(args.tensor("input"), args.integer("block_size"));
}

Tensor log_poisson_loss(const Tensor& targets, const Tensor& log_input, bool full) {
  Tensor loss = ops::exp(log_input) - log_input * targets;
  if (!full) return loss;
  const Tensor stirling =
      targets * ops::log(targets) - targets + 0.5 * ops::log(2 * std::numbers::pi * targets);
  return loss + ops::where(ops::greater(targets, ops::scalar_like(targets, 1)), stirling,
                           ops::scalar_like(targets, 0));
}

Tensor tf_compute_average_loss(const Args& args) {
  Tensor losses = args.tensor("per_example_loss");
  const auto batch = static_cast<double>(integer_or(args, "global_batch_size", losses.extent(0)));
  if (args.has("sample_weight")) losses = losses * ops::cast(args.tensor("sample_weight"), losses.dtype());
  return ops::reduce_sum(losses) / batch;
}

}  // namespace

void add_tf_nn(const Table& library) {
  const Table everywhere(library, "tf tf.math tf.nn");
  everywhere.add("tanh", "x", ops::tanh);
  everywhere.add("sigmoid", "x",
                 [](const Tensor& x) { return remember_logits(Squashing::sigmoid, x, ops::sigmoid(x)); });

  const Table both(library, "tf.math tf.nn");
  both.add("softplus", "features", ops::softplus);
  both.add("softsign", "features", ops::softsign);
  both.add("softmax", "logits, axis=None", tf_softmax);
  both.add("log_softmax", "logits, axis=None", tf_log_softmax);
  Table(library, "tf.math tf.nn tf.linalg")
      .add("l2_normalize", "x, axis=None, epsilon=1e-12, name=None, dim=None", [](const Args& args) {
        return ops::l2_normalize(args.tensor("x"), args.axes(args.has("dim") ? "dim" : "axis"),
                                 args.number("epsilon"));
      });

  const Table nn(library, "tf.nn");
  nn.add("relu", "features", ops::relu);
  nn.add("relu6", "features", ops::relu6);
  nn.add("leaky_relu", "features, alpha=0.2", tf_leaky_relu);
  nn.add("elu", "features", ops::elu);
  nn.add("selu", "features", ops::selu);
  nn.add("gelu", "features, approximate=False", ops::gelu);
  nn.add("silu swish", "features, beta=1.0", tf_silu);
  nn.add("crelu", "features, axis=-1", concatenated_relu);

  nn.add("softmax_cross_entropy_with_logits", "labels, logits, axis=-1", ops::softmax_cross_entropy);
  nn.add("sparse_softmax_cross_entropy_with_logits", "labels, logits", ops::sparse_softmax_cross_entropy);
  nn.add("sigmoid_cross_entropy_with_logits", "labels: T, logits: T", ops::sigmoid_cross_entropy);
  nn.add("weighted_cross_entropy_with_logits", "labels: T, logits: T, pos_weight: T",
         ops::weighted_cross_entropy);
  nn.add("log_poisson_loss", "targets: T, log_input: T, compute_full_loss=False", log_poisson_loss);
  nn.add("l2_loss", "t", ops::l2_loss);
  nn.add("compute_average_loss", "per_example_loss, sample_weight=None, global_batch_size=None",
         tf_compute_average_loss);
  nn.add("scale_regularization_loss", "regularization_loss",
         [](const Tensor& x) { return ops::reduce_sum(x); });

  nn.add("bias_add", "value: T, bias: T, data_format=None", tf_bias_add);
  nn.add("embedding_lookup", "params, ids, max_norm=None", tf_embedding_lookup);
  nn.add("moments", "x, axes, shift=None, keepdims=False", [](const Args& args) {
    return tuple_of(ops::moments(args.tensor("x"), args.axes("axes"), args.flag("keepdims")));
  });
  nn.add("weighted_moments", "x, axes, frequency_weights, keepdims=False", tf_weighted_moments);
  nn.add("batch_normalization", "x, mean, variance, offset, scale, variance_epsilon", tf_batch_normalization);
  nn.add("local_response_normalization lrn", "input, depth_radius=5, bias=1, alpha=1, beta=0.5",
         ops::local_response_normalization);
  constexpr std::string_view blocks = "input, block_size, data_format='NHWC'";
  nn.add("space_to_depth", blocks, tf_move_blocks, ops::space_to_depth);
  nn.add("depth_to_space", blocks, tf_move_blocks, ops::depth_to_space);
}

}  // namespace whygrad::dsl
