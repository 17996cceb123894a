#include "engine/analysis/views/timeline_reading.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "engine/trace/text.hpp"

namespace whygrad::analysis {
namespace {

std::string extremes_text(const Reading& reading) {
  const auto figure = [](double number) { return number == 0 ? "0" : trace::number_text(number); };
  std::string low = figure(reading.low);
  const std::string high = figure(reading.high);
  if (low == high) return low;
  if (reading.is_bound && reading.low == 0) return "at most " + high;
  return reading.is_bound ? fmt::format("between {} and {}", low, high) : fmt::format("{} to {}", low, high);
}

}  // namespace

Reading Reading::of(ReadingKind kind, trace::Range steps) {
  return {.kinds = static_cast<std::uint8_t>(kind), .steps = steps};
}

Reading Reading::of(double number, std::int64_t step) {
  if (!std::isfinite(number)) return of(ReadingKind::non_finite, {step, step});
  Reading reading = of(number == 0 ? ReadingKind::zero : ReadingKind::finite, {step, step});
  reading.low = reading.high = number;
  reading.peak = step;
  return reading;
}

Reading Reading::of_norm(const std::optional<trace::Stats>& gradient, std::int64_t step) {
  if (!gradient) return of(ReadingKind::none, {step, step});
  if (!gradient->measured()) return of(ReadingKind::unmeasured, {step, step});
  return gradient->non_finite() ? of(ReadingKind::non_finite, {step, step}) : of(gradient->norm, step);
}

void Reading::remove(ReadingKind kind) {
  kinds &= ~static_cast<unsigned>(kind);
  if (kinds == 0) add(ReadingKind::unmeasured);
}

Reading over_both(const Reading& first, const Reading& second) {
  if (second.is(ReadingKind::unmeasured)) return first;
  if (first.is(ReadingKind::unmeasured)) return second;
  const bool second_is_higher = !first.has_number() || (second.has_number() && second.high > first.high);
  Reading both = second_is_higher ? second : first;
  if (first.has_number() && second.has_number()) both.low = std::min(first.low, second.low);
  both.kinds = first.kinds | second.kinds;
  both.is_bound = first.is_bound || second.is_bound;
  both.steps = {std::min(first.steps.first, second.steps.first),
                std::max(first.steps.last, second.steps.last)};
  return both;
}

std::string_view kind_text(ReadingKind kind, Measure measure) {
  switch (kind) {
    case ReadingKind::finite:
      return "finite";
    case ReadingKind::zero:
      return "zero";
    case ReadingKind::none:
      return measure == Measure::update ? "not updated" : "None";
    case ReadingKind::frozen:
      return "frozen";
    case ReadingKind::non_finite:
      return "NaN or inf";
    case ReadingKind::from_zero:
      return "moved from zero";
    case ReadingKind::unmeasured:
      break;
  }
  return "not measured";
}

std::string reading_text(const Reading& reading, Measure measure) {
  using enum ReadingKind;
  std::string text = reading.has_number() ? extremes_text(reading) : "";
  for (const ReadingKind kind : {non_finite, none, zero, frozen, from_zero, unmeasured}) {
    const bool number_tells =
        kind == zero &&
        ((reading.low == 0 && (!reading.is_bound || reading.high == 0)) || measure == Measure::loss);
    if (!reading.has(kind) || number_tells) continue;
    if (!reading.is(kind)) text += text.empty() ? "partly " : ", partly ";
    text += kind_text(kind, measure);
  }
  return text;
}

std::string steps_text(trace::Range steps) {
  return steps.first == steps.last ? fmt::format("step {}", steps.first)
                                   : fmt::format("steps {} to {}", steps.first, steps.last);
}

}  // namespace whygrad::analysis
