#include "engine/ops/core.hpp"
#include "importers/dsl/functions/tf_indexing.hpp"
#include "importers/dsl/runtime/convert.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/tensorflow/module.hpp"
#include "importers/dsl/tensorflow/tensorflow.hpp"
#include "importers/dsl/tensors/indexed_slices.hpp"

namespace whygrad::dsl {
namespace {

using autodiff::Variable;

const Variable& own_variable(const Args& args) { return args.self<VariableObject>().variable; }

Value make_variable(const Args& args) {
  const Value initial = is_callable(args[0]) ? call(args[0], {}) : args[0];
  if (initial.is_none())
    throw blaming_none(true, Error("ValueError", "`tf.Variable` needs an initial value, and got None"));
  const Tensor value = args.has("dtype") ? to_tensor_of(initial, args.dtype("dtype")) : to_tensor(initial);
  const std::string scope = name_scope_prefix();
  const std::string name = args.has("name") ? scope + args.text("name")
                           : scope.empty()  ? ""
                                            : scope + "Variable";
  Value variable =
      Variable(value, {.name = name, .trainable = !args.has("trainable") || args.flag("trainable")});
  variable.as<VariableObject>()->constraint = args["constraint"];
  return variable;
}

void add_write(const Table& library, const char* path, const char* signature,
               void (Variable::*write)(const Tensor&) const) {
  library.add(path, signature, [write](const Args& args) {
    const Variable& variable = own_variable(args);
    (variable.*write)(to_tensor_of(args[1], variable.dtype()));
    return args[0];
  });
}

using Scatter = Tensor (*)(const Tensor& x, const Tensor& indices, const Tensor& updates);

// A single number goes to every element of the rows.
Tensor with_rows_scattered(const Variable& variable, const autodiff::Slices& slices, Scatter scatter) {
  const Tensor x = variable.value();
  const Tensor& indices = slices.indices;
  Tensor rows = ops::cast(slices.values, x.dtype());
  if (rows.rank() == 0 && x.rank() > 0) {
    Shape shape = indices.shape();
    shape.insert(shape.end(), x.shape().begin() + 1, x.shape().end());
    rows = ops::broadcast_to(rows, shape);
  }
  return scatter(x, ops::expand_dims(indices, -1), rows);
}

void add_scatters(const Table& library, const std::string& kind, Scatter scatter) {
  library.add("tf.Variable.scatter_nd_" + kind, "self, indices, updates", [scatter](const Args& args) {
    const Variable& variable = own_variable(args);
    const Tensor indices = args.tensor(1);
    variable.assign(scatter(variable.value(), indices, to_tensor_of(args[2], variable.dtype())));
    return args[0];
  });
  library.add("tf.Variable.scatter_" + kind, "self, sparse_delta, use_locking=False",
              [scatter](const Args& args) {
                const auto* slices = args[1].as<IndexedSlices>();
                if (slices == nullptr) throw args.wrong_type(1, "a `tf.IndexedSlices`");
                own_variable(args).assign(with_rows_scattered(own_variable(args), slices->slices, scatter));
                return args[0];
              });
}

Value assign_slice(const Args& args) {
  const OpGuard op(".assign");
  auto& slice = args.self<TensorLike>();
  slice.store(to_tensor_of(args[1], slice.current().dtype()));
  return args[0];
}

}  // namespace

void add_variables(const Table& library) {
  library.add_class("tf.Variable", "tf.types.experimental.TensorLike",
                    "tensorflow.python.ops.variables.Variable");
  library.add_class("types.ResourceVariable", "tf.Variable",
                    "tensorflow.python.ops.resource_variable_ops.ResourceVariable");
  library.add("tf.Variable",
              "initial_value=None, trainable=None, validate_shape=True, caching_device=None, name=None, "
              "variable_def=None, dtype=None, import_scope=None, constraint=None, synchronization=None, "
              "aggregation=None, shape=None",
              make_variable);
  library.property("tf.Variable.name", [](const Args& args) { return args.self<VariableObject>().name(); });
  library.property("tf.Variable.trainable", [](const Args& args) { return own_variable(args).trainable(); });
  library.property("tf.Variable.constraint",
                   [](const Args& args) { return args.self<VariableObject>().constraint; });
  library.add("tf.Variable.read_value tf.Variable.value", "self",
              [](const Args& args) { return own_variable(args).read(); });
  library.add("tf.Variable.sparse_read", "self, indices",
              [](const Args& args) { return ops::gather(own_variable(args).value(), args.tensor(1)); });
  library.add("tf.Variable.gather_nd", "self, indices",
              [](const Args& args) { return ops::gather_nd(own_variable(args).value(), args.tensor(1)); });

  add_write(library, "tf.Variable.assign", "self, value, use_locking=None, name=None, read_value=True",
            &Variable::assign);
  add_write(library, "tf.Variable.assign_add", "self, delta, use_locking=None, name=None, read_value=True",
            &Variable::assign_add);
  add_write(library, "tf.Variable.assign_sub", "self, delta, use_locking=None, name=None, read_value=True",
            &Variable::assign_sub);
  add_indexed_slices(library);
  add_scatters(library, "update", ops::tensor_scatter_nd_update);
  add_scatters(library, "add", ops::tensor_scatter_nd_add);
  add_scatters(library, "sub", ops::tensor_scatter_nd_sub);
  add_scatters(library, "max", tensor_scatter_nd_max);
  add_scatters(library, "min", tensor_scatter_nd_min);
  library.add("types.VariableSlice.assign", "self, value, name=None", assign_slice);
}

}  // namespace whygrad::dsl
