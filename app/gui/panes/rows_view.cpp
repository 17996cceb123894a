#include "app/gui/panes/rows_view.hpp"

#include <QHeaderView>
#include <QPainter>
#include <QStyledItemDelegate>
#include <utility>

#include "app/gui/look/theme.hpp"

namespace whygrad::gui {
namespace {

int code_line_height() { return QFontMetrics(code_font()).height(); }

}  // namespace

class RowsView::Delegate final : public QStyledItemDelegate {
 public:
  explicit Delegate(RowsView& view) : QStyledItemDelegate(&view), view_(view) {}

  QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const override {
    return QStyledItemDelegate::sizeHint(option, index) +
           QSize(0, view_.stacked_ ? view_.cell_lines_ * code_line_height() : 0);
  }

  void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override {
    QStyleOptionViewItem lower = option;
    if (view_.stacked_) {
      view_.style()->drawControl(QStyle::CE_ItemViewItem, &option, painter, &view_);
      if (index.column() == 0) return;
      lower.rect.setTop(option.rect.top() + code_line_height());
      lower.features.setFlag(QStyleOptionViewItem::WrapText, view_.cell_lines_ > 1);
    }
    QStyledItemDelegate::paint(painter, lower, index);
  }

 private:
  RowsView& view_;
};

RowsView::RowsView() { setItemDelegate(new Delegate(*this)); }

void RowsView::set_stacked(bool stacked) {
  if (std::exchange(stacked_, stacked) != stacked) doItemsLayout();
}

void RowsView::wrap_column(int column) {
  constexpr int padding = 20;
  int lines = 1;
  const QFontMetrics metrics(code_font());
  const QRect room(0, 0, std::max(1, columnWidth(column) - padding), 0);
  for (int row = 0; column >= 0 && row < model()->rowCount(); ++row) {
    const QString text = model()->index(row, column).data().toString();
    lines = std::max(lines, qRound(metrics.boundingRect(room, Qt::TextWordWrap, text).height() /
                                   static_cast<double>(metrics.lineSpacing())));
  }
  if (std::exchange(cell_lines_, lines) != lines) doItemsLayout();
}

int RowsView::natural_width(int column) const {
  return std::max(sizeHintForColumn(column), header()->sectionSizeHint(column));
}

void RowsView::drawRow(QPainter* painter, const QStyleOptionViewItem& option,
                       const QModelIndex& index) const {
  QTreeView::drawRow(painter, option, index);
  if (!stacked_) return;
  constexpr int margin = 9;
  const QModelIndex first = index.siblingAtColumn(0);
  QRect line(margin, option.rect.top() + 3, viewport()->width() - 2 * margin, code_line_height());
  if (const auto glyph = first.data(Qt::DecorationRole).value<QIcon>(); !glyph.isNull()) {
    glyph.paint(painter, QRect(line.topLeft(), QSize(iconSize().width(), line.height())));
    line.setLeft(line.left() + iconSize().width() + 5);
  }
  painter->save();
  painter->setFont(code_font());
  painter->setPen(theme().text);
  // Paths differ most in their ends.
  painter->drawText(line, Qt::AlignVCenter | Qt::TextSingleLine,
                    painter->fontMetrics().elidedText(first.data().toString(), Qt::ElideLeft, line.width()));
  painter->restore();
}

}  // namespace whygrad::gui
