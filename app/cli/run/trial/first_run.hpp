#pragma once

#include <chrono>
#include <optional>
#include <span>

#include "app/cli/run/notes.hpp"
#include "engine/analysis/diagnosis.hpp"

namespace whygrad::cli {

struct TrialBounds {
  std::int64_t steps = 0;
  std::size_t processes = 0;     // the trial is over once so many have trained; 0 for one of each rank
  std::optional<Milestone> end;  // of the first run, which the trial is not to pass
  std::chrono::seconds time{};   // 0 for no limit

  // As the recorder's `TrialBounds.parse` reads it.
  std::string text() const;
};

// What the first run says about how far a trial may go.
class FirstRun {
 public:
  FirstRun(std::span<const analysis::Examination> processes, Milestones milestones, WallTime began,
           int stop_after);

  TrialBounds bounds_for(std::int64_t wanted_steps) const;

  WallTime began() const { return began_; }
  // When its first query had ended, or its end if it made none.
  WallTime began_to_train() const;
  WallTime ended() const { return ended_; }

 private:
  std::chrono::seconds patience_for(std::int64_t steps) const;

  Milestones milestones_;
  WallTime began_;
  WallTime ended_ = std::chrono::system_clock::now();
  int stop_after_;
  std::int64_t steps_ = 1;
  std::size_t trainers_ = 0;
  bool was_cut_short_by_fault_ = false;
  bool has_finding_at_end_ = false;
};

}  // namespace whygrad::cli
