#pragma once

#include <cstdint>
#include <string>

#include "engine/analysis/proof/run_pair.hpp"

namespace whygrad::proof {

struct LossCheck {
  enum class Kind : std::uint8_t { unchanged, unknown, changed };

  Kind kind = Kind::unknown;
  std::string words;      // "first loss unchanged", "first loss 0.69 before, 0.41 after"
  std::int64_t step = 0;  // of the loss that changed
};

// A program may have several losses, and a fault may begin late. So the "first loss" is every loss up to the
// step `onset` that the edit cannot have reached by way of the weights: those up to the first query whose
// gradients differ, and later ones that were computed before it or from other variables. After an edit that
// changes the updates, equal gradients promise nothing, so every query counts as one that differs.
// Unless the edit changes values, a loss has also changed if something that it was computed from has.
LossCheck check_first_loss(const RunPair& runs, FixEffect effect, std::int64_t onset);

// False if a variable that both first losses were computed from has another value.
bool start_alike(const RunPair& runs);

// Whether two runs of one text computed the same numbers up to this step. Two random starts may well share a
// loss, so this looks at all that the losses were computed from.
bool repeats_itself(const RunPair& runs, std::int64_t last_step);

}  // namespace whygrad::proof
