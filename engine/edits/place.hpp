#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "engine/edits/imports.hpp"

namespace whygrad::edits {

// An expression with its file.
struct Place {
  const Source* source = nullptr;
  const Expr* expression = nullptr;

  explicit operator bool() const { return expression != nullptr; }
  Place at(const Expr* other) const { return {source, other}; }
  Place parent() const { return at(source->parent(expression)); }
  const Stmt* statement() const { return source->statement_of(expression); }
  std::string_view text() const { return source->text(expression); }
  std::string qualified_name() const { return edits::qualified_name(*source, expression); }

  bool operator==(const Place&) const = default;
  // As in the text, so that no fix depends on addresses.
  bool operator<(const Place& other) const;
};

// `x`, of `x.f(...)`. Null if `x` is a module, or `f` is none of these names, which are separated by spaces.
const Expr* method_receiver(Place place, std::string_view names);
// The call whose method is called on this; else the expression around it.
Place consumer(Place place);
// The `x = ...` that has it as its whole value. Otherwise null.
const Expr* assigned_name(Place value);

// Null unless it has this operator.
const syntax::Binary* as_operator(Place place, syntax::BinaryOp op);
// `x`, of `-x`.
Place negated_in(Place place);
// Of a literal, perhaps with a sign.
std::optional<double> number_in(Place place);
bool same_text(Place one, Place other);

}  // namespace whygrad::edits
