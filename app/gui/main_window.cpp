#include "app/gui/main_window.hpp"

#include <QActionGroup>
#include <QApplication>
#include <QBoxLayout>
#include <QClipboard>
#include <QDropEvent>
#include <QFileDialog>
#include <QInputDialog>
#include <QMenu>
#include <QMimeData>
#include <QScreen>
#include <QSettings>
#include <QStackedWidget>
#include <QTimer>

#include "app/gui/compare/compare_window.hpp"
#include "app/gui/dialogs.hpp"
#include "app/gui/fixes/applied_fix_bar.hpp"
#include "app/gui/fixes/fix_preview.hpp"
#include "app/gui/live/job_bar.hpp"
#include "app/gui/live/output_pane.hpp"
#include "app/gui/live/recent_commands.hpp"
#include "app/gui/look/controls.hpp"
#include "app/gui/look/icons.hpp"
#include "app/gui/look/text.hpp"
#include "app/gui/look/theme.hpp"
#include "app/gui/start_page.hpp"
#include "app/gui/state/recent_files.hpp"
#include "app/gui/status_bar.hpp"
#include "app/gui/workspace.hpp"
#include "app/session/live/trace_place.hpp"
#include "app/session/samples.hpp"
#include "app/session/settings.hpp"
#include "app/session/traces.hpp"
#include "engine/trace/text.hpp"
#include "viz/report/output_file.hpp"
#include "viz/report/writers.hpp"

namespace whygrad::gui {
namespace {

constexpr int typing_pause_ms = 400;
constexpr int message_ms = 5000;
constexpr const char* input_filters =
    "Models and traces (*.py *.wg *.ipynb *.keras *.json *.wgtrace);;All files (*)";

constexpr const char* starter_model = R"(import tensorflow as tf

w = tf.Variable([1.0, -2.0])
x = tf.constant([0.5, 1.5])

with tf.GradientTape() as tape:
    loss = tf.reduce_sum((w * x) ** 2)
tape.gradient(loss, [w])
)";

// Some findings, and whether all ranks were checked, show only when they are diagnosed together.
bool holds_ranks(const QString& path) {
  return QFileInfo(path).isDir() && QDir(path).entryList({"rank-*.wgtrace"}, QDir::Files).size() > 1;
}

QString dropped_path(const QMimeData& data) { return data.urls().value(0).toLocalFile(); }

}  // namespace

MainWindow::MainWindow(QSettings& settings, bool system_is_dark)
    : settings_(settings),
      actions_(*this),
      job_output_(new OutputPane),
      live_run_(investigation_, *job_output_),
      applied_fixes_(document_),
      proofs_(investigation_, document_, live_run_, applied_fixes_),
      exporter_(investigation_, proofs_),
      pause_(new QTimer(this)),
      pages_(new QStackedWidget) {
  connect_themes(system_is_dark);
  start_page_ = new StartPage(actions_);
  workspace_ = new Workspace(document_, investigation_, proofs_, actions_);
  workspace_->set_job_output(job_output_);
  work_page_ = new QWidget;
  stack(work_page_, {new JobBar(live_run_, actions_.stop_job, actions_.run), workspace_,
                     make_applied_fix_bar(applied_fixes_, proofs_, document_, actions_)})
      ->setStretch(1, 1);
  pages_->addWidget(start_page_);
  pages_->addWidget(work_page_);
  setCentralWidget(pages_);
  setStatusBar(new StatusBar(investigation_, proofs_, actions_.stop));
  setWindowIcon(application_icon());
  setAcceptDrops(true);
  // The editor would take a dropped file for its name.
  for (QWidget* child : findChildren<QWidget*>()) child->setAcceptDrops(false);

  connect_document();
  connect_file_actions();
  connect_recording();
  connect_fixes();
  connect_exports();
  connect(actions_.shortcuts, &QAction::triggered, this, [this] { show_shortcuts(this); });
  connect(actions_.about, &QAction::triggered, this, [this] { show_about(this); });

  if (!restoreGeometry(settings_.value("geometry").toByteArray()))
    resize(default_size.boundedTo(screen()->availableSize()));
  workspace_->restore_layout(settings_);
  show_start_page();
}

// The panes refer to members, which Qt would otherwise destroy before them.
MainWindow::~MainWindow() {
  investigation_.disconnect();
  live_run_.disconnect();
  proofs_.disconnect();
  live_run_.close();
  delete preview_;
  delete takeCentralWidget();
}

