#include "engine/analysis/cures/statements.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include "engine/analysis/wording.hpp"

namespace whygrad::analysis::cures {
namespace {

// Up to the `def`, which is not running when its body is.
Statements enclosing_in_function(const edits::Source& source, const Stmt* statement) {
  Statements around = enclosing(source, statement);
  around.erase(std::ranges::find(around, source.function_of(statement)), around.end());
  return around;
}

bool stand_together(const edits::Source& source, const Statements& statements) {
  const Statements after = statements_after(source, statements.front());
  return statements.size() <= after.size() + 1 &&
         std::equal(statements.begin() + 1, statements.end(), after.begin());
}

}  // namespace

std::vector<Code> code_stack(const CureSite& site, FrameId frame) {
  std::vector<Code> stack;
  for (; frame != FrameId::none; frame = site.trace.frames()[frame].caller) {
    if (const Code code = site.code(frame); code.source != nullptr) stack.push_back(code);
  }
  return stack;
}

Code code_beside(const CureSite& site, FrameId frame, const Code& beside) {
  Code found;
  // The outermost, since a lambda or a comprehension may have a frame of its own.
  for (const Code& code : code_stack(site, frame)) {
    const bool is_beside = code.source == beside.source && code.source->function_of(code.statement) ==
                                                               code.source->function_of(beside.statement);
    if (is_beside && (found.source == nullptr || found.statement != code.statement)) found = code;
  }
  return found;
}

Siblings running_siblings(const CureSite& site, FrameId one, FrameId other) {
  for (const Code& second : code_stack(site, other)) {
    const Code first = code_beside(site, one, second);
    if (first.source == nullptr) continue;
    const edits::Source& source = *first.source;
    for (const Stmt* a : enclosing_in_function(source, first.statement)) {
      for (const Stmt* b : enclosing_in_function(source, second.statement)) {
        if (&source.block_of(a) == &source.block_of(b)) return {&source, a, b};
      }
    }
  }
  return {};
}

Statements running_among(const CureSite& site, const edits::Source& source, const Statements& candidates,
                         const std::vector<FrameId>& frames) {
  std::set<const Stmt*> running;
  IdSet<FrameId> seen;
  for (FrameId frame : frames) {
    for (; frame != FrameId::none && seen.insert(frame); frame = site.trace.frames()[frame].caller) {
      const Code code = site.code(frame);
      if (code.source != &source) continue;
      for (const Stmt* around : enclosing_in_function(source, code.statement)) running.insert(around);
    }
  }
  Statements found = candidates;
  std::erase_if(found, [&](const Stmt* statement) { return !running.contains(statement); });
  return found;
}

std::vector<FrameId> frames_of(const Trace& trace, const std::vector<NodeId>& nodes) {
  std::vector<FrameId> frames;
  frames.reserve(nodes.size());
  for (const NodeId node : nodes) frames.push_back(trace.nodes[node].frame);
  return frames;
}

Statements immovable_among(const CureSite& site, const edits::Source& source, const Statements& candidates,
                           TapeId tape) {
  const Trace& trace = site.trace;
  std::vector<FrameId> frames;
  for (const Variable& variable : trace.variables) frames.push_back(variable.frame);
  for (const OptimizerStep& step : trace.optimizer_steps) frames.push_back(step.frame);
  for (const Query& query : trace.queries) {
    if (query.tape == tape) frames.push_back(query.frame);
  }
  return running_among(site, source, candidates, frames);
}

Statements enclosing(const edits::Source& source, const Stmt* statement) {
  Statements around;
  for (; statement != nullptr; statement = source.parent(statement)) around.push_back(statement);
  return around;
}

Statements with_blocks(const Stmt* statement) {
  Statements all{statement};
  for (const Block* block : edits::blocks(statement))
    std::ranges::copy(edits::statements_in(*block), std::back_inserter(all));
  return all;
}

Statements statements_before(const edits::Source& source, const Stmt* statement) {
  const Block& block = source.block_of(statement);
  return {block.begin(), std::ranges::find(block, statement)};
}

Statements statements_after(const edits::Source& source, const Stmt* statement) {
  const Block& block = source.block_of(statement);
  return {std::ranges::find(block, statement) + 1, block.end()};
}

const Stmt* loop_around(const edits::Source& source, const Stmt* statement) {
  const Statements around = enclosing_in_function(source, statement);
  const auto loop = std::find_if(around.begin() + 1, around.end(), is_loop);
  return loop != around.end() ? *loop : nullptr;
}

Uses uses_of(const edits::Source& source, const Statements& statements) {
  Uses all;
  for (const Stmt* statement : statements) {
    Uses own = uses_of(source, statement);
    all.reads.merge(own.reads);
    all.binds.merge(own.binds);
    all.changes.merge(own.changes);
    all.jumps |= own.jumps;
  }
  return all;
}

std::set<std::string> written(const Uses& uses) {
  std::set<std::string> names = uses.binds;
  names.insert(uses.changes.begin(), uses.changes.end());
  return names;
}

bool overlap(const std::set<std::string>& some, const std::set<std::string>& others) {
  return std::ranges::any_of(some, [&](const std::string& name) { return touches(others, name); });
}

std::set<std::string> inputs_of(const edits::Source& source, const Statements& statements) {
  std::set<std::string> inputs;
  std::set<std::string> bound;
  const auto note = [&](const std::set<std::string>& reads) {
    for (const std::string& name : reads) {
      if (!touches(bound, name)) inputs.insert(name);
    }
  };
  for (const Stmt* statement : statements) {
    for (const Stmt* part : with_blocks(statement)) {
      for (const Expr* operand : edits::operands(part)) {
        if (!edits::is_target(source, operand)) note(edits::uses_of(source, operand).reads);
      }
      if (edits::blocks(part).empty()) note(uses_of(source, part).reads);
      for (const edits::Binding& binding : edits::bindings_in(source, part))
        bound.insert(edits::dotted_name(binding.target));
    }
  }
  return inputs;
}

std::string results_of(const edits::Source& source, const Statements& statements) {
  std::vector<std::string> names;
  for (const Stmt* statement : statements) {
    for (const Stmt* part : with_blocks(statement)) {
      const Expr* target = assigned_by(part);
      if (target != nullptr && !contains(names, source.text(target))) names.emplace_back(source.text(target));
    }
  }
  return names.empty() ? "this computation" : listing(names);
}

bool is_bound_to(const Trace& trace, ValueId value, std::string_view name) {
  const auto names_it = [&](const Binding& binding) {
    return binding.value == value && trace.text(binding.name) == name;
  };
  return !name.empty() &&
         (trace.text(trace.values[value].name) == name || std::ranges::any_of(trace.bindings, names_it));
}

const Expr* bare_call(const Stmt* statement) {
  const auto* evaluate = as<syntax::Evaluate>(statement);
  return evaluate != nullptr && as<syntax::Call>(evaluate->value) != nullptr ? evaluate->value : nullptr;
}

bool is_call_of(const Expr* expression, std::initializer_list<std::string_view> last_names) {
  return as<syntax::Call>(expression) != nullptr && contains(last_names, edits::last_name(expression));
}

bool is_literal(const Expr* expression, bool value) {
  const auto* literal = as<syntax::BoolLiteral>(expression);
  return literal != nullptr && literal->value == value;
}

const Expr* assigned_by(const Stmt* statement) {
  if (const auto* augmented = as<syntax::AugmentedAssign>(statement)) return augmented->target;
  const auto* assign = as<syntax::Assign>(statement);
  return assign != nullptr && assign->targets.size() == 1 && edits::blocks(statement).empty()
             ? assign->targets.front()
             : nullptr;
}

std::vector<const Expr*> find_expressions(const Statements& statements,
                                          const std::function<bool(const Expr*)>& wanted) {
  std::vector<const Expr*> found;
  for (const Stmt* statement : statements) {
    for (const Stmt* part : with_blocks(statement))
      std::ranges::copy_if(edits::expressions_in(part), std::back_inserter(found), wanted);
  }
  return found;
}

std::string as_pattern(std::string_view code) {
  std::string pattern;
  for (const char c : code) pattern.append(c == '$' ? 2 : 1, c);
  return pattern;
}

std::string pattern_of(const edits::Source& source, const Stmt* statement) {
  const std::string_view indentation = source.text().indentation(statement->extent.line);
  std::string lines;
  for (int number = statement->extent.line; number <= statement->extent.end_line; ++number) {
    std::string_view line = source.text().line(number);
    if (line.starts_with(indentation)) line.remove_prefix(indentation.size());
    lines.append(lines.empty() ? "" : "\n").append(line);
  }
  return as_pattern(lines);
}

void move_all_before(Rewrite& rewrite, const edits::Source& source, const Stmt* anchor,
                     const Statements& moved) {
  if (stand_together(source, moved)) {
    rewrite.move_before(anchor, moved.front(), moved.back());
  } else {
    for (const Stmt* statement : moved) rewrite.move_before(anchor, statement, statement);
  }
}

void move_all_after(Rewrite& rewrite, const edits::Source& source, const Stmt* anchor,
                    const Statements& moved) {
  if (stand_together(source, moved)) {
    rewrite.move_after(anchor, moved.front(), moved.back());
  } else {
    for (const Stmt* statement : moved) rewrite.move_after(anchor, statement, statement);
  }
}

void add_edits(Fix& fix, const Rewrite& rewrite) {
  const std::vector<edits::Edit> more = rewrite.edits();
  if (more.empty() || fix.edits.empty()) return fix.edits.clear();
  fix.edits.insert(fix.edits.end(), more.begin(), more.end());
  std::ranges::stable_sort(fix.edits, {},
                           [](const edits::Edit& edit) { return std::tie(edit.file, edit.span); });
}

}  // namespace whygrad::analysis::cures
