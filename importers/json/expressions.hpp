#pragma once

#include <set>
#include <string>
#include <vector>

#include "engine/syntax/tree.hpp"
#include "importers/json/document.hpp"

namespace whygrad::json {

using syntax::Expr;
using Arguments = std::vector<Expr*>;
using Keywords = std::vector<syntax::KeywordArgument>;

// Lowers the parts of a model that stand for a value, and knows which names are defined so far.
class Expressions {
 public:
  explicit Expressions(syntax::Tree& tree) : tree_(tree) {}

  // The target of an assignment to a name, which exists from now on.
  Expr* define(const std::string& name, trace::Span span);
  // The same for a name, or a list of names to unpack into.
  Expr* define(const Value& names);
  Expr* reference(const std::string& name, trace::Span span);

  // Among inputs a string is a name.
  Expr* input(const Value& value) { return operand(value, Strings::names); }
  // An object with `op`, `inputs` and `options`.
  Expr* operation(const Value& step);
  // What a variable or a constant starts as: an object with `value`, or `shape` and `init`.
  Expr* tensor(const Value& description, bool variable, trace::Span span);
  // The short form, which is the value alone.
  Expr* literal_tensor(const Value& value, bool variable, trace::Span span);

  Expr* call(Expr* callee, Arguments arguments = {}, Keywords keywords = {});
  Expr* call(trace::Span span, const std::string& path, Arguments arguments = {}, Keywords keywords = {});
  Expr* attribute(Expr* object, const std::string& name, trace::Span span);
  Expr* text(const std::string& value, trace::Span span);
  Expr* boolean(const Value& value);
  Expr* count(const Value& value);

 private:
  enum class Strings : std::uint8_t { names, texts, special_numbers };

  Expr* operand(const Value& value, Strings strings);
  Expr* object_operand(const Value& value);
  Expr* operator_use(const Value& op, const Arguments& inputs);
  Expr* subscript(const Value& step);
  Expr* index(const Value& value);
  Expr* initializer(const Value& description, const std::string& dtype, trace::Span span);
  Expr* tensor_from(const Value& value, const Value* dtype, bool variable, Keywords keywords,
                    trace::Span span);

  syntax::Tree& tree_;
  std::set<std::string> names_;
};

}  // namespace whygrad::json
