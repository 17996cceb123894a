#include "viz/graph/fold/mark_placement.hpp"

#include <algorithm>

namespace whygrad::graph {
namespace {

using analysis::Finding;

void set_mark(BoxGraph& graph, BoxId box, const Mark& mark) {
  const auto [entry, added] = graph.marks.emplace(box, mark);
  if (!added && outweighs(mark, entry->second)) entry->second = mark;
}

// A finding with no op to blame sits at its first source, or failing that at the target.
BoxId finding_box(const BoxGraph& graph, const Finding& finding) {
  for (trace::ValueId value : finding.source_values) {
    const bool is_culprit =
        graph.trace.values.contains(value) && graph.trace.values[value].producer == finding.node;
    if (is_culprit && graph.box_of(value) != no_box) return graph.box_of(value);
  }
  if (const BoxId culprit = graph.box_of(finding.node); culprit != no_box) return culprit;
  if (graph.query == trace::QueryId::none) return no_box;
  const trace::Query& query = graph.trace.queries[graph.query];
  const BoxId target = query.targets.empty() ? no_box : graph.box_of(query.targets[0]);
  const bool own = finding.query == graph.query;
  if (own && target != no_box && finding.location == graph.trace.location(query.frame)) return target;
  for (trace::ValueId value : finding.source_values) {
    if (const BoxId source = graph.box_of(value); source != no_box) return source;
  }
  return own ? target : no_box;
}

// A cut is as grave as the finding that names its place, in this training step or another.
Mark cut_mark(const BoxGraph& graph, const Link& link) {
  Mark mark{.rule = std::string(analysis::rule_name(*link.crossing.cut))};
  const trace::Location place = graph.trace.location(graph.op_of(link.to).frame);
  const std::vector<Finding>& findings = graph.examination.diagnosis.findings;
  for (std::size_t index = 0; index < findings.size() && !mark.finding; ++index) {
    const Finding& finding = findings[index];
    if (finding.query == trace::QueryId::none ||
        graph.trace.queries[finding.query].frame != graph.trace.queries[graph.query].frame) {
      continue;
    }
    bool named = finding.rule == mark.rule && finding.location == place;
    for (const analysis::FurtherCut& cut : finding.also)
      named |= cut.rule == mark.rule && cut.location == place;
    if (!named) continue;
    mark.severity = finding.severity;
    mark.finding = index;
  }
  return mark;
}

// One call can both compare a value and pass its gradient on, and is then no cut.
bool is_bypassed(const BoxGraph& graph, const Link& cut) {
  const Box& consumer = graph.boxes[cut.to];
  if (consumer.first_node == consumer.last_node) return false;
  const std::span<const Link> inputs = graph.links_into(cut.to, cut.to);
  return std::any_of(inputs.begin(), inputs.end(), [&](const Link& link) {
    return link.value == cut.value && link.crossing.kind == analysis::Crossing::Kind::gradient;
  });
}

}  // namespace

void place_marks(BoxGraph& graph) {
  const std::vector<Finding>& findings = graph.examination.diagnosis.findings;
  for (std::size_t index = 0; index < findings.size(); ++index) {
    const Finding& finding = findings[index];
    if (finding.query != graph.query && finding.query != trace::QueryId::none) continue;
    const BoxId box = finding_box(graph, finding);
    if (box == no_box) continue;
    graph.finding_boxes[index] = box;
    set_mark(graph, box, {finding.rule, finding.severity, index, true});
  }
  for (const Link& link : graph.links) {
    if (link.crossing.kind != analysis::Crossing::Kind::cut || !link.crossing.cut) continue;
    const Mark mark = cut_mark(graph, link);
    if (mark.severity != analysis::Severity::note || !is_bypassed(graph, link))
      set_mark(graph, link.to, mark);
  }
}

}  // namespace whygrad::graph
