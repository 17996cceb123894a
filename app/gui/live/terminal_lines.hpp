#pragma once

#include <QStringDecoder>
#include <QStringList>

namespace whygrad::gui {

// Turns a program's output into the lines that a terminal would show. It obeys what progress bars use to
// redraw themselves, and drops colours and all other control codes.
class TerminalLines {
 public:
  // The last `replaced` lines that were given before give way to `lines`. At first there is one, empty.
  struct Change {
    qsizetype replaced = 0;
    QStringList lines;
  };

  // The bytes may end within a character or a code.
  Change add(const QByteArray& bytes);

 private:
  enum class Reading : std::uint8_t { text, escape, control_sequence, command_string };

  void take_text(QChar character);
  void take_code(QChar character);
  void obey(QChar command);
  void go_to_row(qsizetype row);
  QString& line_to_change();

  QStringDecoder decoder_{QStringDecoder::Utf8};
  Reading reading_ = Reading::text;
  QString parameters_;
  QStringList lines_{QString()};  // the last few, which the cursor can reach
  qsizetype row_ = 0;
  qsizetype column_ = 0;
  qsizetype first_changed_ = 0;
};

}  // namespace whygrad::gui
