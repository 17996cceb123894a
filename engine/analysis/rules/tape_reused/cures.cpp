#include "engine/analysis/rules/tape_reused/cures.hpp"

#include <algorithm>

#include "engine/analysis/cures/tapes/recomputing.hpp"
#include "engine/analysis/cures/tapes/shared_graph.hpp"
#include "engine/analysis/cures/tapes/tape_block.hpp"

namespace whygrad::analysis::cures {
namespace {

// One line asks again after the weights have changed, so the old graph would give the old gradient.
bool is_next_step(const AnalysisContext& context, const Query& first, const Query& second) {
  const Trace& trace = context.trace;
  if (first.frame != second.frame) return false;
  const auto is_between = [&](Moment moment) { return moment >= first.moment && moment <= second.moment; };
  const auto was_written = [&](const Source& source) {
    const ValueId next =
        is_variable(trace, source.value) ? context.index.next_write(source.value) : ValueId::none;
    return next != ValueId::none && is_between(trace.values[next].producer);
  };
  return std::ranges::any_of(first.sources, was_written) ||
         std::ranges::any_of(trace.optimizer_steps,
                             [&](const OptimizerStep& step) { return is_between(step.moment); });
}

bool asks_the_same(const Trace& trace, const Query& first, const Query& second) {
  const auto variable = [&](const Source& source) { return trace.values[source.value].variable; };
  return first.targets == second.targets &&
         std::ranges::equal(first.sources, second.sources, {}, variable, variable);
}

// The first pass trains another network, as a discriminator's does, and need not reach the shared part.
Fix detach_in_first_pass(const CureSite& site, const AnalysisContext& context, QueryId first,
                         QueryId second) {
  const Trace& trace = site.trace;
  const SharedGraph shared = shared_graph(
      context, second, [&](NodeId node) { return context.index.first_differentiated_in(node) < second; });
  const auto holds_shared = [&](const HeldVariable& held) {
    return contains(shared.variables, held.variable);
  };
  bool steps_others = false;
  for (const OptimizerStep& step : trace.optimizer_steps) {
    if (step.moment < trace.queries[first].moment || step.moment > trace.queries[second].moment) continue;
    if (std::ranges::any_of(step.variables, holds_shared)) return {};
    steps_others = true;
  }
  const SharedGraph own = shared_graph(
      context, first, [&](NodeId node) { return std::ranges::binary_search(shared.old_nodes, node); });
  const Code query = site.code(trace.queries[first].frame);
  if (!steps_others || own.joints.empty() || query.source == nullptr) return {};

  Rewrite rewrite(*query.source);
  std::vector<const Expr*> detached;
  std::vector<std::string> names;
  for (const Hop& joint : own.joints) {
    const Code user = code_beside(site, trace.nodes[joint.node].frame, query);
    std::vector<const Expr*> spellings = edits::expressions_in(user.expression);
    std::erase_if(spellings, [&](const Expr* each) {
      return !is_bound_to(trace, joint.from, edits::dotted_name(each));
    });
    if (spellings.empty()) return {};
    for (const Expr* spelling : spellings) {
      if (contains(detached, spelling)) continue;
      detached.push_back(spelling);
      if (!contains(names, edits::dotted_name(spelling))) names.push_back(edits::dotted_name(spelling));
      rewrite.replace(spelling, "$0.detach()", {spelling});
    }
  }
  return changing_updates(
      fmt::format("detach {} in the first pass", listing(names)),
      "the first pass gives no gradient to the weights behind it, which its optimizer does not hold",
      rewrite);
}

// The tape is around the whole training loop. Made persistent, it would keep the ops of every step.
Fix open_tape_in_loop(const CureSite& site, const TapeBlock& tape, const Query& query) {
  const edits::Source& source = *tape.source;
  const Stmt* asking = code_beside(site, query.frame, tape.code()).statement;
  const Stmt* loop = tape.body.front();
  if (asking == nullptr || tape.body.size() != 1 || !is_loop(loop) || source.parent(asking) != loop ||
      source.parent(loop) != tape.statement || statements_before(source, asking).empty())
    return {};
  // The two headers change places, and the step's end leaves the inner block.
  return restoring("open a new tape in each step",
                   Rewrite(source)
                       .replace_text(tape.statement->span, source.text().at(loop->span))
                       .replace_text(loop->span, source.text().at(tape.statement->span))
                       .move_after(loop, asking, source.block_of(asking).back()));
}

Fix retain_graph(const CureSite& site, const Query& first) {
  const Code code = site.code(first.frame);
  if (!is_call_of(code.expression, "backward grad manual_backward")) return {};
  return restoring("pass `retain_graph=True` to the first call",
                   Rewrite(*code.source).set_keyword(code.expression, "retain_graph", "True"));
}

}  // namespace

std::vector<Fix> reuse_tape(const CureSite& site, const AnalysisContext& context, QueryId first,
                            QueryId second) {
  const Trace& trace = site.trace;
  const Query& query = trace.queries[second];
  const std::optional<TapeBlock> tape = tape_block(site, query.tape);
  if (!tape) return {};
  if (first != QueryId::none && is_next_step(context, trace.queries[first], query) &&
      asks_the_same(trace, trace.queries[first], query)) {
    std::vector<NodeId> recorded = context.routes(second).nodes();
    std::erase_if(recorded, [&](NodeId node) { return !trace.recorded_by(query.tape, trace.nodes[node]); });
    return compute_anew(site, context.index, recorded, code_beside(site, query.frame, tape->code()),
                        "under a new tape in each step");
  }
  Rewrite rewrite(*tape->source);
  if (const Expr* flag = edits::argument(tape->constructor, 0, "persistent")) {
    if (!is_literal(flag, false)) return {};
    rewrite.replace(flag, "True");
  } else {
    rewrite.set_keyword(tape->constructor, "persistent", "True");
  }
  const bool spans_steps = first != QueryId::none && is_next_step(context, trace.queries[first], query);
  return {spans_steps ? open_tape_in_loop(site, *tape, query) : Fix(),
          restoring("make the tape persistent", rewrite)};
}

std::vector<Fix> reuse_graph(const CureSite& site, const AnalysisContext& context, QueryId first,
                             QueryId second) {
  if (first == QueryId::none) return {};
  const Trace& trace = site.trace;
  const Query& earlier = trace.queries[first];
  const Query& query = trace.queries[second];
  const SharedGraph shared =
      shared_graph(context, second, [&](NodeId node) { return node < earlier.moment; });
  if (earlier.frame != query.frame) {
    // A line further down ran last in the step before.
    const Siblings order = running_siblings(site, earlier.frame, query.frame);
    if (order.source != nullptr && precedes(order.other, order.one))
      return part_from_last_step(site, context, second, shared);
    return {detach_in_first_pass(site, context, first, second), retain_graph(site, earlier)};
  }
  if (is_next_step(context, earlier, query)) return part_from_last_step(site, context, second, shared);
  // One line asks about each part of one result, or it sums the gradients of several batches.
  const auto reads_a_variable = [&](NodeId node) {
    return std::ranges::any_of(trace.nodes[node].inputs,
                               [&](const Edge& edge) { return is_variable(trace, edge.from); });
  };
  if (std::ranges::none_of(shared.new_nodes, reads_a_variable)) return {retain_graph(site, earlier)};
  std::vector<Fix> fixes = part_from_last_step(site, context, second, shared);
  fixes.push_back(retain_graph(site, earlier));
  return fixes;
}

}  // namespace whygrad::analysis::cures
