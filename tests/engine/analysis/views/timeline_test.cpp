#include "engine/analysis/views/timeline.hpp"

#include <doctest/doctest.h>

#include "tests/engine/analysis/views/made_run.hpp"

using namespace whygrad;
using namespace whygrad::analysis;
using namespace whygrad::analysis::testing;

namespace {

Timeline first_timeline(const Examination& examination) {
  return timeline_of(examination, trace::QueryId{0});
}

// `steps 32 to 34: 0.1 to 0.4`
std::string told(const Timeline& timeline, Measure measure, std::string_view path, std::int64_t step) {
  const ModelPart* part = timeline.find(path);
  REQUIRE(part);
  const Reading reading = timeline.reading(measure, part->sources, {step, step});
  return steps_text(reading.steps) + ": " + reading_text(reading, measure);
}

std::string span_record(int first, int last, const std::string& fields) {
  return fmt::format(R"({{"record":"history","frame":0,"first":{},"last":{},{}}})", first, last, fields) +
         "\n";
}

// What a module really had in one pass.
Reading true_reading(const MadeRun& run, const Norms& pass, std::string_view module) {
  Reading reading{.kinds = 0};
  for (std::size_t source = 0; source < pass.size(); ++source) {
    const std::optional<double>& norm = pass[source];
    if (!is_within(run.names[source], module)) continue;
    reading.kinds |= norm ? Reading::of(*norm, 0).kinds : Reading::of(ReadingKind::none, {}).kinds;
    if (norm && !std::isnan(*norm)) reading.high = std::hypot(reading.high, *norm);
  }
  return reading;
}

void check_against_run(const MadeRun& run, const Timeline& timeline, const ModelPart& part,
                       std::int64_t step) {
  CAPTURE(part.path);
  CAPTURE(step);
  const Reading reading = timeline.gradient(part.sources, {step, step});
  REQUIRE((reading.steps.first <= step && step <= reading.steps.last));
  unsigned kinds = 0;
  double low = HUGE_VAL;
  double high = 0;
  for (std::int64_t each = reading.steps.first; each <= reading.steps.last; ++each) {
    for (const Norms& pass : run.passes[static_cast<std::size_t>(each)]) {
      const Reading truth = true_reading(run, pass, part.path);
      kinds |= truth.kinds;
      if (!truth.has_number()) continue;
      low = std::min(low, truth.high);
      high = std::max(high, truth.high);
    }
  }
  CHECK(reading.kinds == kinds);
  if (run.kept.contains(step)) CHECK(reading.steps == trace::Range{step, step});
  if (!reading.has_number()) return;
  if (reading.is_bound) {
    CHECK(reading.low <= low * (1 + 1e-12));
    CHECK(reading.high >= high * (1 - 1e-12));
  } else {
    CHECK(reading.low == doctest::Approx(low));
    CHECK(reading.high == doctest::Approx(high));
  }
}

}  // namespace

TEST_CASE("a timeline states of each module and step only what the run really had") {
  for (unsigned seed = 0; seed < 25; ++seed) {
    CAPTURE(seed);
    MadeRun run(seed);
    const Timeline timeline = first_timeline(run.examination);
    REQUIRE(timeline.steps() == std::ssize(run.passes));
    REQUIRE(timeline.parts.front().sources.size() == run.names.size());
    std::int64_t next = 0;
    for (const Period& period : timeline.periods) {
      CHECK(std::exchange(next, period.last + 1) == period.first);
      CHECK(period.queries.size() == (run.kept.contains(period.first) ? run.passes[0].size() : 0));
    }
    for (std::int64_t step = 0; step < timeline.steps(); ++step) {
      for (int draw = 0; draw < 4; ++draw)
        check_against_run(run, timeline, timeline.parts[run.below(timeline.parts.size())], step);
    }
  }
}

