#include "importers/dsl/tensorflow/graphs/arguments.hpp"

#include <algorithm>

#include "engine/ops/conversion.hpp"
#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/closure.hpp"
#include "importers/dsl/runtime/convert.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/instances.hpp"
#include "importers/dsl/runtime/nest.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/tensorflow/graphs/leaves.hpp"
#include "importers/dsl/tensorflow/graphs/tracer.hpp"

namespace whygrad::dsl {
namespace {

// `f(x)`, `f(x=x)` and `f(x, k=2)`, where 2 is the default, all share a trace. `fallback` gives the value of
// a parameter that the call leaves out, or unset.
void make_positional(const Value& function, Arguments& arguments,
                     const std::function<Value(std::size_t position, std::size_t count)>& fallback) {
  const Signature* signature = signature_of(function);
  if (signature == nullptr) return;
  const auto& parameters = signature->parameters;
  const auto count = static_cast<std::size_t>(
      std::count_if(parameters.begin(), parameters.end(), [](const Signature::Parameter& parameter) {
        return parameter.passing == Signature::Passing::either ||
               parameter.passing == Signature::Passing::by_position;
      }));
  for (std::size_t position = arguments.positional.size(); position < count; ++position) {
    auto& keywords = arguments.keywords;
    const auto named = std::find_if(keywords.begin(), keywords.end(), [&](const Keyword& keyword) {
      return keyword.name == parameters[position].name;
    });
    Value value = named != keywords.end() ? named->value : fallback(position, count);
    if (!value.is_set()) return;
    if (named != keywords.end()) keywords.erase(named);
    arguments.positional.push_back(std::move(value));
  }
}

Value default_argument(const Value& function, std::size_t position, std::size_t count) {
  const Value defaults = find_attribute(function, "__defaults__");
  const std::size_t from_the_end = count - position;
  if (!defaults.is_sequence() || from_the_end > defaults.items().size()) return Value::unset();
  return defaults.items()[defaults.items().size() - from_the_end];
}

Value converted_argument(const Value& value, std::optional<DType> dtype) {
  const auto convert = [dtype](const Values& given) {
    const OpGuard op("tf.function");
    return Value(dtype ? to_tensor_of(given[0], *dtype) : to_tensor(given[0]));
  };
  Tracer* tracer = active_tracer();
  return tracer != nullptr ? tracer->operate({value}, convert) : convert({value});
}

// TensorFlow takes a weight of Keras for an array, so the function gets only its value.
Value value_of_weight(const Value& weight) {
  if (active_tracer() != nullptr)
    throw value_in_graph("NotImplementedError", "numpy() is only available when eager execution is enabled.");
  const OpGuard op("tf.function");
  Tensor value = ops::identity(to_tensor(weight));
  Execution& execution = Execution::current();
  if (execution.context.traced()) {
    execution.context.bind(execution.trace.intern(weight.as<VariableObject>()->variable.name()), value,
                           execution.frame());
  }
  return value;
}

Value with_arrays_converted(const Value& structure) {
  return map_leaves(structure, [](const Value& leaf) {
    if (is_keras_weight(leaf)) return value_of_weight(leaf);
    return leaf.is(Kind::array) ? converted_argument(leaf, {}) : leaf;
  });
}

Value types_of_arguments(const Value& values) {
  const std::shared_ptr<Frame> frame = current_frame();
  for_each_leaf(values, [&](const Value& leaf) {
    if (frame == nullptr && is_graph_tensor(leaf)) throw out_of_scope(leaf, nullptr);
    if (!leaf.is(Kind::set) && !overriding_method(leaf, "__hash__").is_none()) return;
    throw Error("TypeError",
                fmt::format("Could not generate a generic TraceType for {}.", clipped(repr(leaf))),
                "an argument of a compiled function must be hashable: make a dataclass `frozen=True`");
  });
  return type_of_value(frame != nullptr ? frame->resolve(values) : values);
}

// Whatever stands where `types` has a tensor becomes one.
Value cast_to_types(const Value& types, const Value& values) {
  if (!zip_leaves(types, values, [](const Value&, const Value&) { return true; })) return Value::unset();
  return zip_map(types, values, [](const Value& leaf, const Value& value) {
    const auto* type = leaf.as<TensorType>();
    if (type == nullptr || !type->form.empty() || value.is(Kind::tensor) ||
        is_instance(value, "tf.TensorSpec"))
      return value;
    return converted_argument(value, value.is(Kind::variable) ? std::nullopt : std::optional(type->dtype));
  });
}

Error unbindable(const Value& given, const Value& wanted) {
  return error("TypeError", "Binding inputs to tf.function failed due to `Can not cast {} to {}`.",
               clipped(repr(given)), clipped(repr(wanted)));
}

Value with_unknown_batch(const Value& types) {
  return nest::map(types, [](const Value& leaf) {
    const auto* type = leaf.as<TensorType>();
    if (type == nullptr || !type->form.empty() || !type->shape || type->shape->empty()) return leaf;
    Shape shape = *type->shape;
    shape.front() = -1;
    return type->reshaped(shape, type->likely);
  });
}

// The given tensors in the places of those of `types`, in order. Unset if their number differs.
Value by_flat_signature(const Value& types, const Values& tensors) {
  const auto is_tensor = [](const Value& leaf) { return leaf.as<TensorType>() != nullptr; };
  Values leaves = nest::flatten(types);
  if (std::count_if(leaves.begin(), leaves.end(), is_tensor) != std::ssize(tensors) ||
      !std::all_of(tensors.begin(), tensors.end(), std::mem_fn(&Value::is_framework_tensor)))
    return Value::unset();
  auto next = tensors.begin();
  for (Value& leaf : leaves) {
    if (is_tensor(leaf)) leaf = *next++;
  }
  return nest::pack(types, leaves);
}

}  // namespace

TypedArguments typed_arguments(const Value& function, const CompileOptions& options, Arguments arguments) {
  make_positional(function, arguments, [&](std::size_t position, std::size_t count) {
    return default_argument(function, position, count);
  });
  std::sort(arguments.keywords.begin(), arguments.keywords.end(),
            [](const Keyword& a, const Keyword& b) { return a.name < b.name; });
  const Values described =
      options.input_signature.is_none() ? Values() : type_of_value(options.input_signature).items();
  if (described.size() > arguments.positional.size()) {
    throw error("TypeError", "`{}` has an `input_signature` of {} arguments, and got {}",
                name_of_function(function), described.size(), arguments.positional.size());
  }
  for (std::size_t index = 0; index < described.size(); ++index) {
    const Value cast = cast_to_types(described[index], arguments.positional[index]);
    if (!cast.is_set()) throw unbindable(arguments.positional[index], described[index]);
    arguments.positional[index] = cast;
  }
  TypedArguments typed{with_arrays_converted(packed_arguments(arguments)), {}};
  typed.types = types_of_arguments(typed.values);
  Values& types = typed.types.items()[0].items();
  for (std::size_t index = 0; index < described.size(); ++index) {
    if (!same_structure(described[index], types[index])) throw unbindable(types[index], described[index]);
    types[index] = zip_map(types[index], described[index], [](const Value& given, const Value& wanted) {
      const auto* type = given.as<TensorType>();
      const auto* spec = wanted.as<TensorType>();
      if (type == nullptr || spec == nullptr || type->dtype != spec->dtype ||
          !covers(spec->shape, type->likely))
        throw unbindable(given, wanted);
      return wanted;
    });
  }
  if (options.varying_batch) typed.types = with_unknown_batch(typed.types);
  return typed;
}

Value arguments_of_concrete(const Value& function, const Value& types, Arguments arguments) {
  const Value flat =
      arguments.keywords.empty() ? by_flat_signature(types, arguments.positional) : Value::unset();
  const Values& traced = types.items()[0].items();
  make_positional(function, arguments, [&](std::size_t position, std::size_t) {
    const auto is_tensor = [](const Value& leaf) { return leaf.as<TensorType>() != nullptr; };
    return position < traced.size() && !any_leaf(traced[position], is_tensor) ? traced[position]
                                                                              : Value::unset();
  });
  Value values = flat.is_set() ? flat : cast_to_types(types, packed_arguments(arguments));
  if (!values.is_set())
    throw error("TypeError", "the concrete function of `{}` takes other arguments",
                name_of_function(function));
  zip_leaves(types, types_of_arguments(values), [&](const Value& wanted, const Value& given) {
    const auto* spec = wanted.as<TensorType>();
    const auto* type = given.as<TensorType>();
    if (spec == nullptr || type == nullptr) {
      if (!accepts(wanted, given)) throw unbindable(given, wanted);
    } else if (spec->dtype != type->dtype) {
      throw error(
          "InvalidArgumentError", "an input of `{}` was expected to be a {} tensor but is a {} tensor",
          name_of_function(function), tensor::dtype_name(spec->dtype), tensor::dtype_name(type->dtype));
    }
    return true;
  });
  return values;
}

}  // namespace whygrad::dsl
