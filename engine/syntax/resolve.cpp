#include "engine/syntax/resolve.hpp"

#include <optional>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include <fmt/core.h>

#include "engine/trace/input_error.hpp"

namespace whygrad::syntax {
namespace {

// A name is local if anything in the function assigns it, even further down. So the walk only collects the
// uses of names, and they get their slots at the end.
struct NameScope {
  NameScope* parent = nullptr;
  Layout* layout = nullptr;  // absent at top level
  bool comprehension = false;
  Class* class_body = nullptr;
  Function* function = nullptr;
  std::string prefix;      // of the qualified names of what is defined in it
  std::string class_name;  // of the innermost class around it
  int loops = 0;
  std::unordered_map<std::string, int> slots;
  std::unordered_map<std::string, int> passed_on;  // what a class captures for its methods
  std::unordered_set<std::string> globals;
  std::unordered_set<std::string> passing;
  std::unordered_map<std::string, Span> nonlocals;
  std::vector<Name*> uses;
};

// `ClassVar`, of `typing.ClassVar[int]`.
std::string outermost_name(const Expr* annotation) {
  if (const auto* subscript = as<Subscript>(annotation)) annotation = subscript->object;
  if (const auto* attribute = as<Attribute>(annotation)) return attribute->name;
  return as<Name>(annotation) != nullptr ? as<Name>(annotation)->id : "";
}

class Resolver {
 public:
  Resolver(Tree& tree, const DeepStack& stack) : tree_(tree), stack_(stack) {}

  std::vector<std::string> run() {
    scope_ = &scopes_.emplace_back();
    walk(tree_.body);
    for (NameScope& scope : scopes_) place_names(scope);
    return std::move(global_names_);
  }

 private:
  void place_names(NameScope& scope) {
    for (const auto& [name, span] : scope.nonlocals) {
      if (!local_slot(scope, name)) {
        throw trace::InputError(fmt::format("no enclosing function has a variable `{}`", name), span);
      }
    }
    for (Name* name : scope.uses) {
      const std::optional<int> local = local_slot(scope, name->id);
      name->slot = local ? Slot{false, *local} : Slot{true, global_slot(name->id)};
      name->passing = scope.passing.contains(name->id);
      if (scope.class_body != nullptr && scope.slots.contains(name->id))
        name->fallback = global_slot(name->id);
    }
  }

  // Captures the name from an enclosing function if that is where it lives.
  static std::optional<int> local_slot(NameScope& scope, const std::string& name) {
    if (scope.layout == nullptr || scope.globals.contains(name)) return std::nullopt;
    if (const auto found = scope.slots.find(name); found != scope.slots.end()) return found->second;
    return captured_slot(scope, name);
  }

  // The functions in a class see past its members, and see `__class__`.
  static std::optional<int> slot_for_inner(NameScope& scope, const std::string& name) {
    if (scope.class_body == nullptr) return local_slot(scope, name);
    return name == "__class__" ? 0 : captured_slot(scope, name);
  }

  static std::optional<int> captured_slot(NameScope& scope, const std::string& name) {
    auto& slots = scope.class_body != nullptr ? scope.passed_on : scope.slots;
    if (const auto found = slots.find(name); found != slots.end()) return found->second;
    const std::optional<int> outer = slot_for_inner(*scope.parent, name);
    if (!outer) return std::nullopt;
    const int inner = slots[name] = scope.layout->slots++;
    scope.layout->captures.push_back({*outer, inner});
    return inner;
  }

  int global_slot(const std::string& name) {
    const auto [entry, added] = global_slots_.try_emplace(name, static_cast<int>(global_names_.size()));
    if (added) global_names_.push_back(name);
    return entry->second;
  }

  static bool declare(NameScope& scope, const std::string& name) {
    if (scope.layout == nullptr || scope.nonlocals.contains(name) || scope.slots.contains(name)) return false;
    if (scope.class_body != nullptr) scope.class_body->members.push_back({name, scope.layout->slots});
    scope.slots[name] = scope.layout->slots++;
    return true;
  }

  // In a class, `__x` is `_Class__x`. Doing it twice changes nothing.
  void mangle(std::string& name) const {
    if (!name.starts_with("__") || name.ends_with("__")) return;
    const std::size_t start = scope_->class_name.find_first_not_of('_');
    if (start != std::string::npos) name = "_" + scope_->class_name.substr(start) + name;
  }

  void enter(Layout& layout, bool comprehension) {
    scopes_.push_back({.parent = scope_,
                       .layout = &layout,
                       .comprehension = comprehension,
                       .prefix = scope_->prefix,
                       .class_name = scope_->class_name});
    scope_ = &scopes_.back();
  }

