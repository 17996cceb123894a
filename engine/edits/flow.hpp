#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "engine/edits/names.hpp"

// The index behind names.hpp: the scopes of one file, and the control-flow graph of each.
namespace whygrad::edits {

// Whether `name` is `prefix` or an attribute below it.
bool is_below(std::string_view name, std::string_view prefix);
std::string_view root_of(std::string_view name);

// What a name means, whichever function spells it.
struct Variable {
  const Stmt* owner = nullptr;  // a `def` or a `class`; null for a global
  std::string name;             // `self.w` is `.w` of the method's class
};

// One place that binds or deletes a name.
struct Store {
  Binding binding;
  std::string name;
  Variable variable;
  bool is_certain = true;  // `:=` and a `case` may bind nothing when their statement runs
  bool deletes = false;
};

class Flow {
 public:
  explicit Flow(const Source& source);

  const std::vector<Store>& stores() const { return stores_; }
  std::vector<const Store*> stores_of(const std::string& name) const;
  std::vector<const Store*> stores_in(const Stmt* statement) const;
  // Whether a plain name is spelt so anywhere, other than where it is bound.
  bool mentions(const std::string& name) const { return mentioned_.contains(name); }
  bool is_target(const Expr* expression) const { return targets_.contains(expression); }
  // The `def` or `class` whose variable this plain name is, when it is written in `scope`.
  const Stmt* owner(const Stmt* scope, std::string_view name) const;
  Variable variable(const Stmt* scope, std::string_view name) const;

  struct Reaching {
    std::vector<const Store*> stores;  // of the name, or of what it is an attribute of
    bool from_outside = false;         // on some way through the scope, nothing binds it
    std::vector<const Stmt*> crossed;  // may run between one of the stores and here
  };
  // Within its scope. Null stands for the end of the file.
  Reaching before(const Stmt* statement, std::string_view name) const;
  // Those of the statement, and of all that may run after it in its scope.
  std::vector<const Store*> from(const Stmt* statement, std::string_view name) const;

 private:
  using Steps = std::vector<int>;
  struct Step {
    const Stmt* statement = nullptr;
    std::vector<std::size_t> stores;
    Steps previous;
    Steps next;
  };
  struct Loop {
    int head = 0;
    Steps breaks;
  };
  struct Scope {
    std::set<std::string, std::less<>> locals;
    std::set<std::string, std::less<>> globals;
    std::set<std::string, std::less<>> nonlocals;
  };

  int add_step(const Stmt* statement, const Steps& previous);
  void link(const Steps& previous, int step);
  void add_store(int step, const Expr* target, const Expr* value, bool is_certain = true);
  void add_stores(int step);
  // Each takes the steps that lead to it, and gives those that lead on.
  Steps add_block(const Block& block, Steps previous);
  Steps add_statement(const Stmt* statement, const Steps& previous);
  Steps add_loop(int head, int first, const Block& body, const Block& otherwise, bool is_endless);
  Steps add_try(int step, const syntax::Try& attempt);
  void find_locals();

  const Source& source_;
  std::vector<Step> steps_;
  std::vector<Store> stores_;
  std::unordered_map<const Stmt*, int> first_steps_;
  std::unordered_map<std::string, std::vector<const Store*>> stores_by_name_;
  std::unordered_map<const Stmt*, std::vector<const Store*>> stores_by_statement_;
  std::unordered_set<std::string> mentioned_;
  std::unordered_set<const Expr*> targets_;
  std::map<const Stmt*, Scope> scopes_;
  std::vector<Loop> loops_;  // around the statement that is being added
};

// The parameter of a lambda, or the target of a comprehension, that this plain name stands for.
std::optional<Binding> binding_in_expression(const Source& source, const Expr* place, std::string_view name);

// `self`, if this is the `def` of a method. Otherwise empty.
std::string_view self_of(const Source& source, const Stmt* definition);

}  // namespace whygrad::edits
