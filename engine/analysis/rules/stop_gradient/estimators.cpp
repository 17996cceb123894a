#include <algorithm>

#include "engine/analysis/cures/spellings.hpp"
#include "engine/analysis/rules/stop_gradient/cures.hpp"

namespace whygrad::analysis::cures {
namespace {

struct Term {
  Place place;
  bool is_added = true;
};

void add_terms(Place place, bool is_added, std::vector<Term>& terms) {
  const auto* sum = as<syntax::Binary>(place.expression);
  if (sum == nullptr || (sum->op != syntax::BinaryOp::add && sum->op != syntax::BinaryOp::subtract)) {
    terms.push_back({place, is_added});
    return;
  }
  add_terms(place.at(sum->left), is_added, terms);
  add_terms(place.at(sum->right), is_added == (sum->op == syntax::BinaryOp::add), terms);
}

std::vector<Term> terms_of(Place place) {
  std::vector<Term> terms;
  add_terms(place, true, terms);
  return terms;
}

const Term* find_term(const std::vector<Term>& terms, bool is_added, std::string_view text) {
  const auto found = std::ranges::find_if(
      terms, [&](const Term& term) { return term.is_added == is_added && term.place.text() == text; });
  return found != terms.end() ? &*found : nullptr;
}

bool names_a_hard_value(std::string_view code) {
  return code.find("hard") != std::string_view::npos || code.find("quant") != std::string_view::npos ||
         code.ends_with("_q") || code == "q";
}

}  // namespace

std::optional<std::vector<Fix>> mend_estimator(const CutCode& code, const Stop& stop) {
  const std::vector<Term> inner = terms_of(stop.operand);
  Place sum = stop.whole;
  while (sum.parent() && terms_of(sum.parent()).size() > 1) sum = sum.parent();
  const std::vector<Term> outer = terms_of(sum);
  for (const Term& soft : inner) {
    if (soft.is_added) continue;
    const std::string_view name = soft.place.text();
    ChangeSet changes;
    if (const Term* twin = find_term(inner, true, name); twin != nullptr && inner.size() == 3) {
      const Term& hard =
          *std::ranges::find_if(inner, [&](const Term& term) { return &term != twin && &term != &soft; });
      if (!hard.is_added) continue;
      changes.replace(stop.whole, "$0 - $1", {hard.place.expression, soft.place.expression});
      changes.wrap(stop.whole, code.stop);
      changes.replace(stop.whole, "$1 + $0", {stop.whole.expression, twin->place.expression});
      return {{restoring(fmt::format("take `{}` out of the stop, as in a straight-through estimator", name),
                         changes)}};
    }
    for (const Term& other : outer) {
      const Place stopped = other.place.at(stopped_operand(other.place));
      if (!other.is_added || !stopped || stopped.text() != name) continue;
      changes.replace_by(other.place, stopped.expression);
      return {{restoring(fmt::format("leave `{}` unstopped, as in a straight-through estimator", name),
                         changes)}};
    }
    if (find_term(outer, true, name) == nullptr) continue;
    // `q + stop(z - q)` starves `z`, and is meant the other way round, unless the names say that it is right.
    const Place first = inner.front().place;
    if (inner.size() != 2 || outer.size() != 2 || !names_a_hard_value(name) ||
        names_a_hard_value(first.text()))
      return std::vector<Fix>();
    changes.replace(sum, "$0 - $1", {soft.place.expression, first.expression});
    changes.wrap(sum, code.stop);
    changes.replace(sum, "$1 + $0", {sum.expression, first.expression});
    return {{changing_values(
        "turn the straight-through estimator round",
        fmt::format("the result has the value of `{}`, not that of `{}`", name, first.text()), changes)}};
  }
  return std::nullopt;
}

}  // namespace whygrad::analysis::cures
