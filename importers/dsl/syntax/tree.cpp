#include "importers/dsl/syntax/tree.hpp"

#include <array>

namespace whygrad::dsl::syntax {

const char* spelling(UnaryOp op) {
  static constexpr std::array names{"-", "+", "~", "not"};
  return names[static_cast<std::size_t>(op)];
}

const char* spelling(BinaryOp op) {
  static constexpr std::array names{"+", "-", "*", "/", "//", "%", "**", "@", "&", "|", "^", "<<", ">>"};
  return names[static_cast<std::size_t>(op)];
}

const char* spelling(CompareOp op) {
  static constexpr std::array names{"==", "!=", "<", "<=", ">", ">=", "in", "not in", "is", "is not"};
  return names[static_cast<std::size_t>(op)];
}

Expr* Tree::expr(Span span, Expr::Node node) {
  expressions_.push_back({span, expression_count(), std::move(node)});
  return &expressions_.back();
}

Stmt* Tree::stmt(Span span, Stmt::Node node) {
  statements_.push_back({span, std::move(node)});
  return &statements_.back();
}

Expr* Tree::dotted(Span span, const std::string& path) {
  std::size_t dot = path.find('.');
  Expr* result = expr(span, Name{path.substr(0, dot)});
  while (dot != std::string::npos) {
    const std::size_t start = dot + 1;
    dot = path.find('.', start);
    result = expr(span, Attribute{result, path.substr(start, dot - start)});
  }
  return result;
}

}  // namespace whygrad::dsl::syntax
