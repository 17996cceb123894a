#pragma once

#include <string>

#include "app/session/session.hpp"

namespace whygrad::testing {

// A model after one of the fixes that its first finding proposes. Unchanged if there is no such fix.
inline std::string edited(const std::string& model, std::size_t fix = 0) {
  const analysis::Examination before = session::examine(model);
  const std::vector<analysis::Finding>& findings = before.diagnosis.findings;
  if (findings.empty() || fix >= findings.front().fixes.size()) return model;
  return edits::apply_edits(before.name, model, findings.front().fixes[fix].edits);
}

inline bool is_healthy(const std::string& model) {
  return analysis::outcome(session::examine(model)) == analysis::Outcome::healthy;
}

}  // namespace whygrad::testing