  template <typename Node>
  void descend(Node& node) {
    if (stack_.nearly_full()) throw trace::InputError("this expression is nested too deeply", node.span);
    std::visit([&](auto& part) { visit(part, node.span); }, node.node);
  }

  void walk(Expr* expr) {
    if (expr != nullptr) descend(*expr);
  }
  void walk(const Block& block) {
    for (Stmt* stmt : block) descend(*stmt);
  }
  void walk(const std::vector<Expr*>& items) {
    for (Expr* item : items) walk(unstarred(item));
  }
  template <typename First, typename Second, typename... Rest>
  void walk(const First& first, const Second& second, const Rest&... rest) {
    walk(first);
    walk(second, rest...);
  }

  static Expr* unstarred(Expr* item) {
    return as<Starred>(item) != nullptr ? as<Starred>(item)->value : item;
  }

  void walk_target(Expr* target) {
    if (target == nullptr) return;
    const auto* display = as<Display>(target);
    if (display != nullptr && display->kind != Collection::set) {
      int stars = 0;
      for (Expr* item : display->items) {
        if (item != unstarred(item) && ++stars > 1)
          throw trace::InputError("only one target may have a `*`", item->span);
        walk_target(unstarred(item));
      }
      return;
    }
    if (auto* name = std::get_if<Name>(&target->node)) {
      mangle(name->id);
      declare(*scope_, name->id);
    } else if (as<Attribute>(target) == nullptr && as<Subscript>(target) == nullptr) {
      throw trace::InputError("cannot assign to this expression", target->span, "to compare, write `==`");
    }
    walk(target);
  }

  void walk_loop_target(Expr* target) {
    const std::size_t first = scope_->uses.size();
    walk_target(target);
    for (const Name* name : std::span(scope_->uses).subspan(first)) scope_->passing.insert(name->id);
  }

  void walk_loop(const Block& body) {
    ++scope_->loops;
    walk(body);
    --scope_->loops;
  }

  void require_loop(const char* word, Span span) const {
    if (scope_->loops == 0) throw trace::InputError(fmt::format("`{}` is outside a loop", word), span);
  }

  // Literals and `pass`.
  template <typename Leaf>
  void visit(Leaf&, Span) {}

  void visit(Name& name, Span) {
    mangle(name.id);
    scope_->uses.push_back(&name);
  }
  void visit(FormattedValue& field, Span) { walk(field.value, field.spec); }
  void visit(JoinedString& joined, Span) { walk(joined.parts); }
  void visit(Attribute& attribute, Span) {
    mangle(attribute.name);
    walk(attribute.object);
  }
  void visit(Subscript& subscript, Span) { walk(subscript.object, subscript.index); }
  void visit(Slice& slice, Span) { walk(slice.start, slice.stop, slice.step); }
  void visit(Starred&, Span span) {
    throw trace::InputError("`*` unpacks only in a call, a list or a tuple", span);
  }
  void visit(Unary& unary, Span) { walk(unary.operand); }
  void visit(Binary& binary, Span) { walk(binary.left, binary.right); }
  void visit(Logical& logical, Span) { walk(logical.left, logical.right); }
  void visit(Conditional& choice, Span) { walk(choice.condition, choice.then, choice.otherwise); }
  void visit(Display& display, Span) { walk(display.items); }

  void visit(Call& call, Span span) {
    const auto* callee = as<Name>(call.callee);
    const Function* method = scope_->class_name.empty() ? nullptr : scope_->function;
    if (callee != nullptr && callee->id == "super" && call.arguments.empty() && method != nullptr &&
        !method->parameters.empty()) {
      call.arguments = {tree_.expr(span, Name{"__class__"}),
                        tree_.expr(span, Name{method->parameters.front().name})};
    }
    walk(call.callee, call.arguments);
    for (const KeywordArgument& keyword : call.keywords) walk(keyword.value);
  }

  void visit(Compare& compare, Span) {
    walk(compare.left);
    for (const Comparison& comparison : compare.comparisons) walk(comparison.right);
  }

  void visit(DictDisplay& dict, Span) {
    for (const DictEntry& entry : dict.entries) walk(entry.key, entry.value);
  }

  // In a comprehension, `:=` assigns to a variable of the function around it.
  void visit(Walrus& walrus, Span) {
    NameScope* owner = scope_;
    while (owner->comprehension) owner = owner->parent;
    declare(*owner, std::get<Name>(walrus.target->node).id);
    walk(walrus.target, walrus.value);
  }

