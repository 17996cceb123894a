#pragma once

#include <map>
#include <optional>
#include <string>

#include "viz/graph/fold/box_graph.hpp"
#include "viz/graph/step_sources.hpp"

namespace whygrad::graph {

// A source's gradient at the step in sight.
struct SourceNumber {
  analysis::Status status = analysis::Status::unknown;
  std::optional<trace::Stats> stats;  // if the step was kept
  analysis::Reading norm;             // otherwise it is of a span of steps, and may be of several kinds
};

// All that a picture says of one step. Drawing reads numbers only here, never from the graph, which may be
// another step's: what the step in sight did not keep comes back as not measured.
class StepNumbers {
 public:
  // The graph and the timeline must outlive this.
  StepNumbers(const BoxGraph& graph, const ShownStep& shown, const analysis::Timeline& timeline);

  const ShownStep& step() const { return shown_; }

  // The box must be a source's.
  SourceNumber source(BoxId box) const;
  trace::Stats value(trace::ValueId value) const;
  // Empty if none arrived.
  std::optional<trace::Stats> gradient(trace::ValueId value) const;
  // The target's value, where the graph is borrowed.
  analysis::Reading loss() const;
  analysis::Crossing crossing(const Link& link) const;
  bool starved(BoxId box) const;

  bool holds(std::size_t finding) const;
  // Empty if it does not hold at this step. A cut stays, as a note, where only its finding does not hold.
  std::optional<Mark> shown(const Mark& mark) const;

  // `step 3`, or `steps 35–37` where those are not told apart.
  std::string steps_text() const;
  // `step 37 was only watched: the graph is that of step 32`. Empty for a step that was recorded in full.
  std::string remark() const;

 private:
  trace::Range period() const;
  std::string ranges_remark() const;
  bool same_sources_are_reached() const;

  const BoxGraph& graph_;
  ShownStep shown_;
  const analysis::Timeline& timeline_;
  std::optional<StepSources> sources_;  // where the graph is borrowed
  bool routes_hold_ = true;  // as far as the sources tell, gradients take the ways that the graph shows
  mutable std::map<std::size_t, bool> holding_;
};

}  // namespace whygrad::graph
