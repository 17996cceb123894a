// Turns assignments that rebind a variable's name into updates of the variable.
#include <algorithm>
#include <optional>

#include <fmt/core.h>

#include "engine/analysis/cures/tapes/leaves.hpp"
#include "engine/analysis/cures/tapes/tape_block.hpp"
#include "engine/analysis/dialects/variable_code.hpp"

namespace whygrad::analysis::cures {
namespace {

struct Update {
  const Expr* variable = nullptr;
  std::string_view pattern;
  const Expr* amount = nullptr;
};

// What one statement becomes.
struct Updates {
  const Stmt* statement = nullptr;
  std::vector<Update> updates;
  const syntax::ForClause* loop = nullptr;  // if it built a new list of them
};

// These only served to keep the new tensor out of the graph, or to make it a leaf again.
const Expr* without_wrappers(const Expr* value) {
  while ((is_call_of(value, "detach clone requires_grad_") && edits::operands(value).size() == 1) ||
         (as<syntax::Attribute>(value) != nullptr && edits::last_name(value) == "data"))
    value = edits::receiver(value);
  return value;
}

std::string_view pattern_for(const VariableCode& code, syntax::BinaryOp op) {
  return op == syntax::BinaryOp::add        ? code.add
         : op == syntax::BinaryOp::subtract ? code.subtract
         : op == syntax::BinaryOp::multiply ? code.multiply
                                            : std::string_view();
}

Update update_of(const edits::Source& source, const VariableCode& code, const Expr* variable,
                 const Expr* value) {
  value = without_wrappers(value);
  const auto* binary = as<syntax::Binary>(value);
  if (binary != nullptr && !pattern_for(code, binary->op).empty() &&
      source.text(without_wrappers(binary->left)) == source.text(variable))
    return {variable, pattern_for(code, binary->op), binary->right};
  return {variable, code.assign, value};
}

// `[p - rate * g for p, g in zip(params, grads)]`
std::optional<Updates> updates_of_all(const edits::Source& source, const VariableCode& code,
                                      const Stmt* statement, const syntax::Comprehension& all) {
  const auto* binary = as<syntax::Binary>(without_wrappers(all.element));
  if (binary == nullptr || all.clauses.size() != 1 || !all.clauses.front().conditions.empty()) return {};
  const Expr* variable = without_wrappers(binary->left);
  if (as<syntax::Name>(variable) == nullptr && as<syntax::Subscript>(variable) == nullptr) return {};
  // The names of a `for` statement outlive it, unlike those of a comprehension.
  for (const Expr* name : edits::expressions_in(all.clauses.front().target)) {
    if (as<syntax::Name>(name) == nullptr) continue;
    for (const edits::Binding& earlier : edits::bindings_before(source, statement, source.text(name))) {
      if (as<syntax::For>(earlier.statement) == nullptr || source.encloses(earlier.statement, statement))
        return {};
    }
  }
  return Updates{statement, {update_of(source, code, variable, all.element)}, &all.clauses.front()};
}

std::optional<Updates> updates_of(const edits::Source& source, const VariableCode& code,
                                  const Stmt* statement) {
  const Expr* target = assigned_by(statement);
  if (target == nullptr) return {};
  if (const auto* augmented = as<syntax::AugmentedAssign>(statement)) {
    const std::string_view pattern = pattern_for(code, augmented->op);
    return pattern.empty() ? std::nullopt
                           : std::optional<Updates>({statement, {{target, pattern, augmented->value}}});
  }
  const Expr* value = as<syntax::Assign>(statement)->value;
  if (const auto* all = as<syntax::Comprehension>(value))
    return updates_of_all(source, code, statement, *all);
  const auto* targets = as<syntax::Display>(target);
  const auto* values = as<syntax::Display>(value);
  if (targets == nullptr && values == nullptr)
    return Updates{statement, {update_of(source, code, target, value)}};
  if (targets == nullptr || values == nullptr || targets->items.size() != values->items.size()) return {};
  Updates found{statement};
  for (std::size_t at = 0; at < targets->items.size(); ++at) {
    const std::set<std::string> reads = edits::uses_of(source, values->items[at]).reads;
    for (const Update& earlier : found.updates) {
      if (touches(reads, edits::dotted_name(earlier.variable))) return {};
    }
    found.updates.push_back(update_of(source, code, targets->items[at], values->items[at]));
  }
  return found;
}

// It goes on with the same variable, as a clipping does, or steps another along its own `.grad`.
bool belongs_with(const edits::Source& source, const Stmt* statement, const Statements& run) {
  const Expr* target = assigned_by(statement);
  if (as<syntax::Assign>(statement) == nullptr || target == nullptr) return false;
  const std::string name(source.text(target));
  const auto spells = [&](const std::string& code) {
    const Expr* value = as<syntax::Assign>(statement)->value;
    return std::ranges::any_of(edits::expressions_in(value),
                               [&](const Expr* part) { return source.text(part) == code; });
  };
  const bool is_same =
      std::ranges::any_of(run, [&](const Stmt* other) { return source.text(assigned_by(other)) == name; });
  return spells(name + ".grad") || (is_same && spells(name));
}

Statements run_of_updates(const edits::Source& source, const Stmt* statement) {
  Statements run{statement};
  Statements before = statements_before(source, statement);
  for (; !before.empty() && belongs_with(source, before.back(), run); before.pop_back())
    run.insert(run.begin(), before.back());
  for (const Stmt* next : statements_after(source, statement)) {
    if (!belongs_with(source, next, run)) break;
    run.push_back(next);
  }
  return run;
}

// By the program, in the loop or the function that updates it.
bool is_cleared(const edits::Source& source, const Stmt* statement, const Expr* variable) {
  const auto clears = [&](const Expr* each) {
    if (is_call_of(each, "zero_grad")) return true;
    const Expr* gradient = is_call_of(each, "zero_")        ? without_wrappers(edits::receiver(each))
                           : edits::is_target(source, each) ? each
                                                            : nullptr;
    if (edits::last_name(gradient) != "grad" || edits::receiver(gradient) == nullptr) return false;
    const std::vector<edits::Binding> bindings = edits::bindings_of(source, edits::receiver(gradient));
    const auto by_loop = [](const edits::Binding& binding) { return is_loop(binding.statement); };
    return source.text(edits::receiver(gradient)) == source.text(variable) ||
           std::ranges::any_of(bindings, by_loop);
  };
  return any_expression({enclosing(source, statement).back()}, clears);
}

// `history.append(w)` and `previous = w` kept the value of that step, and would now follow the variable.
void keep_snapshots(Rewrite& rewrite, const edits::Source& source, const VariableCode& code,
                    const Stmt* statement, const Expr* variable) {
  const Stmt* loop = loop_around(source, statement);
  if (loop == nullptr) return;
  const auto is_kept = [&](const Expr* each) {
    if (source.text(each) != source.text(variable) || edits::is_target(source, each)) return false;
    const auto* assign = as<syntax::Assign>(source.statement_of(each));
    if (is_call_of(source.parent(each), "append")) return true;
    const std::string name =
        assign != nullptr && assign->value == each ? edits::dotted_name(assign->targets.front()) : "";
    // One that is read before the update is only another name.
    const auto follows_update = [&](Place read) {
      return read.expression->extent.line > statement->extent.end_line;
    };
    return !name.empty() &&
           std::ranges::any_of(edits::reads_of(source, source.statement_of(each)), follows_update);
  };
  for (const Expr* kept : find_expressions({loop}, is_kept)) rewrite.replace(kept, code.snapshot, {kept});
}

// A `global w` that only served the assignment.
void drop_declarations(Rewrite& rewrite, const edits::Source& source, const Statements& run) {
  const Stmt* function = source.function_of(run.front());
  if (function == nullptr) return;
  Statements others = with_blocks(function);
  std::erase_if(others,
                [&](const Stmt* each) { return contains(run, each) || !edits::blocks(each).empty(); });
  const std::set<std::string> still_bound = uses_of(source, others).binds;
  for (const Stmt* statement : others) {
    const auto* declare = as<syntax::Declare>(statement);
    if (declare != nullptr && std::ranges::none_of(declare->names, [&](const std::string& name) {
          return still_bound.contains(name);
        }))
      rewrite.remove(statement);
  }
}

// Lines of a pattern, with their operands.
struct Lines {
  void add(int depth, std::string_view pattern, const Operands& own = {}) {
    if (!text.empty()) text += '\n';
    text.append(4 * depth, ' ');
    for (std::size_t at = 0; at < pattern.size(); ++at) {
      const bool is_operand = at > 0 && pattern[at - 1] == '$' && pattern[at] >= '0' && pattern[at] <= '9';
      text +=
          is_operand ? std::to_string(operands.size() + (pattern[at] - '0')) : std::string(1, pattern[at]);
    }
    operands.insert(operands.end(), own.begin(), own.end());
  }

