#pragma once

#include <QRegularExpression>
#include <QSyntaxHighlighter>

namespace whygrad::gui {

// Colours Python, and JSON, whose tokens are nearly a subset of Python's.
class Highlighter final : public QSyntaxHighlighter {
 public:
  explicit Highlighter(QObject* parent);

 protected:
  void highlightBlock(const QString& text) override;

 private:
  // Returns where the string ends, and sets the block's state if that is on a later line.
  qsizetype color_string(const QString& text, qsizetype start, qsizetype body, const QString& quote);

  QRegularExpression token_;
};

}  // namespace whygrad::gui
