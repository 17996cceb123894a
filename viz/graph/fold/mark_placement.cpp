#include "viz/graph/fold/mark_placement.hpp"

#include <algorithm>

#include "engine/analysis/views/query_line.hpp"

namespace whygrad::graph {
namespace {

using analysis::Finding;

// One call can both compare a value and pass its gradient on, and is then no cut.
bool is_bypassed(const BoxGraph& graph, const Link& cut) {
  const Box& consumer = graph.boxes[cut.to];
  if (consumer.first_node == consumer.last_node) return false;
  const std::span<const Link> inputs = graph.links_into(cut.to, cut.to);
  return std::any_of(inputs.begin(), inputs.end(), [&](const Link& link) {
    return link.value == cut.value && link.crossing.kind == analysis::Crossing::Kind::gradient;
  });
}

class MarkPlacer {
 public:
  MarkPlacer(BoxGraph& graph, const Culprits& culprits)
      : graph_(graph),
        trace_(graph.trace),
        findings_(graph.examination.diagnosis.findings),
        culprits_(culprits) {
    for (BoxId box = 0; box < graph.boxes.size() && !culprits.empty(); ++box) {
      const analysis::SourceVerdict* source = graph.boxes[box].source;
      const trace::VariableId variable = graph.variable_of(box);
      if (variable != trace::VariableId::none && (source != nullptr || !variables_.contains(variable)))
        variables_[variable] = box;
      if (source != nullptr) sources_.emplace(source->name, box);
    }
  }

  void place() {
    for (const auto& [index, culprit] : culprits_) place_finding(index, culprit);
    for (const Link& link : graph_.links) {
      if (link.crossing.kind != analysis::Crossing::Kind::cut || !link.crossing.cut) continue;
      const Mark mark = cut_mark(link);
      if (mark.is_grave() || !is_bypassed(graph_, link)) add(link.to, mark);
    }
  }

 private:
  Mark mark_of(std::size_t index, std::string rule) const {
    const bool answer = graph_.is_probe();
    return {.rule = std::move(rule),
            .severity = answer ? analysis::Severity::note : findings_[index].severity,
            .finding = index,
            .answer = answer};
  }

  void add(BoxId box, const Mark& mark) {
    const auto [first, end] = graph_.marks.equal_range(box);
    const auto same = [&](const auto& known) {
      return known.second.rule == mark.rule && known.second.finding == mark.finding && !known.second.primary;
    };
    if (std::none_of(first, end, same)) graph_.marks.emplace(box, mark);
  }

  // A variable has a new version in every step, and a tensor is new altogether. So is a variable that the
  // program makes anew for each pass.
  BoxId source_box(const Finding& finding, std::size_t position) const {
    const trace::ValueId value = finding.source_values[position];
    if (!trace_.values.contains(value)) return no_box;
    const trace::VariableId variable = trace_.values[value].variable;
    const BoxId own = graph_.box_of(value);
    if (own != no_box && (variable == trace::VariableId::none || graph_.variable_of(own) == variable))
      return own;
    if (const auto same = variables_.find(variable); same != variables_.end()) return same->second;
    const auto named = sources_.find(finding.sources[position]);
    return named == sources_.end() || finding.query == trace::QueryId::none ? no_box : named->second;
  }

  // The one that it blames, or else the first.
  BoxId source_box(const Finding& finding) const {
    BoxId first = no_box;
    for (std::size_t position = 0; position < finding.source_values.size(); ++position) {
      const BoxId box = source_box(finding, position);
      if (box == no_box) continue;
      if (trace_.values[finding.source_values[position]].producer == finding.node) return box;
      if (first == no_box) first = box;
    }
    return first;
  }

  // A finding with no op to blame sits at its first source, or failing that at the target.
  void place_finding(std::size_t index, trace::NodeId culprit) {
    const Finding& finding = findings_[index];
    const BoxId source = source_box(finding);
    // One line may serve several models, as a helper that trains a generator and a critic in turn.
    if (finding.query != graph_.query && !finding.sources.empty() && source == no_box) return;

    BoxId box = graph_.box_of(culprit);
    Mark mark = mark_of(index, finding.rule);
    mark.primary = true;
    if (box == no_box) {
      const bool blames_source = blames_a_source(trace_, finding);
      mark.stand_in =
          finding.query != trace::QueryId::none && finding.node != trace::NodeId::none && !blames_source;
      if (mark.stand_in && !has_watched_steps()) return;
      box = source;
      if (is_of_target(finding)) {
        const trace::Query& query = trace_.queries[graph_.query];
        if (box == no_box || (!blames_source && finding.location == trace_.location(query.frame)))
          box = graph_.box_of(query.targets[0]);
      }
    }
    if (box == no_box) return;
    graph_.finding_boxes[index] = box;
    graph_.marks.emplace(box, mark);
  }

  // A finding without a query, as of a loss that turns NaN in a watched step, may be of another line's
  // target.
  bool is_of_target(const Finding& finding) const {
    if (graph_.query == trace::QueryId::none || trace_.queries[graph_.query].targets.empty()) return false;
    if (finding.query != trace::QueryId::none) return true;
    return finding.sources.empty() &&
           (finding.location == trace_.location(trace_.queries[graph_.query].frame) ||
            analysis::query_lines(trace_).size() == 1);
  }

  bool has_watched_steps() const {
    return trace_.run.steps && trace::count_in(trace_.run.steps->full) < trace_.run.steps->count;
  }

  // A cut is as grave as the finding that names its place.
  Mark cut_mark(const Link& link) const {
    const std::string rule(analysis::rule_name(*link.crossing.cut));
    const trace::Location place = trace_.location(graph_.op_of(link.to).frame);
    for (const auto& [index, culprit] : culprits_) {
      const Finding& finding = findings_[index];
      bool named = finding.rule == rule && finding.location == place;
      for (const analysis::FurtherCut& cut : finding.also)
        named |= cut.rule == rule && cut.location == place && !is_bypassed(graph_, link);
      if (named && finding.query != trace::QueryId::none) return mark_of(index, rule);
    }
    return {.rule = rule};
  }

  BoxGraph& graph_;
  const trace::Trace& trace_;
  const std::vector<Finding>& findings_;
  const Culprits& culprits_;
  std::map<trace::VariableId, BoxId> variables_;
  std::map<std::string_view, BoxId> sources_;
};

}  // namespace

void place_marks(BoxGraph& graph, const Culprits& culprits) { MarkPlacer(graph, culprits).place(); }

}  // namespace whygrad::graph
