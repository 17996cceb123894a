#pragma once

#include "importers/dsl/runtime/operators.hpp"

namespace whygrad::dsl {

// A tensor without contents. What is done with it is put off until its model is called.
class Symbolic : public Object {
 public:
  using Work = std::function<Value(const Values& operands)>;

  // Stands for the result of `work` on the operands, of which this is one.
  virtual Value defer(const Values& operands, const Work& work) = 0;

  Value unary_operator(syntax::UnaryOp op) override {
    return defer({Value(this)}, [op](const Values& known) { return unary(op, known[0]); });
  }
  Value binary_operator(syntax::BinaryOp op, const Value& left, const Value& right) override {
    return defer({left, right}, [op](const Values& known) { return binary(op, known[0], known[1]); });
  }
  Value comparison(syntax::CompareOp op, const Value& left, const Value& right) override {
    if (op == syntax::CompareOp::equal || op == syntax::CompareOp::not_equal) return Value::unset();
    return defer({left, right}, [op](const Values& known) { return compare(op, known[0], known[1]); });
  }
};

// Null if neither is one.
inline Symbolic* symbolic_among(const Value& a, const Value& b = {}) {
  Symbolic* first = a.is(Kind::other) ? a.as<Symbolic>() : nullptr;
  return first != nullptr || !b.is(Kind::other) ? first : b.as<Symbolic>();
}

}  // namespace whygrad::dsl
