#include "viz/graph/fold/box_graph.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include "viz/graph/fold/mark_placement.hpp"

namespace whygrad::graph {
namespace {

using trace::NodeId;
using trace::Role;
using trace::ValueId;

constexpr std::uint32_t absent = UINT32_MAX;
constexpr std::uint32_t max_nodes_in_box = 48;

class BoxGraphBuilder {
 public:
  explicit BoxGraphBuilder(BoxGraph& graph) : graph_(graph), trace_(graph.trace) {}

  void build(const analysis::Timeline& timeline) {
    choose_nodes();
    find_last_uses();
    merge_calls();
    link_boxes();
    note_roles(timeline);
    find_plain_data();
    name_modules();
    place_marks(graph_, culprits_);
  }

 private:
  std::span<const analysis::SourceVerdict> sources() const {
    const auto& verdicts = graph_.examination.diagnosis.queries;
    if (trace::row(graph_.query) >= verdicts.size()) return {};
    return verdicts[trace::row(graph_.query)].sources;
  }

  std::span<const ValueId> targets() const {
    if (graph_.query == trace::QueryId::none) return {};
    return trace_.queries[graph_.query].targets;
  }

  void note_use(ValueId value) {
    const trace::Node& producer = trace_.producer(value);
    if (producer.role == Role::write && producer.outputs.size() > 1) written_.insert(value);
  }

  void keep_apart(ValueId value) {
    if (!trace_.values.contains(value)) return;
    apart_.insert(trace_.values[value].producer);
    note_use(value);
  }

  void choose_nodes() {
    if (graph_.query == trace::QueryId::none) {
      for (NodeId node : trace_.nodes.ids()) graph_.nodes.push_back(node);
      culprits_ = find_culprits(graph_.examination, graph_.query, graph_.nodes);
      return;
    }
    std::vector<ValueId> source_values;
    for (const analysis::SourceVerdict& source : sources()) {
      if (trace_.values.contains(source.value)) source_values.push_back(source.value);
    }
    graph_.gradients.emplace(trace_, graph_.query, source_values);

    for (ValueId value : source_values) keep_apart(value);
    for (ValueId value : targets()) keep_apart(value);
    std::set<NodeId> wanted = apart_;
    const std::vector<NodeId>& mapped = graph_.gradients->nodes();
    culprits_ = find_culprits(graph_.examination, graph_.query, mapped);
    for (const auto& [finding, node] : culprits_) {
      if (node != NodeId::none) wanted.insert(node);
    }
    std::set_union(mapped.begin(), mapped.end(), wanted.begin(), wanted.end(),
                   std::back_inserter(graph_.nodes));
    std::set_difference(wanted.begin(), wanted.end(), mapped.begin(), mapped.end(),
                        std::back_inserter(unmapped_));
  }

  std::uint32_t position_of(ValueId value) const {
    const std::size_t offset = trace::row(trace_.values[value].producer) - trace::row(graph_.nodes.front());
    return offset < positions_.size() ? positions_[offset] : absent;
  }

  void find_last_uses() {
    if (graph_.nodes.empty()) return;
    const std::size_t base = trace::row(graph_.nodes.front());
    positions_.assign(trace::row(graph_.nodes.back()) - base + 1, absent);
    last_uses_.assign(graph_.nodes.size(), absent);
    for (std::uint32_t position = 0; position < graph_.nodes.size(); ++position) {
      for (const trace::Edge& edge : trace_.nodes[graph_.nodes[position]].inputs) {
        if (const std::uint32_t from = position_of(edge.from); from != absent) last_uses_[from] = position;
        note_use(edge.from);
      }
      positions_[trace::row(graph_.nodes[position]) - base] = position;
    }
  }

  // Whether the node at `position` is only a step of the call that ends at `last`.
  bool serves(std::uint32_t position, std::uint32_t last) const {
    const trace::Node& node = trace_.nodes[graph_.nodes[position]];
    const trace::Node& call = trace_.nodes[graph_.nodes[last]];
    if (last_uses_[position] > last || last - position >= max_nodes_in_box) return false;
    if (node.frame != call.frame || node.scope != call.scope) return false;
    if (node.role == Role::variable || node.role == Role::write) return false;
    if (apart_.contains(graph_.nodes[position])) return false;
    for (ValueId output : node.outputs) {
      if (trace_.values[output].name != trace::Symbol::empty) return false;
    }
    if (node.role == Role::constant) return true;
    if ((node.call != call.call && node.call != trace::Symbol::empty) || node.listening != call.listening)
      return false;
    // Without columns, equal frames mean only the same line.
    return trace_.location(node.frame).span.column > 0 && !inside_library_layer(trace_, node);
  }

