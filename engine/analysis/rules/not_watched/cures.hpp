#pragma once

#include <vector>

#include "engine/analysis/cures/statements.hpp"
#include "engine/analysis/rule.hpp"

namespace whygrad::analysis::cures {

// watching.cpp: under a tape
std::vector<Fix> watch_source(const CureSite& site, const AnalysisContext& context,
                              const MissingGradient& missing);
// `late` is the watch, or the change of `requires_grad`.
std::vector<Fix> watch_earlier(const CureSite& site, const AnalysisContext& context,
                               const MissingGradient& missing, FrameId late);
// Where the source is first read on its way to the target.
FrameId first_use_of(const AnalysisContext& context, const MissingGradient& missing);

// requiring.cpp: under autograd
std::vector<Fix> require_gradient(const CureSite& site, const AnalysisContext& context,
                                  const MissingGradient& missing);
std::vector<Fix> thaw_what_should_train(const CureSite& site, const AnalysisContext& context,
                                        const MissingGradient& missing);

}  // namespace whygrad::analysis::cures
