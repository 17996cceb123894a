#pragma once

#include <QPlainTextEdit>
#include <vector>

#include "engine/analysis/diagnosis.hpp"

namespace whygrad::gui {

class Highlighter;

struct Mark {
  trace::Span span;
  analysis::Severity severity = analysis::Severity::error;
  QString message;
};

// Source text with colours, line numbers and findings marked in place.
class Editor final : public QPlainTextEdit {
  Q_OBJECT

 public:
  Editor();

  void show_text(QTextDocument* text, bool editable);
  // One for each line, where 0 shows none. Without them the lines count from 1.
  void set_line_numbers(std::vector<int> numbers);
  // Marks stay with their text as it is edited.
  void set_marks(const std::vector<Mark>& marks);
  // Why the text does not run. It replaces the last such mark, and goes with the next `set_marks`.
  void set_problem(const Mark& mark);
  // Shades what the selection stands for. An unknown span shades nothing.
  void set_focus_span(const trace::Span& span);
  // Its line is wrapped if it is too long, since scrolling sideways would hide where all lines begin.
  void go_to(const trace::Span& span);
  int top_line() const;
  void scroll_to(int top_line, int sideways);
  int current_line() const;
  int current_column() const;

 Q_SIGNALS:
  // The user moved the caret without typing. Columns count code points from 1.
  void place_picked(int line, int column);

 protected:
  bool viewportEvent(QEvent* event) override;
  bool eventFilter(QObject* watched, QEvent* event) override;
  void paintEvent(QPaintEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;
  void mouseReleaseEvent(QMouseEvent* event) override;

 private:
  struct PlacedMark {
    QTextCursor range;
    Mark mark;
    bool is_problem = false;
  };

  QTextCursor range_of(const trace::Span& span) const;
  void wrap_line(int line);
  void place_gutter();
  void paint_gutter();
  void paint_marks();
  void show_tooltip(const QPoint& position, const QPoint& screen_position);

  QWidget* gutter_;
  Highlighter* highlighter_;
  std::vector<PlacedMark> marks_;  // worst first
  std::vector<int> line_numbers_;
  QTextCursor focus_;
  int wrapped_line_ = 0;
};

}  // namespace whygrad::gui