bool MainWindow::settled() const {
  return !pause_->isActive() && investigation_.activity() == Activity::none && !exporter_.busy() &&
         !live_run_.is_switching() && proofs_.state() != Proofs::State::proving &&
         (preview_ == nullptr || preview_->settled());
}

void MainWindow::connect_document() {
  pause_->setSingleShot(true);
  pause_->setInterval(typing_pause_ms);
  connect(pause_, &QTimer::timeout, this, &MainWindow::run_again);
  connect(&document_, &Document::edited, pause_, qOverload<>(&QTimer::start));
  connect(&document_, &Document::reloaded, this, &MainWindow::run_again);
  connect(&document_, &Document::grew, this, [this] { follow(opened_path_, document_.path()); });
  connect(&document_, &Document::state_changed, this, &MainWindow::show_title);
  connect(actions_.run, &QAction::triggered, this, &MainWindow::run_again);
  connect(actions_.input_shapes, &QAction::triggered, this, &MainWindow::ask_for_input_shapes);
}

void MainWindow::connect_file_actions() {
  connect(start_page_, &StartPage::sample_chosen, this, &MainWindow::open_sample);
  connect(start_page_, &StartPage::file_chosen, this, &MainWindow::open_asking);
  connect(actions_.new_model, &QAction::triggered, this, [this] {
    leave_document([this] {
      document_.open_unsaved("untitled.py", starter_model);
      show_document();
    });
  });
  connect(actions_.open, &QAction::triggered, this, [this] {
    const QString path = QFileDialog::getOpenFileName(this, "Open", folder(), input_filters);
    if (!path.isEmpty()) open_asking(path);
  });
  connect(actions_.compare, &QAction::triggered, this, &MainWindow::compare_with_earlier);
  connect(actions_.start_page, &QAction::triggered, this,
          [this] { leave_document([this] { show_start_page(); }); });
  connect(actions_.save, &QAction::triggered, this, &MainWindow::save);
  connect(actions_.save_as, &QAction::triggered, this, [this] {
    if (live_run_.state() != LiveRun::State::none) return save_copy_of_trace();
    save_as();
  });
  connect(actions_.quit, &QAction::triggered, this, &MainWindow::close);
}

void MainWindow::connect_exports() {
  // A Keras model is JSON, and its report must not be offered the model's own name.
  const auto suggestion = [this](const char* ending) {
    return folder() + '/' + QFileInfo(document_.name()).completeBaseName() + ending;
  };
  connect(actions_.export_report, &QAction::triggered, this, [this, suggestion] {
    const QString path =
        ask_where_to_save(this, "Export report", suggestion("-report"), Exporter::report_filters());
    if (!path.isEmpty()) exporter_.write_report(path);
  });
  connect(actions_.export_view, &QAction::triggered, this, [this, suggestion] {
    const QString path =
        ask_where_to_save(this, "Export this view", suggestion("-graph"), Exporter::view_filters());
    if (!path.isEmpty()) exporter_.write_view(path);
  });
  connect(actions_.copy_report, &QAction::triggered, this, [this] {
    const analysis::Examination examination = proofs_.examination();
    QApplication::clipboard()->setText(to_qt(report::render_markdown({&examination, 1}, {})));
    statusBar()->showMessage("Copied the report", message_ms);
  });
  connect(&exporter_, &Exporter::written, this,
          [this](const QString& path) { statusBar()->showMessage("Wrote " + path, message_ms); });
  connect(&exporter_, &Exporter::failed, this,
          [this](const QString& why) { show_error(this, "Nothing was exported", why); });
}

void MainWindow::connect_themes(bool system_is_dark) {
  const auto apply = [system_is_dark](const QAction* choice) {
    apply_theme(choice->data() == "system" ? system_is_dark : choice->data() == "dark");
  };
  const QList<QAction*> choices = actions_.themes->actions();
  choices.front()->setChecked(true);
  for (QAction* choice : choices) {
    if (choice->data() == settings_.value("theme")) choice->setChecked(true);
  }
  apply(actions_.themes->checkedAction());
  connect(actions_.themes, &QActionGroup::triggered, this, [this, apply](const QAction* choice) {
    settings_.setValue("theme", choice->data());
    apply(choice);
  });
}