  bool split_by_variable(std::uint32_t position) {
    const trace::Node& node = trace_.nodes[graph_.nodes[position]];
    if (node.role != Role::write || node.outputs.size() < 2) return false;
    if (std::any_of(node.inputs.begin(), node.inputs.end(),
                    [&](const trace::Edge& edge) { return position_of(edge.from) != absent; }))
      return false;
    const std::size_t before = graph_.boxes.size();
    for (std::size_t output = node.outputs.size(); output-- > 0;) {
      if (!written_.contains(node.outputs[output])) continue;
      graph_.boxes.push_back({.first_node = position, .last_node = position, .result = node.outputs[output]});
    }
    return graph_.boxes.size() > before;
  }

  void merge_calls() {
    for (auto end = static_cast<std::uint32_t>(graph_.nodes.size()); end > 0;) {
      const std::uint32_t last = end - 1;
      std::uint32_t first = last;
      while (first > 0 && serves(first - 1, last)) --first;
      if (!split_by_variable(last)) graph_.boxes.push_back({.first_node = first, .last_node = last});
      end = first;
    }
    std::reverse(graph_.boxes.begin(), graph_.boxes.end());
  }

  bool in_backward_pass(BoxId box) const {
    const trace::ScopeId scope = graph_.op_of(box).scope;
    return scope != trace::ScopeId::none && trace_.scopes[scope].kind == trace::ScopeKind::backward;
  }

  void link_inputs(BoxId to, std::uint32_t position) {
    const NodeId id = graph_.nodes[position];
    const bool mapped = graph_.gradients && !std::binary_search(unmapped_.begin(), unmapped_.end(), id);
    const trace::Edges& inputs = trace_.nodes[id].inputs;
    for (std::size_t input = 0; input < inputs.size(); ++input) {
      const std::uint32_t from = position_of(inputs[input].from);
      if (from >= graph_.boxes[to].first_node) continue;
      const BoxId owner =
          written_.contains(inputs[input].from) ? graph_.box_of(inputs[input].from) : owners_[from];
      graph_.links.push_back({owner, to, inputs[input].from,
                              mapped ? graph_.gradients->crossing(id, input) : analysis::Crossing{}});
      Box& producer = graph_.boxes[owner];
      if (producer.uses++ == 0) {
        producer.first_user = to;
        producer.first_use = graph_.links.size() - 1;
        producer.result = inputs[input].from;
      }
      producer.last_user = to;
      if (in_backward_pass(owner) || !in_backward_pass(to)) producer.last_forward_user = to;
      producer.gradient_uses +=
          graph_.links.back().crossing.kind == analysis::Crossing::Kind::gradient ? 1 : 0;
    }
  }

  void link_boxes() {
    for (BoxId id = 0; id < graph_.boxes.size(); ++id) {
      Box& box = graph_.boxes[id];
      box.first_link = graph_.links.size();
      for (std::uint32_t position = box.first_node; position <= box.last_node; ++position) {
        if (owners_.size() == position) owners_.push_back(id);
        link_inputs(id, position);
      }
      box.end_link = graph_.links.size();
      box.leaf = box.first_link == box.end_link;
      const trace::Node& op = graph_.op_of(id);
      if (box.result == ValueId::none && !op.outputs.empty()) box.result = op.outputs[0];
    }
  }

  void note_roles(const analysis::Timeline& timeline) {
    for (ValueId value : targets()) {
      if (const BoxId box = graph_.box_of(value); box != no_box) {
        graph_.boxes[box].target = true;
        graph_.boxes[box].result = value;
      }
    }
    const analysis::TimelineSample* pass = timeline.pass(graph_.query);
    for (std::size_t index = 0; index < sources().size(); ++index) {
      const analysis::SourceVerdict& source = sources()[index];
      if (const BoxId box = graph_.box_of(source.value); box != no_box) {
        graph_.boxes[box].source = &source;
        graph_.boxes[box].result = source.value;
        graph_.source_paths[box] = timeline.source(pass->numbers[index]).path;
      }
    }
  }

  void find_plain_data() {
    for (BoxId id = 0; id < graph_.boxes.size(); ++id) {
      Box& box = graph_.boxes[id];
      box.plain_data = graph_.variable_of(id) == trace::VariableId::none && box.source == nullptr;
      for (const Link& link : graph_.links_into(id, id)) box.plain_data &= graph_.boxes[link.from].plain_data;
    }
  }

