#pragma once

#include <string>

#include <doctest/doctest.h>

#include "app/session/session.hpp"
#include "engine/analysis/compare/comparison.hpp"

namespace whygrad::test {

inline std::string edited(std::string text, const std::string& from, const std::string& to) {
  REQUIRE(text.find(from) != std::string::npos);
  for (std::size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size()))
    text.replace(at, from.size(), to);
  return text;
}

inline compare::Comparison compared(const analysis::Examination& before, const analysis::Examination& after,
                                    analysis::Severity fail_on = analysis::Severity::warning) {
  return compare::compare_runs({{before.name, {before}}, {after.name, {after}}}, fail_on);
}

inline compare::Comparison compared(const std::string& before, const std::string& after,
                                    analysis::Severity fail_on = analysis::Severity::warning) {
  return compared(session::examine(before, "old.py"), session::examine(after, "new.py"), fail_on);
}

inline void check_no_change(const compare::Comparison& comparison) {
  for (const compare::FindingChange& change : comparison.findings) {
    CHECK(change.fate == compare::Fate::kept);
    CHECK(change.remark == "");
  }
  for (const compare::OpParting& op : comparison.ops) FAIL_CHECK(op.text);
  if (comparison.step) FAIL_CHECK(comparison.step->text);
  CHECK(comparison.sources.empty());
  CHECK(comparison.verdict == compare::Verdict::no_new_findings);
}

}  // namespace whygrad::test
