#pragma once

#include "engine/edits/source.hpp"
#include "engine/trace/trace.hpp"

namespace whygrad::analysis {

// The expression on this line that made the node, judged by its spelling. Null unless exactly one fits.
const syntax::Expr* spelt_like(const trace::Trace& trace, const trace::Node& node,
                               const edits::Source& source, int line);

}  // namespace whygrad::analysis
