#include "app/gui/source/indentation.hpp"

#include <QKeyEvent>
#include <QPlainTextEdit>
#include <QTextBlock>

namespace whygrad::gui {
namespace {

void shift_lines(QTextCursor cursor, bool deeper) {
  const QTextDocument* text = cursor.document();
  const int first = text->findBlock(cursor.selectionStart()).blockNumber();
  const int last = text->findBlock(cursor.selectionEnd() - (cursor.hasSelection() ? 1 : 0)).blockNumber();
  cursor.beginEditBlock();
  for (int number = first; number <= last; ++number) {
    const QTextBlock block = text->findBlockByNumber(number);
    const bool tabbed = block.text().startsWith('\t');
    QTextCursor start(block);
    if (deeper) {
      start.insertText(tabbed ? "\t" : QString(indent_width, ' '));
    } else {
      const int removed = tabbed ? 1 : std::min(indent_width, indentation_of(block.text()));
      start.movePosition(QTextCursor::Right, QTextCursor::KeepAnchor, removed);
      start.removeSelectedText();
    }
  }
  cursor.endEditBlock();
}

}  // namespace

int indentation_of(const QString& line) {
  int width = 0;
  while (width < line.size() && line[width].isSpace()) ++width;
  return width;
}

bool edit_indentation(QPlainTextEdit& editor, const QKeyEvent& event) {
  QTextCursor cursor = editor.textCursor();
  const QString before = cursor.block().text().left(cursor.positionInBlock());
  const QString indentation = before.left(indentation_of(before));
  if (event.key() == Qt::Key_Return || event.key() == Qt::Key_Enter) {
    const QString level = indentation.contains('\t') ? "\t" : QString(indent_width, ' ');
    cursor.insertText('\n' + indentation + (before.trimmed().endsWith(':') ? level : QString()));
    editor.ensureCursorVisible();
  } else if (event.key() == Qt::Key_Tab && !cursor.hasSelection()) {
    cursor.insertText(indentation.contains('\t') ? "\t"
                                                 : QString(indent_width - before.size() % indent_width, ' '));
  } else if (event.key() == Qt::Key_Tab || event.key() == Qt::Key_Backtab) {
    shift_lines(cursor, event.key() == Qt::Key_Tab);
  } else {
    return false;
  }
  return true;
}

}  // namespace whygrad::gui
