#include "engine/analysis/cures/formulas/written_ops.hpp"

#include <algorithm>

namespace whygrad::analysis::cures {
namespace {

bool is_constant(Place place) {
  const Expr* expression = place.expression;
  return number_in(place) || as<syntax::StringLiteral>(expression) != nullptr ||
         as<syntax::BoolLiteral>(expression) != nullptr || as<syntax::NoneLiteral>(expression) != nullptr;
}

// The call is this one op, so that its tensors come in the order of the node's inputs.
bool is_written_alone(const TraceIndex& index, const Node& node, Place op) {
  const auto* call = as<syntax::Call>(op.expression);
  if (call == nullptr) return true;
  const auto is_named_tensor = [&](const syntax::KeywordArgument& one) {
    return !is_constant(op.at(one.value));
  };
  const auto is_computed_inside = [&](const Edge& edge) {
    const Node& maker = index.trace.producer(edge.from);
    return maker.frame == node.frame && !maker.inputs.empty() && !index.op(maker).only_routes();
  };
  return std::ranges::none_of(call->keywords, is_named_tensor) &&
         std::ranges::none_of(node.inputs, is_computed_inside);
}

Place operand_by_position(const TraceIndex& index, const Node& node, Place op, ValueId value) {
  std::vector<std::size_t> positions;
  for (std::size_t at = 0; at < node.inputs.size(); ++at) {
    ValueId input = node.inputs[at].from;
    const Node& maker = index.trace.producer(input);
    if (input != value && index.op(maker).is(Operation::broadcast) && !maker.inputs.empty())
      input = maker.inputs[0].from;
    if (as_it_was_passed(index, node, input) == as_it_was_passed(index, node, value)) positions.push_back(at);
  }
  if (positions.size() != 1 || !is_written_alone(index, node, op)) return {};
  // Only some frameworks make a tensor of a Python number.
  std::vector<Place> written = tensor_operands(op);
  if (written.size() != node.inputs.size()) {
    const std::vector<const Expr*> all = edits::operands(op.expression);
    const bool skips_callee = as<syntax::Call>(op.expression) != nullptr;
    if (calls_method(op)) return {};
    written.clear();
    for (std::size_t at = skips_callee ? 1 : 0; at < all.size(); ++at) written.push_back(op.at(all[at]));
  }
  return written.size() == node.inputs.size() ? written[positions.front()] : Place();
}

}  // namespace

bool calls_method(Place call) {
  const auto* node = as<syntax::Call>(call.expression);
  const Expr* object = edits::receiver(call.expression);
  return node != nullptr && object != nullptr && call.qualified_name().empty() &&
         edits::dotted_name(object) != "self" && !edits::sure_binding(*call.source, node->callee);
}

std::string op_called(Place call) {
  if (as<syntax::Call>(call.expression) == nullptr) return {};
  if (calls_method(call)) return std::string(edits::last_name(call.expression));
  const std::string name = call.qualified_name();
  return is_of_a_framework(call) ? name.substr(name.rfind('.') + 1) : std::string();
}

Place op_argument(Place call, std::size_t position, std::string_view keywords) {
  if (as<syntax::Call>(call.expression) == nullptr) return {};
  if (const Expr* named = passed_as(call.expression, keywords)) return call.at(named);
  return call.at(position == 0 ? first_operand(call) : later_argument(call, position - 1, {}));
}

Place op_input(Place call) {
  return op_argument(call, 0, "input inputs input_tensor tensor x x1 t logits features params");
}

Place op_axis(Place call) { return op_argument(call, 1, "axis dim"); }

bool may_repeat(Place place) {
  constexpr std::string_view pure_ops =
      "abs greater greater_equal less less_equal equal not_equal gt ge lt le eq ne logical_and logical_or "
      "logical_not isnan isinf isfinite is_nan is_inf is_finite bool float cast squeeze unsqueeze "
      "expand_dims "
      "boolean_mask";
  return place && std::ranges::all_of(edits::expressions_in(place.expression), [&](const Expr* part) {
           const bool has_effect = as<syntax::Walrus>(part) != nullptr ||
                                   as<syntax::Yield>(part) != nullptr || as<syntax::Await>(part) != nullptr;
           return !has_effect && (as<syntax::Call>(part) == nullptr || calls(place.at(part), pure_ops));
         });
}

std::vector<Place> twins_of(Place argument) {
  const Place call = argument.parent();
  if (as<syntax::Call>(call.expression) == nullptr) return {};
  // A validation loss is often summed.
  const auto compared_parts = [](const Expr* one) {
    std::vector<const Expr*> parts = edits::operands(one);
    if (const auto* reduction = edits::keyword_argument(one, "reduction"))
      std::erase(parts, reduction->value);
    return parts;
  };
  const std::vector<const Expr*> own = compared_parts(call.expression);
  if (!contains(own, argument.expression)) return {};
  // `model(images)` and `model(val_images)` give the like. A parameter or a loop's variable has only its
  // name.
  const auto are_alike = [&](const Expr* one, const Expr* other) {
    const Place first = resolved(call.at(one));
    const Place second = resolved(call.at(other));
    const auto model_in = [](Place value) {
      const auto* node = as<syntax::Call>(value.expression);
      return node != nullptr && op_called(value).empty() && node->arguments.size() == 1
                 ? edits::dotted_name(node->callee)
                 : std::string();
    };
    return same_text(first, second) || (!model_in(first).empty() && model_in(first) == model_in(second));
  };
  const auto is_twin = [&](const Expr* other) {
    return other != call.expression && as<syntax::Call>(other) != nullptr &&
           std::ranges::equal(own, compared_parts(other), are_alike);
  };
  const auto position = std::ranges::find(own, argument.expression) - own.begin();
  std::vector<Place> twins;
  for (const Expr* other : find_expressions(top_level(*call.source), is_twin))
    twins.push_back(call.at(compared_parts(other)[position]));
  return twins;
}

std::vector<Place> tensor_operands(Place op) {
  std::vector<Place> found;
  for (const Expr* operand : edits::operands(op.expression)) found.push_back(op.at(operand));
  if (as<syntax::Call>(op.expression) != nullptr) {
    found.front() = calls_method(op) ? op.at(edits::receiver(op.expression)) : Place();
  }
  std::erase_if(found, [](Place one) { return !one || is_constant(one); });
  return found;
}

ValueId as_it_was_passed(const TraceIndex& index, const Node& node, ValueId value) {
  const Trace& trace = index.trace;
  while (!is_variable(trace, value) && trace.producer(value).frame == node.frame &&
         !trace.producer(value).inputs.empty())
    value = trace.producer(value).inputs[0].from;
  return value;
}

bool computes(const CureSite& site, Place operand, ValueId value) {
  return std::ranges::any_of(code_stack(site, site.trace.producer(value).frame),
                             [&](const Code& code) { return code.expression == operand.expression; });
}

Place operand_holding(const CureSite& site, const TraceIndex& index, NodeId id, Place op, ValueId value) {
  const Trace& trace = index.trace;
  const Node& node = trace.nodes[id];
  const std::vector<Place> operands = tensor_operands(op);
  const ValueId passed = as_it_was_passed(index, node, value);
  for (const Place operand : operands) {
    if (computes(site, operand, passed)) return operand;
  }
  if (const Place operand = operand_by_position(index, node, op, value)) return operand;
  const std::string& name = trace.text(trace.values[passed].name);
  for (const Place operand : operands) {
    if (operand.text() == name) return operand;
  }
  return operands.size() == 1 ? operands.front() : Place();
}

}  // namespace whygrad::analysis::cures
