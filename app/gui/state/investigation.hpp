#pragma once

#include <QObject>
#include <map>
#include <memory>
#include <optional>

#include "app/gui/state/place.hpp"
#include "app/gui/state/worker.hpp"
#include "app/session/session.hpp"

namespace whygrad::gui {

// Why the newest text has no diagnosis, or only part of one.
struct Problem {
  std::string message;
  std::string help;
  std::string file;  // empty for the input itself
  trace::Span span;
  std::shared_ptr<const trace::NotebookCell> cell;  // the one that `span` lies in, if any
  std::string suggestion;                           // the whole text as it was probably meant
};

// Who chose a selection. The pane that did must not move under the user's hand. With `rerun` nobody did: it
// is the same thing at another step or in another result.
enum class Chooser : std::uint8_t { opening, rerun, graph, editor, other };

// What a new scene asks of the camera. When several changes are drawn at once, the greatest counts.
enum class Move : std::uint8_t {
  stay,
  adjust,  // the graph changed its shape: frame it again, unless the user has placed the camera
  to_selection,
  frame,  // it is another graph
};

enum class Activity : std::uint8_t { none, running, asking, inspecting, drawing };

// All that the window knows about the open input: its diagnosis, the view of it and the selection. Panes
// show this and ask it for changes, and never talk to each other. Slow work is done by its two workers.
class Investigation final : public QObject {
  Q_OBJECT

 public:
  Investigation();

  // `open` forgets the last input; `folder` is where the new one lies. `update` keeps the view, and the last
  // good graph if the text is broken.
  void open(session::Input input, std::string folder = {});
  void update(session::Input input);
  void close();
  void cancel();
  void set_limits(const trace::Limits& limits) { options_.limits = limits; }  // from the next run on
  void set_zero_filled(bool zero_filled);
  void set_input_shapes(std::vector<trace::Shape> shapes);

  // Shows what was examined elsewhere. The first after `close` opens it. A later one is the same run, further
  // on, and leaves the user's place alone; probes and component checks are asked of it again.
  void show_newer(session::Session session, bool running);
  // Lengthens the timeline alone, at a cost that does not grow with the run.
  void extend_timeline(const trace::HistorySpan& span);
  // What the graph's pane says until there is a query to draw.
  void set_waiting(const QString& sentence);
  // Whether each newer examination is shown at its latest step. Choosing a step ends it.
  void set_following(bool following);

  void probe(trace::ValueId target, trace::ValueId source);
  void check_component(trace::ScopeId scope);
  void check_all_components();

  // Unless it was chosen in the graph, these open the groups around it.
  void select(const Selection& selection, Chooser chooser = Chooser::other);
  void select_subject(const graph::Subject& subject);
  void select_finding(std::size_t finding);
  void select_value(trace::ValueId value);
  void select_path(const std::string& path);
  void select_match(const graph::Match& match);
  // A column of 0 stands for the whole line.
  void select_place(trace::Symbol file, int line, int column);

  // One kept query, at its own step.
  void show_query(trace::QueryId query);
  // The line that made `query`, at the step shown now if it ran then.
  void show_line(trace::QueryId query);
  // The nearest step of the run, on the same line.
  void show_step(std::int64_t step);
  void set_group_open(const graph::GroupKey& group, bool open);
  void set_open_groups(const std::map<graph::GroupKey, bool>& open);
  void show_group_alone(const graph::GroupKey& group);
  void reset_groups();
  void set_colouring(graph::Colouring colouring);

  // The five after this one need a result.
  bool has_result() const { return result_ != nullptr; }
  const analysis::Examination& examination() const { return result_->session.examination(); }
  const trace::Trace& trace() const { return *examination().trace; }
  const analysis::Diagnosis& diagnosis() const { return examination().diagnosis; }
  const graph::Picture& picture() const { return result_->picture; }
  bool can_run_again() const { return result_->session.can_run_again(); }

  // What the result was made from: another object for each run, and null if it was examined elsewhere.
  const std::shared_ptr<const session::Input>& examined_input() const { return examined_input_; }

