#pragma once

#include <memory>

#include "app/gui/state/selection.hpp"
#include "engine/analysis/views/timeline.hpp"
#include "viz/graph/picture.hpp"

// Where the user is, and where that is in another examination of the same input. Nothing here touches a
// widget, so it runs on any thread.
namespace whygrad::gui {

struct Place {
  graph::View view;
  Selection selection;
  std::shared_ptr<const graph::Scene> scene;           // of `view`
  std::shared_ptr<const analysis::Timeline> timeline;  // of its line
};

Place drawn_place(const graph::Picture& picture, const graph::View& view, const Selection& selection);

// The view with a finding in focus. It stays at its step if the finding is of the line that it shows.
graph::View focusing_at_step(const graph::Picture& picture, const graph::View& view, std::size_t finding);

Place first_place(const graph::Picture& picture, graph::Colouring colouring);

// The model was edited and run again. A finding that the edit brought about is selected.
Place place_after_edit(const Place& place, const graph::Picture& before, const graph::Picture& after);

// The same run, with more steps or more answers. Nothing opens, closes or is selected by itself, and
// the graph keeps its shape unless it has something new to show at the step shown.
Place place_in_longer(const Place& place, const graph::Picture& before, const graph::Picture& after,
                      bool at_latest_step);

// On the graph of a probe, with its first source selected.
Place place_at_probe(const Place& place, const graph::Picture& after, trace::QueryId probe);

}  // namespace whygrad::gui
