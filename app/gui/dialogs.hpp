#pragma once

#include <QString>
#include <QStringList>

class QWidget;

namespace whygrad::gui {

enum class UnsavedChoice : std::uint8_t { save, discard, cancel };

UnsavedChoice ask_about_unsaved(QWidget* parent, const QString& name);
bool ask_to_overwrite_changes(QWidget* parent, const QString& name);
// `was_asked_before`: it has been interrupted already, so now it would be killed.
bool ask_to_stop_job(QWidget* parent, const QString& name, const QString& trace, bool was_asked_before);
bool ask_to_prove_with_job(QWidget* parent, const QString& name);
// Empty if the user cancelled. A name without an extension gets that of the chosen filter.
QString ask_where_to_save(QWidget* parent, const QString& title, const QString& suggestion,
                          const QStringList& filters);

void show_error(QWidget* parent, const QString& what, const QString& why);
void show_shortcuts(QWidget* parent);
void show_about(QWidget* parent);

}  // namespace whygrad::gui
