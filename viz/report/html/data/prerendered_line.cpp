#include "viz/report/html/data/prerendered_line.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "viz/graph/charts.hpp"
#include "viz/report/html/data/packed_facts.hpp"
#include "viz/report/html/data/packed_scene.hpp"
#include "viz/report/html/parts.hpp"

namespace whygrad::report {
namespace {

using graph::Item;
using graph::ItemKind;
using trace::QueryId;

constexpr graph::ChartSize wide_depth_chart{860, 200};
constexpr graph::ChartSize narrow_depth_chart{380, 320};

bool has_facts(const Item& item) {
  return item.kind == ItemKind::box || item.kind == ItemKind::closed_group ||
         item.kind == ItemKind::open_group;
}

// Each drawing, and each step's facts, go through all the queries and along a finding's path.
std::size_t overhead_of(const analysis::Examination& examination) {
  std::size_t longest_path = 0;
  for (const analysis::Finding& finding : examination.diagnosis.findings)
    longest_path = std::max(longest_path, finding.path.size());
  return examination.trace->queries.size() / 2 + longest_path;
}

}  // namespace

PrerenderedLine::PrerenderedLine(const graph::Picture& picture, QueryId leading, Pool& pool, Budget& budget)
    : picture_(picture),
      trace_(*picture.examination().trace),
      leading_(leading),
      timeline_(picture.timeline({.query = leading})),
      pool_(pool),
      budget_(budget),
      overhead_(overhead_of(picture.examination())) {
  for (const analysis::Period& period : timeline_->periods) {
    if (period.queries.empty()) stops_.push_back({.steps = {period.first, period.last}});
    for (const QueryId pass : period.queries)
      stops_.push_back({.steps = {period.first, period.last}, .query = pass});
  }
  if (stops_.empty()) stops_.push_back({.steps = {0, 0}, .query = leading});
  rank_stops();
  find_or_add({});
}

void PrerenderedLine::rank_stops() {
  std::vector<bool> is_ranked(stops_.size());
  const auto rank = [&](std::size_t stop) {
    if (stop >= stops_.size() || is_ranked[stop]) return;
    is_ranked[stop] = true;
    ranked_.push_back(stop);
  };
  const auto rank_query = [&](QueryId query) {
    if (query != QueryId::none) rank(std::ranges::find(stops_, query, &Stop::query) - stops_.begin());
  };
  rank_query(leading_);
  for (const analysis::Finding& finding : picture_.examination().diagnosis.findings)
    rank_query(finding.query);
  for (const analysis::Onset& onset : timeline_->onsets) {
    const auto is_earlier = [&](const Stop& stop) { return stop.steps.last < onset.step; };
    rank(std::ranges::partition_point(stops_, is_earlier) - stops_.begin());
  }
  rank(stops_.size() - 1);
  for (std::size_t stride = std::bit_ceil(stops_.size()); stride > 0; stride /= 2) {
    for (std::size_t stop = 0; stop < stops_.size(); stop += stride) rank(stop);
  }
}

graph::View PrerenderedLine::view_at(const Stop& stop) const {
  // The script takes the colours away until they are asked for.
  const graph::View view{.query = stop.query == QueryId::none ? leading_ : stop.query,
                         .colouring = graph::Colouring::gradient_size};
  return view.query == stop.query ? view : picture_.at_step(view, stop.steps.first);
}

graph::StepFacts PrerenderedLine::facts_at(const Stop& stop) {
  budget_.charge(overhead_);
  return {picture_, view_at(stop)};
}

std::size_t PrerenderedLine::pass_of(QueryId query) const {
  if (timeline_->periods.empty() || !trace_.queries.contains(query)) return 0;
  const std::vector<QueryId>& passes = timeline_->period_at(trace_.queries[query].step).queries;
  const auto pass = std::ranges::find(passes, query);
  return pass == passes.end() ? 0 : pass - passes.begin();
}

std::size_t PrerenderedLine::find_or_add(GroupView view) {
  const auto [place, is_new] = view_numbers_.try_emplace({view.root, view.closed}, views_.size());
  if (is_new) views_.push_back(std::move(view));
  return place->second;
}

void PrerenderedLine::describe(Stop& stop, const graph::StepFacts& facts) {
  for (const auto& [selection, subject] : std::exchange(stop.undescribed, {})) {
    if (stop.facts.contains(selection)) continue;
    const graph::Facts described = facts.of(subject);
    std::optional<std::size_t> history;
    if (!described.history_sources.empty()) {
      history = history_numbers_.try_emplace(described.history_sources, histories_.size()).first->second;
      if (history == histories_.size()) histories_.push_back(described.history_sources);
    }
    stop.facts[selection] = pack_facts(pool_, trace_, described, history);
  }
}

void PrerenderedLine::draw(Stop& stop, std::size_t number) {
  if (number < stop.drawings.size() && stop.drawings[number]) return;
  GroupView& view = views_[number];
  graph::View choice = view_at(stop);
  choice.root = view.root;
  for (const graph::GroupKey& group : view.closed) choice.open[group] = false;
  graph::Scene scene = picture_.draw(choice);
  budget_.charge(overhead_);

  stop.drawings.resize(std::max(stop.drawings.size(), number + 1));
  stop.drawings[number] = pack_graph(pool_, trace_, scene);
  for (const Item& item : scene.items) {
    budget_.charge(item.nodes.size());  // drawing a group takes time for each op within it
    if (!has_facts(item)) continue;
    stop.undescribed["box:" + item.key] = graph::subject_of(item);
    paths_with_box_.insert(item.path);
    if (item.kind != ItemKind::closed_group || !view.closed.empty()) continue;
    const std::size_t inside =
        find_or_add({.root = item.group, .parent = number, .label = item.label, .path = item.path});
    // The way to a finding is drawn before the budget can run out.
    stop.waiting.insert(item.finding ? stop.waiting.begin() : stop.waiting.end(), inside);
  }
  if (view.scene) return;
  view.scene = std::move(scene);
  view.sample = stop.drawings[number];
  view.sample_step = stop.steps.first;
}

void PrerenderedLine::draw_top(std::size_t rank) {
  Stop& stop = stops_[ranked_[rank]];
  if (stop.sources) return;
  stop.sources = pack_sources(pool_, trace_, facts_at(stop).sources());
  draw(stop, 0);
}

void PrerenderedLine::describe_drawn(std::size_t rank) {
  Stop& stop = stops_[ranked_[rank]];
  if (!stop.undescribed.empty()) describe(stop, facts_at(stop));
}

void PrerenderedLine::draw_groups(std::size_t rank) {
  Stop& stop = stops_[ranked_[rank]];
  if (!stop.sources) return;
  if (!stop.depth_charts && leading_ != QueryId::none) {
    const auto chart = [&](graph::ChartSize size) {
      return pack_chart(pool_, trace_,
                        graph::depth_chart(trace_, *timeline_, stop.steps.first, stop.query, size));
    };
    stop.depth_charts =
        pool_.object({{"wide", chart(wide_depth_chart)}, {"narrow", chart(narrow_depth_chart)}});
  }
  const graph::StepFacts facts = facts_at(stop);
  while (!stop.waiting.empty() && budget_.has_room()) {
    const std::size_t next = stop.waiting.front();
    stop.waiting.pop_front();
    draw(stop, next);
    describe(stop, facts);
  }
  for (const analysis::ModelPart& part : timeline_->parts) {
    if (!budget_.has_room() || part.path.empty() || paths_with_box_.contains(part.path)) continue;
    stop.undescribed["path:" + part.path] = {.path = part.path};
    describe(stop, facts);
  }
}

// In the whole graph, groups close one after another. In a group shown alone, one is closed at a time.
void PrerenderedLine::add_closings(std::size_t number) {
  constexpr std::size_t most_closed = 2;
  const GroupView& view = views_[number];
  if (!view.scene || view.closed.size() >= (view.root.empty() ? most_closed : 1)) return;
  for (const Item& item : view.scene->items) {
    if (item.kind != ItemKind::open_group) continue;
    std::set<graph::GroupKey> closed = view.closed;
    std::erase_if(closed, [&](const graph::GroupKey& inner) { return inner.starts_with(item.group + "/"); });
    closed.insert(item.group);
    find_or_add({view.root, std::move(closed), view.parent, view.label, view.path});
  }
}

void PrerenderedLine::draw_closings(std::size_t rank) {
  Stop& stop = stops_[ranked_[rank]];
  if (!stop.sources) return;
  const graph::StepFacts facts = facts_at(stop);
  for (std::size_t number = 0; number < views_.size() && budget_.has_room(); ++number) {
    const std::size_t as_first_drawn = view_numbers_.at({views_[number].root, {}});
    if (as_first_drawn >= stop.drawings.size() || !stop.drawings[as_first_drawn]) continue;
    draw(stop, number);
    describe(stop, facts);
    if (rank == 0) add_closings(number);
  }
}

Ref PrerenderedLine::pack_stop(const Stop& stop) const {
  std::vector<Ref> selections;
  std::vector<Ref> facts;
  for (const auto& [selection, packed] : stop.facts) {
    selections.push_back(pool_.text(selection));
    facts.push_back(packed);
  }
  return pool_.object({{"first", stop.steps.first},
                       {"last", stop.steps.last},
                       {"sources", stop.sources},
                       {"depth", stop.depth_charts},
                       {"drawings", pool_.list(stop.drawings)},
                       {"hasAllGroups", stop.sources && stop.waiting.empty()},
                       {"described", pool_.list(selections)},
                       {"facts", pool_.list(facts)}});
}

Ref PrerenderedLine::pack_view(const GroupView& view) const {
  return pool_.object({{"group", pool_.text(view.root)},
                       {"closed", pool_.list(view.closed, [&](const auto& key) { return pool_.text(key); })},
                       {"parent", view.root.empty() ? std::nullopt : std::optional(view.parent)},
                       {"label", view.label},
                       {"path", view.path},
                       {"sample", view.sample},
                       {"sampleStep", view.sample_step}});
}

// A module without a box of its own, such as a list of layers, names the box that stands in for it.
Ref PrerenderedLine::pack_parts() const {
  const auto stand_in = [&](const std::string& path) -> std::string_view {
    if (path.empty() || paths_with_box_.contains(path)) return {};
    for (const GroupView& view : views_) {
      if (!view.scene || !view.closed.empty()) continue;
      if (const auto item = graph::find_path(*view.scene, path)) return view.scene->items[*item].key;
    }
    return {};
  };
  return pool_.list(timeline_->parts, [&](const analysis::ModelPart& part) {
    const auto history = history_numbers_.find(part.sources);
    return pool_.object(
        {{"path", pool_.text(part.path)},
         {"parent", part.parent},
         {"standIn", stand_in(part.path)},
         {"history", history == history_numbers_.end() ? std::nullopt : std::optional(history->second)}});
  });
}

Ref PrerenderedLine::pack(Ref charts) const {
  const std::string& title = views_.front().scene->title;
  const bool has_query = trace_.queries.contains(leading_);
  return pool_.object({{"title", title.substr(0, title.rfind(", step"))},
                       {"line", has_query ? line_key(trace_.location(trace_.queries[leading_].frame)) : ""},
                       {"step", stops_[ranked_.front()].steps.first},
                       {"pass", pass_of(leading_)},
                       {"stops", pool_.list(stops_, [&](const Stop& stop) { return pack_stop(stop); })},
                       {"views", pool_.list(views_, [&](const GroupView& view) { return pack_view(view); })},
                       {"parts", pack_parts()},
                       {"charts", charts}});
}

}  // namespace whygrad::report
