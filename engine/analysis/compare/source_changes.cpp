#include "engine/analysis/compare/source_changes.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "engine/analysis/compare/figures.hpp"
#include "engine/analysis/name_patterns.hpp"

namespace whygrad::compare {
namespace {

using LineSource = LineReadings::Source;

// Empty for a reading of several kinds.
std::optional<GradientKind> only_kind(const Reading& reading) {
  if (reading.is(ReadingKind::finite)) return GradientKind::finite;
  if (reading.is(ReadingKind::zero)) return GradientKind::zero;
  if (reading.is(ReadingKind::non_finite)) return GradientKind::non_finite;
  if (reading.is(ReadingKind::unmeasured)) return GradientKind::unmeasured;
  if (!reading.has_number() && !reading.has(ReadingKind::non_finite)) return GradientKind::none;
  return std::nullopt;
}

// How a source's readings end.
struct Ending {
  GradientKind kind = GradientKind::unmeasured;
  std::int64_t since = 0;
  std::int64_t until = 0;
  bool was_finite = false;
  std::int64_t longest_gap = 0;  // without a finite gradient, before it had one again
};

Ending ending_of(const std::vector<Range>& segments, const std::vector<Reading>& readings) {
  Ending ending;
  std::int64_t gap = 0;
  for (std::size_t at = 0; at < segments.size(); ++at) {
    const Reading& reading = readings[at];
    const std::optional<GradientKind> only = only_kind(reading);
    // A mixed reading of a wider span does not tell which of its kinds this segment has.
    if (only == GradientKind::unmeasured || (!only && reading.steps != segments[at])) continue;
    const GradientKind kind = only.value_or(reading.has(ReadingKind::finite)       ? GradientKind::finite
                                            : reading.has(ReadingKind::non_finite) ? GradientKind::non_finite
                                                                                   : GradientKind::zero);
    const std::int64_t length = segments[at].last - segments[at].first + 1;
    if (only != GradientKind::finite) gap += only ? length : length - 1;
    if (kind == GradientKind::finite) {
      ending.was_finite = true;
      ending.longest_gap = std::max(ending.longest_gap, std::exchange(gap, 0));
    }
    if (kind != ending.kind) ending.since = segments[at].first;
    ending.kind = kind;
    ending.until = segments[at].last;
  }
  return ending;
}

bool have_same_weights(const LineReadings& readings) {
  return std::ranges::all_of(readings.sources, [&](const LineSource& source) {
    if (source.values.before == ValueId::none || source.values.after == ValueId::none) return true;
    const Stats& before = readings.pairing.trace(Side::old_run).values[source.values.before].stats;
    const Stats& after = readings.pairing.trace(Side::new_run).values[source.values.after].stats;
    return before.measured() && after.measured() && !are_apart(before.norm, after.norm, float_tolerance);
  });
}

// In their first passes, the constants of each shape that both have share a norm. A scalar is a setting.
bool have_same_data(const LineReadings& readings) {
  Both<std::map<Shape, std::set<float>>> norms;
  for (const Side side : sides) {
    if (readings.line[side].empty()) return true;
    const Trace& trace = readings.pairing.trace(side);
    for (const ValueId id :
         ancestors_up_to_variables(trace, trace.queries[readings.line[side].front()].targets)) {
      const Value& value = trace.values[id];
      if (trace.producer(id).role == Role::constant && value.stats.size > 1)
        norms[side][value.shape].insert(static_cast<float>(value.stats.norm));
    }
  }
  return std::ranges::all_of(norms.before, [&](const auto& before) {
    const auto after = norms.after.find(before.first);
    return after == norms.after.end() ||
           std::ranges::any_of(before.second, [&](float norm) { return after->second.contains(norm); });
  });
}

class SourceJudge {
 public:
  explicit SourceJudge(const LineReadings& readings) : readings_(readings), pairing_(readings.pairing) {
    for (const Side side : sides) {
      for (const QueryId query : readings.line[side])
        is_scaled_ |= pairing_.trace(side).queries[query].loss_scale != 1;
      for (const Finding& finding : pairing_.diagnosis(side).findings) {
        if (finding.severity > Severity::note)
          blamed_[side].insert(finding.sources.begin(), finding.sources.end());
      }
    }
    starts_alike_ = have_same_weights(readings) && have_same_data(readings);
  }

  // Empty if it has not changed.
  std::optional<Both<SourceState>> judge(const LineSource& source) const {
    Both<Ending> endings;
    for (const Side side : sides) {
      endings[side] = source.readings[side].empty() ? Ending{kind_if_missing(side, source)}
                                                    : ending_of(readings_.segments, source.readings[side]);
    }
    Both<SourceState> states;
    for (const Side side : sides) {
      const bool has_settled =
          blamed_[side].contains(source.names[side]) ||
          is_settled(endings[side], std::max(endings.before.longest_gap, endings.after.longest_gap));
      states[side] = {source.names[side], has_settled ? endings[side].kind : GradientKind::finite,
                      has_settled ? endings[side].since : 0};
      if (states[side].name.empty() && states[side].kind != GradientKind::absent)
        states[side].name = pairing_.variables[other(side)].at(source.names[other(side)]);
      if (states[side].kind == GradientKind::finite) find_peak(side, source, states[side]);
    }
    const auto is_nothing = [&](const SourceState& state) {
      return state.kind == GradientKind::zero || (state.peak && *state.peak < readings_.noise);
    };
    if (is_nothing(states.before) && is_nothing(states.after)) return std::nullopt;
    if (states.before.kind == states.after.kind)
      return has_changed_in_size(states) ? std::optional(states) : std::nullopt;
    if (endings.before.kind == endings.after.kind) return std::nullopt;
    for (const Side side : sides) {
      if (states[side].kind == GradientKind::none && is_frozen(side, source, states[side]))
        states[side].kind = GradientKind::frozen;
    }
    return states;
  }

