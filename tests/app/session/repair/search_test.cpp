#include <algorithm>
#include <string>
#include <utility>

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "tests/app/session/repair/proposing.hpp"
#include "tests/support/containing.hpp"

namespace whygrad::testing {
namespace {

// Of `count` variables, each behind a cut of its own.
std::string separate_cuts(int count, int elements = 1) {
  std::string model = "sources = []\n";
  std::string terms;
  for (int at = 0; at < count; ++at) {
    model += fmt::format("w{0} = tf.Variable(tf.ones({1}))\nsources.append(w{0})\n", at, elements);
    terms += fmt::format("    loss += tf.reduce_sum(tf.stop_gradient(w{}))\n", at);
  }
  return model + "with tf.GradientTape() as tape:\n    loss = 0.0\n" + terms +
         "tape.gradient(loss, sources)\n";
}

TEST_CASE("cuts in series are one fix, in the places of the original text") {
  const std::string model = R"(w = tf.Variable(2.0)
with tf.GradientTape() as tape:
    h = tf.stop_gradient(
        3.0 * w)
    h = tf.stop_gradient(h + 1.0)
    loss = tf.stop_gradient(h * tf.stop_gradient(h))
tape.gradient(loss, w)
)";
  const session::Repair repair = repair_of(model);
  REQUIRE(repair.fixes.size() == 1);
  CHECK(repair.fixes[0].title == Containing(" places"));
  CHECK(edits::apply_edits("model.py", model, repair.fixes[0].edits) == repair.texts.at(0).edited);
  CHECK(ends_healthy(repair));
}

std::string two_cuts(const std::string& second, const std::string& loss) {
  return fmt::format(R"(w = tf.Variable([2.0, 1.0])
v = tf.Variable([0.5, 0.7])
with tf.GradientTape() as tape:
    a = tf.stop_gradient(3.0 * w)
    b = {}
    loss = tf.reduce_sum({})
tape.gradient(loss, w)
)",
                     second, loss);
}

TEST_CASE("cuts on branches that are added or concatenated are one fix") {
  for (const char* loss : {"tf.square(a + b)", "tf.square(tf.concat([a, b * v], 0) - 1.0)"}) {
    const session::Repair repair = repair_of(two_cuts("tf.stop_gradient(tf.sin(w))", loss));
    REQUIRE(repair.fixes.size() == 1);
    CHECK(repair.fixes[0].title == "remove `tf.stop_gradient` in 2 places");
    CHECK(repair.after[0].diagnosis.findings.empty());
  }
}

TEST_CASE("a second cut that may be meant stays, and the evidence tells of it") {
  const std::string stop = "tf.stop_gradient(tf.sin(w))";
  const std::pair<std::string, std::string> cases[] = {
      {stop, "tf.square(a - b)"},
      {stop, "tf.square(a + -b)"},
      {stop, "tf.square(a - (1.0 + 0.9 * b))"},
      {stop, "a * b"},
      {stop, "a * a + tf.square(v - b)"},
      {stop, "a * a + tf.square(b * v - 1.0)"},
      {"tf.stop_gradient(tf.sin(w) - w)", "tf.square(a + b)"},
      {stop + "  # whygrad: ignore", "tf.square(a + b)"},
  };
  for (const auto& entry : cases) {
    const std::string model = two_cuts(entry.first, entry.second);
    CAPTURE(model);
    CHECK(repair_of(model).texts.at(0).edited == Containing("b = " + entry.first));
  }
  CHECK(repair_of(two_cuts(stop, "a * b")).fixes.at(0).evidence ==
        Containing("another path stays cut at line 5"));
}

TEST_CASE("findings that only heal together share one fix") {
  const session::Repair repair = repair_of(R"(a = tf.Variable(2.0)
b = tf.Variable(3.0)
with tf.GradientTape() as tape:
    h = tf.stop_gradient(a * a)
    loss = tf.stop_gradient(h * b)
tape.gradient(loss, [a, b])
)");
  CHECK(ends_healthy(repair));
  for (const analysis::Finding& finding : repair.before[0].diagnosis.findings)
    CHECK(finding.fixes.at(0).proved);
}

TEST_CASE("a fix that another fault keeps from working stays a suggestion") {
  const session::Repair repair = repair_of(R"(w = tf.Variable([2.0, 1.0])
with tf.GradientTape() as tape:
    h = tf.stop_gradient(w + 1.0)
    loss = tf.cast(tf.math.count_nonzero(h), tf.float32)
tape.gradient(loss, w)
)");
  CHECK(repair.texts.empty());
  CHECK(fixes_in(repair).at(0).evidence == Containing("because of the `integer-path` at line 4"));
}

