#pragma once

#include <map>
#include <optional>

#include "app/session/live/budget.hpp"
#include "app/session/live/trace_place.hpp"
#include "app/session/live/trace_tail.hpp"
#include "engine/analysis/diagnosis.hpp"

namespace whygrad::session {

// A run as it was last diagnosed.
struct RunDiagnosis {
  // Merged as for a report, so each finding is with one process only. Each is named by its file.
  std::vector<analysis::Examination> merged;
  // The same processes, each with all of its own findings.
  std::vector<analysis::Examination> processes;
  std::size_t shown = 0;

  // The first process with the gravest of the run's errors and warnings: where a report says that it arises.
  std::optional<std::size_t> troubled() const;
};

// What one look at a run has brought.
struct RunUpdate {
  std::string place;  // its file or folder
  bool running = false;
  std::optional<RunDiagnosis> diagnosis;  // if there is a new one
  // Of the process that is shown: the steps begun, and history that neither its diagnosis nor an earlier
  // update has had. An open span comes again each time that it has grown.
  std::int64_t steps = 0;
  std::vector<trace::HistorySpan> spans;
  std::string error;  // why a trace cannot be read
};

// Follows the traces of a run while they are written. A look reads only the new bytes. It diagnoses again
// only if they hold more than history, and within a budget unless the run has just ended.
class RunFollower {
 public:
  struct Request {
    bool job_is_alive = false;  // the caller knows that more may come
    bool may_diagnose = true;
    std::string show;  // the file of another process to show from now on
  };

  // `has_just_grown`: the caller has seen one of the files being added to.
  RunFollower(std::string path, const trace::Limits& limits, bool has_just_grown = false);

  // Where the run's own files are sought, for its findings to have fixes. Without this they have none.
  void set_source_folders(std::vector<std::string> folders) { source_folders_ = std::move(folders); }

  RunUpdate look(const Request& request, trace::Progress* progress = nullptr);

 private:
  using Clock = std::chrono::steady_clock;

  struct Process {
    TraceTail tail;
    trace_file::News news = trace_file::News::none;  // not yet diagnosed
    std::optional<analysis::Examination> examined;
    std::string error;
  };

  bool is_claimed_or_moving(const std::vector<std::string>& files);
  void take_up(const std::vector<std::string>& files);
  void read(const std::string& path, Process& process, trace::Progress* progress);
  bool may_grow_unclaimed() const;
  RunDiagnosis diagnose();
  std::size_t choose_shown(const std::vector<analysis::Examination>& processes) const;
  void add_history(const std::string& progress_text, RunUpdate& update);

  TracePlace place_;
  trace::Limits limits_;
  std::vector<std::string> source_folders_;
  std::map<std::string, Process> processes_;
  bool running_ = true;
  bool was_claimed_ = false;
  Clock::time_point last_claim_ = Clock::time_point::min();
  bool has_looked_ = false;
  std::optional<Clock::time_point> last_growth_;
  Clock::duration longest_pause_{};

  std::string shown_;
  std::optional<int> shown_rank_;
  std::size_t spans_told_ = 0;
  std::string progress_told_;
  std::int64_t steps_ = 0;

  // The steps of a full recording are few and slow anyway, and they are where findings show.
  Budget for_ops_{0.1, 3};
  Budget for_gradients_{0.02, 0.5};
};

}  // namespace whygrad::session