TEST_CASE("a span gives a source's extremes, but only bounds for a module") {
  const Timeline timeline = first_timeline(
      recording_of({"fc.weight", "fc.bias"},
                   pass_record(32, {3, 4}) +
                       span_record(32, 34, R"("loss":[1,9,33,0],"norms":[[0,3,5,33,0],[1,4,12,34,0]])")));
  CHECK(told(timeline, Measure::gradient, "fc", 32) == "step 32: 5.0");
  CHECK(told(timeline, Measure::gradient, "fc", 33) == "steps 32 to 34: between 5.0 and 13.0");
  CHECK(told(timeline, Measure::gradient, "fc.bias", 33) == "steps 32 to 34: 4.0 to 12.0");
  CHECK(told(timeline, Measure::loss, "", 32) == "steps 32 to 34: 1.0 to 9.0");
  CHECK(timeline.loss({34, 34}).peak == 33);
  CHECK(told(timeline, Measure::gradient, "fc", 31) == "step 31: not measured");
  CHECK(timeline.next_stop(0, 1) == 32);
  CHECK(timeline.next_stop(32, 1) == 33);
  CHECK(timeline.next_stop(33, 1) == 34);
  CHECK(timeline.next_stop(33, -1) == 32);
}

TEST_CASE("trouble that begins within a span does not show in its earlier steps") {
  const Timeline timeline = first_timeline(
      recording_of({"spoilt", "dead"},
                   pass_record(360, {1, 1}) + pass_record(400, {NAN, 0}) +
                       span_record(378, 401, R"("loss":[1,2,380,2],"norms":[[0,1,2,380,2],[1,0,3,380,0]])")));
  CHECK(told(timeline, Measure::gradient, "spoilt", 399) == "steps 378 to 399: between 1.0 and 2.0");
  CHECK(told(timeline, Measure::gradient, "dead", 399) == "steps 378 to 399: at most 3.0");
  CHECK(told(timeline, Measure::loss, "", 399) == "steps 378 to 399: between 1.0 and 2.0");
  CHECK(told(timeline, Measure::gradient, "spoilt", 400) == "step 400: NaN or inf");
  CHECK(told(timeline, Measure::gradient, "spoilt", 401) == "step 401: NaN or inf");
}

TEST_CASE("NaN in only some of a span's later steps is not put down to any one of them") {
  const Timeline timeline =
      first_timeline(recording_of({"w"}, pass_record(360, {1}) + pass_record(390, {NAN}) +
                                             span_record(378, 401, R"("norms":[[0,1,2,380,11]])")));
  CHECK(told(timeline, Measure::gradient, "w", 401) == "steps 378 to 401: 1.0 to 2.0, partly NaN or inf");
}

TEST_CASE("a span with fewer losses than steps does not speak for them all") {
  const Timeline timeline = first_timeline(
      recording_of({"w"}, pass_record(0, {1}) + span_record(256, 271, R"("loss":[null,null,null,2])") +
                              span_record(272, 273, R"("loss":[null,null,null,2])")));
  CHECK(told(timeline, Measure::loss, "", 260) == "steps 256 to 271: partly NaN or inf, partly not measured");
  CHECK(told(timeline, Measure::loss, "", 272) == "steps 272 to 273: NaN or inf");
}

TEST_CASE("a gradient that has died twice is not taken to live on after a kept pass") {
  std::string records;
  for (int step = 0; step < 5; ++step) records += pass_record(step, {step % 2 == 0 ? 1 : 0, 1});
  const Timeline timeline = first_timeline(
      recording_of({"relu", "cut"}, records + pass_record(380, {1, std::nullopt}) +
                                        span_record(378, 401, R"("norms":[[0,0,3,378,0],[1,1,2,378,0]])")));
  CHECK(told(timeline, Measure::gradient, "relu", 390) == "steps 381 to 401: at most 3.0, partly zero");
  CHECK(told(timeline, Measure::gradient, "cut", 390) == "steps 381 to 401: None");
}

