// `tf.py_function` and `tf.numpy_function`: Python that runs eagerly on every call of a graph.

#include "engine/autodiff/backstage.hpp"
#include "engine/autodiff/boundary.hpp"
#include "engine/autodiff/enclosure.hpp"
#include "engine/autodiff/junction.hpp"
#include "engine/autodiff/op.hpp"
#include "importers/dsl/runtime/closure.hpp"
#include "importers/dsl/runtime/convert.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/runtime/stage.hpp"
#include "importers/dsl/tensorflow/graphs/graphs.hpp"
#include "importers/dsl/tensorflow/graphs/types.hpp"
#include "importers/dsl/tensorflow/tensorflow.hpp"

namespace whygrad::dsl {
namespace {

// One value for each of `dtypes`.
Values returned_values(const Value& function, const Tensors& arguments, const Values& dtypes) {
  const autodiff::Guard<Stage*> eager(Execution::current().stage, nullptr);
  const Value returned = call(function, values_of(arguments));
  if (dtypes.empty()) return {};
  const bool several = returned.is_sequence() && (dtypes.size() > 1 || returned.items().size() == 1);
  Values results = several ? returned.items() : Values{returned};
  if (results.size() == dtypes.size()) return results;
  throw error("InvalidArgumentError", "`{}` returned {} values, but `Tout` lists {}",
              name_of_function(function), results.size(), dtypes.size());
}

// `tf.numpy_function`
Tensors call_with_arrays(const Value& function, const Tensors& inputs, const Values& dtypes) {
  Tensors arrays;
  for (const Tensor& input : inputs) arrays.push_back(autodiff::to_host(input));
  Tensors results;
  for (const Value& returned : returned_values(function, arrays, dtypes)) {
    const DType dtype = to_dtype(dtypes[results.size()]);
    const Tensor array = to_array(returned);
    if (array.dtype() != dtype) {
      throw tensor::invalid_argument(
          fmt::format("`{}` returned {}, but `Tout` says {}", name_of_function(function),
                      tensor::dtype_name(array.dtype()), tensor::dtype_name(dtype)),
          fmt::format("end it with `.astype(np.{})`", tensor::dtype_name(dtype)));
    }
    results.push_back(autodiff::to_framework(array));
  }
  return results;
}

// `tf.py_function`
Tensors call_with_tensors(const Value& function, const Tensors& inputs, const Values& dtypes) {
  return autodiff::call_enclosed(inputs, [&](const Tensors& arguments) {
    Tensors results;
    for (const Value& returned : returned_values(function, arguments, dtypes))
      results.push_back(to_tensor_of(returned, to_dtype(dtypes[results.size()])));
    return results;
  });
}

using PythonCaller = Tensors (*)(const Value& function, const Tensors& inputs, const Values& dtypes);

// Tracing does not call the function, but needs examples of its results. A rehearsal gives them unless the
// function has side effects; then they are taken to be like its arguments.
Tensors example_results(PythonCaller caller, const Value& function, const Tensors& inputs,
                        const Values& dtypes) {
  Tensors rehearsed;
  try {
    const autodiff::Guard<bool> pure(Execution::current().keeps_python_changes, false);
    autodiff::untraced([&] { rehearsed = caller(function, inputs, dtypes); });
  } catch (const Error& error) {
    if (error.provocation == tensor::Provocation::engine_limit) throw;
  }
  Tensors results;
  for (const Value& listed : dtypes) {
    const std::size_t index = results.size();
    const Shape likely = !rehearsed.empty() ? rehearsed[index].shape()
                         : inputs.empty()   ? Shape()
                                            : inputs[index < inputs.size() ? index : 0].shape();
    const Value type = make<TensorType>(to_dtype(listed), std::nullopt, likely);
    results.push_back(rehearsed.empty() ? stand_in(type).tensor()
                                        : autodiff::constant(rehearsed[index].array()));
    declare_types(results.back(), type);
  }
  return results;
}

Value call_python(PythonCaller caller, const Value& function, const Values& inputs, const Value& dtypes,
                  std::string_view name) {
  const Values listed = dtypes.is_sequence() ? dtypes.items() : dtypes.is_none() ? Values() : Values{dtypes};
  const auto work = [=, several = dtypes.is_sequence()](const Values& known) {
    const OpGuard op(name);
    Tensors tensors;
    for (const Value& input : known) tensors.push_back(to_tensor(input));
    const Tensors results =
        in_dry_run() ? example_results(caller, function, tensors, listed) : caller(function, tensors, listed);
    if (in_dry_run() && caller == call_with_tensors)
      autodiff::join(results, tensors, autodiff::Junction::graph);
    if (results.empty()) return Value();
    return several ? Value(results) : Value(results.front());
  };
  GraphBuilder* graph = graph_builder();
  return graph != nullptr ? graph->add_effect(inputs, work) : work(inputs);
}

// Without a function, it is a decorator.
Value python_function(const Args& args, PythonCaller caller) {
  if (args.has("inp")) return call_python(caller, args[0], collect(args[1]), args[2], args.function());
  const auto wrap = [dtypes = args[2], caller, name = args.function()](const Value& function) {
    return make<Wrapper>(function, [=](const Arguments& arguments) {
      if (!arguments.keywords.empty()) {
        throw error("TypeError", "{}() got an unexpected keyword argument '{}'", name_of_function(function),
                    arguments.keywords.front().name);
      }
      return call_python(caller, function, arguments.positional, dtypes, name);
    });
  };
  return args.has(0) ? wrap(args[0]) : function_of_one(std::string(args.function()), "func", wrap);
}

}  // namespace

void add_python_functions(const Table& library) {
  library.add("tf.numpy_function", "func=None, inp=None, Tout=None, stateful=True, name=None",
              [](const Args& args) { return python_function(args, call_with_arrays); });
  library.add("tf.py_function", "func=None, inp=None, Tout=None, name=None",
              [](const Args& args) { return python_function(args, call_with_tensors); });
}

}  // namespace whygrad::dsl
