#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/analysis/proof/run_pair.hpp"

// A loss can hide what an edit does: a new classifier's is the logarithm of the number of classes, whatever
// its features are. So the values that it was computed from are compared too.
namespace whygrad::proof {

// What 16 bits leave of a sum, such as a straight-through estimator's.
inline constexpr double half_tolerance = 2e-2;

// With all digits of the mean and the norm, where they are known. They must not get into any text.
Stats unrounded_stats(const Trace& trace, ValueId value);
bool is_rounded(const Trace& trace, ValueId value);

// The first value behind these queries' targets that the same code computed in both runs, and that differs:
// "the result of `tanh` at line 7".
std::optional<std::string> changed_value(const RunPair& runs, const Pairing& pairing, Both<QueryId> queries,
                                         FixEffect effect);

// The same for a job without a seed, in its first query: a value whose size in all the edited runs lies far
// to one side of its sizes in the plain ones.
std::optional<std::string> outlying_value(const std::vector<RevisedRun>& plain,
                                          const std::vector<RevisedRun>& edited, FixEffect effect);

}  // namespace whygrad::proof
