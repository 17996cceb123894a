#pragma once

#include <chrono>
#include <map>
#include <set>
#include <thread>

#include "app/cli/commands.hpp"
#include "app/cli/run/certain_errors.hpp"
#include "app/session/live/budget.hpp"
#include "app/session/live/trace_tail.hpp"

namespace whygrad::cli {

// Diagnoses the traces of a running job on a thread of low priority, and announces each certain error once.
// It reads a trace anew each time, so that the job shares its memory with one trace and not with every
// rank's.
class Watcher {
 public:
  // Under `--fail-fast` the first error creates `stop_file`.
  Watcher(const RunArguments& arguments, std::string traces, std::string stop_file, SourceReader read_source);
  Watcher(const Watcher&) = delete;
  Watcher& operator=(const Watcher&) = delete;
  ~Watcher() { stop(); }

  void stop();
  // Ask only after `stop`.
  bool ended_the_job() const { return ended_the_job_; }

 private:
  using Clock = std::chrono::steady_clock;

  struct Process {
    std::optional<session::TraceTail> tail;          // empty once there is nothing more to learn from it
    trace_file::News news = trace_file::News::none;  // not yet diagnosed
    Clock::time_point news_came;
  };

  void look();
  std::vector<Announcement> look_at(const std::string& path, Process& process, bool may_do_ops,
                                    bool may_do_gradients);
  void announce(const Announcement& error);

  const RunArguments& arguments_;
  std::string traces_;
  std::string stop_file_;
  SourceReader read_source_;
  std::map<std::string, Process> processes_;
  // The steps of a full recording are few and slow anyway, and they are where errors show.
  session::Budget for_ops_{0.1, 3};
  session::Budget for_gradients_{0.01, 0.5};
  std::set<std::pair<std::string, std::string>> told_places_;
  std::set<std::pair<std::string, std::string>> told_sources_;
  bool ended_the_job_ = false;
  trace::Progress progress_;
  std::jthread thread_;
};

}  // namespace whygrad::cli
