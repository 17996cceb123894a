#pragma once

#include "app/gui/state/selection.hpp"

namespace whygrad::gui {

// Each training step has values of its own. This is what plays a selection's part once the graph of another
// step or query is shown; nothing, if no box does.
Selection counterpart(const Selection& selection, const analysis::Examination& examination,
                      const graph::Scene& before, const graph::Scene& after);

}  // namespace whygrad::gui
