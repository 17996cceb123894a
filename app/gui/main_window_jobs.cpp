#include <QApplication>
#include <QTimer>
#include <csignal>

#include "app/gui/dialogs.hpp"
#include "app/gui/live/recent_commands.hpp"
#include "app/gui/live/record_dialog.hpp"
#include "app/gui/look/text.hpp"
#include "app/gui/main_window.hpp"
#include "app/gui/start_page.hpp"
#include "app/gui/workspace.hpp"
#include "app/session/live/growing_file.hpp"

namespace whygrad::gui {
namespace {

constexpr int rerun_check_ms = 1000;
constexpr const char* waiting_for_a_pass = "Waiting for the job's first backward pass.";

}  // namespace

void MainWindow::connect_recording() {
  connect(actions_.record, &QAction::triggered, this, [this] { ask_what_to_record(last_command_); });
  connect(start_page_, &StartPage::command_chosen, this, &MainWindow::ask_what_to_record);
  auto* rerun_check = new QTimer(this);
  connect(rerun_check, &QTimer::timeout, this, &MainWindow::follow_rerun);
  rerun_check->start(rerun_check_ms);
  // Queued, since what comes next closes the run that is calling.
  connect(
      &live_run_, &LiveRun::ended, this,
      [this] {
        if (live_run_.state() != LiveRun::State::ended) return;
        termination_.reset();
        if (!live_run_.place().isEmpty()) remember(live_run_.place());
        const bool went_wrong = !live_run_.crash().isEmpty() || !live_run_.fault().isEmpty();
        if (live_run_.is_own_job() && went_wrong && !live_run_.was_stopped())
          workspace_->show_job_output(true);
        show_title();
        if (const auto next = std::exchange(after_job_, nullptr)) next();
      },
      Qt::QueuedConnection);
}

void MainWindow::record(const QStringList& words, const JobCommand& typed) {
  const bool was_own_job = live_run_.is_own_job();
  live_run_.record(words, typed.folder, run_options_);
  // A fix can still be undone after the same job has run with it.
  if (typed != last_command_ || !was_own_job) applied_fixes_.forget();
  document_.open_followed(live_run_.name());
  investigation_.close();
  investigation_.set_waiting(waiting_for_a_pass);
  termination_ = std::make_unique<TerminationSignals>([this](int signal) { end_on_signal(signal); });
  last_command_ = typed;
  add_recent_command(settings_, typed);
  show_workspace();
}

void MainWindow::open_run(const QString& path) {
  opened_path_ = path;
  was_announced_ = true;
  follow(path);
  applied_fixes_.forget();
  investigation_.close();
  investigation_.set_waiting(waiting_for_a_pass);
  remember(path);
  show_workspace();
}

void MainWindow::follow(const QString& path, const QString& grown) {
  live_run_.close();
  live_run_.follow(path, grown);
  document_.open_followed(live_run_.name());
}

// A job that saves to the open trace's name is about to replace it, so that job is what the name stands for.
void MainWindow::follow_rerun() {
  const bool shows_opened_trace = live_run_.state() == LiveRun::State::none
                                      ? !document_.editable() && !document_.path().isEmpty()
                                      : !live_run_.is_own_job();
  // A dialog's answer is meant for what was shown when it came up.
  if (!shows_opened_trace || QApplication::activeModalWidget() != nullptr) return;
  const bool is_announced = session::is_announced(to_path(opened_path_));
  if (!std::exchange(was_announced_, is_announced) && is_announced) open_run(opened_path_);
}

void MainWindow::ask_what_to_record(const JobCommand& suggestion) {
  RecordDialog dialog(this, settings_, suggestion);
  if (dialog.exec() == QDialog::Accepted) record_asking(dialog.command());
  start_page_->set_recent_commands(recent_commands(settings_));
}

void MainWindow::record_asking(const JobCommand& command) {
  leave_document([this, command] {
    try {
      record(words_of(command), command);
    } catch (const trace::InputError& error) {
      show_error(this, "Cannot record the command",
                 to_qt(error.what()) + (error.help.empty() ? "" : "; " + to_qt(error.help)));
    }
  });
}

// The job gets the signal that the window got, as under `whygrad run`. A second one kills it.
void MainWindow::end_on_signal(int signal) {
  if (auto* dialog = qobject_cast<QDialog*>(QApplication::activeModalWidget())) dialog->reject();
  // A closing terminal may send several.
  const bool insists = live_run_.state() == LiveRun::State::stopping && signal != SIGHUP;
  live_run_.stop(insists ? SIGKILL : signal);
  after_job_ = [this] { close(); };
}

void MainWindow::leave_document(std::function<void()> next) {
  if (live_run_.has_living_job()) {
    const bool is_stopping = live_run_.state() == LiveRun::State::stopping;
    if (!ask_to_stop_job(this, live_run_.name(), live_run_.place(), is_stopping)) return;
    live_run_.stop(is_stopping ? SIGKILL : SIGINT);
  }
  // It may have ended while the question stood.
  if (live_run_.has_living_job()) {
    after_job_ = std::move(next);
  } else if (may_drop_text()) {
    next();
  }
}

}  // namespace whygrad::gui
