#include "engine/edits/blocks.hpp"

#include <algorithm>
#include <iterator>

namespace whygrad::edits {

Statements enclosing(const Source& source, const Stmt* statement) {
  Statements around;
  for (; statement != nullptr; statement = source.parent(statement)) around.push_back(statement);
  return around;
}

Statements enclosing_in_function(const Source& source, const Stmt* statement) {
  Statements around = enclosing(source, statement);
  around.erase(std::ranges::find(around, source.function_of(statement)), around.end());
  return around;
}

Statements with_blocks(const Stmt* statement) {
  Statements all{statement};
  for (const Block* block : blocks(statement))
    std::ranges::copy(statements_in(*block), std::back_inserter(all));
  return all;
}

Statements statements_before(const Source& source, const Stmt* statement) {
  const Block& block = source.block_of(statement);
  return {block.begin(), std::ranges::find(block, statement)};
}

Statements statements_after(const Source& source, const Stmt* statement) {
  const Block& block = source.block_of(statement);
  return {std::ranges::find(block, statement) + 1, block.end()};
}

const Stmt* loop_around(const Source& source, const Stmt* statement) {
  const Statements around = enclosing_in_function(source, statement);
  const auto loop = std::find_if(around.begin() + 1, around.end(), is_loop);
  return loop != around.end() ? *loop : nullptr;
}

std::vector<const Expr*> find_expressions(const Statements& statements,
                                          const std::function<bool(const Expr*)>& wanted) {
  std::vector<const Expr*> found;
  for (const Stmt* statement : statements) {
    for (const Stmt* part : with_blocks(statement))
      std::ranges::copy_if(expressions_in(part), std::back_inserter(found), wanted);
  }
  return found;
}

const Stmt* first_manager(const Source& source, const Stmt* with) {
  while (source.parent(with) != nullptr && source.parent(with)->span == with->span)
    with = source.parent(with);
  return with;
}

Statements body_of(const Stmt* compound) {
  const Block* body = blocks(compound).front();
  while (as<syntax::With>(compound) != nullptr && body->front()->span == compound->span)
    body = blocks(body->front()).front();
  return {body->begin(), body->end()};
}

Statements statements_beside(const Source& source, const Stmt* statement) {
  Statements beside = source.statements();
  const Stmt* function = source.function_of(statement);
  std::erase_if(beside, [&](const Stmt* other) { return source.function_of(other) != function; });
  return beside;
}

}  // namespace whygrad::edits
