#include "viz/graph/navigation.hpp"

#include <algorithm>
#include <cctype>
#include <set>
#include <tuple>

#include "engine/analysis/names.hpp"
#include "engine/analysis/views/timeline.hpp"
#include "viz/graph/draw/captions.hpp"
#include "viz/graph/places.hpp"

namespace whygrad::graph {
namespace {

// `head.weight` is the `ending` of `model.head.weight`, and only `inside` `unused_head.weight`.
enum class Fit : std::uint8_t { exact, ending, prefix, part, inside, op, none };

bool is_separator(char letter) { return letter == '.' || letter == '/'; }

Fit fit_of(std::string_view name, std::string_view text) {
  const auto same = [](char a, char b) {
    return std::tolower(static_cast<unsigned char>(a)) == std::tolower(static_cast<unsigned char>(b)) ||
           (is_separator(a) && is_separator(b));
  };
  Fit best = Fit::none;
  for (auto found = std::search(name.begin(), name.end(), text.begin(), text.end(), same);
       found != name.end(); found = std::search(found + 1, name.end(), text.begin(), text.end(), same)) {
    const bool ends = found + text.size() == name.end();
    if (found == name.begin()) {
      best = std::min(best, ends ? Fit::exact : Fit::prefix);
    } else {
      best = std::min(best, !is_separator(found[-1]) ? Fit::inside : ends ? Fit::ending : Fit::part);
    }
  }
  return best;
}

Fit as_op(Fit fit) { return fit == Fit::none ? fit : Fit::op; }

Fit box_fit(const BoxGraph& graph, BoxId id, std::string_view text) {
  const trace::Trace& trace = graph.trace;
  const Box& box = graph.boxes[id];
  Fit fit = box.source == nullptr ? Fit::none : fit_of(box.source->name, text);
  if (box.leaf && graph.variable_of(id) != trace::VariableId::none)
    return std::min(fit, fit_of(box_title(graph, id), text));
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
  const Fit type = as_op(fit_of(trace.text(scope->type), text));
  if (scope->kind == trace::ScopeKind::function) return std::min(fit_of(trace.text(scope->name), text), type);
  const trace::ScopeId id = outline.group(member).scope;
  const ModulePaths& modules = outline.graph.modules;
  // With the model's own name in front, as the user would write it in code, only the whole counts.
  const bool in_full = fit_of(analysis::scope_path(trace, id), text) == Fit::exact;
  return std::min(
      {in_full ? Fit::exact : fit_of(modules.path(id), text), fit_of(modules.title(id), text), type});
}

Match match_for(const Outline& outline, const Member& member) {
  const BoxGraph& graph = outline.graph;
  const Caption caption =
      member.is_group() ? group_caption(outline, member) : box_caption(graph, member.first);
  Match match{.node = graph.node_of(member.last),
              .label = caption.title,
              .detail = caption.detail,
              .path = outline.path_of(member)};
  if (const std::vector<KeyedGroup> around = groups_around(outline, member); !around.empty())
    match.parent = around.back().key;
  if (!member.is_group()) return match;
  for (const KeyedGroup& around : outline.path_to(member.first)) {
    if (around.member.group == member.group) match.group = around.key;
  }
  return match;
}

// An outer group comes before what it holds.
bool comes_first(const Member& first, const Member& second) {
  const auto depth = [](const Member& member) {
    return member.is_group() ? -1 - std::int64_t{member.group} : 0;
  };
  return std::pair(first.first, depth(first)) < std::pair(second.first, depth(second));
}

// Groups, then boxes.
template <typename Visit>
void for_each_member(const Outline& outline, Visit visit) {
  for (const Group& group : outline.groups) {
    for (const Member& member : group.members) {
      if (member.is_group()) visit(member);
    }
  }
  for (BoxId box = 0; box < outline.graph.boxes.size(); ++box) visit(Member{box, box});
}

struct Hit {
  Fit fit = Fit::none;
  Member member;
  std::optional<std::size_t> finding;
};

}  // namespace

std::vector<Match> search_outline(const Outline& outline, std::string_view text, std::size_t limit) {
  if (text.empty()) return {};
  const BoxGraph& graph = outline.graph;
  std::vector<Hit> hits;
  for_each_member(outline, [&](const Member& member) {
    const Fit fit = member.is_group() ? group_fit(outline, member, text) : box_fit(graph, member.first, text);
    if (fit != Fit::none) hits.push_back({fit, member});
  });
  // Modules before their weights, and those before ops.
  const auto rank = [&](const Hit& hit) { return std::pair(hit.fit, !hit.member.is_group()); };
  std::sort(hits.begin(), hits.end(), [&](const Hit& a, const Hit& b) {
    return rank(a) != rank(b) ? rank(a) < rank(b) : comes_first(a.member, b.member);
  });
  const std::vector<analysis::Finding>& findings = graph.examination.diagnosis.findings;
  for (std::size_t index = 0; index < findings.size(); ++index) {
    // A letter or two are far more likely meant for a name.
    const Fit fit = fit_of(findings[index].rule, text);
    if (fit != Fit::none) hits.push_back({.fit = fit == Fit::exact ? fit : Fit::op, .finding = index});
  }
  std::stable_sort(hits.begin(), hits.end(), [](const Hit& a, const Hit& b) {
    return std::pair(a.fit, !a.finding) < std::pair(b.fit, !b.finding);
  });

  std::vector<Match> matches;
  std::set<std::string> modules;  // one that is called many times is listed once
  for (auto hit = hits.begin(); hit != hits.end() && matches.size() < limit; ++hit) {
    if (hit->finding) {
      const analysis::Finding& finding = findings[*hit->finding];
      matches.push_back({.node = finding.node,
                         .label = finding.rule,
                         .detail = with_place(std::string(analysis::to_string(finding.severity)), " at ",
                                              graph.trace, finding.location),
                         .finding = hit->finding});
    } else if (!outline.is_scope(hit->member, trace::ScopeKind::layer) ||
               modules.insert(analysis::scope_path(graph.trace, outline.group(hit->member).scope)).second) {
      matches.push_back(match_for(outline, hit->member));
    }
  }
  return matches;
}

std::optional<Member> find_module(const Outline& outline, std::string_view path) {
  std::optional<Member> best;
  std::tuple<bool, bool, bool> best_rank;
  for_each_member(outline, [&](const Member& member) {
    const std::string own = outline.path_of(member);
    if (own.empty() || path.empty() || !analysis::is_within(own, path)) return;
    const bool is_bystander = !member.is_group() && outline.graph.boxes[member.first].source == nullptr;
    const std::tuple rank(own != path, !member.is_group(), is_bystander);
    if (best && (rank != best_rank ? rank > best_rank : !comes_first(member, *best))) return;
    best = member;
    best_rank = rank;
  });
  return best;
}

std::vector<KeyedGroup> groups_around(const Outline& outline, const Member& member) {
  std::vector<KeyedGroup> around = outline.path_to(outline.graph.seat_of(member.first));
  // Groups are numbered from the inside out.
  if (member.is_group())
    std::erase_if(around, [&](const KeyedGroup& group) { return group.member.group <= member.group; });
  return around;
}

std::vector<trace::NodeId> reachable(const BoxGraph& graph, const std::vector<trace::NodeId>& nodes,
                                     Direction direction) {
  std::vector<bool> reached(graph.boxes.size());
  for (const BoxId box : graph.boxes_of(nodes)) reached[box] = true;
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
