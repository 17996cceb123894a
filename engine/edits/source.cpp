#include "engine/edits/source.hpp"

#include "engine/syntax/parser.hpp"

namespace whygrad::edits {
namespace {

std::pair<int, int> start_of(const Span& span) { return {span.line, span.column}; }
std::pair<int, int> end_of(const Span& span) { return {span.end_line, span.end_column}; }

}  // namespace

std::unique_ptr<Source> Source::parse(std::string path, std::string text, std::string_view code,
                                      const Source* earlier) {
  syntax::Tree tree;
  try {
    syntax::DeepStack::run([&](const syntax::DeepStack& stack) {
      tree = syntax::Parser(syntax::tokenize(code, {}), stack).parse_module();
    });
  } catch (const trace::InputError&) {
    return nullptr;
  }
  return std::unique_ptr<Source>(new Source(std::move(path), std::move(text), std::move(tree), earlier));
}

Source::Source(std::string path, std::string text, syntax::Tree tree, const Source* earlier)
    : path_(std::move(path)),
      text_(std::move(text)),
      tree_(std::move(tree)),
      earlier_(earlier),
      statements_(statements_in(tree_.body)),
      expression_homes_(tree_.expression_count()) {
  for (const Stmt* statement : tree_.body) statement_homes_[statement] = {nullptr, &tree_.body};
  for (const Stmt* statement : statements_) {
    for (const Block* block : blocks(statement)) {
      for (const Stmt* inner : *block) statement_homes_[inner] = {statement, block};
    }
    for (const Expr* expression : expressions_in(statement)) {
      expression_homes_[expression->number].statement = statement;
      for (const Expr* operand : operands(expression)) expression_homes_[operand->number].parent = expression;
    }
  }
}

// In a chain of methods, Python's position begins later than the expression does. So this is the smallest
// that ends with the span and begins no later.
const Expr* Source::expression_at(const Span& span) const {
  const Expr* found = nullptr;
  for (const Expr* expression : expressions_in(statement_at(span))) {
    if (end_of(expression->extent) == end_of(span) && start_of(expression->extent) <= start_of(span))
      found = expression;
  }
  return found;
}

const Stmt* Source::statement_at(const Span& span) const {
  const Stmt* found = nullptr;
  for (const Stmt* statement : statements_) {
    if (statement->extent.line > span.line) break;
    const bool begins_later = span.column > 0 && start_of(statement->extent) > start_of(span);
    const bool is_next_manager = found != nullptr && found->span == statement->span &&
                                 as<syntax::With>(statement) != nullptr &&
                                 start_of(as<syntax::With>(statement)->manager->bracketed) > start_of(span);
    if (!begins_later && !is_next_manager && span.line <= statement->span.end_line) found = statement;
  }
  return found;
}

const Expr* Source::parent(const Expr* expression) const {
  return expression_homes_[expression->number].parent;
}

const Stmt* Source::statement_of(const Expr* expression) const {
  return expression_homes_[expression->number].statement;
}

const Stmt* Source::parent(const Stmt* statement) const { return statement_homes_.at(statement).parent; }

const Block& Source::block_of(const Stmt* statement) const { return *statement_homes_.at(statement).block; }

const Stmt* Source::function_of(const Stmt* statement) const {
  const Stmt* outer = parent(statement);
  while (outer != nullptr && defined_by<syntax::Function>(outer) == nullptr) outer = parent(outer);
  return outer;
}

bool Source::encloses(const Stmt* outer, const Stmt* inner) const {
  while (inner != nullptr && inner != outer) inner = parent(inner);
  return inner != nullptr;
}

}  // namespace whygrad::edits
