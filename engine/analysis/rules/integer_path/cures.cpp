#include "engine/analysis/rules/integer_path/cures.hpp"

#include <algorithm>
#include <set>

#include "engine/analysis/cures/cuts/straight_through.hpp"
#include "engine/analysis/cures/cuts/tidying.hpp"
#include "engine/analysis/cures/formulas/formula_rewrite.hpp"
#include "engine/analysis/cures/formulas/written_losses.hpp"
#include "engine/analysis/cures/spellings.hpp"

namespace whygrad::analysis::cures {
namespace {

constexpr std::string_view usual_float = "float32";

bool is_written_number(const Expr* expression) {
  return std::ranges::all_of(edits::expressions_in(expression), [](const Expr* part) {
    return as<syntax::IntLiteral>(part) != nullptr || as<syntax::FloatLiteral>(part) != nullptr ||
           as<syntax::Unary>(part) != nullptr || as<syntax::Display>(part) != nullptr;
  });
}

// False unless it is a constructor.
bool make_float(ChangeSet& changes, const CutCode& code, Place call) {
  if (!is_of_a_framework(call) ||
      !is_one_of(edits::last_name(call.expression), "Variable constant convert_to_tensor tensor"))
    return false;
  const Place data = call.at(first_operand(call));
  if (!data) return false;
  const auto* dtype = edits::keyword_argument(call.expression, "dtype");
  if (dtype != nullptr) changes.replace(call.at(dtype->value), filled(code.dtype, usual_float));
  if (is_written_number(data.expression)) {
    for (const Expr* part : edits::expressions_in(data.expression)) {
      if (const auto* number = as<syntax::IntLiteral>(part))
        changes.replace(call.at(part), fmt::format("{}.0", number->value));
    }
  } else if (!make_float(changes, code, data)) {
    changes.wrap(data, with_dtype(code, code.from_array, usual_float));
  }
  return true;
}

// From the cut up to the hop that makes a float again. Empty if none does.
Route stretch_of_integers(const CutSite& cut) {
  Route stretch = cut.routes.route(cut.hop.to);
  const auto back = std::ranges::find_if(
      stretch, [&](const Hop& hop) { return cut.trace.values[hop.to].domain == Domain::floating; });
  stretch.erase(back == stretch.end() ? stretch.begin() : back + 1, stretch.end());
  return stretch;
}

// The expression has the same value if it is evaluated at `later`.
bool is_in_sight(Place expression, Place later) {
  const edits::Source& source = *later.source;
  if (expression.source != &source) return false;
  if (expression.statement() == later.statement()) return true;
  return edits::is_safe_to_repeat(expression.expression) &&
         source.scope_of(expression.statement()) == source.scope_of(later.statement()) &&
         edits::are_independent(edits::uses_of(source, expression.expression),
                                edits::uses_of(source, expression.statement())) &&
         edits::are_independent(edits::uses_of(source, expression.expression),
                                edits::uses_between(source, expression.statement(), later.statement()));
}

Fix bridge_cast(const CutSite& cut, Place narrowing, Place back) {
  const Place operand = narrowing.at(cast_at(narrowing).operand);
  const std::string& dtype = cut.trace.text(cut.trace.values[cut.hop.from].dtype);
  const Cast widening = back ? cast_at(back) : Cast();
  const bool restores_dtype = widening && (widening.dtype.empty() || widening.dtype == dtype);
  const bool is_nested = restores_dtype && widening.operand == narrowing.expression;
  const Place hard = is_nested ? back : narrowing;
  StraightThrough estimator(cut.trace, hard);
  const Expr* unrounded = rounded_operand(operand);
  if (unrounded != nullptr) {
    estimator.changes.replace_by(hard, operand.expression);
  } else if (!estimator.code.truncate.empty()) {
    estimator.changes.replace(hard, std::string(estimator.code.truncate), {operand.expression});
  } else if (!is_nested) {
    estimator.changes.wrap(hard, with_dtype(estimator.code, estimator.code.cast, dtype));
  }
  if (restores_dtype && contains(reads_of_result(narrowing), back.at(widening.operand)) &&
      edits::sure_binding(*back.source, widening.operand))
    estimator.changes.replace_by(back, widening.operand);
  return estimator.to_part(unrounded != nullptr ? unrounded : operand.expression, "unrounded");
}

// The greater and the lesser side.
Operands sides_of(Place comparison) {
  using enum syntax::CompareOp;
  if (const auto* chain = as<syntax::Compare>(comparison.expression)) {
    if (chain->comparisons.size() != 1) return {};
    const syntax::Comparison& only = chain->comparisons.front();
    if (only.op == greater || only.op == greater_equal) return {chain->left, only.right};
    return only.op == less || only.op == less_equal ? Operands{only.right, chain->left} : Operands();
  }
  const std::string_view name = edits::last_name(comparison.expression);
  const Expr* second = later_argument(comparison, 0, "y");
  if (second != nullptr && is_one_of(name, "greater greater_equal gt ge"))
    return {first_operand(comparison), second};
  if (second != nullptr && is_one_of(name, "less less_equal lt le"))
    return {second, first_operand(comparison)};
  return {};
}

// A cross-entropy has no useful slope at 0 and 1, so an estimator would not help. Other readers, such as an
// accuracy, keep the decisions. Empty unless the decisions are the prediction of one.
std::optional<Fix> score_before_threshold(const CureSite& site, NodeId reader, Place soft, Place back) {
  const WrittenLoss loss = loss_at(site, reader);
  if (!loss.prediction || loss.prediction.source != back.source) return std::nullopt;
  const std::string name = loss_name(loss.choices.front());
  FormulaRewrite formula(*back.source, {"probabilities", "scores"});
  if ((name.find("entropy") == std::string::npos && !name.starts_with("BCE")) ||
      formula.open(loss.prediction) != back)
    return std::nullopt;
  formula.replace(loss.prediction, "$0", {soft});
  return changing_values("give the loss what comes before the threshold",
                         "the loss scores the model's output, and no longer its decisions", formula.finish());
}

Fix bridge_threshold(const CureSite& site, const CutSite& cut, Place comparison, Place back, ValueId hard) {
  const Operands sides = sides_of(comparison);
  if (sides.empty() || !cast_at(back) || !is_in_sight(comparison.at(sides[0]), back) ||
      !is_in_sight(comparison.at(sides[1]), back))
    return {};
  if (const auto next = cut.routes.first_hop(hard)) {
    if (auto fix = score_before_threshold(site, next->node, comparison.at(sides[0]), back))
      return *std::move(fix);
  }
  StraightThrough estimator(cut.trace, back);
  const Stats& stats = cut.trace.values[cut.hop.from].stats;
  const auto* bound = as<syntax::FloatLiteral>(sides[1]);
  const bool is_probability =
      bound != nullptr && bound->value > 0 && bound->value < 1 && stats.min >= 0 && stats.max <= 1;
  if (is_probability && (comparison.statement() == back.statement() || !edits::dotted_name(sides[0]).empty()))
    return estimator.to_part(sides[0], "soft");
  const bool is_at_zero = is_one_of(comparison.at(sides[1]).text(), "0 0. 0.0");
  return estimator.to(fmt::format("{}({})", estimator.code.sigmoid, is_at_zero ? "$1" : "$1 - $2"), sides,
                      "soft");
}

// A one-hot choice passes the gradient to the probabilities. An index that is used as a quantity, such as a
// grade, becomes the expected one.
Fix bridge_argmax(const CutSite& cut, const Route& stretch, Place argmax, Place back) {
  const Trace& trace = cut.trace;
  const Place scores = argmax.at(first_operand(argmax));
  if (edits::last_name(argmax.expression) != "argmax" || !scores || !is_in_sight(scores, back)) return {};
  const Shape& shape = trace.values[cut.hop.from].shape;
  const Expr* axis = later_argument(argmax, 0, "axis");
  if (axis == nullptr) axis = later_argument(argmax, 0, "dim");
  if (shape.empty() ||
      (shape.size() > 1 &&
       (axis == nullptr || !is_one_of(argmax.at(axis).text(), fmt::format("-1 {}", shape.size() - 1)))))
    return {};

  StraightThrough estimator(trace, back);
  const CutCode& code = estimator.code;
  const bool are_probabilities = cut.index.op(cut.hop.from).is(Operation::softmax);
  const std::string weights =
      are_probabilities ? "$1" : fmt::format("{}($1, {}=-1)", code.softmax, code.axis);
  const Shape& result = trace.values[stretch.back().to].shape;
  if (cut.index.op(stretch.front().node).is(Operation::one_hot) && stretch.size() <= 2 && result == shape) {
    return are_probabilities ? estimator.to_part(scores.expression, "probabilities")
                             : estimator.to(weights, {scores.expression}, "probabilities");
  }
  const Cast cast = cast_at(back);
  if (stretch.size() != 1 || !cast || result.size() + 1 != shape.size() ||
      edits::dotted_name(scores.expression).empty())
    return {};
  ChangeSet changes;
  const bool is_its_only_use = reads_of_result(argmax) == std::vector{back.at(cast.operand)};
  changes.replace(is_its_only_use ? argmax : back, filled(code.expected_index, weights),
                  {back.expression, scores.expression});
  if (is_its_only_use) changes.replace_by(back, cast.operand);
  return changing_values(
      "use the expected index instead of `argmax`",
      "the mean of the indices, weighted by their probabilities, takes the place of the likeliest one",
      changes);
}

}  // namespace

std::vector<Fix> create_as_float(const CureSite& site, const CutSite& cut) {
  const Trace& trace = cut.trace;
  const Place creation = place_of(site.code());
  if (!creation || trace.values[cut.hop.to].domain != Domain::integer) return {};
  const CutCode& code = cut_code(trace, *creation.source, creation.statement());
  ChangeSet changes;
  if (!make_float(changes, code, creation)) return {};

  // The integers that it meets would no longer fit it, and its casts to a float are left with nothing to do.
  std::set<Place> done{creation};
  std::vector<Place> values;
  for (const NodeId id : cut.routes.nodes()) {
    const Node& node = trace.nodes[id];
    const auto is_the_source = [&](const Edge& edge) {
      return cut.index.first_version(edge.from) == cut.hop.to;
    };
    const Place place = std::ranges::any_of(node.inputs, is_the_source) ? place_of(site.code(id)) : Place();
    if (!place || cast_at(place).dtype != usual_float || !done.insert(place).second) continue;
    changes.replace_by(place, cast_at(place).operand);
    values.push_back(place);
  }
  const ValueId version =
      site.finding.source_values.empty() ? cut.hop.to : site.finding.source_values.front();
  for (const Hop& hop : cut.routes.route(version)) {
    if (trace.values[hop.to].domain != Domain::integer) break;
    for (const Edge& edge : trace.nodes[hop.node].inputs) {
      const bool is_operand = cut.index.op(hop.node).has(Property::elementwise, Property::contracts);
      const Place place = is_operand ? place_of(site.code(creation_frame(trace, edge.from))) : Place();
      if (place && trace.values[edge.from].domain == Domain::integer && done.insert(place).second)
        make_float(changes, code, place);
    }
  }
  tidy(changes, trace, values);
  return {restoring("create it as a float", changes)};
}

std::vector<Fix> bridge_integers(const CureSite& site, const CutSite& cut) {
  const Place place = place_of(site.code());
  const Route stretch = stretch_of_integers(cut);
  if (!place || stretch.empty()) return {};
  const Place back = place_of(site.code(stretch.back().node));
  const OpInfo& op = cut.index.op(cut.node());
  const auto only_computes = [&](const Hop& hop) {
    return cut.index.op(hop.node).has(Property::elementwise, Property::moves);
  };
  if (op.is(Operation::cast) && cast_at(place) && cut.trace.values[cut.hop.to].domain == Domain::integer &&
      std::ranges::all_of(stretch, only_computes))
    return {bridge_cast(cut, place, back)};
  if (back && op.is(Operation::compare) && stretch.size() == 1)
    return {bridge_threshold(site, cut, place, back, stretch.back().to)};
  if (back && op.has(Property::positions)) return {bridge_argmax(cut, stretch, place, back)};
  return {};
}

}  // namespace whygrad::analysis::cures
