#include "engine/analysis/rules/left_framework/host_code.hpp"

#include <algorithm>

namespace whygrad::analysis::cures {
namespace {

// Of `def f(x): return EXPRESSION`, if this calls one.
Place sole_result(Place call, edits::Definition& function) {
  if (as<syntax::Call>(call.expression) == nullptr) return {};
  function = edits::definition_of(*call.source, call.expression);
  const auto* defined = edits::defined_by<syntax::Function>(function.statement);
  if (defined == nullptr || defined->body.size() != (syntax::docstring(defined->body) != nullptr ? 2 : 1))
    return {};
  const auto* result = as<syntax::Return>(defined->body.back());
  return result != nullptr ? Place{function.source, result->value} : Place{};
}

const Expr* passed_for(Place call, const edits::Definition& function, const Expr* parameter) {
  if (as<syntax::Name>(parameter) == nullptr) return nullptr;
  const auto binding = edits::sure_binding(*function.source, parameter);
  const bool is_parameter =
      binding && binding->parameter != nullptr && binding->statement == function.statement;
  return is_parameter ? edits::argument_for(call.expression, function, binding->parameter) : nullptr;
}

std::optional<Conversion> plain_conversion_at(Place place) {
  const std::string name = place.qualified_name();
  Conversion found;
  if ((found.tensor = method_receiver(place, "item")) != nullptr) {
    found.kind = HostKind::number;
  } else if ((found.tensor = method_receiver(place, "tolist")) != nullptr) {
    found.kind = HostKind::listed;
  } else if (is_builtin_call(place, "float")) {
    found = {first_operand(place), HostKind::number};
  } else if (name.ends_with(".convert_to_numpy") || name.ends_with("backend.eval") ||
             name.ends_with("backend.get_value")) {
    found.tensor = first_operand(place);
  } else {
    found.tensor = method_receiver(place, "numpy");
  }
  if (found.tensor == nullptr) return std::nullopt;
  found.tensor = without_preparations(place.at(found.tensor));
  return found;
}

std::optional<Construction> plain_construction_at(Place place) {
  if (as<syntax::Call>(place.expression) == nullptr) return std::nullopt;
  const std::string_view name = edits::last_name(place.expression);
  if (method_receiver(place, "new_tensor new") != nullptr && edits::argument(place.expression, 0) != nullptr)
    return Construction{edits::argument(place.expression, 0), {}};
  constexpr std::string_view constructors =
      "tensor as_tensor asarray from_numpy Tensor FloatTensor DoubleTensor Parameter constant "
      "convert_to_tensor "
      "Variable variable array cast";
  if (!is_of_a_framework(place) || !is_one_of(name, constructors) || first_operand(place) == nullptr ||
      edits::keyword_argument(place.expression, "shape") != nullptr)
    return std::nullopt;
  const Expr* dtype = name.ends_with("Tensor") ? place.expression : later_argument(place, 0, "dtype");
  return Construction{first_operand(place), name == "Tensor" ? "float32" : dtype_named(place.at(dtype))};
}

class KindInference {
 public:
  std::optional<HostKind> of(Place place) {
    if (!place || ++steps_ > most_steps) return std::nullopt;
    const auto [known, is_new] = kinds_.try_emplace(place);
    if (is_new) known->second = infer(place);
    return known->second;
  }

 private:
  static constexpr int most_steps = 200;

  std::optional<HostKind> infer(Place place) {
    const Expr* expression = place.expression;
    if (as<syntax::IntLiteral>(expression) != nullptr || as<syntax::FloatLiteral>(expression) != nullptr ||
        is_one_of(place.qualified_name(), "numpy.pi numpy.e numpy.inf") ||
        place.qualified_name().starts_with("math."))
      return HostKind::number;
    if (as<syntax::Binary>(expression) != nullptr || as<syntax::Unary>(expression) != nullptr)
      return widest(place, edits::operands(expression));
    if (as<syntax::Call>(expression) != nullptr) return of_call(place);
    if (const auto* list = as<syntax::Display>(expression)) {
      const bool holds_numbers =
          !list->items.empty() && widest(place, edits::operands(expression)) == HostKind::number;
      return holds_numbers ? std::optional(HostKind::listed) : std::nullopt;
    }
    if (const auto* subscript = as<syntax::Subscript>(expression))
      return edits::last_name(subscript->object) == "shape" ? HostKind::number
                                                            : only_array(place.at(subscript->object));
    if (edits::last_name(expression) == "T") return only_array(place.at(edits::receiver(expression)));
    for (const Place origin : origins_of(place)) {
      if (const auto kind = of(origin)) return kind;
    }
    return only_array(unpacked_from(place));
  }

