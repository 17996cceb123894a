#include "engine/analysis/rules/stop_gradient/cures.hpp"

#include <algorithm>

#include "engine/analysis/cures/cuts/tidying.hpp"
#include "engine/analysis/cures/intent.hpp"
#include "engine/analysis/cures/spellings.hpp"
#include "engine/analysis/dialects/cut_code.hpp"
#include "engine/analysis/rules/left_framework/cures.hpp"

namespace whygrad::analysis::cures {
namespace {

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
  ChangeSet changes;
  const Place outer = layer.parent();
  if (!is_stopping_layer(layer)) {
    changes.replace_by(layer, edits::argument(layer.expression, 0));
    tidy(changes, trace, {layer});
  } else if (as<syntax::Display>(outer.expression) != nullptr) {
    changes.rewrite(*layer.source).remove_item(outer.expression, layer.expression);
  } else if (outer && method_receiver(outer, "add") != nullptr) {
    changes.remove(*layer.source, layer.statement());
  }
  return {restoring("remove the layer that stops the gradient", changes)};
}

// A `state_dict()` holds detached tensors.
Fix read_parameters(Place state) {
  Rewrite rewrite(*state.source);
  const Expr* module = edits::receiver(state.expression);
  const Place use = consumer(state);
  if (use && method_receiver(use, "items values") != nullptr) {
    const char* method = edits::last_name(use.expression) == "items" ? "named_parameters" : "parameters";
    return restoring(fmt::format("use `{}()` instead of `state_dict()`", method),
                     rewrite.replace(use.expression, fmt::format("$0.{}()", method), {module}));
  }
  return restoring("pass `keep_vars=True`", rewrite.set_keyword(state.expression, "keep_vars", "True"));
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
  Rewrite rewrite(*call.source);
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

ChangeSet without_stop(const CureSite& site, const CutSite& cut, const Stop& stop, const CutCode& code) {
  ChangeSet changes;
  const Stmt* statement = stop.whole.statement();
  if (as<syntax::Evaluate>(statement) != nullptr && !stop.whole.parent()) {
    remove_with_its_guard(changes, *stop.whole.source, statement);
    return changes;
  }
  const bool needs_copy = stop.copies && std::ranges::any_of(reads_of_result(stop.whole), writes_into);
  changes.replace(stop.whole, needs_copy ? "$0.clone()" : "$0", {stop.operand.expression});
  remove_requests_for_a_gradient(changes, stop.whole);
  std::vector<Place> still_stopped = reads_for_other_purposes(site, cut, stop.whole);
  for (const Place read : reads_as_a_weight(stop.whole)) {
    if (!contains(still_stopped, read)) still_stopped.push_back(read);
  }
  for (const Place read : still_stopped) changes.wrap(read, code.stop);
  tidy(changes, cut.trace, {stop.whole});
  return changes;
}

}  // namespace

std::vector<Fix> lift_stop(const CureSite& site, const CutSite& cut) {
  const Place place = place_of(site.code());
  if (!place || starves_only_fixed_parts(site.finding)) return {};
  if (const Place layer = stopping_layer_at(place)) return remove_layer(cut.trace, layer);
  if (method_receiver(place, "state_dict") != nullptr) return {read_parameters(place)};
  if (stopped_operand(place) == nullptr) return {};

  // PyTorch asks for a `detach` before `numpy`, and raises without it.
  for (const Hop& hop : cut.routes.route(cut.hop.to)) {
    if (hop.cut == CutKind::left_framework)
      return stay_in_framework(site, {cut.trace, cut.index, cut.query, cut.routes, hop}, place);
    if (hop.cut) break;
  }

  const CutCode& code = cut_code(cut.trace, *place.source, place.statement());
  const Stop stop = whole_stop(place);
  if (auto mended = mend_estimator(code, stop)) return *std::move(mended);

  const Place other = compared_with(stop.whole);
  if (other && meets_own_pick(cut)) return {estimate_through_pick(code, stop, other)};

  std::vector<Fix> fixes{swap_arguments(site, stop)};
  const ChangeSet removal = without_stop(site, cut, stop, code);
  const std::string name = quoted_op(cut.trace, cut.node());
  if (other && names_a_fixed_part(other.text()) && !names_a_fixed_part(stop.operand.text()) &&
      meets_other_weights(cut)) {
    ChangeSet moved = removal;
    moved.wrap(other, code.stop);
    fixes.push_back(changing_updates(fmt::format("move {} to `{}`", name, other.text()),
                                     fmt::format("`{}` is held fixed instead", other.text()), moved));
  }
  fixes.push_back(restoring(fmt::format("remove {}", name), removal));
  return fixes;
}

}  // namespace whygrad::analysis::cures
