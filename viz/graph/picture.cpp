#include "viz/graph/picture.hpp"

#include <algorithm>
#include <list>
#include <mutex>

#include "engine/analysis/views/finding_steps.hpp"
#include "engine/analysis/views/timeline.hpp"
#include "viz/graph/draw/captions.hpp"
#include "viz/graph/draw/graph_scene.hpp"
#include "viz/graph/navigation.hpp"

namespace whygrad::graph {
namespace {

using trace::NodeId;
using trace::QueryId;

constexpr std::size_t foldings_kept = 8;

View with_open(View view, const std::vector<KeyedGroup>& groups) {
  const auto is_root = [&](const KeyedGroup& group) { return group.key == view.root; };
  if (std::none_of(groups.begin(), groups.end(), is_root)) view.root.clear();
  for (const KeyedGroup& group : groups) view.open[group.key] = true;
  return view;
}

View with_path_open(View view, const Outline& outline, BoxId box) {
  if (box == no_box) return view;
  if (outline.graph.boxes[box].leaf) view.sought = outline.path_of({box, box});
  return with_open(std::move(view), groups_around(outline, {box, box}));
}

}  // namespace

struct Picture::State {
  struct Folding {
    Folding(const analysis::Examination& examination, QueryId query, const analysis::Timeline& timeline)
        : graph(examination, query, timeline), outline(graph) {}

    BoxGraph graph;
    Outline outline;
  };

  analysis::Examination examination;
  RowPlacer placer;
  std::mutex mutex;
  std::list<std::shared_ptr<const Folding>> foldings;  // the latest used first
  std::mutex timeline_mutex;                           // apart, so that a chart does not wait for a folding
  std::vector<std::shared_ptr<const analysis::Timeline>> timelines;
  std::optional<RunExtent> run;

  const RunExtent& run_extent() {
    const std::lock_guard lock(mutex);
    return run ? *run : run.emplace(examination);
  }

  std::shared_ptr<const analysis::Timeline> timeline(QueryId query) {
    const std::lock_guard lock(timeline_mutex);
    for (const auto& known : timelines) {
      if (known->query == query || on_one_line(*examination.trace, known->query, query)) return known;
    }
    return timelines.emplace_back(
        std::make_shared<analysis::Timeline>(analysis::timeline_of(examination, query)));
  }

