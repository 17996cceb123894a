#include <algorithm>

#include "engine/analysis/cures/tapes/leaves.hpp"
#include "engine/analysis/cures/tapes/tape_block.hpp"
#include "engine/analysis/rules/not_watched/cures.hpp"

namespace whygrad::analysis::cures {
namespace {

// How the query spells a source.
struct Spelling {
  const edits::Source* source = nullptr;
  const Expr* all = nullptr;  // its argument
  const Expr* own = nullptr;  // null if that is a collection which does not list its members
};

Spelling spelling_of(const CureSite& site, const Query& query, ValueId value) {
  const Code code = site.code(query.frame);
  const Expr* all = edits::argument(code.expression, 1, "sources");
  if (all == nullptr) return {};
  Spelling found{code.source, all};
  const auto* listed = as<syntax::Display>(all);
  if (const auto binding = edits::sure_binding(*code.source, all); binding && binding->source == code.source)
    listed = as<syntax::Display>(binding->value);
  const auto is_it = [&](const Source& source) {
    const VariableId variable = site.trace.values[value].variable;
    return source.value == value ||
           (variable != VariableId::none && site.trace.values[source.value].variable == variable);
  };
  const std::size_t position = std::ranges::find_if(query.sources, is_it) - query.sources.begin();
  if (listed != nullptr && listed->items.size() == query.sources.size() && position < query.sources.size()) {
    found.own = listed->items[position];
  } else if (listed == nullptr && query.sources.size() == 1 && !edits::last_name(all).ends_with("weights") &&
             !edits::last_name(all).ends_with("variables")) {
    found.own = all;
  }
  if (found.own != nullptr && !edits::is_safe_to_repeat(found.own)) found.own = nullptr;
  return found;
}

// The program gives it to an optimizer or assigns to it, which only a variable allows.
bool is_trained(const Spelling& spelling) {
  if (spelling.source == nullptr) return false;
  const edits::Source& source = *spelling.source;
  const auto names_it = [&](const Expr* each) {
    return source.text(each) == source.text(spelling.all) ||
           (spelling.own != nullptr && source.text(each) == source.text(spelling.own));
  };
  const auto updates_it = [&](const Expr* call) {
    if (is_call_of(call, "apply_gradients apply"))
      return std::ranges::any_of(edits::expressions_in(call), names_it);
    if (!is_call_of(call, "assign assign_add assign_sub") || edits::receiver(call) == nullptr) return false;
    const auto* loop = as<syntax::For>(loop_around(source, source.statement_of(call)));
    return names_it(edits::receiver(call)) ||
           (loop != nullptr && std::ranges::any_of(edits::expressions_in(loop->iterable), names_it));
  };
  return any_expression(top_level(source), updates_it);
}

// As early in the block as the names in `watched` have their values. Null if that is only after the first
// use.
const Stmt* place_for_watch(const CureSite& site, const TapeBlock& tape, const std::set<std::string>& watched,
                            FrameId use) {
  const edits::Source& source = *tape.source;
  const Code user = code_beside(site, use, tape.code());
  const Stmt* place = tape.body.front();
  if (user.source == nullptr || !source.encloses(tape.statement, user.statement)) return place;
  for (const Stmt* statement : with_blocks(tape.statement)) {
    if (!precedes(statement, user.statement) || statement->span == tape.statement->span) continue;
    const auto binds_it = [&](const edits::Binding& binding) {
      return touches(watched, edits::dotted_name(binding.target));
    };
    if (std::ranges::none_of(edits::bindings_in(source, statement), binds_it)) continue;
    if (source.encloses(statement, user.statement)) {
      place = edits::blocks(statement).front()->front();
    } else {
      const Statements after = statements_after(source, statement);
      place = after.empty() ? nullptr : after.front();
    }
  }
  return place;
}

Fix add_watch(const CureSite& site, const AnalysisContext& context, const MissingGradient& missing,
              const TapeBlock& tape, const Spelling& spelling, bool may_watch_all) {
  const edits::Source& source = *tape.source;
  const Query& query = site.trace.queries[missing.query];
  const bool is_beside =
      code_beside(site, query.frame, tape.code()).statement == site.code(query.frame).statement;
  const Expr* named = !is_beside                ? nullptr
                      : spelling.own != nullptr ? spelling.own
                      : may_watch_all           ? spelling.all
                                                : nullptr;
  if (named == nullptr && !is_variable(site.trace, missing.source)) {
    const std::string name = identifier_or(context.index, missing.source, "");
    const std::vector<const Expr*> uses =
        find_expressions(tape.body, [&](const Expr* each) { return source.text(each) == name; });
    if (!uses.empty()) named = uses.front();
  }
  if (named == nullptr || tape.name == nullptr) return {};
  std::string code(source.text(named));
  std::set<std::string> watched = edits::uses_of(source, named).reads;

  // The others that are made on the same line share this finding.
  for (const ValueId other : site.finding.source_values) {
    const Expr* own = is_beside && named == spelling.own ? spelling_of(site, query, other).own : nullptr;
    if (own == nullptr || own == named) continue;
    code = fmt::format("[{}, {}]", code.starts_with('[') ? code.substr(1, code.size() - 2) : code,
                       source.text(own));
    watched.merge(edits::uses_of(source, own).reads);
  }
  const Stmt* place = place_for_watch(site, tape, watched, first_use_of(context, missing));
  // A tape that is reset forgets the watches before.
  if (const Pause* reset = reset_that_began(site.trace, query.tape)) {
    const Code resetting = code_beside(site, reset->frame, tape.code());
    const Statements after =
        resetting.source != nullptr ? statements_after(source, resetting.statement) : Statements();
    place = after.empty() ? nullptr : after.front();
  }
  if (place == nullptr) return {};
  Rewrite rewrite(source);
  const auto is_other_work = [](const Stmt* statement) { return !is_watch(statement); };
  const Statements after = statements_after(source, place);
  const auto first_work = std::ranges::find_if(after, is_other_work);
  rewrite.insert_before(is_watch(place) && first_work != after.end() ? *first_work : place,
                        fmt::format("$0.watch({})", as_pattern(code)), {tape.name});
  return restoring(fmt::format("watch `{}`", code), rewrite);
}

Fix make_variable(const CureSite& site, const AnalysisContext& context, const MissingGradient& missing,
                  const Spelling& spelling) {
  const Trace& trace = site.trace;
  const auto binding =
      spelling.own != nullptr ? edits::sure_binding(*spelling.source, spelling.own) : std::nullopt;
  Code made = site.code(creation_frame(trace, missing.source));
  const Expr* value = as<syntax::Assign>(made.statement) != nullptr ? made.expression : nullptr;
  if (value != nullptr && value != as<syntax::Assign>(made.statement)->value) value = nullptr;
  if (binding && binding->value != nullptr) {
    made = {binding->source, binding->statement};
    value = binding->value;
  }
  // One that is computed from another variable would be cut off from it.
  const auto is_a_variable = [&](ValueId origin) { return is_variable(trace, origin); };
  if (value == nullptr ||
      std::ranges::any_of(ancestors_up_to_variables(trace, {missing.source}), is_a_variable))
    return {};

  Rewrite rewrite(*made.source);
  const auto* call = as<syntax::Call>(value);
  const auto suits_a_variable = [](const syntax::KeywordArgument& keyword) {
    return keyword.name == "dtype" || keyword.name == "name";
  };
  const std::optional<Hop> use = context.routes(missing.query).first_hop(missing.source);
  const Symbol dtype = use ? trace.values[use->to].dtype : trace.values[missing.source].dtype;
  if (is_call_of(value, "constant convert_to_tensor") &&
      edits::qualified_name(*made.source, value).starts_with("tensorflow.") && call->arguments.size() == 1 &&
      std::ranges::all_of(call->keywords, suits_a_variable)) {
    rewrite.replace(call->callee, "$tensorflow.Variable");
  } else if (trace.values[missing.source].home == Home::host && dtype != trace.values[missing.source].dtype) {
    rewrite.replace(value, fmt::format("$tensorflow.Variable($0, dtype=$tensorflow.{})", trace.text(dtype)),
                    {value});
  } else {
    rewrite.replace(value, "$tensorflow.Variable($0)", {value});
  }
  return restoring(fmt::format("make `{}` a variable", missing.name), rewrite);
}

Fix remove_false_argument(const edits::Source& source, const Expr* call, std::size_t position,
                          std::string_view keyword) {
  const Expr* flag = edits::argument(call, position, keyword);
  if (!is_literal(flag, false)) return {};
  Rewrite rewrite(source);
  if (edits::keyword_argument(call, keyword) != nullptr) {
    rewrite.remove_item(call, flag);
  } else {
    rewrite.replace(flag, "True");
  }
  return restoring(fmt::format("remove `{}=False`", keyword), rewrite);
}

// Zeros or ones among variables are a starting value, and no input.
bool looks_like_a_weight(const CureSite& site, const AnalysisContext& context,
                         const MissingGradient& missing) {
  const auto is_a_variable = [&](const Source& source) { return is_variable(context.trace, source.value); };
  return is_call_of(site.code().expression, "zeros ones") &&
         std::ranges::any_of(context.trace.queries[missing.query].sources, is_a_variable);
}

}  // namespace

FrameId first_use_of(const AnalysisContext& context, const MissingGradient& missing) {
  const Trace& trace = context.trace;
  const Routes& routes = context.routes(missing.query);
  const Node& made = trace.producer(missing.source);
  const ValueId used =
      !routes.reaches(missing.source) && !made.inputs.empty() ? made.inputs[0].from : missing.source;
  const std::vector<Hop> uses = routes.hops_from(used);
  return uses.empty() ? FrameId::none : trace.nodes[std::ranges::min(uses, {}, &Hop::node).node].frame;
}

std::vector<Fix> watch_source(const CureSite& site, const AnalysisContext& context,
                              const MissingGradient& missing) {
  const Trace& trace = site.trace;
  const Query& query = trace.queries[missing.query];
  const std::optional<TapeBlock> tape = tape_block(site, query.tape);
  const Spelling spelling = spelling_of(site, query, missing.source);
  const auto watch = [&](bool may_watch_all) {
    return tape ? add_watch(site, context, missing, *tape, spelling, may_watch_all) : Fix();
  };
  const bool trained = is_trained(spelling);
  const Value& value = trace.values[missing.source];

  if (value.variable == VariableId::none) {
    std::vector<Fix> fixes = make_leaf_last(site.code(trace.producer(missing.source).frame));
    if (!fixes.empty()) return fixes;
    const Fix variable = make_variable(site, context, missing, spelling);
    if (trained || value.home == Home::host) return {variable};
    if (looks_like_a_weight(site, context, missing)) return {variable, watch(true)};
    return {watch(true)};
  }
  if (!trace.variables[value.variable].trainable) {
    // One that only comes with `model.weights`, such as a moving mean, is frozen on purpose.
    if (spelling.own == nullptr) return {};
    const Code made = site.code(creation_frame(trace, missing.source));
    const Fix thaw = made.source != nullptr && is_call_of(made.expression, "Variable add_weight")
                         ? remove_false_argument(*made.source, made.expression, 1, "trainable")
                         : Fix();
    // A watch leaves a layer's list of trainable weights as it is.
    const bool is_of_no_layer = as<syntax::Name>(assigned_by(made.statement)) != nullptr;
    if (trained || is_of_no_layer) return {thaw, watch(false)};
    return {watch(false)};
  }
  if (!tape) return {};
  const Fix watch_all =
      remove_false_argument(*tape->source, tape->constructor, 1, "watch_accessed_variables");
  return std::ranges::any_of(tape->body, is_watch) ? std::vector{watch(true), watch_all}
                                                   : std::vector{watch_all, watch(true)};
}

std::vector<Fix> watch_earlier(const CureSite& site, const AnalysisContext& context,
                               const MissingGradient& missing, FrameId late) {
  const FrameId use = first_use_of(context, missing);
  const Code code = site.code(late);
  if (code.source == nullptr || use == FrameId::none) return {};
  const edits::Source& source = *code.source;
  const Stmt* moved = code.statement;
  // It must do nothing else, as `grad(y, x.requires_grad_())` does.
  const auto* assign = as<syntax::Assign>(moved);
  const bool only_watches =
      is_watch(moved) || is_call_of(bare_call(moved), "requires_grad_") ||
      (assign != nullptr && (is_call_of(assign->value, "requires_grad_") || is_literal(assign->value, true)));
  if (!only_watches) return {};

  const Stmt* place = nullptr;
  const std::optional<TapeBlock> tape = tape_block(site, site.trace.queries[missing.query].tape);
  if (tape && tape->source == &source) {
    std::set<std::string> watched =
        edits::uses_of(source, edits::argument(bare_call(moved), 0, "tensor")).reads;
    place = place_for_watch(site, *tape, watched, use);
  } else if (const Siblings order = running_siblings(site, use, late);
             order.other == moved && precedes(order.one, moved)) {
    const Uses passed = edits::uses_of(source, order.one, statements_before(source, moved).back());
    if (!overlap(passed.binds, uses_of(source, moved).reads)) place = order.one;
  }
  if (place == nullptr || place == moved) return {};
  return {restoring(fmt::format("move `{}` before the first use", source.text().at(moved->extent)),
                    Rewrite(source).move_before(place, moved, moved))};
}

}  // namespace whygrad::analysis::cures
