#pragma once

#include <QStringList>

class QSettings;

namespace whygrad::gui {

// A command to record, as the user would type it.
struct JobCommand {
  QString interpreter;  // a path or a name; empty if `arguments` begin with a program of their own
  QString arguments;    // quoted as for a shell
  QString folder;

  bool operator==(const JobCommand&) const = default;
};

JobCommand command_of(const QStringList& words, const QString& folder);

// Splits as a shell does, and expands `~`, variables and patterns, but runs nothing. Throws InputError.
QStringList words_of(const JobCommand& command);

// The script's file name, or else the program's. No other word of a command may name a trace or a window.
QString name_of(const QStringList& words, const QString& folder);

// Stands for a value that was not kept.
inline constexpr char16_t left_out[] = u"***";
// Leaves out each value that may be a password, a token or a key.
JobCommand without_secrets(JobCommand command);

// The latest first, and without their secrets.
QList<JobCommand> recent_commands(QSettings& settings);
void add_recent_command(QSettings& settings, const JobCommand& command);
void forget_recent_commands(QSettings& settings);

}  // namespace whygrad::gui
