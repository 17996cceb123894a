// The program masks the bad elements out, but only after an op has met them. A gradient of 0 goes back into
// that op, and 0 times NaN is NaN.
#include <algorithm>

#include "engine/analysis/rules/non_finite/cures/kinds.hpp"

namespace whygrad::analysis::cures {
namespace {

constexpr std::size_t most_ops_before_mask = 64;

bool is_boolean(const Trace& trace, ValueId value) { return trace.values[value].domain == Domain::boolean; }

struct Branch {
  NodeId select = NodeId::none;
  ValueId value = ValueId::none;
};

// The mask, if the node's code is `x[mask]` or the like, and the mask has an element for each of the op's.
Place selecting_mask(const SingularOp& op, NodeId id) {
  const Trace& trace = op.trace();
  const Place select = place_of(op.site.code(id));
  const auto* subscript = as<syntax::Subscript>(select.expression);
  if (subscript == nullptr && !calls(select, "boolean_mask masked_select")) return {};
  const auto is_mask = [&](const Edge& edge) {
    return is_boolean(trace, edge.from) &&
           trace.values[edge.from].shape == trace.values[op.node().outputs[0]].shape;
  };
  for (std::size_t at = row(id); at < trace.nodes.size(); ++at) {
    const Node& part = trace.nodes[static_cast<NodeId>(at)];
    if (part.frame != trace.nodes[id].frame) break;
    if (std::ranges::any_of(part.inputs, is_mask))
      return subscript != nullptr ? select.at(subscript->index) : op_argument(select, 1, "mask");
  }
  return {};
}

// The `where` or the selection through which alone the op's result is used, and the branch that it becomes.
Branch branch_made_by(const SingularOp& op) {
  const Trace& trace = op.trace();
  Branch branch;
  std::vector<ValueId> values{op.node().outputs[0]};
  for (std::size_t next = 0; next < values.size(); ++next) {
    if (next == most_ops_before_mask || is_boolean(trace, values[next])) return {};
    for (const Use& use : op.index.uses(values[next])) {
      const Node& user = trace.nodes[use.node];
      if (op.index.edge(use).flow == Flow::shape_only || run_by_a_backward_pass(trace, user)) continue;
      const bool selects = op.index.op(user).is(Operation::where) || selecting_mask(op, use.node);
      if (user.outputs.empty() || (!selects && !op.index.op(user).has(Property::elementwise))) return {};
      if (!selects) {
        if (!contains(values, user.outputs[0])) values.push_back(user.outputs[0]);
      } else if (branch.select == NodeId::none) {
        branch = {use.node, values[next]};
      } else {
        return {};
      }
    }
  }
  return branch;
}

struct Condition {
  Place test;
  bool takes_branch = true;  // where it holds
};

Condition condition_of(const SingularOp& op, const Branch& branch) {
  const Place select = place_of(op.site.code(branch.select));
  if (!select || select.source != op.code.source) return {};
  if (const Place mask = selecting_mask(op, branch.select)) return {mask};
  const Place taken = operand_holding(op.site, op.index, branch.select, select, branch.value);
  if (!taken) return {};
  if (taken == applied_to(select, "masked_fill")) return {op_argument(select, 1, "mask"), false};
  if (!calls(select, "where")) return {};
  const bool is_method = calls_method(select);
  return {op_argument(select, is_method ? 1 : 0, "condition"),
          taken == op_argument(select, is_method ? 0 : 1, "x x1 input")};
}

// Makes the condition mean in the op's statement what it means in its own.
bool bring_to(Rewrite& rewrite, const Stmt* statement, Place test) {
  const edits::Source& source = *test.source;
  const Stmt* own = test.statement();
  if (!may_repeat(test)) return false;
  if (own == statement) return true;
  if (source.scope_of(own) != source.scope_of(statement) || own->extent < statement->extent) return false;
  for (const Expr* part : edits::expressions_in(test.expression)) {
    const std::string name = edits::dotted_name(part);
    if (name.empty() || edits::bindings_of(source, part) == edits::bindings_before(source, statement, name))
      continue;
    const std::optional<edits::Binding> late = edits::sure_binding(source, part);
    if (part != test.expression || !late || late->source != &source ||
        !edits::can_move_before(source, statement, late->statement, late->statement))
      return false;
    rewrite.move_before(statement, late->statement, late->statement);
    return true;
  }
  return stays_the_same(test, statement, own);
}

// A number well inside the op's domain.
std::string_view harmless_input(const SingularOp& op) {
  if (op.op().is(Operation::logit)) return "0.5";
  if (op.op().is(Operation::arc, Operation::log1p) || op.op().has(Property::overflows)) return "0.0";
  const ValueId input = singular_input(op.index, op.node());
  return input != ValueId::none && op.trace().values[input].domain == Domain::integer ? "1" : "1.0";
}

// Whether an op's other input is a mask that the program made without the spoilt result. A product hides a
// NaN from nobody, so there the mask must come from a test for it.
bool is_masked_by(const SingularOp& op, const Node& user, ValueId mask) {
  const Trace& trace = op.trace();
  const std::vector<ValueId> origins = ancestors(trace, {mask}, [&](const Node& node, const Edge&, ValueId) {
    return !op.index.op(node).has(Property::contracts) || trace.values[node.outputs[0]].producer > op.id;
  });
  if (contains(origins, op.node().outputs[0])) return false;
  const bool is_product = op.index.op(user).is(Operation::multiply);
  if (!is_product && trace.values[user.outputs[0]].stats.nans > 0) return false;
  return std::ranges::any_of(origins, [&](ValueId value) {
    const auto holds_nan = [&](const Edge& edge) { return trace.values[edge.from].stats.nans > 0; };
    return is_boolean(trace, value) &&
           (!is_product || std::ranges::any_of(trace.producer(value).inputs, holds_nan));
  });
}

// The op that masks this one's result; or null.
const Node* mask_after(const SingularOp& op) {
  const Trace& trace = op.trace();
  std::vector<ValueId> values{op.node().outputs[0]};
  for (std::size_t next = 0; next < std::min(values.size(), most_ops_before_mask); ++next) {
    for (const Use& use : op.index.uses(values[next])) {
      const Node& user = trace.nodes[use.node];
      if (op.index.edge(use).flow != Flow::differentiable || user.outputs.empty()) continue;
      const auto masks = [&](const Edge& edge) {
        return edge.from != values[next] && is_masked_by(op, user, edge.from);
      };
      if (op.index.op(user).is(Operation::where, Operation::gather, Operation::slice, Operation::multiply) &&
          std::ranges::any_of(user.inputs, masks))
        return &user;
      if (!contains(values, user.outputs[0])) values.push_back(user.outputs[0]);
    }
  }
  return nullptr;
}

std::vector<Fix> missing_data_fixes(const SingularOp& op) {
  const Trace& trace = op.trace();
  const auto* input = std::ranges::find_if(
      op.node().inputs, [&](const Edge& edge) { return trace.values[edge.from].stats.nans > 0; });
  const Node* mask = mask_after(op);
  if (input == op.node().inputs.end() || is_variable(trace, input->from) || mask == nullptr) return {};
  const Place data = operand_holding(op.site, op.index, op.id, op.place(), input->from);
  const std::string_view pattern = op.library().without_nan;
  if (!data || (pattern.find("$0") != pattern.rfind("$0") && !may_repeat(data))) return {};
  Rewrite rewrite(*data.source);
  rewrite.replace(data.expression, pattern, {data.expression});
  const std::string title = "replace the NaN before the op that the mask follows";
  if (!op.index.op(*mask).is(Operation::multiply)) return {restoring(title, rewrite)};
  return {changing_values(title, "the elements that are masked out add 0 to the loss, and no longer NaN",
                          rewrite)};
}

// `-np.inf`, `float("-inf")` or `-float("inf")`.
bool is_minus_infinity(Place place) {
  const bool is_negated = static_cast<bool>(negated_in(place));
  if (is_negated) place = negated_in(place);
  const auto* text = as<syntax::StringLiteral>(edits::argument(place.expression, 0));
  if (text != nullptr && edits::last_name(place.expression) == "float")
    return is_one_of(text->value, is_negated ? "inf Inf infinity" : "-inf -Inf -infinity");
  return is_negated && is_one_of(place.qualified_name(), "math.inf numpy.inf torch.inf");
}

// A softmax of nothing but minus infinity is 0 / 0, and its logarithm times a probability of 0 is NaN too.
std::vector<Fix> infinite_mask_fixes(const SingularOp& op, const Origin& origin) {
  if (!op.op().is(Operation::softmax, Operation::log_softmax, Operation::logsumexp, Operation::multiply))
    return {};
  const Value& data = op.trace().values[origin.data];
  const Place maker = place_of(op.site.code(data.producer));
  if (!maker) return {};
  for (const Expr* argument : edits::operands(maker.expression)) {
    const Place fill = resolved(maker.at(argument));
    if (!is_minus_infinity(fill)) continue;
    const std::string_view number = op.trace().text(data.dtype) == "float16" ? "-1e4" : "-1e9";
    return {changing_values(fmt::format("mask with `{}` in place of minus infinity", number),
                            "a row that is masked throughout gets equal weights",
                            Rewrite(*maker.source).replace(argument, number))};
  }
  return {};
}

}  // namespace

std::vector<Fix> double_where_fixes(const SingularOp& op, const Origin& origin) {
  const Place operand = op.operand();
  const Gradient* incoming = origin.step != nullptr ? main_incoming(*origin.step) : nullptr;
  const Branch branch =
      operand && incoming != nullptr && incoming->stats.zeros > 0 ? branch_made_by(op) : Branch();
  if (branch.select == NodeId::none) return {};
  // The mask must hide every bad element. A selection may begin with a reshape, which still holds them.
  const Node& select = op.trace().nodes[branch.select];
  if (!op.index.op(select).has(Property::moves) && op.trace().values[select.outputs[0]].stats.non_finite())
    return {};
  const Condition condition = condition_of(op, branch);
  Rewrite rewrite(*operand.source);
  if (!condition.test || !bring_to(rewrite, operand.statement(), condition.test)) return {};
  const std::string pattern = filled(condition.takes_branch ? "{}($1, $0, {})" : "{}($1, {}, $0)",
                                     op.library().where, harmless_input(op));
  return {restoring(
      "keep the branch that is not taken finite, with a second `where`",
      rewrite.replace(operand.expression, pattern, {operand.expression, condition.test.expression}))};
}

std::vector<Fix> planted_value_fixes(const SingularOp& op, const Origin& origin) {
  return op.trace().values[origin.data].stats.nans > 0 ? missing_data_fixes(op)
                                                       : infinite_mask_fixes(op, origin);
}

}  // namespace whygrad::analysis::cures
