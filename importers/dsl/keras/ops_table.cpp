#include "importers/dsl/keras/ops_table.hpp"

#include <cmath>
#include <numbers>

#include "engine/layers/catalog.hpp"
#include "engine/ops/diagonals.hpp"
#include "importers/dsl/functions/common.hpp"
#include "importers/dsl/keras/bridge.hpp"
#include "importers/dsl/keras/keras.hpp"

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

void add_elementwise_ops(const OpsTable& table) {
  for (const std::string name : {"abs", "sign",  "square", "sqrt",  "rsqrt", "reciprocal", "negative",
                                 "exp", "expm1", "log",    "log1p", "erf",   "sin",        "cos",
                                 "tan", "sinh",  "cosh",   "floor", "ceil",  "logical_not"}) {
    table.forward(name, "x", "math." + name);
  }
  for (const Renamed op : {Renamed{"absolute", "abs"},
                           {"arcsin", "asin"},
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
    table.forward(op.keras, "x", op.tensorflow);
  }
  const auto add_binary = [&](const std::string& name, const std::string& target) {
    table.add(name, "x1, x2", [target](const Values& pair) { return call_tf(target, promoted(pair)); });
  };
  for (const std::string name :
       {"add", "subtract", "multiply", "divide", "divide_no_nan", "maximum", "minimum", "equal", "not_equal",
        "less", "less_equal", "greater", "greater_equal", "logical_and", "logical_or", "logical_xor"}) {
    add_binary(name, "math." + name);
  }
  for (const Renamed op : {Renamed{"true_divide", "divide"},
                           {"power", "pow"},
                           {"mod", "math.floormod"},
                           {"floor_divide", "math.floordiv"},
                           {"arctan2", "atan2"},
                           {"matmul", "matmul"}}) {
    add_binary(op.keras, op.tensorflow);
  }
  table.add("round", "x, decimals=0", [](const Values& given) -> Value {
    const double factor = std::pow(10, to_number(given[1]));
    const Tensor x = to_tensor(given[0]);
    return factor == 1 ? ops::round(x) : ops::round(x * factor) / factor;
  });
  table.add("log2", "x",
            [](const Values& given) { return Value(ops::log(to_tensor(given[0])) / std::numbers::ln2); });
  table.add("log10", "x",
            [](const Values& given) { return Value(ops::log(to_tensor(given[0])) / std::numbers::ln10); });
  table.forward("array", "x, dtype=None", "convert_to_tensor");
  table.forward("cond", "pred, true_fn, false_fn", "cond");
  table.forward("clip", "x, x_min, x_max", "clip_by_value");
  table.forward("where", "condition, x1=None, x2=None", "where");
  table.forward("cast", "x, dtype", "cast");
  table.forward("convert_to_tensor", "x, dtype=None", "convert_to_tensor");
  table.add("convert_to_numpy", "x", [](const Values& given) { return Value(to_array(given[0])); });
}

void add_reducing_ops(const OpsTable& table) {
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
    table.forward(op.keras, "x, axis=None, keepdims=False", std::string("math.reduce_") + op.tensorflow);
  }
  table.add("mean", "x, axis=None, keepdims=False", [](Values given) {
    const Tensor x = to_tensor(given[0]);
    given[0] = is_floating(x.dtype()) ? x : ops::cast(x, DType::float32);
    return call_tf("reduce_mean", given);
  });
  for (const std::string name : {"argmax", "argmin", "cumsum", "cumprod"}) {
    table.add(name, "x, axis=None", [name](const Values& given) {
      const Value result = given[1].is_none() ? call_tf("math." + name, {flattened(to_tensor(given[0])), 0})
                                              : call_tf("math." + name, given);
      return name.starts_with("cum") ? result : Value(ops::cast(result.tensor(), DType::int32));
    });
  }
  table.add("norm", "x, ord=None, axis=None, keepdims=False", [](Values given) {
    if (given[1].is_none()) given[1] = "euclidean";
    return call_tf("norm", given);
  });
  table.add("normalize", "x, axis=-1, order=2, epsilon=None", [](const Values& given) {
    const Tensor x = to_tensor(given[0]);
    const double least = given[3].is_none() ? layers::fuzz : to_number(given[3]);
    if (to_number(given[2]) == 2) return call_tf("math.l2_normalize", {x, given[1], least * least});
    return Value(
        ops::divide(x, ops::maximum(ops::norm(x, to_number(given[2]), to_integers(given[1]), true), least)));
  });
  table.forward("sort", "x, axis=-1", "sort");
  table.forward("argsort", "x, axis=-1", "argsort");
  table.forward("top_k", "x, k, sorted=True", "math.top_k");
  table.add("moments", "x, axes, keepdims=False", [](const Values& given) {
    return call_tf("nn.moments", {given[0], given[1], Value(), given[2]});
  });
  for (const std::string name : {"det", "inv", "cholesky"}) table.forward(name, "x", "linalg." + name);
  table.add("outer", "x1, x2", [](const Values& given) {
    const Tensors pair = to_tensors(given);
    return Value(ops::tensordot(flattened(pair[0]), flattened(pair[1]), 0));
  });
  table.forward("tensordot", "x1, x2, axes=2", "tensordot");
  table.add("dot", "x1, x2", [](const Values& given) {
    const Tensors pair = to_tensors(given);
    return Value(ops::tensordot(pair[0], pair[1], Axes{-1}, Axes{pair[1].rank() > 1 ? -2 : -1}));
  });
  table.add("einsum", "subscripts, *operands", [](const Values& given) {
    Values arguments = given[1].items();
    arguments.insert(arguments.begin(), given[0]);
    return call_tf("einsum", arguments);
  });
}

