#include "app/gui/graph/graph_pane.hpp"

#include <QBoxLayout>
#include <QLineEdit>
#include <QMenu>
#include <QPushButton>
#include <QSlider>
#include <QToolButton>
#include <set>

#include "app/gui/actions.hpp"
#include "app/gui/graph/canvas.hpp"
#include "app/gui/graph/graph_search.hpp"
#include "app/gui/graph/graph_view.hpp"
#include "app/gui/graph/highlight.hpp"
#include "app/gui/look/controls.hpp"
#include "app/gui/look/text.hpp"
#include "engine/analysis/names.hpp"
#include "viz/graph/charts.hpp"
#include "viz/graph/legend.hpp"
#include "viz/graph/places.hpp"

namespace whygrad::gui {
namespace {

// `loss by w, b · line 9`
QString query_title(const analysis::Examination& examination, trace::QueryId id) {
  constexpr std::size_t most_names = 2;
  const trace::Query& query = examination.trace->queries[id];
  const auto& sources = examination.diagnosis.queries[trace::row(id)].sources;
  QStringList names;
  for (const analysis::SourceVerdict& source : sources) names << to_qt(source.name);
  QString title =
      query.targets.empty() ? "gradient" : to_qt(analysis::value_name(*examination.trace, query.targets[0]));
  if (!sources.empty())
    title += " by " + (sources.size() > most_names ? counted(names.size(), "source") : names.join(", "));
  if (query.kind == trace::QueryKind::probe) return "Probe: " + title;
  const trace::Trace& trace = *examination.trace;
  return to_qt(graph::with_place(title.toStdString(), " · ", trace, trace.location(query.frame)));
}

}  // namespace

GraphPane::GraphPane(Investigation& investigation, const Actions& actions)
    : investigation_(investigation),
      actions_(actions),
      view_(new GraphView),
      sentence_(placeholder()),
      alone_(new Banner("strip")),
      queries_(new Choice("Gradient query")),
      search_(graph_search(investigation, view_)),
      legend_(new Canvas(true)),
      slider_(new QSlider(Qt::Horizontal)),
      step_text_(label({})) {
  stack(view_, {sentence_});
  stack(this, {make_top_bar(), alone_, view_, make_step_bar(), make_legend()});
  setFocusProxy(view_);
  connect(alone_->add_button("Show all"), &QPushButton::clicked, this, [this] {
    next_move_ = Move::frame;
    investigation_.show_group_alone({});
  });
  connect_view();
  connect_actions();
}

QWidget* GraphPane::make_top_bar() {
  auto* bar = new Bar;
  queries_->setObjectName("Query");
  search_->setMinimumWidth(90);
  search_->setMaximumWidth(190);
  bar->add(queries_);
  bar->add_space();
  bar->add(search_, 8);
  for (QAction* action : {actions_.upstream, actions_.downstream, actions_.color_by_size, actions_.zoom_out,
                          actions_.zoom_in, actions_.fit}) {
    bar->add(tool_button(action));
  }
  connect(queries_, &QComboBox::activated, this, [this] {
    next_move_ = Move::frame;
    investigation_.show_query(static_cast<trace::QueryId>(queries_->currentData().toUInt()));
  });
  return bar;
}

QWidget* GraphPane::make_step_bar() {
  auto* bar = new Bar("footer");
  slider_->setObjectName("Step");
  slider_->setAccessibleName("Training step");
  slider_->setPageStep(1);
  bar->add(step_text_);
  bar->add(slider_, 1);
  bar->layout()->setContentsMargins(12, 0, 16, 0);
  connect(slider_, &QSlider::valueChanged, this,
          [this](int stop) { investigation_.show_query(steps_[stop]); });
  return step_bar_ = bar;
}

QWidget* GraphPane::make_legend() {
  legend_frame_ = new QFrame;
  legend_frame_->setProperty("role", "footer");
  stack(legend_frame_, {legend_})->setContentsMargins(12, 6, 12, 6);
  return legend_frame_;
}

void GraphPane::connect_view() {
  connect(&investigation_, &Investigation::result_changed, this, &GraphPane::list_queries);
  connect(&investigation_, &Investigation::query_changed, this, &GraphPane::show_query);
  connect(&investigation_, &Investigation::scene_changed, this, &GraphPane::show_scene);
  connect(&investigation_, &Investigation::problem_changed, this, &GraphPane::show_state);
  connect(&investigation_, &Investigation::probed, view_, &GraphView::frame);
  connect(&investigation_, &Investigation::selection_changed, this, [this](Chooser chooser) {
    show_selection();
    if (chooser == Chooser::opening) view_->frame();
    if (chooser == Chooser::editor && view_->selected()) view_->bring_into_view(*view_->selected());
    next_move_ = chooser == Chooser::other ? Move::to_selection : Move::stay;
  });
  connect(view_, &GraphView::picked, this, [this](std::optional<std::size_t> item) {
    if (!investigation_.has_result()) return;
    const auto& items = view_->scene().items;
    investigation_.select(item ? selection_of_item(investigation_.examination(), items[*item]) : Selection(),
                          Chooser::graph);
    // A much-used source has several boxes, and the ring belongs on the one that was picked.
    if (item && items[*item].kind == graph::ItemKind::box) view_->set_selected(item);
  });
  connect(view_, &GraphView::group_toggled, &investigation_, &Investigation::set_group_open);
  connect(view_, &GraphView::menu_requested, this, &GraphPane::show_menu);
}

void GraphPane::connect_actions() {
  connect(actions_.zoom_in, &QAction::triggered, this, [this] { view_->zoom(GraphView::zoom_step); });
  connect(actions_.zoom_out, &QAction::triggered, this, [this] { view_->zoom(1 / GraphView::zoom_step); });
  connect(actions_.fit, &QAction::triggered, view_, &GraphView::fit);
  connect(actions_.upstream, &QAction::toggled, this, &GraphPane::show_selection);
  connect(actions_.downstream, &QAction::toggled, this, &GraphPane::show_selection);
  connect(actions_.legend, &QAction::toggled, this, &GraphPane::show_state);
  connect(actions_.color_by_size, &QAction::toggled, this, [this](bool on) {
    investigation_.set_colouring(on ? graph::Colouring::gradient_size : graph::Colouring::roles);
  });
  connect(actions_.search, &QAction::triggered, this, [this] {
    search_->setFocus();
    search_->selectAll();
  });
  connect(actions_.toggle_group, &QAction::triggered, this, [this] {
    if (view_->selected()) view_->toggle(*view_->selected());
  });
  connect(actions_.group_alone, &QAction::triggered, this, [this] {
    next_move_ = Move::frame;
    investigation_.show_group_alone(investigation_.selection().group);
  });
  connect(actions_.reset_groups, &QAction::triggered, this, [this] {
    next_move_ = Move::frame;
    investigation_.reset_groups();
  });
  connect(actions_.next_step, &QAction::triggered, this, [this] { slider_->setValue(slider_->value() + 1); });
  connect(actions_.previous_step, &QAction::triggered, this,
          [this] { slider_->setValue(slider_->value() - 1); });
}

// One entry for each line that asks: its repeats are the stops of the slider.
void GraphPane::list_queries() {
  queries_->clear();
  if (investigation_.has_result()) {
    const trace::Trace& trace = investigation_.trace();
    std::set<trace::QueryId> listed;
    for (const trace::QueryId query : trace.queries.ids()) {
      if (listed.contains(query)) continue;
      queries_->addItem(query_title(investigation_.examination(), query), static_cast<uint>(query));
      if (trace.queries[query].kind == trace::QueryKind::probe) continue;
      for (const trace::QueryId repeat : graph::training_steps(trace, query)) listed.insert(repeat);
    }
  }
  queries_->setEnabled(queries_->count() > 0);
  if (queries_->count() == 0) queries_->addItem("No gradient query");
}

void GraphPane::show_query() {
  const trace::QueryId query = investigation_.query();
  steps_.clear();
  if (query != trace::QueryId::none) {
    const trace::Trace& trace = investigation_.trace();
    if (trace.queries[query].kind != trace::QueryKind::probe) steps_ = graph::training_steps(trace, query);
    if (steps_.empty()) steps_ = {query};
    queries_->setCurrentIndex(queries_->findData(static_cast<uint>(steps_.front())));
    const auto stop = std::find(steps_.begin(), steps_.end(), query) - steps_.begin();
    const QSignalBlocker quiet(slider_);
    slider_->setRange(0, static_cast<int>(steps_.size()) - 1);
    slider_->setValue(static_cast<int>(stop));
    const QString last = QString::number(trace.queries[steps_.back()].step);
    step_text_->setMinimumWidth(
        step_text_->fontMetrics().horizontalAdvance("Step " + last + " of " + last + "  "));
    step_text_->setText(QString("Step %1 of %2").arg(trace.queries[query].step).arg(last));
  }
  const bool several = steps_.size() > 1;
  step_bar_->setVisible(several);
  actions_.next_step->setEnabled(several);
  actions_.previous_step->setEnabled(several);
}

void GraphPane::show_scene() {
  const auto scene = investigation_.scene();
  view_->set_scene(scene);
  legend_->set_source(
      [scene](QSizeF room) { return scene ? graph::legend(*scene, room.width()) : graph::Scene(); });
  alone_->set_message(investigation_.view().root.empty() ? "" : "One group is shown alone.");
  show_state();
  show_selection();
  const Move move = std::exchange(next_move_, Move::stay);
  if (move == Move::frame) view_->frame();
  if (move == Move::to_selection && view_->selected()) view_->bring_into_view(*view_->selected());
}

void GraphPane::show_state() {
  const bool blank = view_->scene().items.empty();
  sentence_->setText(investigation_.has_result() ? "This model computes no tensor yet."
                     : investigation_.problem()  ? "The graph appears once the model runs."
                                                 : "Running the model…");
  sentence_->setVisible(blank);
  legend_frame_->setVisible(!blank && actions_.legend->isChecked());
}

void GraphPane::show_selection() {
  const graph::Scene& scene = view_->scene();
  const Selection& selection = investigation_.selection();
  const auto item = item_of(scene, selection);
  view_->set_selected(item);
  actions_.toggle_group->setEnabled(
      item && (!scene.items[*item].group.empty() || !scene.items[*item].parent.empty()));

  const Highlight wanted{.upstream = actions_.upstream->isChecked(),
                         .downstream = actions_.downstream->isChecked()};
  view_->set_lit(item ? highlighted_items(investigation_, scene, *item, wanted) : std::vector<std::size_t>());
}

void GraphPane::show_menu(QPoint screen_position) {
  auto* menu = new QMenu(this);
  menu->setAttribute(Qt::WA_DeleteOnClose);
  const QList<QList<QAction*>> sections = {
      {actions_.toggle_group, actions_.group_alone, actions_.check_group},
      {actions_.upstream, actions_.downstream},
      {actions_.probe_target, actions_.probe_source},
      {actions_.fit, actions_.reset_groups}};
  for (const QList<QAction*>& section : sections) {
    for (QAction* action : section) {
      if (action->isEnabled()) menu->addAction(action);
    }
    menu->addSeparator();
  }
  menu->popup(screen_position);
}

}  // namespace whygrad::gui
