#pragma once

#include <string>
#include <utility>
#include <vector>

#include <doctest/doctest.h>

#include "app/session/repair/engine_runner.hpp"
#include "engine/edits/text.hpp"

// Fixes written by hand, so that a test can propose what no cure would.
namespace whygrad::testing {

using Replacements = std::vector<std::pair<std::string, std::string>>;

// Each replaces the first place where its text stands.
inline analysis::Fix fix_of(const std::string& model, const Replacements& replacements,
                            analysis::FixEffect effect = analysis::FixEffect::restores_path) {
  analysis::Fix fix{.title = "write `" + replacements.front().second + "`", .effect = effect};
  for (const auto& replacement : replacements) {
    const std::size_t at = model.find(replacement.first);
    REQUIRE(at != std::string::npos);
    fix.edits.push_back(
        {"model.py", edits::Text(model).span(at, at + replacement.first.size()), replacement.second});
  }
  return fix;
}

// With these in the place of the first finding's fixes.
inline session::Repair repair_with(const std::string& model, std::vector<analysis::Fix> fixes) {
  const session::Session session({"model.py", model}, {});
  session::ExaminedRun run{{session.examination()}, session.sources()};
  std::vector<analysis::Finding>& findings = run.processes.front().diagnosis.findings;
  REQUIRE_FALSE(findings.empty());
  for (analysis::Finding& finding : findings) finding.fixes.clear();
  findings.front().fixes = std::move(fixes);
  session::EngineRunner runner(session, session::Effort::thorough, nullptr);
  return session::repair(run, runner);
}

inline session::Repair repair_of(const std::string& model,
                                 session::Effort effort = session::Effort::thorough) {
  return session::Session({"model.py", model}, {}).prove_fixes(effort);
}

inline const std::vector<analysis::Fix>& fixes_in(const session::Repair& repair, std::size_t finding = 0) {
  return repair.before.front().diagnosis.findings.at(finding).fixes;
}

inline bool ends_healthy(const session::Repair& repair) {
  return analysis::outcome(repair.after.front()) == analysis::Outcome::healthy;
}

}  // namespace whygrad::testing
