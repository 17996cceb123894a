#pragma once

#include <QTreeView>

namespace whygrad::gui {

// Paints a table's rows. When they are stacked, the first cell runs across the top of its row, and the others
// stand below it and may wrap.
class RowsView final : public QTreeView {
 public:
  RowsView();

  bool is_stacked() const { return stacked_; }
  void set_stacked(bool stacked);
  // Makes each row high enough for the longest cell of a column that is too narrow. -1 if none is.
  void wrap_column(int column);
  int row_height() const { return sizeHintForRow(0); }
  int natural_width(int column) const;

 protected:
  void drawRow(QPainter* painter, const QStyleOptionViewItem& option,
               const QModelIndex& index) const override;

 private:
  class Delegate;

  bool stacked_ = false;
  int cell_lines_ = 1;
};

}  // namespace whygrad::gui
