#include "app/gui/panes/tensor_table.hpp"

#include <QHeaderView>
#include <QTableView>
#include <cmath>

#include "app/gui/look/text.hpp"
#include "app/gui/look/theme.hpp"
#include "engine/trace/text.hpp"

namespace whygrad::gui {
namespace {

class TensorModel final : public QAbstractTableModel {
 public:
  TensorModel(trace::Shape shape, std::vector<double> elements, QObject* parent)
      : QAbstractTableModel(parent), shape_(std::move(shape)), elements_(std::move(elements)) {
    const auto count = static_cast<std::int64_t>(elements_.size());
    columns_ =
        static_cast<int>(std::max<std::int64_t>(1, shape_.empty() ? 1 : std::min(shape_.back(), count)));
  }

  int rowCount(const QModelIndex& parent = {}) const override {
    return parent.isValid() ? 0 : (static_cast<int>(elements_.size()) + columns_ - 1) / columns_;
  }

  int columnCount(const QModelIndex& parent = {}) const override { return parent.isValid() ? 0 : columns_; }

  QVariant data(const QModelIndex& index, int role) const override {
    const std::size_t position = index.row() * columns_ + index.column();
    if (!index.isValid() || position >= elements_.size()) return {};
    const double element = elements_[position];
    if (role == Qt::DisplayRole) return to_qt(trace::number_text(element));
    if (role == Qt::ToolTipRole) return QString::number(element, 'g', 9);
    if (role == Qt::TextAlignmentRole) return (Qt::AlignRight | Qt::AlignVCenter).toInt();
    if (role == Qt::ForegroundRole && !std::isfinite(element)) return theme().error;
    if (role == Qt::ForegroundRole && element == 0) return theme().muted;
    return {};
  }

  QVariant headerData(int section, Qt::Orientation orientation, int role) const override {
    if (role != Qt::DisplayRole) return {};
    if (orientation == Qt::Horizontal || shape_.size() < 3) return section;
    QStringList indices;
    std::int64_t rest = section;
    for (auto extent = shape_.rbegin() + 1; extent != shape_.rend(); ++extent) {
      indices.prepend(QString::number(rest % *extent));
      rest /= *extent;
    }
    return indices.join(',');
  }

 private:
  trace::Shape shape_;
  std::vector<double> elements_;
  int columns_;
};

}  // namespace

QWidget* make_tensor_table(const trace::Shape& shape, std::vector<double> elements) {
  constexpr int most_rows = 6;
  constexpr std::size_t always_fitting_characters = 33;
  constexpr int scroll_bar_height = 10;
  std::size_t widest = 3;
  for (const double element : elements) widest = std::max(widest, trace::number_text(element).size());
  auto* table = new QTableView;
  auto* model = new TensorModel(shape, std::move(elements), table);
  table->setAccessibleName("Elements");
  table->setModel(model);
  table->setFont(code_font());
  table->setTabKeyNavigation(false);
  table->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);

  const QFontMetrics metrics(code_font());
  const int row_height = metrics.height() + 6;
  const bool scrolls = model->columnCount() * (widest + 2) > always_fitting_characters;
  table->setHorizontalScrollBarPolicy(scrolls ? Qt::ScrollBarAlwaysOn : Qt::ScrollBarAlwaysOff);
  table->horizontalHeader()->setMinimumSectionSize(metrics.horizontalAdvance('0') *
                                                   static_cast<int>(widest + 2));
  table->horizontalHeader()->setSectionResizeMode(QHeaderView::Stretch);
  table->horizontalHeader()->setDefaultAlignment(Qt::AlignRight | Qt::AlignVCenter);
  table->horizontalHeader()->setFixedHeight(row_height);
  table->verticalHeader()->setMinimumSectionSize(row_height);
  table->verticalHeader()->setDefaultSectionSize(row_height);
  table->verticalHeader()->setVisible(shape.size() > 1);
  table->setFixedHeight((std::min(model->rowCount(), most_rows) + 1) * row_height + 2 +
                        (scrolls ? scroll_bar_height : 0));
  return table;
}

}  // namespace whygrad::gui
