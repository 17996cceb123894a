#include "app/gui/graph/graph_pane.hpp"

#include <QBoxLayout>
#include <QMenu>
#include <QPushButton>
#include <QToolButton>

#include "app/gui/graph/breadcrumb.hpp"
#include "app/gui/graph/canvas.hpp"
#include "app/gui/graph/graph_search.hpp"
#include "app/gui/graph/highlight.hpp"
#include "app/gui/graph/step_bar.hpp"
#include "app/gui/look/controls.hpp"
#include "app/gui/look/text.hpp"
#include "engine/analysis/names.hpp"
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

GraphActions actions_within(QWidget* pane) {
  const GraphActions actions(pane);
  for (QAction* action : actions.all()) action->setShortcutContext(Qt::WidgetWithChildrenShortcut);
  pane->addActions(actions.all());
  return actions;
}

}  // namespace

GraphPane::GraphPane(Investigation& investigation, const GraphActions* actions)
    : investigation_(investigation),
      actions_(actions != nullptr ? *actions : actions_within(this)),
      view_(new GraphView),
      sentence_(placeholder()),
      queries_(new Choice("Gradient query")),
      search_(new GraphSearch(investigation, view_)),
      breadcrumb_(new Breadcrumb),
      show_all_(new QPushButton("Show all")),
      legend_(new Canvas(true)),
      step_bar_(new StepBar(investigation, actions_)) {
  sentence_->setObjectName("Instead of a graph");
  stack(view_, {sentence_});
  stack(this, {make_top_bar(), make_trail_bar(), view_, make_legend(), step_bar_});
  setFocusProxy(view_);
  connect_view();
  connect_actions();
  list_queries();
  show_query();
  show_scene(Move::frame);
}

QWidget* GraphPane::make_top_bar() {
  auto* bar = new Bar;
  queries_->setObjectName("Query");
  search_->setMinimumWidth(140);
  search_->setMaximumWidth(320);
  bar->add(queries_);
  bar->add_space();
  bar->add(search_, 100);
  for (QAction* action : {actions_.zoom_out, actions_.zoom_in, actions_.fit}) bar->add(tool_button(action));
  connect(queries_, &QComboBox::activated, this,
          [this](int line) { investigation_.show_line(lines_[line]); });
  return bar;
}

QWidget* GraphPane::make_trail_bar() {
  auto* bar = new Bar("strip");
  bar->setFixedHeight(fontMetrics().height() + 13);
  bar->layout()->setContentsMargins(8, 0, 8, 0);
  show_all_->setObjectName("Show all");
  show_all_->setProperty("role", "link");
  show_all_->setToolTip("One group is shown alone. Escape goes back.");
  bar->add(breadcrumb_, 1);
  bar->add(show_all_);
  for (QAction* action : {actions_.upstream, actions_.downstream, actions_.color_by_size, actions_.legend})
    bar->add(tool_button(action));
  connect(breadcrumb_, &Breadcrumb::picked, this, &GraphPane::go_to_group);
  connect(show_all_, &QPushButton::clicked, this, [this] { investigation_.show_group_alone({}); });
  return bar;
}

QWidget* GraphPane::make_legend() {
  legend_frame_ = new QFrame;
  legend_frame_->setObjectName("Legend");
  legend_frame_->setProperty("role", "footer");
  stack(legend_frame_, {legend_})->setContentsMargins(12, 4, 12, 4);
  return legend_frame_;
}

void GraphPane::connect_view() {
  connect(&investigation_, &Investigation::result_changed, this, [this](bool fresh) {
    if (fresh) root_.clear();
    if (fresh) outlooks_.clear();
    list_queries();
  });
  connect(&investigation_, &Investigation::query_changed, this, &GraphPane::show_query);
  connect(&investigation_, &Investigation::scene_changed, this, &GraphPane::show_scene);
  connect(&investigation_, &Investigation::problem_changed, this, &GraphPane::show_state);
  connect(&investigation_, &Investigation::selection_changed, this, [this](Chooser chooser) {
    show_selection();
    if (chooser == Chooser::editor && view_->selected()) view_->bring_into_view(*view_->selected());
  });
  connect(view_, &GraphView::picked, this, [this](std::optional<std::size_t> item) {
    if (!investigation_.has_result()) return;
    const auto& items = view_->scene().items;
    investigation_.select(item ? selection_of_item(investigation_.examination(), items[*item]) : Selection(),
                          Chooser::graph);
  });
  connect(view_, &GraphView::group_toggled, &investigation_, &Investigation::set_group_open);
  connect(view_, &GraphView::escaped, this, &GraphPane::leave_group);
  connect(view_, &GraphView::menu_requested, this, &GraphPane::show_menu);
}

