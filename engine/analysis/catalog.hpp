#pragma once

#include <string_view>
#include <vector>

#include "engine/analysis/diagnosis.hpp"

namespace whygrad::analysis {

// What `whygrad explain` prints.
struct RuleInfo {
  std::string_view name;
  Severity severity = Severity::error;  // the usual one
  std::string_view summary;
  std::string_view points_at;
  std::string_view why;
  trace::Dialect dialect = trace::Dialect::tensorflow;  // of the examples
  std::string_view bad;
  std::string_view good;
};

std::vector<const RuleInfo*> rule_catalog();
const RuleInfo* find_rule(std::string_view name);

}  // namespace whygrad::analysis
