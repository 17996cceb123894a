#include "engine/analysis/cures/tapes/recomputing.hpp"

#include <algorithm>
#include <optional>

#include <fmt/core.h>

#include "engine/analysis/cures/tapes/tape_block.hpp"

namespace whygrad::analysis::cures {
namespace {

std::vector<FrameId> query_frames(const Trace& trace) {
  std::vector<FrameId> frames;
  for (const Query& query : trace.queries) frames.push_back(query.frame);
  return frames;
}

// What may run before a statement, in order. Before a function's body, that is all that stands beside it.
Statements leading_to(const edits::Source& source, const Stmt* anchor) {
  Statements leading;
  for (const Stmt* level : enclosing(source, anchor)) {
    Statements beside = statements_before(source, level);
    if (is_definition(level)) std::ranges::copy(statements_after(source, level), std::back_inserter(beside));
    std::erase_if(beside, is_definition);
    leading.insert(leading.begin(), beside.begin(), beside.end());
  }
  return leading;
}

// The outermost loop or function that a statement enters on its way to the anchor, or null.
const Stmt* repeater_entered(const edits::Source& source, const Stmt* statement, const Stmt* anchor) {
  const Stmt* entered = nullptr;
  for (const Stmt* level : enclosing(source, source.parent(anchor))) {
    if (source.encloses(level, statement)) break;
    if (is_loop(level) || edits::defined_by<syntax::Function>(level) != nullptr) entered = level;
  }
  return entered;
}

// `w -= step` under `no_grad` leaves `w` the same tensor.
std::set<std::string> rebound_in(const edits::Source& source, const Stmt* compound,
                                 const Statements& except) {
  std::set<std::string> names;
  for (const Stmt* part : with_blocks(compound)) {
    const bool is_update = as<syntax::AugmentedAssign>(part) != nullptr && is_paused(source, part);
    const bool is_excepted =
        std::ranges::any_of(except, [&](const Stmt* own) { return source.encloses(own, part); });
    if (is_update || is_excepted) continue;
    for (const edits::Binding& binding : edits::bindings_in(source, part))
      names.insert(edits::dotted_name(binding.target));
    if (const auto* function = edits::defined_by<syntax::Function>(part)) {
      for (const syntax::Parameter& parameter : function->parameters) names.insert(parameter.name);
    }
  }
  std::erase_if(names, [](const std::string& name) { return name.empty() || name.ends_with(".grad"); });
  return names;
}

// `total = 0.0` goes with the loop that adds to it.
Statements with_starting_values(const edits::Source& source, const Statements& leading, Statements moved) {
  for (auto at = std::make_reverse_iterator(std::ranges::find(leading, moved.front())); at != leading.rend();
       ++at) {
    std::set<std::string> carried = inputs_of(source, moved);
    const std::set<std::string> results = written(uses_of(source, moved));
    std::erase_if(carried, [&](const std::string& name) { return !results.contains(name); });
    if (overlap(uses_of(source, *at).binds, carried)) moved.insert(moved.begin(), *at);
  }
  return moved;
}

bool can_enter(const edits::Source& source, const Statements& moved, const Stmt* repeater) {
  Statements entering = moved;
  std::erase_if(entering, [&](const Stmt* statement) { return source.encloses(repeater, statement); });
  const std::set<std::string> rebound = rebound_in(source, repeater, moved);
  const std::set<std::string> results = written(uses_of(source, entering));
  // A function's own names are hidden from those that it calls.
  const auto is_result = [&](const Expr* expression) {
    return results.contains(edits::dotted_name(expression));
  };
  if (!is_loop(repeater) && !any_expression({repeater}, is_result)) return false;
  return can_repeat(source, entering) && !overlap(inputs_of(source, entering), rebound) &&
         !overlap(results, rebound);
}

struct Relocation {
  Statements statements;
  bool keeps_originals = false;
};

// A statement on the way that depends on the moved ones comes along if it can. Otherwise it keeps their
// originals.
std::optional<Relocation> plan_relocation(const CureSite& site, const edits::Source& source,
                                          const Statements& leading, const Statements& wanted,
                                          const Stmt* anchor) {
  Statements fixed = immovable_among(site, source, leading, TapeId::none);
  if (std::ranges::any_of(wanted, [&](const Stmt* statement) { return contains(fixed, statement); }))
    return {};
  std::ranges::copy(running_among(site, source, leading, query_frames(site.trace)),
                    std::back_inserter(fixed));

  Relocation plan;
  for (auto at = std::ranges::find(leading, wanted.front()); at != leading.end(); ++at) {
    const Uses moved = uses_of(source, plan.statements);
    Uses own = uses_of(source, *at);
    const bool jumps = std::exchange(own.jumps, false);
    if (contains(wanted, *at)) {
      if (jumps) return {};
      plan.statements.push_back(*at);
    } else if (!edits::are_independent(moved, own)) {
      const bool is_simple = edits::blocks(*at).empty() && !jumps && !contains(fixed, *at);
      if (is_simple && edits::run_equally_often(source, *at, anchor)) {
        plan.statements.push_back(*at);
      } else if (overlap(own.binds, moved.binds) || overlap(own.binds, inputs_of(source, plan.statements))) {
        return {};
      } else if (source.function_of(*at) == source.function_of(anchor)) {
        plan.keeps_originals = true;
      }
    }
  }
  return plan;
}

// By code that would no longer find it bound.
bool is_needed_outside(const edits::Source& source, const Statements& moved, const Stmt* anchor) {
  for (const Stmt* statement : moved) {
    const Stmt* entered = nullptr;
    for (const Stmt* level : enclosing(source, source.parent(anchor))) {
      if (as<syntax::With>(level) == nullptr && !source.encloses(level, statement) && entered == nullptr)
        entered = level;
    }
    if (entered == nullptr) continue;
    for (const Place read : edits::reads_of(source, statement)) {
      const Stmt* reader = read.statement();
      const bool moves_too =
          std::ranges::any_of(moved, [&](const Stmt* own) { return source.encloses(own, reader); });
      const bool follows =
          source.encloses(entered, reader)
              ? !precedes(reader, anchor)
              : is_loop(entered) && source.function_of(entered) == source.function_of(statement);
      if (!moves_too && !follows) return true;
    }
  }
  return false;
}

std::vector<NodeId> nodes_run_by(const CureSite& site, const edits::Source& source,
                                 const Statements& statements,
                                 const std::function<bool(const Node&)>& wanted) {
  std::vector<NodeId> nodes;
  SparseMap<FrameId, std::optional<bool>> is_theirs;
  for (const NodeId id : site.trace.nodes.ids()) {
    const Node& node = site.trace.nodes[id];
    if (node.frame == FrameId::none || !wanted(node)) continue;
    std::optional<bool>& known = is_theirs[node.frame];
    if (!known) known = !running_among(site, source, statements, {node.frame}).empty();
    if (known == true) nodes.push_back(id);
  }
  return nodes;
}

bool draws_numbers(const CureSite& site, const TraceIndex& index, const edits::Source& source,
                   const Statements& statements) {
  return !nodes_run_by(site, source, statements, [&](const Node& node) {
            return index.op(node).has(Property::random) || index.op(node).is(Operation::dropout);
          }).empty();
}

bool reads_outdated_variable(const CureSite& site, const TraceIndex& index,
                             const std::vector<NodeId>& nodes) {
  const Trace& trace = site.trace;
  if (site.finding.query == QueryId::none) return false;
  return std::ranges::any_of(nodes, [&](NodeId node) {
    return std::ranges::any_of(trace.nodes[node].inputs, [&](const Edge& edge) {
      const ValueId next = is_variable(trace, edge.from) ? index.next_write(edge.from) : ValueId::none;
      return next != ValueId::none && trace.values[next].producer < trace.queries[site.finding.query].moment;
    });
  });
}

// An earlier cell may be run on its own, so it stays as it is.
std::vector<Fix> copy_from_earlier_cell(const CureSite& site, const TraceIndex& index,
                                        const std::vector<FrameId>& frames, const Code& anchor,
                                        std::string_view where) {
  for (const edits::Source* cell = anchor.source->earlier(); cell != nullptr; cell = cell->earlier()) {
    const Statements copied = running_among(site, *cell, top_level(*cell), frames);
    if (copied.empty()) continue;
    const Stmt* outermost = enclosing(*anchor.source, anchor.statement).back();
    if (!immovable_among(site, *cell, copied, TapeId::none).empty() || !can_repeat(*cell, copied) ||
        overlap(inputs_of(*cell, copied), rebound_in(*anchor.source, outermost, {})))
      return {};
    Rewrite rewrite(*anchor.source);
    for (const Stmt* statement : copied)
      rewrite.insert_before(anchor.statement, pattern_of(*cell, statement));
    Fix fix = repeating(site, index, *cell, copied,
                        fmt::format("compute {} again {}", results_of(*cell, copied), where));
    fix.edits = rewrite.edits();
    return {fix};
  }
  return {};
}

}  // namespace

Fix repeating(const CureSite& site, const TraceIndex& index, const edits::Source& source,
              const Statements& statements, std::string title) {
  const bool draws = draws_numbers(site, index, source, statements);
  return {.title = std::move(title),
          .effect = draws ? FixEffect::changes_values : FixEffect::changes_updates,
          .change = fmt::format("each step computes {} from the current weights{}",
                                results_of(source, statements), draws ? ", with new random numbers" : "")};
}

std::vector<Fix> compute_anew(const CureSite& site, const TraceIndex& index, const std::vector<NodeId>& nodes,
                              const Code& anchor, std::string_view where) {
  if (anchor.source == nullptr) return {};
  const edits::Source& source = *anchor.source;
  const std::vector<FrameId> frames = frames_of(site.trace, nodes);
  const Statements leading = leading_to(source, anchor.statement);
  Statements wanted = running_among(site, source, leading, frames);
  // The call of the anchor's own function is no earlier computation.
  const Statements calls = running_among(site, source, wanted, query_frames(site.trace));
  std::erase_if(wanted, [&](const Stmt* statement) {
    return contains(calls, statement) &&
           source.function_of(statement) != source.function_of(anchor.statement);
  });
  if (wanted.empty()) return copy_from_earlier_cell(site, index, frames, anchor, where);
  const bool repeats = repeater_entered(source, wanted.front(), anchor.statement) != nullptr;
  if (repeats) wanted = with_starting_values(source, leading, wanted);

  std::optional<Relocation> plan = plan_relocation(site, source, leading, wanted, anchor.statement);
  if (!plan) return {};
  const bool copies = plan->keeps_originals || is_needed_outside(source, plan->statements, anchor.statement);
  const Statements& moved = copies ? wanted : plan->statements;
  if (copies && (!can_repeat(source, moved) ||
                 overlap(uses_of(source, plan->statements).binds, inputs_of(source, moved))))
    return {};
  for (const Stmt* statement : moved) {
    const Stmt* repeater = repeater_entered(source, statement, anchor.statement);
    if (repeater != nullptr && !can_enter(source, moved, repeater)) return {};
  }

  Rewrite rewrite(source);
  if (copies) {
    for (const Stmt* statement : moved) rewrite.copy_before(anchor.statement, statement);
  } else {
    rewrite.move_before(anchor.statement, moved);
  }
  const std::string results = results_of(source, wanted);
  Fix fix{.title = fmt::format("compute {}{} {}", results, copies ? " again" : "", where)};
  if (repeats) {
    fix = repeating(site, index, source, wanted, fix.title);
  } else if (reads_outdated_variable(site, index, nodes)) {
    fix = {fix.title, FixEffect::changes_values,
           fmt::format("{} comes from the weights as they are after the update", results)};
  } else if (copies && draws_numbers(site, index, source, moved)) {
    fix = {fix.title, FixEffect::changes_values, fmt::format("{} is drawn a second time", results)};
  }
  fix.edits = rewrite.edits();
  return {fix};
}

}  // namespace whygrad::analysis::cures
