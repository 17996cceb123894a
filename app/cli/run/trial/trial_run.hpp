#pragma once

#include <string>
#include <vector>

#include "app/cli/commands.hpp"
#include "app/cli/run/job.hpp"
#include "app/cli/run/trial/first_run.hpp"
#include "app/cli/run/trial/trial_folder.hpp"

namespace whygrad::cli {

// Holds back the signals that would end whygrad, so that the first run's report is still given.
class Interruption {
 public:
  Interruption();
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;
  ~Interruption();

  bool has_come();
  void note() { has_come_ = true; }

 private:
  sigset_t mask_before_{};
  bool has_come_ = false;
};

// Runs the command in the folder's overlay, and leaves none of its processes. The ending is empty if it ran
// out of time or was interrupted. No other thread may be running. Throws InputError if no trial can work.
std::optional<Ending> run_trial(const RunArguments& arguments, const RecorderFolder& recorder,
                                const TrialFolder& folder, const TrialBounds& bounds,
                                const std::string& late_steps, Interruption& interruption);

// Shows the last lines that a trial printed, on standard error.
void show_output(const TrialFolder& folder);

}  // namespace whygrad::cli
