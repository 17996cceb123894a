#pragma once

#include <QMainWindow>
#include <optional>

#include "app/gui/actions.hpp"
#include "app/gui/exporter.hpp"
#include "app/gui/fixes/applied_fixes.hpp"
#include "app/gui/fixes/proofs.hpp"
#include "app/gui/live/job_command.hpp"
#include "app/gui/live/live_run.hpp"
#include "app/gui/live/termination.hpp"
#include "app/gui/source/document.hpp"
#include "app/gui/state/investigation.hpp"

class QSettings;
class QStackedWidget;
class QTimer;

namespace whygrad::gui {

class FixPreview;
class StartPage;
class Workspace;

// Opens, saves and closes the document, runs it again when it changes, and starts jobs.
class MainWindow final : public QMainWindow {
 public:
  static constexpr QSize default_size{1560, 920};

  // `system_is_dark`: what the desktop's palette was before any theme replaced it.
  explicit MainWindow(QSettings& settings, bool system_is_dark = false);
  ~MainWindow() override;

  // A file, or a folder of traces. Returns why it could not be read. These three drop unsaved text
  // and a running job unasked.
  std::optional<QString> open_path(const QString& path);
  bool open_sample(const QString& name);
  // Throws InputError.
  void record(const QStringList& words, const JobCommand& typed);
  // Those of `whygrad run`, for every job of this window.
  void set_run_options(const QStringList& options) { run_options_ = options; }

  LiveRun& live_run() { return live_run_; }
  Investigation& investigation() { return investigation_; }
  Document& document() { return document_; }
  Proofs& proofs() { return proofs_; }
  // Null unless one is open.
  FixPreview* fix_preview() { return preview_; }
  Exporter& exporter() { return exporter_; }
  // Nothing is running, or waiting to, but for a run that is being followed.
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
  void show_workspace();
  void show_title();
  session::Input input() const;
  void run_again();
  void ask_for_input_shapes();

  void compare_with_earlier();
  void open_asking(const QString& path);
  bool may_drop_text();
  void save_copy_of_trace();
  bool save();
  bool save_as();
  bool save_to(const QString& path);
  QString folder() const;
  void remember(const QString& path);
  void list_files(QMenu* menu, const QStringList& paths);

  // main_window_jobs.cpp: how jobs are started, followed and left.
  void connect_recording();
  void open_run(const QString& path);
  void follow(const QString& path, const QString& grown = {});
  void follow_rerun();
  void ask_what_to_record(const JobCommand& suggestion);
  void record_asking(const JobCommand& command);
  void end_on_signal(int signal);
  // Asks about unsaved text or a running job, and goes on with `next` if the user agrees: at once, or when
  // the job has ended.
  void leave_document(std::function<void()> next);

  // main_window_fixes.cpp: how fixes are proved, applied and undone.
  void connect_fixes();
  std::optional<std::size_t> finding_to_fix() const;
  void enable_fixes();
  void prove_asking();
  void preview_fix();
  void undo_fix();

  QSettings& settings_;
  Document document_;
  Investigation investigation_;
  Actions actions_;
  OutputPane* job_output_;
  LiveRun live_run_;
  AppliedFixes applied_fixes_;
  Proofs proofs_;
  Exporter exporter_;
  QStringList run_options_;
  JobCommand last_command_;     // with its secrets, so in memory only
  QString opened_path_;         // the document's, or that of its folder
  bool was_announced_ = false;  // a job was saving there at the last look
  std::function<void()> after_job_;
  std::unique_ptr<TerminationSignals> termination_;  // while a job runs
  QTimer* pause_;                                    // in typing
  QStackedWidget* pages_;
  StartPage* start_page_;
  QWidget* work_page_;
  Workspace* workspace_;
  FixPreview* preview_ = nullptr;
};

}  // namespace whygrad::gui
