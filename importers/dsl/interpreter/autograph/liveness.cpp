#include "importers/dsl/interpreter/autograph/liveness.hpp"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "importers/dsl/interpreter/autograph/children.hpp"
#include "importers/dsl/runtime/execution.hpp"

namespace whygrad::dsl {
namespace {

using syntax::as;
using syntax::Block;
using syntax::Expr;
using syntax::Stmt;

int slot_number(const syntax::Name& name) {
  return name.slot.global ? -1 - name.slot.index : name.slot.index;
}

template <typename Node>
const Node* statement_as(const Stmt& statement) {
  return std::get_if<Node>(&statement.node);
}

// What a block does, its inner blocks included.
struct Activity {
  void add(Statements block, bool in_inner_loop) {
    Execution::current().check_stack();
    for (const Stmt* statement : block) {
      returns = returns || statement_as<syntax::Return>(*statement) != nullptr;
      breaks = breaks || (!in_inner_loop && statement_as<syntax::Break>(*statement) != nullptr);
      jumps = jumps || breaks || (!in_inner_loop && statement_as<syntax::Continue>(*statement) != nullptr);
      const StatementParts parts = parts_of(*statement);
      for (const Expr* target : parts.targets) add_target(target);
      for (const Block* inner : parts.blocks) add(*inner, in_inner_loop || inner == parts.loop_body);
    }
  }

  void add_target(const Expr* target) {
    if (as<syntax::Display>(target) != nullptr || as<syntax::Starred>(target) != nullptr) {
      for (const Expr* part : children_of(*target)) add_target(part);
    } else if (target != nullptr && !spelled_path(*target).empty()) {
      assigned.emplace(spelled_path(*target), target);
    }
  }