  void name_modules() {
    for (BoxId id = 0; id < graph_.boxes.size(); ++id) {
      const trace::VariableId variable = graph_.variable_of(id);
      if (variable == trace::VariableId::none || graph_.boxes[id].uses == 0) continue;
      graph_.modules.note_weight(trace_.text(trace_.variables[variable].name),
                                 graph_.op_of(graph_.boxes[id].first_user).scope);
    }
  }

  BoxGraph& graph_;
  Culprits culprits_;
  const trace::Trace& trace_;
  std::set<NodeId> apart_;                // sources and targets each end a box
  std::vector<NodeId> unmapped_;          // culprits that the query's target does not depend on
  std::set<ValueId> written_;             // the outputs in use of nodes that write several
  std::vector<std::uint32_t> positions_;  // in `nodes`, by node id less the first
  std::vector<std::uint32_t> last_uses_;  // by position
  std::vector<BoxId> owners_;             // by position
};

}  // namespace

BoxGraph::BoxGraph(const analysis::Examination& examined, trace::QueryId shown,
                   const analysis::Timeline& timeline)
    : examination(examined), trace(*examined.trace), query(shown), modules(trace) {
  BoxGraphBuilder(*this).build(timeline);
}

BoxId BoxGraph::box_of(NodeId node) const {
  const auto found = std::lower_bound(nodes.begin(), nodes.end(), node);
  if (found == nodes.end() || *found != node) return no_box;
  const auto position = static_cast<std::uint32_t>(found - nodes.begin());
  return std::partition_point(boxes.begin(), boxes.end(),
                              [&](const Box& box) { return box.last_node < position; }) -
         boxes.begin();
}

BoxId BoxGraph::box_of(ValueId value) const {
  const BoxId first = trace.values.contains(value) ? box_of(trace.values[value].producer) : no_box;
  if (first == no_box) return no_box;
  const auto of_same_node = [&](const Box& box) { return box.last_node == boxes[first].last_node; };
  const auto own = std::partition_point(boxes.begin() + first, boxes.end(), [&](const Box& box) {
    return of_same_node(box) && box.result < value;
  });
  return own != boxes.end() && of_same_node(*own) ? own - boxes.begin() : first;
}

std::vector<BoxId> BoxGraph::boxes_of(std::span<const NodeId> some) const {
  std::vector<BoxId> found;
  for (const NodeId node : some) {
    for (BoxId box = box_of(node); box < boxes.size() && nodes_of(box).front() <= node; ++box) {
      if (found.empty() || found.back() != box) found.push_back(box);
    }
  }
  return found;
}

std::span<const NodeId> BoxGraph::nodes_of(BoxId box) const {
  return {nodes.begin() + boxes[box].first_node, nodes.begin() + boxes[box].last_node + 1};
}

std::span<const Link> BoxGraph::links_into(BoxId first, BoxId last) const {
  return {links.begin() + boxes[first].first_link, links.begin() + boxes[last].end_link};
}

std::size_t BoxGraph::ops_in(BoxId first, BoxId last) const {
  return std::count_if(boxes.begin() + first, boxes.begin() + last + 1,
                       [](const Box& box) { return !box.leaf; });
}

bool BoxGraph::starved(BoxId box) const {
  return gradients && boxes[box].result != ValueId::none && gradients->starved(boxes[box].result);
}

bool BoxGraph::is_probe() const {
  return query != trace::QueryId::none && trace.queries[query].kind == trace::QueryKind::probe;
}

trace::VariableId BoxGraph::variable_of(BoxId box) const {
  return analysis::variable_of(trace, boxes[box].result);
}

trace::FrameId BoxGraph::frame_of(BoxId box) const {
  const trace::VariableId variable = boxes[box].leaf ? variable_of(box) : trace::VariableId::none;
  const bool made =
      variable != trace::VariableId::none && trace.variables[variable].frame != trace::FrameId::none;
  return made ? trace.variables[variable].frame : op_of(box).frame;
}

BoxId BoxGraph::seat_of(BoxId box) const { return boxes[box].leaf ? boxes[box].first_user : box; }

bool outweighs(const Mark& first, const Mark& second) {
  const auto weight = [](const Mark& mark) {
    return std::tuple(mark.severity, mark.answer, mark.primary, SIZE_MAX - mark.finding.value_or(SIZE_MAX));
  };
  return weight(first) > weight(second);
}

bool inside_library_layer(const trace::Trace& trace, const trace::Node& node) {
  if (node.scope == trace::ScopeId::none) return false;
  const trace::Scope& scope = trace.scopes[node.scope];
  if (scope.kind == trace::ScopeKind::backward) return true;
  return node.frame == scope.frame || node.frame == scope.declared;
}

}  // namespace whygrad::graph
