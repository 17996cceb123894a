#pragma once

#include <string>
#include <vector>

#include "engine/analysis/diagnosis.hpp"

namespace whygrad::analysis {

// A fingerprint is a hash of the rule, the function, the code that is blamed, and what tells that code from
// lines that read alike: the name of its result, the weight that its input comes from, its layer inside a
// library, and which of several alike queries shows it. None of these is a line number, a file's name or
// another finding, so it holds when those change. No two of the findings get the same one.
void give_fingerprints(const trace::Trace& trace, std::vector<Finding>& findings);

// The first name given to an op's result, or to what the next few ops make of it. May be empty.
std::string result_name(const trace::Trace& trace, trace::NodeId node);

}  // namespace whygrad::analysis
