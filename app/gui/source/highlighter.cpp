#include "app/gui/source/highlighter.hpp"

#include "app/gui/look/theme.hpp"

namespace whygrad::gui {
namespace {

// A block's state is the character of the triple quote that it leaves open.
constexpr int no_open_string = -1;

constexpr const char* token_pattern =
    R"re((?<comment>#.*)|(?:\b[rRbBfFuU]{1,2})?(?<quote>"""|'''|"|')|)re"
    R"re(\b(?<keyword>and|as|assert|async|await|break|class|continue|def|del|elif|else|except|finally|for|)re"
    R"re(from|global|if|import|in|is|lambda|nonlocal|not|or|pass|raise|return|try|while|with|yield)\b|)re"
    R"re((?<number>\b(?:True|False|None|true|false|null)\b|\b\d[\w.]*(?:(?<=[eE])[-+]\d+)?)|)re"
    R"re((?<call>^\s*@[\w.]+|\b\w+(?=\()))re";

}  // namespace

Highlighter::Highlighter(QObject* parent)
    : QSyntaxHighlighter(parent), token_(token_pattern, QRegularExpression::UseUnicodePropertiesOption) {}

void Highlighter::highlightBlock(const QString& text) {
  const Theme& colors = theme();
  const std::pair<const char*, QColor> kinds[] = {{"comment", colors.muted},
                                                  {"keyword", colors.keyword},
                                                  {"number", colors.number},
                                                  {"call", colors.call}};
  setCurrentBlockState(no_open_string);
  qsizetype position = 0;
  if (previousBlockState() != no_open_string) {
    position = color_string(text, 0, 0, QString(3, QChar(previousBlockState())));
  }
  for (auto match = token_.match(text, position); match.hasMatch(); match = token_.match(text, position)) {
    position = match.capturedEnd();
    if (match.hasCaptured("quote")) {
      position = color_string(text, match.capturedStart(), position, match.captured("quote"));
    }
    for (const auto& [kind, color] : kinds) {
      if (match.hasCaptured(kind)) setFormat(match.capturedStart(), match.capturedLength(), color);
    }
  }
}

qsizetype Highlighter::color_string(const QString& text, qsizetype start, qsizetype body,
                                    const QString& quote) {
  qsizetype end = body;
  while (end < text.size() && !QStringView(text).mid(end).startsWith(quote)) end += text[end] == '\\' ? 2 : 1;
  if (end >= text.size() && quote.size() == 3) setCurrentBlockState(quote[0].unicode());
  end = std::min(end + quote.size(), text.size());
  setFormat(start, end - start, theme().string);
  return end;
}

}  // namespace whygrad::gui
