// `tf.keras.backend`, the functions of Keras 2 that older losses are written with.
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

void add_backend_arithmetic(const Table& table) {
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
  for (const std::string name : {"sigmoid", "tanh", "softplus", "softsign"})
    table.add(name, "x", forwarded("math." + name));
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

void add_backend_values(const Table& library) {
  const Table backend(library, "keras.backend");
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

void add_keras_backend(const Table& library) {
  for (const std::string name :
       {"abs",       "sign",       "square",  "exp",           "log",           "sin",
        "cos",       "round",      "clip",    "cast",          "stop_gradient", "sum",
        "mean",      "prod",       "max",     "min",           "any",           "all",
        "std",       "var",        "maximum", "minimum",       "equal",         "not_equal",
        "less",      "less_equal", "greater", "greater_equal", "dot",           "zeros_like",
        "ones_like", "elu"})
    library.alias("keras.backend." + name, "keras.ops." + name);
  const Table table(library.deferring(), "keras.backend");
  add_backend_arithmetic(table);
  add_backend_shapes(table);
  add_backend_values(library);
}

}  // namespace whygrad::dsl
