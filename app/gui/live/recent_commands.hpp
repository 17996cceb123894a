#pragma once

#include "app/gui/live/job_command.hpp"

class QSettings;

// The commands that the settings remember, and what of them must not be remembered.
namespace whygrad::gui {

// Stands for a value that was not kept.
inline constexpr char16_t left_out[] = u"***";
// Leaves out each value that may be a password, a token or a key.
JobCommand without_secrets(JobCommand command);

// The latest first, and without their secrets.
QList<JobCommand> recent_commands(QSettings& settings);
void add_recent_command(QSettings& settings, const JobCommand& command);
void forget_recent_commands(QSettings& settings);

}  // namespace whygrad::gui
