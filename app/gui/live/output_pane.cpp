#include "app/gui/live/output_pane.hpp"

#include <QRegularExpression>
#include <QScrollBar>
#include <QTextBlock>

#include "app/gui/look/text.hpp"
#include "app/gui/look/theme.hpp"

namespace whygrad::gui {

OutputPane::OutputPane() {
  constexpr int most_lines = 10'000;
  setObjectName("Job output");
  setAccessibleName("What the job printed");
  setPlaceholderText("The job has printed nothing yet.");
  setReadOnly(true);
  setTextInteractionFlags(Qt::TextSelectableByMouse | Qt::TextSelectableByKeyboard);
  setMaximumBlockCount(most_lines);
  setFont(code_font());
  document()->setDocumentMargin(8);
}

void OutputPane::begin_anew() {
  clear();
  terminal_ = {};
}

void OutputPane::add(const QByteArray& bytes) {
  const bool was_at_the_end = is_at_the_end();

  const TerminalLines::Change change = terminal_.add(bytes);
  QTextCursor cursor(
      document()->findBlockByNumber(std::max(0, blockCount() - static_cast<int>(change.replaced))));
  cursor.movePosition(QTextCursor::End, QTextCursor::KeepAnchor);
  cursor.insertText(change.lines.join('\n'));
  if (was_at_the_end) verticalScrollBar()->setValue(verticalScrollBar()->maximum());
}

void OutputPane::note_skipped(qint64 bytes) {
  add(("\n[" + counted(bytes, "byte") + " came too fast to be shown]\n").toUtf8());
}

QString OutputPane::last_lines(int count) const {
  QStringList lines;
  for (QTextBlock block = document()->lastBlock(); block.isValid() && lines.size() < count;
       block = block.previous()) {
    if (!block.text().trimmed().isEmpty()) lines.prepend(block.text().trimmed());
  }
  return lines.join('\n');
}

QString OutputPane::last_line_before(const QRegularExpression& mark) const {
  const int end = document()->characterCount() - 1;
  const QTextCursor found = document()->find(mark, end, QTextDocument::FindBackward);
  if (found.isNull()) return {};
  QTextBlock block = found.block();
  QString line = block.text().left(found.selectionStart() - block.position());
  const auto is_letter = [](QChar character) { return character.isLetter(); };
  while (block.isValid() && std::none_of(line.cbegin(), line.cend(), is_letter)) {
    block = block.previous();
    line = block.text();
  }
  return line.trimmed();
}

void OutputPane::resizeEvent(QResizeEvent* event) {
  const bool was_at_the_end = is_at_the_end();
  QPlainTextEdit::resizeEvent(event);
  if (was_at_the_end) verticalScrollBar()->setValue(verticalScrollBar()->maximum());
}

bool OutputPane::is_at_the_end() const {
  return verticalScrollBar()->value() >= verticalScrollBar()->maximum();
}

}  // namespace whygrad::gui
