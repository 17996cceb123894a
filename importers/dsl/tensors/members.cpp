#include "importers/dsl/tensors/members.hpp"

#include <algorithm>

#include "engine/autodiff/boundary.hpp"
#include "engine/ops/core.hpp"
#include "importers/dsl/runtime/convert.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/nest.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/tensors/array_view.hpp"
#include "importers/dsl/tensors/tensor_object.hpp"

namespace whygrad::dsl {
namespace {

// `tensor.ref()`: hashable, and equal by identity.
class Reference final : public Object {
 public:
  explicit Reference(Value target) : target(std::move(target)) {}

  std::string_view class_path() const override { return "types.Reference"; }
  std::size_t hash() const override { return target.tensor().key(); }
  bool equals(const Value& other) const override {
    return other.as<Reference>() != nullptr && other.object()->hash() == hash();
  }

  const Value target;
};

Tensor own_tensor(const Args& args) { return args.self<TensorLike>().current(); }

Value convert_to_tensor(const Args& args) {
  const Tensor tensor = args.has("dtype") ? to_tensor_of(args[0], args.dtype("dtype"))
                                          : to_tensor(args[0], args.optional_dtype("dtype_hint"));
  return args[0].is(Kind::tensor) && args[0].as<TensorObject>() != nullptr ? args[0] : Value(tensor);
}

Value make_constant(const Args& args) {
  const Value& value = args[0];
  if (value.is_sequence()) {
    const Values leaves = nest::flatten(value);
    if (std::any_of(leaves.begin(), leaves.end(), std::mem_fn(&Value::is_framework_tensor))) {
      throw Error("ValueError", "`tf.constant` cannot convert a list that holds tensors or variables",
                  "use `tf.stack` or `tf.convert_to_tensor`, which also keep the gradient");
    }
  }
  // A tensor keeps its gradient, unless it is reshaped.
  const bool reshapes =
      value.is(Kind::tensor) && args.has("shape") && args.integers("shape") != value.tensor().shape();
  const Value source =
      value.is(Kind::variable) || reshapes ? Value(autodiff::to_host(value.tensor())) : value;
  Tensor tensor = args.has("dtype") ? to_tensor_of(source, args.dtype("dtype")) : to_tensor(source);
  if (!args.has("shape") || args.integers("shape") == tensor.shape()) return tensor;
  const Shape shape = args.integers("shape");
  if (tensor.size() == tensor::element_count(shape)) return ops::reshape(tensor, shape);
  if (tensor.size() == 1) return ops::fill(shape, ops::reshape(tensor, {}));
  throw error("TypeError", "`tf.constant` got {} elements for shape {}", tensor.size(),
              tensor::describe(shape));
}

Value to_numpy(const Args& args) {
  const Tensor host = autodiff::to_host(own_tensor(args));
  return host.dtype() == DType::string && host.rank() == 0 ? to_python(host) : Value(host);
}

Value array_item(const Args& args) {
  const Tensor x = own_tensor(args);
  const Values& position = args[1].items();
  if (position.empty() && x.size() != 1)
    throw Error("ValueError", "can only convert an array of size 1 to a Python scalar");
  if (x.rank() == 0) return to_python(x);
  // One position counts through all the elements.
  const Value indexed = position.size() < 2 ? Value(ops::reshape(x, {-1})) : args[0];
  return to_python(item(indexed, position.empty() ? Value(0) : args[1]).tensor());
}

Value set_print_options(const Args& args) {
  PrintOptions& options = Execution::current().print_options;
  const auto set = [&](const char* name, auto& option, double most) {
    if (args.has(name)) option = static_cast<int>(std::fmax(0, std::fmin(args.number(name), most)));
  };
  set("precision", options.precision, 30);
  set("threshold", options.threshold, 1e6);
  set("edgeitems", options.edge_items, 1e3);
  set("linewidth", options.line_width, 1e6);
  if (args.has("suppress")) options.suppress = args.flag("suppress");
  return {};
}

}  // namespace

void add_tensor_members(const Table& library) {
  // What tensors and variables share is below a class of their own.
  library.add_class("tf.types.experimental.TensorLike");
  library.add_class("tf.Tensor", "tf.types.experimental.TensorLike",
                    "tensorflow.python.framework.tensor.Tensor");
  library.add_class("types.EagerTensor", "tf.Tensor", "tensorflow.python.framework.ops.EagerTensor");
  library.add_class("types.VariableSlice", "types.EagerTensor",
                    "tensorflow.python.framework.ops.EagerTensor");
  library.add_class("types.Reference");
  // Nothing here is an instance of these.
  for (const char* path : {"tf.SparseTensor", "tf.RaggedTensor"}) library.add_class(path);
  library.add_class("np.ndarray", "", "numpy.ndarray");

  const auto shared = [](const char* name) {
    return fmt::format("tf.types.experimental.TensorLike.{}", name);
  };
  const auto shape = [](const Args& args) { return make_tensor_shape(own_tensor(args).shape()); };
  library.property(shared("shape"), shape);
  library.add(shared("get_shape"), "self", shape);
  library.add(shared("set_shape"), "self, shape", [](const Args&) { return Value(); });
  library.property(shared("dtype"), [](const Args& args) { return make_dtype(own_tensor(args).dtype()); });
  library.property(shared("device"),
                   [](const Args&) { return "/job:localhost/replica:0/task:0/device:CPU:0"; });
  library.add(shared("numpy"), "self", to_numpy);
  library.add(shared("ref"), "self",
              [](const Args& args) { return make<Reference>(Value(&args.self<TensorLike>())); });
  library.add("types.Reference.deref", "self",
              [](const Args& args) { return args.self<Reference>().target; });
  library.property("tf.Tensor.ndim np.ndarray.ndim",
                   [](const Args& args) { return own_tensor(args).rank(); });

  library.add("tf.constant", "value, dtype=None, shape=None, name=None", make_constant);
  library.add("tf.convert_to_tensor", "value, dtype=None, dtype_hint=None, name=None", convert_to_tensor);
  library.add("tf.is_tensor", "x", [](const Args& args) { return args[0].is_framework_tensor(); });
  library.constant("tf.newaxis np.newaxis", [](const Args&) { return Value(); });

  library.property("np.ndarray.shape",
                   [](const Args& args) { return make_tuple(values_of(own_tensor(args).shape())); });
  library.property("np.ndarray.dtype",
                   [](const Args& args) { return make_numpy_dtype(own_tensor(args).dtype()); });
  library.property("np.ndarray.size", [](const Args& args) { return own_tensor(args).size(); });
  library.property("np.ndarray.T", [](const Args& args) {
    return array_view(args[0], [](const Tensor& x) { return ops::transpose(x); });
  });
  library.add("np.ndarray.item", "self, *position", array_item);
  library.add("np.ndarray.tolist", "self", to_python);
  library.add("np.ndarray.copy", "self, order='C'", [](const Args& args) { return args.tensor(0); });
  library.add("np.ndarray.fill", "self, value", [](const Args& args) {
    set_item(args[0], Value::ellipsis(), args[1]);
    return Value();
  });
  library.add("np.set_printoptions",
              "precision=None, threshold=None, edgeitems=None, linewidth=None, suppress=None",
              set_print_options);
}

}  // namespace whygrad::dsl
