// Brings what ran before or after a tape's block into it.
#include <algorithm>

#include "engine/analysis/cures/tapes/recomputing.hpp"
#include "engine/analysis/cures/tapes/tape_block.hpp"
#include "engine/analysis/rules/outside_tape/cures.hpp"

namespace whygrad::analysis::cures {
namespace {

// The query's own argument, if it holds some of the unrecorded ops.
const Expr* computed_target(const CureSite& site, const Code& query, const std::vector<FrameId>& frames) {
  const Expr* target = edits::argument(query.expression, 0, "target");
  if (target == nullptr || as<syntax::Name>(target) != nullptr) return nullptr;
  for (const Expr* around = query.expression; around != nullptr; around = query.source->parent(around)) {
    if (as<syntax::Comprehension>(around) != nullptr || as<syntax::Function>(around) != nullptr)
      return nullptr;
  }
  const auto is_in_target = [&](FrameId frame) {
    return lies_within(code_beside(site, frame, query).expression, target);
  };
  return std::ranges::any_of(frames, is_in_target) ? target : nullptr;
}

std::string name_for_target(const edits::Source& source) {
  return edits::fresh_name(source, "loss") == "loss" ? "loss" : edits::fresh_name(source, "objective");
}

// What runs after a `with` whenever it does, in order.
Statements following(const edits::Source& source, const Stmt* with) {
  Statements after;
  for (const Stmt* level : enclosing(source, with)) {
    if (as<syntax::With>(level) == nullptr) break;
    std::ranges::copy(statements_after(source, level), std::back_inserter(after));
  }
  return after;
}

// The wanted statements, and those before them that they cannot pass.
Statements with_prerequisites(const edits::Source& source, const Statements& candidates,
                              const Statements& wanted, const Uses& at_end) {
  Statements moved;
  for (auto at = candidates.rbegin(); at != candidates.rend(); ++at) {
    Uses own = uses_of(source, *at);
    own.jumps = false;  // computing a value before an early exit does no harm
    const bool is_needed =
        !edits::are_independent(own, uses_of(source, moved)) || !edits::are_independent(own, at_end);
    if (contains(wanted, *at) || is_needed) moved.insert(moved.begin(), *at);
  }
  return moved;
}

// An update between the tape and these ops would come too late for them if they moved.
bool reads_newer_weights(const CutSite& cut, const std::vector<Hop>& hops) {
  const Trace& trace = cut.trace;
  return std::ranges::any_of(hops, [&](const Hop& hop) {
    return std::ranges::any_of(trace.nodes[hop.node].inputs, [&](const Edge& edge) {
      return is_variable(trace, edge.from) && trace.values[edge.from].producer > hops.front().node;
    });
  });
}

Fix extend_tape(const CureSite& site, const CutSite& cut, const TapeBlock& tape,
                const std::vector<Hop>& hops) {
  const edits::Source& source = *tape.source;
  const std::vector<FrameId> frames = frames_of(site.trace, hops);
  Statements after = following(source, tape.statement);
  const Code query = code_beside(site, cut.query.frame, tape.code());
  const auto end = std::ranges::find_if(
      after, [&](const Stmt* statement) { return source.encloses(statement, query.statement); });
  const Expr* target = nullptr;
  if (end != after.end() && !running_among(site, source, {*end}, frames).empty()) {
    target = *end == query.statement ? computed_target(site, query, frames) : nullptr;
    if (target == nullptr) return {};
  }
  after.erase(end, after.end());

  const Statements wanted = running_among(site, source, after, frames);
  const Statements moved =
      with_prerequisites(source, after, wanted, target != nullptr ? edits::uses_of(source, target) : Uses());
  // A persistent tape may be asked inside its own block, and so records a gradient for a second derivative.
  const bool records_own_query =
      site.trace.tapes[cut.query.tape].persistent && run_by_a_backward_pass(site.trace, cut.node());
  const TapeId unasked = records_own_query ? TapeId::none : cut.query.tape;
  if ((moved.empty() && target == nullptr) || !immovable_among(site, source, moved, unasked).empty() ||
      reads_newer_weights(cut, hops))
    return {};

  Rewrite rewrite(source);
  std::string results = results_of(source, wanted);
  if (!moved.empty()) rewrite.move_after(tape.body.back(), moved);
  if (target != nullptr) {
    const std::string name = name_for_target(source);
    results = fmt::format("`{}`", source.text(target));

    rewrite.insert_after(tape.body.back(), name + " = $0", {target}).replace(target, name);
  }
  return restoring(fmt::format("compute {} inside the tape", results), rewrite);
}

// Where the ops cannot move, as in a loop of queries, the tape can be entered once more.
Fix reopen_tape(const CureSite& site, const CutSite& cut, const std::vector<Hop>& hops) {
  const Code query = site.code(cut.query.frame);
  const Expr* tape = edits::receiver(query.expression);
  if (tape == nullptr || edits::dotted_name(tape).empty()) return {};
  const edits::Source& source = *query.source;
  const std::vector<FrameId> frames = frames_of(site.trace, hops);
  const Statements before = statements_before(source, query.statement);
  const Statements wanted = running_among(site, source, before, frames);
  const Expr* target = computed_target(site, query, frames);
  if (wanted.empty() && target == nullptr) return {};

  const Statements wrapped(wanted.empty() ? before.end() : std::ranges::find(before, wanted.front()),
                           target != nullptr ? before.end() : std::ranges::find(before, wanted.back()) + 1);
  if (!immovable_among(site, source, wrapped, cut.query.tape).empty()) return {};

  Rewrite rewrite(source);
  if (target == nullptr) {
    rewrite.wrap(wrapped.front(), wrapped.back(), "with $0:", {tape});
  } else {
    const std::string name = name_for_target(source);
    std::string block = "with $0:";
    for (const Stmt* statement : wrapped) {
      for (const std::string& line : split_lines(pattern_of(source, statement))) block += "\n    " + line;
      rewrite.remove(statement);
    }
    rewrite.insert_before(query.statement, fmt::format("{}\n    {} = $1", block, name), {tape, target})
        .replace(target, name);
  }
  const std::string results =
      target != nullptr ? fmt::format("`{}`", source.text(target)) : results_of(source, wanted);
  return restoring(fmt::format("enter the tape again to compute {}", results), rewrite);
}

// After the calls of `watch` that open the block, unless one of them needs the result.
const Stmt* first_computation(const CureSite& site, const TapeBlock& tape,
                              const std::vector<FrameId>& frames) {
  const edits::Source& source = *tape.source;
  const Uses early = uses_of(source, running_among(site, source, source.statements(), frames));
  const auto first = std::ranges::find_if(tape.body, [&](const Stmt* statement) {
    const auto is_computed = [&](const Expr* each) {
      const std::vector<edits::Binding> bindings = edits::bindings_of(source, each);
      return early.binds.contains(edits::dotted_name(each)) &&
             std::ranges::any_of(bindings, [&](const edits::Binding& binding) {
               return binding.source == &source && edits::blocks(binding.statement).empty() &&
                      !running_among(site, source, {binding.statement}, frames).empty();
             });
    };
    return !is_watch(statement) || any_expression({statement}, is_computed);
  });
  return first != tape.body.end() ? *first : nullptr;
}

// Its block does nothing but watch.
Fix fill_empty_tape(const CureSite& site, const TapeBlock& tape, const std::vector<FrameId>& frames) {
  const edits::Source& source = *tape.source;
  const Statements before = statements_before(source, tape.statement);
  const Statements moved = running_among(site, source, before, frames);
  const auto can_move = [&](const Stmt* statement) {
    return contains(moved, statement) || precedes(statement, moved.front()) ||
           edits::are_independent(uses_of(source, moved), uses_of(source, statement));
  };
  if (moved.empty() || !std::ranges::all_of(before, can_move) ||
      !immovable_among(site, source, moved, TapeId::none).empty())
    return {};
  Rewrite rewrite(source);
  rewrite.move_after(tape.body.back(), moved);
  return restoring(fmt::format("compute {} inside the tape", results_of(source, moved)), rewrite);
}

Moment first_recorded(const CutSite& cut) {
  for (const NodeId node : cut.routes.nodes()) {
    if (cut.trace.recorded_by(cut.query.tape, cut.trace.nodes[node])) return node;
  }
  return Moment::none;
}

}  // namespace

std::vector<Fix> move_into_tape(const CureSite& site, const CutSite& cut) {
  std::vector<Hop> hops = hops_to_record(site, cut);
  const std::optional<TapeBlock> tape = tape_block(site, cut.query.tape);
  const Moment opened = first_recorded(cut);
  bool is_late = opened != Moment::none && opened < cut.hop.node;
  if (opened == Moment::none && tape) {
    const Siblings order =
        running_siblings(site, frame_of(cut.trace, cut.hop), cut.trace.tapes[cut.query.tape].frame);
    is_late = order.source != nullptr && precedes(order.other, order.one);
  }
  if (opened != Moment::none)
    std::erase_if(hops, [&](const Hop& hop) { return (opened < hop.node) != is_late; });
  if (hops.empty()) return {};

  if (is_late) {
    Fix fix = tape ? extend_tape(site, cut, *tape, hops) : Fix();
    return {fix.edits.empty() ? reopen_tape(site, cut, hops) : fix};
  }
  std::vector<Fix> fixes = compute_where_read(site, cut.index, nodes_of(hops));
  if (!fixes.empty() || !tape) return fixes;
  const std::vector<FrameId> frames = frames_of(site.trace, hops);
  const Stmt* anchor = first_computation(site, *tape, frames);
  if (anchor == nullptr) return {fill_empty_tape(site, *tape, frames)};
  fixes = compute_anew(site, cut.index, nodes_of(hops), {tape->source, anchor}, "inside the tape");
  return fixes.empty() ? compute_in_callee(site, frames, {tape->source, anchor}) : fixes;
}

std::vector<Fix> move_after_reset(const CureSite& site, const CutSite& cut, const Pause& reset) {
  const Code code = site.code(reset.frame);
  if (code.source == nullptr) return {};
  const Statements after = statements_after(*code.source, code.statement);
  const auto anchor = std::ranges::find_if_not(after, is_watch);
  if (anchor == after.end()) return {};
  return compute_anew(site, cut.index, nodes_of(hops_to_record(site, cut)), {code.source, *anchor},
                      "after the reset");
}

}  // namespace whygrad::analysis::cures