TEST_CASE("a gradient that dies within a span stays dead to its end, unless a kept pass shows it again") {
  const std::string death = pass_record(360, {1, 1, 1}) + pass_record(380, {0, std::nullopt, 1});
  const std::string span = span_record(378, 401, R"("norms":[[0,0,3,378,0],[1,1,2,378,0],[2,1,2,379,0]])");
  const std::vector<std::string> names{"dead", "cut", "alive"};
  const Timeline timeline =
      first_timeline(recording_of(names, death + pass_record(390, {0, std::nullopt, 1}) + span));
  CHECK(told(timeline, Measure::gradient, "dead", 385) == "steps 381 to 389: 0");
  CHECK(told(timeline, Measure::gradient, "cut", 401) == "steps 391 to 401: None");
  CHECK(told(timeline, Measure::gradient, "alive", 401) == "steps 391 to 401: between 1.0 and 2.0");

  const Timeline revived = first_timeline(recording_of(names, death + pass_record(390, {1, 1, 1}) + span));
  CHECK(told(revived, Measure::gradient, "cut", 389) == "steps 381 to 389: None");
  CHECK(told(revived, Measure::gradient, "cut", 401) == "steps 391 to 401: between 1.0 and 2.0");
  CHECK(told(revived, Measure::gradient, "dead", 401) == "steps 391 to 401: at most 3.0");
}

TEST_CASE("a span gives no lower bound for a source that comes and goes") {
  std::string records;
  for (int step = 0; step < 5; ++step)
    records += pass_record(step, {step % 2 == 0 ? std::optional(3.0) : std::nullopt, 4});
  const Timeline timeline = first_timeline(recording_of(
      {"expert", "router"}, records + span_record(32, 34, R"("norms":[[0,3,3,32,0],[1,4,4,32,0]])")));
  CHECK(told(timeline, Measure::gradient, "expert", 33) == "steps 32 to 34: at most 3.0");
  CHECK(told(timeline, Measure::gradient, "", 33) == "steps 32 to 34: between 4.0 and 5.0");
}

TEST_CASE("a source that `backward()` does not reach is None or frozen, also in the spans that follow") {
  const Timeline timeline = first_timeline(recording_of(
      {"cut", "off", "on"}, pass_record(0, {1, 1, 1}) + R"({"record":"watch","tape":0,"value":1,"on":false}
{"record":"node","op":"ones"}
)" + pass_record(1, {std::nullopt, std::nullopt, 1}) +
                                span_record(2, 5, R"("norms":[[2,1,1,2,0]])")));
  CHECK(told(timeline, Measure::gradient, "off", 0) == "step 0: 1.0");
  CHECK(told(timeline, Measure::gradient, "cut", 1) == "step 1: None");
  CHECK(told(timeline, Measure::gradient, "off", 1) == "step 1: frozen");
  CHECK(told(timeline, Measure::gradient, "cut", 3) == "steps 2 to 5: None");
  CHECK(told(timeline, Measure::gradient, "off", 3) == "steps 2 to 5: frozen");
  CHECK(told(timeline, Measure::gradient, "", 1) == "step 1: 1.0, partly None, partly frozen");
}

TEST_CASE("a source is frozen from the step in which its optimizer finds it so") {
  const Timeline timeline = first_timeline(recording_of(
      {"off", "on"},
      pass_record(0, {1, 1}) + pass_record(1, {std::nullopt, 1}) +
          R"({"record":"optimizer_step","step":1,"variables":[{"variable":0,"trainable":false}]})"));
  CHECK(told(timeline, Measure::gradient, "off", 1) == "step 1: frozen");
}

TEST_CASE("a pass of which only the spoilt gradients were written says nothing of the others") {
  const Timeline timeline = first_timeline(recording_of(
      {"spoilt", "sound"},
      pass_record(0, {1, 1}) +
          R"({"record":"query","kind":"backward","frame":0,"step":1,"sources":[{"value":0,"gradient":[4,0,1,0,0,0,0,0,true]}]})"));
  CHECK(told(timeline, Measure::gradient, "spoilt", 1) == "step 1: NaN or inf");
  CHECK(told(timeline, Measure::gradient, "sound", 1) == "step 1: not measured");
}

