#include <csignal>
#include <cstdio>
#include <optional>
#include <string>

#include <doctest/doctest.h>
#include <nlohmann/json.hpp>

#include "importers/keras/archive/confined.hpp"
#include "tests/support/archives.hpp"
#include "tests/support/containing.hpp"
#include "viz/report/report.hpp"

namespace whygrad::keras {
namespace {

using testing::archive_of;
using testing::Containing;
using testing::member_of;
using testing::saved_archive;

// The report, or the refusal.
std::string answer_to(const std::string& bytes, const session::Options& options = {},
                      const std::string& name = "model.keras") {
  try {
    const analysis::Examination examination = session::examine(bytes, name, options);
    return report::find_format("text")->render({&examination, 1}, {});
  } catch (const trace::InputError& error) {
    return std::string(error.what()) + " | " + error.help;
  }
}

std::string answer_on(const std::string& fixture) { return answer_to(saved_archive(fixture)); }

trace::Stats output_of_layer(const trace::Trace& trace, const std::string& layer) {
  trace::Stats stats;
  for (const trace::Node& node : trace.nodes) {
    if (node.scope == trace::ScopeId::none || trace.text(trace.scopes[node.scope].name) != layer) continue;
    for (const trace::ValueId output : node.outputs) stats = trace.values[output].stats;
  }
  return stats;
}

TEST_CASE("a saved model computes what it computes in Keras") {
  const auto all =
      nlohmann::json::parse(session::read_input("tests/importers/keras/archive/expected.json").bytes);
  REQUIRE(all.size() == 5);
  for (const auto& expected : all.items()) {
    const std::string& name = expected.key();
    CAPTURE(name);
    const analysis::Examination examination = session::examine(saved_archive(name), "model.keras");
    const std::optional<trace::Failure>& failure = examination.trace->run.failure;
    CHECK((failure ? failure->message : "") == "");
    const trace::Stats stats = output_of_layer(*examination.trace, "result");
    const auto near = [&](const char* figure) {
      return doctest::Approx(expected.value()[figure].get<double>()).epsilon(name == "narrow" ? 1e-2 : 1e-4);
    };
    CHECK(stats.min == near("min"));
    CHECK(stats.max == near("max"));
    CHECK(stats.norm == near("norm"));
  }
}

TEST_CASE("the report says what is real, and which loss it used") {
  const std::string healthy = answer_on("healthy");
  CHECK(healthy == Containing("the weights are the saved ones"));
  CHECK(healthy == Containing("the compiled `categorical_crossentropy` against random targets"));
  CHECK(healthy == Containing("healthy"));
  CHECK(answer_on("lambda_loss") == Containing("compiled with `lambda`"));
  CHECK(answer_to(saved_archive("healthy"), {}, "renamed.zip") == Containing("healthy"));
}

TEST_CASE("trained weights reveal what the architecture does not") {
  CHECK(answer_on("dead_relu") == Containing("[zero-gradient]"));
  CHECK(answer_to(member_of(saved_archive("dead_relu"), "config.json"), {}, "model.json") ==
        Containing("healthy"));
  CHECK(answer_on("saturated") == Containing("`Tanh` is saturated"));
  CHECK(answer_on("nan_weight") == Containing("error[non-finite-"));
  CHECK(answer_on("nan_weight") == Containing("head/kernel` is NaN in 1 of 32 elements"));
}

TEST_CASE("made-up inputs follow the statistics that a model was adapted to") {
  const analysis::Examination examination = session::examine(saved_archive("adapted"), "model.keras");
  const trace::Stats normalized = output_of_layer(*examination.trace, "normalization");
  CHECK(normalized.size == 48);
  CHECK(normalized.min > -4);
  CHECK(normalized.max < 4);
  CHECK(examination.diagnosis.findings.empty());
}

TEST_CASE("the compiled loss and its weights are judged too") {
  CHECK(answer_on("logits_as_probabilities") == Containing("[wrong-loss-input]"));
  const std::string report = answer_on("unweighted_head");
  CHECK(report == Containing("[zero-gradient]"));
  CHECK(report == Containing("price/kernel"));
}

TEST_CASE("stored code is never run, and no other file is read") {
  CHECK(answer_on("lambda_layer") == Containing("holds Python code, which whygrad never runs"));
  CHECK(answer_on("external_link") == Containing("is a link to somewhere else"));
  CHECK(answer_on("external_storage") == Containing("keeps its values in another file"));
  CHECK(answer_on("virtual") == Containing("keeps its values in another file"));
  CHECK(answer_on("filtered") == Containing("passes through a filter"));
}

TEST_CASE("weights that are missing or do not fit are refused") {
  CHECK(answer_on("no_weights") == Containing("it has no `model.weights.h5`"));
  CHECK(answer_on("missing_weight") == Containing("layer `hidden` (Dense) has no weights in this file"));
  CHECK(answer_on("wrong_shape") == Containing("`kernel` has shape (3, 8), and the saved one (8, 3)"));
  CHECK_THROWS_AS(session::examine(saved_archive("wrong_shape"), "model.keras"), trace::InputError);
  CHECK(answer_on("huge_shape") == Containing("declares more values than `model.weights.h5` holds"));
  CHECK(answer_on("huge_layer") == Containing("declares `units=400000000`"));
}

TEST_CASE("a damaged or oversized archive is refused") {
  const std::string packed = saved_archive("healthy");
  const std::string config = member_of(packed, "config.json");
  const std::string weights = member_of(packed, "model.weights.h5");
  const std::string whole = archive_of(config, weights);
  REQUIRE(answer_to(whole) == Containing("healthy"));

  CHECK(answer_to(whole.substr(0, whole.size() / 2)) == Containing("cut short"));
  CHECK(answer_to("") == Containing("does not begin as a zip archive"));
  std::string flipped = whole;
  flipped[whole.size() / 2] ^= 1;
  CHECK(answer_to(flipped) == Containing("CRC error"));
  CHECK(answer_to(archive_of(config, weights.substr(0, 3000))) == Containing("HDF5 cannot read"));
  CHECK(answer_to(archive_of("[]", weights)) == Containing("expected an object"));
  CHECK(answer_to(packed, {.limits = {.file_bytes = std::ssize(packed)}}) == Containing("unpacks to"));

  // An entry that unpacks to more than it declares.
  std::string understated = packed;
  understated.replace(understated.rfind("PK\x01\x02") + 24, 4, std::string("\x10\0\0\0", 4));
  CHECK(answer_to(understated) == Containing("cannot be unpacked"));
}

TEST_CASE("a confined process that crashes, grows or talks on is only a failure") {
  const Confinement limits{.memory_bytes = 1 << 28, .seconds = 5, .output_bytes = 100};
  CHECK(run_confined([](const Send& send) { send(std::fopen("README.md", "r") ? "open" : "shut"); },
                     limits) == "shut");
  CHECK_FALSE(run_confined([](const Send&) { std::raise(SIGKILL); }, limits));
  CHECK_FALSE(run_confined(
      [](const Send& send) { send(std::string(std::size_t{1} << 33, 'x').substr(0, 1)); }, limits));
  CHECK_FALSE(run_confined(
      [](const Send& send) {
        while (true) send("more");
      },
      limits));
}

TEST_CASE("Keras's other files get a message on what to do") {
  CHECK(answer_to("\x89HDF\r\n", {}, "model.h5") == Containing("load_model"));
  CHECK(answer_to("\x89HDF\r\n") == Containing("load_model"));
  CHECK(answer_to("\x89HDF\r\n", {}, "model.weights.h5") == Containing("weights alone"));
  CHECK(answer_to("version https://git-lfs.github.com/spec/v1\n") == Containing("git lfs pull"));
}

}  // namespace
}  // namespace whygrad::keras
