#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/analysis/compare/pairing.hpp"
#include "engine/edits/revision.hpp"

// What it takes to call a fix proved, decided from two runs alone. docs/fixes.md says it in words.
namespace whygrad::proof {

using namespace compare;

struct FindingId {
  std::size_t process = 0;
  std::size_t index = 0;  // in Diagnosis::findings

  auto operator<=>(const FindingId&) const = default;
};

// A run of the user's text with some edits, or with none.
struct RevisedRun {
  const std::vector<Examination>& processes;  // never empty
  const edits::Revision& revision;
};

// A place in the user's original text, which runs of any two revisions have in common.
struct OriginalPlace {
  std::string file;
  Span span;

  bool operator==(const OriginalPlace&) const = default;
};

// The runs before and after an edit, with their processes, sources, query lines and findings paired. The
// revisions must outlive it.
class RunPair {
 public:
  RunPair(const RevisedRun& before, const RevisedRun& after);
  RunPair(const RunPair&) = delete;
  RunPair& operator=(const RunPair&) = delete;

  const std::vector<Examination>& processes(Side side) const { return comparison_.runs[side].processes; }
  const std::vector<Pairing>& pairings() const { return pairings_; }
  const edits::Revision& revision(Side side) const { return *revisions_[side]; }
  // Null for a process without a partner.
  const Pairing* pairing_of(Side side, std::size_t process) const;

  const Finding& finding(Side side, FindingId id) const {
    return processes(side)[id.process].diagnosis.findings[id.index];
  }
  std::vector<FindingId> alarms(Side side) const;  // the warnings and errors, worst first in each process
  const FindingChange& change_of(Side side, FindingId id) const;
  // The same finding in the other run, if it stands there on its own.
  std::optional<FindingId> counterpart(Side side, FindingId id) const;
  bool share_a_source(FindingId before, FindingId after) const;

  OriginalPlace original_place(Side side, std::size_t process, const Location& location) const;
  bool is_edited(std::size_t process_after, const Location& location) const;
  // `line 7`, as the user's text counts it, for a place of the later run.
  std::string line_of(std::size_t process_after, const Location& location) const;

 private:
  void pair_lines_by_place(Pairing& pairing) const;

  Comparison comparison_;
  Both<const edits::Revision*> revisions_;
  std::vector<Pairing> pairings_;
};

// The query of the later run that has the same place among the passes of its step. None if there is none.
QueryId same_pass(const Pairing& pairing, const Both<QueryLine>& line, QueryId before);

}  // namespace whygrad::proof