  // `points.T`, for `x` after `x, y = points.T`.
  static Place unpacked_from(Place name) {
    const auto binding = edits::sure_binding(*name.source, name.expression);
    const auto* assign =
        binding && binding->value == nullptr ? as<syntax::Assign>(binding->statement) : nullptr;
    return binding && assign != nullptr ? Place{binding->source, assign->value} : Place();
  }

  std::optional<HostKind> only_array(Place place) {
    return of(place) == HostKind::array ? std::optional(HostKind::array) : std::nullopt;
  }

  std::optional<HostKind> widest(Place place, const std::vector<const Expr*>& parts) {
    std::optional<HostKind> kind = HostKind::number;
    for (const Expr* part : parts) {
      const auto own = of(place.at(part));
      if (own == HostKind::array) return own;
      if (own != HostKind::number) kind.reset();
    }
    return kind;
  }

  std::optional<HostKind> of_call(Place call) {
    if (const auto conversion = conversion_at(call)) return conversion->kind;
    if (is_builtin_call(call, "int len")) return HostKind::number;
    if (!is_host_call(call) && !only_array(call.at(edits::receiver(call.expression)))) return std::nullopt;
    const HostFunction* function = host_function_at(call);
    const bool is_elementwise =
        is_host_call(call) && (cast_at(call) || (function != nullptr && function->takes_array(0)));
    const auto& arguments = as<syntax::Call>(call.expression)->arguments;
    const bool is_number =
        reduces_to_number(call) ||
        (is_elementwise && widest(call, {arguments.begin(), arguments.end()}) == HostKind::number);
    return is_number ? HostKind::number : HostKind::array;
  }

  std::map<Place, std::optional<HostKind>> kinds_;
  int steps_ = 0;
};

}  // namespace

const Expr* without_preparations(Place place) {
  for (;;) {
    const Expr* inner = stopped_operand(place);
    if (inner == nullptr) inner = method_receiver(place, "cpu clone");
    const auto* device = as<syntax::StringLiteral>(edits::argument(place.expression, 0, "device"));
    if (inner == nullptr && device != nullptr && device->value == "cpu") inner = method_receiver(place, "to");
    if (inner == nullptr) return place.expression;
    place = place.at(inner);
  }
}

std::optional<Conversion> conversion_at(Place place) {
  if (const auto plain = plain_conversion_at(place)) return plain;
  edits::Definition helper;
  const Place result = sole_result(place, helper);
  auto found = result ? plain_conversion_at(result) : std::nullopt;
  if (found) found->tensor = passed_for(place, helper, found->tensor);
  return found && found->tensor != nullptr ? found : std::nullopt;
}

std::optional<Construction> construction_at(Place place) {
  if (auto plain = plain_construction_at(place)) return plain;
  edits::Definition helper;
  Place result = sole_result(place, helper);
  while (result && method_receiver(result, "float to cuda") != nullptr)
    result = result.at(first_operand(result));
  auto found = result ? plain_construction_at(result) : std::nullopt;
  if (found) found->data = passed_for(place, helper, found->data);
  return found && found->data != nullptr ? found : std::nullopt;
}

bool is_host_call(Place place) {
  const std::string name = place.qualified_name();
  return as<syntax::Call>(place.expression) != nullptr &&
         is_one_of(name.substr(0, name.find('.')), "numpy math scipy sklearn");
}

const HostFunction* host_function_at(Place place) {
  if (is_host_call(place)) return host_function(place.qualified_name());
  return edits::receiver(place.expression) != nullptr ? host_function(edits::last_name(place.expression))
                                                      : nullptr;
}

bool reduces_to_number(Place place) {
  const HostFunction* function = host_function_at(place);
  if (function == nullptr || !function->reduces_to_number) return false;
  const auto axis = function->parameter_named("axis");
  return !axis || later_argument(place, *axis - 1, "axis") == nullptr;
}

std::optional<HostKind> host_kind_of(Place place) { return KindInference().of(place); }

bool is_python_list(Place place) {
  const auto is_written_out = [](Place value) {
    return as<syntax::Display>(value.expression) != nullptr ||
           as<syntax::Comprehension>(value.expression) != nullptr || is_builtin_call(value, "list tuple");
  };
  return is_written_out(place) || std::ranges::any_of(origins_of(place), is_written_out);
}

}  // namespace whygrad::analysis::cures