Value split_at(const Values& given) {
  if (given[1].is_integer()) return call_tf("split", given);
  Shape sizes = to_integers(given[1]);
  for (std::size_t index = sizes.size(); index-- > 1;) sizes[index] -= sizes[index - 1];
  sizes.push_back(-1);
  return ops::split_sizes(to_tensor(given[0]), sizes, to_integer(given[2]));
}

void add_shaping_ops(const OpsTable& table) {
  table.forward("reshape", "x, newshape", "reshape");
  table.forward("transpose", "x, axes=None", "transpose");
  table.forward("expand_dims", "x, axis", "expand_dims");
  table.forward("squeeze", "x, axis=None", "squeeze");
  table.forward("concatenate", "xs, axis=0", "concat");
  table.forward("stack", "x, axis=0", "stack");
  table.forward("unstack", "x, num=None, axis=0", "unstack");
  table.forward("tile", "x, repeats", "tile");
  table.forward("repeat", "x, repeats, axis=None", "repeat");
  table.forward("roll", "x, shift, axis", "roll");
  table.forward("broadcast_to", "x, shape", "broadcast_to");
  table.forward("one_hot", "x, num_classes", "one_hot");
  table.forward("zeros_like", "x, dtype=None", "zeros_like");
  table.forward("ones_like", "x, dtype=None", "ones_like");
  table.forward("zeros", "shape, dtype='float32'", "zeros");
  table.forward("ones", "shape, dtype='float32'", "ones");
  table.forward("arange", "start, stop=None, step=1, dtype=None", "range");
  table.forward("full", "shape, fill_value", "fill");
  table.forward("eye", "N, M=None", "eye");
  table.forward("linspace", "start, stop, num=50", "linspace");
  table.forward("slice", "inputs, start_indices, shape", "slice");
  table.forward("scatter", "indices, values, shape", "scatter_nd");
  table.forward("scatter_update", "inputs, indices, updates", "tensor_scatter_nd_update");
  table.add("ravel", "x", [](const Values& given) { return Value(flattened(to_tensor(given[0]))); });
  table.add("ndim", "x", [](const Values& given) { return Value(to_tensor(given[0]).rank()); });
  table.add("tril", "x, k=0", [](const Values& given) {
    const Tensor x = to_tensor(given[0]);
    return Value(ops::keep_diagonals(x, -x.extent(-2), to_integer(given[1])));
  });
  table.add("triu", "x, k=0", [](const Values& given) {
    const Tensor x = to_tensor(given[0]);
    return Value(ops::keep_diagonals(x, to_integer(given[1]), x.extent(-1)));
  });
  table.add("split", "x, indices_or_sections, axis=0", split_at);
  table.forward("pad", "x, pad_width, mode='constant', constant_values=0", "pad");
  table.add("shape", "x",
            [](const Values& given) { return make_tuple(values_of(to_tensor(given[0]).shape())); });
  table.add("flip", "x, axis=None", [](const Values& given) {
    const Tensor x = to_tensor(given[0]);
    return Value(ops::reverse(x, given[1].is_none() ? axes_in_order(x.rank()) : to_integers(given[1])));
  });
  table.add("swapaxes", "x, axis1, axis2", [](const Values& given) {
    return Value(swap_axes(to_tensor(given[0]), to_integer(given[1]), to_integer(given[2])));
  });
  table.add("moveaxis", "x, source, destination", [](const Values& given) {
    return Value(move_axis(to_tensor(given[0]), to_integer(given[1]), to_integer(given[2])));
  });
  table.add("take", "x, indices, axis=None", [](const Values& given) {
    const Tensor x = given[2].is_none() ? flattened(to_tensor(given[0])) : to_tensor(given[0]);
    return Value(ops::gather(x, to_tensor(given[1]), given[2].is_none() ? 0 : to_integer(given[2])));
  });
  table.add("take_along_axis", "x, indices, axis", [](const Values& given) {
    const Tensor x = to_tensor(given[0]);
    return Value(ops::take_along_axis(x, to_tensor(given[1]), to_integer(given[2])));
  });
}

