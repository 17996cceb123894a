#include "app/gui/source/differences.hpp"

#include <QTextBlock>
#include <QTextCursor>
#include <algorithm>
#include <vector>

#include "app/gui/look/text.hpp"
#include "engine/edits/patch.hpp"

namespace whygrad::gui {
namespace {

struct TextChange {
  int position = 0;
  QString removed;
  QString added;
};

void drop_common_ends(TextChange& change) {
  QString& removed = change.removed;
  QString& added = change.added;
  qsizetype head =
      std::mismatch(removed.cbegin(), removed.cend(), added.cbegin(), added.cend()).first - removed.cbegin();
  if (head > 0 && removed.at(head - 1).isHighSurrogate()) --head;
  qsizetype tail =
      std::mismatch(removed.crbegin(), removed.crend() - head, added.crbegin(), added.crend() - head).first -
      removed.crbegin();
  if (tail > 0 && removed.at(removed.size() - tail).isLowSurrogate()) --tail;
  change = {change.position + static_cast<int>(head), removed.chopped(tail).mid(head),
            added.chopped(tail).mid(head)};
}

std::vector<TextChange> text_changes(const QString& before, const QString& after) {
  std::vector<TextChange> changes;
  int line = 1;
  int position = 0;
  for (const edits::DiffHunk& hunk : edits::diff_lines(before.toStdString(), after.toStdString(), 0)) {
    for (; line < hunk.old_line; ++line) position = static_cast<int>(before.indexOf('\n', position)) + 1;
    TextChange change{.position = position};
    for (const edits::DiffLine& each : hunk.lines) {
      if (each.sign != '+') change.removed += to_qt(each.text);
      if (each.sign != '-') change.added += to_qt(each.text);
    }
    drop_common_ends(change);
    changes.push_back(change);
  }
  return changes;
}

}  // namespace

void replace_differences(QTextDocument& document, const QString& wanted) {
  // `toPlainText` would turn no-break spaces into spaces.
  const std::vector<TextChange> changes =
      text_changes(document.toRawText().replace(QChar::ParagraphSeparator, '\n'), wanted);
  if (changes.empty()) return;
  // Undo returns to this place. It also keeps Qt from joining an insertion to what was just typed there.
  QTextCursor cursor(document.findBlock(changes.front().position));
  cursor.beginEditBlock();
  for (auto change = changes.rbegin(); change != changes.rend(); ++change) {
    cursor.setPosition(change->position);
    cursor.setPosition(change->position + static_cast<int>(change->removed.size()), QTextCursor::KeepAnchor);
    cursor.insertText(change->added);
  }
  cursor.endEditBlock();
}

}  // namespace whygrad::gui