 private:
  // For as long as it has had None.
  bool is_frozen(Side side, const LineSource& source, const SourceState& state) const {
    const std::vector<Reading>& readings = source.readings[side];
    if (readings.empty()) {
      const std::vector<std::string>& names = pairing_.variable_names[side];
      const auto variable = static_cast<VariableId>(std::ranges::find(names, state.name) - names.begin());
      const Trace& trace = pairing_.trace(side);
      return trace.variables.contains(variable) && !trace.variables[variable].trainable;
    }
    for (std::size_t at = 0; at < readings.size(); ++at) {
      if (readings_.segments[at].first >= state.since && readings[at].is(ReadingKind::none)) return false;
    }
    return true;
  }

  // `backward()` lists only what it reached, so a variable that is not listed got None.
  GradientKind kind_if_missing(Side side, const LineSource& source) const {
    const QueryLine& line = readings_.line[side];
    const bool got_none = !line.empty() &&
                          pairing_.trace(side).queries[line.front()].kind == QueryKind::backward &&
                          pairing_.variables[other(side)].contains(source.names[other(side)]);
    return got_none ? GradientKind::none : GradientKind::absent;
  }

  // Only a loss scaler makes a NaN that passes.
  bool is_settled(const Ending& ending, std::int64_t longest_gap) const {
    const bool is_final = ending.kind == GradientKind::non_finite && !is_scaled_;
    const bool may_be_overflow = ending.kind == GradientKind::non_finite && is_scaled_;
    if (ending.kind == GradientKind::finite || (!ending.was_finite && !may_be_overflow)) return true;
    const std::int64_t streak = ending.until - ending.since + 1;
    return streak > 2 * longest_gap && (is_final || streak >= least_streak);
  }

  // Over the steps at which both runs measured it.
  void find_peak(Side side, const LineSource& source, SourceState& state) const {
    const std::vector<Reading>& far = source.readings[other(side)];
    for (std::size_t at = 0; at < readings_.segments.size(); ++at) {
      const Reading& reading = source.readings[side][at];
      const auto is_usable = [&](const Reading& it) {
        return !it.is(ReadingKind::unmeasured) && it.steps.last <= readings_.last_step();
      };
      if (!reading.has(ReadingKind::finite) || !is_usable(reading) || (!far.empty() && !is_usable(far[at])) ||
          reading.high <= state.peak.value_or(0))
        continue;
      state.peak = reading.high;
      state.peak_steps = reading.peak ? Range{*reading.peak, *reading.peak} : reading.steps;
    }
  }

  bool has_changed_in_size(const Both<SourceState>& states) const {
    if (!states.before.peak || !states.after.peak) return false;
    const double factor = starts_alike_ ? size_factor : size_factor * size_factor;
    const double ratio = *states.after.peak / *states.before.peak;
    return std::max(ratio, 1 / ratio) >= factor * (1 - rounded_tolerance);
  }

  const LineReadings& readings_;
  const Pairing& pairing_;
  Both<std::set<std::string>> blamed_;  // the sources of warnings and errors
  bool is_scaled_ = false;
  bool starts_alike_ = false;
};

void name_members(const LineReadings& readings, SourceChange& change) {
  const Side side = change.kinds.after == GradientKind::absent ? Side::old_run : Side::new_run;
  std::vector<std::string> names;
  names.reserve(change.members.size());
  for (const Both<SourceState>& member : change.members) names.push_back(member[side].name);
  constexpr std::size_t most_by_name = 3;
  if (names.size() <= most_by_name) {
    change.patterns = std::move(names);
    return;
  }
  const std::set<std::string> members(names.begin(), names.end());
  std::vector<std::string> others = readings.pairing.variable_names[side];
  for (const LineSource& source : readings.sources) others.push_back(source.names[side]);
  std::erase_if(others, [&](const std::string& name) { return members.contains(name); });
  for (NamePattern& pattern : name_patterns(names, others))
    change.patterns.push_back(std::move(pattern.text));
}

}  // namespace

std::vector<SourceChange> source_changes(const LineReadings& readings) {
  const SourceJudge judge(readings);
  std::map<std::tuple<bool, GradientKind, GradientKind, bool>, SourceChange> groups;
  for (const LineSource& source : readings.sources) {
    const std::optional<Both<SourceState>> states = judge.judge(source);
    if (!states) continue;
    const Both<GradientKind> kinds{states->before.kind, states->after.kind};
    const bool in_size = kinds.before == kinds.after;
    const bool has_grown = in_size && states->after.peak > states->before.peak;
    SourceChange& change = groups[{in_size, kinds.before, kinds.after, has_grown}];
    if (change.members.empty()) {
      const auto since = [](const SourceState& state) {
        return state.kind == GradientKind::finite ? 0 : state.since;
      };
      const std::int64_t step = in_size
                                    ? (*states)[has_grown ? Side::new_run : Side::old_run].peak_steps.first
                                    : std::max(since(states->before), since(states->after));
      change = {.kinds = kinds, .steps = {0, readings.last_step()}, .places = readings.places_at(step)};
      for (const Side side : sides) change.places[side].source = (*states)[side].name;
    }
    change.members.push_back(*states);
  }
  std::vector<SourceChange> changes;
  for (auto& group : groups) {
    name_members(readings, group.second);
    changes.push_back(std::move(group.second));
  }
  return changes;
}

}  // namespace whygrad::compare
