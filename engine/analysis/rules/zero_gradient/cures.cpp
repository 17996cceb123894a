#include "engine/analysis/rules/zero_gradient/cures.hpp"

#include <algorithm>

#include "engine/analysis/cures/formulas/activations.hpp"
#include "engine/analysis/cures/formulas/written_losses.hpp"

namespace whygrad::analysis::cures {
namespace {

// The product in which a softmax's result weighs a larger tensor, as attention does; or null.
const Node* weighted_by(const TraceIndex& index, ValueId weights) {
  const Trace& trace = index.trace;
  constexpr std::size_t most_moves = 16;
  std::vector<ValueId> values{weights};
  for (std::size_t next = 0; next < std::min(values.size(), most_moves); ++next) {
    for (const Use& use : index.uses(values[next])) {
      const Node& user = trace.nodes[use.node];
      const OpInfo& op = index.op(user);
      if (user.outputs.empty() || run_by_a_backward_pass(trace, user)) continue;
      const auto is_larger = [&](const Edge& edge) {
        return trace.values[edge.from].stats.size > trace.values[weights].stats.size;
      };
      if (op.has(Property::multilinear) && std::ranges::any_of(user.inputs, is_larger)) return &user;
      if (op.only_routes()) values.push_back(user.outputs[0]);
    }
  }
  return nullptr;
}

bool is_summed_over(const TraceIndex& index, const Node& product, std::int64_t extent) {
  const Trace& trace = index.trace;
  const auto count = [&](ValueId value) {
    const Shape& shape = trace.values[value].shape;
    return std::ranges::count(shape, extent);
  };
  const auto loses_it = [&](const Node& node) {
    const auto has_more = [&](const Edge& edge) { return count(edge.from) > count(node.outputs[0]); };
    return !node.outputs.empty() && !trace.values[node.outputs[0]].shape.empty() &&
           std::ranges::any_of(node.inputs, has_more);
  };
  if (index.op(product).has(Property::contracts)) return loses_it(product);
  return std::ranges::any_of(index.uses(product.outputs[0]), [&](const Use& use) {
    return index.op(use.node).is(Operation::sum) && loses_it(trace.nodes[use.node]);
  });
}

// The axis that has the alternatives, if only one can be meant.
std::optional<std::int64_t> axis_of_alternatives(const TraceIndex& index, ValueId softmax,
                                                 const Node* product) {
  const Shape& shape = index.trace.values[softmax].shape;
  if (product == nullptr)
    return shape.size() == 2 && shape[1] > 1 ? std::optional<std::int64_t>(-1) : std::nullopt;
  std::vector<std::int64_t> axes;
  for (std::int64_t axis = shape.size() > 2 ? 1 : 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis] > 1 && is_summed_over(index, *product, shape[axis])) axes.push_back(axis);
  }
  return axes.size() == 1 ? std::optional(axes.front()) : std::nullopt;
}

}  // namespace

std::vector<Fix> mend_softmax_over_one(const CureSite& site, const TraceIndex& index, NodeId id) {
  const std::optional<Activation> softmax = activation_at(site, index, id);
  if (!softmax) return {};
  const ValueId result = index.trace.nodes[id].outputs[0];
  const Node* product = weighted_by(index, result);
  if (const std::optional<std::int64_t> axis = axis_of_alternatives(index, result, product)) {
    return {changing_values(fmt::format("take the softmax over axis {}", *axis),
                            "the weights sum to 1 along that axis, and are no longer all 1",
                            with_axis(site, *softmax, *axis))};
  }
  if (product != nullptr || !index.op(id).is(Operation::softmax)) return {};
  return {changing_values("use `sigmoid` in place of the softmax",
                          "the one unit gives a probability, and no longer always 1",
                          with_activation(site, *softmax, Squashing::sigmoid))};
}

}  // namespace whygrad::analysis::cures
