#include "engine/analysis/compare/line_readings.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "engine/analysis/compare/figures.hpp"

namespace whygrad::compare {
namespace {

std::vector<Range> common_segments(const Pairing& pairing, const Both<Timeline>& timelines) {
  std::int64_t steps = INT64_MAX;
  std::set<std::int64_t> starts;
  for (const Side side : sides) {
    const bool has_line = !timelines[side].periods.empty();
    steps = std::min(steps, has_line ? timelines[side].steps() : pairing.diagnosis(side).coverage.steps);
    for (const Period& period : timelines[side].periods) starts.insert(period.first);
  }
  std::vector<Range> segments;
  for (const std::int64_t start : starts) {
    if (start >= steps) break;
    if (!segments.empty()) segments.back().last = start - 1;
    segments.push_back({start, steps - 1});
  }
  return segments;
}

// The second source that a line calls `w` is `w#2`.
std::string source_label(const Pairing& pairing, Side side, const std::string& path) {
  const std::size_t mark =
      pairing.sources[side].contains(path) ? path.size() : std::min(path.size(), path.rfind('#'));
  return pairing.sources.label(side, path.substr(0, mark)) + path.substr(mark);
}

std::set<std::string> asked_for_until(const Pairing& pairing, Side side, const QueryLine& line,
                                      std::int64_t step) {
  std::set<std::string> names;
  for (const QueryId query : line) {
    if (pairing.trace(side).queries[query].step > step) continue;
    for (const SourceVerdict& source : pairing.diagnosis(side).queries[row(query)].sources)
      names.insert(source.name);
  }
  return names;
}

std::uint8_t comparable_kinds(Reading reading) {
  if (reading.has(ReadingKind::frozen)) reading.add(ReadingKind::none);
  return reading.kinds;
}

// A reading may cover more steps than were asked for. Then only ranges that do not meet prove a difference.
bool numbers_differ(const Both<Reading>& seen, double tolerance, bool cover_the_same) {
  const Reading& before = seen.before;
  const Reading& after = seen.after;
  if (cover_the_same && before.has(ReadingKind::non_finite) != after.has(ReadingKind::non_finite))
    return true;
  if (!before.has_number() || !after.has_number()) return false;
  if (cover_the_same)
    return are_apart(before.low, after.low, tolerance) || are_apart(before.high, after.high, tolerance);
  if (before.has(ReadingKind::non_finite) || after.has(ReadingKind::non_finite)) return false;
  const double gap_low = std::min(before.high, after.high);
  const double gap_high = std::max(before.low, after.low);
  return gap_low < gap_high && are_apart(gap_low, gap_high, tolerance);
}

std::string both_readings(const Both<Reading>& seen, Measure measure) {
  const auto is_one_number = [](const Reading& reading) {
    return reading.is(ReadingKind::finite) && reading.low == reading.high;
  };
  if (is_one_number(seen.before) && is_one_number(seen.after))
    return both_numbers(seen.before.low, seen.after.low);
  Both<std::string> texts;
  for (const Side side : sides) {
    texts[side] = fmt::format("{} in {}", reading_text(seen[side], measure), side_name(side));
    if (seen.before.steps != seen.after.steps)
      texts[side] += fmt::format(" ({})", steps_text(seen[side].steps));
  }
  return texts.before + " and " + texts.after;
}

// A run is known to have no more passes than it kept if it recorded the step in full, and went on.
std::optional<StepParting> difference_in_passes(const LineReadings& readings, std::int64_t step) {
  const auto passes = [&](Side side) { return readings.timelines[side].period_at(step).queries.size(); };
  const Side fewer = passes(Side::old_run) < passes(Side::new_run) ? Side::old_run : Side::new_run;
  const auto has_step = [&](const Range& full) { return full.first <= step && step <= full.last; };
  if (passes(fewer) == 0 || passes(fewer) == passes(other(fewer)) ||
      step + 1 >= readings.timelines[fewer].steps() ||
      std::ranges::none_of(readings.pairing.diagnosis(fewer).coverage.full, has_step))
    return std::nullopt;
  return StepParting{{step, step},
                     fmt::format("the query is made {} in {} and more often in {}",
                                 passes(fewer) == 1 ? "once" : fmt::format("{} times", passes(fewer)),
                                 side_name(fewer), side_name(other(fewer))),
                     readings.places_at(step)};
}

enum class Difference : std::uint8_t { any, of_kind };

// Of the loss, or else of a source's gradient, in one segment.
std::optional<StepParting> difference_in(const LineReadings& readings, std::size_t at, Difference wanted) {
  const Both<Timeline>& timelines = readings.timelines;
  const Range segment = readings.segments[at];
  const bool is_rounded = readings.pairing.trace(Side::old_run).run.recorded ||
                          readings.pairing.trace(Side::new_run).run.recorded;
  // The shorter run may have ended between two passes of its last step.
  const std::int64_t last_whole =
      readings.last_step() - (timelines.before.steps() == timelines.after.steps() ? 0 : 1);
  const auto differing_steps = [&](const Both<Reading>& seen) -> std::optional<Range> {
    if (seen.before.has(ReadingKind::unmeasured) || seen.after.has(ReadingKind::unmeasured))
      return std::nullopt;
    if ((comparable_kinds(seen.before) & comparable_kinds(seen.after)) == 0) return segment;
    const bool cover_the_same = seen.before.steps == seen.after.steps && seen.after.steps.last <= last_whole;
    if (wanted == Difference::of_kind ||
        !numbers_differ(seen, is_rounded ? rounded_tolerance : float_tolerance, cover_the_same))
      return std::nullopt;
    return Range{segment.first, cover_the_same ? seen.after.steps.last : segment.last};
  };

  const Both<Reading> losses{timelines.before.loss(segment), timelines.after.loss(segment)};
  if (const std::optional<Range> steps = differing_steps(losses))
    return StepParting{*steps, "the loss is " + both_readings(losses, Measure::loss),
                       readings.places_at(segment.first)};
  for (const LineReadings::Source& source : readings.sources) {
    if (source.readings.before.empty() || source.readings.after.empty()) continue;
    const Both<Reading> seen{source.readings.before[at], source.readings.after[at]};
    const bool is_noise = seen.before.has_number() && seen.after.has_number() &&
                          std::max(seen.before.high, seen.after.high) < readings.noise;
    const std::optional<Range> steps = differing_steps(seen);
    if (is_noise || !steps) continue;
    return StepParting{*steps,
                       fmt::format("the gradient norm of `{}` is {}", source.names.after,
                                   both_readings(seen, Measure::gradient)),
                       readings.places_at(segment.first, &source)};
  }
  return wanted == Difference::any ? difference_in_passes(readings, segment.first) : std::nullopt;
}

}  // namespace

LineReadings::LineReadings(const Pairing& processes, const Both<QueryLine>& queries)
    : pairing(processes), line(queries) {
  for (const Side side : sides) {
    if (!line[side].empty()) timelines[side] = timeline_of(*pairing.examined[side], line[side].front());
  }
  segments = common_segments(pairing, timelines);
  if (segments.empty()) return;

  std::map<std::string, std::size_t> positions;
  Both<double> largest;
  for (const Side side : {Side::new_run, Side::old_run}) {
    const std::set<std::string> asked_for = asked_for_until(pairing, side, line[side], last_step());
    for (const ModelPart& part : timelines[side].parts) {
      if (!part.is_source()) continue;
      std::vector<Reading> readings;
      bool has_shown = asked_for.contains(part.path);
      for (const Range& segment : segments) {
        const Reading& reading = readings.emplace_back(timelines[side].gradient(part.sources, segment));
        if (!reading.has_number() || reading.steps.last > last_step()) continue;
        largest[side] = std::max(largest[side], reading.high);
        has_shown = true;
      }
      if (!has_shown) continue;
      const auto position =
          positions.try_emplace(source_label(pairing, side, part.path), sources.size()).first;
      if (position->second == sources.size()) sources.emplace_back();
      Source& source = sources[position->second];
      source.names[side] = part.path;
      source.values[side] = part.value;
      source.readings[side] = std::move(readings);
    }
  }
  noise = noise_share * std::min(largest.before, largest.after);
}

Both<Place> LineReadings::places_at(std::int64_t step, const Source* source) const {
  Both<Place> places;
  for (const Side side : sides) {
    places[side] = pairing.place_at(side, line[side], step);
    if (source != nullptr) places[side].source = source->names[side];
  }
  return places;
}

// A recorder keeps the step at which a gradient changes in kind. So where a span of steps differs and holds
// such a step, that is the one.
std::optional<StepParting> first_differing_step(const LineReadings& readings) {
  if (readings.line.before.empty() || readings.line.after.empty()) return std::nullopt;
  std::optional<StepParting> first;
  for (std::size_t at = 0; at < readings.segments.size(); ++at) {
    const Range segment = readings.segments[at];
    if (first && (segment.first > first->steps.last || first->steps.first == first->steps.last)) break;
    if (!first) first = difference_in(readings, at, Difference::any);
    if (!first || segment.first != segment.last || first->steps == segment) continue;
    if (std::optional<StepParting> exact = difference_in(readings, at, Difference::of_kind)) return exact;
  }
  return first;
}

Losses losses_of(const LineReadings& readings) {
  Losses losses{readings.places_at(0)};
  for (const Side side : sides) {
    std::set<Range> seen;
    for (const Period& period : readings.timelines[side].periods) {
      const Reading reading = readings.timelines[side].loss({period.first, period.last});
      if (!reading.is(ReadingKind::unmeasured) && seen.insert(reading.steps).second)
        losses.readings[side].push_back(reading);
    }
  }
  return losses;
}

}  // namespace whygrad::compare
