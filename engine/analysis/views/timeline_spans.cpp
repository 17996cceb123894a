#include <algorithm>

#include "engine/analysis/views/timeline_line.hpp"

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
                        .is_one_step = span.first == span.last,
                        .loss = span.loss ? reading_of_extremes(*span.loss, steps) : unknown};
  if (span.norms.empty() || !timeline.spans_have_norms) return sample;

  sample.sources.assign(timeline.source_parts.size(), unknown);
  for (const NormExtremes& norm : span.norms) {
    if (const ModelPart* source = timeline.find(norm.variable)) {
      Reading& reading = sample.sources[source->sources.front()];
      reading = over_both(reading, reading_of_extremes(norm.norm, steps));
    }
  }
  const std::span<const TimelineSample> passes = passes_around(timeline, steps);
  for (std::size_t number = 0; number < sample.sources.size(); ++number) {
    Reading& reading = sample.sources[number];
    const Reading& latest = passes.back().sources[number];
    if (reading.is(ReadingKind::unmeasured)) {
      if (!timeline.source_lasts[number] || latest.is(ReadingKind::unmeasured)) continue;
      reading = Reading::of(latest.is(ReadingKind::frozen) ? ReadingKind::frozen : ReadingKind::none, steps);
      continue;
    }
    if (span.first == span.last) continue;
    // Except for one that keeps coming and going, as an expert in a mixture does.
    if (timeline.source_flickers[number] && reading.has(ReadingKind::finite)) {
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

// A recorder keeps the pass in which a line first turns non-finite, and that in which a source first dies.
// So trouble that shows in a kept pass of a span, and in none before, was not there in the steps before it.
// Returns that pass, if all the span's trouble is of this sort.
const TimelineSample* first_troubled_pass(const Timeline& timeline, const TimelineSample& span) {
  const std::span<const TimelineSample> kept = passes_around(timeline, span.steps);
  const auto is_spoilt = [](const Reading& reading) { return reading.has(ReadingKind::non_finite); };
  if (kept.size() < 2 || span.sources.empty() || is_spoilt(kept[0].loss) ||
      std::any_of(kept[0].sources.begin(), kept[0].sources.end(), is_spoilt))
    return nullptr;

  auto first = std::find_if(kept.begin(), kept.end(),
                            [&](const TimelineSample& pass) { return is_spoilt(pass.loss); });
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

// The steps of a span before its trouble. Its extremes may lie later, so they are only bounds here.
TimelineSample before_trouble(TimelineSample span, const TimelineSample& pass,
                              std::int64_t non_finite_losses) {
  const std::int64_t step = pass.steps.first;
  const std::int64_t steps_after = span.steps.last - step + 1;
  span.steps.last = step - 1;
  const auto shorten = [&](Reading& reading) {
    reading.steps = span.steps;
    reading.is_bound = reading.low < reading.high;
    reading.peak.reset();
  };
  bool is_spoilt = pass.loss.has(ReadingKind::non_finite);
  for (Reading& reading : span.sources) {
    shorten(reading);

    if (reading.has(ReadingKind::finite)) reading.kinds = static_cast<std::uint8_t>(ReadingKind::finite);
  }
  for (const Reading& reading : pass.sources) is_spoilt |= reading.has(ReadingKind::non_finite);
  const bool is_explained = is_spoilt && non_finite_losses <= steps_after;
  if (span.loss.has(ReadingKind::finite) && span.loss.has(ReadingKind::non_finite) && is_explained) {
    shorten(span.loss);
    span.loss.kinds &= ~static_cast<unsigned>(ReadingKind::non_finite);
  }
  return span;
}

}  // namespace

void add_span(Timeline& timeline, const HistorySpan& span) {
  std::vector<TimelineSample>& samples = timeline.spans[span.frame];
  TimelineSample sample = sample_of_span(timeline, span);
  if (const TimelineSample* pass = first_troubled_pass(timeline, sample)) {
    samples.push_back(before_trouble(sample, *pass, span.loss ? span.loss->non_finite : 0));
    sample.steps.first = pass->steps.first;  // its readings remain those of the whole span
  }
  samples.push_back(std::move(sample));
}

void extend(Timeline& timeline, const Trace& trace, const HistorySpan& span) {
  if (timeline.periods.empty() || trace.queries[timeline.query].kind == QueryKind::probe ||
      (span.frame != FrameId::none && !trace.frames().contains(span.frame)) ||
      !is_at_line(trace, span.frame, timeline.query))
    return;
  std::vector<TimelineSample>& spans = timeline.spans[span.frame];
  // A sample's loss tells where the span that it came from began.
  if (!spans.empty() && (span.first < spans.back().loss.steps.first || span.last < spans.back().steps.last))
    return;
  while (!spans.empty() && span.first == spans.back().loss.steps.first) spans.pop_back();
  add_span(timeline, span);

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