std::optional<QString> MainWindow::open_path(const QString& path) {
  const QString absolute = QDir::cleanPath(QFileInfo(path).absoluteFilePath());
  if (session::has_running_job(to_path(absolute)) || holds_ranks(path)) {
    open_run(absolute);
    return std::nullopt;
  }
  QStringList files(path);
  if (QFileInfo(path).isDir()) {
    files.clear();
    try {
      for (const std::string& file : session::traces_in(to_path(path))) files << path_to_qt(file);
    } catch (const trace::InputError& error) {
      return to_qt(error.what());
    }
    if (files.isEmpty()) return "the folder holds no trace";
  }
  if (auto error = document_.open(files.front())) return error;
  if (files.size() > 1) list_files(actions_.processes, files);
  opened_path_ = absolute;
  was_announced_ = false;
  remember(opened_path_);
  show_document();
  if (files.size() > 1) {
    statusBar()->showMessage(
        QString("This is one of %1 processes: the File menu has the others").arg(files.size()),
        2 * message_ms);
  }
  return std::nullopt;
}

bool MainWindow::open_sample(const QString& name) {
  const std::optional<session::Sample> sample = session::find_sample(name.toStdString());
  if (!sample) return false;
  document_.open_unsaved(to_qt(sample->name),
                         QByteArray(sample->text.data(), static_cast<qsizetype>(sample->text.size())));
  show_document();
  return true;
}

void MainWindow::show_start_page() {
  pause_->stop();
  live_run_.close();
  applied_fixes_.forget();
  start_page_->set_recent_commands(recent_commands(settings_));
  document_.open_unsaved({}, {});
  investigation_.close();
  start_page_->set_recent_files(recent_files(settings_));
  list_files(actions_.recent, recent_files(settings_));
  pages_->setCurrentWidget(start_page_);
  start_page_->setFocus();
  show_title();
}

void MainWindow::show_document() {
  live_run_.close();
  applied_fixes_.forget();
  investigation_.open(input(), to_path(folder()));
  show_workspace();
}

void MainWindow::show_workspace() {
  pause_->stop();
  workspace_->show_job_output(live_run_.is_own_job());
  pages_->setCurrentWidget(work_page_);
  workspace_->focus_graph();
  show_title();
}

void MainWindow::show_title() {
  const bool is_open = !document_.name().isEmpty();
  setWindowTitle(is_open ? QString(document_.name()).replace("[*]", "[*][*]") + "[*] – whygrad"
                         : "whygrad[*]");
  setWindowModified(document_.unsaved());
  statusBar()->setVisible(is_open);
  for (QMenu* menu : std::as_const(actions_.model_menus)) menu->menuAction()->setEnabled(is_open);
  actions_.start_page->setEnabled(is_open);
  const bool is_followed = live_run_.state() != LiveRun::State::none;
  const bool has_whole_trace = live_run_.state() == LiveRun::State::ended && !live_run_.place().isEmpty();
  actions_.compare->setEnabled(is_followed ? has_whole_trace : is_open);
  actions_.save_as->setEnabled(is_followed ? has_whole_trace : is_open);
  actions_.save->setEnabled(is_open && !is_followed && (document_.unsaved() || document_.path().isEmpty()));
  const QList<QAction*> processes = actions_.processes->actions();
  actions_.processes->menuAction()->setVisible(
      std::any_of(processes.begin(), processes.end(),
                  [this](const QAction* file) { return file->data() == document_.path(); }));
}

session::Input MainWindow::input() const {
  return {document_.name().toStdString(), document_.bytes().toStdString()};
}

void MainWindow::run_again() {
  pause_->stop();
  if (live_run_.is_own_job()) return record_asking(last_command_);
  if (live_run_.state() == LiveRun::State::none) investigation_.update(input());
}

void MainWindow::ask_for_input_shapes() {
  QStringList shapes;
  for (const trace::Shape& shape : investigation_.options().input_shapes)
    shapes << to_qt(trace::shape_text(shape));
  bool accepted = false;
  const QString text = QInputDialog::getText(
      this, "Input shapes",
      "Fill the unknown dimensions of a Keras model's inputs, such as 2,224,224,3.\nPut ; between inputs.",
      QLineEdit::Normal, shapes.join("; "), &accepted);
  if (!accepted) return;
  try {
    std::vector<trace::Shape> parsed;
    for (const QString& shape : text.split(';', Qt::SkipEmptyParts))
      parsed.push_back(session::parse_shape(shape.trimmed().toStdString()));
    investigation_.set_input_shapes(std::move(parsed));
  } catch (const trace::InputError& error) {
    show_error(this, "That is not a shape", to_qt(error.what()));
  }
}

