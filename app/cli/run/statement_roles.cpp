#include "app/cli/run/statement_roles.hpp"

#include <algorithm>

namespace whygrad::cli {
namespace {

using edits::as;
using syntax::Expr;
using syntax::Stmt;

std::string callee_name(const Expr* expression) {
  const auto* call = as<syntax::Call>(expression);
  if (call == nullptr) return {};
  const std::string dotted = edits::dotted_name(call->callee);
  return dotted.empty() ? std::string(edits::last_name(expression)) : dotted;
}

bool mentions(const std::vector<const Expr*>& expressions, const std::string& name) {
  return std::ranges::any_of(expressions, [&](const Expr* part) { return edits::dotted_name(part) == name; });
}

// As in `x = x.cuda()`.
bool only_updates_its_targets(const syntax::Assign& assign) {
  const std::vector<const Expr*> value = edits::expressions_in(assign.value);
  return std::ranges::all_of(assign.targets, [&](const Expr* target) {
    return std::ranges::all_of(edits::expressions_in(target), [&](const Expr* part) {
      const auto* name = as<syntax::Name>(part);
      return name == nullptr || (name->id != "self" && mentions(value, name->id));
    });
  });
}

// The `if` whose branch begins with the statement, and of an `elif` the first of the chain.
const Stmt* choice_opened_by(const edits::Source& source, const Stmt* statement) {
  const Stmt* choice = source.parent(statement);
  if (as<syntax::If>(choice) == nullptr || source.block_of(statement).front() != statement) return nullptr;
  while (source.text().at(choice->span).starts_with("elif")) choice = source.parent(choice);
  return choice;
}

bool wraps_backward_of(const Stmt* wrapped, const Stmt* plain) {
  const auto* statement = as<syntax::Evaluate>(plain);
  const Expr* call = statement != nullptr ? statement->value : nullptr;
  const auto* loss = as<syntax::Name>(edits::receiver(call));
  return loss != nullptr && edits::last_name(call) == "backward" &&
         mentions(edits::expressions_in(wrapped), loss->id);
}

}  // namespace

std::vector<std::string> callees_of(const Stmt* statement) {
  std::vector<std::string> callees;
  for (const Expr* expression : edits::expressions_in(statement)) {
    std::string name = callee_name(expression);
    if (!name.empty()) callees.push_back(std::move(name));
  }
  return callees;
}

std::string outermost_callee(const Stmt* statement) {
  const std::vector<const Expr*> parts = edits::operands(statement);
  return parts.empty() ? std::string() : callee_name(parts.back());
}

bool always_pauses(const Expr* expression) {
  const std::string_view name = edits::last_name(expression);
  const auto* call = as<syntax::Call>(expression);
  return (name == "no_grad" || name == "inference_mode" || name == "stop_recording") &&
         (call == nullptr || (call->arguments.empty() && call->keywords.empty()));
}

bool can_reroute(const Stmt* statement, int cut_line) {
  const auto yields = [](const Expr* expression) { return as<syntax::Yield>(expression) != nullptr; };
  if (as<syntax::Return>(statement) != nullptr || as<syntax::Continue>(statement) != nullptr ||
      std::ranges::any_of(edits::expressions_in(statement), yields))
    return true;
  // What `x += 1` and `x = x.cuda()` give before the cut still has to pass it.
  if (as<syntax::AugmentedAssign>(statement) != nullptr) return statement->span.line >= cut_line;
  if (const auto* assign = as<syntax::Assign>(statement))
    return edits::blocks(statement).empty() &&
           (statement->span.line >= cut_line || !only_updates_its_targets(*assign));
  // As in `terms.append(penalty(h))`.
  const std::string callee = outermost_callee(statement);
  const std::string name = callee.substr(callee.rfind('.') + 1);
  return name == "append" || name == "extend" || name == "update" || name.starts_with("add");
}

bool are_alternatives(const edits::Source& source, const Stmt* one, const Stmt* other) {
  const Stmt* choice = choice_opened_by(source, one);
  const Stmt* other_choice = choice_opened_by(source, other);
  return choice != nullptr && other_choice != nullptr &&
         source.parent(choice) == source.parent(other_choice) &&
         (wraps_backward_of(one, other) || wraps_backward_of(other, one));
}

}  // namespace whygrad::cli
