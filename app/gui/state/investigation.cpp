#include "app/gui/state/investigation.hpp"

#include <algorithm>

#include "engine/analysis/analyze.hpp"
#include "viz/report/wording.hpp"

namespace whygrad::gui {
namespace {

std::optional<Problem> unexplained_failure(const analysis::Examination& examination) {
  const trace::Trace& trace = *examination.trace;
  const analysis::CoverageGap* limit = report::limit_gap(examination);
  if (!trace.run.failure || (limit == nullptr && !analysis::has_unexplained_crash(examination)))
    return std::nullopt;
  const trace::Failure& failure = *trace.run.failure;
  const trace::Location location = trace.location(failure.frame);
  const auto file = std::ranges::find(trace.files, location.file, &trace::SourceFile::path);
  return Problem{limit != nullptr ? limit->message : failure.type + ": " + failure.message,
                 limit != nullptr ? limit->help : report::failure_help(examination),
                 trace.text(location.file), location.span, file != trace.files.end() ? file->cell : nullptr};
}

std::ptrdiff_t own_queries(const analysis::Examination& examination) {
  const auto& queries = examination.trace->queries;
  return std::count_if(queries.begin(), queries.end(),
                       [](const trace::Query& query) { return query.kind != trace::QueryKind::probe; });
}

// A run only adds values and scopes, so the ids in an earlier question still hold.
void ask_again(session::Session& session, const analysis::Examination& earlier) {
  const auto now = [&]() -> const trace::Trace& { return *session.examination().trace; };
  for (const trace::Query& query : earlier.trace->queries) {
    if (query.kind != trace::QueryKind::probe || query.targets.empty()) continue;
    std::vector<trace::ValueId> sources;
    for (const trace::Source& source : query.sources) {
      if (now().values.contains(source.value)) sources.push_back(source.value);
    }
    if (!sources.empty() && now().values.contains(query.targets[0])) session.probe(query.targets[0], sources);
  }
  std::vector<trace::ScopeId> scopes;
  for (const analysis::ComponentVerdict& component : earlier.diagnosis.components) {
    if (now().scopes.contains(component.scope)) scopes.push_back(component.scope);
  }
  if (!scopes.empty()) session.check_components(scopes);
}

}  // namespace

Investigation::Investigation() {
  for (Worker* worker : {&model_worker_, &layout_worker_}) {
    connect(worker, &Worker::busy_changed, this, &Investigation::activity_changed);
    connect(worker, &Worker::failed, this, [this, worker](const QString& message) {
      if (worker == &layout_worker_) {  // drawing it again would fail again
        forget_changes();
        own_arrival_ = newer_arrival_ = nullptr;
      }
      reject({message.toStdString()});
      draw_next();
    });
  }
}

void Investigation::open(session::Input input, std::string folder) {
  close();
  options_.folder = std::move(folder);
  update(std::move(input));
}

void Investigation::update(session::Input input) {
  input_ = std::move(input);
  run();
}

void Investigation::close() {
  model_worker_.cancel();
  layout_worker_.cancel();
  forget_changes();
  own_arrival_ = newer_arrival_ = nullptr;
  options_ = {.limits = options_.limits};
  result_.reset();
  examined_input_.reset();
  place_ = {.view = {.colouring = view().colouring}};
  problem_.reset();
  stale_ = running_ = following_ = false;
  waiting_.clear();
  later_spans_.clear();
  announce_result(true, Move::frame);
}

void Investigation::cancel() {
  const bool was_running =
      activity() == Activity::running || (own_arrival_ && own_arrival_->kind == Arrival::Kind::run);
  model_worker_.cancel();
  layout_worker_.cancel();
  forget_changes();
  own_arrival_.reset();
  // The controls go back to what is drawn.
  Q_EMIT query_changed();
  Q_EMIT step_changed();
  if (was_running) reject({"the run was stopped before it ended"});
  draw_next();
}

void Investigation::set_zero_filled(bool zero_filled) {
  options_.zero_filled = zero_filled;
  run();
}

void Investigation::set_input_shapes(std::vector<trace::Shape> shapes) {
  options_.input_shapes = std::move(shapes);
  run();
}

void Investigation::show_newer(session::Session session, bool running) {
  const std::optional<Problem> problem = unexplained_failure(session.examination());
  newer_arrival_ = std::make_shared<const Arrival>(Arrival{.kind = Arrival::Kind::progress,
                                                           .session = std::move(session),
                                                           .problem = problem,
                                                           .running = running});
  later_spans_.clear();
  draw_next();
}

void Investigation::set_waiting(const QString& sentence) {
  if (std::exchange(waiting_, sentence) != sentence) Q_EMIT problem_changed();
}

Activity Investigation::activity() const {
  if (model_worker_.busy()) return model_activity_;
  return layout_worker_.busy() ? Activity::drawing : Activity::none;
}

void Investigation::start(Activity activity, Worker::Job job) {
  model_activity_ = activity;
  model_worker_.start(std::move(job));
}

// Jobs run on another thread: they read only what they captured by value, and use `this` only in a delivery.
void Investigation::run() {
  start(Activity::running,
        [this, input = std::make_shared<const session::Input>(input_), options = options_,
         last = result_](trace::Progress& progress) mutable -> Worker::Delivery {
          options.progress = &progress;
          try {
            session::Session session(*input, options);
            if (progress.cancelled) return [] {};
            const analysis::Examination& now = session.examination();
            const std::optional<Problem> problem = unexplained_failure(now);
            if (last && problem && own_queries(now) < own_queries(last->session.examination())) {
              return [this, problem] { reject(*problem); };
            }
            return [this, arrival = std::make_shared<const Arrival>(
                              Arrival{.session = std::move(session), .input = input, .problem = problem})] {
              own_arrival_ = arrival;
              draw_next();
            };
          } catch (const trace::InputError& error) {
            return [this, problem = Problem{
                              error.what(), error.help, {}, error.span, error.cell, error.suggestion}] {
              reject(problem);
            };
          }
        });
}

void Investigation::ask(Question question) {
  if (!result_ || activity() == Activity::running) return;
  if (own_arrival_ && own_arrival_->kind == Arrival::Kind::run) return;
  // The answer builds on this result, so nothing may replace it meanwhile. What was dropped is drawn later.
  if (changes_.empty()) layout_worker_.cancel();
  start(Activity::asking,
        [this, question = std::move(question),
         session = own_arrival_ ? own_arrival_->session
                                : result_->session](trace::Progress& progress) mutable -> Worker::Delivery {
          const trace::QueryId probe = question(session);
          if (progress.cancelled) return [] {};
          return [this, arrival = std::make_shared<const Arrival>(Arrival{
                            .kind = Arrival::Kind::answer, .session = std::move(session), .probe = probe})] {
            own_arrival_ = arrival;
            draw_next();
          };
        });
}

void Investigation::probe(trace::ValueId target, trace::ValueId source) {
  ask([=](session::Session& session) { return session.probe(target, {source}); });
}

void Investigation::check_component(trace::ScopeId scope) {
  ask([scope](session::Session& session) {
    session.check_components({scope});
    return trace::QueryId::none;
  });
}

void Investigation::check_all_components() {
  options_.components = true;
  ask([](session::Session& session) {
    session.check_components(analysis::components(*session.examination().trace));
    return trace::QueryId::none;
  });
}

void Investigation::draw_next() {
  if (layout_worker_.busy() || activity() == Activity::asking) return;
  if (own_arrival_ || newer_arrival_) draw_arrival(own_arrival_ ? own_arrival_ : newer_arrival_);
}

void Investigation::draw_arrival(const std::shared_ptr<const Arrival>& arrival) {
  using Kind = Arrival::Kind;
  const bool fresh = !result_ || (arrival->kind == Kind::progress && query() == trace::QueryId::none);
  const bool at_latest = following_ && arrival->kind == Kind::progress;
  layout_worker_.start([this, arrival, fresh, at_latest, last = result_, from = place_](trace::Progress&) {
    session::Session session = arrival->session;
    if (!fresh && arrival->kind == Kind::progress) ask_again(session, last->session.examination());
    const graph::Picture picture(session.examination());
    const Place place = fresh                        ? first_place(picture, from.view.colouring)
                        : arrival->kind == Kind::run ? place_after_edit(from, last->picture, picture)
                        : arrival->probe != trace::QueryId::none
                            ? place_at_probe(from, picture, arrival->probe)
                            : place_in_longer(from, last->picture, picture, at_latest);
    return [this, arrival, fresh, place, from,
            result = std::make_shared<const Result>(Result{std::move(session), picture})] {
      // If the user has moved on meanwhile, it is drawn again from there.
      if (selection() == from.selection && view() == from.view) {
        if (own_arrival_ == arrival) own_arrival_.reset();
        if (newer_arrival_ == arrival) newer_arrival_.reset();
        accept(*arrival, result, place, fresh);
      }
      draw_next();
    };
  });
}

void Investigation::accept(const Arrival& arrival, std::shared_ptr<const Result> result, const Place& place,
                           bool fresh) {
  using Kind = Arrival::Kind;
  const std::string selected_before = selected_fingerprint();
  result_ = std::move(result);
  place_ = place;
  if (arrival.kind != Kind::answer) {
    examined_input_ = arrival.input;
    problem_ = arrival.problem;
    stale_ = false;
    running_ = arrival.running;
    following_ = following_ && running_;
  }
  const bool is_probe = arrival.probe != trace::QueryId::none;
  Move move = fresh || is_probe ? Move::frame : Move::stay;
  if (!fresh && arrival.kind == Kind::run) {
    // The camera's place means little in another recording, or when a finding was selected for the user.
    const bool is_news = selection().finding && selected_fingerprint() != selected_before;
    move = is_news || trace().run.recorded ? Move::to_selection : Move::adjust;
  }
  announce_result(fresh, move);
  if (is_probe) {
    Q_EMIT probed(arrival.probe);
  } else if (arrival.kind == Kind::answer) {
    Q_EMIT components_checked();
  }
}

std::string Investigation::selected_fingerprint() const {
  return selection().finding ? diagnosis().findings[*selection().finding].fingerprint : "";
}

void Investigation::announce_result(bool fresh, Move move) {
  inspection_.reset();
  extend_timeline_again();
  Q_EMIT result_changed(fresh);
  Q_EMIT problem_changed();
  Q_EMIT query_changed();
  Q_EMIT timeline_changed();
  Q_EMIT step_changed();
  Q_EMIT scene_changed(move);
  Q_EMIT selection_changed(fresh ? Chooser::opening : Chooser::rerun);
  fetch_contents();
}

void Investigation::reject(Problem problem) {
  // An earlier text that is still being drawn would take the problem away.
  if (own_arrival_ && own_arrival_->kind == Arrival::Kind::run) {
    own_arrival_.reset();
    if (changes_.empty()) layout_worker_.cancel();
  }
  problem_ = std::move(problem);
  stale_ = has_result();
  Q_EMIT problem_changed();
}

void Investigation::fetch_contents() {
  const bool needed_elsewhere = activity() == Activity::running || activity() == Activity::asking;
  if (!result_ || needed_elsewhere || !can_run_again()) return;
  if (selection() == Selection() || query() == trace::QueryId::none) return;
  start(Activity::inspecting,
        [this, result = result_, view = view(), subject = selection().subject(),
         query = query()](trace::Progress&) -> Worker::Delivery {
          const trace::ValueId value = graph::facts_of(result->picture, view, subject).value;
          if (value == trace::ValueId::none) return [] {};
          session::Session session = result->session;
          session.inspect(query, {value});
          std::optional<trace::Inspection> found;
          for (const trace::Inspection& inspection : session.examination().trace->evidence.inspections) {
            if (inspection.value == value && inspection.query == query) found = inspection;
          }
          return [this, result, found, subject, query] {
            if (result != result_ || subject != selection().subject() || query != this->query()) return;
            inspection_ = found;
            Q_EMIT inspection_changed();
          };
        });
}

}  // namespace whygrad::gui
