#include <algorithm>
#include <set>

#include "engine/analysis/views/timeline_making.hpp"

// What a span of history says of its steps, read together with the passes that were kept around it.
namespace whygrad::analysis {
namespace {

// The latest kept pass at the start of some steps, or else the first of the run, and those kept within them.
std::span<const TimelineSample> passes_around(const Timeline& timeline, Range steps) {
  const auto after = [&](std::int64_t step) {
    return std::partition_point(timeline.passes.begin() + 1, timeline.passes.end(),
                                [&](const TimelineSample& pass) { return pass.steps.first <= step; });
  };
  return {after(steps.first) - 1, after(steps.last)};
}

Reading reading_of_extremes(const Extremes& extremes, Range steps) {
  Reading reading{.kinds = 0, .steps = steps};
  if (extremes.low && extremes.high) {
    reading.low = std::min(*extremes.low, *extremes.high);
    reading.high = *extremes.high;
    reading.peak = extremes.peak_step;
    if (reading.low == 0 || reading.high == 0) reading.add(ReadingKind::zero);
    if (reading.low != 0 || reading.high != 0) reading.add(ReadingKind::finite);
  }
  if (extremes.non_finite > 0) reading.add(ReadingKind::non_finite);
  if (reading.kinds == 0) reading.add(ReadingKind::unmeasured);
  return reading;
}

// A span lists the variables whose norm was taken. What it says of the others, and whether one that it lists
// had no gradient at times, follows from the kept passes: a recorder keeps those in which that changes.
TimelineSample sample_of_span(const Timeline& timeline, const HistorySpan& span) {
  const Range steps{span.first, span.last};
  const Reading unknown = Reading::of(ReadingKind::unmeasured, steps);
  TimelineSample sample{.steps = steps,
                        .recorded = steps,
                        .loss = span.loss ? reading_of_extremes(*span.loss, steps) : unknown};
  // Compiled code may show its loss in only some steps.
  if (sample.loss.is(ReadingKind::non_finite) && span.loss->non_finite <= span.last - span.first)
    sample.loss.add(ReadingKind::unmeasured);
  if (span.norms.empty() || !timeline.spans_have_norms) return sample;

  sample.sources.assign(timeline.source_parts.size(), unknown);
  for (const NormExtremes& norm : span.norms) {
    if (const ModelPart* source = timeline.find(norm.variable)) {
      Reading& reading = sample.sources[source->sources.front()];
      reading = over_both(reading, reading_of_extremes(norm.norm, steps));
    }
  }
  const std::span<const TimelineSample> passes = passes_around(timeline, steps);
  for (std::uint32_t number = 0; number < sample.sources.size(); ++number) {
    Reading& reading = sample.sources[number];
    const Reading& latest = passes.back().sources[number];
    if (reading.is(ReadingKind::unmeasured)) {
      if (!timeline.source(number).lasts || latest.is(ReadingKind::unmeasured)) continue;
      reading = Reading::of(latest.is(ReadingKind::frozen) ? ReadingKind::frozen : ReadingKind::none, steps);
      continue;
    }
    if (span.first == span.last) continue;
    // Except for one that keeps coming and going, as an expert in a mixture does.
    if (timeline.source(number).flickers && reading.has(ReadingKind::finite)) {
      reading.low = 0;
      reading.is_bound = true;
    }
    for (const TimelineSample& pass : passes) {
      const Reading& kept = pass.sources[number];
      if (kept.is(ReadingKind::none) || kept.is(ReadingKind::frozen)) reading.kinds |= kept.kinds;
    }
  }
  return sample;
}

bool has_non_finite(const TimelineSample& pass) {
  const auto is_non_finite = [](const Reading& reading) { return reading.has(ReadingKind::non_finite); };
  return is_non_finite(pass.loss) || std::ranges::any_of(pass.sources, is_non_finite);
}

// A recorder keeps the pass in which a line first turns non-finite, and that in which a source first dies.
// So trouble that shows in a kept pass of a span, and in none before, was not there in the steps before it.
// Returns that pass, if all the span's trouble is of this sort.
const TimelineSample* first_troubled_pass(const Timeline& timeline, const TimelineSample& span) {
  const std::span<const TimelineSample> kept = passes_around(timeline, span.steps);
  if (kept.size() < 2 || span.sources.empty() || has_non_finite(kept[0])) return nullptr;

  auto first = std::find_if(kept.begin(), kept.end(), [](const TimelineSample& pass) {
    return pass.loss.has(ReadingKind::non_finite);
  });
  for (std::size_t number = 0; number < span.sources.size(); ++number) {
    const Reading& whole = span.sources[number];
    if (whole.kinds == kept[0].sources[number].kinds) continue;
    const auto is_troubled = [&](const TimelineSample& pass) {
      return !pass.sources[number].is(ReadingKind::finite);
    };
    const auto own = std::find_if(kept.begin(), kept.end(), is_troubled);
    if (!whole.has(ReadingKind::finite) || own == kept.end() ||
        std::any_of(timeline.passes.data(), kept.data() + 1, is_troubled))
      return nullptr;
    first = std::min(first, own);
  }
  return first != kept.end() && first->steps.first > span.steps.first ? &*first : nullptr;
}

// For some of the steps that it was of. Its extremes may lie in the others, so they become bounds.
void narrow(Reading& reading, Range steps) {
  reading.steps = steps;
  reading.is_bound = reading.low < reading.high;
  reading.peak.reset();
}

TimelineSample before_trouble(TimelineSample span, const TimelineSample& pass,
                              std::int64_t non_finite_losses) {
  const std::int64_t steps_after = span.steps.last - pass.steps.first + 1;
  span.steps.last = pass.steps.first - 1;
  for (Reading& reading : span.sources) {
    narrow(reading, span.steps);
    if (reading.has(ReadingKind::finite)) reading.kinds = static_cast<std::uint8_t>(ReadingKind::finite);
  }
  const bool is_explained = has_non_finite(pass) && non_finite_losses <= steps_after;
  if (span.loss.has(ReadingKind::finite) && span.loss.has(ReadingKind::non_finite) && is_explained) {
    narrow(span.loss, span.steps);
    span.loss.remove(ReadingKind::non_finite);
  }
  return span;
}

// The most that any step has among its kept ones.
std::int64_t passes_in_a_step(const Timeline& timeline) {
  std::map<std::int64_t, std::int64_t> counts;
  std::int64_t most = 1;
  for (const TimelineSample& pass : timeline.passes) most = std::max(most, ++counts[pass.steps.first]);
  return most;
}

// `rest` begins with the span's first trouble. A span counts its passes that were not finite, and that many
// may leave no room for a finite one but those that were kept. Returns `rest` as its other passes have it.
TimelineSample with_lasting_nans(const Timeline& timeline, const HistorySpan& span, TimelineSample rest) {
  const std::int64_t each = passes_in_a_step(timeline);
  const auto fills_rest = [&](std::int64_t passes) {
    return passes / each > rest.steps.last - rest.steps.first;
  };
  for (const NormExtremes& norm : span.norms) {
    const ModelPart* source = timeline.find(norm.variable);
    if (source == nullptr || norm.norm.non_finite == 0) continue;
    const std::uint32_t number = source->sources.front();
    const auto kept_finite =
        std::ranges::count_if(passes_around(timeline, rest.steps),
                              [&](const TimelineSample& pass) { return pass.sources[number].has_number(); });
    if (fills_rest(std::min(norm.norm.non_finite, INT64_MAX - kept_finite) + kept_finite))
      rest.sources[number] = Reading::of(ReadingKind::non_finite, rest.steps);
  }
  if (span.loss && fills_rest(span.loss->non_finite))
    rest.loss = Reading::of(ReadingKind::non_finite, rest.steps);
  return rest;
}

bool is_dead(const Reading& reading) {
  return reading.is(ReadingKind::zero) || reading.is(ReadingKind::none) || reading.is(ReadingKind::frozen);
}

// A recorder keeps each pass in which a gradient dies or comes back. So in the steps of a span that follow a
// kept pass, each source is as dead or alive as it was there. Empty if that tells no more than the span does.
std::optional<TimelineSample> after_pass(const Timeline& timeline, TimelineSample span,
                                         const TimelineSample& pass, Range steps) {
  span.steps = steps;
  bool tells_more = false;
  for (std::uint32_t number = 0; number < span.sources.size(); ++number) {
    Reading& reading = span.sources[number];
    const Reading& kept = pass.sources[number];
    tells_more |= reading.steps != span.recorded;  // see `with_lasting_nans`
    narrow(reading, steps);
    if (reading.kinds == kept.kinds || reading.is(ReadingKind::unmeasured) ||
        reading.is(ReadingKind::non_finite))
      continue;
    // While a line has NaN, no pass is kept for having more or less of it.
    const bool may_have_nan = reading.has(ReadingKind::non_finite) && has_non_finite(pass);
    if (is_dead(kept)) {
      reading = {.kinds = kept.kinds, .steps = steps};
      tells_more = true;
    } else if (kept.is(ReadingKind::finite) && reading.has(ReadingKind::finite) && !may_have_nan) {
      tells_more |= !timeline.source(number).flickers &&
                    (reading.has(ReadingKind::none) || reading.has(ReadingKind::frozen));
      const bool may_die_unseen = timeline.source(number).dies_often && reading.has(ReadingKind::zero);
      reading.kinds = kept.kinds;
      if (may_die_unseen) reading.add(ReadingKind::zero);
    } else {
      return std::nullopt;
    }
  }
  return tells_more ? std::optional(std::move(span)) : std::nullopt;
}

// Splits off the steps of which the kept passes tell more. The others keep the readings of the whole span.
void add_span(Timeline& timeline, const HistorySpan& span, bool has_all_changes) {
  std::vector<TimelineSample>& samples = timeline.spans[span.frame];
  TimelineSample rest = sample_of_span(timeline, span);
  TimelineSample unkept = rest;
  if (const TimelineSample* pass = first_troubled_pass(timeline, rest)) {
    samples.push_back(before_trouble(rest, *pass, span.loss ? span.loss->non_finite : 0));
    rest.steps.first = pass->steps.first;
    unkept = with_lasting_nans(timeline, span, rest);
    rest.loss = unkept.loss;
  }
  const std::span<const TimelineSample> kept = passes_around(timeline, rest.steps);
  for (std::size_t at = 0; has_all_changes && at < kept.size(); ++at) {
    const Range gap{std::max(kept[at].steps.first + 1, rest.steps.first),
                    at + 1 < kept.size() ? kept[at + 1].steps.first - 1 : span.last};
    if (gap.first > gap.last || span.first == span.last) continue;
    std::optional<TimelineSample> known = after_pass(timeline, unkept, kept[at], gap);
    if (!known) continue;
    if (gap.first > rest.steps.first) samples.emplace_back(rest).steps.last = gap.first - 1;
    samples.push_back(std::move(*known));
    rest.steps.first = gap.last + 1;
  }
  if (rest.steps.first <= span.last) samples.push_back(std::move(rest));
}

// A recorder keeps 500 passes and optimizer steps for a change, and a change mostly shows in one of each.
bool kept_all_changes(const Trace& trace) {
  constexpr int most_changes = 250;
  std::map<FrameId, std::set<VariableId>> latest;
  int changes = 0;
  for (const Query& query : trace.queries) {
    std::set<VariableId> alive;
    for (const Source& source : query.sources) {
      if (source.gradient && !source.gradient->all_zero()) alive.insert(variable_of(trace, source.value));
    }
    changes += alive != latest[query.frame] ? 1 : 0;
    latest[query.frame] = std::move(alive);
  }
  return changes < most_changes;
}

// Then a span's norms are those of the kept steps in it, and say nothing of its other steps.
bool only_kept_steps_have_norms(const Timeline& timeline, const std::vector<const HistorySpan*>& spans) {
  std::set<std::int64_t> kept;
  for (const TimelineSample& pass : timeline.passes) kept.insert(pass.steps.first);
  bool some_lack_norms = false;
  for (const HistorySpan* span : spans) {
    some_lack_norms |= span->norms.empty();
    if (!span->norms.empty() && kept.lower_bound(span->first) == kept.upper_bound(span->last)) return false;
  }
  return some_lack_norms;
}

}  // namespace

void add_spans(Timeline& timeline, const Trace& trace) {
  std::vector<const HistorySpan*> spans;
  for (const HistorySpan& span : trace.history) {
    if (is_at_line(trace, span.frame, timeline.query)) spans.push_back(&span);
  }
  timeline.spans_have_norms = !only_kept_steps_have_norms(timeline, spans);
  const bool has_all_changes = !spans.empty() && kept_all_changes(trace);
  for (const HistorySpan* span : spans) add_span(timeline, *span, has_all_changes);
  for (auto& line : timeline.spans) std::ranges::stable_sort(line.second, {}, &TimelineSample::steps);
}

void extend(Timeline& timeline, const Trace& trace, const HistorySpan& span) {
  if (timeline.periods.empty() || trace.queries[timeline.query].kind == QueryKind::probe ||
      (span.frame != FrameId::none && !trace.frames().contains(span.frame)) ||
      !is_at_line(trace, span.frame, timeline.query))
    return;
  std::vector<TimelineSample>& spans = timeline.spans[span.frame];
  if (!spans.empty() && (span.first < spans.back().recorded.first || span.last < spans.back().steps.last))
    return;
  while (!spans.empty() && span.first == spans.back().recorded.first) spans.pop_back();
  add_span(timeline, span, false);  // the passes kept since the trace was read are not known here

  std::vector<Period>& periods = timeline.periods;
  if (span.last < timeline.steps()) return;
  Period& latest = periods.back();
  const bool goes_on = latest.queries.empty() && latest.first >= span.first &&
                       (timeline.updates.empty() || timeline.updates.back().steps.last < latest.first);
  if (goes_on) {
    latest.last = span.last;
    return;
  }
  if (span.first > timeline.steps()) periods.push_back({.first = timeline.steps(), .last = span.first - 1});
  periods.push_back({.first = timeline.steps(), .last = span.last});
}

}  // namespace whygrad::analysis
