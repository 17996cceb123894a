#pragma once

#include "engine/analysis/flow/trend.hpp"
#include "engine/analysis/rule.hpp"

// What the vanishing and the exploding rule share.
namespace whygrad::analysis::rules {

inline constexpr Threshold starved_share{
    "starved-share", 0.01, "a source is affected if its gradient is below this share of the near end's"};

// A trend, as one query line showed it over the run.
struct Sighting {
  QueryId query = QueryId::none;
  Trend trend;
  std::vector<const SourceVerdict*> behind;  // the sources whose gradient comes mostly from its far half
  int repeats = 1;
  std::int64_t last_step = 0;  // in which it showed
  bool in_last_pass = true;    // of those recorded op by op
  // From each pass that shows it to the last of those that follow unbroken; without an end if they all do.
  Ranges steps;
};

// The first for each query line, or the first that has sources behind it.
std::vector<Sighting> find_sightings(const AnalysisContext& context, Direction direction);

// All but the reason and the help.
Wording describe_trend(const Trace& trace, const Trend& trend);

// Fills in where and when, and adds the finding for each source that the trend affects.
void report_sighting(const AnalysisContext& context, const Sighting& sighting, SourceFinding part,
                     Findings& findings);

}  // namespace whygrad::analysis::rules
