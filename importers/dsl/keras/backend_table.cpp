// `tf.keras.backend`, the functions of Keras 2 that older losses are written with.
#include <limits>

#include "engine/ops/nn.hpp"
#include "importers/dsl/functions/common.hpp"
#include "importers/dsl/keras/core/backend.hpp"
#include "importers/dsl/keras/keras.hpp"
#include "importers/dsl/keras/ops_table.hpp"

namespace whygrad::dsl {
namespace {

using keras::fuzz;

Tensor within_fuzz(const Tensor& p) {
  return ops::clip_by_value(p, ops::scalar_like(p, fuzz), ops::scalar_like(p, 1 - fuzz));
}

// Unlike the losses of Keras 3, these three do not look for the logits behind a probability.
Value backend_binary_crossentropy(const Args& args) {
  const Tensors pair = to_tensors(std::span(args.values()).first(2));
  if (truth(args[2])) return ops::sigmoid_cross_entropy(pair[0], pair[1]);
  const Tensor p = within_fuzz(pair[1]);
  const Tensor positive = pair[0] * ops::log(p + fuzz);
  const Tensor negative = ops::log(1 - p + fuzz);
  return -(positive + (1 - pair[0]) * negative);
}

Value backend_categorical_crossentropy(const Args& args) {
  const Tensors pair = to_tensors(std::span(args.values()).first(2));
  const Axes axis{to_integer(args[3])};
  if (truth(args[2])) return ops::softmax_cross_entropy(pair[0], pair[1], axis[0]);
  const Tensor p = within_fuzz(pair[1] / ops::reduce_sum(pair[1], axis, true));
  return -ops::reduce_sum(pair[0] * ops::log(p), axis);
}

Value backend_sparse_crossentropy(const Args& args) {
  const Tensor output = move_axis(to_tensor(args[1]), to_integer(args[3]), -1);
  const Shape rows(output.shape().begin(), output.shape().end() - 1);
  const Tensor classes = ops::reshape(ops::cast(to_tensor(args[0]), DType::int64), rows);
  return ops::sparse_softmax_cross_entropy(classes, truth(args[2]) ? output : ops::log(within_fuzz(output)));
}

Value backend_switch(const Args& args) {
  const auto branch = [&](std::size_t side) {
    return is_callable(args[side]) ? call(args[side], {}) : args[side];
  };
  Tensor condition = ops::cast(to_tensor(args[0]), DType::boolean);
  if (condition.rank() == 0) return branch(truth(condition) ? 1 : 2);
  const Tensors pair = to_tensors(Values{branch(1), branch(2)});
  while (condition.rank() > 1 && condition.rank() < pair[0].rank())
    condition = ops::expand_dims(condition, -1);
  return ops::where(condition, pair[0], pair[1]);
}

// `Dot`'s arithmetic.
Value backend_batch_dot(const Args& args) {
  const Tensors pair = to_tensors(std::span(args.values()).first(2));
  const std::int64_t usual = pair[1].rank() == 2 ? 1 : pair[1].rank() - 2;
  const Value axes = !args.has(2) ? make_tuple({pair[0].rank() - 1, usual}) : args[2];
  return call(library_value("keras.layers.dot"), {Value(pair), axes});
}

Value float_dtype_or(const Value& dtype) {
  return dtype.is_none() ? call(library_value("keras.backend.floatx"), {}) : dtype;
}

Value backend_variable(const Value& initial, const Value& dtype, const Value& name) {
  return call(library_value("tf.Variable"),
              Arguments{{initial}, {{"dtype", float_dtype_or(dtype)}, {"name", name}}});
}

Value backend_clip(const Args& args) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const bool crossed = args[1].is_number() && args[2].is_number() && args[2].number() < args[1].number();
  const Value& highest = args[crossed ? 1 : 2];
  return call_tf("clip_by_value", {args[0], args.has(1) ? args[1] : Value(-infinity),
                                   highest.is_none() ? Value(infinity) : highest});
}

void add_backend_reductions(const Table& table) {
  constexpr const char* signature = "x, axis=None, keepdims=False";
  for (const std::string name : {"sum", "prod", "max", "min"})
    table.add(name, signature, forwarded("reduce_" + name));
  const auto of_truths = +[](const Args& args, const char* function) {
    return call_tf(function, {ops::cast(to_tensor(args[0]), DType::boolean), args[1], args[2]});
  };
  table.add("any", signature, of_truths, "reduce_any");
  table.add("all", signature, of_truths, "reduce_all");
  const auto of_numbers = +[](const Args& args, const char* function) {
    const bool truths = args[0].is_tensor() && args[0].tensor().dtype() == DType::boolean;
    return call_tf(function,
                   {truths ? call_tf("cast", {args[0], float_dtype_or({})}) : args[0], args[1], args[2]});
  };
  table.add("mean", signature, of_numbers, "reduce_mean");
  table.add("std", signature, of_numbers, "math.reduce_std");
  table.add("var", signature, of_numbers, "math.reduce_variance");
}

void add_backend_arithmetic(const Table& table) {
  for (const std::string name : {"abs", "sign", "square", "exp", "log", "sin", "cos", "round", "sigmoid",
                                 "tanh", "softplus", "softsign"})
    table.add(name, "x", forwarded("math." + name));
  for (const std::string name :
       {"maximum", "minimum", "equal", "not_equal", "less", "less_equal", "greater", "greater_equal"})
    table.add(name, "x, y", forwarded("math." + name));
  table.add("clip", "x, min_value, max_value", backend_clip);
  table.add("cast", "x, dtype", forwarded("cast"));
  table.add("stop_gradient", "variables", [](const Args& args) {
    return nest::map(args[0], [](const Value& x) { return call_tf("stop_gradient", {x}); });
  });
  table.add("dot", "x, y", [](const Args& args) {
    return call(library_value("keras.ops.dot"), values_of(to_tensors(args.values())));
  });
  table.add("elu", "x, alpha=1.0", [](const Args& args) {
    return call(library_value("keras.activations.elu"), {to_tensor(args[0]), args[1]});
  });
  // It hides a negative input, and with it the NaN.
  table.add("sqrt", "x",
            [](const Args& args) { return Value(ops::sqrt(ops::maximum(to_tensor(args[0]), 0))); });
  table.add("hard_sigmoid", "x", [](const Args& args) {
    return call_tf("clip_by_value", {0.2 * to_tensor(args[0]) + 0.5, 0.0, 1.0});
  });
  table.add("relu", "x, alpha=0.0, max_value=None, threshold=0.0",
            [](const Args& args) { return call(library_value("keras.activations.relu"), args.values()); });
  table.add("pow", "x, a", forwarded("pow"));
  table.add("softmax", "x, axis=-1", forwarded("nn.softmax"));
  table.add("l2_normalize", "x, axis=None", forwarded("math.l2_normalize"));
  table.add("cumsum", "x, axis=0", forwarded("cumsum"));
  table.add("cumprod", "x, axis=0", forwarded("math.cumprod"));
  table.add("argmax", "x, axis=-1", forwarded("argmax"));
  table.add("argmin", "x, axis=-1", forwarded("argmin"));
  table.add("bias_add", "x, bias", forwarded("nn.bias_add"));
  table.add("batch_dot", "x, y, axes=None", backend_batch_dot);
  table.add("switch", "condition, then_expression, else_expression", backend_switch);
  table.add("binary_crossentropy", "target, output, from_logits=False", backend_binary_crossentropy);
  table.add("categorical_crossentropy", "target, output, from_logits=False, axis=-1",
            backend_categorical_crossentropy);
  table.add("sparse_categorical_crossentropy", "target, output, from_logits=False, axis=-1",
            backend_sparse_crossentropy);
}

void add_backend_shapes(const Table& table) {
  table.add("shape", "x", forwarded("shape"));
  for (const char* name : {"zeros_like", "ones_like"}) {
    table.add(name, "x, dtype=None, name=None", [name](const Args& args) {
      return call_tf(name, {args[0], args[1]});
    });
  }
  table.add("reshape", "x, shape", forwarded("reshape"));
  table.add("transpose", "x", forwarded("transpose"));
  table.add("permute_dimensions", "x, pattern", forwarded("transpose"));
  table.add("expand_dims", "x, axis=-1", forwarded("expand_dims"));
  table.add("squeeze", "x, axis", forwarded("squeeze"));
  table.add("concatenate", "tensors, axis=-1", forwarded("concat"));
  table.add("stack", "x, axis=0", forwarded("stack"));
  table.add("repeat_elements", "x, rep, axis", forwarded("repeat"));
  table.add("gather", "reference, indices", forwarded("gather"));
  table.add("one_hot", "indices, num_classes", forwarded("one_hot"));
  table.add("tile", "x, n",
            [](const Args& args) { return Value(ops::tile(to_tensor(args[0]), to_integers(args[1]))); });
  table.add("reverse", "x, axes",
            [](const Args& args) { return Value(ops::reverse(to_tensor(args[0]), to_integers(args[1]))); });
  table.add("flatten", "x", [](const Args& args) { return Value(flattened(to_tensor(args[0]))); });
  table.add("batch_flatten", "x", [](const Args& args) {
    const Tensor x = to_tensor(args[0]);
    return Value(ops::reshape(x, {x.extent(0), -1}));
  });
  table.add("repeat", "x, n", [](const Args& args) {
    return Value(ops::tile(ops::expand_dims(to_tensor(args[0]), 1), {1, to_integer(args[1]), 1}));
  });
}

void add_backend_values(const Table& backend) {
  backend.add("int_shape", "x",
              [](const Args& args) { return make_tuple(collect(attribute(args[0], "shape"))); });
  backend.add("ndim", "x", [](const Args& args) { return Value(length(attribute(args[0], "shape"))); });
  backend.add("eval get_value", "x",
              [](const Args& args) { return args[0].is_tensor() ? Value(to_array(args[0])) : args[0]; });
  backend.add("set_value update", "x, value",
              [](const Args& args) { return call(attribute(args[0], "assign"), {args[1]}); });
  backend.add("cast_to_floatx", "x", [](const Args& args) {
    return call_tf("cast", {args[0], float_dtype_or({})});
  });
  backend.add("constant", "value, dtype=None, shape=None", [](const Args& args) {
    return call_tf("constant", {args[0], float_dtype_or(args[1]), args[2]});
  });
  backend.add("variable", "value, dtype=None, name=None",
              [](const Args& args) { return backend_variable(args[0], args[1], args[2]); });
  // As in Keras, a known shape makes a variable.
  const auto filled = +[](const Args& args, const char* function) {
    return backend_variable(call_tf(function, {args[0], float_dtype_or(args[1])}), args[1], args[2]);
  };
  backend.add("zeros", "shape, dtype=None, name=None", filled, "zeros");
  backend.add("ones", "shape, dtype=None, name=None", filled, "ones");
  backend.add("arange", "start, stop=None, step=1, dtype='int32'", [](const Args& args) {
    return call_tf("cast", {call_tf("range", {args[0], args[1], args[2]}), args[3]});
  });
  const auto drawn = +[](const Args& args, const char* function) {
    constexpr int seeds = 10'000'000;
    const Value seed = args.has("seed") ? args["seed"] : call(library_value("np.random.randint"), {seeds});
    return call_tf(function, {args[0], args[1], args[2], float_dtype_or(args[3]), seed});
  };
  backend.add("random_normal", "shape, mean=0.0, stddev=1.0, dtype=None, seed=None", drawn, "random.normal");
  backend.add("random_uniform", "shape, minval=0.0, maxval=1.0, dtype=None, seed=None", drawn,
              "random.uniform");
  backend.add("backend", "", [](const Args&) { return Value("tensorflow"); });
  backend.add("image_data_format", "", [](const Args&) { return Value("channels_last"); });
}

}  // namespace

// Like the TensorFlow functions that they call, these take no KerasTensor.
void add_keras_backend(const Table& library) {
  const Table table(library, "keras.backend");
  add_backend_arithmetic(table);
  add_backend_reductions(table);
  add_backend_shapes(table);
  add_backend_values(table);
}

}  // namespace whygrad::dsl
