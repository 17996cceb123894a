#include "app/gui/state/selection.hpp"

#include <algorithm>

#include "engine/analysis/views/timeline.hpp"
#include "viz/graph/steps.hpp"

namespace whygrad::gui {
namespace {

// A box or a group itself, whatever finding sits on it.
Selection selection_of_card(const trace::Trace& trace, const graph::Item& item) {
  Selection selection = item.value == trace::ValueId::none && item.group.empty()
                            ? selection_of_node(trace, item.node)
                            : selection_of_value(trace, item.value);
  selection.nodes = graph::subject_of(item).nodes;
  selection.frame = item.frame;
  selection.path = item.path;
  selection.key = item.key;
  if (item.group.empty()) return selection;
  selection.scope = item.scope;
  selection.group = item.group;
  selection.group_label = item.label;
  return selection;
}

bool holds_node(const graph::Item& item, trace::NodeId node) {
  return std::binary_search(item.nodes.begin(), item.nodes.end(), node);
}

}  // namespace

Selection selection_of_node(const trace::Trace& trace, trace::NodeId node) {
  if (!trace.nodes.contains(node)) return {};
  const auto outputs = trace.nodes[node].outputs;
  return {.node = node, .value = outputs.empty() ? trace::ValueId::none : outputs[0]};
}

Selection selection_of_value(const trace::Trace& trace, trace::ValueId value) {
  if (!trace.values.contains(value)) return {};
  return {.node = trace.values[value].producer, .value = value};
}

Selection selection_of_finding(const analysis::Examination& examination, std::size_t finding) {
  const analysis::Finding& found = examination.diagnosis.findings[finding];
  Selection selection = selection_of_node(*examination.trace, found.node);
  if (selection.node == trace::NodeId::none && !found.source_values.empty()) {
    selection = selection_of_value(*examination.trace, found.source_values.front());
  }
  selection.finding = finding;
  return selection;
}

Selection selection_of_item(const analysis::Examination& examination, const graph::Item& item) {
  const trace::Trace& trace = *examination.trace;
  if (!item.group.empty()) return selection_of_card(trace, item);
  if (item.kind != graph::ItemKind::box) {
    if (item.finding) return selection_of_finding(examination, *item.finding);
    return item.value != trace::ValueId::none ? selection_of_value(trace, item.value)
                                              : selection_of_node(trace, item.node);
  }
  Selection selection = selection_of_card(trace, item);
  selection.finding = item.finding;
  if (item.finding) {
    const Selection blamed = selection_of_finding(examination, *item.finding);
    if (holds_node(item, blamed.node)) {
      selection.node = blamed.node;
      selection.value = blamed.value;
    }
  }
  return selection;
}

Selection selection_of_subject(const analysis::Examination& examination, const graph::Subject& subject) {
  if (subject.finding) return selection_of_finding(examination, *subject.finding);
  Selection selection = subject.value != trace::ValueId::none
                            ? selection_of_value(*examination.trace, subject.value)
                            : selection_of_node(*examination.trace, subject.node);
  selection.nodes = subject.nodes;
  selection.group = subject.group;
  selection.path = subject.path;
  return selection;
}

Selection first_selection(const analysis::Examination& examination) {
  const auto& findings = examination.diagnosis.findings;
  if (!findings.empty() && findings.front().severity != analysis::Severity::note) {
    return selection_of_finding(examination, 0);
  }
  for (const trace::QueryId id : examination.trace->queries.ids()) {
    const trace::Query& query = examination.trace->queries[id];
    if (query.targets.empty()) continue;
    if (query.sources.empty()) return selection_of_value(*examination.trace, query.targets[0]);
    Selection source = selection_of_value(*examination.trace, query.sources[0].value);
    source.path = examination.diagnosis.queries[trace::row(id)].sources[0].name;
    return source;
  }
  return {};
}

std::optional<std::size_t> item_of(const graph::Scene& scene, const Selection& selection) {
  if (const auto item = graph::find_key(scene, selection.key)) return item;
  if (!selection.group.empty()) {
    if (const auto group = graph::find_group(scene, selection.group)) return group;
  }
  if (const auto item = graph::find_path(scene, selection.path)) return item;
  if (selection.node != trace::NodeId::none) {
    if (const auto box = graph::find_node(scene, selection.node)) return box;
  }
  if (const auto mark = selection.finding ? graph::find_finding(scene, *selection.finding) : std::nullopt)
    return scene.items[*mark].to;
  for (std::size_t index = 0; index < scene.items.size(); ++index) {
    const graph::Item& item = scene.items[index];
    if (item.kind == graph::ItemKind::closed_group && !item.path.empty() &&
        analysis::is_within(selection.path, item.path))
      return index;
  }
  return std::nullopt;
}

Selection located(Selection selection, const analysis::Examination& examination, const graph::Scene& scene) {
  const auto index = item_of(scene, selection);
  if (!index || !selection.key.empty()) return selection;
  const graph::Item& item = scene.items[*index];
  const bool is_named = selection.group.empty() ? !selection.path.empty() && item.path == selection.path
                                                : item.group == selection.group;
  if (is_named) {
    Selection card = selection_of_card(*examination.trace, item);
    card.finding = selection.finding;
    return card;
  }
  if (item.kind == graph::ItemKind::box && selection.group.empty() && selection.path.empty()) {
    selection.key = item.key;
    if (item.value == selection.value) {
      selection.frame = item.frame;
      selection.path = item.path;
    }
  }
  return selection;
}

Selection followed(const Selection& selection, const analysis::Examination& examination,
                   const graph::Scene& before, const graph::Scene& after) {
  if (before.query == after.query) return selection;
  const trace::Trace& trace = *examination.trace;
  const auto is_shown_line = [&](trace::QueryId query) {
    return trace.queries.contains(query) && graph::on_one_line(trace, query, after.query);
  };
  if (selection.finding) {
    const trace::QueryId home = examination.diagnosis.findings[*selection.finding].query;
    if (home == after.query) return selection_of_finding(examination, *selection.finding);
    if (home != trace::QueryId::none && !is_shown_line(home)) return {};
  }
  // What has no box just now lives on by its name or, having none, as the closed group around it.
  const bool has_name = selection.finding || !selection.path.empty() || !selection.group.empty();
  std::string key = selection.key;
  if (const auto shown = item_of(before, selection); shown && !has_name) key = before.items[*shown].key;
  Selection same;
  if (const auto item = graph::find_key(after, key)) {
    same = selection_of_card(trace, after.items[*item]);
  } else if (is_shown_line(before.query)) {
    same = {.group = selection.group, .group_label = selection.group_label, .path = selection.path};
  } else if (graph::find_path(after, selection.path)) {
    same.path = selection.path;
  }
  same.finding = selection.finding;
  return same;
}

trace::Location location_of(const analysis::Examination& examination, const Selection& selection) {
  const trace::Trace& trace = *examination.trace;
  if (selection.finding) return examination.diagnosis.findings[*selection.finding].location;
  if (selection.frame != trace::FrameId::none) return trace.location(selection.frame);
  if (selection.scope != trace::ScopeId::none) return trace.location(trace.scopes[selection.scope].frame);
  if (selection.node != trace::NodeId::none) return trace.location(trace.nodes[selection.node].frame);
  return {};
}

}  // namespace whygrad::gui
