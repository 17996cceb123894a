#include "engine/edits/source.hpp"

#include <algorithm>
#include <utility>

#include "engine/edits/flow.hpp"
#include "engine/syntax/parser.hpp"

namespace whygrad::edits {
namespace {

std::pair<int, int> start_of(const Span& span) { return {span.line, span.column}; }
std::pair<int, int> end_of(const Span& span) { return {span.end_line, span.end_column}; }

// CPython's own limit is of this order.
constexpr int deepest_nesting = 1000;

std::vector<Span> strings_among(const std::vector<syntax::Token>& tokens) {
  using enum syntax::TokenKind;
  std::vector<Span> strings;
  int open_formats = 0;
  for (const syntax::Token& token : tokens) {
    open_formats += static_cast<int>(token.kind == format_start) - static_cast<int>(token.kind == format_end);
    if (open_formats == 0 && (token.kind == string || token.kind == bytes || token.kind == format_end))
      strings.push_back(token.span);
  }
  return strings;
}

std::vector<Span> comments_between(const std::vector<Span>& strings, const Text& code) {
  std::vector<Span> comments;
  const std::string& whole = code.whole();
  auto string = strings.begin();
  for (std::size_t at = whole.find('#'); at != std::string::npos; at = whole.find('#', at)) {
    const Span here = code.span(at, at);
    while (string != strings.end() && end_of(*string) <= start_of(here)) ++string;
    if (string != strings.end() && start_of(*string) < start_of(here)) {
      at = code.end(*string);
    } else {
      const std::size_t end = std::min(whole.find('\n', at), whole.size());
      comments.push_back(code.span(std::exchange(at, end), end));
    }
  }
  return comments;
}

}  // namespace

std::unique_ptr<Source> Source::parse(std::string path, std::string text, std::string_view code,
                                      const Source* earlier) {
  std::unique_ptr<Source> source(new Source(std::move(path), std::move(text), code, earlier));
  return source->read_code() && source->find_homes() ? std::move(source) : nullptr;
}

Source::Source(std::string path, std::string text, std::string_view code, const Source* earlier)
    : path_(std::move(path)), text_(std::move(text)), code_(std::string(code)), earlier_(earlier) {}

Source::~Source() = default;

bool Source::read_code() {
  try {
    std::vector<syntax::Token> tokens = syntax::tokenize(code_.whole(), {});
    strings_ = strings_among(tokens);
    syntax::DeepStack::run([&](const syntax::DeepStack& stack) {
      tree_ = syntax::Parser(std::move(tokens), stack, syntax::Purpose::edit).parse_module();
    });
  } catch (const trace::InputError&) {
    return false;
  }
  comments_ = comments_between(strings_, code_);
  return true;
}

bool Source::find_homes() {
  statements_ = statements_in(tree_.body);
  expression_homes_.resize(tree_.expression_count());
  std::unordered_map<const Stmt*, int> statement_depths;
  std::vector<int> expression_depths(tree_.expression_count());
  for (const Stmt* statement : tree_.body) statement_homes_[statement] = {nullptr, &tree_.body};
  for (const Stmt* statement : statements_) {
    const int depth = statement_depths[statement];
    const Stmt* scope = as<syntax::Assign>(statement) != nullptr ? statement : scope_of(statement);
    for (const Block* block : blocks(statement)) {
      for (const Stmt* inner : *block) {
        statement_homes_[inner] = {statement, block, scope};
        statement_depths[inner] = depth + 1;
      }
    }
    for (const Expr* expression : expressions_in(statement)) {
      if (depth + expression_depths[expression->number] > deepest_nesting) return false;
      expression_homes_[expression->number].statement = statement;
      for (const Expr* operand : operands(expression)) {
        expression_homes_[operand->number].parent = expression;
        expression_depths[operand->number] = expression_depths[expression->number] + 1;
      }
    }
  }
  return true;
}

const Flow& Source::flow() const {
  std::call_once(has_flow_, [this] { flow_ = std::make_unique<Flow>(*this); });
  return *flow_;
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
    if (!begins_later && !is_next_manager && span.line <= statement->extent.end_line) found = statement;
  }
  return found;
}

const Expr* Source::parent(const Expr* expression) const {
  return expression != nullptr ? expression_homes_[expression->number].parent : nullptr;
}

const Stmt* Source::statement_of(const Expr* expression) const {
  return expression != nullptr ? expression_homes_[expression->number].statement : nullptr;
}

const Stmt* Source::parent(const Stmt* statement) const {
  return statement != nullptr ? statement_homes_.at(statement).parent : nullptr;
}

const Block& Source::block_of(const Stmt* statement) const { return *statement_homes_.at(statement).block; }

const Stmt* Source::scope_of(const Stmt* statement) const {
  return statement != nullptr ? statement_homes_.at(statement).scope : nullptr;
}

const Stmt* Source::function_of(const Stmt* statement) const {
  const Stmt* outer = scope_of(statement);
  while (outer != nullptr && defined_by<syntax::Function>(outer) == nullptr) outer = scope_of(outer);
  return outer;
}

bool Source::encloses(const Stmt* outer, const Stmt* inner) const {
  while (inner != nullptr && inner != outer) inner = parent(inner);
  return inner != nullptr;
}

}  // namespace whygrad::edits
