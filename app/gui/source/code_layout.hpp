#pragma once

#include <QPlainTextDocumentLayout>

namespace whygrad::gui {

// Puts some air between lines, and indents the rest of a wrapped line so that Python's blocks stay readable.
class CodeLayout final : public QPlainTextDocumentLayout {
 public:
  static constexpr int line_padding = 2;  // above and below

  using QPlainTextDocumentLayout::QPlainTextDocumentLayout;

  QRectF blockBoundingRect(const QTextBlock& block) const override;
};

}  // namespace whygrad::gui
