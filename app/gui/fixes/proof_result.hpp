#pragma once

#include <functional>

#include "app/session/proof_folder.hpp"

namespace whygrad::gui {

// What came of proving, in the engine or with a job.
struct ProofResult : session::TriedFixes {
  // The run of the program with one of a finding's proved fixes. It is called off the GUI thread, and throws
  // InputError.
  std::function<analysis::Examination(const analysis::Finding& finding, std::size_t fix, trace::Progress&)>
      run_after;
};

}  // namespace whygrad::gui
