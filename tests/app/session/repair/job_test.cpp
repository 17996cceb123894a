#include <functional>
#include <string>
#include <vector>

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "app/session/traces.hpp"
#include "engine/analysis/analyze.hpp"
#include "tests/app/session/repair/proposing.hpp"
#include "tests/support/containing.hpp"

namespace whygrad::testing {
namespace {

// A job that the engine plays. In its text `START` stands for a number that the job draws or loads, `RANK`
// for its rank and `STEPS` for its length. Values are padded to their names, so that columns stay.
class PlayedJob final : public session::Runner {
 public:
  explicit PlayedJob(std::string model) : model_(std::move(model)) {}

  std::function<int(int run, int rank)> start = [](int /*run*/, int /*rank*/) { return 1; };
  int steps = 8;
  int ranks = 1;
  session::RepairOptions options;
  std::vector<session::Trial> trials;

  session::Repair repair(const std::vector<analysis::Fix>& first_fixes = {}) {
    session::ExaminedRun original = play(model_, 0, steps);
    if (!first_fixes.empty()) original.processes[0].diagnosis.findings.at(0).fixes = first_fixes;
    return session::repair(original, *this, options);
  }

  session::ExaminedRun run(const session::Trial& trial) override {
    trials.push_back(trial);
    return play(trial.texts.empty() ? model_ : trial.texts.at("model.py"), trial.number,
                std::min(static_cast<int>(trial.steps), steps));
  }

 private:
  session::ExaminedRun play(const std::string& text, int number, int length) const {
    session::ExaminedRun run{.sources = session::Session({"model.py", text}, {}).sources()};
    for (int rank = 0; rank < ranks; ++rank) {
      std::string filled = text;
      for (const auto& entry :
           {std::pair<std::string, int>{"START", start(number, rank)}, {"STEPS", length}, {"RANK", rank}}) {
        if (const std::size_t at = filled.find(entry.first); at != std::string::npos)
          filled.replace(at, entry.first.size(), fmt::format("{:{}}", entry.second, entry.first.size()));
      }
      auto trace = std::make_shared<trace::Trace>(*session::examine(filled).trace);
      trace->evidence.lost_gradients.clear();  // only the engine can measure those
      trace->run.stopped = length < steps;
      if (ranks > 1) {
        trace->run.rank = rank;
        trace->run.world_size = ranks;
      }
      run.processes.push_back({"model.py", trace, analysis::analyze(*trace, {}, run.sources)});
    }
    session::merge_processes(run.processes);
    return run;
  }

  std::string model_;
};

std::string job_with(const std::string& forward) {
  return R"(a = tf.Variable(0.5 * START)
b = tf.Variable(2.0)
for step in range(STEPS):
    with tf.GradientTape() as tape:
)" + forward +
         R"(
        loss = tf.square(x + y)
    for source, gradient in zip([a, b], tape.gradient(loss, [a, b])):
        if gradient is not None:
            source.assign_sub(0.01 * gradient)
)";
}

const std::string one_cut_job = job_with("        x = tf.stop_gradient(a)\n        y = b");

TEST_CASE("one short trial proves the likeliest fixes of all findings") {
  PlayedJob job(job_with("        x = tf.stop_gradient(a)\n        y = tf.stop_gradient(b)"));
  const session::Repair repair = job.repair();
  REQUIRE(job.trials.size() == 1);
  CHECK(job.trials[0].steps == 3);
  REQUIRE(repair.fixes.size() == 2);
  CHECK(repair.fixes[1].edits.size() < repair.edits.size());
  CHECK(repair.fixes[1].evidence ==
        "`b`: None before, norm 5.0 after; first loss unchanged; tried together with the other fixes");
  CHECK(repair.before[0].diagnosis.findings[0].lost == "None; would be of norm 5.0");
}

TEST_CASE("a job's fixes are also tried one by one, if that is asked for") {
  PlayedJob job(job_with("        x = tf.stop_gradient(a)\n        y = tf.stop_gradient(b)"));
  job.options.each_alone = true;
  const session::Repair repair = job.repair();
  REQUIRE(job.trials.size() == 3);
  CHECK(job.trials[2].edits == repair.fixes.at(1).edits);
  CHECK(repair.fixes[1].evidence == "`b`: None before, norm 5.0 after; first loss unchanged");
}

TEST_CASE("a wrong fix in a batch does not take the others down") {
  const std::string model = job_with("        x = tf.stop_gradient(a)\n        y = tf.stop_gradient(b)");
  PlayedJob job(model);
  const session::Repair repair = job.repair({fix_of(model, {{"tf.stop_gradient(a)", "0.0 * a + 0.5"}})});
  CHECK(fixes_in(repair, 0).empty());
  CHECK(fixes_in(repair, 1).at(0).proved);
  CHECK(repair.texts.at(0).edited == job.trials.back().texts.at("model.py"));
}

TEST_CASE("a trial is no longer than the job") {
  PlayedJob job(one_cut_job);
  job.steps = 2;
  CHECK(job.repair().fixes.size() == 1);
  CHECK(job.trials.at(0).steps == 2);
}