  // The view, the scene and the query always belong together: a change shows in them once it is drawn.
  const graph::View& view() const { return place_.view; }
  const std::shared_ptr<const graph::Scene>& scene() const { return place_.scene; }
  // Whose graph is drawn. At a step that was only watched, that is a query of another step.
  trace::QueryId query() const { return place_.scene ? place_.scene->query : trace::QueryId::none; }
  // The step that is shown, or about to be.
  std::int64_t step() const;
  // Of the line shown. It is empty without a query, and may be longer than the examination.
  const analysis::Timeline& timeline() const;
  // Whether that line has other steps to go to, or soon will.
  bool has_steps() const;
  const Selection& selection() const { return place_.selection; }
  // The contents of the selected value, once they were fetched.
  const std::optional<trace::Inspection>& inspection() const { return inspection_; }
  const std::optional<Problem>& problem() const { return problem_; }
  // The result is that of an earlier text.
  bool stale() const { return stale_; }
  // The result is that of a job which had not ended.
  bool running() const { return running_; }
  bool following() const { return following_; }
  const QString& waiting() const { return waiting_; }
  const session::Options& options() const { return options_; }
  Activity activity() const;
  std::int64_t ops_run() const { return model_worker_.ops_run(); }

 Q_SIGNALS:
  // `fresh`: the first result for this input, or none at all.
  void result_changed(bool fresh);
  // Also when the sentence to wait with changes.
  void problem_changed();
  // Another line, pass or step is shown, or the same of another result.
  void query_changed();
  void scene_changed(whygrad::gui::Move move);
  void timeline_changed();
  // The step asked for, or whether the latest is followed.
  void step_changed();
  void selection_changed(whygrad::gui::Chooser chooser);
  void inspection_changed();
  void activity_changed();
  void probed(whygrad::trace::QueryId query);
  void components_checked();

 private:
  struct Result {
    session::Session session;
    graph::Picture picture;
  };
  // An examination that waits to be drawn. It is shown together with its scene, so that no id on the screen
  // belongs to another trace.
  struct Arrival {
    enum class Kind : std::uint8_t { run, answer, progress };

    Kind kind = Kind::run;
    session::Session session;
    std::shared_ptr<const session::Input> input;  // a run's
    std::optional<Problem> problem;
    trace::QueryId probe = trace::QueryId::none;  // an answer's, which is then shown
    bool running = false;
  };
  using ViewChange = std::function<graph::View(const graph::Picture&, graph::View)>;
  // Returns the probe to show, or none to stay on the present query.
  using Question = std::function<trace::QueryId(session::Session&)>;

  // investigation.cpp: how results come about.
  void start(Activity activity, Worker::Job job);
  void run();
  void ask(Question question);
  void draw_next();
  void draw_arrival(const std::shared_ptr<const Arrival>& arrival);
  void accept(const Arrival& arrival, std::shared_ptr<const Result> result, const Place& place, bool fresh);
  std::string selected_fingerprint() const;
  void announce_result(bool fresh, Move move);
  void reject(Problem problem);
  void fetch_contents();

  // investigation_place.cpp: how the user moves about in one.
  void change_view(Move move, ViewChange change);
  void draw_changes();
  void show_changes(const Place& drawn);
  void forget_changes();
  void go_to_step(std::int64_t step);
  void leave_latest_step();
  void extend_timeline_again();

  session::Input input_;
  session::Options options_;
  std::shared_ptr<const Result> result_;
  std::shared_ptr<const session::Input> examined_input_;
  Place place_;
  std::optional<trace::Inspection> inspection_;
  std::optional<Problem> problem_;
  bool stale_ = false;

  // What waits to be drawn, in this order. Each starts from where the one before left the user, so none
  // undoes another.
  std::vector<ViewChange> changes_;
  std::shared_ptr<const Arrival> own_arrival_;
  std::shared_ptr<const Arrival> newer_arrival_;
  // What comes with `changes_`.
  Move move_ = Move::stay;
  std::optional<std::int64_t> wanted_step_;
  std::optional<Chooser> revealing_for_;

  bool running_ = false;
  bool following_ = false;
  QString waiting_;
  // The spans since the newest examination, by line and first step, and the timeline that has them.
  std::map<std::pair<trace::FrameId, std::int64_t>, trace::HistorySpan> later_spans_;
  std::optional<analysis::Timeline> longer_timeline_;

  Activity model_activity_ = Activity::none;
  Worker model_worker_;
  Worker layout_worker_;
};

}  // namespace whygrad::gui