  void visit(Comprehension& loop, Span) {
    walk(loop.clauses.front().iterable);
    enter(loop.layout, true);
    for (const ForClause& clause : loop.clauses) {
      if (&clause != &loop.clauses.front()) walk(clause.iterable);
      walk_loop_target(clause.target);
      walk(clause.conditions);
    }
    walk(loop.key, loop.element);
    scope_ = scope_->parent;
  }

  void visit(Function& function, Span span) {
    walk(function.decorators);
    for (const Parameter& parameter : function.parameters) walk(parameter.default_value);
    function.qualified_name = scope_->prefix + function.name;
    enter(function.layout, false);
    scope_->function = &function;
    scope_->prefix = function.qualified_name + ".<locals>.";
    for (Parameter& parameter : function.parameters) {
      mangle(parameter.name);
      scope_->passing.insert(parameter.name);
      if (declare(*scope_, parameter.name)) continue;
      throw trace::InputError(fmt::format("two parameters are named `{}`", parameter.name), span);
    }
    walk(function.body);
    scope_ = scope_->parent;
  }

  void visit(Class& defined, Span span) {
    walk(defined.decorators);
    visit(defined.bases, span);
    defined.qualified_name = scope_->prefix + defined.name;
    defined.layout.slots = 1;
    enter(defined.layout, false);
    scope_->class_body = &defined;
    scope_->prefix = defined.qualified_name + ".";
    scope_->class_name = defined.name;
    walk(defined.body);
    scope_ = scope_->parent;
  }

  void visit(Yield& yield, Span span) {
    if (scope_->function == nullptr) {
      throw trace::InputError("`yield` is outside a function", span, "check the indentation of this line");
    }
    scope_->function->generator = true;
    walk(yield.value);
  }

  // An annotation is never evaluated, but a class keeps those of its members.
  void annotate(const Expr* target, const Expr* annotation) {
    if (annotation == nullptr || as<Name>(target) == nullptr || scope_->class_body == nullptr) return;
    std::string name = as<Name>(target)->id;
    mangle(name);
    scope_->class_body->annotations.emplace_back(std::move(name), outermost_name(annotation));
  }

  void visit(Annotate& statement, Span) { annotate(statement.target, statement.annotation); }
  void visit(Evaluate& statement, Span) { walk(statement.value); }
  void visit(Break&, Span span) { require_loop("break", span); }
  void visit(Continue&, Span span) { require_loop("continue", span); }
  void visit(Raise& raise, Span) { walk(raise.exception, raise.cause); }
  void visit(Assert& assertion, Span) { walk(assertion.condition, assertion.message); }
  void visit(Import& import, Span) { walk_target(import.target); }
  void visit(If& branch, Span) { walk(branch.condition, branch.body, branch.otherwise); }

  void visit(Assign& assign, Span) {
    annotate(assign.targets.front(), assign.annotation);
    for (Expr* target : assign.targets) walk_target(target);
    walk(assign.value);
  }

  void visit(AugmentedAssign& assign, Span) {
    if (as<Display>(assign.target) != nullptr) {
      throw trace::InputError(fmt::format("`{}=` takes one target", spelling(assign.op)),
                              assign.target->span);
    }
    walk_target(assign.target);
    walk(assign.value);
  }

  void visit(Delete& deletion, Span) { walk_target(deletion.target); }

  void visit(Return& statement, Span span) {
    if (scope_->function == nullptr) {
      throw trace::InputError("`return` is outside a function", span, "check the indentation of this line");
    }
    walk(statement.value);
  }

  void visit(Declare& declaration, Span span) {
    for (const std::string& name : declaration.names) {
      if (declaration.global) {
        scope_->globals.insert(name);
      } else {
        scope_->nonlocals.emplace(name, span);
      }
    }
  }

  void visit(For& loop, Span) {
    walk_loop_target(loop.target);
    walk(loop.iterable, loop.otherwise);
    walk_loop(loop.body);
  }

  void visit(While& loop, Span) {
    walk(loop.condition, loop.otherwise);
    walk_loop(loop.body);
  }

  void visit(With& with, Span) {
    walk_target(with.target);
    walk(with.manager, with.body);
  }

  void visit(Try& attempt, Span) {
    walk(attempt.body, attempt.otherwise, attempt.finally);
    for (const Handler& handler : attempt.handlers) {
      walk_target(handler.target);
      walk(handler.type, handler.body);
    }
  }

  Tree& tree_;
  const DeepStack& stack_;
  std::deque<NameScope> scopes_;
  NameScope* scope_ = nullptr;
  std::unordered_map<std::string, int> global_slots_;
  std::vector<std::string> global_names_;
};

}  // namespace

std::vector<std::string> resolve(Tree& tree, const DeepStack& stack) { return Resolver(tree, stack).run(); }

}  // namespace whygrad::syntax
