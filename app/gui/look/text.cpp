#include "app/gui/look/text.hpp"

#include <QLocale>
#include <QStringList>

#include "app/gui/look/theme.hpp"

namespace whygrad::gui {

QString to_qt(std::string_view text) {
  return QString::fromUtf8(text.data(), static_cast<qsizetype>(text.size()));
}

QString escaped(const QString& text) { return text.toHtmlEscaped().replace('\n', "<br>"); }

QString as_code(const QString& text) {
  return "<span style=\"font-family:'" + code_font().family() + "'\">" + escaped(text) + "</span>";
}

QString prose(const QString& text) {
  const QStringList parts = text.split('`');
  if (parts.size() % 2 == 0) return escaped(text);
  QString markup;
  for (qsizetype index = 0; index < parts.size(); ++index) {
    markup += index % 2 == 0 ? escaped(parts[index]) : colored(as_code(parts[index]), theme().call);
  }
  return markup;
}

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
