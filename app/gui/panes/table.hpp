#pragma once

#include <QAbstractTableModel>
#include <QFrame>
#include <QIcon>
#include <optional>
#include <vector>

class QLabel;
class QSortFilterProxyModel;

namespace whygrad::gui {

struct Cell {
  enum class Look : std::uint8_t { plain, muted, code };

  QString text;
  Look look = Look::plain;
  QIcon icon;
  std::optional<double> number;  // sorts in place of the text
  QString tooltip;               // plain text; if empty, the text serves
};

using Row = std::vector<Cell>;

class TableModel final : public QAbstractTableModel {
 public:
  static constexpr int sort_role = Qt::UserRole;

  using QAbstractTableModel::QAbstractTableModel;

  // Each row has a cell for each heading. A table that keeps its shape keeps its views' places too.
  void set_rows(QStringList headings, std::vector<Row> rows);

  int rowCount(const QModelIndex& parent = {}) const override;
  int columnCount(const QModelIndex& parent = {}) const override;
  QVariant data(const QModelIndex& index, int role) const override;
  QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

 private:
  QStringList headings_;
  std::vector<Row> rows_;
};

class RowsView;

// Rows that can be sorted and filtered, or a sentence if there are none.
class Table final : public QFrame {
  Q_OBJECT

 public:
  explicit Table(const QString& name);

  void set_rows(const QStringList& headings, std::vector<Row> rows, const QString& if_empty);
  void set_filter(const QString& text);
  // The columns from this one on may go, the last first, where there is too little room.
  void make_dispensable(std::size_t first_column) { first_dispensable_ = first_column; }
  // Where this many columns do not fit side by side, each row shows the first on a line of its own.
  void stack_to_fit(std::size_t columns) { stacks_below_ = columns; }
  // By default, moving to a row with the arrow keys picks it too.
  void pick_only_on_click_or_enter() { picks_on_arrows_ = false; }
  // Makes it as high as its rows, up to this many.
  void fit_height(int most_rows);
  // Rows count as they were given. This one sends no `picked`.
  void set_current(std::optional<std::size_t> row);

 Q_SIGNALS:
  void picked(std::size_t row);

 protected:
  void resizeEvent(QResizeEvent* event) override;

 private:
  void show_rows_or_sentence();
  void share_width();

  TableModel* model_;
  QSortFilterProxyModel* sorted_;
  RowsView* view_;
  QLabel* sentence_;
  QString if_empty_;
  std::vector<int> natural_widths_;
  std::size_t first_dispensable_ = SIZE_MAX;
  std::size_t stacks_below_ = 0;
  bool picks_on_arrows_ = true;
  int most_rows_ = 0;
  bool following_ = false;
};

}  // namespace whygrad::gui
