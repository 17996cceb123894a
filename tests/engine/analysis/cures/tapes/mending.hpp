#pragma once

#include <string>
#include <string_view>

#include "engine/trace/text.hpp"
#include "tests/app/session/repair/proposing.hpp"

namespace whygrad::testing {

// Of a program whose lines may begin with `-` or `+`, as in a diff: those without the other sign.
inline std::string side_of(std::string_view change, char sign) {
  std::string program = "import numpy as np\nimport keras\nimport tensorflow as tf\n";
  for (const std::string& line : trace::split_lines(change)) {
    if (!line.starts_with(sign == '-' ? '+' : '-')) program += line.substr(line.empty() ? 0 : 1) + "\n";
  }
  return program;
}

// The proved fixes turn the one side into the other, which is healthy.
inline void check_mends(std::string_view change) {
  const session::Repair repair = repair_of(side_of(change, '-'));
  CHECK((repair.texts.empty() ? "no fix" : repair.texts.front().edited) == side_of(change, '+'));
  CHECK(ends_healthy(repair));
}

inline void check_proposes_nothing(std::string_view program) {
  const analysis::Diagnosis diagnosis = session::examine(side_of(program, '-')).diagnosis;
  REQUIRE_FALSE(diagnosis.findings.empty());
  CHECK(diagnosis.findings.front().severity != analysis::Severity::note);
  CHECK(diagnosis.findings.front().fixes.empty());
}

}  // namespace whygrad::testing
