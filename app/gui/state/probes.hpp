#pragma once

#include "engine/analysis/diagnosis.hpp"

namespace whygrad::gui {

// Such a finding answers the user's question. It is no fault of the model, which never asked it.
inline bool found_by_probe(const trace::Trace& trace, const analysis::Finding& finding) {
  return trace.queries.contains(finding.query) &&
         trace.queries[finding.query].kind == trace::QueryKind::probe;
}

}  // namespace whygrad::gui
