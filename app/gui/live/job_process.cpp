#include "app/gui/live/job_process.hpp"

#include <QCoreApplication>
#include <QDir>
#include <QStandardPaths>
#include <csignal>

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "engine/trace/input_error.hpp"

namespace whygrad::gui {
namespace {

constexpr int output_pause_ms = 50;
constexpr qint64 bytes_at_a_time = 32 << 10;
constexpr qint64 longest_backlog = 1 << 20;

QString whygrad_program() {
  const QString beside = QStandardPaths::findExecutable("whygrad", {QCoreApplication::applicationDirPath()});
  return beside.isEmpty() ? "whygrad" : beside;
}

// Runs between `fork` and `exec`.
void set_child_apart() {
  setsid();
  // A shell ignores these in what it starts in the background, and Stop must work all the same.
  for (const int signal : {SIGINT, SIGQUIT}) std::signal(signal, SIG_DFL);
  // If the window is killed, the job ends as on Ctrl-C rather than run on unseen.
  prctl(PR_SET_PDEATHSIG, SIGINT);
}

}  // namespace

JobProcess::JobProcess(const QStringList& arguments, const QString& folder)
    : output_(QDir::temp().filePath("whygrad-output")) {
  if (!output_.open()) {
    throw trace::InputError(
        "cannot create a file for the job's output: " + output_.errorString().toStdString(), {},
        "set TMPDIR to a folder with free space");
  }
  QProcessEnvironment environment = QProcessEnvironment::systemEnvironment();
  if (!environment.contains("PYTHONUNBUFFERED")) environment.insert("PYTHONUNBUFFERED", "1");
  environment.insert("PWD", folder);
  process_.setProcessEnvironment(environment);
  process_.setWorkingDirectory(folder);
  process_.setStandardInputFile(QProcess::nullDevice());
  process_.setProcessChannelMode(QProcess::MergedChannels);
  process_.setStandardOutputFile(output_.fileName(), QIODevice::Append);
  process_.setChildProcessModifier(set_child_apart);
  process_.start(whygrad_program(), QStringList("run") + arguments);
  if (!process_.waitForStarted())
    throw trace::InputError("cannot start `whygrad run`: " + process_.errorString().toStdString());
  output_.setAutoRemove(false);
  unlink(QFile::encodeName(output_.fileName()).constData());

  connect(&reading_, &QTimer::timeout, this, &JobProcess::read_output);
  reading_.start(output_pause_ms);
}

JobProcess::~JobProcess() {
  send(SIGKILL);
  process_.waitForFinished();
}

void JobProcess::send(int signal) {
  if (const qint64 leader = process_.processId(); leader > 0) killpg(static_cast<pid_t>(leader), signal);
}

void JobProcess::read_output() {
  const int file = output_.handle();
  const qint64 size = lseek(file, 0, SEEK_END);
  if (output_end_ < 0 && process_.state() == QProcess::NotRunning) output_end_ = size;
  const qint64 end = output_end_ < 0 ? size : std::min(size, output_end_);
  // A shell's `> /dev/stderr` empties the file.
  if (end < read_to_) read_to_ = 0;
  if (end - read_to_ > longest_backlog) {
    const qint64 resumed = end - bytes_at_a_time;
    Q_EMIT skipped(resumed - std::exchange(read_to_, resumed));
  }
  QByteArray bytes(std::min(end - read_to_, bytes_at_a_time), '\0');
  bytes.resize(std::max<ssize_t>(0, pread(file, bytes.data(), bytes.size(), read_to_)));
  if (!bytes.isEmpty()) {
    read_to_ += bytes.size();
    fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, read_to_);
    Q_EMIT printed(bytes);
  } else if (output_end_ >= 0) {
    reading_.stop();
    Q_EMIT ended();
  }
}

}  // namespace whygrad::gui
