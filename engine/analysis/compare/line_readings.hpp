#pragma once

#include "engine/analysis/compare/pairing.hpp"
#include "engine/analysis/views/timeline.hpp"

namespace whygrad::compare {

// One query line in both runs, over the steps that both have. So a run that is merely longer reads the same.
struct LineReadings {
  LineReadings(const Pairing& processes, const Both<QueryLine>& queries);

  struct Source {
    Both<std::string> names;              // empty in a run that lacks it
    Both<std::vector<Reading>> readings;  // one for each segment; none in a run that lacks it
    Both<ValueId> values{ValueId::none, ValueId::none};
  };

  const Pairing& pairing;
  const Both<QueryLine>& line;
  Both<Timeline> timelines;
  std::vector<Range> segments;  // of which each run tells the same throughout; ascending from 0
  std::vector<Source> sources;
  double noise = 0;  // a norm below this is lost in the rounding of the line's largest gradient

  std::int64_t last_step() const { return segments.back().last; }
  Both<Place> places_at(std::int64_t step, const Source* source = nullptr) const;
};

// A millionth of the largest gradient is what float32 leaves of one that should be zero.
inline constexpr double noise_share = 1e-6;

// The first steps at which the loss or a gradient differs by more than rounding.
std::optional<StepParting> first_differing_step(const LineReadings& readings);

Losses losses_of(const LineReadings& readings);

}  // namespace whygrad::compare
