#include "viz/graph/navigation.hpp"

#include <algorithm>
#include <cctype>

#include "engine/analysis/names.hpp"
#include "viz/graph/draw/captions.hpp"

namespace whygrad::graph {
namespace {

enum class Fit : std::uint8_t { exact, prefix, inside, op, none };

Fit fit_of(std::string_view name, std::string_view text) {
  const auto same = [](unsigned char a, unsigned char b) { return std::tolower(a) == std::tolower(b); };
  const auto found = std::search(name.begin(), name.end(), text.begin(), text.end(), same);
  if (found == name.end()) return Fit::none;
  return name.size() == text.size() ? Fit::exact : found == name.begin() ? Fit::prefix : Fit::inside;
}

Fit as_op(Fit fit) { return fit == Fit::none ? fit : Fit::op; }

Fit box_fit(const BoxGraph& graph, BoxId id, std::string_view text) {
  const trace::Trace& trace = graph.trace;
  const Box& box = graph.boxes[id];
  Fit fit = box.source == nullptr ? Fit::none : fit_of(box.source->name, text);
  for (trace::NodeId node : graph.nodes_of(id)) {
    const trace::Node& op = trace.nodes[node];
    fit = std::min({fit, as_op(fit_of(trace.text(op.op), text)), as_op(fit_of(trace.text(op.call), text))});
    for (trace::ValueId output : op.outputs) {
      if (op.role == trace::Role::write && output != box.result) continue;
      const trace::Value& value = trace.values[output];
      fit = std::min(fit, fit_of(trace.text(value.name), text));
      if (value.variable != trace::VariableId::none)
        fit = std::min(fit, fit_of(trace.text(trace.variables[value.variable].name), text));
    }
  }
  return fit;
}

Fit group_fit(const Outline& outline, const Member& member, std::string_view text) {
  const trace::Scope* scope = outline.scope_of(member);
  if (scope == nullptr) return fit_of(outline.group(member).name, text);
  if (scope->kind != trace::ScopeKind::layer && scope->kind != trace::ScopeKind::function) return Fit::none;
  const trace::Trace& trace = outline.graph.trace;
  return std::min(fit_of(trace.text(scope->name), text), as_op(fit_of(trace.text(scope->type), text)));
}

Match match_for(const Outline& outline, const Member& member) {
  const BoxGraph& graph = outline.graph;
  const Caption caption =
      member.is_group() ? group_caption(outline, member) : box_caption(graph, member.first);
  Match match{.node = graph.node_of(member.last), .label = caption.title, .detail = caption.detail};
  if (!member.is_group()) return match;
  if (outline.scope_of(member) != nullptr)
    match.label = analysis::scope_path(graph.trace, outline.group(member).scope);
  for (const KeyedGroup& around : outline.path_to(member.first)) {
    if (around.member.group == member.group) match.group = around.key;
  }
  return match;
}

}  // namespace

std::vector<Match> search_outline(const Outline& outline, std::string_view text, std::size_t limit) {
  if (text.empty()) return {};
  std::vector<std::pair<Fit, Member>> found;
  for (const Group& group : outline.groups) {
    for (const Member& member : group.members) {
      const Fit fit = member.is_group() ? group_fit(outline, member, text) : Fit::none;
      if (fit != Fit::none) found.emplace_back(fit, member);
    }
  }
  for (BoxId box = 0; box < outline.graph.boxes.size(); ++box) {
    if (const Fit fit = box_fit(outline.graph, box, text); fit != Fit::none)
      found.emplace_back(fit, Member{box, box});
  }
  std::stable_sort(found.begin(), found.end(), [](const auto& a, const auto& b) {
    return std::pair(a.first, a.second.first) < std::pair(b.first, b.second.first);
  });
  std::vector<Match> matches;
  for (std::size_t index = 0; index < std::min(limit, found.size()); ++index)
    matches.push_back(match_for(outline, found[index].second));
  return matches;
}

std::vector<trace::NodeId> reachable(const BoxGraph& graph, const std::vector<trace::NodeId>& nodes,
                                     Direction direction) {
  std::vector<bool> reached(graph.boxes.size());
  for (trace::NodeId node : nodes) {
    for (BoxId box = graph.box_of(node); box < graph.boxes.size() && graph.nodes_of(box).front() <= node;
         ++box)
      reached[box] = true;
  }
  // Links are in the order run, so one sweep is enough.
  if (direction == Direction::downstream) {
    for (const Link& link : graph.links) reached[link.to] = reached[link.to] || reached[link.from];
  } else {
    for (auto link = graph.links.rbegin(); link != graph.links.rend(); ++link) {
      reached[link->from] = reached[link->from] || reached[link->to];
    }
  }
  std::vector<trace::NodeId> found;
  for (BoxId box = 0; box < graph.boxes.size(); ++box) {
    if (reached[box]) found.insert(found.end(), graph.nodes_of(box).begin(), graph.nodes_of(box).end());
  }
  found.erase(std::unique(found.begin(), found.end()), found.end());
  return found;
}

}  // namespace whygrad::graph
