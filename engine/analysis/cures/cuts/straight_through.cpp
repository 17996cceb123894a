#include "engine/analysis/cures/cuts/straight_through.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "engine/analysis/cures/spellings.hpp"

namespace whygrad::analysis::cures {
namespace {

// Beside what is safe to repeat, a framework's functions and a tensor's methods, unless they draw at random.
bool gives_the_same_twice(Place place) {
  return std::ranges::all_of(edits::expressions_in(place.expression), [&](const Expr* part) {
    if (as<syntax::Call>(part) == nullptr) return true;
    const std::string name = place.at(part).qualified_name();
    const bool is_random =
        name.find("rand") != std::string::npos || name.find("dropout") != std::string::npos;
    return (is_of_a_framework(place.at(part)) && !is_random) ||
           method_receiver(place.at(part), "abs clamp clip exp mul div sigmoid tanh softmax") != nullptr;
  });
}

// The dividend and the divisor.
Operands floor_division_at(Place place) {
  if (const auto* binary = as<syntax::Binary>(place.expression)) {
    if (binary->op == syntax::BinaryOp::floor_divide) return {binary->left, binary->right};
  }
  const std::string_view name = edits::last_name(place.expression);
  const bool rounds = is_one_of(name, "floordiv floor_divide") ||
                      edits::keyword_argument(place.expression, "rounding_mode") != nullptr;
  const Expr* divisor = rounds ? later_argument(place, 0, "other") : nullptr;
  return divisor != nullptr ? Operands{first_operand(place), divisor} : Operands{};
}

}  // namespace

StraightThrough::StraightThrough(const trace::Trace& trace, Place hard)
    : code(cut_code(trace, *hard.source, hard.statement())), hard_(hard) {}

// The statement evaluates it exactly once.
bool StraightThrough::can_compute_before() const {
  for (Place outer = hard_.parent(); outer; outer = outer.parent()) {
    const Expr* around = outer.expression;
    if (as<syntax::Function>(around) != nullptr || as<syntax::Comprehension>(around) != nullptr ||
        as<syntax::Conditional>(around) != nullptr || as<syntax::Logical>(around) != nullptr)
      return false;
  }
  return edits::blocks(hard_.statement()).empty();
}

Fix StraightThrough::to_part(const Expr* soft, std::string_view new_name) {
  const std::string_view shown = hard_.at(soft).text();
  if (!edits::dotted_name(soft).empty()) return finish("$1", {soft}, shown);
  if (!can_compute_before())
    return gives_the_same_twice(hard_.at(soft)) ? finish("$1", {soft}, shown) : Fix{};
  const auto* own = as<syntax::Name>(assigned_name(hard_));
  const auto is_read = [&](const Expr* part) { return edits::dotted_name(part) == own->id; };
  const bool can_reuse =
      own != nullptr && std::ranges::count_if(edits::expressions_in(hard_.expression), is_read) ==
                            std::ranges::count_if(edits::expressions_in(soft), is_read);
  const std::string name = can_reuse ? own->id : edits::fresh_name(*hard_.source, new_name);
  changes.rewrite(*hard_.source).extract(soft, name);
  return finish(name, {}, shown);
}

Fix StraightThrough::to(std::string soft, Operands operands, std::string_view new_name) {
  const auto is_repeatable = [&](const Expr* operand) { return gives_the_same_twice(hard_.at(operand)); };
  for (const Expr* operand : operands) {
    if (is_repeatable(operand)) continue;
    if (!can_compute_before()) return {};
    const std::string name =
        edits::fresh_name(*hard_.source, operand == operands.front() ? "value" : "bound");
    changes.rewrite(*hard_.source).extract(operand, name);
    fill_operand(soft, std::ranges::find(operands, operand) - operands.begin() + 1, name);
  }
  if (!can_compute_before()) return finish(soft, operands, {});
  const std::string name = edits::fresh_name(*hard_.source, new_name);
  operands.insert(operands.begin(), hard_.expression);
  changes.rewrite(*hard_.source)
      .insert_before(hard_.statement(), fmt::format("{} = {}", name, soft), operands);
  return finish(name, {}, name);
}

Fix StraightThrough::finish(const std::string& soft, Operands operands, std::string_view shown) {
  operands.insert(operands.begin(), hard_.expression);
  changes.replace(hard_, "$0 - " + soft, operands);
  changes.wrap(hard_, code.stop);
  changes.replace(hard_, soft + " + $0", operands);
  const bool is_short = !shown.empty() && shown.size() <= 40 && shown.find('\n') == std::string_view::npos;
  return changing_updates("pass the gradient with a straight-through estimator",
                          fmt::format("the values stay, and the gradient is an estimate: that of {}",
                                      is_short ? fmt::format("`{}`", shown) : "the value before the step"),
                          changes);
}

const Expr* rounded_operand(Place place) {
  const bool rounds =
      is_one_of(edits::last_name(place.expression), "round rint floor ceil trunc fix sign sgn");
  return rounds ? first_operand(place) : nullptr;
}

std::vector<Fix> straight_through_fixes(const CureSite& site, trace::NodeId step) {
  const Place hard = place_of(site.code(step));
  if (!hard) return {};
  StraightThrough estimator(site.trace, hard);
  if (const Expr* soft = rounded_operand(hard))
    return {
        estimator.to_part(soft, edits::last_name(hard.expression).starts_with('s') ? "latent" : "unrounded")};
  const Operands division = floor_division_at(hard);
  if (division.empty()) return {};
  return {estimator.to("$1 / $2", division, "quotient")};
}

}  // namespace whygrad::analysis::cures
