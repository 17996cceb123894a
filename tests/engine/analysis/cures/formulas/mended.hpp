#pragma once

#include <algorithm>
#include <initializer_list>
#include <string>

#include <doctest/doctest.h>

#include "app/session/repair/repair.hpp"
#include "app/session/session.hpp"

namespace whygrad::testing::formulas {

// The lines of a model before and after `--fix`.
struct Mending {
  const char* before;
  const char* after = nullptr;  // null if the fault is for the author
};

// A model around a body, which is indented to the place of its `{}`.
inline std::string model_with(std::string model, const std::string& body) {
  const std::size_t hole = model.find("{}");
  const std::string indentation(hole - model.rfind('\n', hole) - 1, ' ');
  std::string lines;
  for (const char c : body) lines += c == '\n' ? "\n" + indentation : std::string(1, c);
  return model.replace(hole, 2, lines);
}

// Each has a finding. Its proved fixes give exactly that text, which is healthy; or else nothing is proposed.
inline void check_mendings(const std::string& model, std::initializer_list<Mending> mendings) {
  for (const Mending& mending : mendings) {
    const std::string before = mending.before;
    CAPTURE(before);
    session::Session session({"model.py", model_with(model, before)}, {});
    const std::vector<analysis::Finding> findings = session.examination().diagnosis.findings;
    CHECK(analysis::outcome(session.examination()) == analysis::Outcome::findings);
    if (mending.after == nullptr) {
      CHECK(std::ranges::all_of(findings, [](const analysis::Finding& one) { return one.fixes.empty(); }));
      continue;
    }
    const session::Repair repair = session.prove_fixes(session::Effort::thorough);
    CHECK((repair.texts.empty() ? "no fix" : repair.texts.front().edited) ==
          model_with(model, mending.after));
    CHECK(analysis::outcome(repair.after.front()) == analysis::Outcome::healthy);
  }
}

inline analysis::FixEffect effect_of_fix(const std::string& model, const std::string& body) {
  return session::examine(model_with(model, body)).diagnosis.findings.at(0).fixes.at(0).effect;
}

}  // namespace whygrad::testing::formulas