  std::string text;
  Operands operands;
};

}  // namespace

std::vector<Fix> update_in_place(const CureSite& site, const Code& code) {
  if (code.source == nullptr || assigned_by(code.statement) == nullptr) return {};
  const edits::Source& source = *code.source;
  const VariableCode& words = variable_code(site.trace);
  const Statements run = run_of_updates(source, code.statement);
  const bool needs_block = !words.unrecorded.empty() && !is_paused(source, code.statement);
  const bool piles_up = std::ranges::count(site.trace.queries, QueryKind::backward, &Query::kind) > 0;

  Rewrite rewrite(source);
  Lines lines;
  if (needs_block) lines.add(0, words.unrecorded);
  const int depth = needs_block ? 1 : 0;
  std::vector<const Expr*> variables;
  for (const Stmt* statement : run) {
    const std::optional<Updates> found = updates_of(source, words, statement);
    if (!found) return {};
    if (found->loop != nullptr)
      lines.add(depth, "for $0 in $1:", {found->loop->target, found->loop->iterable});
    for (const Update& update : found->updates) {
      lines.add(found->loop != nullptr ? depth + 1 : depth, update.pattern, {update.variable, update.amount});
      const auto is_it = [&](const Expr* known) {
        return source.text(known) == source.text(update.variable);
      };
      if (found->loop == nullptr && std::ranges::none_of(variables, is_it))
        variables.push_back(update.variable);
      if (found->loop != nullptr && piles_up && !is_cleared(source, statement, update.variable))
        lines.add(depth + 1, words.clear_gradient, {update.variable});
    }
    if (statement != run.front()) rewrite.remove(statement);
  }
  for (const Expr* variable : variables) {
    if (piles_up && !is_cleared(source, code.statement, variable))
      lines.add(depth, words.clear_gradient, {variable});
    keep_snapshots(rewrite, source, words, code.statement, variable);
  }
  rewrite.replace(run.front(), lines.text, lines.operands);
  // `w -= step` still binds the name.
  if (words.unrecorded.empty()) drop_declarations(rewrite, source, run);
  return {restoring(fmt::format("update {} in place", results_of(source, run)), rewrite)};
}

}  // namespace whygrad::analysis::cures
