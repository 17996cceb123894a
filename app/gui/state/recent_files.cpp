#include "app/gui/state/recent_files.hpp"

#include <QFileInfo>
#include <QSettings>

namespace whygrad::gui {

QStringList recent_files(const QSettings& settings) {
  QStringList paths = settings.value("recent").toStringList();
  paths.removeIf([](const QString& path) { return !QFileInfo::exists(path); });
  return paths;
}

void add_recent_file(QSettings& settings, const QString& path) {
  constexpr qsizetype most_kept = 10;
  QStringList paths = QStringList(path) + recent_files(settings);
  paths.removeDuplicates();
  settings.setValue("recent", paths.mid(0, most_kept));
}

}  // namespace whygrad::gui
