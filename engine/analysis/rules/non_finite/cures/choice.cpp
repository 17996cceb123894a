// Which kinds of cure suit an origin, the likeliest first.
#include "engine/analysis/cures/formulas/written_losses.hpp"
#include "engine/analysis/ops/losses.hpp"
#include "engine/analysis/rules/non_finite/cures.hpp"
#include "engine/analysis/rules/non_finite/cures/kinds.hpp"

namespace whygrad::analysis::cures {
namespace {

Place divisor_in(const Code& code) {
  const Place place = place_of(code);
  if (const auto* quotient = as_operator(place, syntax::BinaryOp::divide)) return place.at(quotient->right);
  if (calls(place, "div div_ divide true_divide truediv")) return op_argument(place, 1, "other y x2");
  const auto* update = as<syntax::AugmentedAssign>(code.statement);
  if (!place && update != nullptr && update->op == syntax::BinaryOp::divide) return place.at(update->value);
  return applied_to(place, "reciprocal");
}

// A divergence takes the logarithm of its target, which is given log-probabilities already.
std::vector<Fix> logged_target_fixes(const SingularOp& op) {
  if (!op.op().singular_operand || op.node().inputs.size() <= labels_operand) return {};
  ValueId target = op.node().inputs[labels_operand].from;
  while (op.index.op(target).has(Property::moves) && !op.trace().producer(target).inputs.empty())
    target = op.trace().producer(target).inputs[0].from;
  const WrittenLoss loss = loss_at(op.site, op.id);
  if (!op.index.op(target).is(Operation::log_softmax) || loss.choices.size() != 1) return {};
  const Place choice = loss.choices.front();
  return {changing_values("set `log_target=True`",
                          "the loss takes its target for log-probabilities, as they are",
                          Rewrite(*choice.source).set_keyword(choice.expression, "log_target", "True"))};
}

std::vector<Fix> fixes_at_origin(const SingularOp& op, const Origin& origin) {
  if (op.code.source == nullptr || op.node().outputs.empty()) return {};
  if (origin.kind == Origin::Kind::planted) return planted_value_fixes(op, origin);
  if (empty_input(op.index, op.node()) != ValueId::none) return empty_mean_fixes(op);
  if (op.op().is(Operation::loss)) return logged_target_fixes(op);
  // This one changes no value, so nothing else is needed beside it.
  std::vector<Fix> fixes = double_where_fixes(op, origin);
  if (!fixes.empty() && !fixes.front().edits.empty()) return fixes;
  fixes = stable_form_fixes(op);
  for (Fix& fix : guard_fixes(op)) fixes.push_back(std::move(fix));
  return fixes;
}

}  // namespace

const FormulaCode& SingularOp::library() const {
  return place() ? formula_code_at(site, place()) : formula_code(trace(), *code.source, code.statement);
}

Place SingularOp::operand() const {
  switch (op().operation) {
    case Operation::root:
      // In place, only on a temporary: a guarded copy of a name would no longer change that name's tensor.
      if (const Place input = applied_to(place(), "sqrt_ rsqrt_");
          as<syntax::Call>(input.expression) != nullptr)
        return input;
      return applied_to(place(), "sqrt rsqrt");
    case Operation::power:
      if (const auto* power = as_operator(place(), syntax::BinaryOp::power)) return place().at(power->left);
      return applied_to(place(), "pow power");
    case Operation::log:
      return logarithm_of(place());
    case Operation::log1p:
      return applied_to(place(), "log1p");
    case Operation::xlogy:
      return calls(place(), "xlogy") ? op_argument(place(), 1, "other y") : Place();
    case Operation::arc:
      return applied_to(place(), "asin acos atanh arcsin arccos arctanh erfinv");
    case Operation::logit:
      return applied_to(place(), "logit");
    case Operation::exp:
      return applied_to(place(), "exp");
    case Operation::divide:
    case Operation::reciprocal:
      return divisor_in(code);
    default:
      return op().has(Property::overflows) ? applied_to(place(), "expm1 sinh cosh") : Place();
  }
}

std::vector<Fix> avoid_non_finite(const CureSite& site, const TraceIndex& index, const Origin& origin) {
  return fixes_at_origin({index, site, origin.node, site.code(origin.node)}, origin);
}

std::vector<Fix> guard_suspect(const CureSite& site, const TraceIndex& index, NodeId op) {
  const SingularOp suspect{index, site, op, site.code(op), false};
  const bool divides = suspect.code.source != nullptr && suspect.op().is(Operation::divide);
  return divides ? guard_fixes(suspect) : std::vector<Fix>();
}

}  // namespace whygrad::analysis::cures
