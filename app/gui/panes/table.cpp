#include "app/gui/panes/table.hpp"

#include <QHeaderView>
#include <QScopedValueRollback>
#include <QScrollBar>
#include <QSortFilterProxyModel>
#include <numeric>

#include "app/gui/look/controls.hpp"
#include "app/gui/look/text.hpp"
#include "app/gui/look/theme.hpp"
#include "app/gui/panes/rows_view.hpp"

namespace whygrad::gui {

void TableModel::set_rows(QStringList headings, std::vector<Row> rows) {
  if (!rows.empty() && rows.size() == rows_.size() && headings == headings_) {
    rows_ = std::move(rows);
    Q_EMIT dataChanged(index(0, 0), index(rowCount() - 1, columnCount() - 1));
    return;
  }
  beginResetModel();
  headings_ = std::move(headings);
  rows_ = std::move(rows);
  endResetModel();
}

int TableModel::rowCount(const QModelIndex& parent) const {
  return parent.isValid() ? 0 : static_cast<int>(rows_.size());
}

int TableModel::columnCount(const QModelIndex& parent) const {
  return parent.isValid() ? 0 : static_cast<int>(headings_.size());
}

QVariant TableModel::data(const QModelIndex& index, int role) const {
  if (!index.isValid()) return {};
  const Cell& cell = rows_[index.row()][index.column()];
  if (role == Qt::DisplayRole) return cell.text;
  if (role == Qt::ToolTipRole) return tooltip(cell.tooltip.isEmpty() ? cell.text : cell.tooltip);
  if (role == Qt::DecorationRole && !cell.icon.isNull()) return cell.icon;
  if (role == Qt::FontRole && cell.look == Cell::Look::code) return code_font();
  if (role == Qt::ForegroundRole && cell.look == Cell::Look::muted) return theme().muted;
  if (role == sort_role) return cell.number ? QVariant(*cell.number) : QVariant(cell.text);
  return {};
}

QVariant TableModel::headerData(int section, Qt::Orientation orientation, int role) const {
  return orientation == Qt::Horizontal && role == Qt::DisplayRole ? headings_.value(section) : QVariant();
}

Table::Table(const QString& name)
    : model_(new TableModel(this)),
      sorted_(new QSortFilterProxyModel(this)),
      view_(new RowsView),
      sentence_(placeholder()) {
  setProperty("role", "page");
  sorted_->setSourceModel(model_);
  sorted_->setSortRole(TableModel::sort_role);
  sorted_->setFilterKeyColumn(-1);
  sorted_->setFilterCaseSensitivity(Qt::CaseInsensitive);
  view_->setObjectName(name);
  view_->setAccessibleName(name);
  view_->setModel(sorted_);
  view_->setRootIsDecorated(false);
  view_->setUniformRowHeights(true);
  view_->setTextElideMode(Qt::ElideMiddle);
  view_->setIconSize({14, 14});
  view_->header()->setSortIndicator(-1, Qt::AscendingOrder);
  view_->header()->setSortIndicatorClearable(true);
  view_->header()->setResizeContentsPrecision(200);
  view_->header()->setMinimumSectionSize(0);
  view_->setSortingEnabled(true);
  stack(this, {view_, sentence_});
  setFocusProxy(view_);

  const auto pick = [this](const QModelIndex& index) {
    if (index.isValid() && !following_) Q_EMIT picked(sorted_->mapToSource(index).row());
  };
  connect(view_, &QTreeView::activated, this, pick);
  connect(view_, &QTreeView::clicked, this, pick);
  connect(view_->selectionModel(), &QItemSelectionModel::selectionChanged, this,
          [this, pick](const QItemSelection& selected) {
            if (picks_on_arrows_) pick(selected.indexes().value(0));
          });
}

void Table::set_rows(const QStringList& headings, std::vector<Row> rows, const QString& if_empty) {
  const QScopedValueRollback quiet(following_, true);
  const int position = view_->verticalScrollBar()->value();
  if_empty_ = if_empty;
  model_->set_rows(headings, std::move(rows));
  show_rows_or_sentence();
  natural_widths_.clear();
  for (int column = 0; column < headings.size(); ++column) {
    view_->showColumn(column);
    natural_widths_.push_back(view_->natural_width(column));
  }
  share_width();
  view_->doItemsLayout();
  view_->verticalScrollBar()->setValue(position);
}

void Table::fit_height(int most_rows) {
  most_rows_ = most_rows;
  share_width();
}

void Table::set_filter(const QString& text) {
  const QScopedValueRollback quiet(following_, true);
  sorted_->setFilterFixedString(text);
  show_rows_or_sentence();
}

void Table::set_current(std::optional<std::size_t> row) {
  const QScopedValueRollback quiet(following_, true);
  const QModelIndex wanted =
      row ? sorted_->mapFromSource(model_->index(static_cast<int>(*row), 0)) : QModelIndex();
  // Setting it again would scroll back to it.
  if (wanted.row() != view_->currentIndex().row() ||
      view_->selectionModel()->hasSelection() != wanted.isValid())
    view_->setCurrentIndex(wanted);
}

void Table::show_rows_or_sentence() {
  sentence_->setText(model_->rowCount() == 0 ? if_empty_ : "Nothing matches.");
  sentence_->setVisible(sorted_->rowCount() == 0);
  view_->setVisible(sorted_->rowCount() > 0);
}

void Table::resizeEvent(QResizeEvent* /*event*/) { share_width(); }

// Spare room is spread evenly. If there is too little, the first column may get a line of its own; then
// dispensable columns go; and then the widest gives some up, and wraps if the rows are stacked.
void Table::share_width() {
  constexpr int scroll_bar_width = 10;
  constexpr int narrowest_shrunk = 140;
  constexpr int indent = 1;
  if (natural_widths_.empty()) return;
  std::vector<int> widths = natural_widths_;
  const auto spare_room = [&] {
    return width() - scroll_bar_width - std::reduce(widths.begin(), widths.end());
  };
  const auto kept = widths.begin() + static_cast<std::ptrdiff_t>(std::min(stacks_below_, widths.size()));
  view_->set_stacked(stacks_below_ > 0 && spare_room() + std::reduce(kept, widths.end()) < 0);
  if (view_->is_stacked()) widths.front() = indent;
  while (widths.size() > first_dispensable_ && spare_room() < 0) widths.pop_back();
  for (std::size_t column = 0; column < natural_widths_.size(); ++column)
    view_->setColumnHidden(static_cast<int>(column), column >= widths.size());
  const int spare = spare_room();
  const auto widest = std::max_element(widths.begin(), widths.end());
  if (spare >= 0) {
    const int first = view_->is_stacked() ? 1 : 0;
    const int count = static_cast<int>(widths.size());
    for (int column = first; column < count; ++column) widths[column] += spare / (count - first);
  } else {
    *widest = std::max(*widest + spare, std::min(*widest, narrowest_shrunk));
  }
  for (std::size_t column = 0; column < widths.size(); ++column) {
    view_->setColumnWidth(static_cast<int>(column), widths[column]);
  }
  view_->wrap_column(view_->is_stacked() && spare < 0 ? static_cast<int>(widest - widths.begin()) : -1);
  if (most_rows_ > 0) {
    setFixedHeight(view_->header()->sizeHint().height() +
                   std::min(model_->rowCount(), most_rows_) * view_->row_height() + 2);
  }
}

}  // namespace whygrad::gui
