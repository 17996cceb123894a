#pragma once

#include <QElapsedTimer>
#include <QTimer>
#include <memory>

#include "app/gui/live/job_process.hpp"
#include "app/gui/state/worker.hpp"
#include "app/session/live/run_follower.hpp"

namespace whygrad::gui {

class Investigation;
class OutputPane;

// A run that the window follows: a job of its own, or a trace that something else is writing. It reads and
// diagnoses on a worker, and hands the Investigation each newer examination and the history in between.
class LiveRun final : public QObject {
  Q_OBJECT

 public:
  enum class State : std::uint8_t { none, running, stopping, ended };

  // How its own job was started.
  struct Invocation {
    QStringList words;
    QString folder;
    QStringList options;
  };

  LiveRun(Investigation& investigation, OutputPane& output);

  // `options` are those of `whygrad run`. The trace gets a new name in `traces_folder()`. Throws InputError.
  void record(const QStringList& words, const QString& folder, const QStringList& options);
  // `grown` is a file there that was seen to grow, and is the one to show.
  void follow(const QString& path, const QString& grown = {});
  // Kills a job that is still alive.
  void close();

  void stop(int signal);
  void show_process(std::size_t index);

  static QString traces_folder();

  State state() const { return state_; }
  bool is_own_job() const { return job_ != nullptr; }
  bool has_living_job() const { return job_ && state_ != State::ended; }
  bool was_stopped() const { return was_stopped_; }
  bool was_killed() const { return job_ && job_->was_killed(); }
  // What the user has asked to see is still being read.
  bool is_switching() const { return !wanted_.empty() || is_first_look_; }
  const Invocation& invocation() const { return invocation_; }
  OutputPane& output() { return output_; }
  const QString& name() const { return name_; }
  // The file or folder of its traces. Empty if a job has left none.
  const QString& place() const { return place_; }
  QString shown_file() const;
  std::int64_t steps() const { return steps_; }
  std::int64_t seconds() const { return seconds_; }
  const session::RunDiagnosis& diagnosis() const { return diagnosis_; }
  // Why there is nothing to show, or nothing newer.
  const QString& fault() const { return fault_; }
  // What ended the job, if it did not end well.
  QString crash() const;

 Q_SIGNALS:
  void changed();
  void diagnosed();
  void ended();

 private:
  void look();
  void take(session::RunUpdate update);
  void conclude();
  QString last_words() const;

  Investigation& investigation_;
  OutputPane& output_;
  std::unique_ptr<JobProcess> job_;
  Invocation invocation_;
  std::vector<std::string> source_folders_;
  std::shared_ptr<session::RunFollower> follower_;
  Worker worker_;
  QTimer pause_;
  QElapsedTimer since_start_;
  QElapsedTimer since_diagnosis_;

  State state_ = State::none;
  bool was_stopped_ = false;
  bool is_first_look_ = false;
  std::string wanted_;  // the file of a process that the user has chosen
  QString name_;
  QString place_;
  QString fault_;
  std::int64_t steps_ = 0;
  std::int64_t seconds_ = 0;
  session::RunDiagnosis diagnosis_;
};

}  // namespace whygrad::gui
