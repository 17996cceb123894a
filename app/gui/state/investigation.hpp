#pragma once

#include <QObject>
#include <memory>
#include <optional>

#include "app/gui/state/selection.hpp"
#include "app/gui/state/worker.hpp"
#include "app/session/session.hpp"
#include "viz/graph/picture.hpp"

namespace whygrad::gui {

// Why the newest text has no diagnosis, or only part of one.
struct Problem {
  std::string message;
  std::string help;
  std::string file;  // empty for the input itself
  trace::Span span;
};

// Who chose a selection. The pane that did must not move under the user's hand.
enum class Chooser : std::uint8_t { opening, rerun, graph, editor, other };

enum class Activity : std::uint8_t { none, running, asking, inspecting, drawing };

// All that the window knows about the open input: its diagnosis, the view of it and the selection. Panes
// show this and ask it for changes, and never talk to each other. Slow work is done by its two workers.
class Investigation final : public QObject {
  Q_OBJECT

 public:
  Investigation();

  // `open` forgets the last input. `update` keeps the view, and the last good graph if the text is broken.
  void open(session::Input input);
  void update(session::Input input);
  void close();
  void cancel();
  void set_limits(const trace::Limits& limits) { options_.limits = limits; }  // from the next run on
  void set_zero_filled(bool zero_filled);
  void set_input_shapes(std::vector<trace::Shape> shapes);

  void probe(trace::ValueId target, trace::ValueId source);
  void check_component(trace::ScopeId scope);
  void check_all_components();

  void select(const Selection& selection, Chooser chooser = Chooser::other);
  void select_finding(std::size_t finding);
  void select_value(trace::ValueId value);
  void select_match(const graph::Match& match);
  // A column of 0 stands for the whole line.
  void select_place(trace::Symbol file, int line, int column);

  void show_query(trace::QueryId query);
  void set_group_open(const graph::GroupKey& group, bool open);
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

  const graph::View& view() const { return view_; }
  const std::shared_ptr<const graph::Scene>& scene() const { return scene_; }
  trace::QueryId query() const { return query_; }
  const Selection& selection() const { return selection_; }
  // The contents of the selected value, once they were fetched.
  const std::optional<trace::Inspection>& inspection() const { return inspection_; }
  const std::optional<Problem>& problem() const { return problem_; }
  // The result is that of an earlier text.
  bool stale() const { return stale_; }
  const session::Options& options() const { return options_; }
  Activity activity() const;
  std::int64_t ops_run() const { return model_worker_.ops_run(); }

 Q_SIGNALS:
  // `fresh`: the first result for this input, or none at all.
  void result_changed(bool fresh);
  void problem_changed();
  void query_changed();
  void scene_changed();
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
  // A result arrives with its scene, so that no id on the screen belongs to another trace.
  struct Arrival {
    std::shared_ptr<const Result> result;
    Selection selection;
    graph::View view;
    std::shared_ptr<const graph::Scene> scene;
  };
  using ViewChange = std::function<graph::View(const graph::Picture&, graph::View)>;
  // Returns the query to show, or none to stay on the present one.
  using Question = std::function<trace::QueryId(session::Session&)>;

  static Arrival prepare(session::Session session, const Selection& selection, graph::View view);
  void start(Activity activity, Worker::Job job);
  void run();
  void ask(Question question, std::function<void()> announce);
  void accept(const Arrival& arrival, std::optional<Problem> problem);
  void reject(Problem problem);
  void redraw(ViewChange change = nullptr);
  void set_query(trace::QueryId query);
  void fetch_contents();

  session::Input input_;
  session::Options options_;
  std::shared_ptr<const Result> result_;
  graph::View view_;
  std::shared_ptr<const graph::Scene> scene_;
  trace::QueryId query_ = trace::QueryId::none;
  Selection selection_;
  std::optional<trace::Inspection> inspection_;
  std::optional<Problem> problem_;
  bool stale_ = false;
  Activity model_activity_ = Activity::none;
  Worker model_worker_;
  Worker layout_worker_;
};

}  // namespace whygrad::gui
