#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/analysis/diagnosis.hpp"
#include "engine/analysis/gradient_map.hpp"
#include "engine/analysis/views/timeline.hpp"
#include "viz/graph/fold/module_paths.hpp"

namespace whygrad::graph {

// Boxes are numbered in the order run, so every link goes from a lower number to a higher one.
using BoxId = std::uint32_t;
inline constexpr BoxId no_box = UINT32_MAX;

// One call in the user's code: an op, with the helper ops and literals that serve only it. A node that writes
// many variables, as an optimizer's step does, is one box for each.
struct Box {
  std::uint32_t first_node = 0;  // in BoxGraph::nodes
  std::uint32_t last_node = 0;
  std::uint32_t first_link = 0;  // its inputs, in BoxGraph::links
  std::uint32_t end_link = 0;
  std::uint32_t uses = 0;
  std::uint32_t gradient_uses = 0;
  BoxId first_user = no_box;
  BoxId last_user = no_box;
  // Leaves out a backward pass, which also reads what was only saved for it.
  BoxId last_forward_user = no_box;
  std::uint32_t first_use = UINT32_MAX;  // in BoxGraph::links
  trace::ValueId result = trace::ValueId::none;
  bool leaf = false;  // a variable or a constant: it belongs beside its uses, not where it was made
  bool target = false;
  bool plain_data = false;  // neither a source nor a variable lies behind it
  const analysis::SourceVerdict* source = nullptr;
};

struct Link {
  BoxId from = no_box;
  BoxId to = no_box;
  trace::ValueId value = trace::ValueId::none;
  analysis::Crossing crossing;
};

// A finding or a cut, at its box. A graph has those of every step of its line, so that nothing moves when a
// finding begins; see StepNumbers::shown.
struct Mark {
  std::string rule;
  analysis::Severity severity = analysis::Severity::note;
  std::optional<std::size_t> finding;
  bool primary = false;   // the finding's own place, not a repeat or a further cut
  bool answer = false;    // to a probe, which only asks: it is drawn as a note
  bool stand_in = false;  // at a source, since this graph lacks the op to blame

  bool is_grave() const { return severity != analysis::Severity::note || answer; }
};

// All that one query's picture can show, before any folding.
struct BoxGraph {
  // With QueryId::none, the whole data flow. The examination must outlive the graph. The timeline is that of
  // the query's line.
  BoxGraph(const analysis::Examination& examined, trace::QueryId shown, const analysis::Timeline& timeline);

  const analysis::Examination& examination;
  const trace::Trace& trace;
  trace::QueryId query;
  std::optional<analysis::GradientMap> gradients;
  std::vector<trace::NodeId> nodes;  // ascending
  std::vector<Box> boxes;
  std::vector<Link> links;  // by consumer
  std::multimap<BoxId, Mark> marks;
  std::map<std::size_t, BoxId> finding_boxes;
  std::map<BoxId, std::string> source_paths;  // as in the timeline
  ModulePaths modules;

  BoxId box_of(trace::NodeId node) const;
  BoxId box_of(trace::ValueId value) const;
  // One node may have made many weights, and one box may hold many nodes. They come in the order of `some`.
  std::vector<BoxId> boxes_of(std::span<const trace::NodeId> some) const;
  trace::NodeId node_of(BoxId box) const { return nodes[boxes[box].last_node]; }
  const trace::Node& op_of(BoxId box) const { return trace.nodes[node_of(box)]; }
  std::span<const trace::NodeId> nodes_of(BoxId box) const;
  // The inputs of all boxes from `first` to `last`.
  std::span<const Link> links_into(BoxId first, BoxId last) const;
  // How many of the boxes from `first` to `last` are no leaves.
  std::size_t ops_in(BoxId first, BoxId last) const;
  bool starved(BoxId box) const;
  bool is_probe() const;
  // None unless the box is a version of a variable.
  trace::VariableId variable_of(BoxId box) const;
  // Where the user would look for it: a variable where it was made, not where it was last written.
  trace::FrameId frame_of(BoxId box) const;
  // Where a box shows among the ops: a leaf shows at its first use.
  BoxId seat_of(BoxId box) const;
};

// Whether one mark deserves more attention than another.
bool outweighs(const Mark& first, const Mark& second);

// The op belongs to a library's layer, so its frame is the layer's and not a call of its own.
bool inside_library_layer(const trace::Trace& trace, const trace::Node& node);

}  // namespace whygrad::graph
