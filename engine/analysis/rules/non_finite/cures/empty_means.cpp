// A mean over no elements becomes a sum over a count of at least 1.
#include "engine/analysis/cures/formulas/written_losses.hpp"
#include "engine/analysis/ops/losses.hpp"
#include "engine/analysis/rules/non_finite/cures/kinds.hpp"

namespace whygrad::analysis::cures {
namespace {

Rewrite guarded_mean(const SingularOp& op) {
  const Place mean = op.place();
  Rewrite rewrite(*mean.source);
  const Place terms = applied_to(mean, "mean reduce_mean");
  if (!terms || op_axis(mean) || !as<syntax::Call>(mean.expression)->keywords.empty()) return rewrite;
  if (edits::dotted_name(terms.expression).empty())
    rewrite.extract(terms.expression, unused_name(*mean.source, {"terms", "selected"}));
  // A sign goes with the sum, and needs no brackets.
  const bool is_negated = negated_in(mean.parent()) == mean;
  return rewrite.replace(is_negated ? mean.parent().expression : mean.expression,
                         (is_negated ? "-" : "") + std::string(op.library().mean_or_zero),
                         {terms.expression});
}

// Only a loss function with no settings, since weights and ignored labels change what it divides by.
Rewrite guarded_loss(const SingularOp& op) {
  const Trace& trace = op.trace();
  const WrittenLoss loss = loss_at(op.site, op.id);
  Rewrite rewrite(*op.code.source);
  const auto* call = as<syntax::Call>(loss.call.expression);
  const LossInfo* info = loss_info(trace.run.dialect, trace.text(op.node().op));
  if (call == nullptr || info == nullptr || loss.choices.front() != loss.call || !may_repeat(loss.labels) ||
      call->arguments.size() + call->keywords.size() != 2 || op.node().inputs.size() != 2)
    return rewrite;
  const bool has_soft_labels = info->classes != ClassAxis::none &&
                               trace.values[op.node().inputs[labels_operand].from].domain == Domain::floating;
  const std::string name = op_called(loss.call);
  if (has_soft_labels && name != "cross_entropy") return rewrite;
  return rewrite.replace(
      loss.call.expression,
      fmt::format("$0($1, $2, reduction=\"sum\") / max({}, 1)", has_soft_labels ? "len($2)" : "$2.numel()"),
      {call->callee, loss.prediction.expression, loss.labels.expression});
}

}  // namespace

std::vector<Fix> empty_mean_fixes(const SingularOp& op) {
  if (!op.place()) return {};
  return {changing_values("divide the sum by a count of at least 1", "the mean of no elements is 0",
                          op.op().is(Operation::loss) ? guarded_loss(op) : guarded_mean(op))};
}

}  // namespace whygrad::analysis::cures
