#pragma once

#include <functional>

#include "engine/syntax/tree.hpp"
#include "importers/json/document.hpp"

namespace whygrad::keras {

using syntax::Expr;
using Keywords = std::vector<syntax::KeywordArgument>;

// Writes statements of the DSL, all placed at `span`.
class Writer {
 public:
  // May stand in for a part of a JSON value. Null leaves it to `literal`.
  using Substitute = std::function<Expr*(const json::Value&)>;

  Expr* node(Expr::Node node) { return tree.expr(span, std::move(node)); }
  Expr* name(const std::string& id) { return node(syntax::Name{id}); }
  Expr* text(const std::string& value) { return node(syntax::StringLiteral{value}); }
  Expr* tuple(std::vector<Expr*> items);
  Expr* call(const std::string& path, std::vector<Expr*> arguments, Keywords keywords = {});
  // Also unwraps what Keras serializes with a class: tuples, arrays, slices.
  Expr* literal(const json::Value& value, const Substitute& substitute = {});

  // Assigns the value to a new name, which it returns.
  std::string keep(Expr* value);
  void evaluate(Expr* value);

  syntax::Tree tree;
  trace::Span span;

 private:
  Expr* wrapped(const json::Value& value, const Substitute& substitute);
  Expr* slice(const json::Value& bounds);

  int names_ = 0;
};

}  // namespace whygrad::keras
