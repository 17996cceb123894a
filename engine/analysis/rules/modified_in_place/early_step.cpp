// An update of the weights stands between a forward pass and its backward pass.
#include <algorithm>

#include "engine/analysis/cures/tapes/recomputing.hpp"
#include "engine/analysis/cures/tapes/shared_graph.hpp"
#include "engine/analysis/rules/modified_in_place/cures.hpp"

namespace whygrad::analysis::cures {
namespace {

// With one optimizer, its step can wait for both gradients.
Fix step_later(const CureSite& site, const Siblings& order) {
  const edits::Source& source = *order.source;
  const Expr* step = bare_call(order.one);
  if (!is_call_of(step, "step") || site.trace.optimizer_setups.size() != 1) return {};
  const auto is_of_optimizer = [&](const Stmt* statement, std::string_view method) {
    return is_call_of(bare_call(statement), method) &&
           edits::dotted_name(edits::receiver(bare_call(statement))) ==
               edits::dotted_name(edits::receiver(step));
  };
  const Statements after = statements_after(source, order.other);
  const Statements before = statements_before(source, order.one);
  const bool steps_again =
      std::ranges::any_of(after, [&](const Stmt* statement) { return is_of_optimizer(statement, "step"); });
  const bool clears_before = std::ranges::any_of(
      before, [&](const Stmt* statement) { return is_of_optimizer(statement, "zero_grad"); });
  const bool clears_after = std::ranges::any_of(
      after, [&](const Stmt* statement) { return is_of_optimizer(statement, "zero_grad"); });

  Rewrite rewrite(source);
  steps_again ? rewrite.remove(order.one) : rewrite.move_after(order.other, order.one, order.one);
  // A clearing between them would now lose the first gradient.
  for (const Stmt* statement : statements_after(source, order.one)) {
    if (!precedes(statement, order.other) || !is_of_optimizer(statement, "zero_grad")) continue;
    clears_before || clears_after || steps_again ? rewrite.remove(statement)
                                                 : rewrite.move_after(order.other, statement, statement);
  }
  return changing_updates("step after the last `backward()`",
                          "one step takes all the gradients of this forward pass", rewrite);
}

// What reads the stepped weights runs after the step, a second time if the first pass needs it too.
Fix forward_again(const CureSite& site, const AnalysisContext& context, QueryId id,
                  const Overwrite& overwrite, const Siblings& order) {
  const Trace& trace = site.trace;
  const edits::Source& source = *order.source;
  const SharedGraph graph = shared_graph(context, id, [&](NodeId node) { return node < overwrite.node; });
  std::vector<NodeId> outdated;
  IdSet<ValueId> is_outdated;
  bool still_shares = false;
  for (const NodeId node : graph.old_nodes) {
    const auto was_overwritten = [&](const Edge& edge) {
      const ValueId next =
          is_variable(trace, edge.from) ? context.index.next_version(edge.from) : ValueId::none;
      return is_outdated.contains(edge.from) ||
             (next != ValueId::none && trace.values[next].producer < trace.queries[id].moment);
    };
    if (std::ranges::none_of(trace.nodes[node].inputs, was_overwritten)) continue;
    outdated.push_back(node);
    for (const ValueId output : trace.nodes[node].outputs) is_outdated.insert(output);
  }
  const Statements all = statements_before(source, order.one);
  const Statements again = running_among(site, source, all, frames_of(trace, outdated));
  if (again.empty() || !immovable_among(site, source, again, trace.queries[id].tape).empty() ||
      !can_repeat(source, again))
    return {};

  const FrameId use =
      graph.joints.empty() ? trace.queries[id].frame : trace.nodes[graph.joints.front().node].frame;
  const Statements users = running_among(site, source, statements_after(source, order.one), {use});
  if (users.empty()) return {};
  const Stmt* anchor = users.front();
  Rewrite rewrite(source);
  // From the last, since a statement stays if one that stays reads it.
  Statements staying(std::ranges::find(all, again.front()), all.end());
  std::ranges::copy_if(statements_after(source, order.one), std::back_inserter(staying),
                       [&](const Stmt* statement) { return precedes(statement, anchor); });
  for (auto at = again.rbegin(); at != again.rend(); ++at) {
    const Statements later(std::ranges::find(staying, *at) + 1, staying.end());
    if (overlap(uses_of(source, later).reads, uses_of(source, *at).binds)) continue;
    std::erase(staying, *at);
    rewrite.remove(*at);
  }
  for (const Stmt* statement : again) rewrite.copy_before(anchor, statement);

  QueryId first = QueryId::none;
  for (const NodeId node : graph.old_nodes) {
    const QueryId earlier = context.index.first_differentiated_in(node);
    if (earlier >= id) continue;
    first = earlier;
    still_shares |= running_among(site, source, again, {trace.nodes[node].frame}).empty();
  }
  const std::string results = results_of(source, again);
  Fix fix =
      changing_values(fmt::format("compute {} after the step", results),
                      fmt::format("the second loss takes {} from the updated weights", results), rewrite);
  if (first != QueryId::none && !still_shares) stop_retaining(fix, site.code(trace.queries[first].frame));
  return fix;
}

}  // namespace

std::vector<Fix> reorder_step(const CureSite& site, const AnalysisContext& context, QueryId id,
                              const Overwrite& overwrite) {
  const Trace& trace = site.trace;
  const Query& query = trace.queries[id];
  const QueryId first = context.index.first_differentiated_in(overwrite.saver);
  // `retain_graph=True` let the last step's graph live on, which only put the error off.
  if (first < id && trace.queries[first].frame == query.frame) {
    const auto is_old = [&](NodeId node) { return node < trace.queries[first].moment; };
    std::vector<Fix> fixes = part_from_last_step(site, context, id, shared_graph(context, id, is_old));
    const auto is_elsewhere = [&](const Query& other) { return other.frame != query.frame; };
    for (Fix& fix : fixes) {
      if (std::ranges::none_of(trace.queries, is_elsewhere)) stop_retaining(fix, site.code(query.frame));
    }
    return fixes;
  }
  const Siblings order = running_siblings(site, trace.nodes[overwrite.node].frame, query.frame);
  if (order.source == nullptr || !precedes(order.one, order.other)) return {};
  return {step_later(site, order), forward_again(site, context, id, overwrite, order)};
}

}  // namespace whygrad::analysis::cures
