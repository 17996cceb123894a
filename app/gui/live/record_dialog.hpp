#pragma once

#include <QDialog>

#include "app/gui/live/job_command.hpp"

class QComboBox;
class QLabel;
class QLineEdit;

namespace whygrad::gui {

// Asks what to record, and accepts only what can be started.
class RecordDialog final : public QDialog {
 public:
  // It begins with `suggestion`, or if that is empty with the latest command.
  RecordDialog(QWidget* parent, QSettings& settings, JobCommand suggestion);

  JobCommand command() const;
  void accept() override;

 private:
  void offer(const QList<JobCommand>& recent);
  void show_command(const JobCommand& command);
  void choose_script();

  QComboBox* arguments_;
  QComboBox* interpreter_;
  QLineEdit* folder_;
  QLabel* fault_;
  QList<JobCommand> recent_;
  QString typed_;
};

}  // namespace whygrad::gui
