#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sstream>

#include <doctest/doctest.h>

#include "app/session/session.hpp"
#include "tests/engine/analysis/labelled.hpp"

namespace whygrad::test {
using namespace analysis;

// tests/importers/python/tensorflow_recorder/test_compiled.py holds TensorFlow to the same programs.
TEST_CASE("what a compiled function freezes, fills with zeros or refuses is one finding that names it") {
  for (const auto& file : std::filesystem::directory_iterator("tests/engine/analysis/compiled")) {
    std::ostringstream text;
    text << std::ifstream(file.path()).rdbuf();
    const std::string program = text.str();
    const std::size_t start = std::string_view("# Says: ").size();
    CAPTURE(file.path().string());
    const Examination examination = check_labels(program);
    std::string said;
    for (const Finding& finding : examination.diagnosis.findings) said += finding.message.text() + "\n";
    CAPTURE(said);
    CHECK(examination.diagnosis.findings.size() == 1);
    CHECK(mentions(said, program.substr(start, program.find('\n') - start)));
  }
}

TEST_CASE("a frozen value is not blamed for a zero beside it") {
  const Examination examination = check_labels(R"(a, b = tf.Variable(1.0), tf.Variable(1.0)
mask, weight = tf.zeros([2]), 1.0
@tf.function
def step():
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(weight * mask * a) + weight * b  # expect: zero-gradient
    return tape.gradient(loss, [a, b])
step()
weight = 2.0
step()
)");
  REQUIRE(examination.diagnosis.findings.size() == 2);
  CHECK(examination.diagnosis.findings[0].frozen.empty());
  CHECK(examination.diagnosis.findings[1].exemption.value_or(AppliedExemption{}).name == "starves-nothing");
}

}  // namespace whygrad::test
