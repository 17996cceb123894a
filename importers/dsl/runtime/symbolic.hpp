#pragma once

#include "importers/dsl/runtime/value.hpp"

namespace whygrad::dsl {

// A tensor without contents. What is done with it is put off until its model is called.
class Symbolic : public Object {
 public:
  using Work = std::function<Value(const Values& operands)>;

  // Stands for the result of `work` on the operands, of which this is one.
  virtual Value defer(const Values& operands, const Work& work) = 0;
};

// Null if neither is one.
inline Symbolic* symbolic_among(const Value& a, const Value& b = {}) {
  Symbolic* first = a.is(Kind::other) ? a.as<Symbolic>() : nullptr;
  return first != nullptr || !b.is(Kind::other) ? first : b.as<Symbolic>();
}

}  // namespace whygrad::dsl
