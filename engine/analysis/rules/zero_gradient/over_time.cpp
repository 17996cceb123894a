#include "engine/analysis/rules/zero_gradient/over_time.hpp"

#include "engine/analysis/history/loss_curve.hpp"

namespace whygrad::analysis::rules {
namespace {

// The best that a variable got in one of the steps that the trace keeps.
struct KeptGradient {
  std::int64_t step = 0;
  QueryId query = QueryId::none;
  const SourceVerdict* source = nullptr;
  Stats gradient;
  bool is_full = false;  // recorded op by op
  bool is_zero = false;  // or noise
};

using KeptGradients = std::span<const KeptGradient>;

// Noise is told by the op that leaves it, which a watched step does not show.
void carry_noise_into_watched_steps(std::vector<KeptGradient>& series) {
  double noise = 0;
  for (KeptGradient& kept : series) {
    if (kept.is_full) {
      noise = kept.is_zero ? std::max(noise, kept.gradient.norm) : 0;
    } else if (noise > 0 && kept.gradient.norm <= noise_margin.value * noise) {
      kept.is_zero = true;
    }
  }
}

std::map<VariableId, std::vector<KeptGradient>> gradients_of_sources(const AnalysisContext& context) {
  const Trace& trace = context.trace;
  std::map<VariableId, std::vector<KeptGradient>> all;
  for (const History& history : context.histories) {
    if (!history.observations.empty()) all[trace.values[history.observations.back().value].variable];
  }
  all.erase(VariableId::none);
  for (const QueryId id : trace.queries.ids()) {
    const Query& query = trace.queries[id];
    if (query.kind == QueryKind::probe || query.moment > context.poisoned_at) continue;
    for (const SourceVerdict& source : context.verdicts[row(id)].sources) {
      const auto series = all.find(trace.values[source.value].variable);
      if (series == all.end() || !source.gradient || !source.gradient->measured()) continue;
      const KeptGradient kept{
          query.step, id, &source, *source.gradient, !query.steps.empty(), source.status == Status::zero};
      if (series->second.empty() || series->second.back().step < kept.step) {
        series->second.push_back(kept);
      } else if (kept.gradient.norm > series->second.back().gradient.norm) {
        series->second.back() = kept;
      }
    }
  }
  for (auto& entry : all) carry_noise_into_watched_steps(entry.second);
  return all;
}

// The longest end of a series that fails in nearly all steps, if that settles the matter. Recorders keep a
// step when a gradient changes, so each stands for those up to the next.
template <typename Fails>
KeptGradients failing_end(KeptGradients series, Fails fails) {
  if (series.size() < 2 || !std::ranges::any_of(series.last(2), fails)) return {};
  if (std::ranges::all_of(series, fails)) return series;
  const std::int64_t end = series.back().step + 1;
  KeptGradients longest;
  std::int64_t failed = 0;
  for (std::size_t at = series.size(); at-- > 0;) {
    if (!fails(series[at])) continue;
    failed += (at + 1 < series.size() ? series[at + 1].step : end) - series[at].step;
    const auto steps = static_cast<double>(end - series[at].step);
    if (steps >= settling_steps.value && static_cast<double>(failed) >= nearly_all.value * steps)
      longest = series.subspan(at);
  }
  return longest;
}

ZeroGradient zero_from(const Trace& trace, KeptGradients end, const KeptGradient* shown) {
  const KeptGradient& first = end.front();
  return {.query = shown == nullptr ? QueryId::none : shown->query,
          .source = (shown == nullptr ? first : *shown).source->value,
          .name = first.source->name,
          .frame = trace.queries[first.query].frame,
          .repeats = static_cast<int>(end.size()),
          .first_step = unless_first(first.step),
          .step = first.step};
}

// A bias has one element for each unit, whose gradient is zero if the unit is off for the whole batch.
std::optional<DeadLayer> find_dead_layer(const AnalysisContext& context, KeptGradients series) {
  const Trace& trace = context.trace;
  const auto shown =
      std::find_if(series.rbegin(), series.rend(), [](const KeptGradient& kept) { return kept.is_full; });
  if (shown == series.rend() || trace.values[shown->source->value].shape.size() != 1) return std::nullopt;
  const std::int64_t units = shown->gradient.size;
  const auto is_dead = [&](const KeptGradient& kept) {
    return static_cast<double>(kept.gradient.zeros) >= nearly_all.value * static_cast<double>(units);
  };
  const KeptGradients end = failing_end(series, is_dead);
  // A step that gives nothing at all may be the fault of a later layer.
  std::vector<std::int64_t> dead;
  for (const KeptGradient& kept : end) {
    if (!kept.gradient.all_zero()) dead.push_back(kept.gradient.zeros);
  }
  if (dead.empty() || static_cast<double>(end.back().step - end.front().step) < settling_steps.value)
    return std::nullopt;
  std::ranges::sort(dead);
  const std::int64_t usually_dead = dead[dead.size() / 2];
  if (!is_dead({.gradient = {.zeros = usually_dead}})) return std::nullopt;

  const std::vector<ValueId> path = context.pass(shown->query).main_path(shown->source->value);
  for (std::size_t at = 1; at < path.size(); ++at) {
    const OpInfo& op = context.index.op(path[at]);
    if (op.has(Property::flat_somewhere) && op.has(Property::elementwise)) {
      // In a sparse code each sample switches on units of its own, so there are as many as samples or more.
      const Stats& result = trace.values[path[at]].stats;
      if (2 * (units - usually_dead) > result.size / units) break;
      // Units that are on, and that the target does not read, get no gradient either.
      const bool is_mostly_on =
          static_cast<double>(result.zeros) < nearly_all.value * static_cast<double>(result.size);
      if (is_dead(*shown) && is_mostly_on) break;
      return DeadLayer{zero_from(trace, end, &*shown), trace.values[path[at]].producer, units, usually_dead,
                       2 * dead.size() <= end.size()};
    }
    if (at > 1 && !op.has(Property::moves) && !op.is(Operation::add)) break;
  }
  return std::nullopt;
}

}  // namespace

LastingZeros find_lasting_zeros(const AnalysisContext& context) {
  const Trace& trace = context.trace;
  LastingZeros found;
  std::map<VariableId, std::size_t> listed;
  for (const ZeroGradient& zero : context.zero_gradients) {
    listed[trace.values[zero.source].variable] = found.sources.size();
    found.sources.push_back({zero});
  }
  IdSet<ValueId> cut_off;  // their zeros stand in for None
  for (const MissingGradient& missing : context.missing_gradients) {
    if (missing.effect == Effect::hidden_none) cut_off.insert(context.index.first_version(missing.source));
  }
  for (const auto& [variable, series] : gradients_of_sources(context)) {
    if (cut_off.contains(context.index.versions(variable).front())) continue;
    if (const std::optional<DeadLayer> layer = find_dead_layer(context, series))
      found.layers.push_back(*layer);
    const KeptGradients end = failing_end(series, [](const KeptGradient& kept) { return kept.is_zero; });
    const auto shown =
        std::ranges::find_if(end, [](const KeptGradient& kept) { return kept.is_zero && kept.is_full; });
    if (shown == end.end() || trace.queries[shown->query].zero_filled) continue;
    if (may_hide_none(trace.queries[shown->query]) &&
        !context.routes(shown->query).gradient_reaches(shown->source->value))
      continue;
    const StarvedSource starved{zero_from(trace, end, &*shown),
                                !std::ranges::all_of(end, &KeptGradient::is_zero)};
    const auto known = listed.find(variable);
    if (known == listed.end()) {
      found.sources.push_back(starved);
    } else if (starved.zero.step < found.sources[known->second].zero.step) {
      found.sources[known->second] = starved;
    }
  }
  return found;
}

}  // namespace whygrad::analysis::rules
