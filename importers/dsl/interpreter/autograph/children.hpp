#pragma once

#include <vector>

#include "engine/syntax/tree.hpp"

// The syntax tree, one level at a time and whatever the kind of node.
namespace whygrad::dsl {

// The parts that are evaluated in the expression's own scope. None is null.
std::vector<const syntax::Expr*> children_of(const syntax::Expr& expr);
// Of the scope that a function, a class or a comprehension opens. Null for any other expression.
const syntax::Layout* layout_of(const syntax::Expr& expr);

// An expression here may be null.
struct StatementParts {
  std::vector<const syntax::Expr*> reads{};
  std::vector<const syntax::Expr*> targets{};
  std::vector<const syntax::Block*> blocks{};  // in the order in which they may run
  const syntax::Block* loop_body = nullptr;
};

StatementParts parts_of(const syntax::Stmt& statement);

}  // namespace whygrad::dsl
