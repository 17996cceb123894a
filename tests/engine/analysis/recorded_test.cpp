// What only a recorder's trace can hold, made by hand or from an engine's trace.
#include <doctest/doctest.h>

#include "app/session/session.hpp"
#include "engine/analysis/analyze.hpp"
#include "tests/engine/analysis/labelled.hpp"

namespace whygrad::test {
using namespace analysis;
using namespace trace;
namespace {

constexpr QueryId only_query{0};

// One `backward()` that reaches `w` and not `idle`.
Trace backward_through(const std::string& loss) {
  Trace trace =
      *session::examine(
           "w = tf.Variable(0.0)\nidle = tf.Variable(1.0)\nwith tf.GradientTape() as tape:\n    loss = " +
           loss + "\ntape.gradient(loss, w)\n")
           .trace;
  trace.queries[only_query].kind = QueryKind::backward;
  return trace;
}

Examination rank_that_steps_with_nan(int rank, const std::string& loss) {
  Trace trace = backward_through(loss);
  trace.run.rank = rank;
  trace.optimizer_steps.push_back(
      {.frame = trace.queries[only_query].frame,
       .moment = trace.now(),
       .variables = {{.variable = VariableId{0}, .gradient = Stats{.size = 1, .nans = 1}}}});
  return {.trace = std::make_shared<Trace>(trace), .diagnosis = analyze(trace)};
}

}  // namespace

TEST_CASE("a layer normalisation over one unit gives zeros also where its kernel leaves rounding errors") {
  const auto status_with_results_up_to = [](double largest) {
    Trace trace;
    trace.run.dialect = Dialect::pytorch;
    trace.add_node({.role = Role::constant},
                   {{.shape = {2, 1}, .stats = {.size = 2, .min = -1, .max = 1, .norm = 1.4}}});
    const ValueId input{0};
    const ValueId result{1};
    const NodeId norm =
        trace.add_node({.op = trace.intern("layer_norm"), .inputs = {{input}}},
                       {{.shape = {2, 1}, .stats = {.size = 2, .max = largest, .norm = largest}}});
    const Stats small{.size = 2, .max = 3e-5, .norm = 3e-5};
    Query query{.moment = trace.now(), .targets = {result}, .sources = {{.value = input, .gradient = small}}};
    query.steps.add({norm, {{result, {.size = 2, .max = 0.7, .norm = 0.7}}}, {{input, small}}});
    trace.queries.add(std::move(query));
    return analyze(trace).queries[0].sources[0].status;
  };
  CHECK(status_with_results_up_to(1e-5) == Status::zero);
  CHECK(status_with_results_up_to(1) == Status::ok);
}

TEST_CASE("a NaN that ranks share is reported where it is born") {
  std::vector ranks{rank_that_steps_with_nan(0, "w + 1.0"), rank_that_steps_with_nan(1, "tf.sqrt(w)")};
  REQUIRE(ranks[0].diagnosis.findings.size() == 1);
  CHECK(mentions(ranks[0].diagnosis.findings[0].message, "finite after `backward()`"));
  merge_ranks(ranks);
  CHECK(ranks[0].diagnosis.findings.empty());
  REQUIRE(ranks[1].diagnosis.findings.size() == 1);
  CHECK(mentions(ranks[1].diagnosis.findings[0].message, "`tf.sqrt`"));
  CHECK(mentions(ranks[1].diagnosis.findings[0].evidence.back(), "rank 0"));
}

TEST_CASE("a NaN from an operand that was not recorded is no overflow") {
  Trace trace = backward_through("w * np.nan");
  const ValueId loss = trace.queries[only_query].targets[0];
  trace.nodes[trace.values[loss].producer].inputs.pop_back();
  CHECK(mentions(analyze(trace).findings.at(1).message, "Python number"));
}

TEST_CASE("a gradient that ends in watched steps is a warning once that has lasted") {
  const auto finding_after = [](std::int64_t last_step) {
    Trace trace = *session::examine(
                       "w = tf.Variable(1.0)\nwith tf.GradientTape() as tape:\n    loss = w * w\n"
                       "tape.gradient(loss, w)\n")
                       .trace;
    const Query first = trace.queries[only_query];
    for (const std::int64_t step : {std::int64_t{50}, last_step})
      trace.queries.add(
          {.frame = first.frame, .moment = trace.now(), .step = step, .sources = {{first.sources[0].value}}});
    return analyze(trace).findings.at(0);
  };
  CHECK(finding_after(58).severity == Severity::note);
  CHECK(mentions(finding_after(58).evidence.at(0), "11 more steps"));
  CHECK(finding_after(69).severity == Severity::warning);
  CHECK(mentions(finding_after(69).help, "--steps 48:52"));
}

TEST_CASE("a step that kept only statistics lists the sources that it did not reach") {
  Trace trace = backward_through("w + 1.0");
  trace.queries[only_query].targets.clear();
  trace.queries[only_query].steps.clear();
  const std::vector<SourceVerdict> sources = analyze(trace).queries[0].sources;
  REQUIRE(sources.size() == 2);
  CHECK(sources[1].name == "idle");
  CHECK(sources[1].status == Status::none);
}

}  // namespace whygrad::test
