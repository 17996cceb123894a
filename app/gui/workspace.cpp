#include "app/gui/workspace.hpp"

#include <QAction>
#include <QApplication>
#include <QSettings>
#include <QTabBar>

#include "app/gui/actions.hpp"
#include "app/gui/graph/graph_pane.hpp"
#include "app/gui/look/controls.hpp"
#include "app/gui/panes/details.hpp"
#include "app/gui/panes/findings_pane.hpp"
#include "app/gui/panes/inspector.hpp"
#include "app/gui/panes/probe_tab.hpp"
#include "app/gui/source/editor.hpp"
#include "app/gui/source/source_pane.hpp"

namespace whygrad::gui {
namespace {

// What the settings remember, each with its default.
std::vector<std::pair<QAction*, bool>> layout_options(const Actions& actions) {
  return {{actions.show_source, true},
          {actions.show_details, true},
          {actions.show_findings, true},
          {actions.legend, true},
          {actions.wrap_lines, true}};
}

}  // namespace

Workspace::Workspace(Document& document, Investigation& investigation, const Actions& actions)
    : investigation_(investigation),
      actions_(actions),
      left_(new QSplitter(Qt::Vertical)),
      right_(new QWidget),
      source_(new SourcePane(document, investigation, actions)),
      details_(new Details(investigation)),
      graph_(new GraphPane(investigation, actions)),
      findings_(new FindingsPane(investigation)),
      inspector_(new Inspector(investigation, {actions.check_group, actions.group_alone})) {
  left_->addWidget(source_);
  left_->addWidget(details_);
  stack(right_, {findings_, inspector_});
  addWidget(left_);
  addWidget(graph_);
  addWidget(right_);
  setStretchFactor(1, 1);
  left_->setStretchFactor(0, 1);
  for (QSplitter* splitter : {static_cast<QSplitter*>(this), left_}) {
    splitter->setHandleWidth(1);
    splitter->setChildrenCollapsible(false);
    connect(splitter, &QSplitter::splitterMoved, this, [this] { sized_by_hand_ = true; });
  }

  for (QAction* action : {actions.show_source, actions.show_details, actions.show_findings}) {
    connect(action, &QAction::toggled, this, &Workspace::show_chosen_panes);
  }
  connect(actions.reset_layout, &QAction::triggered, this, [this] {
    for (const auto& [action, by_default] : layout_options(actions_)) action->setChecked(by_default);
    sized_by_hand_ = false;
    share_room();
  });
  connect(&investigation, &Investigation::result_changed, this, [this](bool fresh) {
    if (!fresh || !investigation_.scene()) return;
    graph_width_ = qRound(investigation_.scene()->width * 0.9);
    share_room();
  });
  connect(actions.next_pane, &QAction::triggered, this, [this] { move_focus(1); });
  connect(actions.previous_pane, &QAction::triggered, this, [this] { move_focus(-1); });
  connect_editing();
  connect_questions();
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
          [this] { actions_.show_source->setChecked(true); });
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
      actions_.show_details->setChecked(true);
      details_->setCurrentWidget(&details_->probe());
    });
  }
  connect(&investigation_, &Investigation::components_checked, this,
          [this] { actions_.show_details->setChecked(true); });
  connect(&investigation_, &Investigation::selection_changed, this, &Workspace::enable_questions);
}

void Workspace::enable_questions() {
  const Selection& selection = investigation_.selection();
  const bool has_scope = selection.scope != trace::ScopeId::none;
  const auto kind = has_scope ? investigation_.trace().scopes[selection.scope].kind : trace::ScopeKind::loop;
  actions_.check_group->setEnabled(kind == trace::ScopeKind::function || kind == trace::ScopeKind::layer);
  actions_.group_alone->setEnabled(!selection.group.empty());
  for (QAction* action : {actions_.probe_target, actions_.probe_source}) {
    action->setEnabled(selection.value != trace::ValueId::none);
  }
  for (QAction* action :
       {actions_.check_all, actions_.export_report, actions_.export_view, actions_.copy_report}) {
    action->setEnabled(investigation_.has_result());
  }
}

void Workspace::restore_layout(const QSettings& settings) {
  for (const auto& [action, by_default] : layout_options(actions_)) {
    action->setChecked(settings.value("layout/" + action->objectName(), by_default).toBool());
  }
  sized_by_hand_ = restoreState(settings.value("layout/columns").toByteArray()) &&
                   left_->restoreState(settings.value("layout/rows").toByteArray());
  show_chosen_panes();
}

void Workspace::save_layout(QSettings& settings) const {
  settings.remove("layout");
  for (const auto& option : layout_options(actions_)) {
    settings.setValue("layout/" + option.first->objectName(), option.first->isChecked());
  }
  if (!sized_by_hand_) return;
  settings.setValue("layout/columns", saveState());
  settings.setValue("layout/rows", left_->saveState());
}

void Workspace::focus_graph() { graph_->setFocus(); }

void Workspace::resizeEvent(QResizeEvent* event) {
  QSplitter::resizeEvent(event);
  share_room();
}

void Workspace::show_chosen_panes() {
  source_->setVisible(actions_.show_source->isChecked());
  details_->setVisible(actions_.show_details->isChecked());
  left_->setVisible(actions_.show_source->isChecked() || actions_.show_details->isChecked());
  right_->setVisible(actions_.show_findings->isChecked());
  share_room();
}

void Workspace::share_room() {
  if (sized_by_hand_) return;
  // The source gives up some room to a wide graph.
  const int right = right_->isHidden() ? 0 : std::clamp(width() * 22 / 100, 300, 440);
  const int narrowest = std::min(std::max(width() * 28 / 100, 380), 560);
  const int widest = std::clamp(width() * 35 / 100, narrowest, 700);
  const int left = left_->isHidden() ? 0 : std::clamp(width() - right - graph_width_, narrowest, widest);
  setSizes({left, width() - left - right, right});
  const int details = height() * 37 / 100;
  left_->setSizes({height() - details, details});
}

void Workspace::move_focus(int direction) {
  QList<QWidget*> panes = {source_, details_, graph_, findings_, inspector_};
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
