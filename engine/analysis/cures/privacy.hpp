#pragma once

#include "engine/analysis/cures/cure.hpp"

namespace whygrad::analysis {

// A recording leaves out comments and most strings, and so must its report, although a fix is made from the
// user's real file. This takes them out of the fix's words and hunks. Its edits stay exact.
void conceal_private_text(Fix& fix, const trace::Trace& trace, const edits::SourceReader& sources);

}  // namespace whygrad::analysis
