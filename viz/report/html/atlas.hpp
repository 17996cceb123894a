#pragma once

#include <map>
#include <vector>

#include "viz/graph/picture.hpp"

// A page has no Graphviz, so every view that it can show is drawn beforehand.
namespace whygrad::report {

struct Plate {
  graph::View view;
  graph::Scene scene;
  std::size_t series = 0;
  std::size_t parent = 0;                        // for a group shown alone, the plate that it was opened from
  std::map<graph::GroupKey, std::size_t> doors;  // the plates of its closed groups
};

// The queries of one line, as the stops of the step slider.
struct Series {
  std::size_t leading = 0;
  std::vector<std::size_t> steps;  // plates
};

struct Atlas {
  std::vector<Plate> plates;  // the first is the first view
  std::vector<Series> series;
  std::map<std::size_t, std::size_t> finding_plates;
};

// Findings and groups get about `item_budget` items between them, and the steps half as many again.
Atlas make_atlas(const graph::Picture& picture, std::size_t item_budget);

}  // namespace whygrad::report
