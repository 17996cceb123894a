#include "engine/analysis/proof/first_loss.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include <fmt/core.h>

#include "engine/analysis/compare/figures.hpp"
#include "engine/analysis/flow/backward_pass.hpp"
#include "engine/analysis/proof/forward_values.hpp"
#include "engine/trace/text.hpp"

namespace whygrad::proof {
namespace {

// A loss near zero is a difference of larger numbers, and keeps their rounding errors.
constexpr std::size_t nearest_terms = 16;
constexpr double share_of_terms = 1e-2;
constexpr double weight_tolerance = 1e-6;
// Kernels that add in any order differ by less, and two random starts by more.
constexpr double repeat_tolerance = 1e-3;

// In the earlier run's order.
std::vector<Both<QueryId>> paired_queries(const Pairing& pairing, std::int64_t last_step) {
  std::vector<Both<QueryId>> pairs;
  for (const Both<QueryLine>& line : pairing.lines) {
    for (const QueryId id : line.before) {
      if (pairing.trace(Side::old_run).queries[id].step > last_step) break;
      if (const QueryId same = same_pass(pairing, line, id); same != QueryId::none)
        pairs.push_back({id, same});
    }
  }
  std::ranges::sort(pairs, {}, &Both<QueryId>::before);
  return pairs;
}

// The targets of one query, which need not be scalars.
struct Loss {
  double mean = 0;
  double norm = 0;
  double mean_in_trace = 0;  // the only one that a text may quote
  bool is_rounded = false;
  bool is_finite = true;
  double slack = 0;  // how far rounding may have moved the mean
  double tolerance = float_tolerance;
  std::map<std::string, double> variables;  // the norms of those behind it, by labels that both runs share
  bool uses_a_gradient = false;
};

std::optional<Loss> loss_in(const Pairing& pairing, Side side, QueryId id) {
  const Trace& trace = pairing.trace(side);
  const Query& query = trace.queries[id];
  if (query.targets.empty()) return std::nullopt;
  Loss loss;
  for (const ValueId target : query.targets) {
    const Stats stats = unrounded_stats(trace, target);
    if (!stats.measured()) return std::nullopt;
    const double scale = is_scaled_target(query, target) ? query.loss_scale : 1;
    loss.mean += stats.mean / scale;
    loss.norm += stats.norm / scale;
    loss.is_finite &= !stats.non_finite();
    loss.mean_in_trace += trace.values[target].stats.mean / scale;
    loss.is_rounded |= is_rounded(trace, target);
  }
  if (loss.is_rounded) loss.tolerance = rounded_tolerance;
  double largest_term = 0;
  std::size_t seen = 0;
  for (const ValueId ancestor : ancestors_up_to_variables(trace, query.targets)) {
    const Value& value = trace.values[ancestor];
    if (seen++ < nearest_terms && query.loss_scale == 1 && trace.producer(ancestor).role != Role::constant)
      largest_term = std::max(largest_term, value.stats.rms());
    if (trace.text(value.dtype).ends_with("float16")) loss.tolerance = half_tolerance;
    if (value.variable != VariableId::none)
      loss.variables.emplace(pairing.variables.label(side, pairing.variable_names[side][row(value.variable)]),
                             unrounded_stats(trace, ancestor).norm);
    loss.uses_a_gradient |= run_by_a_backward_pass(trace, trace.producer(ancestor));
  }
  loss.slack = loss.tolerance * share_of_terms * largest_term;
  return loss;
}

bool are_alike(const Loss& before, const Loss& after) {
  if (!before.is_finite || !after.is_finite) return before.is_finite == after.is_finite;
  const double tolerance = std::max(before.tolerance, after.tolerance);
  const auto is_near = [&](double first, double second) {
    return std::abs(first - second) <=
           std::max(before.slack, after.slack) + tolerance * std::max(std::abs(first), std::abs(second));
  };
  return is_near(before.mean, after.mean) && is_near(before.norm, after.norm);
}

bool weights_differ(const Loss& before, const Loss& after) {
  return std::ranges::any_of(before.variables, [&](const auto& variable) {
    const auto same = after.variables.find(variable.first);
    return same != after.variables.end() && are_apart(variable.second, same->second, weight_tolerance);
  });
}

bool gradients_differ(const Pairing& pairing, Both<QueryId> queries, double tolerance) {
  Both<std::map<std::string, double>> norms;
  for (const Side side : sides) {
    for (const SourceVerdict& source : pairing.diagnosis(side).queries[row(queries[side])].sources) {
      if (source.gradient && source.status != Status::none && source.status != Status::zero)
        norms[side][pairing.sources.label(side, source.name)] =
            source.gradient->non_finite() ? -1 : source.gradient->norm;
    }
  }
  return !std::ranges::equal(norms.before, norms.after, [&](const auto& first, const auto& second) {
    return first.first == second.first && !are_apart(first.second, second.second, tolerance);
  });
}

std::string loss_name(std::int64_t step) {
  return step == 0 ? "first loss" : fmt::format("loss of step {}", step);
}

std::string changed_text(std::int64_t step, const Loss& before, const Loss& after, bool is_recorded) {
  constexpr int most_digits = 8;
  const auto text = [](const Loss& loss, int digits) -> std::string {
    if (!loss.is_finite) return "NaN or inf";
    return digits == 0 ? number_text(loss.mean_in_trace) : fmt::format("{:.{}g}", loss.mean, digits);
  };
  if (is_recorded && text(before, 0) == text(after, 0)) {
    const double percent = 100 * std::abs(after.mean - before.mean) / std::max(std::abs(before.mean), 1e-30);
    return fmt::format("{} {} before, and {:.1g}% {} after", loss_name(step), text(before, 0), percent,
                       after.mean > before.mean ? "more" : "less");
  }
  int digits = 0;
  while (text(before, digits) == text(after, digits) && digits < most_digits)
    digits = std::max(digits + 1, 4);
  return fmt::format("{} {} before, {} after", loss_name(step), text(before, digits), text(after, digits));
}

LossCheck check_process(const RunPair& runs, const Pairing& pairing, FixEffect effect, std::int64_t onset) {
  const Trace& trace = pairing.trace(Side::old_run);
  std::optional<Moment> parting;
  std::set<std::string> steered;  // the variables that the edit may have moved since
  std::int64_t last_compared = -1;
  bool had_a_loss = false;
  bool was_rounded = false;
  for (const Both<QueryId> queries : paired_queries(pairing, onset)) {
    const Query& query = trace.queries[queries.before];
    const std::optional<Loss> before = loss_in(pairing, Side::old_run, queries.before);
    const std::optional<Loss> after = loss_in(pairing, Side::new_run, queries.after);
    had_a_loss |= !query.targets.empty();
    if (query.step > 0 && before && after && weights_differ(*before, *after)) break;
    const auto is_untouched = [&](const Loss& loss) {
      return !loss.uses_a_gradient && !loss.variables.empty() &&
             std::ranges::none_of(loss.variables, [&](const auto& it) { return steered.contains(it.first); });
    };
    const auto was_ready = [&](ValueId target) { return trace.values[target].producer < parting; };
    const bool is_comparable = before && after &&
                               (!parting || std::ranges::all_of(query.targets, was_ready) ||
                                (query.step == 0 && is_untouched(*before) && is_untouched(*after)));
    if (is_comparable && before && after) {
      if (!are_alike(*before, *after))
        return {LossCheck::Kind::changed, changed_text(query.step, *before, *after, trace.run.recorded),
                query.step};
      const bool must_stay = effect != FixEffect::changes_values && (query.step == 0 || query.step == onset);
      if (const auto value = must_stay ? changed_value(runs, pairing, queries, effect) : std::nullopt)
        return {LossCheck::Kind::changed, *value + " is not what it was", query.step};
      last_compared = std::max(last_compared, query.step);
      was_rounded |= before->is_rounded || after->is_rounded;
    }
    if (effect == FixEffect::restores_path && !parting &&
        !gradients_differ(pairing, queries, float_tolerance))
      continue;
    if (!parting) parting = query.moment;
    if (!before || !after) break;
    for (const Loss* loss : {&*before, &*after}) {
      for (const auto& variable : loss->variables) steered.insert(variable.first);
    }
  }
  if (last_compared < 0) {
    return {LossCheck::Kind::unknown, had_a_loss
                                          ? "the first loss could not be compared, since it was not measured"
                                          : "the program had computed no first loss to compare"};
  }
  std::string words = was_rounded ? "first loss unchanged within 1%" : "first loss unchanged";
  if (last_compared > 0) words += fmt::format(", as is that of step {}", last_compared);
  return {LossCheck::Kind::unchanged, std::move(words)};
}

}  // namespace

LossCheck check_first_loss(const RunPair& runs, FixEffect effect, std::int64_t onset) {
  std::optional<LossCheck> best;
  for (const Pairing& pairing : runs.pairings()) {
    LossCheck check = check_process(runs, pairing, effect, onset);
    if (check.kind == LossCheck::Kind::changed) return check;
    if (!best || check.kind < best->kind) best = std::move(check);
  }
  return best.value_or(LossCheck());
}

bool start_alike(const RunPair& runs) {
  return std::ranges::all_of(runs.pairings(), [](const Pairing& pairing) {
    const std::vector<Both<QueryId>> queries = paired_queries(pairing, 0);
    if (queries.empty()) return true;
    const std::optional<Loss> before = loss_in(pairing, Side::old_run, queries.front().before);
    const std::optional<Loss> after = loss_in(pairing, Side::new_run, queries.front().after);
    return !before || !after || !weights_differ(*before, *after);
  });
}

bool repeats_itself(const RunPair& runs, std::int64_t last_step) {
  bool has_compared = false;
  for (const Pairing& pairing : runs.pairings()) {
    for (const Both<QueryId> queries : paired_queries(pairing, last_step)) {
      Both<std::vector<double>> norms;
      for (const Side side : sides) {
        const Trace& trace = pairing.trace(side);
        for (const ValueId value : ancestors_up_to_variables(trace, trace.queries[queries[side]].targets))
          norms[side].push_back(unrounded_stats(trace, value).norm);
      }
      if (norms.before.empty() || norms.after.empty()) continue;
      has_compared = true;
      const auto agree = [](double first, double second) {
        return !are_apart(first, second, repeat_tolerance);
      };
      if (!std::ranges::equal(norms.before, norms.after, agree)) return false;
    }
  }
  return has_compared;
}

}  // namespace whygrad::proof
