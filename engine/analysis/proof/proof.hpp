#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/analysis/proof/run_pair.hpp"

// Three of the four parts of a proof. first_loss.hpp has the other.
namespace whygrad::proof {

// Why an edit is not proved.
struct Objection {
  enum class Kind : std::uint8_t {
    refutes,
    leaves_open,  // the run cannot tell, or another fault is in the way
    too_short,    // a longer run could tell
  };

  Kind kind = Kind::refutes;
  std::string reason;
  std::optional<FindingId> cause;  // a finding of the later run, whose own fix might lift the objection
};

struct Recovery {
  std::optional<Objection> objection;
  std::string evidence;  // "`w`: None before, norm 0.31 after"
  std::string lost;      // as in Finding, if a source had no gradient and has one now
};

// The finding is gone, from a run that could have shown it, and each of its sources gets a finite gradient
// that is not zero. Of a finding without sources, the same is asked of its query's gradients as a whole.
// A note in its place is the finding still, unless every source now gets what it was missing: a
// straight-through estimator leaves the rounding where it is, and leads the gradient around it.
Recovery recovery_from(const RunPair& runs, FindingId finding);

// An edit that lets the program get past a crash may uncover faults that it did not cause. One counts as
// uncovered if the earlier run ended before it could show, and it lies on no edited line. It must also be a
// finding, a crash that a finding explains, or a limit of the engine: of any other crash nothing shows that
// the edit is not its cause.
struct SideEffects {
  std::vector<Objection> objections;
  std::vector<FindingId> uncovered;  // of the later run
  std::string remainder;             // in words, what is uncovered or still ends the program
};

// No warning, error, crash or gap in the coverage is new, none was silenced, and no query or gradient is
// lost.
SideEffects side_effects(const RunPair& runs);

// An edit that changes values is free to change the loss, but not to make it NaN or inf in any step, or to
// drop an input or a label from it.
std::optional<Objection> object_to_new_loss(const RunPair& runs);

}  // namespace whygrad::proof
