#include "engine/edits/flow.hpp"

#include <algorithm>
#include <numeric>

namespace whygrad::edits {
namespace {

std::vector<int> joined(std::vector<int> steps, const std::vector<int>& more) {
  steps.insert(steps.end(), more.begin(), more.end());
  return steps;
}

bool has_star(const syntax::Display& display) {
  return std::ranges::any_of(display.items,
                             [](const Expr* item) { return as<syntax::Starred>(item) != nullptr; });
}

std::optional<Binding> binding_in_lambda(const Source& source, const Expr* lambda, std::string_view name) {
  for (const syntax::Parameter& parameter : as<syntax::Function>(lambda)->parameters) {
    if (parameter.name == name)
      return Binding{&source, source.statement_of(lambda), nullptr, nullptr, &parameter};
  }
  return std::nullopt;
}

std::optional<Binding> binding_in_loop(const Source& source, const Expr* loop, std::string_view name) {
  for (const syntax::ForClause& clause : as<syntax::Comprehension>(loop)->clauses) {
    for (const Expr* target : expressions_in(clause.target)) {
      if (dotted_name(target) == name) return Binding{&source, source.statement_of(loop), target};
    }
  }
  return std::nullopt;
}

}  // namespace

bool is_below(std::string_view name, std::string_view prefix) {
  return name.starts_with(prefix) && (name.size() == prefix.size() || name[prefix.size()] == '.');
}

std::string_view root_of(std::string_view name) { return name.substr(0, name.find('.')); }

std::optional<Binding> binding_in_expression(const Source& source, const Expr* place, std::string_view name) {
  for (const Expr* outer = source.parent(place); outer != nullptr; outer = source.parent(place = outer)) {
    std::optional<Binding> found;
    // A lambda's defaults and a comprehension's first iterable are evaluated outside it.
    if (const auto* lambda = as<syntax::Function>(outer)) {
      if (lambda->name == "<lambda>" && place == operands(outer).back())
        found = binding_in_lambda(source, outer, name);
    } else if (const auto* loop = as<syntax::Comprehension>(outer)) {
      if (place != loop->clauses.front().iterable) found = binding_in_loop(source, outer, name);
    }
    if (found) return found;
  }
  return std::nullopt;
}

std::string_view self_of(const Source& source, const Stmt* definition) {
  const auto* method = defined_by<syntax::Function>(definition);
  if (method == nullptr || method->parameters.empty() ||
      defined_by<syntax::Class>(source.scope_of(definition)) == nullptr)
    return {};
  const auto is_static = [](const Expr* decorator) { return last_name(decorator) == "staticmethod"; };
  return std::ranges::any_of(method->decorators, is_static) ? std::string_view()
                                                            : method->parameters.front().name;
}

Flow::Flow(const Source& source) : source_(source) {
  first_steps_[nullptr] = add_step(nullptr, add_block(source.body(), {add_step(nullptr, {})}));
  for (const Stmt* statement : source.statements()) {
    if (as<syntax::Assign>(statement) == nullptr) continue;
    for (const Block* body : blocks(statement)) add_block(*body, {add_step(nullptr, {})});
  }
  find_locals();
  for (Store& store : stores_) {
    store.variable = variable(source.scope_of(store.binding.statement), store.name);
    stores_by_name_[store.name].push_back(&store);
    stores_by_statement_[store.binding.statement].push_back(&store);
  }
  for (const Stmt* statement : source.statements()) {
    for (const Expr* expression : expressions_in(statement)) {
      const auto* name = as<syntax::Name>(expression);
      if (name != nullptr && !is_target(expression)) mentioned_.insert(name->id);
    }
  }
}

std::vector<const Store*> Flow::stores_of(const std::string& name) const {
  const auto found = stores_by_name_.find(name);
  return found != stores_by_name_.end() ? found->second : std::vector<const Store*>();
}

std::vector<const Store*> Flow::stores_in(const Stmt* statement) const {
  const auto found = stores_by_statement_.find(statement);
  return found != stores_by_statement_.end() ? found->second : std::vector<const Store*>();
}

int Flow::add_step(const Stmt* statement, const Steps& previous) {
  const int step = static_cast<int>(steps_.size());
  steps_.push_back({statement});
  link(previous, step);
  return step;
}

void Flow::link(const Steps& previous, int step) {
  for (const int earlier : previous) {
    steps_[earlier].next.push_back(step);
    steps_[step].previous.push_back(earlier);
  }
}

// A negative step only marks the target.
void Flow::add_store(int step, const Expr* target, const Expr* value, bool is_certain) {
  if (target == nullptr) return;
  if (const auto* starred = as<syntax::Starred>(target)) return add_store(step, starred->value, nullptr);
  if (const auto* targets = as<syntax::Display>(target)) {
    const auto* values = as<syntax::Display>(value);
    const bool is_paired = values != nullptr && values->kind != syntax::Collection::set &&
                           values->items.size() == targets->items.size() && !has_star(*values) &&
                           !has_star(*targets);
    for (std::size_t at = 0; at < targets->items.size(); ++at)
      add_store(step, targets->items[at], is_paired ? values->items[at] : nullptr);
    return;
  }
  const Stmt* statement = source_.statement_of(target);
  const auto* update = as<syntax::AugmentedAssign>(statement);
  const bool deletes = as<syntax::Delete>(statement) != nullptr && step >= 0 && is_certain;
  if (!deletes && (update == nullptr || update->target != target)) targets_.insert(target);
  std::string name = dotted_name(target);
  if (step < 0 || name.empty()) return;
  steps_[step].stores.push_back(stores_.size());
  stores_.push_back({{&source_, statement, target, value}, std::move(name), {}, is_certain, deletes});
}

// All but the targets of a `for` and an `except`, which are bound in steps of their own.
void Flow::add_stores(int step) {
  using namespace syntax;
  const Stmt* statement = steps_[step].statement;
  for (const Expr* expression : expressions_in(statement)) {
    if (const auto* walrus = as<Walrus>(expression)) add_store(step, walrus->target, walrus->value, false);
    if (const auto* loop = as<Comprehension>(expression)) {
      for (const ForClause& clause : loop->clauses) add_store(-1, clause.target, nullptr);
    }
  }
  if (const auto* assign = as<Assign>(statement)) {
    for (const Expr* target : assign->targets) add_store(step, target, assign->value);
  } else if (const auto* update = as<AugmentedAssign>(statement)) {
    add_store(step, update->target, nullptr);
  } else if (const auto* deletion = as<Delete>(statement)) {
    add_store(step, deletion->target, nullptr);
  } else if (const auto* import = as<Import>(statement)) {
    add_store(step, import->target, nullptr);
  } else if (const auto* with = as<With>(statement)) {
    add_store(step, with->target, nullptr);
  } else if (const auto* declaration = as<Annotate>(statement)) {
    add_store(-1, declaration->target, nullptr);
  } else if (const auto* match = as<Match>(statement)) {
    for (const Case& clause : match->cases) {
      for (const Expr* capture : clause.captures) add_store(step, capture, nullptr, false);
    }
  }
}

Flow::Steps Flow::add_block(const Block& block, Steps previous) {
  for (const Stmt* statement : block) previous = add_statement(statement, previous);
  return previous;
}

Flow::Steps Flow::add_statement(const Stmt* statement, const Steps& previous) {
  using namespace syntax;
  const int step = first_steps_[statement] = add_step(statement, previous);
  add_stores(step);
  if (const auto* branch = as<If>(statement)) {
    const Steps taken = add_block(branch->body, {step});
    return joined(add_block(branch->otherwise, {step}), taken);
  }
  if (const auto* loop = as<For>(statement)) {
    const int head = add_step(nullptr, {step});
    const int first = add_step(nullptr, {head});
    add_store(first, loop->target, nullptr);
    return add_loop(head, first, loop->body, loop->otherwise, false);
  }
  if (const auto* loop = as<While>(statement)) {
    const auto* constant = as<BoolLiteral>(loop->condition);
    return add_loop(step, step, loop->body, loop->otherwise, constant != nullptr && constant->value);
  }
  if (const auto* match = as<Match>(statement)) {
    Steps ends{step};
    for (const Case& clause : match->cases) ends = joined(std::move(ends), add_block(clause.body, {step}));
    return ends;
  }
  if (const auto* with = as<With>(statement)) return add_block(with->body, {step});
  if (const auto* attempt = as<Try>(statement)) return add_try(step, *attempt);
  if (as<Break>(statement) != nullptr && !loops_.empty()) {
    loops_.back().breaks.push_back(step);
  } else if (as<Continue>(statement) != nullptr && !loops_.empty()) {
    link({step}, loops_.back().head);
  } else if (as<Return>(statement) == nullptr && as<Raise>(statement) == nullptr) {
    return {step};
  }
  return {};
}

Flow::Steps Flow::add_loop(int head, int first, const Block& body, const Block& otherwise, bool is_endless) {
  loops_.push_back({head});
  link(add_block(body, {first}), head);
  const Steps breaks = std::move(loops_.back().breaks);
  loops_.pop_back();
  return joined(add_block(otherwise, is_endless ? Steps() : Steps{head}), breaks);
}

// Any step of the body may raise, and any step of the whole statement may leave through `finally`.
Flow::Steps Flow::add_try(int step, const syntax::Try& attempt) {
  const auto steps_so_far = [&] {
    Steps all(steps_.size() - step);
    std::iota(all.begin(), all.end(), step);
    return all;
  };
  const std::size_t earlier_breaks = loops_.empty() ? 0 : loops_.back().breaks.size();
  Steps ends = add_block(attempt.body, {step});
  const int raised = add_step(nullptr, steps_so_far());
  ends = add_block(attempt.otherwise, std::move(ends));
  for (const syntax::Handler& handler : attempt.handlers) {
    const int caught = add_step(nullptr, {raised});
    add_store(caught, handler.target, nullptr);
    ends = joined(std::move(ends), add_block(handler.body, {caught}));
  }
  if (attempt.finally.empty()) return ends;
  ends = add_block(attempt.finally, steps_so_far());
  if (!loops_.empty()) {
    Loop& loop = loops_.back();
    link(ends, loop.head);
    if (loop.breaks.size() > earlier_breaks) loop.breaks = joined(std::move(loop.breaks), ends);
  }
  return ends;
}

void Flow::find_locals() {
  for (const Store& store : stores_)
    scopes_[source_.scope_of(store.binding.statement)].locals.insert(store.name);
  for (const Stmt* statement : source_.statements()) {
    if (const auto* function = defined_by<syntax::Function>(statement)) {
      for (const syntax::Parameter& parameter : function->parameters)
        scopes_[statement].locals.insert(parameter.name);
    } else if (const auto* declaration = as<syntax::Declare>(statement)) {
      Scope& scope = scopes_[source_.scope_of(statement)];
      (declaration->global ? scope.globals : scope.nonlocals)
          .insert(declaration->names.begin(), declaration->names.end());
    }
  }
}

// The functions in a class see past its members.
const Stmt* Flow::owner(const Stmt* scope, std::string_view name) const {
  for (; scope != nullptr; scope = source_.function_of(scope)) {
    const auto found = scopes_.find(scope);
    if (found == scopes_.end()) continue;
    if (found->second.globals.contains(name)) break;
    if (found->second.locals.contains(name) && !found->second.nonlocals.contains(name)) return scope;
  }
  return nullptr;
}

Variable Flow::variable(const Stmt* scope, std::string_view name) const {
  const std::string_view root = root_of(name);
  const Stmt* holder = owner(scope, root);
  if (root != name && root == self_of(source_, holder))
    return {source_.scope_of(holder), std::string(name.substr(root.size()))};
  return {holder, std::string(name)};
}

Flow::Reaching Flow::before(const Stmt* statement, std::string_view name) const {
  Reaching reaching;
  Steps pending = steps_[first_steps_.at(statement)].previous;
  reaching.from_outside = pending.empty();
  for (std::vector<bool> seen(steps_.size()); !pending.empty();) {
    const int index = pending.back();
    pending.pop_back();
    if (seen[index]) continue;
    seen[index] = true;
    const Step& step = steps_[index];
    bool is_bound = false;
    for (auto at = step.stores.rbegin(); at != step.stores.rend() && !is_bound; ++at) {
      const Store& store = stores_[*at];
      if (!is_below(name, store.name)) continue;
      reaching.stores.push_back(&store);
      is_bound = store.is_certain;
    }
    if (is_bound) continue;
    if (step.statement != nullptr) reaching.crossed.push_back(step.statement);
    reaching.from_outside = reaching.from_outside || step.previous.empty();
    pending.insert(pending.end(), step.previous.begin(), step.previous.end());
  }
  return reaching;
}

std::vector<const Store*> Flow::from(const Stmt* statement, std::string_view name) const {
  std::vector<const Store*> found;
  std::vector<bool> seen(steps_.size());
  for (Steps pending{first_steps_.at(statement)}; !pending.empty();) {
    const int index = pending.back();
    pending.pop_back();
    if (seen[index]) continue;
    seen[index] = true;
    for (const std::size_t store : steps_[index].stores) {
      if (is_below(name, stores_[store].name)) found.push_back(&stores_[store]);
    }
    pending.insert(pending.end(), steps_[index].next.begin(), steps_[index].next.end());
  }
  return found;
}

}  // namespace whygrad::edits
