// Long runs, made short by a small `recorded_bytes`. The same program recorded in full is the reference.
#include <algorithm>
#include <optional>
#include <sstream>
#include <string>
#include <vector>

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "app/session/session.hpp"
#include "engine/analysis/views/timeline.hpp"
#include "importers/trace/trace_file.hpp"
#include "tests/support/containing.hpp"

namespace whygrad::session {
namespace {

// The first three steps are recorded, then those from 32 on. Faults are planted at step 20.
struct TrainingLoop {
  std::string before;
  std::string header = "for step in range(45):";
  std::string forward = "h = w * x";
  std::string term = "0.0";
  std::string update = "if gw is not None: w.assign_sub(0.001 * gw)";
  std::string then;
  std::string after;

  // `forward` is line 7, `term` line 8, and `then` line 11.
  std::string text() const {
    return fmt::format(R"(w = tf.Variable([1.0, 2.0])
b = tf.Variable(0.4)
x = tf.constant([0.3, -0.7])
{}
{}
    with tf.GradientTape() as tape:
        {}
        loss = tf.reduce_sum(tf.square(h + b)) + {}
    gw, gb = tape.gradient(loss, [w, b])
    {}
    {}
print(w.numpy())
{}
)",
                       before, header, forward, term, update, then, after);
  }
};

Options watching_early(trace::Limits limits = {}) {
  limits.recorded_bytes = 1;
  return {.limits = limits};
}

analysis::Examination watched_run(const std::string& model, const trace::Limits& limits = {}) {
  return examine(model, "model.py", watching_early(limits));
}

std::string verdict_text(const analysis::Examination& examination) {
  std::string text;
  for (const analysis::Finding& finding : examination.diagnosis.findings) {
    text += fmt::format("{} {} at line {}", to_string(finding.severity), finding.rule,
                        finding.location.span.line);
    text += finding.first_step ? fmt::format(" from step {};", *finding.first_step) : ";";
  }
  return text;
}

// Having checked that watching changes neither the verdict nor what the program does.
std::string verdict_on(const std::string& model) {
  CAPTURE(model);
  const analysis::Examination watched = watched_run(model);
  const analysis::Examination full = examine(model);
  REQUIRE(watched.trace->run.steps);
  REQUIRE_FALSE(full.trace->run.steps);
  CHECK(watched.trace->run.output == full.trace->run.output);
  CHECK(watched.diagnosis.coverage.steps == full.diagnosis.coverage.steps);
  CHECK(outcome(watched) == outcome(full));
  CHECK(verdict_text(watched) == verdict_text(full));
  return verdict_text(watched);
}

std::string verdict_on(const TrainingLoop& loop) { return verdict_on(loop.text()); }

std::string full_steps_of(const analysis::Examination& examination) {
  return trace::ranges_text(examination.diagnosis.coverage.full);
}

TEST_CASE("a long run is recorded at doubling intervals, and its history has every step") {
  const analysis::Examination run = watched_run(TrainingLoop{.header = "for step in range(300):"}.text());
  CHECK(outcome(run) == analysis::Outcome::healthy);
  CHECK(run.diagnosis.coverage.steps == 300);
  CHECK(run.diagnosis.coverage.full == trace::Ranges{{0, 2}, {32, 34}, {64, 66}, {128, 130}, {256, 258}});
  CHECK(run.trace->queries.size() < 60);
  CHECK(run.trace->nodes.size() < 250);
  std::int64_t next = 0;
  for (const trace::HistorySpan& span : run.trace->history) {
    CHECK(span.first == next);
    CHECK(span.norms.size() == 2);
    next = span.last + 1;
  }
  CHECK(next == 300);
  CHECK(analysis::timeline_of(run, trace::QueryId{0}).steps() == 300);
}

TEST_CASE("a spike in a watched step stays in the history") {
  const analysis::Examination run =
      watched_run(TrainingLoop{.term = "(500.0 if step == 21 else 0.0)"}.text());
  const auto highest =
      std::max_element(run.trace->history.begin(), run.trace->history.end(),
                       [](const auto& a, const auto& b) { return a.loss->high < b.loss->high; });
  CHECK(highest->loss->peak_step == 21);
  CHECK(highest->loss->high > 500);
}

TEST_CASE("a fault that begins in a watched step is found at its line and step") {
  CHECK(verdict_on(TrainingLoop{.forward = "h = w * x if step < 20 else tf.round(w * x)"}) ==
        "error non-differentiable at line 7 from step 20;");
  CHECK(verdict_on(
            TrainingLoop{.term = "tf.sqrt(tf.abs(b * (20.0 - step)))", .then = "b.assign_sub(0.001 * gb)"}) ==
        "error non-finite-gradient at line 8 from step 20;");
  CHECK(verdict_on(TrainingLoop{.term = "tf.math.log(tf.constant(20.0 - step))"}) ==
        "error non-finite-loss at line 8 from step 20;");
  CHECK(verdict_on(TrainingLoop{.forward = "h = tf.nn.relu(w + (17.5 - step))"}) ==
        "warning zero-gradient at line 7 from step 20;");
}

TEST_CASE("a cause that lies in the step before a fault is found too") {
  CHECK(verdict_on(TrainingLoop{.forward = "h = w * x if step < 20 else cache",
                                .then = "if step < 20: cache = w * x"}) ==
        "error outside-tape at line 11 from step 20;");
  CHECK(verdict_on(TrainingLoop{.then = "if step == 19: w = w * 0.5"}) ==
        "error variable-replaced at line 11 from step 20;");
}

TEST_CASE("a watched step that crashes, or skips its loss, is recorded after all") {
  CHECK(verdict_on(TrainingLoop{.forward = "h = tf.stop_gradient(w) if step == 20 else w",
                                .update = "w.assign_sub(0.001 * gw)"}) ==
        "error stop-gradient at line 7 from step 20;");
  CHECK(verdict_on(
            TrainingLoop{.term = "tf.math.log(b * (19.5 - step))\n    if tf.math.is_nan(loss): continue"}) ==
        "error non-finite-loss at line 8 from step 20;");
}

TEST_CASE("what follows a long loop is recorded") {
  CHECK(verdict_on(TrainingLoop{.after = "with tf.GradientTape() as tape:\n    out = tf.reduce_sum(w * x)\n"
                                         "tape.gradient(out, x)"}) == "error not-watched at line 3;");
  CHECK(verdict_on(TrainingLoop{.after = "tape.gradient(loss, w)"}) == "error tape-reused at line 13;");
}

TEST_CASE("a term that only watched steps log is not called unused") {
  const std::string penalty = "h = w * x; penalty = 0.1 * tf.reduce_sum(tf.square(w))";
  CHECK(verdict_on(TrainingLoop{.forward = penalty, .then = "if step == 20: print(penalty)"}) ==
        "note unused-loss at line 7;");
  CHECK(verdict_on(TrainingLoop{.forward = penalty, .after = "print(penalty)"}) ==
        "warning unused-loss at line 7;");
}

TEST_CASE("what watched steps make enters recorded ones without a false alarm") {
  CHECK(verdict_on(TrainingLoop{.before = "h = tf.zeros(2)", .forward = "h = tf.tanh(w * h + x)"}).empty());
  CHECK(verdict_on(TrainingLoop{.forward = "h = w * x if step % 7 == 6 else x"}).empty());
  CHECK(verdict_on(TrainingLoop{.forward = "w = tf.Variable([1.0, 2.0]); h = w * x"}).empty());
  CHECK(verdict_on(R"(x = tf.constant([0.3, -0.7])
for step in range(45):
    with tf.GradientTape() as tape:
        tape.watch(x)
        loss = tf.reduce_sum(tf.square(x - 2))
    x = x - 0.01 * tape.gradient(loss, x)
print(x)
)")
            .empty());
}

TEST_CASE("a step with two tapes, or with one inside another, is recorded or watched as a whole") {
  const std::string model = R"(g = tf.Variable(0.5)
d = tf.Variable(0.3)
for epoch in range(5):
    for batch in range(9):
        x = tf.constant([0.1, 0.9])
        with tf.GradientTape() as first, tf.GradientTape() as second:
            with tf.GradientTape() as inner:
                inner.watch(x)
                u = tf.sin(g * d * x)
            loss = tf.reduce_mean(tf.square(inner.gradient(u, x) - 1))
            score = -loss
        g.assign_sub(0.01 * first.gradient(loss, g))
        d.assign_sub(0.01 * second.gradient(score, d))
    print(float(g), float(d))
)";
  CHECK(verdict_on(model).empty());
  // The `print` first runs after step 8, which opens a window.
  CHECK(full_steps_of(watched_run(model)) == "0-2, 9-11, 32-34");
}

