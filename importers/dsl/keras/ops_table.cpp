#include "importers/dsl/keras/ops_table.hpp"

#include <cmath>
#include <numbers>
#include <optional>

#include "engine/ops/diagonals.hpp"
#include "importers/dsl/functions/common.hpp"
#include "importers/dsl/keras/core/catalog.hpp"
#include "importers/dsl/keras/core/config.hpp"
#include "importers/dsl/keras/keras.hpp"
#include "importers/dsl/runtime/symbolic.hpp"
#include "importers/dsl/tensors/indexed_slices.hpp"

namespace whygrad::dsl {
namespace {

struct Renamed {
  const char* keras;
  const char* tensorflow;
};

// Unlike TensorFlow, Keras promotes.
Values promoted(Values pair) {
  const auto floating = [](const Value& x) {
    return x.is(Kind::real) || (x.is_tensor() && is_floating(x.tensor().dtype()));
  };
  for (std::size_t side = 0; side < 2; ++side) {
    const Value& other = pair[1 - side];
    if (!pair[side].is_tensor() || floating(pair[side]) || !floating(other)) continue;
    pair[side] =
        ops::cast(to_tensor(pair[side]), other.is_tensor() ? other.tensor().dtype() : DType::float32);
  }
  return pair;
}

// Unlike TensorFlow's, it casts.
Value keras_converted(const Value& x, std::optional<DType> dtype) {
  if (x.is_framework_tensor())
    return !dtype || x.tensor().dtype() == *dtype ? x : call_tf("cast", {x, make_dtype(*dtype)});
  const Tensor converted = to_tensor(x, dtype);
  return ops::cast(converted, dtype.value_or(converted.dtype()));
}

Value with_floats(const Value& x) {
  const Value converted = keras_converted(x, std::nullopt);
  return is_floating(converted.tensor().dtype()) ? converted : keras_converted(converted, DType::float32);
}

// A function that keeps zeros works on the rows of IndexedSlices, which stay sliced.
Value on_stored_values(const Args& args, const char* name) {
  const Value x = name == std::string_view("sqrt") ? with_floats(args[0]) : args[0];
  return with_stored_values(x, call_tf(name, {stored_values(x)}).tensor());
}

// So does scaling by a scalar.
Value scaled(const Args& args, const char* name) {
  for (const int side : {0, 1}) {
    const Value& factor = args[1 - side];
    const bool keeps_zeros = side == 0 || name == std::string_view("multiply");
    if (args[side].as<IndexedSlices>() == nullptr || !keeps_zeros || !is_scalar(factor)) continue;
    return with_stored_values(args[side],
                              call_tf(name, promoted({stored_values(args[side]), factor})).tensor());
  }
  return call_tf(name, promoted(args.values()));
}

Value keras_matmul(const Args& args) {
  const Tensors pair = to_tensors(promoted(args.values()));
  if (pair[0].rank() != 1 && pair[1].rank() != 1) return call_tf("matmul", values_of(pair));
  return ops::tensordot(pair[0], pair[1], Axes{-1}, Axes{pair[1].rank() > 1 ? -2 : -1});
}

Value keras_where(const Args& args) {
  const Value condition = keras_converted(args[0], DType::boolean);
  if (args.has(1) != args.has(2)) throw bad_value(args, "`x1` and `x2` must both be given, or neither");
  if (!args.has(1)) return ops::cast(ops::transpose(ops::where(condition.tensor())), DType::int32);
  const Values choices = promoted({args[1], args[2]});
  return call_tf("where", {condition, choices[0], choices[1]});
}

Value keras_one_hot(const Args& args) {
  args.require_default("sparse");
  const Tensor hot = ops::one_hot(keras_converted(args["x"], DType::int64).tensor(),
                                  args.integer("num_classes"), DType::float32);
  return ops::cast(move_axis(hot, -1, args.integer("axis")), dtype_or(args, "dtype", DType::float32));
}

void add_elementwise_ops(const Table& table) {
  for (const char* name : {"abs", "sign", "square", "sqrt", "negative"})
    table.add(name, "x", on_stored_values, name);
  table.add("absolute", "x", on_stored_values, "abs");
  for (const std::string name :
       {"reciprocal", "exp", "expm1", "log", "log1p", "sin", "cos", "tan", "sinh", "cosh", "floor", "ceil"}) {
    table.add(name, "x",
              [name](const Args& args) { return call_tf("math." + name, {with_floats(args[0])}); });
  }
  for (const std::string name : {"rsqrt", "erf", "logical_not"})
    table.add(name, "x", forwarded("math." + name));
  for (const Renamed op : {Renamed{"arcsin", "asin"},
                           {"arccos", "acos"},
                           {"arctan", "atan"},
                           {"arctanh", "atanh"},
                           {"arcsinh", "asinh"},
                           {"arccosh", "acosh"},
                           {"erfinv", "math.erfinv"},
                           {"isnan", "math.is_nan"},
                           {"isinf", "math.is_inf"},
                           {"isfinite", "math.is_finite"},
                           {"stop_gradient", "stop_gradient"},
                           {"copy", "identity"},
                           {"size", "size"}}) {
    table.add(op.keras, "x", forwarded(op.tensorflow));
  }
  const auto add_binary = [&](const std::string& name, const std::string& target) {
    table.add(name, "x1, x2",
              [target](const Args& args) { return call_tf(target, promoted(args.values())); });
  };
  for (const std::string name :
       {"add", "subtract", "divide_no_nan", "maximum", "minimum", "equal", "not_equal", "less", "less_equal",
        "greater", "greater_equal", "logical_and", "logical_or", "logical_xor"}) {
    add_binary(name, "math." + name);
  }
  for (const Renamed op : {Renamed{"power", "pow"},
                           {"mod", "math.floormod"},
                           {"floor_divide", "math.floordiv"},
                           {"arctan2", "atan2"}}) {
    add_binary(op.keras, op.tensorflow);
  }
  table.add("multiply", "x1, x2", scaled, "multiply");
  table.add("divide true_divide", "x1, x2", scaled, "divide");
  table.add("matmul", "x1, x2", keras_matmul);
  table.add("round", "x, decimals=0", [](const Args& args) -> Value {
    const double factor = std::pow(10, to_number(args[1]));
    const Tensor x = to_tensor(args[0]);
    return factor == 1 ? ops::round(x) : ops::round(x * factor) / factor;
  });
  table.add("log2", "x",
            [](const Args& args) { return Value(ops::log(to_tensor(args[0])) / std::numbers::ln2); });
  table.add("log10", "x",
            [](const Args& args) { return Value(ops::log(to_tensor(args[0])) / std::numbers::ln10); });
  table.add("cond", "pred, true_fn, false_fn", forwarded("cond"));
  table.add("clip", "x, x_min, x_max", forwarded("clip_by_value"));
  table.add("where", "condition, x1=None, x2=None", keras_where);
  table.add("cast", "x, dtype", forwarded("cast"));
  table.add("array convert_to_tensor", "x, dtype=None", [](const Args& args) {
    return keras_converted(args[0].is(Kind::variable) ? Value(args[0].tensor()) : args[0],
                           args.optional_dtype(1));
  });
  table.add("convert_to_numpy", "x", [](const Args& args) { return Value(to_array(args[0])); });
}

void add_reducing_ops(const Table& table) {
  for (const Renamed op : {Renamed{"sum", "sum"},
                           {"prod", "prod"},
                           {"max", "max"},
                           {"amax", "max"},
                           {"min", "min"},
                           {"amin", "min"},
                           {"any", "any"},
                           {"all", "all"},
                           {"std", "std"},
                           {"var", "variance"},
                           {"logsumexp", "logsumexp"}}) {
    table.add(op.keras, "x, axis=None, keepdims=False",
              forwarded(std::string("math.reduce_") + op.tensorflow));
  }
  table.add("mean", "x, axis=None, keepdims=False", [](const Args& args) {
    Values given = args.values();
    const Tensor x = to_tensor(given[0]);
    given[0] = is_floating(x.dtype()) ? x : ops::cast(x, DType::float32);
    return call_tf("reduce_mean", given);
  });
  for (const std::string name : {"argmax", "argmin", "cumsum", "cumprod"}) {
    table.add(name, "x, axis=None", [name](const Args& args) {
      const Value result = !args.has(1) ? call_tf("math." + name, {flattened(to_tensor(args[0])), 0})
                                        : call_tf("math." + name, args.values());
      return name.starts_with("cum") ? result : Value(ops::cast(result.tensor(), DType::int32));
    });
  }
  table.add("norm", "x, ord=None, axis=None, keepdims=False", [](const Args& args) {
    Values given = args.values();
    if (given[1].is_none()) given[1] = "euclidean";
    return call_tf("norm", given);
  });
  table.add("normalize", "x, axis=-1, order=2, epsilon=None", [](const Args& args) {
    const Tensor x = to_tensor(args[0]);
    const double least = !args.has(3) ? keras::fuzz : to_number(args[3]);
    if (to_number(args[2]) == 2) return call_tf("math.l2_normalize", {x, args[1], least * least});
    return Value(
        ops::divide(x, ops::maximum(ops::norm(x, to_number(args[2]), to_integers(args[1]), true), least)));
  });
  table.add("sort", "x, axis=-1", forwarded("sort"));
  table.add("argsort", "x, axis=-1", forwarded("argsort"));
  table.add("top_k", "x, k, sorted=True", forwarded("math.top_k"));
  table.add("moments", "x, axes, keepdims=False", [](const Args& args) {
    return call_tf("nn.moments", {args[0], args[1], Value(), args[2]});
  });
  for (const std::string name : {"det", "inv", "cholesky"}) table.add(name, "x", forwarded("linalg." + name));
  table.add("outer", "x1, x2", [](const Args& args) {
    const Tensors pair = to_tensors(args.values());
    return Value(ops::tensordot(flattened(pair[0]), flattened(pair[1]), 0));
  });
  table.add("tensordot", "x1, x2, axes=2", forwarded("tensordot"));
  table.add("dot", "x1, x2", [](const Args& args) {
    const Tensors pair = to_tensors(args.values());
    return Value(ops::tensordot(pair[0], pair[1], Axes{-1}, Axes{pair[1].rank() > 1 ? -2 : -1}));
  });
  table.add("einsum", "subscripts, *operands", [](const Args& args) {
    Values arguments = args[1].items();
    arguments.insert(arguments.begin(), args[0]);
    return call_tf("einsum", arguments);
  });
}

Value split_at(const Args& args) {
  if (args[1].is_integer()) return call_tf("split", args.values());
  Shape sizes = to_integers(args[1]);
  for (std::size_t index = sizes.size(); index-- > 1;) sizes[index] -= sizes[index - 1];
  sizes.push_back(-1);
  return ops::split_sizes(to_tensor(args[0]), sizes, to_integer(args[2]));
}

void add_shaping_ops(const Table& table) {
  table.add("reshape", "x, newshape", forwarded("reshape"));
  table.add("transpose", "x, axes=None", forwarded("transpose"));
  table.add("expand_dims", "x, axis", forwarded("expand_dims"));
  table.add("squeeze", "x, axis=None", forwarded("squeeze"));
  table.add("concatenate", "xs, axis=0", forwarded("concat"));
  table.add("stack", "x, axis=0", forwarded("stack"));
  table.add("unstack", "x, num=None, axis=0", forwarded("unstack"));
  table.add("tile", "x, repeats", forwarded("tile"));
  table.add("repeat", "x, repeats, axis=None", forwarded("repeat"));
  table.add("roll", "x, shift, axis", forwarded("roll"));
  table.add("broadcast_to", "x, shape", forwarded("broadcast_to"));
  table.add("one_hot", "x, num_classes, axis=-1, dtype=None, sparse=False", keras_one_hot);
  table.add("zeros_like", "x, dtype=None", forwarded("zeros_like"));
  table.add("ones_like", "x, dtype=None", forwarded("ones_like"));
  table.add("zeros", "shape, dtype='float32'", forwarded("zeros"));
  table.add("ones", "shape, dtype='float32'", forwarded("ones"));
  table.add("arange", "start, stop=None, step=1, dtype=None", forwarded("range"));
  table.add("full", "shape, fill_value", forwarded("fill"));
  table.add("eye", "N, M=None", forwarded("eye"));
  table.add("linspace", "start, stop, num=50", forwarded("linspace"));
  table.add("slice", "inputs, start_indices, shape", forwarded("slice"));
  table.add("scatter", "indices, values, shape", forwarded("scatter_nd"));
  table.add("scatter_update", "inputs, indices, updates", forwarded("tensor_scatter_nd_update"));
  table.add("ravel", "x", [](const Args& args) { return Value(flattened(to_tensor(args[0]))); });
  table.add("ndim", "x", [](const Args& args) { return Value(to_tensor(args[0]).rank()); });
  table.add("tril", "x, k=0", [](const Args& args) {
    const Tensor x = to_tensor(args[0]);
    return Value(ops::keep_diagonals(x, -x.extent(-2), to_integer(args[1])));
  });
  table.add("triu", "x, k=0", [](const Args& args) {
    const Tensor x = to_tensor(args[0]);
    return Value(ops::keep_diagonals(x, to_integer(args[1]), x.extent(-1)));
  });
  table.add("split", "x, indices_or_sections, axis=0", split_at);
  table.add("pad", "x, pad_width, mode='constant', constant_values=0", forwarded("pad"));
  table.add("flip", "x, axis=None", [](const Args& args) {
    const Tensor x = to_tensor(args[0]);
    return Value(ops::reverse(x, !args.has(1) ? axes_in_order(x.rank()) : to_integers(args[1])));
  });
  table.add("swapaxes", "x, axis1, axis2", [](const Args& args) {
    return Value(swap_axes(to_tensor(args[0]), to_integer(args[1]), to_integer(args[2])));
  });
  table.add("moveaxis", "x, source, destination", [](const Args& args) {
    return Value(move_axis(to_tensor(args[0]), to_integer(args[1]), to_integer(args[2])));
  });
  table.add("take", "x, indices, axis=None", [](const Args& args) {
    const Tensor x = !args.has(2) ? flattened(to_tensor(args[0])) : to_tensor(args[0]);
    return Value(ops::gather(x, to_tensor(args[1]), !args.has(2) ? 0 : to_integer(args[2])));
  });
  table.add("take_along_axis", "x, indices, axis", [](const Args& args) {
    const Tensor x = to_tensor(args[0]);
    return Value(ops::take_along_axis(x, to_tensor(args[1]), to_integer(args[2])));
  });
}

}  // namespace

Value call_tf(const std::string& name, const Values& arguments) {
  return call(library_value("tf." + name), arguments);
}

Native::Body forwarded(std::string name) {
  return [name = std::move(name)](const Args& args) { return call_tf(name, args.values()); };
}

void add_keras_ops(const Table& library) {
  const Table table(library.deferring(), "keras.ops");
  add_elementwise_ops(table);
  add_reducing_ops(table);
  add_shaping_ops(table);
  add_image_ops(table);
  library.add("keras.ops.shape", "x", [](const Args& args) {
    return symbolic_among(args[0]) != nullptr ? attribute(args[0], "shape")
                                              : keras::shape_tuple(to_tensor(args[0]).shape());
  });
  library.deferring().add(defer_call_function, "function, *args, **kwargs",
                          [](const Args& args) { return call(args[0], keras::collected(args)); });
}

}  // namespace whygrad::dsl
