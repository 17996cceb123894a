#include "app/gui/source/code_layout.hpp"

#include <QFontMetricsF>
#include <QTextBlock>
#include <QTextLayout>
#include <utility>

#include "app/gui/source/indentation.hpp"

namespace whygrad::gui {
namespace {

void lay_out_again(QTextBlock block, double width) {
  constexpr int hanging_columns = 2;
  QTextLayout& layout = *block.layout();
  const double left = layout.lineAt(0).x();
  const double column = QFontMetricsF(block.document()->defaultFont()).horizontalAdvance(' ');
  const double hang = std::min((indentation_of(block.text()) + hanging_columns) * column, width / 2);

  double top = CodeLayout::line_padding;
  layout.beginLayout();
  for (QTextLine line = layout.createLine(); line.isValid(); line = layout.createLine()) {
    const double indent = line.lineNumber() == 0 ? 0 : hang;
    line.setLineWidth(width - indent);
    line.setPosition({left + indent, top});
    top += line.height() + CodeLayout::line_padding;
  }
  layout.endLayout();
  block.setLineCount(layout.lineCount());
}

}  // namespace

// The base class has no hook for its line breaking, but asks for this before it uses a block's lines.
QRectF CodeLayout::blockBoundingRect(const QTextBlock& block) const {
  QRectF bounds = QPlainTextDocumentLayout::blockBoundingRect(block);
  if (!block.isValid() || !block.isVisible()) return bounds;
  if (block.layout()->lineAt(0).y() != line_padding) {
    QTextLayout& layout = *block.layout();
    double width = layout.lineAt(0).width();
    if (block.blockNumber() + 1 == wrapped_line_ && layout.textOption().wrapMode() == QTextOption::NoWrap) {
      QTextOption option = layout.textOption();
      option.setWrapMode(QTextOption::WrapAtWordBoundaryOrAnywhere);
      layout.setTextOption(option);
      width = wrapped_width_ - 2 * document()->documentMargin();
    }
    lay_out_again(block, width);
    bounds = QPlainTextDocumentLayout::blockBoundingRect(block);
  }
  return bounds.adjusted(0, 0, 0, 2 * line_padding);
}

void CodeLayout::wrap_line(int line, double width) {
  if (line == wrapped_line_ && width == wrapped_width_) return;
  wrapped_width_ = width;
  for (const int changed : {std::exchange(wrapped_line_, line), line}) {
    QTextBlock block = document()->findBlockByNumber(changed - 1);
    if (!block.isValid()) continue;
    block.clearLayout();
    blockBoundingRect(block);
  }
  Q_EMIT documentSizeChanged(documentSize());
  requestUpdate();
}

}  // namespace whygrad::gui
