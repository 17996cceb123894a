#include "engine/analysis/cures/formulas/formula_rewrite.hpp"

#include <algorithm>

namespace whygrad::analysis::cures {

Place FormulaRewrite::open(Place place) {
  while (place.source == &source_ && as<syntax::Name>(place.expression) != nullptr) {
    const std::optional<edits::Binding> binding = edits::sure_binding(source_, place.expression);
    if (!binding || binding->source != &source_) break;
    const Stmt* statement = binding->statement;
    const auto* assign = as<syntax::Assign>(statement);
    if (assign == nullptr || assign->targets.size() != 1 || assign->value != binding->value ||
        source_.scope_of(statement) != source_.scope_of(place.statement()) ||
        statement->extent >= place.statement()->extent ||
        !stays_the_same(place, statement, place.statement()))
      break;
    if (!contains(opened_, statement)) opened_.push_back(statement);
    place = place.at(assign->value);
  }
  return place;
}

void FormulaRewrite::replace(Place root, std::string pattern, std::vector<Place> operands) {
  replacements_.push_back({root, std::move(pattern), std::move(operands)});
}

bool FormulaRewrite::is_dropped(const Expr* read) const {
  bool is_replaced = contains(unread_, source_.statement_of(read));
  for (const Replacement& one : replacements_) {
    const auto holds_it = [&](Place operand) { return lies_within(read, operand.expression); };
    if (std::ranges::any_of(one.operands, holds_it)) return false;
    is_replaced = is_replaced || lies_within(read, one.root.expression);
  }
  return is_replaced;
}

void FormulaRewrite::find_unread() {
  std::ranges::sort(opened_, std::greater(), &Stmt::extent);
  for (const Stmt* statement : opened_) {
    const auto is_gone = [&](Place read) { return is_dropped(read.expression); };
    if (std::ranges::all_of(edits::reads_of(source_, statement), is_gone)) unread_.push_back(statement);
  }
}

std::string FormulaRewrite::name_for(Place operand, Place root) {
  const Stmt* home = operand.statement();
  if (home == root.statement()) return {};
  if (const auto known = named_.find(operand.expression); known != named_.end()) return known->second;
  const bool goes = contains(unread_, home);
  const bool is_simple = !edits::dotted_name(operand.expression).empty() || number_in(operand).has_value();
  const bool is_rebound_at_home =
      !goes && overlap(uses_of(source_, operand.expression).reads, written(uses_of(source_, home)));
  if (is_simple && !is_rebound_at_home && stays_the_same(operand, home, root.statement())) return {};

  const std::string name = unused_name(source_, names_);
  if (!named_.empty()) {
    rewrite_.replace(static_cast<const Expr*>(nullptr), name);  // a second new name is no small edit any more
  } else if (goes) {
    rewrite_.replace(home, name + " = $0", {operand.expression});
  } else {
    rewrite_.extract(operand.expression, name);
  }
  return named_[operand.expression] = name;
}

Rewrite& FormulaRewrite::finish() {
  find_unread();
  for (Replacement& one : replacements_) {
    Operands operands;
    for (const Place operand : one.operands) {
      const std::string name = operand ? name_for(operand, one.root) : std::string();
      if (!name.empty()) fill_operand(one.pattern, operands.size(), name);
      operands.push_back(operand.expression);
    }
    rewrite_.replace(one.root.expression, one.pattern, operands);
  }
  for (const Stmt* statement : unread_) {
    const auto is_renamed = [&](const auto& named) { return source_.statement_of(named.first) == statement; };
    if (std::ranges::none_of(named_, is_renamed)) rewrite_.remove(statement);
  }
  return rewrite_;
}

}  // namespace whygrad::analysis::cures
