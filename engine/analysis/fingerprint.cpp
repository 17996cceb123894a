#include "engine/analysis/fingerprint.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/core.h>

#include "engine/analysis/code_text.hpp"
#include "engine/analysis/flow/walk.hpp"

namespace whygrad::analysis {
namespace {

// FNV-1a, since `std::hash` may change from one build to the next.
std::string stable_hash(std::string_view text) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const unsigned char byte : text) hash = (hash ^ byte) * 0x100000001b3;
  return fmt::format("{:016x}", hash);
}

// The weight that a value comes from: going back along first operands, the first one that is read by the
// nearest line that reads any. So it stays `w` when `x @ w` gains a bias, a cut or a second term.
struct Anchor {
  ValueId weight = ValueId::none;
  NodeId reader = NodeId::none;
};

// A tensor that a query names counts as a weight, if it comes from none.
std::vector<Anchor> anchors_of_values(const Trace& trace) {
  IdSet<ValueId> asked_for;
  for (const Query& query : trace.queries) {
    if (query.kind != QueryKind::named) continue;
    for (const Source& source : query.sources) asked_for.insert(source.value);
  }
  std::vector<Anchor> anchors(trace.values.size());
  for (const NodeId id : trace.nodes.ids()) {
    const Node& node = trace.nodes[id];
    Anchor read;
    Anchor inherited;
    for (const Edge& edge : node.inputs) {
      const Anchor& input = anchors[row(edge.from)];
      if (edge.flow == Flow::shape_only || input.weight == ValueId::none) continue;
      if (input.weight == edge.from && read.weight == ValueId::none) read = {edge.from, id};
      if (input.weight != edge.from && inherited.weight == ValueId::none) inherited = input;
    }
    const bool inherits =
        read.weight == ValueId::none ||
        (inherited.weight != ValueId::none &&
         same_line(trace.location(trace.nodes[inherited.reader].frame), trace.location(node.frame)));
    for (const ValueId output : node.outputs) {
      Anchor& anchor = anchors[row(output)];
      anchor = inherits ? inherited : read;
      if (is_variable(trace, output) || (anchor.weight == ValueId::none && asked_for.contains(output)))
        anchor = {output, id};
    }
  }
  return anchors;
}

// `dense#1` is the second layer of that kind within its parent, whatever number Keras gave it.
std::string layer_position(const Trace& trace, ScopeId id) {
  const Scope& layer = trace.scopes[id];
  if (trace.run.dialect != Dialect::tensorflow) return trace.text(layer.name);
  const std::string stem = without_counters(trace.text(layer.name));
  std::set<Symbol> earlier;
  for (std::size_t at = row(layer.parent); at < row(id); ++at) {
    const Scope& other = trace.scopes[static_cast<ScopeId>(at)];
    if (other.parent != layer.parent) continue;
    if (other.name == layer.name) break;
    if (without_counters(trace.text(other.name)) == stem) earlier.insert(other.name);
  }
  return fmt::format("{}#{}", stem, earlier.size());
}

class Identities {
 public:
  Identities(const Trace& trace, const std::vector<Finding>& findings)
      : trace_(trace), anchors_(anchors_of_values(trace)), variable_names_(trace.variables.size()) {
    for (const Value& value : trace.values) {
      if (value.variable == VariableId::none || variable_names_[row(value.variable)] != Symbol::empty)
        continue;
      const Symbol given = trace.variables[value.variable].name;
      variable_names_[row(value.variable)] = given != Symbol::empty ? given : value.name;
    }
    find_first_runs(findings);
    rank_query_lines();
  }

  std::string of(const Finding& finding) const {
    const std::string code = code_at(finding.frame, finding.location);
    const auto line = query_lines_.find(line_of(finding.query));
    const QueryLine query = line == query_lines_.end() ? QueryLine() : line->second;
    return fmt::format("{}\n{}\n{}\n{}\n{}", finding.rule, code, subject_of(finding, query),
                       layers_of(finding), query.rank);
  }

  // For findings that are alike in all else: the code that made the blamed op's input.
  std::string feeder_of(const Finding& finding) const {
    if (finding.node == NodeId::none || trace_.nodes[finding.node].inputs.empty()) return "";
    const Node& feeder = trace_.producer(trace_.nodes[finding.node].inputs.front().from);
    return canonical_code(trace_, trace_.location(feeder.frame));
  }

 private:
  struct QueryLine {
    std::string anchor;  // of its target
    int rank = 0;        // among the lines that read alike and have the same anchor
  };
  using Site = std::pair<Location, Symbol>;

  Site site_of(const Node& node) const { return {trace_.location(node.frame), node.op}; }

  Location line_of(QueryId query) const {
    return trace_.queries.contains(query) ? trace_.location(trace_.queries[query].frame) : Location();
  }

