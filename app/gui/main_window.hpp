#pragma once

#include <QMainWindow>
#include <optional>

#include "app/gui/actions.hpp"
#include "app/gui/exporter.hpp"
#include "app/gui/source/document.hpp"
#include "app/gui/state/investigation.hpp"

class QSettings;
class QStackedWidget;
class QTimer;

namespace whygrad::gui {

class StartPage;
class Workspace;

// Opens, saves and closes the document, and runs it again when it changes.
class MainWindow final : public QMainWindow {
 public:
  static constexpr QSize default_size{1560, 920};

  // `system_is_dark`: what the desktop's palette was before any theme replaced it.
  explicit MainWindow(QSettings& settings, bool system_is_dark = false);
  ~MainWindow() override;

  // A file, or a folder of traces. Returns why it could not be read. These drop unsaved text unasked.
  std::optional<QString> open_path(const QString& path);
  bool open_sample(const QString& name);

  Investigation& investigation() { return investigation_; }
  Document& document() { return document_; }
  Exporter& exporter() { return exporter_; }
  // Nothing is running, or waiting to.
  bool settled() const;

 protected:
  void closeEvent(QCloseEvent* event) override;
  void dragEnterEvent(QDragEnterEvent* event) override;
  void dropEvent(QDropEvent* event) override;

 private:
  void connect_document();
  void connect_file_actions();
  void connect_exports();
  void connect_themes(bool system_is_dark);

  void show_start_page();
  void show_document();
  void show_title();
  session::Input input() const;
  void run_again();
  void ask_for_input_shapes();

  void open_asking(const QString& path);
  bool may_drop_text();
  bool save();
  bool save_as();
  bool save_to(const QString& path);
  QString folder() const;
  void remember(const QString& path);
  void list_files(QMenu* menu, const QStringList& paths);

  QSettings& settings_;
  Document document_;
  Investigation investigation_;
  Exporter exporter_;
  Actions actions_;
  QTimer* pause_;  // in typing
  QStackedWidget* pages_;
  StartPage* start_page_;
  Workspace* workspace_;
};

}  // namespace whygrad::gui
