#include "engine/analysis/rules/stop_gradient/cure.hpp"

#include <algorithm>
#include <optional>
#include <set>

#include "engine/analysis/cures/cuts/spellings.hpp"
#include "engine/analysis/cures/cuts/tidying.hpp"
#include "engine/analysis/dialects/cut_code.hpp"
#include "engine/analysis/rules/left_framework/cure.hpp"

namespace whygrad::analysis::rules {
namespace {

// All of `x.clone().detach().requires_grad_()`, and `x`.
struct Stop {
  Place whole;
  Place operand;
  bool copies = false;
};

// `keras.layers.Lambda(tf.stop_gradient)`, also with a lambda that does no more.
bool is_stopping_layer(Place place) {
  if (as<syntax::Call>(place.expression) == nullptr || !place.qualified_name().ends_with(".Lambda"))
    return false;
  const Place function = place.at(edits::argument(place.expression, 0, "function"));
  if (as<syntax::Function>(function.expression) == nullptr)
    return function.qualified_name().ends_with(".stop_gradient");
  return as<syntax::Name>(stopped_operand(place.at(edits::operands(function.expression).back()))) != nullptr;
}

// The call of such a layer, or the layer itself where it is listed. Null if this is no part of one.
Place stopping_layer_at(Place place) {
  const auto* call = as<syntax::Call>(place.expression);
  if (call != nullptr && is_stopping_layer(place.at(call->callee))) return place;
  if (as<syntax::Function>(place.parent().expression) != nullptr) place = place.parent().parent();
  if (!place || !is_stopping_layer(place)) return {};
  call = as<syntax::Call>(place.parent().expression);
  return call != nullptr && call->callee == place.expression ? place.parent() : place;
}

std::vector<Fix> remove_layer(const Trace& trace, Place layer) {
  Changes changes;
  const Place outer = layer.parent();
  if (!is_stopping_layer(layer)) {
    changes.replace_by(layer, edits::argument(layer.expression, 0));
    tidy(changes, trace, {layer});
  } else if (as<syntax::Display>(outer.expression) != nullptr) {
    return {};
  } else if (outer && method_receiver(outer, "add") != nullptr) {
    changes.remove(*layer.source, layer.statement());
  }
  return {restoring("remove the layer that stops the gradient", changes)};
}

Stop whole_stop(Place place) {
  Stop stop{place, place};
  const auto passed_on = [&](Place step) {
    const Expr* copied = method_receiver(step, "clone");
    stop.copies = stop.copies || copied != nullptr;
    if (copied == nullptr) copied = method_receiver(step, "requires_grad_");
    return copied != nullptr ? copied : stopped_operand(step);
  };
  while (const Expr* inner = passed_on(stop.operand)) stop.operand = place.at(inner);
  while (consumer(stop.whole) && passed_on(consumer(stop.whole)) == stop.whole.expression)
    stop.whole = consumer(stop.whole);
  return stop;
}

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

// An estimator is `z + stop(q - z)`. Without its stop the two `z` cancel, so that is never the cure. Empty if
// this is none.
std::optional<std::vector<Fix>> mend_estimator(const CutCode& code, const Stop& stop) {
  const std::vector<Term> inner = terms_of(stop.operand);
  Place sum = stop.whole;
  while (sum.parent() && terms_of(sum.parent()).size() > 1) sum = sum.parent();
  const std::vector<Term> outer = terms_of(sum);
  for (const Term& soft : inner) {
    if (soft.is_added) continue;
    const std::string_view name = soft.place.text();
    Changes changes;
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
    const auto is_hard = [](std::string_view text) {
      return text.find("hard") != std::string_view::npos || text.find("quant") != std::string_view::npos ||
             text.ends_with("_q") || text == "q";
    };
    if (inner.size() != 2 || outer.size() != 2 || !is_hard(name) || is_hard(first.text()))
      return std::vector<Fix>();
    changes.replace(sum, "$0 - $1", {soft.place.expression, first.expression});
    changes.wrap(sum, code.stop);
    changes.replace(sum, "$1 + $0", {sum.expression, first.expression});
    return {{Fix{"turn the straight-through estimator round", FixEffect::changes_values,
                 fmt::format("the result has the value of `{}`, not that of `{}`", name, first.text()),
                 changes.edits()}}};
  }
  return std::nullopt;
}

// `distill(student, teacher)`, where the first parameter is the target that is stopped.
Fix swap_arguments(const CureSite& site, const Stop& stop) {
  const auto binding = edits::sure_binding(*stop.whole.source, stop.operand.expression);
  const FrameId frame = site.finding.frame;
  if (!binding || binding->parameter == nullptr || !names_a_fixed_part(stop.operand.text())) return {};
  const Place call = place_of(site.code(site.trace.frames()[frame].caller));
  const auto* node = as<syntax::Call>(call.expression);
  if (node == nullptr) return {};
  const Place given = call.at(
      edits::argument_for(call.expression, {binding->source, binding->statement}, binding->parameter));
  const auto is_fixed = [&](const Expr* argument) { return names_a_fixed_part(call.at(argument).text()); };
  if (!given || is_fixed(given.expression) || std::ranges::count_if(node->arguments, is_fixed) != 1)
    return {};
  const Place meant = call.at(*std::ranges::find_if(node->arguments, is_fixed));
  edits::Rewrite rewrite(*call.source);
  rewrite.replace(given.expression, "$0", {meant.expression})
      .replace(meant.expression, "$0", {given.expression});
  return changing_updates(fmt::format("swap `{}` and `{}`", given.text(), meant.text()),
                          fmt::format("`{}` is held fixed instead of `{}`", meant.text(), given.text()),
                          rewrite);
}

// What the result is compared with: `b`, of `stop(a) - b` and `loss(stop(a), b)`.
Place compared_with(Place place) {
  const Place outer = place.parent();
  std::vector<const Expr*> pair;
  if (const auto* difference = as<syntax::Binary>(outer.expression)) {
    if (difference->op == syntax::BinaryOp::subtract) pair = {difference->left, difference->right};
  } else if (const auto* call = as<syntax::Call>(outer.expression)) {
    pair.assign(call->arguments.begin(), call->arguments.end());
  }
  if (pair.size() != 2 || !contains(pair, place.expression)) return {};
  return place.at(pair[0] == place.expression ? pair[1] : pair[0]);
}

bool meets_other_weights(const CutSite& cut) {
  const auto next = cut.routes.first_hop(cut.hop.to);
  if (!next) return false;
  for (const Edge& edge : cut.trace.nodes[next->node].inputs) {
    if (edge.from == next->from) continue;
    for (const ValueId value : ancestors_up_to_variables(cut.trace, {edge.from})) {
      if (is_variable(cut.trace, value) && cut.trace.variables[cut.trace.values[value].variable].trainable &&
          cut.routes.gradient_reaches(value))
        return true;
    }
  }
  return false;
}

bool writes_into(Place read) {
  const Place use = consumer(read);
  const std::string_view method = edits::last_name(use.expression);
  const auto* update = as<syntax::AugmentedAssign>(read.statement());
  return (update != nullptr && (update->target == read.expression || update->target == use.expression)) ||
         (as<syntax::Subscript>(use.expression) != nullptr &&
          edits::is_target(*use.source, use.expression)) ||
         (method.ends_with('_') && method != "requires_grad_" &&
          edits::receiver(use.expression) == read.expression);
}

// The reads that serve another loss or a log. Under a tape that always listens they still need the stop.
std::vector<Place> reads_for_other_purposes(const CutSite& cut, const CureSite& site, Place result) {
  if (!is_ambient(cut.trace, cut.query.tape)) return {};
  const Trace& trace = cut.trace;
  const Location line = trace.location(cut.node().frame);
  std::set<const Stmt*> needed;
  std::set<const Stmt*> other;
  for (std::vector<ValueId> pending{cut.hop.to}; !pending.empty();) {
    const ValueId value = pending.back();
    pending.pop_back();
    for (const Use& use : cut.index.uses(value)) {
      const Node& node = trace.nodes[use.node];
      if (node.outputs.empty() || cut.index.edge(use).flow == Flow::shape_only) continue;
      const ValueId output = node.outputs[0];
      if (same_line(trace.location(node.frame), line)) pending.push_back(output);
      const bool is_needed = cut.routes.reaches(output) && !cut.routes.runs_through_state(output);
      const bool is_recorded = cut.index.edge(use).flow == Flow::differentiable &&
                               trace.values[output].domain == Domain::floating &&
                               trace.recorded_by(cut.query.tape, node);
      for (FrameId frame = node.frame; frame != FrameId::none && (is_needed || is_recorded);
           frame = trace.frames()[frame].caller)
        (is_needed ? needed : other).insert(site.code(frame).statement);
    }
  }
  std::vector<Place> reads = reads_of_result(result);
  std::erase_if(reads, [&](Place read) {
    const Place use = consumer(read);
    const auto* assign = as<syntax::Assign>(read.statement());
    const bool is_kept = use ? method_receiver(use, "append numpy cpu") != nullptr
                             : assign != nullptr && as<syntax::Name>(assign->targets.front()) == nullptr;
    const bool is_request =
        is_one_of(edits::last_name(use.expression), "requires_grad requires_grad_ shape size");
    const bool is_handed_on = !use && !is_kept && as<syntax::Return>(read.statement()) != nullptr;
    return needed.contains(read.statement()) || is_request || is_handed_on || writes_into(read) ||
           !(is_kept || other.contains(read.statement()));
  });
  return reads;
}

Changes without_stop(const CutSite& cut, const CureSite& site, const Stop& stop, const CutCode& code) {
  Changes changes;
  const Stmt* statement = stop.whole.statement();
  if (as<syntax::Evaluate>(statement) != nullptr && !stop.whole.parent()) {
    remove_with_its_guard(changes, *stop.whole.source, statement);
    return changes;
  }
  const bool needs_copy = stop.copies && std::ranges::any_of(reads_of_result(stop.whole), writes_into);
  changes.replace(stop.whole, needs_copy ? "$0.clone()" : "$0", {stop.operand.expression});
  remove_requests_for_a_gradient(changes, stop.whole);
  for (const Place read : reads_for_other_purposes(cut, site, stop.whole)) changes.wrap(read, code.stop);
  tidy(changes, cut.trace, {stop.whole});
  return changes;
}

}  // namespace

std::vector<Fix> lift_stop(const CutSite& cut, const CureSite& site) {
  const Place place = place_of(site.code());
  if (!place || starves_only_fixed_parts(site.finding)) return {};
  if (const Place layer = stopping_layer_at(place)) return remove_layer(cut.trace, layer);
  if (stopped_operand(place) == nullptr) return {};

  // PyTorch asks for a `detach` before `numpy`, and raises without it.
  for (const Hop& hop : cut.routes.route(cut.hop.to)) {
    if (hop.cut == CutKind::left_framework)
      return stay_in_framework({cut.trace, cut.index, cut.query, cut.routes, hop}, site, place);
    if (hop.cut) break;
  }

  const CutCode& code = cut_code(cut.trace, *place.source, place.statement());
  const Stop stop = whole_stop(place);
  if (auto mended = mend_estimator(code, stop)) return *std::move(mended);

  std::vector<Fix> fixes{swap_arguments(site, stop)};
  const Changes removal = without_stop(cut, site, stop, code);
  const std::string_view name = edits::last_name(place.expression);
  const Place other = compared_with(stop.whole);
  if (other && names_a_fixed_part(other.text()) && !names_a_fixed_part(stop.operand.text()) &&
      meets_other_weights(cut)) {
    Changes moved = removal;
    moved.wrap(other, code.stop);
    fixes.push_back({fmt::format("move `{}` to `{}`", name, other.text()), FixEffect::changes_updates,
                     fmt::format("`{}` is held fixed instead", other.text()), moved.edits()});
  }
  fixes.push_back(restoring(fmt::format("remove `{}`", name), removal));
  return fixes;
}

}  // namespace whygrad::analysis::rules
