#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "engine/analysis/diagnosis.hpp"
#include "viz/graph/scene.hpp"
#include "viz/graph/steps.hpp"
#include "viz/graph/view.hpp"

namespace whygrad::analysis {
struct Timeline;
}

namespace whygrad::graph {

struct Outline;

struct Match {
  trace::NodeId node = trace::NodeId::none;  // for a group, its last op
  GroupKey group;                            // set if a function or a layer matched
  std::string label;
  std::string detail;                  // op and type, or a layer's class
  std::string path;                    // set for a module or a source
  std::optional<std::size_t> finding;  // set if a finding matched, by its rule
  GroupKey parent;                     // the innermost group around it
};

// One of the groups around what is shown alone.
struct Crumb {
  GroupKey group;
  std::string label;  // its own part: `3`, `attention`
  std::string path;   // a module's: `bert.encoder.layer.3.attention`
};

// Draws one examination. It keeps each query's folding and each group's layout, so later views are quick.
// Copies share all that, and every method may be called from any thread.
class Picture {
 public:
  explicit Picture(analysis::Examination examination);

  const analysis::Examination& examination() const;
  // The step that a view shows, and where its graph and its numbers come from.
  ShownStep shown(const View& view) const;
  // The query of that step, or if it was not kept, the one whose graph is drawn. None if the run made no
  // query, and then the data flow alone is drawn.
  trace::QueryId shown_query(const View& view) const;

  // That of the view's line.
  std::shared_ptr<const analysis::Timeline> timeline(const View& view) const;
  // The folding of the graph that the view draws. The picture must outlive it.
  std::shared_ptr<const Outline> outline(const View& view) const;

  Scene draw(const View& view = {}) const;

  // The same line, pass, groups and focus at another step.
  View at_step(View view, std::int64_t step) const;
  // The view with the groups around a module or a source open. See `find_path`.
  View revealing_path(View view, std::string_view path) const;
  // The view with the groups around a node open. It moves to another query if only that one has the node.
  View revealing(View view, trace::NodeId node) const;
  // The view with the groups around a group open.
  View revealing(View view, const GroupKey& group) const;
  // The view on a finding's query, with the finding in focus and the groups around it open.
  View focusing(View view, std::size_t finding) const;

  // The groups from the top down to a group, itself included.
  std::vector<Crumb> trail(const View& view, const GroupKey& group) const;

  // These look only at the shown query's graph, folded or not. Nodes are ascending.
  // Names, module paths, ops and findings' rules that contain `text`, in any case; the best matches first.
  std::vector<Match> search(const View& view, std::string_view text, std::size_t limit = 200) const;
  std::vector<trace::NodeId> nodes_on_line(const View& view, trace::Symbol file, int line) const;
  // `nodes` and all that they are computed from, or that is computed from them. See `items_of`.
  std::vector<trace::NodeId> upstream(const View& view, const std::vector<trace::NodeId>& nodes) const;
  std::vector<trace::NodeId> downstream(const View& view, const std::vector<trace::NodeId>& nodes) const;

 private:
  // The finding whose query, or else whose first step, a view shows until the user chooses one. May be null.
  const analysis::Finding* leading_finding(const View& view) const;
  trace::QueryId named_query(const View& view) const;
  View where_marked(View view, std::size_t finding) const;

  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace whygrad::graph
