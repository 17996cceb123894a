#include <doctest/doctest.h>

#include "tests/support/engine_run.hpp"

namespace whygrad::testing {
namespace {

using autodiff::Tape;
using autodiff::Variable;
using ops::scalar;

struct Model : EngineRun {
  Model() { tape.begin(); }

  Numbers gradient(const Tensor& target, const Tensor& source) {
    return numbers(tape.gradient({{target}, {source}}).front());
  }

  Variable weight{scalar(2)};
  Tensor w = weight.value();
  Tensor c = scalar(3);
  Tape tape{{.persistent = true}};
};

TEST_CASE_FIXTURE(Model, "only trainable variables and watched tensors get a gradient") {
  const Variable frozen(scalar(5), {.trainable = false});
  const Tensor y = w * c * frozen.value();
  CHECK(gradient(y, w) == Numbers{15});
  CHECK(gradient(y, c).empty());
  CHECK(gradient(y, frozen.value()).empty());
  CHECK(tape.watched_variables() == std::vector{weight});
}

TEST_CASE_FIXTURE(Model, "a late watch counts for a tensor that a recorded op read, and not for a variable") {
  const Variable frozen(scalar(5), {.trainable = false});
  const Tensor y = w * c + w * frozen.value() + c * c;
  tape.watch(c);
  tape.watch(frozen.value());
  CHECK(gradient(y, c) == Numbers{2});
  CHECK(gradient(y, frozen.value()).empty());
}

TEST_CASE_FIXTURE(Model, "a source may be the target, lie on the way, or come twice") {
  CHECK(gradient(c, c) == Numbers{1});
  const Tensor middle = w * c;
  const Tensors gradients = tape.gradient({{middle * middle, middle}, {middle, w, w}});
  CHECK(numbers(ops::stack(gradients)) == Numbers{13, 39, 39});
}

TEST_CASE_FIXTURE(Model, "integers give None, or zeros of their own dtype") {
  const Tensor count = integers({2}, {1, 2});
  tape.watch(count);
  const Tensor y = w * ops::cast(count, DType::float32);
  CHECK(gradient(y, count).empty());
  CHECK(gradient(ops::cast(y, DType::int32), w).empty());
  const Tensor filled = tape.gradient({.targets = {y}, .sources = {count}, .zero_filled = true}).front();
  CHECK(filled.dtype() == DType::int32);
  CHECK(numbers(filled) == Numbers{0, 0});
}

TEST_CASE_FIXTURE(Model, "a variable's gradient covers all its versions, each with the value it had") {
  const Tensor before = w * w;
  weight.assign(scalar(10));
  CHECK(gradient(before + weight.value() * weight.read(), weight.value()) == Numbers{24});
}

TEST_CASE_FIXTURE(Model, "seeds weigh the target and must fit it") {
  const Tensor y = w * floats({1, 2});
  CHECK(numbers(tape.gradient({.targets = {y}, .sources = {w}, .seeds = {floats({10, 1})}}).front()) ==
        Numbers{12});
  CHECK(numbers(tape.gradient({.targets = {y}, .sources = {w}, .seeds = {scalar(2)}}).front()) == Numbers{6});
  CHECK(thrown_by([&] {
          tape.gradient({.targets = {y}, .sources = {w}, .seeds = {floats({1, 2, 3})}});
        }).starts_with("InvalidArgumentError"));
}

TEST_CASE_FIXTURE(Model, "a paused or reset tape misses ops") {
  const Tensor early = w * c;
  tape.pause();
  const Tensor missed = w * c;
  tape.resume();
  CHECK(gradient(missed, w).empty());
  CHECK(gradient(early, w) == Numbers{3});
  CHECK(trace.pauses.size() == 1);
  tape.reset();
  CHECK(gradient(early, w).empty());
}

TEST_CASE_FIXTURE(Model, "a tape can leave variables unwatched") {
  Tape choosy({.watch_accessed_variables = false});
  choosy.begin();
  CHECK_FALSE(choosy.gradient({{w * c}, {w}}).front());
}

TEST_CASE_FIXTURE(Model, "a tape that is not persistent answers once") {
  Tape once;
  once.begin();
  const Tensor y = w * c;
  once.gradient({{y}, {w}});
  CHECK(thrown_by([&] { once.gradient({{y}, {w}}); }).starts_with("RuntimeError"));
  CHECK(last_query().error->fault == trace::QueryFault::tape_used_up);
}

TEST_CASE_FIXTURE(Model, "an outer tape differentiates the gradients that it hears being computed") {
  const auto slope_of = [&](auto function, bool heard) {
    Tape inner;
    inner.begin();
    const Tensor y = function();
    if (!heard) tape.end();
    return inner.gradient({{y}, {w}}).front();
  };
  CHECK(gradient(slope_of([&] { return w * w * w; }, true), w) == Numbers{12});
  CHECK(gradient(slope_of([&] { return w * c; }, true), w).empty());
  CHECK(gradient(slope_of([&] { return w * w * w; }, false), w).empty());
}

TEST_CASE_FIXTURE(Model, "Jacobians have the target's shape and then the source's") {
  const Tensor x = tensor_of({2, 2}, {1, 2, 3, 4});
  tape.watch(x);
  const Tensor y = ops::cumsum(x * x, 1);
  const Tensors whole = tape.jacobian({{ops::reduce_sum(y, Axes{1})}, {x, w}});
  CHECK(whole[0].shape() == Shape{2, 2, 2});
  CHECK(numbers(whole[0]) == Numbers{4, 4, 0, 0, 0, 0, 12, 8});
  CHECK_FALSE(whole[1]);
  CHECK(numbers(tape.batch_jacobian({{y}, {x}})) == Numbers{2, 0, 2, 4, 6, 0, 6, 8});
  CHECK(trace.queries.size() == 2);
}

TEST_CASE_FIXTURE(Model, "tf.gradients works only in a function, where everything counts as watched") {
  CHECK(thrown_by([&] { autodiff::graph_gradients({{c}, {c}}); }).starts_with("RuntimeError"));
  const autodiff::GraphTape body;
  const Tensor square = c * c;
  const Tensor slope = autodiff::graph_gradients({{square * c}, {c}}).front();
  CHECK(numbers(slope) == Numbers{27});
  CHECK(numbers(autodiff::graph_gradients({{slope}, {c}}).front()) == Numbers{18});
  CHECK(numbers(autodiff::graph_gradients({{square * c}, {c}}, {square}).front()) == Numbers{9});
  CHECK(last_query().tape == trace::TapeId::none);
}

TEST_CASE_FIXTURE(Model, "an op with no entry raises if it was recorded, even with no source behind it") {
  const Variable other(floats({1, 2}));
  CHECK(gradient(w * ops::unique(floats({1, 2}))[0], w) == Numbers{3});
  const Tensor distinct = ops::unique(other.value())[0];
  CHECK(thrown_by([&] { gradient(w * distinct, w); }) ==
        "LookupError: gradient registry has no entry for: Unique");
  CHECK(last_query().error->node == trace.values[distinct.id()].producer);
  CHECK(producer(distinct).inputs[0].flow == trace::Flow::unregistered);
}

TEST_CASE_FIXTURE(Model, "a model may give such an op an entry, once") {
  const Tensor distinct = ops::unique(w * floats({1, 2}))[0];
  SUBCASE("a gradient") {
    context.registry().register_gradient("Unique",
                                         [](const autodiff::Backward& pass) { return Tensors{pass.grad()}; });
    CHECK(gradient(distinct, w) == Numbers{3});
    CHECK(trace.evidence.gradient_checks.at(0).error == 0);
  }
  SUBCASE("none") {
    context.registry().register_no_gradient("Unique");
    CHECK(gradient(distinct, w).empty());
    CHECK(producer(distinct).inputs[0].flow == trace::Flow::non_differentiable);
  }
  CHECK(thrown_by([&] { context.registry().register_no_gradient("Unique"); }).starts_with("KeyError"));
}

TEST_CASE_FIXTURE(Model, "a long chain needs no deep stack") {
  Tensor h = c;
  for (int step = 0; step < 50'000; ++step) h = h + w;
  tape.end();
  CHECK(gradient(h, w) == Numbers{50'000});
}

TEST_CASE("tensors are freed as the run goes, and limits end it") {
  trace::Progress progress;
  const EngineRun run({.limits = {.tensor_bytes = 40'000, .ops = 500}, .progress = &progress});
  const Variable weight(ops::ones({1000}));
  const auto train = [&] {
    for (;;) weight.assign_sub(gradient_at(weight.value(), ops::tanh));
  };
  CHECK(thrown_by(train) == "ResourceExhaustedError: the model ran more than the limit of 500 ops");
  progress.cancelled = true;
  CHECK(thrown_by(train) == "CancelledError: the run was cancelled");
}

TEST_CASE("a variable that a limit refuses is not in the Trace") {
  const EngineRun run({.limits = {.ops = 2}});
  const Tensor initial = floats({1});
  const Variable first(initial);
  CHECK(thrown_by([&] { const Variable second(initial); }).starts_with("ResourceExhaustedError"));
  CHECK(run.trace.variables.size() == 1);
}

}  // namespace
}  // namespace whygrad::testing
