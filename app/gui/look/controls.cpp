#include "app/gui/look/controls.hpp"

#include <QAbstractItemView>
#include <QBoxLayout>
#include <QEvent>
#include <QLineEdit>
#include <QPushButton>
#include <QRegularExpression>
#include <QSplitter>
#include <QStylePainter>
#include <QToolButton>

#include "app/gui/look/icons.hpp"
#include "app/gui/look/theme.hpp"

namespace whygrad::gui {
namespace {

class ThemeWatcher final : public QObject {
 public:
  ThemeWatcher(QWidget* widget, std::function<void()> repaint)
      : QObject(widget), repaint_(std::move(repaint)) {
    widget->installEventFilter(this);
  }

  bool eventFilter(QObject* /*watched*/, QEvent* event) override {
    if (event->type() == QEvent::StyleChange && dark_ != theme().dark) {
      dark_ = theme().dark;
      repaint_();
    }
    return false;
  }

 private:
  std::function<void()> repaint_;
  bool dark_ = theme().dark;
};

}  // namespace

QBoxLayout* stack(QWidget* parent, std::initializer_list<QWidget*> children) {
  auto* column = new QVBoxLayout(parent);
  column->setContentsMargins({});
  column->setSpacing(0);
  for (QWidget* child : children) column->addWidget(child);
  return column;
}

QSplitter* split(Qt::Orientation direction, QWidget* first, QWidget* second, const QList<int>& sizes) {
  auto* splitter = new QSplitter(direction);
  splitter->setHandleWidth(1);
  splitter->setChildrenCollapsible(false);
  splitter->addWidget(first);
  splitter->addWidget(second);
  splitter->setSizes(sizes);
  return splitter;
}

QLabel* label(const QString& text, const char* role) {
  auto* made = new QLabel;
  made->setTextFormat(Qt::PlainText);
  made->setText(text);
  made->setProperty("role", role);
  return made;
}

QLabel* placeholder(const QString& text) {
  QLabel* made = label(text, "muted");
  made->setAlignment(Qt::AlignCenter);
  made->setWordWrap(true);
  made->setContentsMargins(24, 8, 24, 8);
  made->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Expanding);
  return made;
}

QToolButton* tool_button(QAction* action) {
  auto* button = new QToolButton;
  button->setDefaultAction(action);
  return button;
}

QLineEdit* search_field(const QString& prompt) {
  auto* field = new QLineEdit;
  field->setPlaceholderText(prompt);
  field->setAccessibleName(prompt);
  field->addAction(icon(Glyph::search), QLineEdit::LeadingPosition);
  return field;
}

void on_theme_change(QWidget* widget, std::function<void()> repaint) {
  new ThemeWatcher(widget, std::move(repaint));
}

ElidedLabel::ElidedLabel(const char* role) {
  setTextFormat(Qt::PlainText);
  setProperty("role", role);
}

QSize ElidedLabel::minimumSizeHint() const {
  constexpr int always_shown = 90;
  return {std::min(sizeHint().width(), always_shown), fontMetrics().height()};
}

void ElidedLabel::paintEvent(QPaintEvent* /*event*/) {
  const QString shown =
      width() >= sizeHint().width() ? text() : fontMetrics().elidedText(text(), Qt::ElideMiddle, width());
  QStylePainter(this).drawItemText(rect(), Qt::AlignVCenter | Qt::TextSingleLine, palette(), true, shown,
                                   foregroundRole());
}

ClauseLabel::ClauseLabel(const char* role) {
  setTextFormat(Qt::PlainText);
  setProperty("role", role);
  setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
}

void ClauseLabel::set_clauses(const QString& line) {
  static const QRegularExpression joint("; |(?<! ) +\u00b7 ");
  line_ = line;
  const int room = contentsRect().width();
  QString kept = QString(line).replace('\n', ' ');
  QString shown = kept;
  while (fontMetrics().horizontalAdvance(shown) > room && kept.contains(joint)) {
    kept.truncate(kept.lastIndexOf(joint));
    shown = kept + "  …";
  }
  setText(fontMetrics().elidedText(shown, Qt::ElideRight, room + 1));
}

void ClauseLabel::resizeEvent(QResizeEvent* /*event*/) { set_clauses(line_); }

Bar::Bar(const char* role) : row_(new QHBoxLayout(this)) {
  setProperty("role", role);
  setFixedHeight(fontMetrics().height() + 24);
  row_->setContentsMargins(12, 0, 8, 0);
  row_->setSpacing(6);
}

void Bar::add(QWidget* widget, int stretch) { row_->addWidget(widget, stretch); }

void Bar::add_space() { row_->addStretch(1); }

Banner::Banner(const char* role) : row_(new QHBoxLayout(this)), message_(new QLabel) {
  setProperty("role", role);
  setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Maximum);
  message_->setTextFormat(Qt::RichText);
  message_->setWordWrap(true);
  message_->setMinimumWidth(60);
  message_->setTextInteractionFlags(Qt::TextSelectableByMouse);
  row_->setContentsMargins(12, 8, 8, 8);
  row_->addWidget(message_, 1);
  hide();
}

void Banner::set_message(const QString& markup) {
  message_->setText(markup);
  setVisible(!markup.isEmpty());
}

QPushButton* Banner::add_button(const QString& text) {
  auto* button = new QPushButton(text);
  button->setObjectName(text);
  row_->addWidget(button);
  return button;
}

Choice::Choice(const QString& name) {
  setAccessibleName(name);
  setToolTip(name);
  setSizeAdjustPolicy(AdjustToContents);
  setMaxVisibleItems(16);
}

void Choice::set_entries(const QStringList& entries) {
  const int wanted = static_cast<int>(entries.size());
  while (count() > wanted) removeItem(wanted);
  for (int index = 0; index < count(); ++index) {
    if (itemText(index) != entries[index]) setItemText(index, entries[index]);
  }
  addItems(entries.mid(count()));
}

void Choice::showPopup() {
  view()->setMinimumWidth(std::min(view()->sizeHintForColumn(0) + 24, 700));
  QComboBox::showPopup();
}

QSize Choice::minimumSizeHint() const { return {80, QComboBox::minimumSizeHint().height()}; }

void Choice::paintEvent(QPaintEvent* /*event*/) {
  QStylePainter painter(this);
  QStyleOptionComboBox option;
  initStyleOption(&option);
  const int room =
      style()->subControlRect(QStyle::CC_ComboBox, &option, QStyle::SC_ComboBoxEditField, this).width();
  const int icon_width = option.currentIcon.isNull() ? 0 : option.iconSize.width() + 4;
  option.currentText = fontMetrics().elidedText(option.currentText, Qt::ElideMiddle, room - icon_width + 2);
  painter.drawComplexControl(QStyle::CC_ComboBox, option);
  painter.drawControl(QStyle::CE_ComboBoxLabel, option);
  icon(Glyph::chevron).paint(&painter, width() - 20, (height() - 14) / 2, 14, 14);
}

}  // namespace whygrad::gui