TEST_CASE("a late fault's trial records its step, and goes on until the fault would have settled") {
  PlayedJob job(
      job_with("        x = tf.stop_gradient(a) if step >= 10 else a\n        y = tf.stop_gradient(b)"));
  job.steps = 60;
  CHECK(job.repair().fixes.size() == 2);
  CHECK(job.trials.back().steps == 42);
  CHECK(job.trials.back().late_steps == trace::Range{10, 12});
}

TEST_CASE("a step that rightly has no gradient once it is mended does not refute the fix") {
  const std::string model = R"(w = tf.Variable([1.0, 2.0])
for step in range(STEPS):
    mask = tf.ones(2) * float(step != 5)
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(w * w * mask) / tf.reduce_sum(mask)
    w.assign_sub(0.01 * tape.gradient(loss, w))
)";
  PlayedJob job(model);
  job.steps = 20;
  const Replacements guard{{"/ tf.reduce_sum(mask)", "/ tf.maximum(tf.reduce_sum(mask), 1.0)"}};
  CHECK(job.repair({fix_of(model, guard, analysis::FixEffect::changes_values)}).fixes.size() == 1);
}

TEST_CASE("a trial that was too short to tell is made once more, for longer") {
  PlayedJob job(one_cut_job);
  job.steps = 60;
  const Replacements later{{"tf.stop_gradient(a)", "a"},
                           {"    with tf", "    if step < 3: continue\n    with tf"}};
  const session::Repair repair = job.repair({fix_of(one_cut_job, later)});
  REQUIRE(job.trials.size() == 2);
  CHECK(job.trials[1].steps == 35);
  CHECK(repair.fixes.size() == 1);
}

TEST_CASE("plain trials tell a wrong edit from a job that differs by itself") {
  PlayedJob job(one_cut_job);
  const std::vector wrong{fix_of(one_cut_job, {{"tf.stop_gradient(a)", "2.0 * a"}})};
  const auto resuming = [](int run, int /*rank*/) { return run == 0 ? 1 : 2; };

  SUBCASE("a job that repeats itself") {
    CHECK(fixes_in(job.repair(wrong)).empty());
    CHECK(job.trials.size() == 2);
  }
  SUBCASE("one with a random start") {
    job.start = [](int run, int /*rank*/) { return run + 1; };
    CHECK(job.repair().fixes.at(0).evidence == Containing("since it differs between two plain runs"));
    CHECK(job.trials.size() == 3);
  }
  SUBCASE("one that resumes, with the right edit") {
    job.start = resuming;
    CHECK(job.repair().fixes.at(0).evidence == Containing("first loss as in a plain run"));
    CHECK(job.trials.size() == 2);
  }
  SUBCASE("one that resumes, with a wrong edit") {
    job.start = resuming;
    CHECK(fixes_in(job.repair(wrong)).empty());
  }
}

TEST_CASE("in a job without a seed, what varies little between plain runs still tells a wrong edit") {
  const std::string model =
      job_with("        h = tf.stop_gradient(b)\n        x = tf.sin(a)\n        y = h * h + 9.0 * a");
  PlayedJob job(model);
  job.start = [](int run, int /*rank*/) { return run + 1; };
  CHECK(job.repair().fixes.size() == 1);
  CHECK(job.trials.size() == 3);
  const session::Repair wrong = job.repair({fix_of(model, {{"tf.stop_gradient(b)", "1.01 * b"}})});
  CHECK(wrong.fixes.empty());
  CHECK(fixes_in(wrong).at(0).evidence == Containing("at line 7 differs far more with the edit"));
}

TEST_CASE("a finding that a plain trial lacks too is not proved gone") {
  PlayedJob job(job_with("        x = tf.stop_gradient(a) if a < 0.8 else a\n        y = b"));
  job.start = [](int run, int /*rank*/) { return run == 0 ? 1 : 4; };
  const session::Repair repair = job.repair();
  CHECK(repair.fixes.empty());
  CHECK(fixes_in(repair).at(0).evidence == "the finding does not come again without the edit either");
}

TEST_CASE("a cut that only so short a run minds is left alone") {
  PlayedJob job(
      job_with("        x = tf.stop_gradient(a)\n        y = tf.stop_gradient(b) if step < 5 else b"));
  job.steps = 40;
  const session::Repair repair = job.repair();
  CHECK(repair.texts.at(0).edited == Containing("y = tf.stop_gradient(b) if"));
  CHECK(job.trials.at(1).edits.empty());
  CHECK(ends_healthy(repair));
}

TEST_CASE("a fix must hold on every rank that has the finding") {
  PlayedJob job(one_cut_job);
  job.ranks = 2;
  const session::Repair repair = job.repair();
  CHECK(repair.before[0].diagnosis.findings.at(0).ranks == std::vector{0, 1});
  CHECK(repair.fixes.size() == 1);
  CHECK(job.repair({fix_of(one_cut_job, {{"tf.stop_gradient(a)", "0.5 + (a - 0.5) * (1 - RANK)"}})})
            .fixes.empty());
}

}  // namespace
}  // namespace whygrad::testing
