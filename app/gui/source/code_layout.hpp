#pragma once

#include <QPlainTextDocumentLayout>

namespace whygrad::gui {

// Puts some air between lines, and indents the rest of a wrapped line so that Python's blocks stay readable.
class CodeLayout final : public QPlainTextDocumentLayout {
 public:
  static constexpr int line_padding = 2;  // above and below

  using QPlainTextDocumentLayout::QPlainTextDocumentLayout;

  QRectF blockBoundingRect(const QTextBlock& block) const override;
  // Wraps this one line, counted from 1, also where the others are not wrapped. It replaces the last such.
  void wrap_line(int line, double width);

 private:
  int wrapped_line_ = 0;
  double wrapped_width_ = 0;
};

}  // namespace whygrad::gui
