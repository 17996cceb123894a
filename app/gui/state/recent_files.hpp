#pragma once

#include <QStringList>

class QSettings;

namespace whygrad::gui {

// Newest first, without those that are gone.
QStringList recent_files(const QSettings& settings);
void add_recent_file(QSettings& settings, const QString& path);

}  // namespace whygrad::gui
