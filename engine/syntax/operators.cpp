#include "engine/syntax/operators.hpp"

#include <array>

namespace whygrad::syntax {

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

}  // namespace whygrad::syntax
