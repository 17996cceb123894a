#include "engine/autodiff/custom_gradient.hpp"
#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/closure.hpp"
#include "importers/dsl/runtime/convert.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/nest.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/runtime/stage.hpp"
#include "importers/dsl/tensorflow/graphs/graphs.hpp"
#include "importers/dsl/tensorflow/tensorflow.hpp"
#include "importers/dsl/tensors/indexed_slices.hpp"

namespace whygrad::dsl {
namespace {

void append_gradients(const Value& returned, Tensors& gradients) {
  for (const Value& leaf : nest::flatten(returned)) {
    gradients.push_back(leaf.is_none() ? Tensor() : to_tensor(leaf));
    if (const auto* sliced = leaf.as<IndexedSlices>())
      autodiff::SliceNotes::note(gradients.back(), sliced->slices);
  }
}

bool accepts_variables(const Value& gradient_function) {
  const Signature* signature = signature_of(gradient_function);
  return signature != nullptr && signature->takes_keyword("variables");
}

Tensors call_gradient_function(const Value& function, std::size_t input_count, const Tensors& incoming,
                               const std::vector<autodiff::Variable>& variables) {
  Arguments arguments{gradient_values(incoming)};
  if (!variables.empty()) arguments.keywords.push_back({"variables", Value(values_of(variables))});
  const Value returned = call(function, std::move(arguments));
  const Values parts = variables.empty() ? Values{returned, make_tuple({})} : collect(returned);
  if (parts.size() != 2)
    throw Error("ValueError",
                "with `variables`, a gradient function returns `input_gradients, variable_gradients`");

  Tensors gradients;
  append_gradients(parts[0], gradients);
  if (gradients.size() != input_count) {
    throw Error("ValueError",
                fmt::format("the gradient function `{}` must return {} gradients, but returned {}",
                            name_of_function(function), input_count, gradients.size()),
                "return one for each argument of the forward function, and None where there is no gradient");
  }
  append_gradients(parts[1], gradients);
  if (gradients.size() != input_count + variables.size())
    throw Error("ValueError", "the gradient function must return one gradient for each of `variables`");
  return gradients;
}

// One call of a function with a custom gradient, which the engine may repeat with other inputs.
struct CustomCall {
  Value function;
  Value positional;
  std::vector<Keyword> keywords;
  Tensors inputs;
  std::shared_ptr<Value> result_structure = std::make_shared<Value>();
  bool by_library = false;

  // An argument that the engine left alone stays the Python number or the variable that it was.
  Arguments arguments_for(const Tensors& given) const {
    Values leaves = nest::flatten(positional);
    for (std::size_t index = 0; index < leaves.size(); ++index) {
      if (given[index].array().data<void>() != inputs[index].array().data<void>())
        leaves[index] = given[index];
    }
    return {nest::pack(positional, leaves).items(), keywords};
  }

