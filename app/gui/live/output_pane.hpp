#pragma once

#include <QPlainTextEdit>

#include "app/gui/live/terminal_lines.hpp"

namespace whygrad::gui {

// The latest lines that the job has printed, as plain text. It keeps to the end unless the user scrolls away.
class OutputPane final : public QPlainTextEdit {
 public:
  OutputPane();

  void begin_anew();
  void add(const QByteArray& bytes);
  void note_skipped(qint64 bytes);
  // The last that are not blank.
  QString last_lines(int count) const;
  // The last line with words in it that comes before the last match of `mark`. Empty without a match.
  QString last_line_before(const QRegularExpression& mark) const;

 protected:
  void resizeEvent(QResizeEvent* event) override;

 private:
  bool is_at_the_end() const;

  TerminalLines terminal_;
};

}  // namespace whygrad::gui