TEST_CASE("each of several fixes holds alone, and all were run together") {
  const std::string model = separate_cuts(3);
  const session::Repair repair = repair_of(model);
  REQUIRE(repair.fixes.size() == 3);
  CHECK(ends_healthy(repair));
  for (const analysis::Fix& fix : repair.fixes)
    CHECK(session::examine(edits::apply_edits("model.py", model, fix.edits)).diagnosis.findings.size() == 2);
}

TEST_CASE("a fix that mends several findings takes the place of one that mends fewer") {
  const std::string model = separate_cuts(2);
  const session::Session session({"model.py", model}, {});
  session::ExaminedRun run{{session.examination()}, session.sources()};
  std::vector<analysis::Finding>& findings = run.processes[0].diagnosis.findings;
  findings.at(1).fixes = {
      fix_of(model, {{"tf.stop_gradient(w0)", "tf.identity(w0)"}, {"tf.stop_gradient(w1)", "w1"}})};
  session::EngineRunner runner(session, session::Effort::thorough, nullptr);
  const session::Repair repair = session::repair(run, runner);
  CHECK(repair.fixes.size() == 1);
  CHECK(repair.edits == findings[1].fixes[0].edits);
}

TEST_CASE("every alternative that is proved is offered, and no refuted one") {
  const std::string model = separate_cuts(1);
  const auto writing = [&](const std::string& code) {
    return fix_of(model, {{"tf.stop_gradient(w0)", code}});
  };
  const session::Repair repair =
      repair_with(model, {writing("2.0 * w0"), writing("w0"), writing("tf.identity(w0)")});
  REQUIRE(fixes_in(repair).size() == 2);
  CHECK(std::ranges::all_of(fixes_in(repair), &analysis::Fix::proved));
  CHECK(fixes_in(repair)[1].hunks.at(0).added.at(0) == Containing("tf.identity(w0)"));
  CHECK(repair.texts.at(0).edited == Containing("tf.reduce_sum(w0)"));
}

TEST_CASE("a plain check proves what is cheap, and says why it left the rest") {
  const session::Repair large = repair_of(separate_cuts(1, 4'000'000), session::Effort::cheap);
  CHECK_FALSE(fixes_in(large).at(0).proved);
  CHECK(fixes_in(large).at(0).evidence == Containing("`--diff`"));

  const session::Repair many = repair_of(separate_cuts(18), session::Effort::cheap);
  CHECK(fixes_in(many).at(0).proved);
  CHECK(fixes_in(many, 17).at(0).evidence == Containing("`--diff`"));
  CHECK(many.after[0].diagnosis.findings.size() == 18 - many.fixes.size());
}

TEST_CASE("a healthy model is not run again") { CHECK(repair_of(separate_cuts(0)).trials == 0); }

TEST_CASE("a search that is cancelled proves nothing") {
  const session::Session session({"model.py", separate_cuts(3)}, {});
  trace::Progress progress;
  session::EngineRunner runner(session, session::Effort::thorough, &progress);
  const auto cancel_the_third = [&](const session::Trial& trial) { progress.cancelled = trial.number == 3; };
  const session::Repair repair = session::repair({{session.examination()}, session.sources()}, runner,
                                                 {.announce = cancel_the_third, .progress = &progress});
  CHECK(repair.cancelled);
  CHECK(repair.trials == 3);
  CHECK(repair.texts.empty());
  CHECK_FALSE(fixes_in(repair).at(0).proved);
}

TEST_CASE("a notebook's cells are edited and run as cells") {
  const std::string notebook = R"json({"nbformat": 4, "metadata": {}, "cells": [
{"cell_type": "code", "metadata": {"tags": ["raises-exception"]}, "source": ["w = tf.Variable(2.0)\n", "1 / 0"]},
{"cell_type": "code", "source": ["def f(x):\n", "    return tf.stop_gradient(x)"]},
{"cell_type": "code", "source": ["with tf.GradientTape() as tape:\n", "    loss = tf.stop_gradient(f(w) * 2.0)\n", "tape.gradient(loss, w)"]}]})json";
  const session::Repair repair =
      session::Session({"a.ipynb", notebook}, {}).prove_fixes(session::Effort::thorough);
  REQUIRE(repair.texts.size() == 2);
  CHECK(repair.texts[0].path == "a.ipynb:cell 2");
  CHECK(repair.texts[0].edited == Containing("return x"));
  CHECK(ends_healthy(repair));
}

TEST_CASE("a finding of a probe by name is proved by the same probe") {
  session::Session session({"model.py", "w = tf.Variable(2.0)\nloss = 3.0 * tf.stop_gradient(w)\n"},
                           {.target = "loss"});
  CHECK(session.prove_fixes(session::Effort::cheap).fixes.size() == 1);
}

}  // namespace
}  // namespace whygrad::testing