  autodiff::CustomResult operator()(const Tensors& given) const {
    const Value returned = call(function, arguments_for(given));
    if (!returned.is_sequence() || returned.items().size() != 2 || !is_callable(returned.items()[1])) {
      throw Error("TypeError",
                  fmt::format("`{}` has a custom gradient, so it must return its result and a function",
                              name_of_function(function)),
                  "end it with `return result, grad`");
    }
    const Value gradient_function = returned.items()[1];
    *result_structure = nest::map(returned.items()[0], [](const Value&) { return Value(); });
    autodiff::CustomResult result{.accepts_variables = accepts_variables(gradient_function),
                                  .by_library = by_library};
    for (const Value& output : nest::flatten(returned.items()[0]))
      result.outputs.push_back(to_tensor(output));
    result.gradient = [gradient_function, count = given.size()](
                          const Tensors& incoming, const std::vector<autodiff::Variable>& variables) {
      return call_gradient_function(gradient_function, count, incoming, variables);
    };
    return result;
  }
};

Value apply_custom_gradient(const Value& function, const std::string& name, bool by_library,
                            Arguments arguments) {
  const OpGuard op(name);
  CustomCall custom{function, make_tuple(std::move(arguments.positional)), std::move(arguments.keywords)};
  custom.by_library = by_library;
  for (const Value& leaf : nest::flatten(custom.positional)) custom.inputs.push_back(to_tensor(leaf));
  const Tensors outputs = autodiff::call_with_custom_gradient(name, custom.inputs, custom);
  return nest::pack(*custom.result_structure, values_of(outputs));
}

// In a graph, both halves are traced, and every argument is a tensor.
Value custom_gradient_step(const Value& function, const std::string& name, bool by_library,
                           Arguments arguments) {
  arguments.positional.push_back(graph_closure(function));
  const auto work = [name, by_library](Arguments given) {
    const Value traced = std::move(given.positional.back());
    given.positional.pop_back();
    for (Value& argument : given.positional)
      argument = nest::map(argument, [](const Value& leaf) { return Value(to_tensor(leaf)); });
    return apply_custom_gradient(traced, name, by_library, std::move(given));
  };
  return call_as_step(std::move(arguments), work, /*takes_any_rank=*/true);
}

Value with_custom_gradient(const Value& function, const std::string& name, bool by_library = false) {
  const auto apply = [function, name, by_library](Arguments arguments) {
    return (graph_builder() != nullptr ? custom_gradient_step : apply_custom_gradient)(
        function, name, by_library, std::move(arguments));
  };
  return make<Wrapper>(
      function, as_program_function(function, apply),
      [name, by_library](const Value& method) { return with_custom_gradient(method, name, by_library); });
}

Value decorate_custom(const Args& args) {
  if (args.has(0)) return with_custom_gradient(args[0], name_of_function(args[0]));
  return library_value("tf.custom_gradient");
}

// `tf.grad_pass_through(f)`
Value pass_gradient_through(const Value& function) {
  const Value identity =
      make<Wrapper>(function, [](Arguments incoming) { return make_tuple(std::move(incoming.positional)); });
  const Value forward = make<Wrapper>(function, [function, identity](Arguments arguments) {
    return make_tuple({call(function, std::move(arguments)), identity});
  });
  return with_custom_gradient(forward, "grad_pass_through", /*by_library=*/true);
}

// `op.get_attr`. Of an op's attributes, only its dtypes can be read off its inputs and results.
Value attribute_reader(const autodiff::Backward& pass) {
  const DType input = pass.input().dtype();
  const DType result = pass.result().dtype();
  return function_of_one("get_attr", "name", [input, result](const Value& wanted) {
    const std::string name = str(wanted);
    if (name == "T" || name == "SrcT") return make_dtype(input);
    if (name == "DstT" || name == "dtype") return make_dtype(result);
    throw Error("ValueError", fmt::format("the attribute `{}` is unknown to `whygrad check`", clipped(name)),
                "only `T`, `SrcT`, `DstT` and `dtype` are kept; `whygrad run -- python FILE` has them all");
  });
}

autodiff::Rule registered_rule(const std::string& op, const Value& function) {
  return [op, function](const autodiff::Backward& pass) {
    Values arguments{make_named_tuple(
        "Operation", {"type", "name", "inputs", "outputs", "get_attr"},
        {op, op, Value(values_of(pass.inputs)), Value(values_of(pass.results)), attribute_reader(pass)})};
    arguments.insert(arguments.end(), pass.grads.begin(), pass.grads.end());
    Tensors gradients;
    append_gradients(call(function, std::move(arguments)), gradients);
    return gradients;
  };
}

autodiff::Registry& changed_registry() {
  autodiff::Context& context = Execution::current().context;
  context.before_side_effect("changes the gradient registry");
  return context.registry();
}

Value register_gradient(const std::string& op) {
  return function_of_one("tf.RegisterGradient", "function", [op](const Value& function) {
    changed_registry().register_gradient(op, registered_rule(op, function));
    return function;
  });
}

Value register_no_gradient(const std::string& op) {
  changed_registry().register_no_gradient(op);
  return {};
}

}  // namespace

void add_custom_gradients(const Table& library) {
  library.add("tf.custom_gradient", "f=None", decorate_custom);
  library.add("tf.grad_pass_through", "f", pass_gradient_through);
  // It trades time for memory and gives the same gradient.
  library.add("tf.recompute_grad", "f", [](const Args& args) { return args[0]; });
  library.add("tf.RegisterGradient tf.python.framework.ops.RegisterGradient", "op_type", register_gradient);
  library.add("tf.no_gradient tf.python.framework.ops.NotDifferentiable", "op_type", register_no_gradient);
}

}  // namespace whygrad::dsl
