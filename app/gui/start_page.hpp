#pragma once

#include <QScrollArea>

#include "app/gui/live/job_command.hpp"

class QLabel;

namespace whygrad::gui {

struct Actions;
class CardGrid;

// What the window shows while nothing is open: recent commands and files, and the sample gallery.
class StartPage final : public QScrollArea {
  Q_OBJECT

 public:
  explicit StartPage(const Actions& actions);

  void set_recent_files(const QStringList& paths);
  void set_recent_commands(const QList<JobCommand>& commands);

 Q_SIGNALS:
  void sample_chosen(const QString& name);
  void file_chosen(const QString& path);
  void command_chosen(const whygrad::gui::JobCommand& command);

 private:
  QWidget* make_header(const Actions& actions);
  void add_samples();

  QLabel* commands_title_;
  CardGrid* commands_;
  QLabel* recent_title_;
  CardGrid* recent_;
  CardGrid* samples_;
};

}  // namespace whygrad::gui
