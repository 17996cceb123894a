#include "importers/dsl/keras/core/call_spec.hpp"

#include <algorithm>

#include "importers/dsl/keras/core/graph.hpp"
#include "importers/dsl/keras/core/layer.hpp"
#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/closure.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/protocol.hpp"

namespace whygrad::dsl::keras {
namespace {

using Passing = Signature::Passing;

bool is_variadic(const Signature::Parameter& parameter) {
  return parameter.passing == Passing::star || parameter.passing == Passing::double_star;
}

bool holds_tensors(const std::string& name, const Value& argument) {
  if (!nest::is_nested(argument)) return is_layer_input(argument);
  const Values leaves = nest::flatten(argument);
  const auto tensors = std::count_if(leaves.begin(), leaves.end(), is_layer_input);
  const auto nones = std::count_if(leaves.begin(), leaves.end(), std::mem_fn(&Value::is_none));
  if (tensors + nones == std::ssize(leaves)) return !leaves.empty();
  if (tensors == 0) return false;
  throw error("ValueError",
              "In a nested call() argument, you cannot mix tensors and non-tensors. Received invalid mixed "
              "argument: {}={}",
              name, clipped(str(argument)));
}

Value shapes_like(const Value& tensors) {
  return nest::map(tensors, [](const Value& leaf) {
    if (const auto* symbolic = leaf.as<KerasTensor>()) return shape_tuple(symbolic->shape);
    return leaf.is_tensor() ? shape_tuple(leaf.tensor().shape()) : leaf;
  });
}

}  // namespace

Value declared_default(const Value& method, const Signature& signature, std::size_t position) {
  const Signature::Parameter& parameter = signature.parameters[position];
  if (parameter.passing == Passing::by_keyword)
    return member(find_attribute(method, "__kwdefaults__"), parameter.name);
  const Value defaults = find_attribute(method, "__defaults__");
  const auto from_end = std::count_if(
      signature.parameters.begin() + static_cast<std::ptrdiff_t>(position), signature.parameters.end(),
      [](const Signature::Parameter& later) { return later.passing <= Passing::by_position; });
  return defaults.is_sequence() && from_end <= std::ssize(defaults.items())
             ? *(defaults.items().end() - from_end)
             : Value();
}

bool is_layer_input(const Value& value) {
  return value.is_framework_tensor() || value.as<KerasTensor>() != nullptr;
}

CallSpec::CallSpec(Layer& layer, Arguments given)
    : arguments(std::move(given)), layer_(layer), signature_(layer.parameters()) {
  if (!layer.takes("training")) {
    std::erase_if(arguments.keywords, [&](const Keyword& keyword) {
      if (keyword.name == "training") training_ = keyword.value;
      return keyword.name == "training";
    });
  }
  values_ = signature_.match(layer.name(), arguments);
  for (std::size_t index = 0; index < values_.size(); ++index) {
    const std::string& name = signature_.parameters[index].name;
    if (holds_tensors(name, values_[index])) tensors_.push_back({name, values_[index]});
  }
}

Value CallSpec::given(std::string_view name) const {
  const std::size_t position = signature_.find(name);
  if (position < values_.size()) return values_[position];
  return name == "training" ? training_ : Value::unset();
}

Value CallSpec::value(std::string_view name) const {
  if (Value own = given(name); own.is_set()) return own;
  const std::size_t position = signature_.find(name);
  if (position == values_.size()) return {};
  const std::string& native = signature_.parameters[position].default_text;
  if (native.empty()) return declared_default(attribute(Value(&layer_), "call"), signature_, position);
  return native == "None" ? Value() : Value(native == "True");
}

void CallSpec::supply(const std::string& name, const Value& value) {
  const std::size_t position = signature_.find(name);
  values_.at(position) = value;
  if (position < arguments.positional.size() &&
      signature_.parameters[position].passing <= Passing::by_position) {
    arguments.positional[position] = value;
  } else {
    set_keyword(arguments, name, value);
  }
}

Arguments CallSpec::shapes_for(const Value& method) const {
  std::vector<Keyword> known;
  for (const Keyword& tensor : tensors_) {
    if (tensor.name != "mask" && tensor.name != "args" && tensor.name != "kwargs")
      known.push_back({tensor.name + "_shape", shapes_like(tensor.value)});
  }
  const Signature* wanted = signature_of(method);
  if (wanted == nullptr)
    throw unsupported(fmt::format("a `{}` of unknown parameters", name_of_function(method)));
  std::vector<std::string> names;
  for (const Signature::Parameter& parameter : wanted->parameters) {
    if (!is_variadic(parameter)) names.push_back(parameter.name);
  }
  if (names.size() == 1) return {{}, {{names[0], known.empty() ? Value() : known[0].value}}};
  Arguments shapes;
  for (const std::string& name : names) {
    const bool suffixed = name.ends_with("_shape");
    if (!suffixed || signature_.find(name.substr(0, name.rfind('_'))) == values_.size()) {
      throw error(
          "ValueError",
          "For a `{}()` method with more than one argument, all arguments should have a `_shape` suffix "
          "and match an argument from `call()`. For layer '{}', `{}` does not.",
          name_of_function(method), layer_.type(), name);
    }
    std::copy_if(known.begin(), known.end(), std::back_inserter(shapes.keywords),
                 [&](const Keyword& shape) { return shape.name == name; });
  }
  return shapes;
}

Arguments CallSpec::shapes() const {
  Arguments shapes;
  for (const Keyword& tensor : tensors_) {
    if (!tensor.name.ends_with("mask")) shapes.positional.push_back(shapes_like(tensor.value));
  }
  return shapes;
}

}  // namespace whygrad::dsl::keras