TEST_CASE("compiled steps, which show only their loss, do not borrow the gradients of a replayed one") {
  const Timeline timeline = first_timeline(recording_of(
      {"w"}, pass_record(32, {2}) + span_record(32, 34, R"("loss":[1,2,32,0],"norms":[[0,2,2,32,0]])") +
                 span_record(35, 37, R"("loss":[1,1,35,0])")));
  CHECK(told(timeline, Measure::gradient, "w", 32) == "step 32: 2.0");
  CHECK(told(timeline, Measure::gradient, "w", 33) == "step 33: not measured");
  CHECK(told(timeline, Measure::loss, "", 36) == "steps 35 to 37: 1.0");
}

TEST_CASE("a skipped loss shows at its step, and each line has a timeline of its own") {
  const Examination skipping =
      recording_of({"w"}, pass_record(0, {1}) + span_record(0, 9, R"("loss":[1,2,0,0])") +
                              R"({"record":"skipped_loss","step":4})");
  CHECK(first_timeline(skipping).loss({4, 4}).has(ReadingKind::non_finite));
  CHECK(first_timeline(skipping).loss({5, 5}).is(ReadingKind::finite));

  const Examination gan =
      recording_of({"d", "g"}, pass_record(0, {1, std::nullopt}) + pass_record(0, {2, 3}, 1, 1) +
                                   pass_record(1, {4, std::nullopt}));
  REQUIRE(query_lines(*gan.trace) == std::vector{trace::QueryId{0}, trace::QueryId{1}});
  CHECK(timeline_of(gan, trace::QueryId{2}).query == trace::QueryId{0});
  CHECK(told(timeline_of(gan, trace::QueryId{2}), Measure::gradient, "d", 0) == "step 0: 1.0");
  CHECK(told(timeline_of(gan, trace::QueryId{1}), Measure::gradient, "d", 0) == "step 0: 2.0");
  CHECK(timeline_of(gan, trace::QueryId::none).periods.empty());
}

TEST_CASE("a measured update is relative to the module's weights, and zero only if a later step shows so") {
  const auto update = [](int step, const std::string& variables) {
    return fmt::format(R"({{"record":"update","step":{},"groups":[{{"variables":[{}]}}]}})", step,
                       variables) +
           "\n";
  };
  const Timeline timeline = first_timeline(recording_of(
      {"fc.weight", "fc.bias", "dead", "cut"},
      pass_record(0, {1, 1, 0, 1}) + pass_record(1, {1, 1, 0, std::nullopt}) +
          update(
              0,
              R"({"variable":0,"weight":10,"elements":4,"change":3},{"variable":1,"elements":4,"change":4},)"
              R"({"variable":2,"weight":1})") +
          update(1, R"({"variable":2,"weight":1,"drift":0})")));
  CHECK(told(timeline, Measure::update, "fc.weight", 0) == "step 0: 0.3");
  CHECK(told(timeline, Measure::update, "fc.bias", 0) == "step 0: moved from zero");
  CHECK(told(timeline, Measure::update, "fc", 0) == "step 0: 0.5");
  CHECK(told(timeline, Measure::update, "dead", 0) == "step 0: 0");
  CHECK(told(timeline, Measure::update, "dead", 1) == "step 1: not measured");
  CHECK(told(timeline, Measure::update, "cut", 1) == "step 1: not updated");
}