void GraphPane::connect_actions() {
  connect(actions_.zoom_in, &QAction::triggered, this, [this] { view_->zoom(GraphView::zoom_step); });
  connect(actions_.zoom_out, &QAction::triggered, this, [this] { view_->zoom(1 / GraphView::zoom_step); });
  connect(actions_.fit, &QAction::triggered, view_, &GraphView::fit);
  connect(actions_.upstream, &QAction::toggled, this, &GraphPane::show_selection);
  connect(actions_.downstream, &QAction::toggled, this, &GraphPane::show_selection);
  connect(actions_.legend, &QAction::toggled, this, &GraphPane::show_state);
  connect(actions_.color_by_size, &QAction::triggered, this, [this](bool on) {
    investigation_.set_colouring(on ? graph::Colouring::gradient_size : graph::Colouring::roles);
  });
  connect(actions_.search, &QAction::triggered, this, [this] {
    search_->setFocus();
    search_->selectAll();
  });
  connect(actions_.toggle_group, &QAction::triggered, this, [this] {
    if (view_->selected()) view_->toggle(*view_->selected());
  });
  connect(actions_.group_alone, &QAction::triggered, this,
          [this] { investigation_.show_group_alone(investigation_.selection().group); });
  connect(actions_.reset_groups, &QAction::triggered, &investigation_, &Investigation::reset_groups);
}

void GraphPane::list_queries() {
  lines_.clear();
  if (investigation_.has_result()) lines_ = analysis::query_lines(investigation_.trace());
  QStringList titles;
  for (const trace::QueryId line : lines_) titles << query_title(investigation_.examination(), line);
  queries_->set_entries(titles.isEmpty() ? QStringList("No gradient query") : titles);
  queries_->setEnabled(!lines_.empty());
}

void GraphPane::show_query() {
  actions_.color_by_size->setChecked(investigation_.view().colouring == graph::Colouring::gradient_size);
  for (std::size_t line = 0; line < lines_.size(); ++line) {
    if (graph::on_one_line(investigation_.trace(), lines_[line], investigation_.query()))
      queries_->setCurrentIndex(static_cast<int>(line));
  }
}

void GraphPane::show_scene(Move move) {
  const graph::GroupKey& root = investigation_.view().root;
  const bool other_root = root != root_;
  if (other_root && root.starts_with(root_)) outlooks_[root_] = view_->outlook();
  const bool goes_back = other_root && root_.starts_with(root) && outlooks_.contains(root);
  root_ = root;

  const auto scene = investigation_.scene();
  const bool saw_selection = view_->shows_selection();
  view_->set_scene(scene, move != Move::stay);
  const GraphView::Outlook kept = view_->outlook();
  legend_->set_source(
      [scene](QSizeF room) { return scene ? graph::legend(*scene, room.width()) : graph::Scene(); });
  show_all_->setVisible(!root.empty());
  show_state();
  show_selection();
  // The legend may have gained a row, and a view that is resized frames its scene anew.
  legend_frame_->layout()->activate();
  layout()->activate();
  if (move == Move::stay) view_->restore(kept);
  if (goes_back) {
    view_->restore(outlooks_[root]);
  } else if (move == Move::frame || other_root) {
    view_->frame();
  }
  // The selection may have got a box of its own, some way from the group that stood for it.
  const bool lost_selection = move == Move::stay && saw_selection && !view_->shows_selection();
  if ((move == Move::to_selection || lost_selection) && view_->selected())
    view_->bring_into_view(*view_->selected());
}

void GraphPane::show_state() {
  const bool blank = view_->scene().items.empty();
  sentence_->setText(!investigation_.waiting().isEmpty() ? investigation_.waiting()
                     : investigation_.has_result()       ? "This model computes no tensor yet."
                     : investigation_.problem()          ? "The graph appears once the model runs."
                                                         : "Running the model…");
  sentence_->setVisible(blank);
  legend_frame_->setVisible(!blank && actions_.legend->isChecked());
}

void GraphPane::show_selection() {
  const graph::Scene& scene = view_->scene();
  const Selection& selection = investigation_.selection();
  // A group that is shown alone has no frame to ring.
  const auto item = !root_.empty() && selection.group == root_ ? std::nullopt : item_of(scene, selection);
  view_->set_selected(item);
  graph::GroupKey around = root_;
  if (item && !scene.items[*item].parent.empty()) around = scene.items[*item].parent;
  if (item && !scene.items[*item].group.empty()) around = scene.items[*item].group;
  actions_.toggle_group->setEnabled(item && !around.empty());
  actions_.group_alone->setEnabled(!selection.group.empty());
  breadcrumb_->set_trail(around.empty() || !investigation_.has_result()
                             ? std::vector<graph::Crumb>()
                             : investigation_.picture().trail(investigation_.view(), around));

  const Highlight wanted{.upstream = actions_.upstream->isChecked(),
                         .downstream = actions_.downstream->isChecked()};
  view_->set_lit(item ? highlighted_items(investigation_, scene, *item, wanted) : std::vector<std::size_t>());
}

// A group around the one that is shown alone takes its place. Any other is selected.
void GraphPane::go_to_group(const graph::GroupKey& group) {
  if (root_.starts_with(group)) return investigation_.show_group_alone(group);
  investigation_.select_subject({.group = group});
}

void GraphPane::leave_group() {
  if (root_.empty()) return;
  graph::GroupKey wider;
  for (const auto& visited : outlooks_) {
    if (visited.first != root_ && root_.starts_with(visited.first)) wider = visited.first;
  }
  investigation_.show_group_alone(wider);
}

void GraphPane::show_menu(QPoint screen_position) {
  auto* menu = new QMenu(this);
  menu->setAttribute(Qt::WA_DeleteOnClose);
  const QList<QList<QAction*>> sections = {{actions_.toggle_group, actions_.group_alone},
                                           {actions_.upstream, actions_.downstream},
                                           offered_,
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
