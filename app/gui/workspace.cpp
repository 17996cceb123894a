#include "app/gui/workspace.hpp"

#include <QAction>
#include <QApplication>
#include <QSettings>
#include <QTabBar>

#include "app/gui/actions.hpp"
#include "app/gui/fixes/fix_buttons.hpp"
#include "app/gui/graph/graph_pane.hpp"
#include "app/gui/graph/step_bar.hpp"
#include "app/gui/graph/timeline_view.hpp"
#include "app/gui/look/controls.hpp"
#include "app/gui/panes/details.hpp"
#include "app/gui/panes/findings_pane.hpp"
#include "app/gui/panes/inspector.hpp"
#include "app/gui/panes/probe_tab.hpp"
#include "app/gui/source/editor.hpp"
#include "app/gui/source/source_pane.hpp"

namespace whygrad::gui {
namespace {

constexpr int least_timeline_height = 180;

// What the settings remember, once the user has chosen it.
QList<QAction*> layout_options(const Actions& actions) {
  return {actions.show_source,   actions.show_details, actions.show_findings,
          actions.show_timeline, actions.legend,       actions.wrap_lines};
}

void bring_back(QAction* pane) {
  if (!pane->isChecked()) pane->trigger();
}

}  // namespace

Workspace::Workspace(Document& document, Investigation& investigation, const Proofs& proofs,
                     const Actions& actions)
    : investigation_(investigation),
      actions_(actions),
      left_(new QSplitter(Qt::Vertical)),
      middle_(new QSplitter(Qt::Vertical)),
      right_(new QWidget),
      source_(new SourcePane(document, investigation, actions)),
      details_(new Details(investigation)),
      graph_(new GraphPane(investigation, &actions)),
      timeline_(new TimelineView(investigation)),
      findings_(new FindingsPane(investigation)),
      inspector_(new Inspector(investigation, proofs, {actions.check_group, actions.group_alone})) {
  left_->addWidget(source_);
  left_->addWidget(details_);
  middle_->addWidget(graph_);
  middle_->addWidget(timeline_);
  stack(right_, {findings_, inspector_, make_fix_buttons(investigation, proofs, actions)});
  addWidget(left_);
  addWidget(middle_);
  addWidget(right_);
  setStretchFactor(1, 1);
  left_->setStretchFactor(0, 1);
  middle_->setStretchFactor(0, 1);
  graph_->offer({actions.check_group, actions.probe_target, actions.probe_source});
  graph_->step_bar().add_action(actions.show_timeline);

  connect(actions.next_pane, &QAction::triggered, this, [this] { move_focus(1); });
  connect(actions.previous_pane, &QAction::triggered, this, [this] { move_focus(-1); });
  connect_layout();
  connect_editing();
  connect_questions();
}

void Workspace::connect_layout() {
  for (QSplitter* splitter : {static_cast<QSplitter*>(this), left_, middle_}) {
    splitter->setHandleWidth(1);
    splitter->setChildrenCollapsible(false);
    connect(splitter, &QSplitter::splitterMoved, this, [this] { sized_by_hand_ = true; });
  }
  for (QAction* action : layout_options(actions_)) {
    connect(action, &QAction::triggered, this, [this, action] {
      chosen_by_hand_ << action;
      show_chosen_panes();
    });
  }
  connect(actions_.color_by_size, &QAction::toggled, this, &Workspace::choose_defaults);
  connect(actions_.reset_layout, &QAction::triggered, this, [this] {
    chosen_by_hand_.clear();
    sized_by_hand_ = false;
    choose_defaults();
    show_chosen_panes();
  });
  connect(&investigation_, &Investigation::result_changed, this, [this](bool fresh) {
    if (!fresh || !investigation_.scene()) return;
    graph_width_ = qRound(investigation_.scene()->width * 0.9);
    choose_defaults();
    show_chosen_panes();
  });
  connect(&investigation_, &Investigation::timeline_changed, this, [this] {
    if (timeline_->isHidden() != wants_timeline()) return;
    choose_defaults();
    show_chosen_panes();
  });
}

void Workspace::connect_editing() {
  // These go to whichever text has the focus.
  const std::pair<QAction*, const char*> commands[] = {{actions_.undo, "undo"},
                                                       {actions_.redo, "redo"},
                                                       {actions_.cut, "cut"},
                                                       {actions_.copy, "copy"},
                                                       {actions_.paste, "paste"}};
  for (const auto& command : commands) {
    connect(command.first, &QAction::triggered, this, [this, slot = command.second] {
      QWidget* focused = window()->focusWidget();
      const bool is_text = focused != nullptr && focused->metaObject()->indexOfSlot("paste()") >= 0;
      QMetaObject::invokeMethod(is_text ? focused : &source_->editor(), slot);
    });
  }
  connect(actions_.find, &QAction::triggered, actions_.show_source,
          [this] { bring_back(actions_.show_source); });
}

void Workspace::connect_questions() {
  connect(actions_.next_finding, &QAction::triggered, this, [this] { findings_->step(1); });
  connect(actions_.previous_finding, &QAction::triggered, this, [this] { findings_->step(-1); });
  connect(actions_.check_all, &QAction::triggered, &investigation_, &Investigation::check_all_components);
  connect(actions_.check_group, &QAction::triggered, this,
          [this] { investigation_.check_component(investigation_.selection().scope); });
  connect(actions_.probe_target, &QAction::triggered, this,
          [this] { details_->probe().set_target(investigation_.selection().value); });
  connect(actions_.probe_source, &QAction::triggered, this,
          [this] { details_->probe().set_source(investigation_.selection().value); });
  for (QAction* action : {actions_.probe_target, actions_.probe_source}) {
    connect(action, &QAction::triggered, this, [this] {
      bring_back(actions_.show_details);
      details_->setCurrentWidget(&details_->probe());
    });
  }
  connect(&investigation_, &Investigation::components_checked, this,
          [this] { bring_back(actions_.show_details); });
  connect(&investigation_, &Investigation::selection_changed, this, &Workspace::enable_questions);
}

void Workspace::enable_questions() {
  const Selection& selection = investigation_.selection();
  const bool has_scope = selection.scope != trace::ScopeId::none;
  const auto kind = has_scope ? investigation_.trace().scopes[selection.scope].kind : trace::ScopeKind::loop;
  actions_.check_group->setEnabled(kind == trace::ScopeKind::function || kind == trace::ScopeKind::layer);
  for (QAction* action : {actions_.probe_target, actions_.probe_source}) {
    action->setEnabled(selection.value != trace::ValueId::none);
  }
  for (QAction* action :
       {actions_.check_all, actions_.export_report, actions_.export_view, actions_.copy_report}) {
    action->setEnabled(investigation_.has_result());
  }
}

void Workspace::restore_layout(const QSettings& settings) {
  for (QAction* action : layout_options(actions_)) {
    const QVariant chosen = settings.value("layout/" + action->objectName());
    if (!chosen.isValid()) continue;
    action->setChecked(chosen.toBool());
    chosen_by_hand_ << action;
  }
  sized_by_hand_ = restoreState(settings.value("layout/columns").toByteArray()) &&
                   left_->restoreState(settings.value("layout/rows").toByteArray());
  if (!middle_->restoreState(settings.value("layout/middle").toByteArray()))
    middle_->setSizes({height() - least_timeline_height, least_timeline_height});
  choose_defaults();
  show_chosen_panes();
}

void Workspace::save_layout(QSettings& settings) const {
  settings.remove("layout");
  for (const QAction* option : chosen_by_hand_)
    settings.setValue("layout/" + option->objectName(), option->isChecked());
  if (!sized_by_hand_) return;
  settings.setValue("layout/columns", saveState());
  settings.setValue("layout/rows", left_->saveState());
  settings.setValue("layout/middle", middle_->saveState());
}

void Workspace::focus_graph() { graph_->setFocus(); }

void Workspace::set_job_output(QWidget* output) { details_->set_job_output(output); }

void Workspace::show_job_output(bool shown) {
  details_->show_job_output(shown);
  if (shown) bring_back(actions_.show_details);
}

void Workspace::resizeEvent(QResizeEvent* event) {
  QSplitter::resizeEvent(event);
  choose_defaults();
  share_room();
}

bool Workspace::wants_timeline() const {
  return investigation_.has_steps() && actions_.show_timeline->isChecked();
}

void Workspace::choose_defaults() {
  constexpr int height_for_legend_and_timeline = 850;
  const bool recorded = investigation_.has_result() && investigation_.trace().run.recorded;
  // Colours that stand for sizes mean nothing without their scale.
  const bool wants_legend = !investigation_.has_steps() || height() >= height_for_legend_and_timeline ||
                            actions_.color_by_size->isChecked();
  for (QAction* action : layout_options(actions_)) {
    if (chosen_by_hand_.contains(action)) continue;
    // A real program's lines are long, and its pane is narrow: wrapped, they would lose their shape.
    action->setChecked(action == actions_.wrap_lines ? !recorded : action != actions_.legend || wants_legend);
  }
}

void Workspace::show_chosen_panes() {
  source_->setVisible(actions_.show_source->isChecked());
  details_->setVisible(actions_.show_details->isChecked());
  left_->setVisible(actions_.show_source->isChecked() || actions_.show_details->isChecked());
  timeline_->setVisible(wants_timeline());
  right_->setVisible(actions_.show_findings->isChecked());
  share_room();
}

void Workspace::share_room() {
  if (sized_by_hand_) return;
  // The source gives up some room to a wide graph, and more if it cannot be edited.
  const bool recorded = investigation_.has_result() && investigation_.trace().run.recorded;
  const int right = right_->isHidden() ? 0 : std::clamp(width() * 22 / 100, 300, 440);
  const int narrowest = std::min(std::max(width() * (recorded ? 24 : 28) / 100, recorded ? 340 : 380), 560);
  const int widest = investigation_.has_steps() ? narrowest : std::clamp(width() * 35 / 100, narrowest, 700);
  const int left = left_->isHidden() ? 0 : std::clamp(width() - right - graph_width_, narrowest, widest);
  setSizes({left, width() - left - right, right});
  const int details = height() * (recorded ? 45 : 37) / 100;
  left_->setSizes({height() - details, details});
  const int timeline = std::max(height() * 26 / 100, least_timeline_height);
  middle_->setSizes({height() - timeline, timeline});
}

void Workspace::move_focus(int direction) {
  QList<QWidget*> panes = {source_, details_, graph_, timeline_, findings_, inspector_};
  panes.removeIf([](const QWidget* pane) {
    return !pane->isVisible() || (pane->focusProxy() && !pane->focusProxy()->isVisible());
  });
  if (panes.isEmpty()) return;
  const QWidget* focused = window()->focusWidget();
  const auto current = std::find_if(panes.begin(), panes.end(),
                                    [&](const QWidget* pane) { return pane->isAncestorOf(focused); });
  const qsizetype next =
      current == panes.end() ? 0 : (current - panes.begin() + direction + panes.size()) % panes.size();
  panes[next]->setFocus(Qt::TabFocusReason);
}

}  // namespace whygrad::gui
