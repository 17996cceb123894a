#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "engine/analysis/diagnosis.hpp"

namespace whygrad::analysis {

// A healthy practice that looks like a rule's fault. It turns the finding into a note, which shows both
// texts.
struct Exemption {
  std::string_view name;                                // `warm-up`
  std::string_view reason;                              // why it is no fault, as a lowercase sentence
  std::string_view example;                             // a program that leaves this note and no alarm
  trace::Dialect dialect = trace::Dialect::tensorflow;  // of the example
};

// A number that decides a verdict.
struct Threshold {
  std::string_view name;  // `least-stages`
  double value = 0;
  std::string_view meaning;
};

// How much of a run a rule must see, from a fault's first step, before its silence means anything.
enum class Horizon : std::uint8_t {
  any_step,   // one step tells, however late the fault begins
  one_step,   // one step tells of a fault that is there from the start; one that begins later must settle
  few_steps,  // the same, for a fault that lies between steps
  settling,   // it must always settle
};

// What `whygrad explain` prints. The engine runs the examples in TensorFlow's dialect.
struct RuleInfo {
  std::string_view name;
  Severity severity = Severity::error;  // the usual one
  std::string_view summary;
  std::string_view points_at;
  std::string_view why;
  trace::Dialect dialect = trace::Dialect::tensorflow;  // of the examples
  std::string_view bad;
  std::string_view good;
  std::span<const Exemption* const> exemptions;
  std::span<const Threshold* const> thresholds;
  Horizon horizon = Horizon::one_step;
  bool needs_the_end = false;  // it says what never happens, which the rest of a program could disprove
};

std::vector<const RuleInfo*> rule_catalog();
const RuleInfo* find_rule(std::string_view name);

}  // namespace whygrad::analysis
