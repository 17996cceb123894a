// What reports claim about a recording, from its file to their words.
#include <doctest/doctest.h>
#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "app/session/session.hpp"
#include "engine/analysis/analyze.hpp"
#include "tests/support/containing.hpp"
#include "viz/report/coverage_text.hpp"
#include "viz/report/wording.hpp"
#include "viz/report/writers.hpp"

namespace whygrad::report {
namespace {

using analysis::Outcome;
using testing::Containing;
using Inputs = std::vector<analysis::Examination>;

constexpr const char* sound = "[1,0,0,0,2,2,2,2]";
constexpr const char* zero = "[1,1,0,0,0,0,0,0]";
constexpr const char* not_a_number = "[1,0,1,0,0,0,0,0]";
constexpr const char* unmeasured = "[]";

// The file of a run whose only weight is `w`.
class Recording {
 public:
  Recording& add(const std::string& record) {
    text_ += record + "\n";
    return *this;
  }
  // A step that was only watched.
  Recording& query(int step, const char* gradient, const char* more = "") {
    return add(
        fmt::format(R"({{"record":"query","frame":0,"step":{},"sources":[{{"value":0,"gradient":{}}}]{}}})",
                    step, gradient, more));
  }
  Recording& optimizer_step(int step, const char* gradient) {
    return add(
        fmt::format(R"({{"record":"optimizer_step","step":{},"variables":[{{"variable":0,"gradient":{}}}]}})",
                    step, gradient));
  }
  Recording& rank(int number, int of) {
    return add(fmt::format(R"({{"record":"amend_run","rank":{},"world_size":{}}})", number, of));
  }
  analysis::Examination killed() const { return session::examine(text_, "run"); }
  analysis::Examination ended() const { return session::examine(text_ + R"({"record":"end"})", "run"); }