TEST_CASE("optimizers, compiled steps and `fit` are watched alike") {
  const std::string network = R"(model = keras.Sequential([keras.Input((3,)), keras.layers.Dense(1)])
x = np.linspace(0, 1, 48).reshape(16, 3).astype("float32")
)";
  const std::string fitted = network + R"(model.compile("sgd", "mse")
print(model.fit(x, x[:, :1], batch_size=2, epochs=5, shuffle=False, verbose=0).history["loss"])
)";
  const std::string compiled = network + R"(optimizer = keras.optimizers.Adam(0.001)
@tf.function
def train():
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(tf.square(model(x) - 3))
    optimizer.apply_gradients(zip(tape.gradient(loss, model.trainable_weights), model.trainable_weights))
    return loss
print([float(train()) for step in range(45)])
)";
  for (const std::string& model : {fitted, compiled}) {
    CHECK(verdict_on(model).empty());
    CHECK(full_steps_of(watched_run(model)) == "0-2, 32-34");
  }
}

TEST_CASE("a second run answers for a step that the first had to revisit") {
  const std::string model =
      TrainingLoop{.forward = "h = w * x if step < 20 else tf.stop_gradient(w) * x"}.text();
  Session session({"model.py", model}, watching_early());
  const analysis::Finding finding = session.examination().diagnosis.findings.at(0);
  CHECK_FALSE(finding.lost.empty());
  CHECK(finding.lost == examine(model).diagnosis.findings.at(0).lost);

  const trace::ValueId loss = session.examination().trace->queries[finding.query].targets.at(0);
  session.inspect(finding.query, {loss});
  const trace::Trace& inspected = *session.examination().trace;
  CHECK(inspected.evidence.inspections.at(0).data->elements ==
        std::vector{inspected.values[loss].stats.mean});
}

