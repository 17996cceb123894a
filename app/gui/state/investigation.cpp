#include "app/gui/state/investigation.hpp"

#include <algorithm>

#include "app/gui/state/counterpart.hpp"
#include "engine/analysis/analyze.hpp"

namespace whygrad::gui {
namespace {

std::optional<Problem> unexplained_failure(const analysis::Examination& examination) {
  const trace::Trace& trace = *examination.trace;
  if (!analysis::has_unexplained_crash(examination)) return std::nullopt;
  const trace::Failure& failure = *trace.run.failure;
  const trace::Location location = trace.location(failure.frame);
  return Problem{failure.type + ": " + failure.message, failure.help, trace.text(location.file),
                 location.span};
}

std::ptrdiff_t own_queries(const analysis::Examination& examination) {
  const auto& queries = examination.trace->queries;
  return std::count_if(queries.begin(), queries.end(),
                       [](const trace::Query& query) { return query.kind != trace::QueryKind::probe; });
}

bool covers(const trace::Span& span, int column) {
  return column >= span.column && (span.end_line > span.line || column <= span.end_column);
}

}  // namespace

Investigation::Investigation() {
  for (Worker* worker : {&model_worker_, &layout_worker_}) {
    connect(worker, &Worker::busy_changed, this, &Investigation::activity_changed);
    connect(worker, &Worker::failed, this,
            [this](const QString& message) { reject({message.toStdString()}); });
  }
}

void Investigation::open(session::Input input) {
  close();
  update(std::move(input));
}

void Investigation::update(session::Input input) {
  input_ = std::move(input);
  run();
}

void Investigation::close() {
  model_worker_.cancel();
  options_ = {.limits = options_.limits};
  accept({.view = {.colouring = view_.colouring}}, std::nullopt);
}

void Investigation::cancel() {
  const bool was_running = activity() == Activity::running;
  model_worker_.cancel();
  layout_worker_.cancel();
  if (was_running) reject({"the run was stopped before it ended"});
}

void Investigation::set_zero_filled(bool zero_filled) {
  options_.zero_filled = zero_filled;
  run();
}

void Investigation::set_input_shapes(std::vector<trace::Shape> shapes) {
  options_.input_shapes = std::move(shapes);
  run();
}

Activity Investigation::activity() const {
  if (model_worker_.busy()) return model_activity_;
  return layout_worker_.busy() ? Activity::drawing : Activity::none;
}

void Investigation::start(Activity activity, Worker::Job job) {
  model_activity_ = activity;
  model_worker_.start(std::move(job));
}

Investigation::Arrival Investigation::prepare(session::Session session, const Selection& selection,
                                              graph::View view) {
  const graph::Picture picture(session.examination());
  view.finding.reset();
  if (selection.finding) view = picture.focusing(view, *selection.finding);
  return {std::make_shared<const Result>(Result{std::move(session), picture}), selection, view,
          std::make_shared<const graph::Scene>(picture.draw(view))};
}

// Jobs run on another thread: they read only what they captured by value, and use `this` only in a delivery.
void Investigation::run() {
  start(Activity::running,
        [this, input = input_, options = options_, last = result_, selection = selection_,
         view = view_](trace::Progress& progress) mutable -> Worker::Delivery {
          options.progress = &progress;
          try {
            session::Session session(input, options);
            if (progress.cancelled) return [] {};
            const analysis::Examination& now = session.examination();
            const std::optional<Problem> problem = unexplained_failure(now);
            if (last && problem && own_queries(now) < own_queries(last->session.examination())) {
              return [this, problem] { reject(*problem); };
            }
            selection =
                last ? carried_over(selection, last->session.examination(), now) : first_selection(now);
            if (!now.trace->queries.contains(view.query)) view.query = trace::QueryId::none;
            return [this, problem, arrival = prepare(std::move(session), selection, view)] {
              accept(arrival, problem);
            };
          } catch (const trace::InputError& error) {
            return [this, problem = Problem{error.what(), error.help, {}, error.span}] { reject(problem); };
          }
        });
}

void Investigation::ask(Question question, std::function<void()> announce) {
  if (!result_ || activity() == Activity::running) return;
  start(Activity::asking,
        [this, question = std::move(question), announce = std::move(announce), last = result_,
         selection = selection_, view = view_](trace::Progress& progress) mutable -> Worker::Delivery {
          session::Session session = last->session;
          const trace::QueryId asked = question(session);
          if (progress.cancelled) return [] {};
          const analysis::Examination& now = session.examination();
          if (asked != trace::QueryId::none) {
            view.query = asked;
            view.root.clear();
            selection = selection_of_value(*now.trace, now.trace->queries[asked].sources.front().value);
          } else if (selection.finding) {
            selection = carried_over(selection, last->session.examination(), now);
          }
          return [this, announce, arrival = prepare(std::move(session), selection, view)] {
            const bool was_stale = stale_;
            accept(arrival, problem_);
            if (was_stale && problem_) reject(*problem_);
            announce();
          };
        });
}

void Investigation::probe(trace::ValueId target, trace::ValueId source) {
  ask([=](session::Session& session) { return session.probe(target, {source}); },
      [this] { Q_EMIT probed(query_); });
}

void Investigation::check_component(trace::ScopeId scope) {
  ask(
      [scope](session::Session& session) {
        session.check_components({scope});
        return trace::QueryId::none;
      },
      [this] { Q_EMIT components_checked(); });
}

void Investigation::check_all_components() {
  options_.components = true;
  ask(
      [](session::Session& session) {
        session.check_components(analysis::components(*session.examination().trace));
        return trace::QueryId::none;
      },
      [this] { Q_EMIT components_checked(); });
}

void Investigation::accept(const Arrival& arrival, std::optional<Problem> problem) {
  layout_worker_.cancel();
  const bool fresh = !result_ || !arrival.result;
  const graph::Colouring colouring = view_.colouring;
  result_ = arrival.result;
  view_ = arrival.view;
  scene_ = arrival.scene;
  query_ = scene_ ? scene_->query : trace::QueryId::none;
  selection_ = arrival.selection;
  inspection_.reset();
  problem_ = std::move(problem);
  stale_ = false;
  Q_EMIT result_changed(fresh);
  Q_EMIT problem_changed();
  Q_EMIT query_changed();
  Q_EMIT scene_changed();
  Q_EMIT selection_changed(fresh ? Chooser::opening : Chooser::rerun);
  if (colouring != view_.colouring) set_colouring(colouring);
  fetch_contents();
}

void Investigation::reject(Problem problem) {
  problem_ = std::move(problem);
  stale_ = has_result();
  Q_EMIT problem_changed();
}

void Investigation::select(const Selection& selection, Chooser chooser) {
  if (!result_) return;
  const bool other_value = selection.value != selection_.value;
  selection_ = selection;
  if (other_value) inspection_.reset();
  Q_EMIT selection_changed(chooser);
  if (other_value) fetch_contents();

  if (chooser == Chooser::graph || chooser == Chooser::rerun) return;
  if (const std::optional<std::size_t> finding = selection.finding) {
    redraw([finding](const graph::Picture& picture, graph::View view) {
      return picture.focusing(std::move(view), *finding);
    });
  } else if (!selection.group.empty()) {
    redraw([group = selection.group](const graph::Picture& picture, graph::View view) {
      return picture.revealing(std::move(view), group);
    });
  } else if (selection.node != trace::NodeId::none && chooser != Chooser::editor) {
    redraw([node = selection.node](const graph::Picture& picture, graph::View view) {
      return picture.revealing(std::move(view), node);
    });
  }
}

void Investigation::select_finding(std::size_t finding) {
  if (result_ && finding < diagnosis().findings.size()) select(selection_of_finding(examination(), finding));
}

void Investigation::select_value(trace::ValueId value) {
  if (result_) select(selection_of_value(trace(), value));
}

void Investigation::select_match(const graph::Match& match) {
  if (!result_) return;
  Selection selection = selection_of_node(trace(), match.node);
  selection.group = match.group;
  if (!match.group.empty()) selection.group_label = match.label;
  select(selection);
}

void Investigation::select_place(trace::Symbol file, int line, int column) {
  if (!result_ || stale_) return;
  const auto& findings = diagnosis().findings;
  std::optional<std::size_t> first_on_line;
  for (std::size_t index = 0; index < findings.size(); ++index) {
    const trace::Location& place = findings[index].location;
    if (place.file != file || place.span.line != line) continue;
    if (covers(place.span, column))
      return select(selection_of_finding(examination(), index), Chooser::editor);
    if (!first_on_line) first_on_line = index;
  }
  if (first_on_line) return select(selection_of_finding(examination(), *first_on_line), Chooser::editor);

  // Inner calls run first, so the first node under the caret is the narrowest and the last is the line's
  // result.
  const std::vector<trace::NodeId> nodes = picture().nodes_on_line(view_, file, line);
  if (nodes.empty()) return;
  const auto under_caret = std::find_if(nodes.begin(), nodes.end(), [&](trace::NodeId node) {
    const trace::Node& op = trace().nodes[node];
    return op.role != trace::Role::constant && covers(trace().location(op.frame).span, column);
  });
  select(selection_of_node(trace(), under_caret != nodes.end() ? *under_caret : nodes.back()),
         Chooser::editor);
}

void Investigation::show_query(trace::QueryId query) {
  if (!result_ || query == query_ || !trace().queries.contains(query)) return;
  view_.query = query;
  view_.finding.reset();
  set_query(query);
  redraw();
}

void Investigation::set_group_open(const graph::GroupKey& group, bool open) {
  view_.open[group] = open;
  redraw();
}

void Investigation::show_group_alone(const graph::GroupKey& group) {
  view_.root = group;
  redraw();
}

void Investigation::reset_groups() {
  view_.open.clear();
  view_.root.clear();
  redraw();
}

void Investigation::set_colouring(graph::Colouring colouring) {
  view_.colouring = colouring;
  redraw();
}

void Investigation::redraw(ViewChange change) {
  if (!result_) return;
  layout_worker_.start(
      [this, change = std::move(change), picture = picture(), before = view_](trace::Progress&) {
        const graph::View view = change ? change(picture, before) : before;
        return [this, view, scene = std::make_shared<const graph::Scene>(picture.draw(view))] {
          const Selection followed = counterpart(selection_, examination(), *scene_, *scene);
          view_ = view;
          scene_ = scene;
          set_query(scene->query);
          Q_EMIT scene_changed();
          if (followed != selection_) select(followed, Chooser::rerun);
        };
      });
}

void Investigation::set_query(trace::QueryId query) {
  if (query == query_) return;
  query_ = query;
  inspection_.reset();
  Q_EMIT query_changed();
  fetch_contents();
}

void Investigation::fetch_contents() {
  const bool needed_elsewhere = activity() == Activity::running || activity() == Activity::asking;
  if (!result_ || needed_elsewhere || !can_run_again()) return;
  if (selection_.value == trace::ValueId::none || query_ == trace::QueryId::none) return;
  start(Activity::inspecting,
        [this, result = result_, value = selection_.value, query = query_](trace::Progress&) {
          session::Session session = result->session;
          session.inspect(query, {value});
          std::optional<trace::Inspection> found;
          for (const trace::Inspection& inspection : session.examination().trace->evidence.inspections) {
            if (inspection.value == value && inspection.query == query) found = inspection;
          }
          return [this, found, value] {
            if (value != selection_.value) return;
            inspection_ = found;
            Q_EMIT inspection_changed();
          };
        });
}

}  // namespace whygrad::gui
