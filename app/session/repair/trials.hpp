#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "app/session/repair/repair.hpp"
#include "engine/analysis/proof/run_pair.hpp"
#include "engine/edits/revision.hpp"

namespace whygrad::session {

// How much of a job has to run before a finding's absence means anything.
struct NeededSteps {
  std::int64_t count = 0;
  std::optional<trace::Range> late;

  void add(const NeededSteps& more);
  bool operator==(const NeededSteps&) const = default;
};

// The user's text with some edits, and its run.
struct Version {
  edits::Revision revision;
  std::shared_ptr<const ExaminedRun> run;  // null if the text is no program

  proof::RevisedRun compared() const { return {run->processes, revision}; }
  const analysis::Finding& finding(proof::FindingId id) const {
    return run->processes[id.process].diagnosis.findings[id.index];
  }
};

// Makes the runs of one search: within its bound, announced, and for a job never the same one twice.
class Trials {
 public:
  Trials(const ExaminedRun& original, Runner& runner, const RepairOptions& options);

  const Version& original() const { return original_; }
  bool are_pure() const { return runner_.is_pure(); }
  bool is_cancelled() const { return options_.progress != nullptr && options_.progress->cancelled; }
  int count() const { return count_; }

  NeededSteps steps_for(proof::FindingId finding) const;
  // For a second try. Empty if the job has no more.
  std::optional<NeededSteps> more_than(const NeededSteps& steps) const;

  // A run that could not be made, or is past the bound, has a `problem`.
  // Each `repeat` of the same text is a run of its own.
  Version run(edits::Revision revision, const NeededSteps& steps, std::string purpose, int repeat = 0);
  // The unedited job once more.
  Version run_plain(const NeededSteps& steps, int repeat, std::string purpose);

 private:
  struct Made {
    std::vector<edits::Edit> edits;
    NeededSteps steps;
    int repeat = 0;
    std::shared_ptr<const ExaminedRun> run;
  };

  Runner& runner_;
  const RepairOptions& options_;
  Version original_;
  std::optional<std::int64_t> original_steps_;  // empty if it crashed, and so could have had more
  int bound_ = 0;
  int count_ = 0;
  std::vector<Made> made_;
};

}  // namespace whygrad::session
