#pragma once

#include <initializer_list>
#include <string>

#include <doctest/doctest.h>

#include "engine/trace/text.hpp"
#include "tests/app/session/repair/proposing.hpp"

namespace whygrad::testing {

// The proved fixes give exactly this text, which is healthy.
inline void check_mends(const std::string& before, const std::string& after) {
  CAPTURE(before);
  const session::Repair repair = repair_of(before);
  CHECK(analysis::outcome(repair.before.front()) != analysis::Outcome::healthy);
  CHECK((repair.texts.empty() ? "no fix" : repair.texts.front().edited) == after);
  CHECK(ends_healthy(repair));
}

inline void check_has_no_fix(const std::string& model) {
  CAPTURE(model);
  const analysis::Examination examination = session::examine(model);
  CHECK(analysis::outcome(examination) == analysis::Outcome::findings);
  for (const analysis::Finding& finding : examination.diagnosis.findings) CHECK(finding.fixes.empty());
}

// One side of a diff, whose lines begin with `-`, `+` or a space.
inline std::string side_of(const std::string& diff, char sign) {
  std::string text;
  for (const std::string& line : trace::split_lines(diff)) {
    if (!line.empty() && (line[0] == ' ' || line[0] == sign)) text += line.substr(1) + '\n';
  }
  return text;
}

inline void check_mends(const std::string& diff) { check_mends(side_of(diff, '-'), side_of(diff, '+')); }
inline void check_proposes_nothing(const std::string& diff) { check_has_no_fix(side_of(diff, '-')); }

// The diff's lines, which begin a tape's block and end in `loss`, in a model of two layers.
inline std::string in_a_model(const std::string& diff) {
  std::string model = R"( x = tf.constant([[1.0, 0.5], [0.2, 1.5], [-0.7, 0.3]])
 y = tf.constant([[0.4], [-0.2], [0.9]])
 encoder = tf.Variable([[0.6, 0.1], [-0.3, 0.8]])
 head = tf.Variable([[0.8], [0.4]])
 with tf.GradientTape() as tape:
)";
  for (const std::string& line : trace::split_lines(diff)) {
    if (!line.empty()) model += line.substr(0, 1) + "    " + line.substr(1) + '\n';
  }
  return model + " tape.gradient(loss, [encoder, head])\n";
}

inline void check_mends_step(const std::string& diff) { check_mends(in_a_model(diff)); }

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

inline void check_mendings(const std::string& model, std::initializer_list<Mending> mendings) {
  for (const Mending& mending : mendings) {
    if (mending.after != nullptr) {
      check_mends(model_with(model, mending.before), model_with(model, mending.after));
    } else {
      check_has_no_fix(model_with(model, mending.before));
    }
  }
}

inline analysis::FixEffect effect_of_fix(const std::string& model, const std::string& body) {
  return session::examine(model_with(model, body)).diagnosis.findings.at(0).fixes.at(0).effect;
}

}  // namespace whygrad::testing
