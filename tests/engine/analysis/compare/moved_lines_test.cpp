// Each sample against itself, written down in another way.
#include <random>

#include "app/session/samples.hpp"
#include "engine/trace/text.hpp"
#include "tests/engine/analysis/compare/edited_model.hpp"

namespace whygrad::test {
namespace {

// With blank lines anywhere, and in Python also comments, and line breaks and blanks inside brackets.
std::string rewritten(std::string_view text, bool is_python, std::mt19937& random) {
  const auto sometimes = [&] { return random() % 3 == 0; };
  std::string result;
  for (const std::string& line : trace::split_lines(text)) {
    while (sometimes()) result += is_python && sometimes() ? "# loss = tf.round(w) isn't here\n" : "\n";
    const bool is_plain_code = is_python && line.find_first_of("#\"'\\") == std::string::npos;
    for (const char letter : line) {
      if (is_plain_code && letter == ')' && sometimes()) result += ' ';
      result += letter;
      if (is_plain_code && letter == '(' && sometimes()) result += sometimes() ? "  # (\n        " : "\n  ";
    }
    result += is_plain_code && sometimes() ? "  # \"a remark\n" : "\n";
  }
  return result;
}

}  // namespace

TEST_CASE("moved lines, comments, line breaks and a new file name are no change") {
  std::mt19937 random(11);
  std::size_t findings = 0;
  for (const session::Sample& sample : session::samples()) {
    if (sample.name.find("_fixed") != std::string::npos) continue;
    const std::string text = rewritten(sample.text, sample.name.ends_with(".py"), random);
    CAPTURE(sample.name);
    CAPTURE(text);
    const compare::Comparison comparison =
        compared(session::examine(std::string(sample.text), sample.name),
                 session::examine(text, "elsewhere/renamed-" + sample.name));
    check_no_change(comparison);
    CHECK(comparison.renamed.empty());
    CHECK(comparison.left_out.empty());
    CHECK_FALSE(comparison.steps_by_op.empty());
    findings += comparison.findings.size();
  }
  CHECK(findings >= 25);
}

}  // namespace whygrad::test