TEST_CASE("updates that an engine run writes out by hand are measured") {
  const Timeline timeline = first_timeline(session::examine(R"(a = tf.Variable([3.0, 4.0])
b = tf.Variable(2.0)
c = tf.Variable(2.0)
for step in range(2):
    with tf.GradientTape() as tape:
        loss = 3.0 * a[0] + b + c
    ga, gb, gc = tape.gradient(loss, [a, b, c])
    if step == 0:
        a.assign_sub(0.5 * ga)
    b.assign(b - 0.5 * gb)
    c.assign(tf.tanh(c))
)"));
  CHECK(told(timeline, Measure::loss, "", 0) == "step 0: 13.0");
  CHECK(told(timeline, Measure::update, "a", 0) == "step 0: 0.3");
  CHECK(told(timeline, Measure::update, "a", 1) == "step 1: not updated");
  CHECK(told(timeline, Measure::update, "b", 0) == "step 0: 0.25");
  CHECK(told(timeline, Measure::update, "c", 0) == "step 0: not measured");
}

TEST_CASE("a finding is marked at the step where the gradients turn zero") {
  const Timeline timeline = first_timeline(session::examine(dies_at_step_25));
  CHECK(timeline.gradient(timeline.find("k1")->sources, {24, 24}).is(ReadingKind::finite));
  CHECK(told(timeline, Measure::gradient, "", 25) == "step 25: 0");
  CHECK(told(timeline, Measure::update, "k1", 25) == "step 25: 0");
  CHECK(timeline.update(timeline.find("b1")->sources, {25, 25}).is(ReadingKind::finite));
  REQUIRE(timeline.onsets.size() == 1);
  CHECK(timeline.onsets[0].step == 25);
  CHECK(timeline.onsets[0].sources == SourceNumbers{0, 1, 2});
}

TEST_CASE("Keras layers are modules, and a tensor that is new in each step stays one source") {
  const Timeline timeline = first_timeline(session::examine(R"(layer = keras.layers.Dense(2, name="fc")
for step in range(3):
    x = tf.ones([1, 2])
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = layer(x)
    tape.gradient(y, [x, layer.kernel, layer.bias])
)"));
  CHECK(timeline.parts.front().sources.size() == 3);
  CHECK(timeline.parts.front().children.size() == 2);
  CHECK(timeline.find("x")->is_source());
  CHECK(timeline.gradient(timeline.find("x")->sources, {2, 2}).is(ReadingKind::finite));
  CHECK(told(timeline, Measure::loss, "", 0) == "step 0: not measured");
}

TEST_CASE("a real recording has its modules, its full steps and its unreached parameters") {
  const Timeline timeline = first_timeline(examined_file("tests/support/recordings/bert.wgtrace"));
  CHECK(timeline.steps() == 40);
  CHECK(timeline.find("bert.encoder.layer.3")->sources.size() == 16);
  CHECK(told(timeline, Measure::gradient, "bert.encoder.layer.3", 37) == "steps 35 to 37: None");
  CHECK(timeline.gradient(timeline.find("head")->sources, {37, 37}).is(ReadingKind::finite));
  CHECK(timeline.graph_period(24)->first == 11);
  CHECK(timeline.graph_period(37)->first == 32);
  CHECK(timeline.onsets.size() == 2);
}

TEST_CASE("a released trace without history has its kept steps, and nothing between them") {
  const Examination examination = examined_file("tests/compatibility/traces/long_run.wgtrace");
  REQUIRE(examination.trace->history.empty());
  const Timeline timeline = first_timeline(examination);
  int gaps = 0;
  for (const Period& period : timeline.periods) {
    const Reading reading = timeline.gradient(timeline.parts.front().sources, {period.first, period.last});
    CHECK(reading.is(ReadingKind::unmeasured) == period.queries.empty());
    gaps += period.queries.empty() ? 1 : 0;
  }
  CHECK(gaps > 0);
}

TEST_CASE("the open span of a running job replaces itself, and the next one is added") {
  const Examination examination = recording_of({"w"}, pass_record(32, {2}));
  Timeline timeline = first_timeline(examination);
  const auto report = [&](std::int64_t first, std::int64_t last, double high, trace::FrameId frame = {}) {
    extend(timeline, *examination.trace,
           {.frame = frame,
            .first = first,
            .last = last,
            .norms = {{trace::VariableId{0}, {.low = 1, .high = high}}, {trace::VariableId{5}, {}}}});
  };
  report(32, 33, 2);
  report(32, 34, 3);
  CHECK(timeline.periods.size() == 3);
  report(35, 36, 4);
  report(37, 99, 5, trace::FrameId{1});
  CHECK(timeline.steps() == 37);
  CHECK(told(timeline, Measure::gradient, "w", 32) == "step 32: 2.0");
  CHECK(told(timeline, Measure::gradient, "w", 33) == "steps 32 to 34: 1.0 to 3.0");
  CHECK(told(timeline, Measure::gradient, "w", 36) == "steps 35 to 36: 1.0 to 4.0");
}
