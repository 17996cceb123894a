#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/analysis/history/histories.hpp"

namespace whygrad::analysis {

// Whether a program chooses from step to step which layers it calls, as under layer drop or with experts. A
// layer that it has not called so far may then still get its turn.
class Choices {
 public:
  Choices(const TraceIndex& index, const std::vector<History>& histories);

  // For a source that has been without a gradient since a step, of which `query` is the first in full. Only
  // choices made by the layer that would call it count.
  bool may_pick(const History& history, std::int64_t since, const Query& query);

  // Whether an open decision is made between a source's last use and a query.
  bool follow(ValueId source, const Query& query);

 private:
  struct Activity {
    // For each path, such as `encoder.layers.3`, and each step: whether a source below it got a gradient.
    std::map<std::string, std::map<std::int64_t, bool>, std::less<>> trained;
    std::set<std::string, std::less<>> with_occasional_child;
  };

  const Activity& activity_of(std::size_t group);
  void find_open_decisions();

  const TraceIndex& index_;
  const std::vector<History>& histories_;
  std::map<std::size_t, Activity> activities_;
  bool searched_ = false;
  std::map<std::string, bool, std::less<>> called_layers_;  // by path; true if it makes an open decision
  std::vector<NodeId> draws_outside_layers_;
  std::set<NodeId> open_decisions_;
};

// No op that a query's tape recorded has computed with the source since the query before.
bool is_idle(const TraceIndex& index, QueryId query, ValueId source);

// The last comparison or number that Python was given to branch on, for a query's forward pass.
std::optional<NodeId> last_condition(const TraceIndex& index, QueryId query);

}  // namespace whygrad::analysis
