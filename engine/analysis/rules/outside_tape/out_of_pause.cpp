// Takes the starved computation out of `no_grad` and its like, and leaves the rest in it.
#include <algorithm>

#include "engine/analysis/cures/intent.hpp"
#include "engine/analysis/cures/tapes/tape_block.hpp"
#include "engine/analysis/dialects/variable_code.hpp"
#include "engine/analysis/rules/outside_tape/cures.hpp"

namespace whygrad::analysis::cures {
namespace {

// As in `if self.freeze_backbone:`, or a function that is called `teacher_logits`.
bool is_meant(const edits::Source& source, const Stmt* pause) {
  return std::ranges::any_of(enclosing(source, pause), [&](const Stmt* around) {
    const auto* branch = as<syntax::If>(around);
    const auto* function = edits::defined_by<syntax::Function>(around);
    return (branch != nullptr && is_surely_fixed(source.text(branch->condition))) ||
           (function != nullptr && is_surely_fixed(function->name));
  });
}

// A backbone that the program puts into `eval()` for good, or calls frozen in a comment, while the rest
// trains.
bool is_frozen_part(const CureSite& site, const CutSite& cut, const Code& pause) {
  if (cut.query.error || !is_variable(site.trace, cut.hop.from)) return false;
  const edits::Source& source = *pause.source;
  const bool is_said = std::ranges::any_of(source.comments(), [&](const Span& comment) {
    const std::string_view words = source.text().at(comment);
    return comment.line >= pause.statement->extent.line - 1 &&
           comment.line <= pause.statement->extent.end_line &&
           (words.find("reez") != std::string_view::npos || words.find("rozen") != std::string_view::npos);
  });
  const auto* call = as<syntax::Call>(site.code().expression);
  return is_said || (call != nullptr && is_only_evaluated(source, edits::last_name(call->callee)));
}

// It makes no tensor, so it is the same with gradients or without.
bool needs_no_pause(const Stmt* statement) {
  const auto computes = [](const Expr* each) {
    return as<syntax::Binary>(each) != nullptr ||
           (as<syntax::Call>(each) != nullptr && !is_call_of(each, "print item zero_grad backward step"));
  };
  const auto is_update = [](const Stmt* part) { return as<syntax::AugmentedAssign>(part) != nullptr; };
  return !any_expression({statement}, computes) && std::ranges::none_of(with_blocks(statement), is_update);
}

bool can_pass(const edits::Source& source, const Statements& leaving, const Statements& body, bool downward) {
  for (const Stmt* staying : body) {
    if (contains(leaving, staying)) continue;
    for (const Stmt* statement : leaving) {
      if (precedes(statement, staying) == downward &&
          !edits::are_independent(uses_of(source, statement), uses_of(source, staying)))
        return false;
    }
  }
  return true;
}

// The block ends before the leaving statements, and begins again after them.
void split_block(Rewrite& rewrite, const edits::Source& source, const Stmt* with, const Statements& body,
                 const Statements& leaving) {
  const edits::Text& text = source.text();
  const std::string_view outer = text.indentation(with->span.line);
  const std::string_view inner = text.indentation(body.front()->extent.line);
  if (contains(leaving, body.front()))
    rewrite.replace_text({with->span.line, 1, with->span.end_line + 1, 1}, "");
  for (std::size_t at = 0; at < body.size(); ++at) {
    const Span& extent = body[at]->extent;
    if (contains(leaving, body[at])) {
      for (int line = extent.line; line <= extent.end_line; ++line) {
        if (text.line(line).starts_with(inner))
          rewrite.replace_text({line, 1, line, static_cast<int>(inner.size()) + 1}, outer);
      }
    } else if (at > 0 && contains(leaving, body[at - 1])) {
      rewrite.replace_text({extent.line, 1, extent.line, 1},
                           fmt::format("{}with {}:\n", outer, source.text(as<syntax::With>(with)->manager)));
    }
  }
}

std::vector<Fix> narrow_block(const CureSite& site, const edits::Source& source, const Stmt* with,
                              const std::vector<FrameId>& frames) {
  const Expr* manager = as<syntax::With>(with)->manager;
  const Statements body = body_of(with);
  Statements leaving = running_among(site, source, body, frames);
  if (leaving.empty()) return {};
  const std::string results = results_of(source, leaving);
  const auto may_leave = [&](const Stmt* statement) {
    return contains(leaving, statement) || needs_no_pause(statement);
  };
  Rewrite rewrite(source);
  if (std::ranges::all_of(body, may_leave))
    return {restoring(fmt::format("remove `{}`", source.text(manager)), rewrite.unwrap(with))};
  // They would leave its other managers too.
  if (first_manager(source, with) != with || as<syntax::With>(with)->body.front() != body.front()) return {};

  for (auto at = body.rbegin(); at != body.rend() && may_leave(*at); ++at) {
    if (!contains(leaving, *at) && precedes(leaving.back(), *at) && as<syntax::Return>(*at) != nullptr)
      leaving.push_back(*at);
  }
  const bool can_rise = can_pass(source, leaving, body, /*downward=*/false);
  if (can_pass(source, leaving, body, /*downward=*/true) && (leaving.back() == body.back() || !can_rise)) {
    rewrite.move_after(with, leaving);
  } else if (can_rise) {
    rewrite.move_before(with, leaving);
  } else {
    split_block(rewrite, source, with, body, leaving);
  }
  return {restoring(fmt::format("compute {} outside `{}`", results, source.text(manager)), rewrite)};
}

// Its other callers go on without gradients.
std::vector<Fix> remove_decorator(const CureSite& site, const edits::Source& source, const Stmt* definition,
                                  const Expr* decorator, const std::vector<FrameId>& frames) {
  Rewrite rewrite(source);
  rewrite.remove_decorator(decorator);
  const std::string header =
      fmt::format("with {}{}:", source.text(decorator), as<syntax::Call>(decorator) != nullptr ? "" : "()");
  Statements others;
  for (const Place call : edits::calls_of(source, {&source, definition})) {
    if (call.source != &source) continue;
    const Stmt* caller = source.statement_of(call.expression);
    if (!contains(others, caller) && edits::blocks(caller).empty() && !source.encloses(definition, caller) &&
        !is_paused(source, caller) && running_among(site, source, {caller}, frames).empty())
      others.push_back(caller);
  }
  for (std::size_t first = 0, last = 0; first < others.size(); first = ++last) {
    while (last + 1 < others.size() && others[last + 1]->extent.line == others[last]->extent.end_line + 1 &&
           &source.block_of(others[last + 1]) == &source.block_of(others[last]))
      ++last;
    rewrite.wrap(others[first], others[last], header);
  }
  return {restoring(fmt::format("remove `@{}`{}", source.text(decorator),
                                others.empty() ? "" : ", and keep it for the other calls"),
                    rewrite)};
}

bool switches(const Stmt* statement, bool on) {
  return is_call_of(bare_call(statement), "set_grad_enabled") &&
         is_literal(edits::argument(bare_call(statement), 0, "mode"), on);
}

// A `set_grad_enabled(False)` that nothing undoes in time.
std::vector<Fix> limit_switch(const CureSite& site, const edits::Source& source, const Stmt* off,
                              const std::vector<FrameId>& frames) {
  Statements rest = statements_after(source, off);
  const Statements starved = running_among(site, source, rest, frames);
  Rewrite rewrite(source);
  if (!starved.empty()) {
    const Statements between(rest.begin(), std::ranges::find(rest, starved.front()));
    const auto evaluates = [&](const Stmt* statement) {
      std::vector<FrameId> reading;
      for (const Node& node : site.trace.nodes) {
        const auto is_weight = [&](const Edge& edge) { return is_variable(site.trace, edge.from); };
        if (node.role == Role::op && std::ranges::any_of(node.inputs, is_weight))
          reading.push_back(node.frame);
      }
      return !running_among(site, source, {statement}, reading).empty();
    };
    const auto last = std::find_if(between.rbegin(), between.rend(), evaluates);
    if (last == between.rend()) return {restoring("remove `set_grad_enabled(False)`", rewrite.remove(off))};
    rest.erase(std::ranges::find(rest, *last) + 1, rest.end());
  }
  rewrite.remove(off);
  if (rest.empty()) return {restoring("remove `set_grad_enabled(False)`", rewrite)};

  // One that an early exit skips is needless now.
  Statements undoing;
  for (const Stmt* statement : rest)
    std::ranges::copy_if(with_blocks(statement), std::back_inserter(undoing),
                         [](const Stmt* part) { return switches(part, true); });
  const Stmt* function = source.parent(off);
  const bool is_all_of_function = function != nullptr && function == source.function_of(off) &&
                                  starved.empty() &&
                                  immovable_among(site, source, statements_before(source, off),
                                                  site.trace.queries[site.finding.query].tape)
                                      .empty() &&
                                  running_among(site, source, statements_before(source, off), frames).empty();
  if (is_all_of_function) {
    for (const Stmt* statement : undoing) rewrite.remove(statement);
    const std::string spelling = edits::spelling_in(source, "torch.no_grad").value_or("");
    if (spelling.empty()) return {};
    const int line = function->span.line;
    rewrite.replace_text({line, 1, line, 1},
                         fmt::format("{}@{}()\n", source.text().indentation(line), spelling));
  } else {
    rewrite.wrap(rest.front(), rest.back(), variable_code(site.trace).unrecorded);
  }
  return {restoring("use `no_grad`, which turns gradients on again", rewrite)};
}

}  // namespace

std::vector<Fix> end_pause(const CureSite& site, const CutSite& cut, const Pause& pause) {
  const Code code = site.code(pause.frame);
  if (code.source == nullptr || is_meant(*code.source, code.statement) || is_frozen_part(site, cut, code))
    return {};
  const edits::Source& source = *code.source;
  const std::vector<FrameId> frames = frames_of(site.trace, hops_to_record(site, cut));
  if (frames.empty()) return {};
  if (switches(code.statement, false)) return limit_switch(site, source, code.statement, frames);
  if (const auto* function = edits::defined_by<syntax::Function>(code.statement)) {
    const auto decorator = std::ranges::find_if(function->decorators, always_pauses);
    if (decorator == function->decorators.end()) return {};
    return remove_decorator(site, source, code.statement, *decorator, frames);
  }
  // A frame may tell only the line of a `with`, and not which of its managers.
  const Stmt* with =
      as<syntax::With>(code.statement) != nullptr ? first_manager(source, code.statement) : nullptr;
  for (; with != nullptr && with->span == code.statement->span; with = as<syntax::With>(with)->body.front()) {
    if (always_pauses(as<syntax::With>(with)->manager)) return narrow_block(site, source, with, frames);
  }
  return {};
}

}  // namespace whygrad::analysis::cures
