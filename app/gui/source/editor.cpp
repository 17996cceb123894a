#include "app/gui/source/editor.hpp"

#include <QPainter>
#include <QScrollBar>
#include <QTextBlock>
#include <QToolTip>

#include "app/gui/look/controls.hpp"
#include "app/gui/look/icons.hpp"
#include "app/gui/look/text.hpp"
#include "app/gui/look/theme.hpp"
#include "app/gui/source/code_layout.hpp"
#include "app/gui/source/highlighter.hpp"
#include "app/gui/source/indentation.hpp"

namespace whygrad::gui {
namespace {

constexpr int mark_size = 13;
constexpr int gutter_padding = 6;

int offset_of_column(const QString& line, int column) {
  int offset = 0;
  for (int passed = 1; passed < column && offset < line.size(); ++passed) {
    offset += line[offset].isHighSurrogate() ? 2 : 1;
  }
  return offset;
}

}  // namespace

Editor::Editor() : gutter_(new QWidget(this)), highlighter_(new Highlighter(this)) {
  setAccessibleName("Source");
  setFont(code_font());
  setLineWrapMode(NoWrap);
  gutter_->installEventFilter(this);
  connect(this, &QPlainTextEdit::blockCountChanged, this, &Editor::place_gutter);
  connect(this, &QPlainTextEdit::updateRequest, gutter_, qOverload<>(&QWidget::update));
  on_theme_change(this, [this] {
    highlighter_->rehighlight();
    paint_marks();
  });
}

void Editor::show_text(QTextDocument* text, bool editable) {
  marks_.clear();
  focus_ = {};
  paint_marks();
  if (text != document()) {
    text->setDefaultFont(font());
    setDocument(text);
    highlighter_->setDocument(text);
    highlighter_->rehighlight();
  }
  setTabStopDistance(fontMetrics().horizontalAdvance(' ') * indent_width);
  setReadOnly(!editable);
  if (!editable) setTextInteractionFlags(Qt::TextSelectableByMouse | Qt::TextSelectableByKeyboard);
  place_gutter();
}

void Editor::set_line_numbers(std::vector<int> numbers) {
  line_numbers_ = std::move(numbers);
  gutter_->update();
}

void Editor::set_marks(const std::vector<Mark>& marks) {
  marks_.clear();
  for (const Mark& mark : marks) {
    if (const QTextCursor range = range_of(mark.span); !range.isNull()) marks_.push_back({range, mark});
  }
  paint_marks();
}

void Editor::set_problem(const Mark& mark) {
  std::erase_if(marks_, [](const PlacedMark& placed) { return placed.is_problem; });
  if (const QTextCursor range = range_of(mark.span); !range.isNull())
    marks_.insert(marks_.begin(), {range, mark, true});
  paint_marks();
}

void Editor::set_focus_span(const trace::Span& span) {
  focus_ = range_of(span);
  paint_marks();
}

void Editor::go_to(const trace::Span& span) {
  QTextCursor cursor = range_of(span);
  if (cursor.isNull()) return;
  cursor.setPosition(cursor.selectionStart());
  wrap_line(span.line);
  horizontalScrollBar()->setValue(0);
  const bool in_view = viewport()->rect().contains(cursorRect(cursor));
  setTextCursor(cursor);
  if (!in_view) centerCursor();
}

void Editor::wrap_line(int line) {
  wrapped_line_ = line;
  if (auto* layout = dynamic_cast<CodeLayout*>(document()->documentLayout()))
    layout->wrap_line(line, viewport()->width());
}

int Editor::top_line() const { return firstVisibleBlock().blockNumber() + 1; }

void Editor::scroll_to(int top_line, int sideways) {
  if (top_line != this->top_line())
    verticalScrollBar()->setValue(document()->findBlockByNumber(top_line - 1).firstLineNumber());
  horizontalScrollBar()->setValue(sideways);
}

int Editor::current_line() const { return textCursor().blockNumber() + 1; }

int Editor::current_column() const {
  const QTextCursor cursor = textCursor();
  return static_cast<int>(cursor.block().text().left(cursor.positionInBlock()).toUcs4().size()) + 1;
}

// A span of several lines is marked on its first alone.
QTextCursor Editor::range_of(const trace::Span& span) const {
  const QTextBlock block = document()->findBlockByNumber(span.line - 1);
  if (span.line < 1 || !block.isValid()) return {};
  const QString line = block.text();
  const bool ends_here = span.end_line == span.line && span.end_column > span.column;
  int start = span.column > 0 ? offset_of_column(line, span.column) : indentation_of(line);
  const int end = ends_here ? offset_of_column(line, span.end_column) : static_cast<int>(line.size());
  if (start == end) start = std::max(0, end - 1);
  QTextCursor range(block);
  range.setPosition(block.position() + start);
  range.setPosition(block.position() + end, QTextCursor::KeepAnchor);
  return range;
}

void Editor::paint_marks() {
  QList<QTextEdit::ExtraSelection> layers;
  QColor focus_color = theme().accent;
  for (auto placed = marks_.rbegin(); placed != marks_.rend(); ++placed) {
    const QColor color = theme().color(placed->mark.severity);
    const bool is_note = placed->mark.severity == analysis::Severity::note;
    if (!is_note && placed->range == focus_) focus_color = color;
    QTextEdit::ExtraSelection underline{placed->range, {}};
    underline.format.setUnderlineStyle(is_note ? QTextCharFormat::DotLine : QTextCharFormat::WaveUnderline);
    underline.format.setUnderlineColor(color);
    if (placed->is_problem) underline.format.setBackground(tint(color, 0.25));
    layers << underline;
  }
  if (!focus_.isNull()) {
    QTextEdit::ExtraSelection shade{focus_, {}};
    focus_color.setAlphaF(0.17F);
    shade.format.setBackground(focus_color);
    layers << shade;
  }
  setExtraSelections(layers);
  viewport()->update();
  gutter_->update();
}

void Editor::paintEvent(QPaintEvent* event) {
  QPainter painter(viewport());
  const int first = firstVisibleBlock().blockNumber();
  const int last = cursorForPosition(viewport()->rect().bottomLeft()).blockNumber();
  for (auto placed = marks_.rbegin(); placed != marks_.rend(); ++placed) {
    const QTextBlock block = placed->range.block();
    const bool in_view = block.blockNumber() >= first && block.blockNumber() <= last;
    if (!in_view || placed->mark.severity == analysis::Severity::note) continue;
    const QRectF row = blockBoundingGeometry(block).translated(contentOffset());
    painter.fillRect(QRectF(0, row.y(), width(), row.height()),
                     tint(theme().color(placed->mark.severity), 0.08));
  }
  painter.end();
  QPlainTextEdit::paintEvent(event);
}

void Editor::place_gutter() {
  const int digits = std::max(2, static_cast<int>(QString::number(blockCount()).size()));
  const int width = mark_size + digits * fontMetrics().horizontalAdvance('0') + 3 * gutter_padding;
  setViewportMargins(width, gutter_padding, 0, 0);
  gutter_->setGeometry(0, viewport()->y(), width, viewport()->height());
}

void Editor::paint_gutter() {
  QPainter painter(gutter_);
  painter.setFont(font());
  const int line_height = fontMetrics().height() + 2 * CodeLayout::line_padding;
  for (QTextBlock block = firstVisibleBlock(); block.isValid(); block = block.next()) {
    const int top = qRound(blockBoundingGeometry(block).translated(contentOffset()).top());
    if (top > gutter_->height()) break;
    if (!block.isVisible()) continue;
    const int row = block.blockNumber();
    const int number = row < std::ssize(line_numbers_) ? line_numbers_[row] : row + 1;
    if (number == 0) continue;
    painter.setPen(block == textCursor().block() ? theme().text : theme().muted);
    painter.drawText(0, top, gutter_->width() - gutter_padding, line_height,
                     Qt::AlignRight | Qt::AlignVCenter, QString::number(number));
    const auto worst = std::find_if(marks_.begin(), marks_.end(),
                                    [&](const PlacedMark& placed) { return placed.range.block() == block; });
    if (worst == marks_.end()) continue;
    icon(worst->mark.severity)
        .paint(&painter, gutter_padding, top + (line_height - mark_size) / 2, mark_size, mark_size);
  }
}

void Editor::show_tooltip(const QPoint& position, const QPoint& screen_position) {
  const QTextBlock block = cursorForPosition(position).block();
  QStringList messages;
  for (const PlacedMark& placed : marks_) {
    if (placed.range.block() == block) messages << placed.mark.message;
  }
  QToolTip::showText(screen_position, tooltip(messages.join('\n')), this);
}

bool Editor::viewportEvent(QEvent* event) {
  if (event->type() == QEvent::Resize) place_gutter();
  if (event->type() != QEvent::ToolTip) return QPlainTextEdit::viewportEvent(event);
  const auto* help = static_cast<QHelpEvent*>(event);
  show_tooltip(help->pos(), help->globalPos());
  return true;
}

bool Editor::eventFilter(QObject* watched, QEvent* event) {
  if (watched != gutter_) return QPlainTextEdit::eventFilter(watched, event);
  if (event->type() == QEvent::Paint) {
    paint_gutter();
  } else if (event->type() == QEvent::ToolTip) {
    viewportEvent(event);
  } else if (event->type() == QEvent::MouseButtonPress) {
    setTextCursor(QTextCursor(cursorForPosition(static_cast<QMouseEvent*>(event)->pos()).block()));
    Q_EMIT place_picked(current_line(), 0);
  } else {
    return false;
  }
  return true;
}

void Editor::resizeEvent(QResizeEvent* event) {
  QPlainTextEdit::resizeEvent(event);
  place_gutter();
  wrap_line(wrapped_line_);
}

void Editor::mouseReleaseEvent(QMouseEvent* event) {
  QPlainTextEdit::mouseReleaseEvent(event);
  if (!textCursor().hasSelection()) Q_EMIT place_picked(current_line(), current_column());
}

void Editor::keyPressEvent(QKeyEvent* event) {
  if (!isReadOnly() && edit_indentation(*this, *event)) return;
  const int line = current_line();
  const int revision = document()->revision();
  QPlainTextEdit::keyPressEvent(event);
  if (current_line() != line && document()->revision() == revision && !textCursor().hasSelection()) {
    Q_EMIT place_picked(current_line(), 0);
  }
}

}  // namespace whygrad::gui