  // Which run of a line is blamed depends on the other faults, and which comes first does not.
  void find_first_runs(const std::vector<Finding>& findings) {
    for (const Finding& finding : findings) {
      if (finding.node != NodeId::none) first_runs_[site_of(trace_.nodes[finding.node])] = finding.node;
    }
    for (const NodeId id : trace_.nodes.ids()) {
      const auto known = first_runs_.find(site_of(trace_.nodes[id]));
      if (known != first_runs_.end()) known->second = std::min(known->second, id);
    }
  }

  void rank_query_lines() {
    std::map<std::string, int> alike;
    for (const Query& query : trace_.queries) {
      const Location place = trace_.location(query.frame);
      if (query.targets.empty() || !place.known() || query_lines_.contains(place)) continue;
      const std::string anchor = anchor_text(anchors_[row(query.targets.front())]);
      query_lines_[place] = {anchor, alike[code_at(query.frame, place) + anchor]++};
    }
  }

  std::string code_at(FrameId frame, const Location& location) const {
    const Symbol function = frame == FrameId::none ? Symbol::empty : trace_.frames()[frame].function;
    return trace_.text(function) + ":" + canonical_code(trace_, location);
  }

  // What the user calls a Keras layer stands in for its number.
  std::string anchor_text(const Anchor& anchor) const {
    if (anchor.weight == ValueId::none) return "";
    const Value& weight = trace_.values[anchor.weight];
    const std::string& name = trace_.text(
        weight.variable == VariableId::none ? weight.name : variable_names_[row(weight.variable)]);
    if (name.find('/') == std::string::npos || anchor.reader == weight.producer) return name;
    const std::string reader = canonical_code(trace_, trace_.location(trace_.nodes[anchor.reader].frame));
    return fmt::format("{} in {}", without_counters(name), callee_of(reader));
  }

  std::string subject_of(const Finding& finding, const QueryLine& query) const {
    const ValueId source = finding.source_values.empty() ? ValueId::none : finding.source_values.front();
    const bool at_declaration =
        source != ValueId::none && is_variable(trace_, source) &&
        trace_.location(trace_.variables[trace_.values[source].variable].frame) == finding.location;
    const bool blames_op = finding.node != NodeId::none && trace_.nodes[finding.node].role != Role::variable;
    if (blames_op) {
      const NodeId id = first_runs_.at(site_of(trace_.nodes[finding.node]));
      const Node& node = trace_.nodes[id];
      const Anchor anchor = node.outputs.empty() ? Anchor() : anchors_[row(node.outputs[0])];
      return fmt::format("{} = {} of {}", result_name(trace_, id), trace_.text(node.op), anchor_text(anchor));
    }
    if (source != ValueId::none && (at_declaration || !finding.location.known() || query.anchor.empty()))
      return anchor_text({source, trace_.values[source].producer});
    return query.anchor;
  }

  std::string layers_of(const Finding& finding) const {
    std::string path;
    if (finding.module.empty()) return path;
    for (ScopeId at = trace_.nodes[finding.node].scope; at != ScopeId::none; at = trace_.scopes[at].parent) {
      if (trace_.scopes[at].kind == ScopeKind::layer) path += layer_position(trace_, at) + " in ";
    }
    return path;
  }

  const Trace& trace_;
  std::vector<Anchor> anchors_;  // by value
  std::vector<Symbol> variable_names_;
  std::map<Site, NodeId> first_runs_;
  std::map<Location, QueryLine> query_lines_;
};

}  // namespace

std::string result_name(const Trace& trace, NodeId node) {
  constexpr std::size_t most_ops = 64;
  IdSet<ValueId> made;
  for (std::size_t at = row(node); at < std::min(trace.nodes.size(), row(node) + most_ops); ++at) {
    const Node& next = trace.nodes[static_cast<NodeId>(at)];
    const auto is_made = [&](const Edge& edge) { return made.contains(edge.from); };
    if (at > row(node) && std::ranges::none_of(next.inputs, is_made)) continue;
    for (const ValueId output : next.outputs) {
      if (trace.values[output].name != Symbol::empty) return trace.text(trace.values[output].name);
      made.insert(output);
    }
  }
  return "";
}

void give_fingerprints(const Trace& trace, std::vector<Finding>& findings) {
  if (findings.empty()) return;
  const Identities identities(trace, findings);
  std::map<std::string, std::vector<Finding*>> alike;
  for (Finding& finding : findings) alike[identities.of(finding)].push_back(&finding);
  for (const auto& [identity, group] : alike) {
    // None of a group gets the plain fingerprint, which would pass to the last one to be left.
    std::map<std::string, int> seen;
    for (Finding* finding : group) {
      const std::string feeder = identities.feeder_of(*finding);
      finding->fingerprint = stable_hash(
          group.size() == 1 ? identity : fmt::format("{}\n{}\n{}", identity, feeder, seen[feeder]++));
    }
  }
}

}  // namespace whygrad::analysis
