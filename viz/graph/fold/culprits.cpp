#include "viz/graph/fold/culprits.hpp"

#include <algorithm>

#include "engine/analysis/views/query_line.hpp"

namespace whygrad::graph {
namespace {

using trace::NodeId;
using trace::QueryId;

// An outermost layer is known by where it was made, since its first call may not have had its name yet.
bool in_same_layers(const trace::Trace& trace, trace::ScopeId first, trace::ScopeId second) {
  for (; first != trace::ScopeId::none && second != trace::ScopeId::none;
       first = trace.scopes[first].parent, second = trace.scopes[second].parent) {
    const trace::Scope& one = trace.scopes[first];
    const trace::Scope& other = trace.scopes[second];
    if (one.kind == trace::ScopeKind::iteration && other.kind == one.kind) continue;
    const bool unnamed = one.name == one.type || other.name == other.type;
    if (one.name != other.name && !(unnamed && one.type == other.type && one.declared == other.declared))
      return false;
  }
  return first == second;
}

// The runs of one op, in one layer and at one place in the program, among the nodes from `first` to below
// `end`.
std::vector<NodeId> runs_of(const trace::Trace& trace, NodeId op, std::size_t first, std::size_t end) {
  const trace::Node& known = trace.nodes[op];
  const trace::Location place = trace.location(known.frame);
  std::vector<NodeId> runs;
  for (std::size_t row = first; row < std::min(end, trace.nodes.size()); ++row) {
    const trace::Node& node = trace.nodes[static_cast<NodeId>(row)];
    if (node.op == known.op && trace.location(node.frame) == place &&
        in_same_layers(trace, node.scope, known.scope)) {
      runs.push_back(static_cast<NodeId>(row));
    }
  }
  return runs;
}

class CulpritFinder {
 public:
  CulpritFinder(const trace::Trace& trace, QueryId query, const std::vector<NodeId>& nodes)
      : trace_(trace), query_(query), nodes_(nodes), line_(analysis::queries_of_line(trace, query)) {}

  NodeId culprit(const analysis::Finding& finding) const {
    if (!trace_.nodes.contains(finding.node)) return NodeId::none;
    if (finding.query == query_ || (finding.query == QueryId::none && has(finding.node))) return finding.node;

    // Of an op that runs many times in a pass, as in a loop, the run that is as far from the end.
    const std::size_t own = trace::row(finding.node);
    const std::size_t later_runs = finding.query == QueryId::none
                                       ? 0
                                       : runs_of(trace_, finding.node, own + 1, end_of(finding.query)).size();
    const auto here = std::lower_bound(line_.begin(), line_.end(), query_);
    const std::size_t start = here == line_.begin() ? 0 : end_of(here[-1]);
    std::vector<NodeId> runs = runs_of(trace_, finding.node, start, end_of(query_));
    if (later_runs < runs.size()) {
      const NodeId run = runs[runs.size() - 1 - later_runs];
      if (has(run) || finding.query != QueryId::none) return run;
    }
    // It ran once for all steps, or in an earlier pass whose result is carried over.
    if (has(finding.node)) return finding.node;
    if (nodes_.empty() || later_runs > 0) return NodeId::none;
    runs = runs_of(trace_, finding.node, trace::row(nodes_.front()), start);
    return !runs.empty() && has(runs.back()) ? runs.back() : NodeId::none;
  }

 private:
  bool has(NodeId node) const { return std::binary_search(nodes_.begin(), nodes_.end(), node); }
  std::size_t end_of(QueryId query) const { return trace::row(trace_.queries[query].moment); }

  const trace::Trace& trace_;
  QueryId query_;
  const std::vector<NodeId>& nodes_;
  std::vector<QueryId> line_;
};

}  // namespace

Culprits find_culprits(const analysis::Examination& examination, QueryId query,
                       const std::vector<NodeId>& nodes) {
  const CulpritFinder finder(*examination.trace, query, nodes);
  const std::vector<analysis::Finding>& findings = examination.diagnosis.findings;
  Culprits culprits;
  for (std::size_t index = 0; index < findings.size(); ++index) {
    if (!analysis::is_of_line(*examination.trace, findings[index], query)) continue;
    culprits[index] =
        blames_a_source(*examination.trace, findings[index]) ? NodeId::none : finder.culprit(findings[index]);
  }
  return culprits;
}

bool blames_a_source(const trace::Trace& trace, const analysis::Finding& finding) {
  return std::any_of(finding.source_values.begin(), finding.source_values.end(), [&](trace::ValueId value) {
    return trace.values.contains(value) && trace.values[value].producer == finding.node;
  });
}

}  // namespace whygrad::graph
