#include <doctest/doctest.h>

#include "engine/autodiff/boundary.hpp"
#include "tests/support/engine_run.hpp"

namespace whygrad::testing {
namespace {

using autodiff::Home;
using autodiff::Tape;
using autodiff::Variable;
using ops::scalar;
using trace::Flow;
using trace::Role;

struct Traced : EngineRun {
  Traced() {
    context.set_frame_hook(
        [this] { return trace.intern(trace::Frame{.location = {.span = {.line = line}}}); });
  }

  std::vector<Flow> flows_into(const Tensor& x) const {
    std::vector<Flow> flows;
    for (const trace::Edge& edge : producer(x).inputs) flows.push_back(edge.flow);
    return flows;
  }

  int line_of(const Tensor& x) const { return trace.location(producer(x).frame).span.line; }

  int line = 1;
};

TEST_CASE_FIXTURE(Traced, "a node has its op, call, scope, place and statistics") {
  const Tensor x = floats({-1, 2});
  line = 7;
  const autodiff::ScopeGuard scope({.name = trace.intern("block")});
  const autodiff::CallGuard call(trace.intern("tf.nn.relu"));
  const Tensor y = ops::relu(x);
  context.bind(trace.intern("y"), y, context.frame());
  context.bind(trace.intern("alias"), y, context.frame());
  CHECK(trace.text(producer(y).op) == "Relu");
  CHECK(trace.text(producer(y).call) == "tf.nn.relu");
  CHECK(trace.text(trace.scopes[producer(y).scope].name) == "block");
  CHECK(line_of(y) == 7);
  CHECK(trace.text(trace.values[y.id()].name) == "y");
  CHECK(trace.values[y.id()].stats == trace::Stats{.size = 2, .zeros = 1, .max = 2, .mean = 1, .norm = 2});
  CHECK(trace.bindings.size() == 2);
}

TEST_CASE_FIXTURE(Traced, "data flow is followed through NumPy and back") {
  const Variable weight(floats({1, 2}));
  Tape tape;
  tape.begin();
  const Tensor array = autodiff::to_host(weight.value());
  Tensor mean;
  {
    const autodiff::HomeGuard numpy(Home::host);
    mean = ops::reduce_mean(array);
  }
  const Tensor back = mean * weight.value();
  CHECK(flows_into(array) == std::vector{Flow::leaves_framework});
  CHECK(flows_into(mean) == std::vector{Flow::data});
  CHECK(producer(mean).role == Role::host);
  CHECK(flows_into(back) == std::vector{Flow::data, Flow::differentiable});
  CHECK(numbers(tape.gradient({{back}, {weight.value()}}).front()) == Numbers{1.5, 1.5});
}

TEST_CASE_FIXTURE(Traced, "each write makes a new version, fed by what was written") {
  const Variable total(scalar(1));
  const Tensor first = total.value();
  CHECK(producer(first).role == Role::variable);
  total.assign_add(scalar(2));
  CHECK(flows_into(total.value()) == std::vector{Flow::data, Flow::state_write});
  CHECK(producer(total.value()).inputs[0].from == first.id());
  total.assign(scalar(5));
  CHECK(flows_into(total.value()) == std::vector{Flow::state_write});
  CHECK(trace.values[total.value().id()].variable == total.id());
  CHECK(thrown_by([&] { total.assign(floats({1})); }) ==
        "ValueError: `assign`: the variable has shape () but the value has shape (1,)");
}

TEST_CASE_FIXTURE(Traced, "edges say why a gradient does not cross them") {
  const Tensor x = floats({1, 2});
  CHECK(flows_into(ops::stop_gradient(x)) == std::vector{Flow::stop_gradient});
  CHECK(flows_into(ops::floor(x)) == std::vector{Flow::non_differentiable});
  CHECK(flows_into(ops::zeros_like(x)) == std::vector{Flow::shape_only});
  const Tensors held = autodiff::write_state("QueueEnqueueV2", {x});
  CHECK(flows_into(held[0]) == std::vector{Flow::state_write});
  CHECK(flows_into(autodiff::read_state("QueueDequeueV2", held)[0]) == std::vector{Flow::data});
}

TEST_CASE_FIXTURE(Traced, "a query keeps each step, and an unheard backward pass is one node") {
  const Variable weight(scalar(3));
  Tape tape;
  tape.begin();
  const Tensor scaled = weight.value() * floats({1, 2});
  const Tensor rounded = ops::round(scaled);
  const Tensor loss = scaled + rounded;
  const std::size_t nodes_before = trace.nodes.size();
  const Tensor gradient = tape.gradient({{loss}, {weight.value()}}).front();
  CHECK(trace.nodes.size() == nodes_before + 1);
  CHECK(producer(gradient).role == Role::gradient);
  const trace::Query& query = last_query();
  CHECK(trace.recorded_by(query.tape, producer(loss)));
  CHECK(query.sources[0].elements == Numbers{3});
  REQUIRE(query.steps.size() == 3);
  CHECK(std::ranges::equal(query.steps[1].refused, std::vector{scaled.id()}));
  CHECK(query.steps[2].incoming[0].stats.size == 2);
  CHECK(query.steps[2].outgoing[0].stats.mean == 3);
}

TEST_CASE_FIXTURE(Traced, "the ops of a backward pass that a tape hears sit at their forward op") {
  const Variable weight(scalar(3));
  Tape outer;
  Tape inner;
  outer.begin();
  inner.begin();
  line = 4;
  const Tensor y = ops::exp(weight.value());
  line = 9;
  const Tensor gradient = inner.gradient({{y}, {weight.value()}}).front();
  const trace::Scope& scope = trace.scopes[producer(gradient).scope];
  CHECK(line_of(gradient) == 4);
  CHECK(scope.kind == trace::ScopeKind::backward);
  CHECK(trace.location(scope.frame).span.line == 9);
}

}  // namespace
}  // namespace whygrad::testing
