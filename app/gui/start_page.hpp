#pragma once

#include <QScrollArea>

class QLabel;

namespace whygrad::gui {

struct Actions;
class CardGrid;

// What the window shows while nothing is open: recent files and the sample gallery.
class StartPage final : public QScrollArea {
  Q_OBJECT

 public:
  explicit StartPage(const Actions& actions);

  void set_recent_files(const QStringList& paths);

 Q_SIGNALS:
  void sample_chosen(const QString& name);
  void file_chosen(const QString& path);

 private:
  QWidget* make_header(const Actions& actions);
  void add_samples();

  QLabel* recent_title_;
  CardGrid* recent_;
  CardGrid* samples_;
};

}  // namespace whygrad::gui