  std::shared_ptr<const Folding> folding(QueryId query) {
    const std::lock_guard lock(mutex);
    const auto known = std::find_if(foldings.begin(), foldings.end(),
                                    [&](const auto& kept) { return kept->graph.query == query; });
    if (known != foldings.end()) {
      foldings.splice(foldings.begin(), foldings, known);
    } else {
      foldings.push_front(std::make_shared<Folding>(examination, query, *timeline(query)));
      if (foldings.size() > foldings_kept) foldings.pop_back();
    }
    return foldings.front();
  }
};

Picture::Picture(analysis::Examination examination) : state_(std::make_shared<State>()) {
  state_->examination = std::move(examination);
}

const analysis::Examination& Picture::examination() const { return state_->examination; }

const analysis::Finding* Picture::leading_finding(const View& view) const {
  const std::vector<analysis::Finding>& findings = examination().diagnosis.findings;
  const auto has_place = [](const analysis::Finding& finding) {
    return finding.query != QueryId::none || finding.first_step;
  };
  if (view.finding && *view.finding < findings.size() && has_place(findings[*view.finding]))
    return &findings[*view.finding];
  for (const analysis::Finding& finding : findings) {
    if (finding.severity != analysis::Severity::note && has_place(finding)) return &finding;
  }
  return nullptr;
}

QueryId Picture::named_query(const View& view) const {
  const auto& queries = examination().trace->queries;
  if (queries.contains(view.query)) return view.query;
  const analysis::Finding* finding = leading_finding(view);
  if (finding != nullptr && queries.contains(finding->query)) return finding->query;
  for (QueryId query : queries.ids()) {
    if (!queries[query].targets.empty()) return query;
  }
  return queries.empty() ? QueryId::none : QueryId{0};
}

ShownStep Picture::shown(const View& view) const {
  std::optional<std::int64_t> step = view.step;
  if (!step && !examination().trace->queries.contains(view.query)) {
    const analysis::Finding* finding = leading_finding(view);
    if (finding != nullptr && finding->query == QueryId::none) step = finding->first_step;
  }
  return shown_step(*examination().trace, named_query(view), step);
}

QueryId Picture::shown_query(const View& view) const {
  const ShownStep step = shown(view);
  return step.query == QueryId::none ? step.graph : step.query;
}

std::shared_ptr<const analysis::Timeline> Picture::timeline(const View& view) const {
  return state_->timeline(named_query(view));
}

std::shared_ptr<const Outline> Picture::outline(const View& view) const {
  const auto folding = state_->folding(shown(view).graph);
  return {folding, &folding->outline};
}

Scene Picture::draw(const View& view) const {
  const ShownStep step = shown(view);
  const auto folding = state_->folding(step.graph);
  const StepNumbers numbers(folding->graph, step, *timeline(view));
  return draw_graph(folding->outline, view, numbers, state_->run_extent(), state_->placer);
}

View Picture::at_step(View view, std::int64_t step) const {
  view.query = named_query(view);
  view.step = step;
  return view;
}

View Picture::revealing_path(View view, std::string_view path) const {
  const auto folded = outline(view);
  const std::optional<Member> member = find_module(*folded, path);
  if (!member) return view;
  if (!member->is_group()) return with_path_open(std::move(view), *folded, member->first);
  return with_open(std::move(view), groups_around(*folded, *member));
}

std::vector<Crumb> Picture::trail(const View& view, const GroupKey& group) const {
  const auto folded = outline(view);
  const KeyedGroup last = folded->find(group);
  if (last.key.empty()) return {};
  std::vector<KeyedGroup> groups = groups_around(*folded, last.member);
  groups.push_back(last);
  std::vector<Crumb> crumbs;
  std::string outer;
  for (const KeyedGroup& around : groups) {
    Crumb crumb{around.key, group_caption(*folded, around.member).title, folded->path_of(around.member)};
    if (!outer.empty() && crumb.label != outer && analysis::is_within(crumb.label, outer))
      crumb.label.erase(0, outer.size() + 1);
    if (!crumb.path.empty()) outer = crumb.path;
    crumbs.push_back(std::move(crumb));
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

// A finding without a query shows on the lines that have its sources, from its first step on.
View Picture::where_marked(View view, std::size_t finding) const {
  const analysis::Finding& sought = examination().diagnosis.findings[finding];
  const ShownStep now = shown(view);
  if (now.graph == QueryId::none) return view;
  const bool holds = analysis::holds_at(examination(), sought, now.graph, now.step);
  view = at_step(std::move(view), holds ? now.step : sought.first_step.value_or(now.step));
  std::vector<QueryId> lines = analysis::query_lines(*examination().trace);
  lines.insert(lines.begin(), view.query);
  lines.resize(std::min(lines.size(), foldings_kept));
  for (QueryId line : lines) {
    View there = view;
    there.query = line;
    if (outline(there)->graph.finding_boxes.contains(finding)) return there;
  }
  return view;
}

View Picture::focusing(View view, std::size_t finding) const {
  const std::vector<analysis::Finding>& findings = examination().diagnosis.findings;
  if (finding >= findings.size()) return view;
  const analysis::Finding& sought = findings[finding];
  if (sought.query != QueryId::none) {
    view.query = sought.query;
    view.step.reset();
  } else {
    view = where_marked(std::move(view), finding);
  }
  view.finding = finding;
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
  const auto is_there = [&](trace::FrameId frame) {
    const trace::Location place = trace.location(frame);
    return place.file == file && place.span.line == line;
  };
  for (BoxId box = 0; box < folding->graph.boxes.size(); ++box) {
    const std::span<const NodeId> nodes = folding->graph.nodes_of(box);
    if (is_there(folding->graph.frame_of(box))) found.insert(found.end(), nodes.begin(), nodes.end());
  }
  found.erase(std::unique(found.begin(), found.end()), found.end());
  return found;
}

std::vector<NodeId> Picture::upstream(const View& view, const std::vector<NodeId>& nodes) const {
  return reachable(state_->folding(shown(view).graph)->graph, nodes, Direction::upstream);
}

std::vector<NodeId> Picture::downstream(const View& view, const std::vector<NodeId>& nodes) const {
  return reachable(state_->folding(shown(view).graph)->graph, nodes, Direction::downstream);
}

}  // namespace whygrad::graph
