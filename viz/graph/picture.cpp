#include "viz/graph/picture.hpp"

#include <algorithm>
#include <list>
#include <mutex>

#include "engine/analysis/names.hpp"
#include "viz/graph/draw/captions.hpp"
#include "viz/graph/draw/graph_scene.hpp"
#include "viz/graph/navigation.hpp"

namespace whygrad::graph {
namespace {

using trace::NodeId;
using trace::QueryId;

constexpr std::size_t foldings_kept = 8;

View with_path_open(View view, const Outline& outline, BoxId box) {
  if (box == no_box) return view;
  const std::vector<KeyedGroup> path = outline.path_to(outline.graph.seat_of(box));
  if (std::none_of(path.begin(), path.end(), [&](const KeyedGroup& group) { return group.key == view.root; }))
    view.root.clear();
  for (const KeyedGroup& group : path) view.open[group.key] = true;
  return view;
}

}  // namespace

struct Picture::State {
  struct Folding {
    Folding(const analysis::Examination& examination, QueryId query)
        : graph(examination, query), outline(graph) {}

    BoxGraph graph;
    Outline outline;
  };

  analysis::Examination examination;
  RowPlacer placer;
  std::mutex mutex;
  std::list<std::shared_ptr<const Folding>> foldings;  // the latest used first

  std::shared_ptr<const Folding> folding(QueryId query) {
    const std::lock_guard lock(mutex);
    const auto known = std::find_if(foldings.begin(), foldings.end(),
                                    [&](const auto& kept) { return kept->graph.query == query; });
    if (known != foldings.end()) {
      foldings.splice(foldings.begin(), foldings, known);
    } else {
      foldings.push_front(std::make_shared<Folding>(examination, query));
      if (foldings.size() > foldings_kept) foldings.pop_back();
    }
    return foldings.front();
  }
};

Picture::Picture(analysis::Examination examination) : state_(std::make_shared<State>()) {
  state_->examination = std::move(examination);
}

const analysis::Examination& Picture::examination() const { return state_->examination; }

QueryId Picture::named_query(const View& view) const {
  const auto& queries = examination().trace->queries;
  const std::vector<analysis::Finding>& findings = examination().diagnosis.findings;
  if (queries.contains(view.query)) return view.query;
  if (view.finding && *view.finding < findings.size() && queries.contains(findings[*view.finding].query)) {
    return findings[*view.finding].query;
  }
  const auto has_graph = [&](QueryId query) {
    return queries.contains(query) && !queries[query].targets.empty();
  };
  for (const analysis::Finding& finding : findings) {
    if (finding.severity != analysis::Severity::note && has_graph(finding.query)) return finding.query;
  }
  for (QueryId query : queries.ids()) {
    if (has_graph(query)) return query;
  }
  return queries.empty() ? QueryId::none : QueryId{0};
}

ShownStep Picture::shown(const View& view) const {
  return shown_step(*examination().trace, named_query(view), view.step);
}

QueryId Picture::shown_query(const View& view) const {
  const ShownStep step = shown(view);
  return step.query == QueryId::none ? step.graph : step.query;
}

Scene Picture::draw(const View& view) const {
  const ShownStep step = shown(view);
  Scene scene = draw_graph(state_->folding(step.graph)->outline, view, state_->placer);
  if (step.graph != QueryId::none) scene.step = step.step;
  scene.remark = step_remark(examination(), step);
  std::map<std::string, int> seen;
  for (Item& item : scene.items) {
    item.key =
        item.group.empty() ? item.parent + ":" + (item.kind == ItemKind::edge ? "" : item.label) : item.group;
    if (const int earlier = seen[item.key]++; earlier > 0) item.key += "#" + std::to_string(earlier);
    if (item.scope != trace::ScopeId::none)
      item.path = analysis::scope_path(*examination().trace, item.scope);
    if (item.kind == ItemKind::box && item.value != trace::ValueId::none &&
        examination().trace->values[item.value].variable != trace::VariableId::none)
      item.path = item.label;
  }
  return scene;
}

View Picture::at_step(View view, std::int64_t step) const {
  view.query = named_query(view);
  view.step = step;
  return view;
}

View Picture::revealing_path(View view, std::string_view path) const {
  const std::vector<Match> matches = search(view, path, 1);
  if (matches.empty()) return view;
  return matches[0].group.empty() ? revealing(view, matches[0].node) : revealing(view, matches[0].group);
}

std::vector<Crumb> Picture::trail(const View& view, const GroupKey& group) const {
  const auto folding = state_->folding(shown(view).graph);
  const Member last = folding->outline.find(group).member;
  std::vector<Crumb> crumbs;
  for (const KeyedGroup& around : folding->outline.path_to(last.first)) {
    if (around.member.group >= last.group)
      crumbs.push_back({around.key, group_caption(folding->outline, around.member).title});
  }
  return crumbs;
}

View Picture::revealing(View view, NodeId node) const {
  auto folding = state_->folding(shown(view).graph);
  if (folding->graph.box_of(node) == no_box) {
    // The query that uses a node is nearly always one of the next few after it.
    const auto& queries = examination().trace->queries;
    int tries = 4;
    for (QueryId query : queries.ids()) {
      if (queries[query].moment <= node || queries[query].targets.empty()) continue;
      folding = state_->folding(query);
      if (folding->graph.box_of(node) != no_box) {
        view.query = query;
        view.step.reset();
      }
      if (view.query == query || --tries == 0) break;
    }
  }
  return with_path_open(std::move(view), folding->outline, folding->graph.box_of(node));
}

View Picture::revealing(View view, const GroupKey& group) const {
  if (!group.starts_with(view.root + "/")) view.root.clear();
  for (std::size_t end = group.find('/', 1); end != GroupKey::npos; end = group.find('/', end + 1)) {
    view.open[group.substr(0, end)] = true;
  }
  return view;
}

View Picture::focusing(View view, std::size_t finding) const {
  const std::vector<analysis::Finding>& findings = examination().diagnosis.findings;
  if (finding >= findings.size()) return view;
  view.finding = finding;
  if (findings[finding].query != QueryId::none) {
    view.query = findings[finding].query;
    view.step.reset();
  }
  const auto folding = state_->folding(shown(view).graph);
  const auto seat = folding->graph.finding_boxes.find(finding);
  if (seat == folding->graph.finding_boxes.end()) return view;
  return with_path_open(std::move(view), folding->outline, seat->second);
}

std::vector<Match> Picture::search(const View& view, std::string_view text, std::size_t limit) const {
  return search_outline(state_->folding(shown(view).graph)->outline, text, limit);
}

std::vector<NodeId> Picture::nodes_on_line(const View& view, trace::Symbol file, int line) const {
  const auto folding = state_->folding(shown(view).graph);
  const trace::Trace& trace = folding->graph.trace;
  std::vector<NodeId> found;
  for (NodeId node : folding->graph.nodes) {
    const trace::Location place = trace.location(trace.nodes[node].frame);
    if (place.file == file && place.span.line == line) found.push_back(node);
  }
  return found;
}

std::vector<NodeId> Picture::upstream(const View& view, const std::vector<NodeId>& nodes) const {
  return reachable(state_->folding(shown(view).graph)->graph, nodes, Direction::upstream);
}

std::vector<NodeId> Picture::downstream(const View& view, const std::vector<NodeId>& nodes) const {
  return reachable(state_->folding(shown(view).graph)->graph, nodes, Direction::downstream);
}

}  // namespace whygrad::graph
