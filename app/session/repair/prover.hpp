#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "app/session/repair/remedies.hpp"
#include "app/session/repair/trials.hpp"
#include "engine/analysis/proof/proof.hpp"

namespace whygrad::session {

// A point of the search: an edited text, its run, and the fixes that its edits make up.
struct Draft {
  Version version;
  Version
      loss_reference;  // whose losses the next edit must keep. An earlier one, if this crashed before them
  Remedies remedies;
  NeededSteps steps;
  std::set<std::string> left_alone;         // the fingerprints of uncovered findings that no fix would mend
  std::vector<proof::FindingId> premature;  // findings of its run that any run of that length has
};

// A proposed fix, to be made in a draft.
struct Pick {
  std::optional<proof::FindingId> finding;  // in the draft's run, unless that ended before it
  const analysis::Fix* fix = nullptr;
  std::vector<proof::FindingId> serves;  // the findings of the original run that it is made for
};

struct Attempt {
  std::optional<Draft> proved;  // all its remedies are
  proof::Objection objection;   // otherwise
};

// Makes fixes in a draft and has the result run. What then stands in the way of a proof, such as a second cut
// behind the first, it mends in turn, depth first.
class Prover {
 public:
  explicit Prover(Trials& trials) : trials_(trials) {}

  Draft unedited() const { return {trials_.original(), trials_.original()}; }

  // Plain trials have shown that the job's numbers are not the same from run to run.
  bool runs_differ() const { return runs_differ_; }

  // The picks' edits must not overlap.
  Attempt make(const Draft& draft, const std::vector<Pick>& picks);
  // Adds a remedy that was found in another draft, and nothing else.
  Attempt add(const Draft& draft, const Remedy& remedy);

 private:
  struct Blocker {
    proof::Objection objection;
    std::vector<proof::FindingId> blocks;  // findings of the original run
  };

  Attempt extend(const Draft& draft, const std::vector<Pick>& picks);
  std::optional<proof::Objection> run(Draft& draft, edits::Revision revision, const std::string& purpose);
  std::optional<proof::Objection> check_loss(const Draft& parent, Draft& draft, analysis::FixEffect effect,
                                             const std::vector<proof::FindingId>& served);
  proof::LossCheck explain_changed_loss(const Draft& draft, const proof::LossCheck& changed,
                                        analysis::FixEffect effect, std::int64_t onset);
  std::optional<proof::Objection> check_against_spread(const Draft& draft, analysis::FixEffect effect);
  Attempt settle(Draft draft);
  std::vector<Blocker> judge(const proof::RunPair& runs, const proof::SideEffects& effects, Draft& draft);
  bool shows_in_a_plain_trial(const proof::RunPair& runs, const Draft& draft, proof::FindingId finding);
  std::optional<proof::Objection> check_that_faults_recur(const proof::RunPair& runs, const Draft& draft);
  void credit(const proof::RunPair& runs, const proof::SideEffects& effects, Draft& draft) const;
  std::vector<proof::FindingId> concerned(const proof::RunPair& runs,
                                          std::optional<proof::FindingId> cause) const;
  std::optional<Draft> mend(const Draft& draft, proof::FindingId finding,
                            const std::vector<proof::FindingId>& serves, proof::Objection* objection);

  Trials& trials_;
  bool runs_differ_ = false;
  // Of the attempt at hand.
  std::vector<proof::FindingId> targets_;
  int follow_ups_left_ = 0;
};

}  // namespace whygrad::session
