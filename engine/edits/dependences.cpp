#include "engine/edits/dependences.hpp"

#include <algorithm>
#include <span>

#include "engine/edits/definitions.hpp"
#include "engine/edits/flow.hpp"
#include "engine/edits/imports.hpp"

namespace whygrad::edits {
namespace {

// Where a statement begins and ends in Source::statements, with its blocks.
std::size_t index_of(const Source& source, const Stmt* statement) {
  return std::ranges::find(source.statements(), statement) - source.statements().begin();
}

std::size_t index_after(const Source& source, const Stmt* statement) {
  while (!blocks(statement).empty()) statement = blocks(statement).back()->back();
  return index_of(source, statement) + 1;
}

// `a.b`, of `a.b[i].c`.
std::string holder_name(const Expr* expression) {
  while (dotted_name(expression).empty() &&
         (as<syntax::Subscript>(expression) != nullptr || as<syntax::Attribute>(expression) != nullptr))
    expression = operands(expression).front();
  return dotted_name(expression);
}

class UseCollector {
 public:
  explicit UseCollector(const Source& source) : caller_{&source} {}

  void add_statements(std::size_t begin, std::size_t end) {
    const Source& source = *caller_.source;
    if (begin >= end || end > source.statements().size()) return;
    const auto run = std::span(source.statements()).subspan(begin, end - begin);
    for (const Stmt* statement : run) {
      if (source.function_of(statement) != source.function_of(run.front())) continue;
      add(caller_, statement);
      uses_.jumps = uses_.jumps || leaves(statement, run);
    }
  }

  void add_expression(const Expr* whole) {
    for (const Expr* expression : expressions_in(whole)) {
      add(caller_, expression);
      if (const auto* walrus = as<syntax::Walrus>(expression))
        uses_.binds.insert(dotted_name(walrus->target));
    }
  }

  Uses finish() {
    for (std::size_t at = 0; at < called_.size(); ++at) {
      const Context callee = called_[at];
      for (const Stmt* statement : statements_in(*blocks(callee.function).front())) add(callee, statement);
    }
    return std::move(uses_);
  }

 private:
  struct Context {
    const Source* source = nullptr;
    const Stmt* function = nullptr;  // null in the code that was asked about
    std::string self;                // what that code calls the method's `self`
  };

  bool leaves(const Stmt* statement, std::span<const Stmt* const> run) const {
    if (as<syntax::Break>(statement) == nullptr && as<syntax::Continue>(statement) == nullptr)
      return as<syntax::Return>(statement) != nullptr || as<syntax::Raise>(statement) != nullptr;
    const Stmt* loop = statement;
    while (loop != nullptr && !is_loop(loop)) loop = caller_.source->parent(loop);
    return std::ranges::find(run, loop) == run.end();
  }

  // Empty for a name that lives only in a called function, a lambda or a comprehension.
  static std::string shared_name(const Context& context, const Expr* place, std::string name) {
    const Source& source = *context.source;
    const std::string root(root_of(name));
    if (binding_in_expression(source, place, root)) return {};
    const Stmt* owner = source.flow().owner(source.scope_of(source.statement_of(place)), root);
    if (context.function == nullptr || !source.encloses(context.function, owner)) return name;
    const bool is_self = !context.self.empty() && root == self_of(source, owner);
    return is_self ? context.self + name.substr(root.size()) : std::string();
  }

  static void note(std::set<std::string>& names, const Context& context, const Expr* place) {
    std::string name = shared_name(context, place, holder_name(place));
    if (!name.empty()) names.insert(std::move(name));
  }

  void add(const Context& context, const Stmt* statement) {
    for (const Expr* expression : expressions_in(statement)) add(context, expression);
    for (const Store* store : context.source->flow().stores_in(statement))
      note(uses_.binds, context, store->binding.target);
    if (const auto* update = as<syntax::AugmentedAssign>(statement))
      note(uses_.changes, context, update->target);
    if (const auto* deletion = as<syntax::Delete>(statement)) note(uses_.changes, context, deletion->target);
  }

  void add(const Context& context, const Expr* expression) {
    const Source& source = *context.source;
    const bool is_name = !dotted_name(expression).empty();
    if (is_target(source, expression)) {
      if (!is_name) note(uses_.changes, context, expression);
    } else if (is_name && as<syntax::Attribute>(source.parent(expression)) == nullptr) {
      note(uses_.reads, context, expression);
    } else if (as<syntax::Call>(expression) != nullptr) {
      add_call(context, expression);
    } else if (as<syntax::Yield>(expression) != nullptr && context.function == nullptr) {
      uses_.jumps = true;
    }
  }

