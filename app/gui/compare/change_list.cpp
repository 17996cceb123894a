#include "app/gui/compare/change_list.hpp"

#include <QAbstractTextDocumentLayout>
#include <QPainter>
#include <QStyledItemDelegate>
#include <QTextDocument>
#include <QtMath>
#include <utility>

#include "app/gui/look/text.hpp"
#include "app/gui/look/theme.hpp"
#include "viz/report/coverage_text.hpp"

namespace whygrad::gui {
namespace {

// An item's own text is all that it says, for screen readers. A heading has only a title.
enum ChangeRole {
  change_number_role = Qt::UserRole,
  change_title_role,
  change_style_role,
  change_text_role,
  change_remark_role
};

QColor color_of_change(report::Style style) {
  if (style == report::Style::error) return theme().error;
  if (style == report::Style::warning) return theme().warning;
  return style == report::Style::good ? theme().healthy : theme().muted;
}

// Rows are as tall as their words need, so nothing is cut off.
class ChangeDelegate final : public QStyledItemDelegate {
 public:
  explicit ChangeDelegate(QListWidget* list) : QStyledItemDelegate(list), list_(list) {}

  QSize sizeHint(const QStyleOptionViewItem& /*option*/, const QModelIndex& index) const override {
    QTextDocument words;
    lay_out(words, index);
    return {0, qCeil(words.size().height()) + 2 * padding.y()};
  }

  void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override {
    painter->save();
    if (!index.flags().testFlag(Qt::ItemIsSelectable)) painter->fillRect(option.rect, theme().chrome);
    if (option.state.testFlag(QStyle::State_Selected)) painter->fillRect(option.rect, theme().selection);
    if (option.state.testFlag(QStyle::State_HasFocus))
      painter->fillRect(0, option.rect.y(), 3, option.rect.height(), theme().accent);
    QTextDocument words;
    lay_out(words, index);
    QAbstractTextDocumentLayout::PaintContext context;
    context.palette.setColor(QPalette::Text, theme().text);
    painter->translate(option.rect.topLeft() + padding);
    words.documentLayout()->draw(painter, context);
    painter->restore();
  }

 private:
  static constexpr QPoint padding{12, 6};

  void lay_out(QTextDocument& words, const QModelIndex& index) const {
    const auto style = static_cast<report::Style>(index.data(change_style_role).toInt());
    QString markup =
        "<b>" + colored(escaped(index.data(change_title_role).toString()), color_of_change(style)) + "</b>";
    if (const QString text = index.data(change_text_role).toString(); !text.isEmpty())
      markup += "<br>" + prose(text);
    if (const QString remark = index.data(change_remark_role).toString(); !remark.isEmpty())
      markup += "<br>" + colored(prose(remark), theme().muted);
    words.setDefaultFont(list_->font());
    words.setDocumentMargin(0);
    words.setHtml(markup);
    words.setTextWidth(list_->viewport()->width() - 2 * padding.x());
  }

  QListWidget* list_;
};

}  // namespace

ChangeList::ChangeList() {
  setObjectName("Changes");
  setAccessibleName("Changes");
  setItemDelegate(new ChangeDelegate(this));
  setWordWrap(true);  // so rows are measured again when the width changes
  setResizeMode(QListView::Adjust);
  setVerticalScrollMode(QAbstractItemView::ScrollPerPixel);
  setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  const auto announce = [this](const QListWidgetItem* entry) {
    if (entry != nullptr && entry->data(change_number_role).isValid())
      Q_EMIT chosen(entry->data(change_number_role).toULongLong());
  };
  connect(this, &QListWidget::currentItemChanged, this, announce);
  // The user may have wandered off in the graphs since.
  connect(this, &QListWidget::itemClicked, this, announce);
  connect(this, &QListWidget::itemActivated, this, announce);
}

QListWidgetItem* ChangeList::add_entry(const std::string& title, report::Style style, const std::string& text,
                                       const std::string& remark) {
  auto* entry = new QListWidgetItem(
      to_qt(text.empty() ? title : title + ": " + text + (remark.empty() ? "" : "; " + remark)));
  entry->setData(change_title_role, to_qt(title));
  entry->setData(change_style_role, static_cast<int>(style));
  entry->setData(change_text_role, to_qt(text));
  entry->setData(change_remark_role, to_qt(remark));
  addItem(entry);
  return entry;
}

void ChangeList::add_heading(std::string_view heading) {
  add_entry(to_qt(heading).toUpper().toStdString(), report::Style::faint, "")->setFlags(Qt::NoItemFlags);
}

void ChangeList::show_changes(const compare::Comparison& comparison,
                              const std::vector<report::Change>& changes) {
  {
    const QSignalBlocker quiet(this);
    clear();
  }
  std::optional<report::Change::Topic> topic;
  for (std::size_t at = 0; at < changes.size(); ++at) {
    const report::Change& change = changes[at];
    if (std::exchange(topic, change.topic) != change.topic) add_heading(report::heading_of(change.topic));
    add_entry(change.title, change.style, change.text, change.remark)
        ->setData(change_number_role, static_cast<qulonglong>(at));
  }
  add_heading("what was compared");
  add_entry("both", report::Style::faint, report::compared_text(comparison));
  if (!comparison.renamed.empty())
    add_entry("renamed", report::Style::faint, report::renamed_text(comparison));
  for (const std::string& sentence : comparison.left_out)
    add_entry("not compared", report::Style::warning, sentence);
  for (const compare::Side side : compare::sides) {
    add_entry(std::string(side_name(side)), report::Style::faint,
              report::coverage_text(comparison.runs[side].processes.front()));
  }
}

void ChangeList::choose(std::size_t change) {
  for (int at = 0; at < count(); ++at) {
    if (item(at)->data(change_number_role) == static_cast<qulonglong>(change)) setCurrentRow(at);
  }
}

}  // namespace whygrad::gui
