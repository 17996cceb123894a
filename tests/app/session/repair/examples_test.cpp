#include <algorithm>
#include <string>

#include <doctest/doctest.h>

#include "engine/analysis/catalog.hpp"
#include "tests/app/session/repair/proposing.hpp"

namespace whygrad::testing {
namespace {

TEST_CASE("each rule's bad example that has a fix is healed by it") {
  int healed = 0;
  for (const analysis::RuleInfo* rule : analysis::rule_catalog()) {
    if (rule->dialect != trace::Dialect::tensorflow) continue;
    CAPTURE(rule->name);
    session::Session session({"model.py", std::string(rule->bad)}, {});
    const auto has_no_fix = [](const analysis::Finding& finding) { return finding.fixes.empty(); };
    if (std::ranges::all_of(session.examination().diagnosis.findings, has_no_fix)) continue;
    CHECK(ends_healthy(session.prove_fixes(session::Effort::thorough)));
    ++healed;
  }
  CHECK(healed > 0);
}

TEST_CASE("no rule's good example is edited") {
  for (const analysis::RuleInfo* rule : analysis::rule_catalog()) {
    CAPTURE(rule->name);
    if (rule->dialect == trace::Dialect::tensorflow) CHECK(repair_of(std::string(rule->good)).texts.empty());
  }
}

}  // namespace
}  // namespace whygrad::testing
