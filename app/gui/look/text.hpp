#pragma once

#include <QColor>
#include <QString>
#include <string>
#include <string_view>

// Qt reads markup in labels and tooltips, so whatever a user wrote goes through here first.
namespace whygrad::gui {

QString to_qt(std::string_view text);
// A file's name, between Qt and the system.
std::string to_path(const QString& name);
QString path_to_qt(const std::string& path);

QString capitalized(const QString& text);

// Rich text that shows `text` as it is.
QString escaped(const QString& text);
QString as_code(const QString& text);
// For the analysis's sentences: what stands in backticks is set as code.
QString prose(const QString& text);
// Prose that begins with a capital, and the same with a full stop unless it is empty.
QString statement(const std::string& text);
QString sentence(const std::string& text);
QString colored(const QString& markup, const QColor& color);
QString tooltip(const QString& text);

// `1 error`, `2,000 errors`
QString counted(qint64 count, const QString& noun);

}  // namespace whygrad::gui