  void add_call(const Context& context, const Expr* call) {
    const Source& source = *context.source;
    const Definition callee = definition_of(source, call);
    if (defined_by<syntax::Function>(callee.statement) != nullptr) {
      if (std::ranges::count(called_, callee.statement, &Context::function) == 0)
        called_.push_back(
            {callee.source, callee.statement, shared_name(context, call, dotted_name(receiver(call)))});
      return;
    }
    const bool is_in_place = last_name(call).ends_with('_') && !last_name(call).ends_with("__");
    const bool is_for_its_effect =
        source.parent(call) == nullptr && as<syntax::Evaluate>(source.statement_of(call)) != nullptr;
    if (!is_in_place && !is_for_its_effect) return;
    if (qualified_name(source, call).empty()) {
      note(uses_.changes, context, receiver(call));
    } else if (is_in_place) {
      note(uses_.changes, context, argument(call, 0));
    }
  }

  Context caller_;
  std::vector<Context> called_;
  Uses uses_;
};

Uses uses_in(const Source& source, std::size_t begin, std::size_t end) {
  UseCollector collector(source);
  collector.add_statements(begin, end);
  return collector.finish();
}

bool writes_to(const Uses& writer, const Uses& user) {
  const auto is_used = [&](const std::string& name) {
    return touches(user.reads, name) || touches(user.binds, name) || touches(user.changes, name);
  };
  return std::ranges::any_of(writer.binds, is_used) || std::ranges::any_of(writer.changes, is_used);
}

}  // namespace

Uses uses_of(const Source& source, const Stmt* first, const Stmt* last) {
  return uses_in(source, index_of(source, first), index_after(source, last));
}

Uses uses_of(const Source& source, const Expr* expression) {
  UseCollector collector(source);
  collector.add_expression(expression);
  return collector.finish();
}

Uses uses_between(const Source& source, const Stmt* earlier, const Stmt* later) {
  return later != nullptr ? uses_in(source, index_after(source, earlier), index_of(source, later)) : Uses();
}

bool touches(const std::set<std::string>& names, std::string_view name) {
  return std::ranges::any_of(
      names, [&](const std::string& other) { return is_below(other, name) || is_below(name, other); });
}

bool are_independent(const Uses& one, const Uses& other) {
  return !one.jumps && !other.jumps && !writes_to(one, other) && !writes_to(other, one);
}

bool run_equally_often(const Source& source, const Stmt* one, const Stmt* other) {
  const auto home = [&](const Stmt* statement) {
    while (as<syntax::With>(source.parent(statement)) != nullptr) statement = source.parent(statement);
    return &source.block_of(statement);
  };
  return one != nullptr && other != nullptr && home(one) == home(other);
}

Uses uses_of(const Source& source, const Statements& statements) {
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

std::set<std::string> inputs_of(const Source& source, const Statements& statements) {
  std::set<std::string> inputs;
  std::set<std::string> bound;
  const auto note = [&](const std::set<std::string>& reads) {
    for (const std::string& name : reads) {
      if (!touches(bound, name)) inputs.insert(name);
    }
  };
  for (const Stmt* statement : statements) {
    for (const Stmt* part : with_blocks(statement)) {
      for (const Expr* operand : operands(part)) {
        if (!is_target(source, operand)) note(uses_of(source, operand).reads);
      }
      if (blocks(part).empty()) note(uses_of(source, part).reads);
      for (const Binding& binding : bindings_in(source, part)) bound.insert(dotted_name(binding.target));
    }
  }
  return inputs;
}

bool can_repeat(const Source& source, const Statements& statements) {
  return !overlap(inputs_of(source, statements), written(uses_of(source, statements)));
}

bool stays_the_same(Place place, const Stmt* from, const Stmt* to) {
  return !overlap(uses_of(*place.source, place.expression).reads,
                  written(uses_between(*place.source, from, to)));
}

bool can_move_before(const Source& source, const Stmt* anchor, const Stmt* first, const Stmt* last) {
  if (!run_equally_often(source, anchor, first) || last == nullptr ||
      &source.block_of(first) != &source.block_of(last))
    return false;
  const std::size_t begin = index_of(source, first);
  const std::size_t end = index_after(source, last);
  const std::size_t place = index_of(source, anchor);
  if (begin >= end || (place >= begin && place < end)) return false;
  if (place == end) return true;
  return are_independent(uses_in(source, begin, end),
                         place < begin ? uses_in(source, place, begin) : uses_in(source, end, place));
}

}  // namespace whygrad::edits
