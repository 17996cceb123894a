#include "app/gui/graph/graph_search.hpp"

#include <QAbstractItemView>
#include <QCompleter>
#include <QKeyEvent>
#include <QStringListModel>
#include <QStyledItemDelegate>

#include "app/gui/look/controls.hpp"
#include "app/gui/look/icons.hpp"
#include "app/gui/look/text.hpp"
#include "app/gui/state/investigation.hpp"

namespace whygrad::gui {
namespace {

constexpr std::size_t most_matches = 999;
constexpr int match_list_width = 480;

}  // namespace

GraphSearch::GraphSearch(Investigation& investigation, QWidget* graph)
    : investigation_(investigation),
      graph_(graph),
      lines_(new QStringListModel(this)),
      list_(new QCompleter(lines_, this)),
      count_(label({}, "muted")) {
  setObjectName("Search");
  setPlaceholderText("Search");
  setAccessibleName("Search the graph");
  setToolTip("Find a module path, a parameter, a name, an op or a rule");
  addAction(icon(Glyph::search), LeadingPosition);
  count_->setObjectName("Matches");
  count_->setParent(this);
  list_->setWidget(this);
  list_->setCompletionMode(QCompleter::UnfilteredPopupCompletion);
  list_->setMaxVisibleItems(14);
  list_->popup()->setProperty("role", "popup");
  list_->popup()->setItemDelegate(new QStyledItemDelegate(this));  // the completer's own ignores style sheets
  list_->popup()->setTextElideMode(Qt::ElideMiddle);

  connect(this, &QLineEdit::textEdited, this, [this] {
    visited_.reset();
    groups_before_.reset();
    find_matches();
    list_matches();
  });
  connect(list_, qOverload<const QModelIndex&>(&QCompleter::activated), this,
          [this](const QModelIndex& index) { go_to(index.row()); });
  connect(&investigation, &Investigation::result_changed, this, [this](bool fresh) {
    if (fresh) clear();
  });
  // Matches hold the ids of one step's graph.
  connect(&investigation, &Investigation::query_changed, this, [this] {
    find_matches();
    if (matches_.empty()) list_->popup()->hide();
  });
}

void GraphSearch::find_matches() {
  const std::string wanted = text().trimmed().toStdString();
  matches_.clear();
  if (investigation_.has_result() && !wanted.empty())
    matches_ = investigation_.picture().search(investigation_.view(), wanted, most_matches + 1);
  has_more_ = matches_.size() > most_matches;
  if (has_more_) matches_.pop_back();
  if (visited_ >= matches_.size()) visited_.reset();
  QStringList lines;
  for (const graph::Match& match : matches_) lines << to_qt(match.label) + "  ·  " + to_qt(match.detail);
  if (lines != lines_->stringList()) lines_->setStringList(lines);
  show_count();
}

void GraphSearch::list_matches() {
  if (matches_.empty()) return list_->popup()->hide();
  list_->complete(QRect(0, 0, match_list_width, height() + 2));
  list_->popup()->setCurrentIndex(list_->completionModel()->index(static_cast<int>(visited_.value_or(0)), 0));
}

void GraphSearch::go_to(std::size_t match) {
  if (match >= matches_.size()) return;
  visited_ = match;
  show_count();
  // Only the way to this match stays open, or a walk through all matches would unfold the whole model.
  if (!groups_before_) groups_before_ = investigation_.view().open;
  investigation_.set_open_groups(*groups_before_);
  investigation_.select_match(matches_[match]);
}

void GraphSearch::show_count() {
  const QString all = QString::number(matches_.size()) + (has_more_ ? "+" : "");
  count_->setText(text().trimmed().isEmpty() ? QString()
                  : matches_.empty()         ? "no match"
                  : visited_                 ? QString("%1 of %2").arg(*visited_ + 1).arg(all)
                                             : all + " found");
  count_->adjustSize();
  constexpr int inset = 7;
  count_->move(width() - count_->width() - inset, (height() - count_->height()) / 2);
  setTextMargins(0, 0, count_->text().isEmpty() ? 0 : count_->width() + inset, 0);
}

void GraphSearch::focusOutEvent(QFocusEvent* event) {
  QLineEdit::focusOutEvent(event);
  if (event->reason() != Qt::PopupFocusReason) groups_before_.reset();
}

void GraphSearch::resizeEvent(QResizeEvent* event) {
  QLineEdit::resizeEvent(event);
  show_count();
}

// While the list is open, its completer offers each key here first.
void GraphSearch::keyPressEvent(QKeyEvent* event) {
  const bool is_listing = list_->popup()->isVisible();
  const std::size_t count = matches_.size();
  if (event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter) {
    const int listed = list_->popup()->currentIndex().row();
    list_->popup()->hide();
    if (count == 0) return;
    if (event->modifiers().testFlag(Qt::ShiftModifier))
      return go_to((visited_.value_or(0) + count - 1) % count);
    go_to(is_listing && listed >= 0 ? listed : visited_ ? (*visited_ + 1) % count : 0);
  } else if (event->key() == Qt::Key_Escape) {
    list_->popup()->hide();
    if (!is_listing) graph_->setFocus();
  } else if (event->key() == Qt::Key_Down && !is_listing) {
    list_matches();
  } else {
    QLineEdit::keyPressEvent(event);
  }
}

}  // namespace whygrad::gui
