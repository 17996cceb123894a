#include <algorithm>

#include "engine/autodiff/boundary.hpp"
#include "engine/autodiff/enclosure.hpp"
#include "engine/autodiff/tape.hpp"
#include "importers/dsl/runtime/closure.hpp"
#include "importers/dsl/runtime/convert.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/nest.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/syntax/tree.hpp"
#include "importers/dsl/tensorflow/graphs/graphs.hpp"
#include "importers/dsl/tensorflow/tensorflow.hpp"

namespace whygrad::dsl {
namespace {

// A structure without arrays is passed on as it is, so that the body may append to a list.
Value with_arrays_converted(const Value& argument) {
  const Values leaves = nest::flatten(argument);
  if (std::none_of(leaves.begin(), leaves.end(), [](const Value& leaf) { return leaf.is(Kind::array); }))
    return argument;
  return nest::map(argument,
                   [](const Value& leaf) { return leaf.is(Kind::array) ? Value(to_tensor(leaf)) : leaf; });
}

void convert_arguments(Arguments& arguments, const Value& input_signature) {
  for (std::size_t index = 0; index < arguments.positional.size(); ++index) {
    Value& argument = arguments.positional[index];
    const bool described = input_signature.is_sequence() && index < input_signature.items().size() &&
                           is_instance(input_signature.items()[index], "tf.TensorSpec");
    argument = described
                   ? to_tensor_of(argument, to_dtype(attribute(input_signature.items()[index], "dtype")))
                   : with_arrays_converted(argument);
  }
  for (Keyword& keyword : arguments.keywords) keyword.value = with_arrays_converted(keyword.value);
}

Value as_result(const Value& leaf) {
  const bool converts = leaf.is_number() || leaf.is_text() || leaf.is(Kind::array) || leaf.is(Kind::variable);
  return converts ? Value(to_tensor(leaf)) : leaf;
}

// The body runs eagerly. Only what goes in and what comes out changes as it does in a graph.
Value compile(const Value& function, const Value& input_signature) {
  if (!is_callable(function))
    throw error("TypeError", "`tf.function` needs a function, not {}", type_name(function));
  const bool differentiates = Execution::current().program.tree->mentions("gradients");
  return make<Wrapper>(function, [=](Arguments arguments) {
    Execution& execution = Execution::current();
    const OpGuard op("tf.function");
    convert_arguments(arguments, input_signature);
    const autodiff::Guard<int> inside(execution.compiled_functions, execution.compiled_functions + 1);
    std::optional<autodiff::GraphTape> graph;
    if (differentiates) graph.emplace();
    return nest::map(call(function, std::move(arguments)), as_result);
  });
}

Value decorate_compiled(const Args& args) {
  if (args.has(0)) return compile(args[0], args[1]);
  return function_of_one("tf.function", "func", [input_signature = args[1]](const Value& function) {
    return compile(function, input_signature);
  });
}

// One value for each of `dtypes`.
Values returned_values(const Value& function, const Tensors& arguments, const Values& dtypes) {
  const autodiff::Guard<int> eager(Execution::current().compiled_functions, 0);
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

Value call_python(PythonCaller caller, const Value& function, const Values& inputs, const Value& dtypes) {
  Tensors tensors;
  for (const Value& input : inputs) tensors.push_back(to_tensor(input));
  const Tensors results =
      caller(function, tensors, dtypes.is_sequence() ? Values(dtypes.items()) : Values{dtypes});
  if (results.empty()) return {};
  return dtypes.is_sequence() ? Value(results) : Value(results.front());
}

// Without a function, it is a decorator.
Value python_function(const Args& args, PythonCaller caller) {
  if (args.has("inp")) return call_python(caller, args[0], collect(args[1]), args[2]);
  const auto wrap = [dtypes = args[2], caller, name = args.function()](const Value& function) {
    return make<Wrapper>(function, [=](const Arguments& arguments) {
      const OpGuard op(name);
      return call_python(caller, function, arguments.positional, dtypes);
    });
  };
  return args.has(0) ? wrap(args[0]) : function_of_one(std::string(args.function()), "func", wrap);
}

}  // namespace

Value compile_function(const Value& callable, CompileOptions options) {
  return compile(callable, options.input_signature);
}

bool in_graph() { return Execution::current().compiled_functions > 0; }

bool in_dry_run() { return false; }

Value call_as_step(Arguments arguments, std::function<Value(Arguments)> work) {
  return work(std::move(arguments));
}

Value frozen_setting(const Value&, const std::string&, Value now) { return now; }

void add_compiled_functions(const Table& library) {
  library.add("tf.function",
              "func=None, input_signature=None, autograph=True, jit_compile=None, reduce_retracing=False, "
              "experimental_relax_shapes=None, experimental_compile=None",
              decorate_compiled);
  library.add("tf.autograph.experimental.do_not_convert", "func", [](const Args& args) { return args[0]; });
  library.add("tf.executing_eagerly", "",
              [](const Args&) { return Execution::current().compiled_functions == 0; });
  library.add("tf.inside_function", "",
              [](const Args&) { return Execution::current().compiled_functions > 0; });
  library.add("tf.numpy_function", "func=None, inp=None, Tout=None, stateful=True, name=None",
              [](const Args& args) { return python_function(args, call_with_arrays); });
  library.add("tf.py_function", "func=None, inp=None, Tout=None, name=None",
              [](const Args& args) { return python_function(args, call_with_tensors); });
}

}  // namespace whygrad::dsl
