#include "viz/report/comparison/sight.hpp"

namespace whygrad::report {

Sight sight_of(const graph::Picture& picture, const compare::Place& place) {
  graph::View start{.query = place.query};
  if (place.finding) start = picture.focusing(start, *place.finding);
  if (place.step) start = picture.at_step(start, *place.step);
  const bool shows_op = place.node != trace::NodeId::none && !place.is_in_update;
  Sight sight{shows_op ? picture.revealing(start, place.node) : start};
  sight.scene = picture.draw(sight.view);
  if (shows_op) sight.item = graph::find_node(sight.scene, place.node);
  if (!sight.item && place.finding) {
    if (const auto mark = graph::find_finding(sight.scene, *place.finding))
      sight.item = sight.scene.items[*mark].to;
  }
  if (sight.item || place.source.empty()) return sight;
  sight.view = picture.revealing_path(start, place.source);
  sight.scene = picture.draw(sight.view);
  sight.item = graph::find_path(sight.scene, place.source);
  return sight;
}

}  // namespace whygrad::report
