#include <algorithm>

#include "app/gui/state/investigation.hpp"

namespace whygrad::gui {
namespace {

bool covers(const trace::Span& span, int column) {
  return column >= span.column && (span.end_line > span.line || column <= span.end_column);
}

graph::View revealing(const graph::Picture& picture, graph::View view, const Selection& selection) {
  if (selection.finding) return picture.focusing(std::move(view), *selection.finding);
  if (!selection.group.empty()) return picture.revealing(std::move(view), selection.group);
  if (!selection.path.empty()) return picture.revealing_path(std::move(view), selection.path);
  return picture.revealing(std::move(view), selection.node);
}

}  // namespace

void Investigation::select(const Selection& selection, Chooser chooser) {
  if (!result_) return;
  const graph::Subject before = place_.selection.subject();
  place_.selection = located(selection, examination(), *scene());
  revealing_for_.reset();
  const bool other_subject = place_.selection.subject() != before;
  if (other_subject) inspection_.reset();
  Q_EMIT selection_changed(chooser);
  if (other_subject) fetch_contents();

  if (chooser == Chooser::editor && selection.finding) {
    revealing_for_ = chooser;
    change_view(Move::to_selection,
                [finding = *selection.finding](const graph::Picture& picture, const auto& view) {
                  return focusing_at_step(picture, view, finding);
                });
  } else if (chooser == Chooser::other && selection != Selection()) {
    revealing_for_ = chooser;
    if (selection.finding) leave_latest_step();
    change_view(Move::to_selection, [selection](const graph::Picture& picture, graph::View view) {
      return revealing(picture, std::move(view), selection);
    });
  }
}

void Investigation::select_subject(const graph::Subject& subject) {
  if (result_) select(selection_of_subject(examination(), subject));
}

void Investigation::select_finding(std::size_t finding) {
  if (result_ && finding < diagnosis().findings.size()) select(selection_of_finding(examination(), finding));
}

void Investigation::select_value(trace::ValueId value) {
  if (result_) select(selection_of_value(trace(), value));
}

void Investigation::select_path(const std::string& path) { select({.path = path}); }

void Investigation::select_match(const graph::Match& match) {
  select_subject({.finding = match.finding, .node = match.node, .group = match.group, .path = match.path});
}

void Investigation::select_place(trace::Symbol file, int line, int column) {
  if (!result_ || stale_) return;
  const auto is_here = [&](const trace::Location& place) {
    return place.file == file && place.span.line == line;
  };
  const auto& findings = diagnosis().findings;
  std::optional<std::size_t> first_on_line;
  for (std::size_t index = 0; index < findings.size(); ++index) {
    if (!is_here(findings[index].location)) continue;
    if (covers(findings[index].location.span, column))
      return select(selection_of_finding(examination(), index), Chooser::editor);
    if (!first_on_line) first_on_line = index;
  }
  if (first_on_line) return select(selection_of_finding(examination(), *first_on_line), Chooser::editor);

  const auto asks_here = [&](trace::QueryId id) {
    return trace().queries.contains(id) && trace().queries[id].kind != trace::QueryKind::probe &&
           is_here(trace().location(trace().queries[id].frame));
  };
  if (!asks_here(query())) {
    for (const trace::QueryId other : analysis::query_lines(trace())) {
      if (asks_here(other)) return show_line(other);
    }
  }

  // Inner calls run first, so the first node under the caret is the narrowest and the last is the line's
  // result.
  const std::vector<trace::NodeId> nodes = picture().nodes_on_line(view(), file, line);
  if (nodes.empty()) return;
  const auto under_caret = std::find_if(nodes.begin(), nodes.end(), [&](trace::NodeId node) {
    const trace::Node& op = trace().nodes[node];
    return op.role != trace::Role::constant && covers(trace().location(op.frame).span, column);
  });
  select(selection_of_node(trace(), under_caret != nodes.end() ? *under_caret : nodes.back()),
         Chooser::editor);
}

void Investigation::show_query(trace::QueryId query) {
  if (!result_ || !trace().queries.contains(query)) return;
  const bool same_line = graph::on_one_line(trace(), query, this->query());
  leave_latest_step();
  wanted_step_ = same_line ? std::optional(trace().queries[query].step) : std::nullopt;
  change_view(same_line ? Move::stay : Move::frame, [=](const graph::Picture&, graph::View view) {
    view.query = query;
    view.step.reset();
    if (!same_line) view.finding.reset();
    return view;
  });
  Q_EMIT step_changed();
}

void Investigation::show_line(trace::QueryId query) {
  if (!result_ || !trace().queries.contains(query)) return;
  if (graph::on_one_line(trace(), query, this->query())) return;
  wanted_step_.reset();
  change_view(Move::frame, [query](const graph::Picture& picture, graph::View view) {
    view.step = picture.shown(view).step;
    view.query = query;
    view.finding.reset();
    view.root.clear();
    const graph::ShownStep there = picture.shown(view);
    if (there.query == trace::QueryId::none && there.span == nullptr) view.step.reset();
    return view;
  });
}

void Investigation::show_step(std::int64_t step) {
  leave_latest_step();
  go_to_step(step);
}

void Investigation::go_to_step(std::int64_t step) {
  if (!result_ || place_.timeline->steps() == 0) return;
  step = std::clamp<std::int64_t>(step, 0, place_.timeline->steps() - 1);
  if (step != this->step() || !changes_.empty()) {
    wanted_step_ = step;
    change_view(Move::stay, [step](const graph::Picture& picture, graph::View view) {
      return picture.at_step(std::move(view), step);
    });
  }
  Q_EMIT step_changed();
}

void Investigation::set_following(bool following) {
  following_ = following && running_;
  if (following_) go_to_step(timeline().steps() - 1);
  Q_EMIT step_changed();
}

void Investigation::leave_latest_step() {
  if (following_) set_following(false);
}

std::int64_t Investigation::step() const {
  return wanted_step_.value_or(scene() ? scene()->step.value_or(0) : 0);
}

void Investigation::set_group_open(const graph::GroupKey& group, bool open) {
  change_view(Move::adjust, [=](const graph::Picture&, graph::View view) {
    view.open[group] = open;
    return view;
  });
}

void Investigation::set_open_groups(const std::map<graph::GroupKey, bool>& open) {
  change_view(Move::adjust, [open](const graph::Picture&, graph::View view) {
    view.open = open;
    return view;
  });
}

void Investigation::show_group_alone(const graph::GroupKey& group) {
  change_view(Move::frame, [=](const graph::Picture&, graph::View view) {
    view.root = group;
    return view;
  });
}

void Investigation::reset_groups() {
  change_view(Move::frame, [](const graph::Picture&, graph::View view) {
    view.open.clear();
    view.root.clear();
    return view;
  });
}

void Investigation::set_colouring(graph::Colouring colouring) {
  if (!result_) place_.view.colouring = colouring;
  change_view(Move::stay, [=](const graph::Picture&, graph::View view) {
    view.colouring = colouring;
    return view;
  });
}

void Investigation::change_view(Move move, ViewChange change) {
  if (!result_) return;
  changes_.push_back(std::move(change));
  move_ = std::max(move_, move);
  draw_changes();
}

// This supersedes whatever is being drawn, so it starts from the last view that was shown.
void Investigation::draw_changes() {
  layout_worker_.start([this, changes = changes_, picture = picture(), before = view()](trace::Progress&) {
    graph::View view = before;
    for (const ViewChange& change : changes) view = change(picture, std::move(view));
    return [this, drawn = drawn_place(picture, view, {})] {
      show_changes(drawn);
      draw_next();
    };
  });
}

void Investigation::show_changes(const Place& drawn) {
  const Place before = std::exchange(place_, drawn);
  // What was just chosen and had no box yet belongs to the new graph already.
  const bool chosen_for_it =
      revealing_for_ && before.selection.key.empty() && item_of(*scene(), before.selection);
  place_.selection = located(
      chosen_for_it ? before.selection : followed(before.selection, examination(), *before.scene, *scene()),
      examination(), *scene());
  const Chooser chooser = revealing_for_.value_or(Chooser::rerun);
  const Move move = move_;
  forget_changes();

  const bool other_query = query() != before.scene->query || scene()->step != before.scene->step ||
                           picture().shown_query(view()) != picture().shown_query(before.view);
  const bool other_subject = other_query || selection().subject() != before.selection.subject();
  if (other_subject) inspection_.reset();
  const bool other_timeline = place_.timeline != before.timeline;
  if (other_timeline) extend_timeline_again();
  if (other_query) Q_EMIT query_changed();
  if (other_timeline) Q_EMIT timeline_changed();
  Q_EMIT step_changed();
  Q_EMIT scene_changed(move);
  if (selection() != before.selection) Q_EMIT selection_changed(chooser);
  if (other_subject) fetch_contents();
}

void Investigation::forget_changes() {
  changes_.clear();
  move_ = Move::stay;
  wanted_step_.reset();
  revealing_for_.reset();
}

const analysis::Timeline& Investigation::timeline() const {
  static const analysis::Timeline none;
  if (longer_timeline_) return *longer_timeline_;
  return place_.timeline ? *place_.timeline : none;
}

bool Investigation::has_steps() const {
  if (query() == trace::QueryId::none || trace().queries[query()].kind == trace::QueryKind::probe)
    return false;
  return timeline().steps() > 1 || running_;
}

void Investigation::extend_timeline(const trace::HistorySpan& span) {
  later_spans_.insert_or_assign({span.frame, span.first}, span);
  // The span may name sources that only the examination on its way has.
  if (query() == trace::QueryId::none || newer_arrival_) return;
  if (!longer_timeline_) longer_timeline_ = *place_.timeline;
  analysis::extend(*longer_timeline_, trace(), span);
  Q_EMIT timeline_changed();
}

void Investigation::extend_timeline_again() {
  longer_timeline_.reset();
  if (later_spans_.empty() || query() == trace::QueryId::none || newer_arrival_) return;
  longer_timeline_ = *place_.timeline;
  for (const auto& entry : later_spans_) analysis::extend(*longer_timeline_, trace(), entry.second);
}

}  // namespace whygrad::gui
