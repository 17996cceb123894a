#include "app/gui/live/live_run.hpp"

#include <QDateTime>
#include <QDir>
#include <QRegularExpression>
#include <QStandardPaths>

#include "app/gui/live/job_command.hpp"
#include "app/gui/live/output_pane.hpp"
#include "app/gui/look/text.hpp"
#include "app/gui/state/investigation.hpp"
#include "app/session/recorded_sources.hpp"
#include "viz/report/wording.hpp"

namespace whygrad::gui {
namespace {

constexpr int look_pause_ms = 200;
constexpr int pause_after_the_end_ms = 1000;
constexpr int least_diagnosis_pause_ms = 1000;

// An empty file holds the name, and `whygrad run --save` grows the trace in it.
QString reserve_trace(const QString& name) {
  const QDir folder(LiveRun::traces_folder());
  folder.mkpath(".");
  const QString stem =
      QFileInfo(name).completeBaseName() + QDateTime::currentDateTime().toString("_yyyy-MM-dd_HH.mm.ss");
  for (int number = 1;; ++number) {
    QFile file(folder.filePath(stem + (number > 1 ? QString("_%1").arg(number) : "") + ".wgtrace"));
    if (file.open(QIODevice::NewOnly)) return file.fileName();
    if (file.exists()) continue;
    throw trace::InputError(("cannot write `" + file.fileName() + "`: " + file.errorString()).toStdString(),
                            {}, "set XDG_DATA_HOME to a folder where the trace can be kept");
  }
}

}  // namespace

LiveRun::LiveRun(Investigation& investigation, OutputPane& output)
    : investigation_(investigation), output_(output) {
  pause_.setSingleShot(true);

  connect(&pause_, &QTimer::timeout, this, &LiveRun::look);
  // The job goes on, and its end must still be seen.
  connect(&worker_, &Worker::failed, this, [this](const QString& message) {
    take({.place = to_path(place_), .running = job_ && job_->is_alive(), .error = message.toStdString()});
  });
}

QString LiveRun::traces_folder() {
  return QStandardPaths::writableLocation(QStandardPaths::GenericDataLocation) + "/whygrad/traces";
}

void LiveRun::record(const QStringList& words, const QString& folder, const QStringList& options) {
  const QString name = name_of(words, folder);
  const QString path = reserve_trace(name);
  std::unique_ptr<JobProcess> job;
  try {
    job = std::make_unique<JobProcess>(options + QStringList{"--save", path, "--"} + words, folder);
  } catch (const trace::InputError&) {
    QFile::remove(path);
    throw;
  }
  close();

  job_ = std::move(job);
  invocation_ = {words, folder, options};
  name_ = name;
  connect(job_.get(), &JobProcess::printed, &output_, &OutputPane::add);
  connect(job_.get(), &JobProcess::skipped, &output_, &OutputPane::note_skipped);
  follow(path);
}

void LiveRun::follow(const QString& path, const QString& grown) {
  follower_ = std::make_shared<session::RunFollower>(to_path(path), investigation_.options().limits,
                                                     !grown.isEmpty());
  source_folders_ = {to_path(invocation_.folder)};
  if (!job_) source_folders_ = {".", to_path(QFileInfo(path).path())};
  follower_->set_source_folders(source_folders_);
  if (!job_) name_ = QFileInfo(QDir::cleanPath(path)).fileName();
  place_ = path;
  wanted_ = to_path(grown);
  state_ = State::running;
  is_first_look_ = true;
  since_start_.start();
  look();
  Q_EMIT changed();
}

void LiveRun::close() {
  pause_.stop();
  worker_.cancel();
  job_.reset();
  invocation_ = {};
  follower_.reset();
  output_.begin_anew();
  since_diagnosis_.invalidate();
  state_ = State::none;
  was_stopped_ = is_first_look_ = false;
  wanted_.clear();
  name_ = place_ = fault_ = {};
  steps_ = seconds_ = 0;
  diagnosis_ = {};
  Q_EMIT diagnosed();
  Q_EMIT changed();
}

void LiveRun::stop(int signal) {
  if (!has_living_job()) return;
  job_->send(signal);
  was_stopped_ = true;
  state_ = State::stopping;
  Q_EMIT changed();
}

void LiveRun::show_process(std::size_t index) {
  if (index >= diagnosis_.processes.size()) return;
  wanted_ = diagnosis_.processes[index].name;
  if (!worker_.busy()) look();
}

QString LiveRun::shown_file() const {
  return diagnosis_.processes.empty() ? QString() : path_to_qt(diagnosis_.processes[diagnosis_.shown].name);
}

QString LiveRun::crash() const {
  for (const analysis::Examination& process : diagnosis_.merged) {
    const trace::Run& run = process.trace->run;
    if (!run.failure || !run.crashed()) continue;
    const trace::Failure& failure = *run.failure;
    // Only an exception that the recorder saw tells its own cause.
    const bool is_bare = failure.type == "SystemExit" || failure.type == "Signal";
    return to_qt(report::brief_exception_text(failure.type, failure.message)) + (is_bare ? last_words() : "");
  }
  return {};
}

// A line to add to a fault. The output ends with what `whygrad run` has to say, which begins in one of two
// ways.
QString LiveRun::last_words() const {
  const QString line = output_.last_line_before(
      QRegularExpression("whygrad: the traces? (is|are) |note: nothing was recorded"));
  return line.isEmpty() ? "" : "\nlast printed: " + line;
}

void LiveRun::look() {
  pause_.stop();
  // A newer graph would only push aside one that is still being laid out.
  const bool may_diagnose =
      investigation_.activity() == Activity::none &&
      (!since_diagnosis_.isValid() || since_diagnosis_.hasExpired(least_diagnosis_pause_ms));
  const session::RunFollower::Request request{job_ && job_->is_alive(), may_diagnose, wanted_};
  worker_.start([this, follower = follower_, request](trace::Progress& progress) -> Worker::Delivery {
    return [this, asked_for = request.show, update = follower->look(request, &progress)]() mutable {
      if (wanted_ == asked_for) wanted_.clear();
      take(std::move(update));
    };
  });
}

void LiveRun::take(session::RunUpdate update) {
  const bool has_just_ended = !update.running && state_ != State::ended;
  if (state_ != State::ended) {
    place_ = path_to_qt(update.place);
    seconds_ = since_start_.elapsed() / 1000;
  }
  if (!update.running) state_ = State::ended;
  if (update.running && state_ == State::ended) state_ = State::running;
  if (!update.error.empty() || update.diagnosis) fault_ = to_qt(update.error);
  is_first_look_ = false;
  steps_ = update.steps;
  if (update.diagnosis) {
    diagnosis_ = std::move(*update.diagnosis);
    analysis::Examination shown = diagnosis_.processes[diagnosis_.shown];
    shown.name = (job_ ? name_ : QFileInfo(shown_file()).fileName()).toStdString();
    edits::SourceReader sources = session::recorded_sources(*shown.trace, source_folders_);
    investigation_.show_newer(
        session::Session::adopting(std::move(shown), investigation_.options(), std::move(sources)),
        update.running);
    since_diagnosis_.start();
    Q_EMIT diagnosed();
  }
  for (const trace::HistorySpan& span : update.spans) investigation_.extend_timeline(span);
  if (has_just_ended) conclude();
  // Also after the end: a killed job's keeper adds the last of it, and a job that seemed over may go on.
  if (!place_.isEmpty()) pause_.start(update.running ? look_pause_ms : pause_after_the_end_ms);
  Q_EMIT changed();
  if (has_just_ended) Q_EMIT ended();
}

// Says why a job has left nothing to see, and leaves no file for it.
void LiveRun::conclude() {
  const auto& processes = diagnosis_.processes;
  const bool has_recording = std::any_of(processes.begin(), processes.end(), [](const auto& process) {
    return !process.trace->nodes.empty() || !process.trace->queries.empty();
  });
  investigation_.set_waiting(has_recording ? "" : "Nothing was recorded.");
  // The panes would otherwise go on waiting for a result.
  if (processes.empty()) {
    auto nothing = std::make_shared<trace::Trace>();
    nothing->run.recorded = true;
    investigation_.show_newer(session::Session::adopting({name_.toStdString(), nothing}, {}), false);
  }
  if (!job_ && processes.empty() && fault_.isEmpty())
    fault_ = "the job ended without a trace, and its own output may tell why";
  if (!job_ || has_recording || !fault_.isEmpty()) return;
  if (!job_->was_killed() || QFileInfo(place_).size() == 0) QFile::remove(std::exchange(place_, {}));
  if (was_stopped_) return;

  constexpr int error_lines = 2;  // `whygrad run` has printed a message and perhaps some help
  if (processes.empty()) {
    fault_ = output_.last_lines(error_lines).remove(QRegularExpression("^error: |= (?=help:)"));
    if (fault_.isEmpty()) fault_ = "`whygrad run` ended without a trace";
  } else if (!crash().isEmpty()) {
    fault_ = "nothing was recorded: " + to_qt(processes.front().trace->run.failure->message) + last_words();
  } else {
    const std::vector<trace::Notice>& notices = processes.front().trace->run.notices;
    fault_ = notices.empty() ? "nothing was recorded" : to_qt(notices.front().message);
  }
}

}  // namespace whygrad::gui