void MainWindow::compare_with_earlier() {
  const bool is_followed = live_run_.state() != LiveRun::State::none;
  const QString beside = is_followed ? QFileInfo(live_run_.place()).path() : folder();
  QString earlier = QFileDialog::getOpenFileName(this, "Compare with an earlier run", beside, input_filters);
  if (earlier.isEmpty()) return;
  // The dialog cannot choose a folder, so among ranks one of them stands for its run.
  const QString earlier_folder = QFileInfo(earlier).path();
  if (is_followed && holds_ranks(live_run_.place()) && earlier_folder != live_run_.place() &&
      holds_ranks(earlier_folder))
    earlier = earlier_folder;
  auto* comparison = new CompareWindow({to_path(earlier)},
                                       is_followed ? session::Input{to_path(live_run_.place())} : input(),
                                       investigation_.options(), this);
  comparison->setAttribute(Qt::WA_DeleteOnClose);
  comparison->show();
}

void MainWindow::open_asking(const QString& path) {
  leave_document([this, path] {
    if (const auto error = open_path(path))
      show_error(this, "Cannot open " + QFileInfo(path).fileName(), *error);
  });
}

bool MainWindow::may_drop_text() {
  if (!document_.unsaved()) return true;
  const UnsavedChoice choice = ask_about_unsaved(this, document_.name());
  return choice == UnsavedChoice::discard || (choice == UnsavedChoice::save && save());
}

bool MainWindow::save() {
  if (document_.path().isEmpty()) return save_as();
  return (!document_.in_conflict() || ask_to_overwrite_changes(this, document_.name())) &&
         save_to(document_.path());
}

bool MainWindow::save_as() {
  const QString kind = QString("Same kind (*.%1)").arg(QFileInfo(document_.name()).suffix());
  const QString path =
      ask_where_to_save(this, "Save as", folder() + '/' + document_.name(), {kind, "All files (*)"});
  if (path.isEmpty() || !save_to(path)) return false;
  run_again();  // reports name the file
  return true;
}

void MainWindow::save_copy_of_trace() {
  const QString trace = live_run_.shown_file();
  const QString path = ask_where_to_save(this, "Save a copy of the trace",
                                         folder() + '/' + QFileInfo(trace).fileName(), {"Trace (*.wgtrace)"});
  if (path.isEmpty()) return;
  try {
    const trace::Limits& limits = investigation_.options().limits;
    report::write_file(to_path(path), session::read_input(to_path(trace), limits).bytes);
    remember(path);
    statusBar()->showMessage("Wrote " + path, message_ms);
  } catch (const std::exception& error) {
    show_error(this, "Cannot save " + QFileInfo(path).fileName(), to_qt(error.what()));
  }
}

bool MainWindow::save_to(const QString& path) {
  if (const auto error = document_.save(path)) {
    show_error(this, "Cannot save " + QFileInfo(path).fileName(), *error);
    return false;
  }
  opened_path_ = document_.path();
  remember(opened_path_);
  return true;
}

QString MainWindow::folder() const {
  if (live_run_.is_own_job()) return last_command_.folder;
  return document_.path().isEmpty() ? QDir::currentPath() : QFileInfo(document_.path()).absolutePath();
}

void MainWindow::remember(const QString& path) {
  add_recent_file(settings_, path);
  list_files(actions_.recent, recent_files(settings_));
}

void MainWindow::list_files(QMenu* menu, const QStringList& paths) {
  menu->clear();
  menu->setEnabled(!paths.isEmpty());
  for (const QString& path : paths) {
    QAction* entry = menu->addAction(QDir::toNativeSeparators(path).replace('&', "&&"));
    entry->setData(QFileInfo(path).absoluteFilePath());
    // Queued, since opening a file rebuilds the menu.
    connect(
        entry, &QAction::triggered, this, [this, path] { open_asking(path); }, Qt::QueuedConnection);
  }
}

void MainWindow::closeEvent(QCloseEvent* event) {
  if (live_run_.has_living_job()) {
    // Qt passes over a `close` from within this event.
    leave_document([this] { QTimer::singleShot(0, this, &MainWindow::close); });
    return event->ignore();
  }
  if (!may_drop_text()) return event->ignore();
  investigation_.cancel();
  proofs_.stop();
  settings_.setValue("geometry", saveGeometry());
  workspace_->save_layout(settings_);
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
  if (!dropped_path(*event->mimeData()).isEmpty()) event->acceptProposedAction();
}

void MainWindow::dropEvent(QDropEvent* event) {
  event->acceptProposedAction();
  // A question about unsaved text must not hold up the program that the file came from.
  QTimer::singleShot(0, this, [this, path = dropped_path(*event->mimeData())] { open_asking(path); });
}

}  // namespace whygrad::gui
