#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "engine/analysis/cut.hpp"
#include "engine/trace/trace.hpp"

namespace whygrad::analysis {

// What one edge did in one query.
struct Crossing {
  enum class Kind : std::uint8_t {
    gradient,  // a gradient came back over it
    cut,       // data from a source went forward over it, and this is where the gradient stops
    data,      // data only: from a constant, or somewhere before or behind a cut
    shape,     // not even data
  };

  Kind kind = Kind::data;
  std::optional<CutKind> cut;
  trace::Stats gradient;  // if it was measured
};

// One query laid over the data flow: all that a picture needs to know about gradients.
class GradientMap {
 public:
  // `sources` are those of the query's verdict. The trace must outlive the map.
  GradientMap(const trace::Trace& trace, trace::QueryId query, const std::vector<trace::ValueId>& sources);

  // The nodes that this query's targets and sources depend on, ascending. Earlier training steps are left
  // out: the walk ends at a variable, unless a source's data flows into it.
  const std::vector<trace::NodeId>& nodes() const { return nodes_; }

  Crossing crossing(trace::NodeId node, std::size_t input) const;
  std::optional<trace::Stats> gradient(trace::ValueId value) const;
  // It is a source, or computed from one, and got no gradient.
  bool starved(trace::ValueId value) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
  std::vector<trace::NodeId> nodes_;
};

}  // namespace whygrad::analysis
