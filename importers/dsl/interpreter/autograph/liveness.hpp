#pragma once

#include <set>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "engine/syntax/tree.hpp"

namespace whygrad::dsl {

using Statements = std::span<syntax::Stmt* const>;

// `self.scale`, `config['rate']`, `rows[i]`. Empty for an expression that does more than name a place.
std::string spelled_path(const syntax::Expr& expr);

// Whether every way through the block ends in `return`, as far as AutoGraph can tell.
bool always_returns(const syntax::Block& block);

// Which names a graph's conditional or loop has to carry: those that it assigns, and that may be read later.
// It follows AutoGraph, which turns `break`, `continue` and `return` into flags before it looks.
class Liveness {
 public:
  struct State {
    std::vector<const syntax::Expr*> targets;  // names, attributes and items
    std::size_t results = 0;                   // the first so many; the others are only read inside
    bool returns = false;
    bool jumps = false;  // by `break` or `continue`, out of what the state belongs to
    bool breaks = false;
  };

  explicit Liveness(const syntax::Function& function);

  // `rest` has the statements after the `if`, when they become part of the branch that does not return.
  State of_if(const syntax::Stmt& statement, Statements rest) const;
  // Of the end of a block, which a `continue` on a tensor may skip.
  State of_rest(Statements rest) const;
  State of_loop(const syntax::Stmt& statement) const;

  // The functions and lambdas that are written inside this one.
  const std::set<const syntax::Function*>& inner_functions() const { return inner_functions_; }

 private:
  using Slots = std::set<int>;

  struct Facts {
    Slots before;
    Slots after;
    Slots after_block;
  };

  Slots live_before(Statements block, const Slots& after_block, bool remember);
  Slots live_before(const syntax::Stmt& statement, Slots after, bool remember);
  Slots live_before_loop(const syntax::Expr* test, const syntax::Expr* target, const syntax::Block& body,
                         Slots after, bool remember);
  void add_reads(const syntax::Expr* expr, Slots& live);
  void assign(const syntax::Expr* target, Slots& live);
  State state_of(std::initializer_list<Statements> blocks, const syntax::Expr* target, std::uint32_t line,
                 const Slots& before, Slots after, bool is_loop) const;

  std::unordered_map<const syntax::Stmt*, Facts> facts_;
  Slots nonlocals_;
  std::set<std::pair<std::uint32_t, int>> closed_over_;  // by a `def` on that line, which may run at any time
  std::set<const syntax::Function*> inner_functions_;
};

}  // namespace whygrad::dsl