Value pooled(const char* function, const Values& given) {
  const auto on_channels_last = [&](const Tensor& x) {
    const Value padding = call(attribute(given[3], "upper"), {});
    return call_tf(function, {x, given[1], given[2].is_none() ? given[1] : given[2], padding}).tensor();
  };
  const layers::Config layout(function, "data_format", {to_item(given[4])});
  return layers::with_channels_last(layout, to_tensor(given[0]), on_channels_last);
}

// The layer `Resizing` does the work.
Value resized(const Values& given) {
  Arguments settings{collect(given[1]), {{"name", "resize"}}};
  auto next = given.begin() + 2;
  for (const char* name : {"interpolation", "antialias", "crop_to_aspect_ratio", "pad_to_aspect_ratio",
                           "fill_mode", "fill_value", "data_format"})
    settings.keywords.push_back({name, *next++});
  return call(call(library_value("keras.layers.Resizing"), std::move(settings)), {given[0]});
}

void add_image_ops(const OpsTable& table) {
  const std::string pooling = "inputs, pool_size, strides=None, padding='valid', data_format=None";
  table.add("max_pool", pooling, [](const Values& given) { return pooled("nn.max_pool", given); });
  table.add("average_pool", pooling, [](const Values& given) { return pooled("nn.avg_pool", given); });
  table.add("image.resize",
            "images, size, interpolation='bilinear', antialias=False, crop_to_aspect_ratio=False, "
            "pad_to_aspect_ratio=False, fill_mode='constant', fill_value=0.0, data_format=None",
            resized);
}

Value defer_call(const Args& args) {
  return call_or_defer({args[0], args[1], args[2]},
                       [](const Values& given) { return call(given[0], collected(given[1], given[2])); });
}

}  // namespace

Value call_tf(const std::string& name, const Values& arguments) {
  return call(library_value("tf." + name), arguments);
}

void OpsTable::add(const std::string& name, const std::string& signature, const Symbolic::Work& work) const {
  const std::size_t count = Signature::parse(signature).parameters.size();
  library_.add(module_ + "." + name, signature, [count, work](const Args& args) {
    Values arguments;
    for (std::size_t index = 0; index < count; ++index) arguments.push_back(args[index]);
    return call_or_defer(arguments, work);
  });
}

void OpsTable::forward(const std::string& name, const std::string& signature,
                       const std::string& target) const {
  add(name, signature, [target](const Values& arguments) { return call_tf(target, arguments); });
}

void add_keras_ops(Library& library) {
  const OpsTable table(library, "keras.ops");
  add_elementwise_ops(table);
  add_reducing_ops(table);
  add_shaping_ops(table);
  add_image_ops(table);
  library.add(defer_call_function, "function, *args, **kwargs", defer_call);
}

}  // namespace whygrad::dsl
