#pragma once

#include "engine/analysis/views/timeline_reading.hpp"
#include "viz/graph/facts.hpp"

namespace whygrad::graph::describing {

// The figures of a tensor: a lone element with its sign, or its range, mean, norm and what is not finite.
// `rounded`: a recorder may have kept only one digit of them.
void add_figures(FactSection& section, const trace::Trace& trace, const trace::Stats& stats, bool rounded);

// Does nothing if the figures say all that the contents could.
void add_contents(FactSection& section, std::string caption, Ink ink, const trace::Shape& shape,
                  const trace::Stats& stats, const trace::Contents& contents);

// `reading_text`, which may break between its numbers.
Phrase reading_phrase(const analysis::Reading& reading, analysis::Measure measure);

}  // namespace whygrad::graph::describing
