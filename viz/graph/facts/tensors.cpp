#include "viz/graph/facts/tensors.hpp"

#include <sstream>

#include <fmt/core.h>

#include "engine/analysis/wording.hpp"
#include "engine/trace/text.hpp"
#include "viz/graph/facts/spans.hpp"
#include "viz/graph/phrases.hpp"

namespace whygrad::graph::describing {

void add_figures(FactSection& section, const trace::Trace& trace, const trace::Stats& stats, bool rounded) {
  const auto figure = [&](double value) {
    return number(rounded ? analysis::figure_text(trace, value, "≈") : trace::number_text(value));
  };
  const auto share = [&](std::int64_t count, Tone tone) {
    return number(count == 0            ? ""
                  : count == stats.size ? "all"
                                        : fmt::format("{} of {}", count, stats.size),
                  tone);
  };
  if (!stats.measured()) {
    section.note = {muted("Not measured.")};
  } else if (stats.size == 0) {
    section.note = {muted("It has no elements.")};
  } else if (stats.size == 1 && !rounded && !stats.non_finite() && !is_known_scalar(stats)) {
    add_fact(section.facts, "Norm", {figure(stats.norm)});
  } else if (stats.size == 1) {
    section.note = {stats.non_finite() ? number(stats.nans > 0 ? "NaN" : "infinite", Tone::error)
                                       : figure(stats.mean)};
  } else if (stats.only_known_non_finite()) {
    section.note = {words(stats.nans > 0 ? "It holds NaN." : "It holds an infinity.", Tone::error)};
  } else {
    add_fact(section.facts, "NaN", {share(stats.nans, Tone::error)});
    add_fact(section.facts, "Infinite", {share(stats.infinities, Tone::error)});
    add_fact(section.facts, "Zero", {share(stats.zeros, Tone::plain)});
    if (stats.size <= std::int64_t{stats.nans} + stats.infinities) return;
    add_fact(section.facts, "Range", {figure(stats.min), words(" to "), figure(stats.max)});
    add_fact(section.facts, "Mean", {figure(stats.mean)});
    add_fact(section.facts, "Norm", {figure(stats.norm)});
    if (stats.estimated) {
      section.note = {muted("The zeros, the range and the mean are estimated from a sample.")};
    } else if (stats.non_finite()) {
      section.note = {muted("The range, the mean and the norm are those of the finite elements.")};
    }
  }
}

void add_contents(FactSection& section, std::string caption, Ink ink, const trace::Shape& shape,
                  const trace::Stats& stats, const trace::Contents& contents) {
  constexpr std::int64_t fewest_for_a_histogram = 13;
  if (stats.size <= 1) return;
  const bool wants_histogram =
      stats.size >= fewest_for_a_histogram && !contents.histogram.empty() && contents.low < contents.high;
  const bool has_all_elements = std::ssize(contents.elements) == stats.size;
  if (wants_histogram || has_all_elements)
    section.tensor = {std::move(caption), ink, shape, contents, wants_histogram, has_all_elements};
}

Phrase reading_phrase(const analysis::Reading& reading, analysis::Measure measure) {
  const Tone tone = reading.has(analysis::ReadingKind::non_finite) ? Tone::error : Tone::plain;
  Phrase phrase;
  std::istringstream text(reading_text(reading, measure));
  for (std::string word; text >> word;) {
    if (!phrase.empty()) phrase.push_back(words(" "));
    const bool is_number = word.find_first_of("0123456789") != std::string::npos;
    phrase.push_back(is_number ? number(word) : words(word, tone));
  }
  return phrase;
}

}  // namespace whygrad::graph::describing