  std::map<std::string, const Expr*> assigned;
  bool returns = false;
  bool jumps = false;
  bool breaks = false;
};

bool may_leave_block(Stmt* const& statement) {
  Activity activity;
  activity.add({&statement, 1}, false);
  return activity.returns || activity.jumps;
}

// `self.total` is state only if `self` is there before the block.
bool rests_on(const Expr& path, const std::set<int>& live) {
  if (const auto* name = as<syntax::Name>(&path)) return live.contains(slot_number(*name));
  const std::vector<const Expr*> parts = children_of(path);
  return std::all_of(parts.begin(), parts.end(), [&](const Expr* part) { return rests_on(*part, live); });
}

}  // namespace

std::string spelled_path(const Expr& expr) {
  Execution::current().check_stack();
  if (const auto* name = as<syntax::Name>(&expr)) return name->id;
  if (const auto* access = as<syntax::Attribute>(&expr)) {
    const std::string owner = spelled_path(*access->object);
    return owner.empty() ? owner : owner + "." + access->name;
  }
  const auto* subscript = as<syntax::Subscript>(&expr);
  if (subscript == nullptr) return {};
  const std::string owner = spelled_path(*subscript->object);
  std::string index = spelled_path(*subscript->index);
  if (const auto* number = as<syntax::IntLiteral>(subscript->index)) index = std::to_string(number->value);
  if (const auto* text = as<syntax::StringLiteral>(subscript->index)) index = "'" + text->value + "'";
  return owner.empty() || index.empty() ? "" : fmt::format("{}[{}]", owner, index);
}

bool always_returns(const Block& block) {
  Execution::current().check_stack();
  return std::any_of(block.begin(), block.end(), [](const Stmt* statement) {
    if (const auto* choice = statement_as<syntax::If>(*statement))
      return always_returns(choice->body) && always_returns(choice->otherwise);
    if (const auto* with = statement_as<syntax::With>(*statement)) return always_returns(with->body);
    return statement_as<syntax::Return>(*statement) != nullptr;
  });
}

Liveness::Liveness(const syntax::Function& function) {
  for (const syntax::Capture& capture : function.layout.captures) nonlocals_.insert(capture.inner);
  live_before(function.body, {}, true);
}

void Liveness::add_reads(const Expr* expr, Slots& live) {
  if (expr == nullptr) return;
  Execution::current().check_stack();
  if (const auto* name = as<syntax::Name>(expr)) live.insert(slot_number(*name));
  for (const Expr* child : children_of(*expr)) add_reads(child, live);
  const auto* function = as<syntax::Function>(expr);
  if (function != nullptr) inner_functions_.insert(function);
  const syntax::Layout* inner = layout_of(*expr);
  if (inner == nullptr) return;
  for (const syntax::Capture& capture : inner->captures) {
    live.insert(capture.outer);
    if (function != nullptr && function->name != "<lambda>")
      closed_over_.emplace(expr->span.line, capture.outer);
  }
}

void Liveness::assign(const Expr* target, Slots& live) {
  if (const auto* name = as<syntax::Name>(target)) {
    live.erase(slot_number(*name));
  } else if (as<syntax::Display>(target) != nullptr || as<syntax::Starred>(target) != nullptr) {
    for (const Expr* part : children_of(*target)) assign(part, live);
  } else {
    add_reads(target, live);
  }
}

Liveness::Slots Liveness::live_before(Statements block, const Slots& after_block, bool remember) {
  Slots live = after_block;
  for (std::size_t index = block.size(); index-- > 0;) {
    Execution::current().step();
    Execution::current().check_stack();
    const Stmt& statement = *block[index];
    if (may_leave_block(block[index])) live.insert(after_block.begin(), after_block.end());
    const auto* choice = statement_as<syntax::If>(statement);
    Slots before;
    if (choice == nullptr) {
      before = live_before(statement, live, remember);
    } else {
      for (const Block* branch : {&choice->body, &choice->otherwise})
        before.merge(live_before(*branch, always_returns(*branch) ? after_block : live, remember));
      add_reads(choice->condition, before);
    }
    if (remember) facts_[&statement] = {before, std::move(live), after_block};
    live = std::move(before);
  }
  return live;
}

Liveness::Slots Liveness::live_before_loop(const Expr* test, const Expr* target, const Block& body,
                                           Slots after, bool remember) {
  add_reads(test, after);
  Slots in_pass = live_before(body, after, false);
  assign(target, in_pass);
  after.merge(in_pass);
  if (remember) live_before(body, after, true);
  return after;
}

Liveness::Slots Liveness::live_before(const Stmt& statement, Slots after, bool remember) {
  const StatementParts parts = parts_of(statement);
  if (const auto* loop = statement_as<syntax::While>(statement)) {
    return live_before_loop(loop->condition, nullptr, loop->body,
                            live_before(loop->otherwise, after, remember), remember);
  }
  if (const auto* loop = statement_as<syntax::For>(statement)) {
    after = live_before_loop(nullptr, loop->target, loop->body, live_before(loop->otherwise, after, remember),
                             remember);
  } else {
    // Of a `try`, any block may be cut short or left out.
    const bool is_certain = parts.blocks.size() == 1;
    for (auto block = parts.blocks.rbegin(); block != parts.blocks.rend(); ++block) {
      Slots before = live_before(**block, after, remember);
      if (is_certain || *block == parts.blocks.front()) after.clear();
      after.merge(before);
    }
    for (const Expr* target : parts.targets) assign(target, after);
  }
  for (const Expr* read : parts.reads) add_reads(read, after);
  return after;
}

Liveness::State Liveness::state_of(std::initializer_list<Statements> blocks, const Expr* target,
                                   std::uint32_t line, const Slots& before, Slots after, bool is_loop) const {
  Activity activity;
  activity.add_target(target);
  for (const Statements block : blocks) activity.add(block, false);
  for (const auto& [defined, slot] : closed_over_) {
    if (defined < line) after.insert(slot);
  }
  State state{.returns = activity.returns, .jumps = activity.jumps, .breaks = activity.breaks};
  std::vector<const Expr*> only_read;
  for (const auto& [path, assigned] : activity.assigned) {
    const auto* name = as<syntax::Name>(assigned);
    if (name == nullptr) {
      if (rests_on(*assigned, before)) state.targets.push_back(assigned);
      continue;
    }
    const int slot = slot_number(*name);
    if (before.contains(slot) && !after.contains(slot)) {
      (is_loop ? state.targets : only_read).push_back(assigned);
    } else if (after.contains(slot) || nonlocals_.contains(slot)) {
      state.targets.push_back(assigned);
    }
  }
  state.results = state.targets.size();
  state.targets.insert(state.targets.end(), only_read.begin(), only_read.end());
  return state;
}

Liveness::State Liveness::of_if(const Stmt& statement, Statements rest) const {
  const auto& choice = std::get<syntax::If>(statement.node);
  const Facts& facts = facts_.at(&statement);
  const bool ends_block = always_returns(choice.body) || always_returns(choice.otherwise);
  return state_of({choice.body, choice.otherwise, rest}, nullptr, statement.span.line, facts.before,
                  ends_block ? facts.after_block : facts.after, false);
}

Liveness::State Liveness::of_rest(Statements rest) const {
  const Facts& facts = facts_.at(rest.front());
  return state_of({rest}, nullptr, rest.front()->span.line, facts.before, facts.after_block, false);
}

Liveness::State Liveness::of_loop(const Stmt& statement) const {
  const StatementParts parts = parts_of(statement);
  const Facts& facts = facts_.at(&statement);
  return state_of({*parts.loop_body}, parts.targets.empty() ? nullptr : parts.targets.front(),
                  statement.span.line, facts.before, facts.after, true);
}

}  // namespace whygrad::dsl
