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

bool meets_own_pick(const CutSite& cut) {
  const auto next = cut.routes.first_hop(cut.hop.to);
  if (!next) return false;
  for (const Edge& edge : cut.trace.nodes[next->node].inputs) {
    if (edge.from == next->from) continue;
    for (const ValueId value : ancestors_up_to_variables(cut.trace, {edge.from})) {
      if (cut.index.op(value).has(Property::positions) &&
          contains(ancestors_up_to_variables(cut.trace, {value}), cut.hop.from))
        return true;
    }
  }
  return false;
}

Fix estimate_through_pick(const CutCode& code, const Stop& stop, Place picked) {
  const edits::Source& source = *picked.source;
  const auto binding = edits::sure_binding(source, picked.expression);
  if (!binding || binding->source != &source || edits::dotted_name(stop.operand.expression).empty())
    return {};
  const std::vector<Place> reads = edits::reads_of(source, *binding);
  const auto onward = std::ranges::find_if(reads, [&](Place read) {
    const Stmt* statement = read.statement();
    return read.source == &source && &source.block_of(statement) == &source.block_of(picked.statement()) &&
           precedes(picked.statement(), statement);
  });
  if (onward == reads.end()) return {};
  std::string stopped(code.stop);
  stopped.replace(stopped.find("$0"), 2, stopped.starts_with("$0") ? "($0 - $1)" : "$0 - $1");
  return changing_updates(
      "pass the gradient with a straight-through estimator",
      fmt::format("the values stay, and the gradient is an estimate: that of `{}`", stop.operand.text()),
      Rewrite(source).insert_before(onward->statement(), "$0 = $1 + " + stopped,
                                    {picked.expression, stop.operand.expression}));
}

}  // namespace whygrad::analysis::cures
