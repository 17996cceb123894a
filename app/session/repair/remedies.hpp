#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/analysis/proof/first_loss.hpp"
#include "engine/edits/revision.hpp"

namespace whygrad::session {

// What a run showed of one finding's end.
struct Healing {
  std::string evidence;
  std::string lost;
};

// One fix as the user gets it: a proposed one, or a chain of those that only work together.
struct Remedy {
  std::vector<edits::Edit> edits;                            // of the original text
  std::vector<analysis::Fix> links;                          // in the order in which they were made
  std::map<proof::FindingId, Healing> findings;              // of the original run
  proof::LossCheck loss{proof::LossCheck::Kind::unchanged};  // the weakest of its links'
  std::string remainder;
  bool holds_alone = false;  // a run without any other edit has proved it as it is now

  analysis::FixEffect effect() const;
  void take_in(Remedy other);
  void note(const proof::LossCheck& check);
  // For one of its findings. `is_one_of_several`: the user's text gets other fixes too.
  analysis::Fix proved_fix(proof::FindingId finding, const edits::SourceReader& sources,
                           bool is_one_of_several) const;
};

// The fixes of one revision, which share out its edits.
class Remedies {
 public:
  std::vector<Remedy>& all() { return remedies_; }
  const std::vector<Remedy>& all() const { return remedies_; }
  Remedy* of(proof::FindingId finding);
  const Remedy* of(proof::FindingId finding) const;

  // Makes one remedy of `added` and all that have one of its findings, or an edit that is not in `revision`
  // any more, since the new one ran into it. It gets the edits that no other has.
  void add(Remedy added, const edits::Revision& revision);
  // Makes one of those that have these findings.
  Remedy& unite(const std::vector<proof::FindingId>& findings);

 private:
  std::vector<Remedy> remedies_;
};

}  // namespace whygrad::session
