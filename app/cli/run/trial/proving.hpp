#pragma once

#include "app/cli/commands.hpp"
#include "app/cli/run/notes.hpp"
#include "app/cli/run/recorder_folder.hpp"

namespace whygrad::cli {

// The job, as it ran before any trial.
struct RecordedJob {
  std::vector<analysis::Examination> processes;  // each has the run's name
  LoadedFiles loaded;
  Milestones milestones;
  WallTime began;
  bool was_asked_to_end = false;
};

// For `--proofs`, whose job has run before: a first run that is itself a trial, of `--stop-after` steps.
RecordedJob record_as_trial(const RunArguments& arguments, const RecorderFolder& recorder);

// `--diff` and `--fix`: tries the findings' fixes, prints or writes those that hold, and gives the report.
// Returns the exit status.
int prove_and_report(const RecordedJob& job, const RunArguments& arguments, const RecorderFolder& recorder);

}  // namespace whygrad::cli
