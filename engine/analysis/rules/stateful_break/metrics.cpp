#include <algorithm>

#include <fmt/format.h>

#include "engine/analysis/cures/spellings.hpp"
#include "engine/analysis/rules/stateful_break/cures.hpp"

namespace whygrad::analysis::cures {
namespace {

// `keras.losses` has a class of each name, which computes the same for one batch.
constexpr std::string_view metrics_with_a_loss =
    "MeanSquaredError MeanAbsoluteError MeanAbsolutePercentageError MeanSquaredLogarithmicError "
    "BinaryCrossentropy CategoricalCrossentropy SparseCategoricalCrossentropy KLDivergence Poisson Hinge "
    "SquaredHinge CategoricalHinge";

}  // namespace

std::vector<Fix> bypass_metric(Place call) {
  const auto* node = as<syntax::Call>(call.expression);
  if (node == nullptr) return {};
  const auto binding = edits::sure_binding(*call.source, node->callee);
  const Place metric = binding ? Place{binding->source, binding->value} : call.at(node->callee);
  const auto* construction = as<syntax::Call>(metric.expression);
  if (construction == nullptr || metric.qualified_name().find(".metrics.") == std::string::npos) return {};
  const std::string_view name = edits::last_name(metric.expression);
  const char* change = "the loss is that of this batch, and no longer a mean over all so far";

  // `loss = tracker(loss)`
  const std::string result = edits::dotted_name(assigned_name(call));
  if (name == "Mean" && !result.empty() &&
      result == edits::dotted_name(edits::argument(call.expression, 0))) {
    return {changing_values("go on with the loss, and not with the metric's result", change,
                            Rewrite(*call.source).replace(call.statement(), "$0", {call.expression}))};
  }
  // A loss has no `result()` or `reset_state()`.
  const auto is_called = [](Place read) {
    const auto* outer = as<syntax::Call>(read.source->parent(read.expression));
    return outer != nullptr && outer->callee == read.expression;
  };
  if (!is_one_of(name, metrics_with_a_loss) ||
      (binding && !std::ranges::all_of(edits::reads_of(*call.source, *binding), is_called)))
    return {};
  return {changing_values(
      fmt::format("use the loss `{}` in place of the metric", name), change,
      Rewrite(*metric.source).replace(construction->callee, fmt::format("$keras.losses.{}", name)))};
}

}  // namespace whygrad::analysis::cures
