#pragma once

#include <map>
#include <optional>

#include "viz/graph/scene.hpp"

namespace whygrad::graph {

enum class Colouring : std::uint8_t { roles, gradient_size };

// What the user has chosen to see. The default is the first view: the first finding, with the groups around
// it open and as many others as stay readable. A view may be kept when the model is run again; what no longer
// exists is ignored.
struct View {
  // Names the line that asks for gradients, and its pass within a step. None: the finding's, or else the
  // first with a graph.
  trace::QueryId query = trace::QueryId::none;
  std::optional<std::int64_t> step;    // any step of the run, kept or not; unset: the query's own
  std::optional<std::size_t> finding;  // in focus; unset: the query's first warning or error
  std::map<GroupKey, bool> open;       // groups opened or closed by hand
  GroupKey root;                       // if set, this group is shown alone
  Colouring colouring = Colouring::roles;
  std::string sought;  // a source that gets a box even where there are too many to draw each

  bool operator==(const View&) const = default;
};

}  // namespace whygrad::graph
