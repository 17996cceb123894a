#include "app/gui/look/text.hpp"

#include <QFile>
#include <QLocale>

#include "app/gui/look/theme.hpp"
#include "engine/analysis/message.hpp"

namespace whygrad::gui {

QString to_qt(std::string_view text) {
  return QString::fromUtf8(text.data(), static_cast<qsizetype>(text.size()));
}

std::string to_path(const QString& name) { return QFile::encodeName(name).toStdString(); }

QString path_to_qt(const std::string& path) { return QFile::decodeName(path.c_str()); }

QString capitalized(const QString& text) { return text.left(1).toUpper() + text.mid(1); }

QString escaped(const QString& text) { return text.toHtmlEscaped().replace('\n', "<br>"); }

QString as_code(const QString& text) {
  return "<span style=\"font-family:'" + code_font().family() + "'\">" + escaped(text) + "</span>";
}

QString prose(const QString& text) {
  QString markup;
  for (const analysis::TextSpan& span : analysis::spans_of(text.toStdString())) {
    markup += span.is_code ? colored(as_code(to_qt(span.text)), theme().call) : escaped(to_qt(span.text));
  }
  return markup;
}

QString statement(const std::string& text) { return prose(capitalized(to_qt(text))); }

QString sentence(const std::string& text) { return text.empty() ? QString() : statement(text) + '.'; }

QString colored(const QString& markup, const QColor& color) {
  return "<span style=\"color:" + color.name() + "\">" + markup + "</span>";
}

QString tooltip(const QString& text) {
  if (text.isEmpty()) return {};
  const bool is_short = text.size() < 70;
  return (is_short ? "<p style=\"white-space:pre\">" : "<p>") + prose(text) + "</p>";
}

QString counted(qint64 count, const QString& noun) {
  return QLocale(QLocale::English).toString(count) + ' ' + noun + (count == 1 ? "" : "s");
}

}  // namespace whygrad::gui