 private:
  std::string text_ = R"({"format":"whygrad-trace","version":1,"dialect":"pytorch","recorded":true}
{"record":"frame","file":"train.py","span":[7]}
{"record":"variable","name":"w"}
{"record":"node","op":"Parameter","role":"variable","outputs":[{"variable":0}]}
)";
};

Outcome outcome_of(const Inputs& inputs, analysis::Severity fail_on = analysis::Severity::warning) {
  return outcome(inputs, fail_on);
}

nlohmann::json json_of(const Inputs& inputs) { return nlohmann::json::parse(render_json(inputs, {})); }

Inputs merged(Inputs inputs) {
  analysis::merge_ranks(inputs);
  return inputs;
}

analysis::Examination process(int rank, int of, const char* gradient = sound) {
  return Recording().rank(rank, of).query(0, gradient).ended();
}

TEST_CASE("a long run that was sampled is healthy, and every report says what was checked") {
  const Inputs run{Recording()
                       .rank(0, 1)
                       .query(0, sound)
                       .add(R"({"record":"coverage","steps":400,"full":[[0,11],[398,399]]})")
                       .ended()};
  CHECK(outcome_of(run) == Outcome::healthy);
  const std::string line =
      "steps 0-11, 398-399 op by op, steps 12-397 only watched; 1 of 1 source measured; rank 0 of 1";
  for (const char* format : {"json", "sarif", "markdown", "html"})
    CHECK(find_format(format)->render(run, {}) == Containing(line));
  CHECK(render_text(run, {}).ends_with("coverage: " + line + "\n\nhealthy: 1 gradient query checked\n"));
  CHECK(json_of(run)["inputs"][0]["coverage"]["watched"].dump() == "[[12,397]]");
  CHECK(brief_coverage_text(run[0]) == "14 steps op by op, 386 watched; 1 of 1 source measured; rank 0 of 1");
}

TEST_CASE("many ranges of steps are shortened to the first, the last and their count") {
  CHECK(trace::ranges_text(trace::ranges_of(std::vector{0, 1, 2, 4, 8, 16, 32, 64, 128})) ==
        "0-2, 4, 8, 16, ..., 128 (9 in all)");
}

TEST_CASE("the engine covers every step op by op") {
  const Inputs run{session::examine(R"(w = tf.Variable(1.0)
for step in range(3):
    x = tf.constant(2.0)
    with tf.GradientTape() as tape:
        tape.watch(x)
        loss = w * x
    tape.gradient(loss, [w, x])
)")};
  CHECK(render_text(run, {}) == Containing("coverage: steps 0-2 op by op; 2 of 2 sources measured\n"));
}

TEST_CASE("a gap makes a run without a finding unchecked, and every report says what to do") {
  const std::string gap = R"({"record":"gap","message":"a step was cut off","help":"raise the cap"})";
  const Inputs run{Recording().query(0, sound).add(gap).ended()};
  CHECK(outcome_of(run) == Outcome::unchecked);
  CHECK(summarize(run, {}).verdict == "not fully checked");
  for (const char* format : {"text", "json", "sarif", "markdown", "html"})
    CHECK(find_format(format)->render(run, {}) == Containing("raise the cap"));

  const Inputs faulty{Recording().query(0, not_a_number).add(gap).ended()};
  CHECK(outcome_of(faulty) == Outcome::findings);
  CHECK(render_text(faulty, {}) == Containing("gap: a step was cut off"));
  // A warning that is let pass does not fill the gap.
  CHECK(outcome_of({Recording().query(0, zero).add(gap).ended()}, analysis::Severity::error) ==
        Outcome::unchecked);
}

TEST_CASE("a trace that ends early is unchecked, and one that Ctrl-C ended is not") {
  CHECK(outcome_of({Recording().query(0, sound).killed()}) == Outcome::unchecked);
  const std::string interrupt = R"({"record":"failure","type":"KeyboardInterrupt"})";
  const Inputs stopped{Recording().query(0, sound).add(interrupt).ended()};
  CHECK(outcome_of(stopped) == Outcome::healthy);
  CHECK(render_text(stopped, {}) == Containing("note: the program was stopped with Ctrl-C"));
  CHECK(outcome_of({Recording().add(interrupt).ended()}) == Outcome::unchecked);
}

TEST_CASE("a gradient that was not measured is unknown") {
  const Inputs run{Recording().query(0, unmeasured).ended()};
  CHECK(outcome_of(run) == Outcome::unchecked);
  const nlohmann::json report = json_of(run);
  CHECK(report["queries"][0]["sources"][0]["status"].get<std::string>() == "unknown");
  CHECK(report["inputs"][0]["coverage"]["unmeasured"].dump() == R"(["w"])");
  CHECK(render_text(run, {}) == Containing("0 of 1 source measured"));
  CHECK(render_text(run, {}).find(" ok ") == std::string::npos);
  CHECK(outcome_of({Recording().query(0, sound, R"(,"measured":false)").ended()}) == Outcome::unchecked);
  CHECK(outcome_of({Recording().query(0, sound).query(9, unmeasured).ended()}) == Outcome::unchecked);
  CHECK(outcome_of({Recording().query(0, unmeasured).optimizer_step(0, unmeasured).ended()}) ==
        Outcome::unchecked);
}

TEST_CASE("a later measurement, or the optimizer's, makes up for one that failed") {
  CHECK(outcome_of({Recording().query(0, unmeasured).query(1, sound).ended()}) == Outcome::healthy);
  CHECK(outcome_of({Recording().query(0, unmeasured).optimizer_step(0, sound).ended()}) == Outcome::healthy);
}

TEST_CASE("an unmeasured gradient is no proof that a dead source was once alive") {
  const analysis::Examination run = Recording().query(0, unmeasured).query(1, zero).query(2, zero).ended();
  CHECK(run.diagnosis.findings.at(0).severity == analysis::Severity::warning);
}

TEST_CASE("a run whose every query raised has measured nothing") {
  CHECK(outcome_of({Recording().query(0, unmeasured, R"(,"error":{"type":"OutOfMemoryError"})").ended()}) ==
        Outcome::unchecked);
}

TEST_CASE("a probe of a trace leaves no gap beside a measurement, and is none itself") {
  const char* probe = R"(,"kind":"probe","measured":false)";
  CHECK(outcome_of({Recording().query(0, sound).query(0, unmeasured, probe).ended()}) == Outcome::healthy);
  CHECK(outcome_of({Recording().query(0, unmeasured, probe).ended()}) == Outcome::unchecked);
}

TEST_CASE("a run is healthy only with all of its ranks") {
  CHECK(outcome_of({process(0, 2)}) == Outcome::unchecked);
  const Inputs whole = merged({process(0, 2), process(1, 2)});
  CHECK(outcome_of(whole) == Outcome::healthy);
  CHECK(render_text(whole, {}) == Containing("; ranks 0-1 of 2\n"));
  const Inputs part = merged({process(0, 5), process(2, 5)});
  CHECK(outcome_of(part) == Outcome::unchecked);
  CHECK(render_text(part, {}) == Containing("gap: ranks 1, 3-4 of this run of 5 ranks were not checked"));
  CHECK(json_of({process(0, 2'000'000'000)})["inputs"][0]["coverage"]["missing_ranks"].dump() ==
        "[[1,1999999999]]");
}

TEST_CASE("a finding says nothing of ranks that were not checked") {
  const auto message_with = [](int world_size, const char* second) {
    const Inputs run = merged(merged({process(0, world_size, not_a_number), process(1, world_size, second)}));
    CHECK(outcome_of(run) == Outcome::findings);
    return run[0].diagnosis.findings.at(0).message.text();
  };
  CHECK(message_with(2, not_a_number) == Containing("gradient on every rank:"));
  CHECK(message_with(2, sound) == Containing("gradient on rank 0 only:"));
  CHECK(message_with(3, not_a_number) == Containing("gradient on ranks 0 and 1:"));
  CHECK(message_with(3, sound) == Containing("gradient on rank 0:"));
}

TEST_CASE("a rank that was killed does not hide another rank's finding") {
  CHECK(outcome_of(merged({process(0, 2, not_a_number), Recording().rank(1, 2).killed()})) ==
        Outcome::findings);
}

TEST_CASE("several runs are not taken for one") {
  const Inputs twice =
      merged({process(0, 2, not_a_number), process(0, 2), process(1, 2, not_a_number), process(1, 2)});
  for (const std::size_t faulty : {0, 2})
    CHECK(twice[faulty].diagnosis.findings.at(0).message.text().find("rank") == std::string::npos);
  CHECK(outcome_of(merged({process(0, 2), process(0, 2), process(1, 2), process(1, 2)})) == Outcome::healthy);
  CHECK(outcome_of(merged({process(0, 2), process(0, 2), process(1, 2)})) == Outcome::unchecked);
  CHECK(outcome_of(merged({process(0, 2), process(1, 3), process(2, 3)})) == Outcome::unchecked);
}

TEST_CASE("a finding in a step that was only watched gives the command that would find its origin") {
  const auto finding_of = [](const Recording& recording) {
    return recording.ended().diagnosis.findings.at(0);
  };
  const analysis::Finding spoilt = finding_of(Recording().query(0, sound).query(400, not_a_number));
  CHECK(spoilt.message.text() == Containing("at step 400, and its origin is unknown"));
  CHECK(spoilt.help.ends_with("`whygrad run --steps 398:402 -- ...`"));
  CHECK(finding_of(Recording().query(1, not_a_number)).help == Containing("--steps 0:3 "));
  CHECK(finding_of(Recording().query(0, sound).query(50, zero).query(53, zero)).help ==
        Containing("--steps 48:52 "));
  CHECK(finding_of(Recording().query(0, sound).query(60, "null").query(64, "null")).help ==
        Containing("--steps 58:62 "));
  const analysis::Finding raised =
      finding_of(Recording().query(70, unmeasured, R"(,"error":{"fault":"modified_in_place"})"));
  CHECK(raised.help == Containing("--steps 68:72 "));
}

TEST_CASE("a crash that a gradient may have caused in a watched step gives that command too") {
  const auto report_on = [](const char* fault) {
    const std::string crash = fmt::format(R"({{"record":"failure","type":"TypeError","fault":"{}"}})", fault);
    return render_text(Inputs{Recording().query(0, sound).query(80, sound).add(crash).ended()}, {});
  };
  CHECK(report_on("missing_gradient") == Containing("`whygrad run --steps 78:82 -- ...`"));
  CHECK(report_on("other").find("--steps") == std::string::npos);
}

TEST_CASE("a rebuilt step tells no story about an input that it did not measure") {
  const auto message_with = [](const char* input) {
    return Recording()
        .add(fmt::format(R"({{"record":"node","op":"mul","inputs":[0],"outputs":[{{"stats":{}}}]}})", input))
        .add(R"({"record":"node","op":"sqrt","inputs":[1],"outputs":[{"stats":[1,0,1,0,0,0,0,0]}]})")
        .query(400, not_a_number,
               R"(,"targets":[2],"steps":[)"
               R"({"node":2,"incoming":[[2,[1,0,0,0,1,1,1,1]]],"outgoing":[[1,[1,0,1,0,0,0,0,0]]]},)"
               R"({"node":1,"incoming":[[1,[1,0,1,0,0,0,0,0]]],"outgoing":[[0,[1,0,1,0,0,0,0,0]]]}])")
        .add(R"({"record":"coverage","steps":401,"full":[[0,11]]})")
        .ended()
        .diagnosis.findings.at(0);
  };
  CHECK(message_with(unmeasured)
            .message.text()
            .ends_with("first seen in `sqrt` at step 400, and its origin is unknown"));
  const analysis::Finding known = message_with("[1,0,0,0,-3,-3,-3,3]");
  CHECK(known.message.text().ends_with("`sqrt` is given a negative number"));
  // The recorder may have kept one digit only.
  CHECK(known.evidence.at(0).ends_with("is about -3"));
}

TEST_CASE("the JSON report has the history of the loss and of each source's norm") {
  const Inputs run{
      session::Session(session::read_input("tests/importers/trace/stated_facts.wgtrace"), {}).examination()};
  const nlohmann::json history = json_of(run)["inputs"][0]["history"];
  REQUIRE(history.size() == 1);
  CHECK(history[0]["location"]["line"].get<int>() == 7);
  CHECK(history[0]["spans"].dump() == nlohmann::json::parse(R"([
    {"first": 0, "last": 31, "loss": {"low": 0.5, "high": 2.0, "peak_step": 0, "non_finite": 0},
     "norms": [{"name": "w", "low": 0.25, "high": 8.0, "peak_step": 17, "non_finite": 1}]},
    {"first": 32, "last": 34, "loss": null,
     "norms": [{"name": "w", "low": null, "high": null, "peak_step": null, "non_finite": 3}]}])")
                                          .dump());
  CHECK(render_text(run, {}) == Containing("partial  0.5\n"));
}

}  // namespace
}  // namespace whygrad::report
