#include "app/gui/live/terminal_lines.hpp"

#include <algorithm>

namespace whygrad::gui {
namespace {

constexpr qsizetype screen_rows = 64;
constexpr qsizetype screen_columns = 2000;
constexpr qsizetype tab_columns = 8;
constexpr qsizetype longest_parameters = 32;
constexpr char16_t escape_character = 0x1b;

}  // namespace

TerminalLines::Change TerminalLines::add(const QByteArray& bytes) {
  const qsizetype given = lines_.size();
  first_changed_ = given - 1;
  const QString text = decoder_(bytes);
  for (const QChar character : text) {
    // A code that is never closed, as in binary output, must not swallow what follows.
    if (character == u'\n') reading_ = Reading::text;
    reading_ == Reading::text ? take_text(character) : take_code(character);
  }
  Change change{given - first_changed_, lines_.mid(first_changed_)};
  const qsizetype out_of_reach = std::clamp<qsizetype>(lines_.size() - screen_rows, 0, row_);
  lines_.remove(0, out_of_reach);
  row_ -= out_of_reach;
  return change;
}

void TerminalLines::take_text(QChar character) {
  if (character == u'\n' || (column_ >= screen_columns && character.isPrint())) {
    go_to_row(row_ + 1);
    column_ = 0;
  }
  if (character == escape_character) reading_ = Reading::escape;
  if (character == u'\r') column_ = 0;
  if (character == u'\b') column_ = std::max<qsizetype>(0, column_ - 1);
  if (character == u'\t') column_ = std::min(screen_columns, column_ + tab_columns - column_ % tab_columns);
  // The last two would begin a new block of the pane's document.
  if (character.category() == QChar::Other_Control || character.isNonCharacter() ||
      character == QChar::ParagraphSeparator)
    return;
  QString& line = line_to_change();
  if (line.size() <= column_) line.resize(column_ + 1, u' ');
  line[column_++] = character;
}

void TerminalLines::take_code(QChar character) {
  if (reading_ == Reading::command_string) {
    if (character == u'\a') reading_ = Reading::text;
    if (character == escape_character) reading_ = Reading::escape;
  } else if (reading_ == Reading::escape) {
    parameters_.clear();
    if (character == u'[') {
      reading_ = Reading::control_sequence;
    } else if (character == u']') {
      reading_ = Reading::command_string;
    } else if (character >= u'0') {
      reading_ = Reading::text;
    }
  } else if (character >= u'@') {
    obey(character);
    reading_ = Reading::text;
  } else if (parameters_.size() < longest_parameters) {
    parameters_ += character;
  }
}

void TerminalLines::obey(QChar command) {
  const int number = parameters_.toInt();
  const qsizetype count = std::clamp<qsizetype>(number, 1, screen_columns);
  if (command == u'A' || command == u'F') go_to_row(std::max<qsizetype>(0, row_ - count));
  if (command == u'B' || command == u'E') go_to_row(std::min(row_ + count, lines_.size() - 1));
  if (command == u'E' || command == u'F') column_ = 0;
  if (command == u'C') column_ = std::min(screen_columns, column_ + count);
  if (command == u'D') column_ = std::max<qsizetype>(0, column_ - count);
  if (command == u'G') column_ = count - 1;
  if (command == u'K' && number != 1) line_to_change().truncate(number == 0 ? column_ : 0);
}

void TerminalLines::go_to_row(qsizetype row) {
  row_ = row;
  if (row == lines_.size()) lines_.emplace_back();
}

QString& TerminalLines::line_to_change() {
  first_changed_ = std::min(first_changed_, row_);
  return lines_[row_];
}

}  // namespace whygrad::gui
