#include "app/gui/state/place.hpp"

#include <algorithm>
#include <set>

#include "engine/analysis/names.hpp"

namespace whygrad::gui {
namespace {

std::optional<std::size_t> same_finding(std::optional<std::size_t> finding, const graph::Picture& before,
                                        const graph::Picture& after) {
  if (!finding) return std::nullopt;
  const analysis::Finding& old = before.examination().diagnosis.findings[*finding];
  const auto& findings = after.examination().diagnosis.findings;
  auto same = std::find_if(findings.begin(), findings.end(), [&](const analysis::Finding& other) {
    return other.fingerprint == old.fingerprint;
  });
  // The user may be editing the very line.
  if (same == findings.end()) {
    same = std::find_if(findings.begin(), findings.end(), [&](const analysis::Finding& other) {
      return other.rule == old.rule && other.sources == old.sources;
    });
  }
  return same == findings.end() ? std::nullopt : std::optional<std::size_t>(same - findings.begin());
}

// A run only adds queries, so its own keep their ids. Probes come after them, in the order asked.
trace::QueryId same_query(trace::QueryId query, const trace::Trace& before, const trace::Trace& after) {
  if (!before.queries.contains(query)) return trace::QueryId::none;
  if (before.queries[query].kind != trace::QueryKind::probe)
    return after.queries.contains(query) ? query : trace::QueryId::none;
  trace::QueryId same = trace::QueryId::none;
  const trace::Query& asked = before.queries[query];
  for (const trace::QueryId id : after.queries.ids()) {
    const trace::Query& other = after.queries[id];
    const auto same_source = [](const trace::Source& a, const trace::Source& b) {
      return a.value == b.value;
    };
    if (other.kind == asked.kind && other.targets == asked.targets &&
        std::equal(other.sources.begin(), other.sources.end(), asked.sources.begin(), asked.sources.end(),
                   same_source))
      same = id;
  }
  return same;
}

graph::View within_run(const graph::Picture& picture, graph::View view) {
  if (view.step && *view.step >= picture.timeline(view)->steps()) view.step.reset();
  return view;
}

bool is_card(const graph::Item& item) { return item.kind == graph::ItemKind::box || !item.group.empty(); }

// A graph keeps room at every step for a finding's mark, so a finding of a later step reshapes the one that
// the user is reading. This is the graph as it was drawn, if that still tells all that `now` does.
std::optional<graph::Scene> as_drawn(const graph::Scene& drawn, const graph::Scene& now,
                                     const graph::Picture& before, const graph::Picture& after) {
  const bool is_reshaped =
      drawn.width != now.width || drawn.height != now.height || drawn.items.size() != now.items.size();
  if (!is_reshaped || drawn.query != now.query || drawn.step != now.step || drawn.remark != now.remark ||
      before.examination().trace->run.rank != after.examination().trace->run.rank)
    return std::nullopt;

  std::set<std::size_t> marked;
  std::map<std::string_view, const graph::Item*> cards;
  for (const graph::Item& item : now.items) {
    if (item.finding) marked.insert(*item.finding);
    if (is_card(item)) cards.emplace(item.key, &item);
  }
  graph::Scene kept = drawn;
  std::set<std::size_t> marked_before;
  for (graph::Item& item : kept.items) {
    const auto same = is_card(item) ? cards.find(item.key) : cards.end();
    if (same != cards.end() && same->second->tooltip != item.tooltip) return std::nullopt;
    if (!item.finding) continue;
    item.finding = same_finding(item.finding, before, after);
    if (!item.finding) return std::nullopt;
    marked_before.insert(*item.finding);
  }
  return marked == marked_before ? std::optional(std::move(kept)) : std::nullopt;
}

}  // namespace

Place drawn_place(const graph::Picture& picture, const graph::View& view, const Selection& selection) {
  auto scene = std::make_shared<const graph::Scene>(picture.draw(view));
  return {view, located(selection, picture.examination(), *scene), scene, picture.timeline(view)};
}

graph::View focusing_at_step(const graph::Picture& picture, const graph::View& view, std::size_t finding) {
  const graph::ShownStep shown = picture.shown(view);
  graph::View focused = picture.focusing(view, finding);
  if (!graph::on_one_line(*picture.examination().trace, shown.graph, picture.shown(focused).graph))
    return focused;
  focused.query = picture.at_step(view, shown.step).query;
  focused.step = shown.step;
  return focused;
}

Place first_place(const graph::Picture& picture, graph::Colouring colouring) {
  const Selection selection = first_selection(picture.examination());
  const graph::View view{.colouring = colouring};
  return drawn_place(picture, selection.finding ? picture.focusing(view, *selection.finding) : view,
                     selection);
}

Place place_after_edit(const Place& place, const graph::Picture& before, const graph::Picture& after) {
  const analysis::Examination& then = before.examination();
  const analysis::Examination& now = after.examination();
  graph::View view = place.view;
  view.finding.reset();
  if (!now.trace->queries.contains(view.query)) view.query = trace::QueryId::none;
  view = within_run(after, view);

  if (const auto finding = same_finding(place.selection.finding, before, after))
    return drawn_place(after, focusing_at_step(after, view, *finding), selection_of_finding(now, *finding));
  const Selection first = first_selection(now);
  const bool is_news =
      place.selection.finding || now.diagnosis.findings.size() > then.diagnosis.findings.size();
  if (is_news && first.finding) return drawn_place(after, after.focusing(view, *first.finding), first);

  Place kept = drawn_place(after, view, first);
  const trace::ValueId value = place.selection.value;
  if (const auto item = graph::find_key(*kept.scene, place.selection.key); item && !is_news) {
    kept.selection = selection_of_item(now, kept.scene->items[*item]);
  } else if (!is_news && then.trace->values.contains(value) && now.trace->values.contains(value) &&
             analysis::value_name(*then.trace, value) == analysis::value_name(*now.trace, value)) {
    kept.selection = located(selection_of_value(*now.trace, value), now, *kept.scene);
  }
  return kept;
}

Place place_in_longer(const Place& place, const graph::Picture& before, const graph::Picture& after,
                      bool at_latest_step) {
  const analysis::Examination& now = after.examination();
  graph::View view = place.scene->step ? before.at_step(place.view, *place.scene->step) : place.view;
  view.query = same_query(view.query, *before.examination().trace, *now.trace);
  view.finding = same_finding(view.finding, before, after);
  // Left to itself, the picture would open the groups around a new finding.
  for (const graph::Item& item : place.scene->items) {
    if (!item.group.empty()) view.open.try_emplace(item.group, item.kind == graph::ItemKind::open_group);
  }
  view = within_run(after, view);
  if (const std::int64_t steps = after.timeline(view)->steps(); at_latest_step && steps > 0)
    view = after.at_step(view, steps - 1);

  Selection selection = place.selection;
  selection.finding = same_finding(selection.finding, before, after);
  if (!now.trace->nodes.contains(selection.node)) selection.node = trace::NodeId::none;
  if (!now.trace->values.contains(selection.value)) selection.value = trace::ValueId::none;
  if (!now.trace->scopes.contains(selection.scope)) selection.scope = trace::ScopeId::none;
  if (!now.trace->frames().contains(selection.frame)) selection.frame = trace::FrameId::none;
  Place kept = drawn_place(after, view, {});
  if (std::optional<graph::Scene> same = as_drawn(*place.scene, *kept.scene, before, after))
    kept.scene = std::make_shared<const graph::Scene>(std::move(*same));
  kept.selection = located(followed(selection, now, *place.scene, *kept.scene), now, *kept.scene);
  return kept;
}

Place place_at_probe(const Place& place, const graph::Picture& after, trace::QueryId probe) {
  const trace::Trace& trace = *after.examination().trace;
  return drawn_place(after, {.query = probe, .open = place.view.open, .colouring = place.view.colouring},
                     selection_of_value(trace, trace.queries[probe].sources.front().value));
}

}  // namespace whygrad::gui