TEST_CASE("a long run's saved trace gives the same verdict and coverage") {
  const analysis::Examination run =
      watched_run(TrainingLoop{.forward = "h = w * x if step < 20 else tf.round(w * x)"}.text());
  std::ostringstream bytes;
  trace_file::write(*run.trace, bytes);
  const analysis::Examination opened = examine(bytes.str(), "run.wgtrace");
  CHECK(verdict_text(opened) == verdict_text(run));
  CHECK(full_steps_of(opened) == "0-2, 19-22, 32-34");
  CHECK(opened.trace->history.size() == run.trace->history.size());
}

TEST_CASE("a loop with an end may run ten times as far as the limit on ops") {
  // A step has 9 ops.
  for (const char* header : {"for step in range(300):", "while step < 300:"}) {
    const TrainingLoop loop{.before = "step = 0", .header = header, .then = "step += 1"};
    const analysis::Examination run = watched_run(loop.text(), {.ops = 600});
    CHECK(outcome(run) == analysis::Outcome::healthy);
    CHECK(run.diagnosis.coverage.steps == 300);
  }
}

TEST_CASE("a loop that goes further is stopped after a whole step, and the run is unchecked") {
  const analysis::Examination run =
      watched_run(TrainingLoop{.header = "for step in range(10**9):"}.text(), {.ops = 400});
  REQUIRE(run.trace->run.hit_a_limit());
  CHECK(run.trace->run.failure->message ==
        testing::Containing{fmt::format("stopped after {} steps", run.diagnosis.coverage.steps)});
  CHECK(outcome(run) == analysis::Outcome::unchecked);
}

TEST_CASE("an endless loop is refused as such, with the findings of its steps so far") {
  for (const char* header : {"while True:", "while b > 0:"}) {
    const TrainingLoop loop{.header = header, .forward = "h = tf.round(w * x)"};
    const analysis::Examination run = watched_run(loop.text(), {.ops = 600});
    REQUIRE(run.trace->run.hit_a_limit());
    CHECK(run.trace->run.failure->message == testing::Containing{"no sign of ending"});
    CHECK(run.trace->location(run.trace->run.failure->frame).span.line == 5);
    CHECK(verdict_text(run) == "error non-differentiable at line 7;");
    CHECK(outcome(run) == analysis::Outcome::unchecked);
  }
}

TEST_CASE("an endless loop without gradients is given up on before the limits") {
  const analysis::Examination run =
      watched_run("items = []\nwhile True:\n    items.append(0.5)\n", {.steps = 500'000});
  REQUIRE(run.trace->run.hit_a_limit());
  CHECK(run.trace->run.failure->message == testing::Containing{"this loop showed no sign of ending"});
  CHECK(run.trace->location(run.trace->run.failure->frame).span.line == 2);
}

TEST_CASE("a loop that fills or empties a list is not taken for endless") {
  const analysis::Examination run =
      watched_run("items = []\nwhile len(items) < 10100: items.append(0.5)\nwhile items: items.pop()\n",
                  {.steps = 100'000});
  CHECK_FALSE(run.trace->run.failure);
}

TEST_CASE("an endless generator does not make the loop that draws from it endless") {
  const TrainingLoop loop{.before = "def batches():\n    while True: yield x\nstream = batches()",
                          .header = "for step in range(150):",
                          .forward = "h = w * next(stream)"};
  CHECK(outcome(watched_run(loop.text(), {.ops = 600})) == analysis::Outcome::healthy);
}

TEST_CASE("a loop that ends once its loss is small is checked to its end") {
  const TrainingLoop loop{.before = "loss = 1.0",
                          .header = "while loss > 1e-3:",
                          .update = "w.assign_sub(0.05 * gw); b.assign_sub(0.01 * gb)"};
  CHECK(verdict_on(loop).empty());
}

TEST_CASE("on made-up data a heavy loop is ended early, and the program goes on") {
  const TrainingLoop loop{.before = "keras.datasets.boston_housing.load_data()",
                          .header = "for step in range(500):",
                          .after = "print('done', step)"};
  const analysis::Examination run = watched_run(loop.text(), {.arithmetic = 100'000'000});
  CHECK(outcome(run) == analysis::Outcome::healthy);
  const std::int64_t steps = run.diagnosis.coverage.steps;
  CHECK(run.trace->run.output == testing::Containing{fmt::format("done {}", steps - 1)});
  CHECK(run.trace->run.left_out.at(0).message ==
        testing::Containing{fmt::format("line 5 was ended after {} passes", steps)});
}

}  // namespace
}  // namespace whygrad::session
