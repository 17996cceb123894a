#include "engine/syntax/tree.hpp"

#include <algorithm>

namespace whygrad::syntax {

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

const StringLiteral* docstring(const Block& body) {
  const auto* first = body.empty() ? nullptr : std::get_if<Evaluate>(&body.front()->node);
  return first != nullptr ? as<StringLiteral>(first->value) : nullptr;
}

bool Tree::mentions(std::string_view word) const {
  return std::any_of(expressions_.begin(), expressions_.end(), [&](const Expr& expr) {
    const auto* name = as<Name>(&expr);
    const auto* attribute = as<Attribute>(&expr);
    return (name != nullptr && name->id == word) || (attribute != nullptr && attribute->name == word);
  });
}

std::set<std::string> Tree::local_names() const {
  std::set<std::string> names;
  for (const Expr& expr : expressions_) {
    if (const auto* name = as<Name>(&expr); name != nullptr && !name->slot.global) names.insert(name->id);
    if (const auto* function = as<Function>(&expr)) {
      for (const Parameter& parameter : function->parameters) names.insert(parameter.name);
    }
  }
  return names;
}

}  // namespace whygrad::syntax
