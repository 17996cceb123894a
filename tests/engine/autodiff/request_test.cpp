#include <functional>

#include <doctest/doctest.h>

#include "engine/autodiff/boundary.hpp"
#include "tests/support/engine_run.hpp"

namespace whygrad::testing {
namespace {

using autodiff::Variable;
using ops::scalar;
using Program = std::function<Tensor(const Tensor&)>;

// Runs `program` on a variable twice: to learn the ids, then to probe from its result to the variable.
trace::Query probe(const Program& program, bool bridge_cuts) {
  trace::Probe asked;
  {
    const EngineRun first;
    const Variable weight(scalar(3));
    asked = {.targets = {program(weight.value()).id()}, .sources = {weight.value().id()}};
    for (const trace::NodeId id : first.trace.nodes.ids()) {
      for (const trace::Edge& edge : first.trace.nodes[id].inputs) {
        if (bridge_cuts && edge.flow != trace::Flow::differentiable && edge.flow != trace::Flow::data)
          asked.bridged.push_back(id);
      }
    }
  }
  EngineRun second({.request = {.probes = {asked}}});
  const Variable weight(scalar(3));
  CHECK(program(weight.value()).id() == asked.targets[0]);
  return second.context.take_answers().probes.at(0);
}

Tensor through_numpy(const Tensor& w) {
  const autodiff::HomeGuard numpy(autodiff::Home::host);
  return ops::square(autodiff::to_host(w));
}

Tensor through_a_variable(const Tensor& w) {
  const Variable total(scalar(0));
  total.assign_sub(w * w);
  total.assign_add(scalar(1));
  return -total.value();
}

TEST_CASE("a probe gives the gradient that a cut lost, if it is bridged") {
  const std::vector<Program> programs = {
      [](auto w) { return ops::square(ops::stop_gradient(w)); },
      [](auto w) { return ops::square(ops::no_gradient(w)); },
      [](auto w) { return through_numpy(w) + 1; },
      [](auto w) { return ops::square(autodiff::read_state("Out", autodiff::write_state("In", {w}))[0]); },
      through_a_variable,
  };
  for (const Program& program : programs) {
    CHECK(probe(program, true).sources[0].elements == Numbers{6});
    CHECK_FALSE(probe(program, false).sources[0].gradient);
  }
}

TEST_CASE("a probe needs no tape, and sees through a backward pass that none heard") {
  const trace::Query plain = probe([](auto w) { return w * w + w; }, false);
  CHECK(plain.sources[0].elements == Numbers{7});
  CHECK(plain.steps.size() == 2);
  CHECK(probe([](auto w) { return gradient_at(w, [](auto x) { return x * x * x; }); }, false)
            .sources[0]
            .elements == Numbers{18});
}

TEST_CASE("a probe finds no gradient across rounding, and an error at an op with no entry") {
  CHECK_FALSE(probe([](auto w) { return ops::round(w); }, true).sources[0].gradient);
  CHECK(probe([](auto w) { return ops::unique(ops::reshape(w, {1}))[0]; }, false).error->type ==
        "LookupError");
}

TEST_CASE("a probe of values that are never made says so") {
  EngineRun run({.request = {.probes = {{.targets = {trace::ValueId{99}}, .sources = {trace::ValueId{0}}}}}});
  scalar(1);
  CHECK(run.context.take_answers().probes.at(0).error);
}

TEST_CASE("an inspection gives a value's contents and its gradient in one query") {
  EngineRun run({.request = {.inspections = {{.value = trace::ValueId{0}, .query = trace::QueryId{1}}}}});
  const Tensor x = floats({1, 1, 5});
  gradient_at(x, ops::identity);
  gradient_at(x, ops::square);
  const trace::Inspection seen = run.context.take_answers().inspections.at(0);
  CHECK(seen.data->elements == Numbers{1, 1, 5});
  CHECK(seen.data->histogram.front() == 2);
  CHECK(seen.data->histogram.back() == 1);
  CHECK(seen.gradient->elements == Numbers{2, 2, 10});
}

}  // namespace
}  // namespace whygrad::testing
