#pragma once

#include <QAbstractTableModel>
#include <QFrame>
#include <QIcon>
#include <optional>
#include <vector>

class QLabel;
class QSortFilterProxyModel;
class QTreeView;

namespace whygrad::gui {

struct Cell {
  enum class Look : std::uint8_t { plain, muted, code };

  QString text;
  Look look = Look::plain;
  QIcon icon;
  std::optional<double> number;  // sorts in place of the text
};

using Row = std::vector<Cell>;

class TableModel final : public QAbstractTableModel {
 public:
  static constexpr int sort_role = Qt::UserRole;

  using QAbstractTableModel::QAbstractTableModel;

  // Each row has a cell for each heading.
  void set_rows(QStringList headings, std::vector<Row> rows);

  int rowCount(const QModelIndex& parent = {}) const override;
  int columnCount(const QModelIndex& parent = {}) const override;
  QVariant data(const QModelIndex& index, int role) const override;
  QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

 private:
  QStringList headings_;
  std::vector<Row> rows_;
};

// Rows that can be sorted and filtered, or a sentence if there are none.
class Table final : public QFrame {
  Q_OBJECT

 public:
  explicit Table(const QString& name);

  void set_rows(const QStringList& headings, std::vector<Row> rows, const QString& if_empty);
  void set_filter(const QString& text);
  void make_last_column_dispensable() { last_is_dispensable_ = true; }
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
  QTreeView* view_;
  QLabel* sentence_;
  QString if_empty_;
  std::vector<int> natural_widths_;
  bool last_is_dispensable_ = false;
  bool following_ = false;
};

}  // namespace whygrad::gui
