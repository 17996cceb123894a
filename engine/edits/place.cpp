#include "engine/edits/place.hpp"

#include <tuple>

namespace whygrad::edits {

bool Place::operator<(const Place& other) const {
  return std::tie(source->path(), expression->extent, expression->number) <
         std::tie(other.source->path(), other.expression->extent, other.expression->number);
}

const Expr* method_receiver(Place place, std::string_view names) {
  const bool is_method = is_call_of(place.expression, names) && place.qualified_name().empty();
  return is_method ? receiver(place.expression) : nullptr;
}

Place consumer(Place place) {
  const Place outer = place.parent();
  if (as<syntax::Attribute>(outer.expression) == nullptr) return outer;
  const auto* call = as<syntax::Call>(outer.parent().expression);
  return call != nullptr && call->callee == outer.expression ? outer.parent() : outer;
}

const Expr* assigned_name(Place value) {
  const auto* assign = as<syntax::Assign>(value.statement());
  const bool is_simple = assign != nullptr && assign->value == value.expression &&
                         assign->targets.size() == 1 && !dotted_name(assign->targets.front()).empty();
  return is_simple ? assign->targets.front() : nullptr;
}

const syntax::Binary* as_operator(Place place, syntax::BinaryOp op) {
  const auto* binary = as<syntax::Binary>(place.expression);
  return binary != nullptr && binary->op == op ? binary : nullptr;
}

Place negated_in(Place place) {
  const auto* sign = as<syntax::Unary>(place.expression);
  return sign != nullptr && sign->op == syntax::UnaryOp::negate ? place.at(sign->operand) : Place();
}

std::optional<double> number_in(Place place) {
  if (const auto* integer = as<syntax::IntLiteral>(place.expression))
    return static_cast<double>(integer->value);
  if (const auto* real = as<syntax::FloatLiteral>(place.expression)) return real->value;
  const Place plain = negated_in(place);
  const std::optional<double> size = plain ? number_in(plain) : std::nullopt;
  return size ? std::optional(-*size) : std::nullopt;
}

bool same_text(Place one, Place other) { return one && other && one.text() == other.text(); }

}  // namespace whygrad::edits
