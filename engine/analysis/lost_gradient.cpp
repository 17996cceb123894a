#include "engine/analysis/lost_gradient.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/core.h>

#include "engine/analysis/analyze.hpp"
#include "engine/analysis/study/shortfall.hpp"
#include "engine/trace/text.hpp"

namespace whygrad::analysis {
namespace {

std::string gradient_text(const Source& source) {
  if (!source.gradient) return "None";
  constexpr std::size_t most_elements = 6;
  if (source.elements.empty() || source.elements.size() > most_elements) {
    if (source.gradient->all_zero()) return "zeros";
    return source.gradient->non_finite() ? "non-finite" : "of norm " + number_text(source.gradient->norm);
  }
  // Each axis opens a bracket where its index is 0, and closes it before the next.
  std::string text;
  for (std::size_t at = 0; at < source.elements.size(); ++at) {
    std::size_t opening = 0;
    std::size_t block = 1;
    for (auto extent = source.gradient_shape.rbegin(); extent != source.gradient_shape.rend(); ++extent) {
      block *= static_cast<std::size_t>(std::max<std::int64_t>(*extent, 1));
      if (at % block == 0) ++opening;
    }
    if (at > 0) text += std::string(opening, ']') + ", ";
    text += std::string(opening, '[') + number_text(source.elements[at]);
  }
  return text + std::string(source.gradient_shape.size(), ']');
}

bool same_source(const Trace& trace, ValueId a, ValueId b) {
  return a == b || (is_variable(trace, a) && trace.values[a].variable == trace.values[b].variable);
}

// Of the non-differentiable ops, the one whose true gradient the engine knows.
bool is_declared_identity(const Trace& trace, NodeId node) {
  return node != NodeId::none && trace.text(trace.nodes[node].op) == "NoGradient";
}

bool can_be_measured(const Trace& trace, const Finding& finding) {
  constexpr std::string_view curable[] = {"variable-replaced", "not-watched",    "outside-tape",
                                          "left-framework",    "stateful-break", "stop-gradient",
                                          "tape-reused"};
  return finding.severity != Severity::note && finding.lost.empty() && finding.query != QueryId::none &&
         (contains(curable, finding.rule) || is_declared_identity(trace, finding.node));
}

// The cuts along a finding's path, and their repeats in other iterations.
void add_cuts_to_bridge(const TraceIndex& index, const Routes& routes, const Finding& finding,
                        std::set<NodeId>& bridged) {
  const Trace& trace = index.trace;
  const auto cuts = [&](NodeId id) {
    const Node& node = trace.nodes[id];
    return is_declared_identity(trace, id) ||
           std::any_of(node.inputs.begin(), node.inputs.end(), [](const Edge& edge) {
             return edge.flow == Flow::leaves_framework || edge.flow == Flow::state_write ||
                    edge.flow == Flow::stop_gradient;
           });
  };
  std::set<Location> places;
  for (std::size_t at = 1; at < finding.path.size(); ++at) {
    const NodeId id = trace.values[finding.path[at]].producer;
    if (cuts(id)) places.insert(trace.location(trace.nodes[id].frame));
  }
  for (const NodeId id : routes.nodes()) {
    if (cuts(id) && places.contains(trace.location(trace.nodes[id].frame))) bridged.insert(id);
  }
}

}  // namespace

std::string why_nothing_is_lost(const TraceIndex& index, const Hop& blamed, const Route& route) {
  Route hops = route;
  hops.insert(hops.begin(), blamed);
  for (const Hop& hop : hops) {
    const OpKind kind = index.kind(index.trace.nodes[hop.node]);
    const bool to_integer = index.trace.values[hop.to].domain != Domain::floating;
    if (hop.from == hop.to) return "no true gradient exists: a whole number cannot change by a little";
    if (index.trace.values[hop.to].domain == Domain::text) return "no true gradient exists for text";
    if ((to_integer && hop.cut) || kind == OpKind::round) {
      return "no true gradient exists for a result that moves in steps; use a smooth stand-in or an "
             "estimator";
    }
  }
  return {};
}

void add_measured_loss(const Trace& trace, Finding& finding) {
  if (!can_be_measured(trace, finding)) return;
  constexpr std::size_t most_shown = 3;
  const Query& query = trace.queries[finding.query];
  std::size_t shown = 0;
  for (std::size_t at = 0; at < finding.sources.size() && shown < most_shown; ++at) {
    const auto is_it = [&](const Source& source) {
      return same_source(trace, source.value, finding.source_values[at]);
    };
    const auto& all = trace.evidence.lost_gradients;
    const auto lost = std::find_if(all.begin(), all.end(), [&](const LostGradient& candidate) {
      return candidate.query == finding.query && is_it(candidate.source);
    });
    const auto got = std::find_if(query.sources.begin(), query.sources.end(), is_it);
    if (lost == all.end() || !lost->source.gradient || got == query.sources.end()) continue;
    if (shown++ > 0) finding.lost += "\n";
    if (finding.sources.size() > 1) finding.lost += fmt::format("`{}`: ", finding.sources[at]);
    finding.lost += fmt::format("{}; would be {}", query.error ? "an exception" : gradient_text(*got),
                                gradient_text(lost->source));
  }
}

std::vector<LostGradientProbe> lost_gradient_probes(const Trace& trace, const Diagnosis& diagnosis) {
  std::map<QueryId, std::vector<const Finding*>> by_query;
  for (const Finding& finding : diagnosis.findings) {
    if (can_be_measured(trace, finding) && !trace.queries[finding.query].targets.empty())
      by_query[finding.query].push_back(&finding);
  }
  if (by_query.empty()) return {};

  const TraceIndex index(trace);
  std::vector<LostGradientProbe> probes;
  for (const auto& [id, findings] : by_query) {
    const Query& query = trace.queries[id];
    const Routes routes(index, query);
    Probe probe{.targets = query.targets, .seeds = query.seeds};
    std::set<NodeId> bridged;
    for (const Finding* finding : findings) {
      add_cuts_to_bridge(index, routes, *finding, bridged);
      for (const ValueId source : finding->source_values) {
        if (routes.reaches(source)) add_once(probe.sources, source);
      }
    }
    probe.bridged.assign(bridged.begin(), bridged.end());
    if (!probe.sources.empty()) probes.push_back({id, std::move(probe)});
  }
  return probes;
}

}  // namespace whygrad::analysis
