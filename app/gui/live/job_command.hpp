#pragma once

#include <QStringList>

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

}  // namespace whygrad::gui
