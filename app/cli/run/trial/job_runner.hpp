#pragma once

#include "app/cli/run/trial/new_files.hpp"
#include "app/cli/run/trial/trial_run.hpp"
#include "app/session/repair/runner.hpp"

namespace whygrad::cli {

// Runs the job again with edited files, as a trial, and announces each.
class JobRunner final : public session::Runner {
 public:
  // `files` are as the first run loaded them. An interruption cancels `progress`.
  JobRunner(const RunArguments& arguments, const RecorderFolder& recorder, FirstRun first,
            std::vector<session::FileAsRead> files, Interruption& interruption, trace::Progress& progress);

  session::ExaminedRun run(const session::Trial& trial) override;

  // Under `--proofs`: the processes of the latest of the smallest trials that had all these edits, or null.
  const std::vector<analysis::Examination>* trial_with(const std::vector<edits::Edit>& edits) const;

 private:
  struct KeptTrial {
    std::vector<edits::Edit> edits;
    std::vector<analysis::Examination> processes;
  };
  struct Attempt {
    session::ExaminedRun run;
    bool got_to_train = false;
  };

  session::ExaminedRun run_until_it_trains(const session::Trial& trial);
  bool is_interrupted();
  void announce(const session::Trial& trial, const TrialBounds& bounds);
  Attempt attempt(const session::Trial& trial, const TrialBounds& bounds,
                  const std::vector<session::FileAsRead>& files, const Paths& hidden);

  const RunArguments& arguments_;
  const RecorderFolder& recorder_;
  FirstRun first_;
  std::vector<session::FileAsRead> files_;
  Interruption& interruption_;
  trace::Progress& progress_;
  std::vector<KeptTrial> kept_;
  std::string obstacle_;               // what would keep any further trial from running too
  std::vector<Paths> hiding_choices_;  // only one is left once a trial has got to train with it
};

}  // namespace whygrad::cli
