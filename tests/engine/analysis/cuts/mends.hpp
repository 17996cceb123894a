#pragma once

#include <string>

#include <doctest/doctest.h>

#include "engine/trace/text.hpp"
#include "tests/app/session/repair/proposing.hpp"

namespace whygrad::testing {

// One side of a diff whose lines begin with `- `, `+ ` or two spaces.
inline std::string side_of(const std::string& diff, char without) {
  std::string text;
  for (const std::string& line : trace::split_lines(diff)) {
    if (!line.empty() && line[0] != without) text += line.substr(2) + '\n';
  }
  return text;
}

// The proved fixes make exactly this change, and leave the model healthy.
inline void check_mends(const std::string& diff) {
  const session::Repair repair = repair_of(side_of(diff, '+'));
  CAPTURE(diff);
  const std::string fixed = edits::apply_edits("model.py", side_of(diff, '+'), repair.edits);
  CHECK(fixed == side_of(diff, '-'));
  CHECK(ends_healthy(repair));
}

// The diff's lines, which begin a tape's block and end in `loss`, in a model of two layers.
inline std::string in_a_model(const std::string& diff) {
  std::string model = R"(  x = tf.constant([[1.0, 0.5], [0.2, 1.5], [-0.7, 0.3]])
  y = tf.constant([[0.4], [-0.2], [0.9]])
  encoder = tf.Variable([[0.6, 0.1], [-0.3, 0.8]])
  head = tf.Variable([[0.8], [0.4]])
  with tf.GradientTape() as tape:
)";
  for (const std::string& line : trace::split_lines(diff)) {
    if (!line.empty()) model += line.substr(0, 2) + "    " + line.substr(2) + '\n';
  }
  return model + "  tape.gradient(loss, [encoder, head])\n";
}

inline void check_mends_step(const std::string& diff) { check_mends(in_a_model(diff)); }

inline void check_proposes_nothing(const std::string& model) {
  const analysis::Examination examination = session::examine(side_of(model, '+'));
  CAPTURE(model);
  REQUIRE(analysis::outcome(examination) == analysis::Outcome::findings);
  CHECK(examination.diagnosis.findings.front().fixes.empty());
}

}  // namespace whygrad::testing
