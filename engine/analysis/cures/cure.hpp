#pragma once

#include <functional>
#include <vector>

#include "engine/analysis/diagnosis.hpp"
#include "engine/edits/source_reader.hpp"

namespace whygrad::syntax {
struct Expr;
struct Stmt;
}  // namespace whygrad::syntax

namespace whygrad::analysis {

// The user's code at a place of the Trace. All three are null in a file that may not be edited.
struct Code {
  const edits::Source* source = nullptr;
  const syntax::Stmt* statement = nullptr;
  const syntax::Expr* expression = nullptr;  // also null if the place is a statement
};

struct CureSite {
  const trace::Trace& trace;
  const Finding& finding;
  const edits::SourceReader& sources;

  // Python 3.10 and AutoGraph give a line without columns. The expression is then the only one on that line
  // that is spelt like the node's op, if there is one. A place stands for the finding's node if it is that
  // node's.
  Code code(trace::NodeId node) const;
  Code code(const trace::Location& location) const;
  Code code(trace::FrameId frame) const { return code(trace.location(frame)); }
  Code code() const { return code(finding.location); }
};

// The plausible fixes for a finding, the likeliest first.
using Cure = std::function<std::vector<Fix>(const CureSite&)>;

// For a function of `cures` that takes more than the site. The arguments are copied. A cure runs during the
// analysis, so the AnalysisContext and what that holds are passed with `std::cref`.
template <typename Function, typename... Arguments>
Cure bind_cure(Function function, Arguments... arguments) {
  return [=](const CureSite& site) { return function(site, arguments...); };
}

// A note gets none, since what it speaks of may be meant.
std::vector<Fix> propose_fixes(const Cure& cure, const CureSite& site);

}  // namespace whygrad::analysis
