#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "engine/analysis/diagnosis.hpp"
#include "viz/graph/scene.hpp"
#include "viz/graph/view.hpp"

namespace whygrad::graph {

struct Match {
  trace::NodeId node = trace::NodeId::none;  // for a group, its last op
  GroupKey group;                            // set if a function or a layer matched
  std::string label;
  std::string detail;  // op and type, or a layer's class
};

// Draws one examination. It keeps each query's folding and each group's layout, so later views are quick.
// Copies share all that, and every method may be called from any thread.
class Picture {
 public:
  explicit Picture(analysis::Examination examination);

  const analysis::Examination& examination() const;
  // The query that a view shows; none if the run made no query, and then the data flow alone is drawn.
  trace::QueryId shown_query(const View& view) const;

  Scene draw(const View& view = {}) const;

  // The view with the groups around a node open. It moves to another query if only that one has the node.
  View revealing(View view, trace::NodeId node) const;
  // The view with the groups around a group open.
  View revealing(View view, const GroupKey& group) const;
  // The view on a finding's query, with the finding in focus and the groups around it open.
  View focusing(View view, std::size_t finding) const;

  // These look only at the shown query's graph, folded or not. Nodes are ascending.
  // Names, ops and layers that contain `text`, in any case; the best matches first.
  std::vector<Match> search(const View& view, std::string_view text, std::size_t limit = 200) const;
  std::vector<trace::NodeId> nodes_on_line(const View& view, trace::Symbol file, int line) const;
  // `nodes` and all that they are computed from, or that is computed from them. See `items_of`.
  std::vector<trace::NodeId> upstream(const View& view, const std::vector<trace::NodeId>& nodes) const;
  std::vector<trace::NodeId> downstream(const View& view, const std::vector<trace::NodeId>& nodes) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace whygrad::graph
