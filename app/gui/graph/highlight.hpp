#pragma once

#include <vector>

#include "app/gui/state/investigation.hpp"

namespace whygrad::gui {

struct Highlight {
  bool upstream = false;
  bool downstream = false;
};

// The items that stay lit around the selection, which `selected` shows. Empty if nothing is to fade.
std::vector<std::size_t> highlighted_items(const Investigation& investigation, const graph::Scene& scene,
                                           std::size_t selected, Highlight wanted);

}  // namespace whygrad::gui
