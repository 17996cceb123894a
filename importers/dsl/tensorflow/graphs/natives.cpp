// What becomes of a call of the Library while a graph is traced. By default `tf` and `keras` give steps, and
// Python's built-ins and NumPy run as they always do. The exceptions are listed here.

#include <algorithm>
#include <unordered_map>

#include "engine/autodiff/backstage.hpp"
#include "engine/autodiff/op.hpp"
#include "importers/dsl/runtime/convert.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/runtime/sequences.hpp"
#include "importers/dsl/tensorflow/graphs/functional_ops.hpp"
#include "importers/dsl/tensorflow/graphs/graphs.hpp"
#include "importers/dsl/tensorflow/graphs/leaves.hpp"
#include "importers/dsl/tensorflow/graphs/traced_builtins.hpp"
#include "importers/dsl/tensorflow/graphs/traced_shapes.hpp"

namespace whygrad::dsl {
namespace {

template <Value (*function)(GraphBuilder&, const Args&)>
Value with_builder(const TracedCall& call) {
  return function(call.tracer, call.args);
}

// These build their own steps, or have nothing to do with tensors' contents.
Value traced_through(const TracedCall& call) { return call.native.native.body(call.args); }

// Library code calls the program's function, so AutoGraph does not.
Value traced_through_unconverted(const TracedCall& call) {
  const autodiff::Guard<bool> unconverted(call.tracer.autograph, false);
  return traced_through(call);
}

Value always_kept(const TracedCall& call) { return call.as_step(Tracer::Nature::effect); }

Value once_only(const TracedCall& call) {
  Value result;
  autodiff::lasting([&] { result = call.as_python(); });
  return result;
}

Value refused_in_graph(const TracedCall& call) {
  throw unsupported(fmt::format("`{}` inside a compiled function", call.args.function()));
}

Value graph_gradients_step(const TracedCall& call) {
  call.tracer.uses_tf_gradients = true;
  return always_kept(call);
}

// It begins with the value that its initializer has in this call.
Value new_variable(const TracedCall& traced) {
  Values arguments = traced.args.values();
  if (is_callable(arguments[0])) arguments[0] = call(arguments[0], {});
  arguments = traced.tracer.frame->resolve(arguments);
  Value variable;
  autodiff::lasting([&] {
    arguments[0] = map_leaves(arguments[0], [&](const Value& leaf) {
      const bool is_example = leaf.is(Kind::tensor) && traced.tracer.dry_run.made(leaf.tensor().key());
      return is_example ? Value(autodiff::constant(leaf.tensor().array())) : leaf;
    });
    variable = traced.native.work(arguments);
  });
  return variable;
}

Value with_function_as_closure(const TracedCall& call) {
  Values arguments = call.args.values();
  arguments[1] = graph_closure(arguments[1], /*autograph=*/true);
  return call.tracer.add_step(arguments, call.native.work, Tracer::Nature::effect);
}

Value contents_of(const TracedCall& call) {
  if (!call.args[0].is(Kind::variable)) return call.as_python();
  throw value_in_graph("NotImplementedError", "numpy() is only available when eager execution is enabled.");
}

Value constant_of_python(const TracedCall& call) {
  if (!any_leaf(Value(call.args.values()), is_graph_tensor)) return Value::unset();
  throw value_in_graph("TypeError", "Expected any non-tensor type, but got a tensor instead.");
}

// It hands one tensor back unchecked, even one that is out of scope.
Value sum_of_one(const TracedCall& call) {
  const Value& terms = call.args[0];
  const bool is_one = terms.is_sequence() && terms.items().size() == 1 && is_graph_tensor(terms.items()[0]) &&
                      is_instance(terms.items()[0], "tf.Tensor");
  return is_one ? terms.items()[0] : Value::unset();
}

using Handler = Value (*)(const TracedCall&);

struct Exceptional {
  const char* paths;  // separated by spaces; `module.*` is every function in it
  Handler handler;
};

// A later row wins.
constexpr Exceptional exceptional_natives[] = {
    {"tf.cond keras.ops.cond", with_builder<graph_cond>},
    {"tf.case", with_builder<graph_case>},
    {"tf.switch_case", with_builder<graph_switch_case>},
    {"tf.while_loop", with_builder<graph_while_loop>},
    {"tf.map_fn tf.vectorized_map", with_builder<graph_map>},
    {"tf.scan", with_builder<graph_scan>},
    {"tf.foldl tf.foldr", with_builder<graph_fold>},
    {"tf.data.Dataset.reduce", with_builder<graph_reduce>},
    {"tf.py_function tf.numpy_function tf.function tf.is_tensor tf.autograph.experimental.* "
     "tf.types.experimental.PolymorphicFunction.*",
     traced_through},
    {"tf.nest.* keras.tree.*", traced_through_unconverted},
    {"tf.print tf.debugging.Assert types.VariableSlice.assign", always_kept},
    {"tf.random.set_seed keras.utils.set_random_seed", once_only},
    {"tf.queue.FIFOQueue.* tf.random.Generator.reset_from_seed "
     "keras.Model.fit keras.Model.evaluate keras.Model.predict",
     refused_in_graph},
    {"tf.gradients tf.hessians", graph_gradients_step},
    {"tf.Variable", new_variable},
    {"tf.data.Dataset.map tf.data.Dataset.filter", with_function_as_closure},
    {"tf.types.experimental.TensorLike.numpy", contents_of},
    {"tf.types.experimental.TensorLike.get_shape", static_shape_of},
    {"tf.types.experimental.TensorLike.set_shape tf.ensure_shape", set_static_shape},
    {"keras.ops.shape", partly_static_shape},
    {"tf.zeros tf.ones tf.fill tf.tile tf.broadcast_to tf.random.normal tf.random.uniform "
     "tf.random.truncated_normal keras.ops.zeros keras.ops.ones keras.random.normal keras.random.uniform",
     with_known_sizes},
    {"tf.reshape", traced_reshape},
    {"tf.unstack keras.ops.unstack", traced_unstack},
    {"keras.losses.* keras.losses.Loss.__call__ keras.metrics.Metric.__call__", with_known_ranks},
    {"tf.constant", constant_of_python},
    {"tf.add_n", sum_of_one},
    {"math.* round", python_number},
    {"float int", cast_to_number},
    {"len", length_of_tensor},
    {"range", range_of_tensors},
    {"abs", absolute_value},
    {"enumerate", enumerate_dataset},
    {"zip", zip_of_datasets},
    {"iter next", of_dataset},
    {"hasattr", has_no_numpy},
};

std::unordered_map<const Native*, Handler> find_handlers() {
  std::unordered_map<const Native*, Handler> handlers;
  for (const Exceptional& row : exceptional_natives) {
    for (std::string_view rest = row.paths; !rest.empty();) {
      std::string_view path = rest.substr(0, rest.find(' '));
      rest.remove_prefix(std::min(path.size() + 1, rest.size()));
      const bool is_module = path.ends_with(".*");
      const Library::Entry* entry =
          standard_library().find(is_module ? path.substr(0, path.size() - 2) : path);
      if (entry == nullptr) continue;
      if (!is_module) handlers[entry->native] = row.handler;
      for (const auto& member : entry->members) {
        if (is_module && !member.second->computed) handlers[member.second->native] = row.handler;
      }
    }
  }
  return handlers;
}

bool constructs_keras_object(std::string_view spelling) {
  const Library::Entry* entry = spelling.starts_with("keras.") ? standard_library().find(spelling) : nullptr;
  return spelling.ends_with(".__init__") || (entry != nullptr && !entry->class_name.empty());
}

// `apply_gradients(zip(gradients, weights))` can be gone through only once.
Value materialized(const Value& argument) {
  const bool is_lazy = argument.as<Iterator>() != nullptr && !is_instance(argument, "tf.data.Iterator");
  return is_lazy ? Value(collect(argument)) : argument;
}

}  // namespace

Value Tracer::call_native(const NativeCall& call, Values arguments) {
  static const std::unordered_map<const Native*, Handler> handlers = find_handlers();
  if (const auto found = handlers.find(&call.native); found != handlers.end()) {
    const Args args(call.spelling, call.native.signature, call.convention, arguments);
    if (Value result = found->second({*this, call, args}); result.is_set()) return result;
  }
  if (call.convention == Convention::numpy) {
    for_each_leaf(Value(arguments), [](const Value& leaf) {
      if (!is_graph_tensor(leaf)) return;
      throw value_in_graph("NotImplementedError",
                           fmt::format("Cannot convert a symbolic tf.Tensor ({}) to a numpy array.",
                                       leaf.as<GraphTensor>()->name));
    });
  }
  if (call.convention != Convention::tensorflow) {
    const autodiff::Guard<bool> unfollowed(in_written_call, false);
    return call.work(arguments);
  }
  if (constructs_keras_object(call.spelling) && !holds_symbol(Value(arguments))) {
    Value made;
    autodiff::lasting([&] { made = call.work(arguments); });
    return made;
  }
  for (Value& argument : arguments) argument = materialized(argument);
  return add_step(arguments, call.work, Nature::op);
}

}  // namespace whygrad::dsl
