#include <cmath>

#include <doctest/doctest.h>

#include "tests/support/engine_run.hpp"

namespace whygrad::testing {
namespace {

using namespace ops;

Tensor counting(const Shape& shape) {
  return reshape(range(scalar(0), scalar(static_cast<double>(tensor::element_count(shape))), scalar(1)),
                 shape);
}

TEST_CASE_FIXTURE(EngineRun, "kinks and ties get TensorFlow's gradient") {
  CHECK(numbers(gradient_at(floats({-1, 0, 1}), relu)) == Numbers{0, 0, 1});
  CHECK(numbers(gradient_at(floats({0, 3, 6}), relu6)) == Numbers{0, 1, 0});
  CHECK(numbers(gradient_at(floats({-1, 0}), ops::abs)) == Numbers{-1, 0});
  CHECK(numbers(gradient_at(floats({0}), [](auto x) { return leaky_relu(x, 0.25); })) == Numbers{0.25});
  CHECK(numbers(gradient_at(floats({1}), [](auto x) { return maximum(scalar(1), x); })) == Numbers{0});
  CHECK(numbers(gradient_at(floats({0, 1, 2}), [](auto x) {
          return clip_by_value(x, scalar(0), scalar(1));
        })) == Numbers{1, 1, 0});
  CHECK(numbers(gradient_at(floats({1, 1, 0}), [](auto x) { return reduce_max(x); })) ==
        Numbers{0.5, 0.5, 0});
  CHECK(numbers(gradient_at(floats({0, 2, 3}), [](auto x) { return reduce_prod(x); })) == Numbers{6, 0, 0});
  CHECK(numbers(gradient_at(floats({2, 0, 3}), [](auto x) { return cumprod(x); })) == Numbers{1, 0, 0});
}

TEST_CASE_FIXTURE(EngineRun, "an incoming zero meets an infinite slope as in TensorFlow") {
  const auto masked = [](auto function) {
    return numbers(gradient_at(floats({0}), [=](auto x) { return function(x) * 0; })).front();
  };
  CHECK(masked(ops::sqrt) == 0);
  CHECK(masked(rsqrt) == 0);
  CHECK(masked(reciprocal) == 0);
  CHECK(std::isnan(masked(ops::log)));
  CHECK(std::isnan(masked([](const Tensor& x) { return pow(x, 0.5); })));
  CHECK(std::isnan(numbers(gradient_at(floats({0, 0}), [](auto x) { return norm(x); })).front()));
}

TEST_CASE_FIXTURE(EngineRun, "rounding gives None and sign gives zeros") {
  CHECK(numbers(round(floats({0.5, 1.5, -2.5}))) == Numbers{0, 2, -2});
  CHECK_FALSE(gradient_at(floats({1.5}), ops::round));
  CHECK_FALSE(gradient_at(floats({1.5}), [](auto x) { return floor_divide(x, scalar(2)); }));
  CHECK(numbers(gradient_at(floats({1.5}), sign)) == Numbers{0});
}

TEST_CASE_FIXTURE(EngineRun, "integers divide as in Python") {
  const Tensor x = integers({2}, {7, -7});
  const Tensor two = scalar(2, DType::int32);
  CHECK(numbers(floor_divide(x, two)) == Numbers{3, -4});
  CHECK(numbers(floor_mod(x, two)) == Numbers{1, 1});
  CHECK(numbers(x / two) == Numbers{3.5, -3.5});
  CHECK((x / two).dtype() == DType::float64);
  CHECK(thrown_by([&] { floor_mod(x, zeros_like(x)); }) == "InvalidArgumentError: integer division by zero");
}

TEST_CASE_FIXTURE(EngineRun, "tensors are made from ranges and indices") {
  CHECK(numbers(range(scalar(5), scalar(0), scalar(-2))) == Numbers{5, 3, 1});
  CHECK(numbers(linspace(scalar(1), scalar(2), 5)) == Numbers{1, 1.25, 1.5, 1.75, 2});
  CHECK(numbers(eye(2, 3)) == Numbers{1, 0, 0, 0, 1, 0});
  CHECK(numbers(one_hot(integers({3}, {1, -1, 0}), 2)) == Numbers{0, 1, 0, 0, 1, 0});
  CHECK(numbers(one_hot(integers({3}, {1, 1, 0}), 2, scalar(5), scalar(1), 0)) == Numbers{1, 1, 5, 5, 5, 1});
  CHECK(numbers(where(greater(counting({2, 2}), scalar(1)))) == Numbers{1, 0, 1, 1});
}

TEST_CASE_FIXTURE(EngineRun, "reductions take any set of axes") {
  const Tensor x = counting({2, 3, 2});
  CHECK(numbers(reduce_sum(x, Axes{0, 2})) == Numbers{14, 22, 30});
  CHECK(reduce_mean(x, Axes{1}, true).shape() == Shape{2, 1, 2});
  CHECK(numbers(reduce_sum(x, Axes{})) == numbers(x));
  CHECK(numbers(count_nonzero(x)) == Numbers{11});
  CHECK(numbers(reduce_all(greater(x, scalar(0)), Axes{1, 2})) == Numbers{0, 1});
  CHECK(numbers(reduce_any(greater(x, scalar(10)), Axes{1, 2})) == Numbers{0, 1});
  CHECK(numbers(cumsum(floats({1, 2, 3}), 0, true, true)) == Numbers{5, 3, 0});
  CHECK(numbers(reduce_logsumexp(floats({1000, -HUGE_VAL}))) == Numbers{1000});
}

TEST_CASE_FIXTURE(EngineRun, "ordering is stable") {
  const Tensor x = floats({2, 5, 2, 5});
  CHECK(numbers(argmax(x)) == Numbers{1});
  CHECK(numbers(argsort(x)) == Numbers{0, 2, 1, 3});
  CHECK(numbers(top_k(x, 3)[1]) == Numbers{1, 3, 0});
  CHECK(numbers(unique(x)[0]) == Numbers{2, 5});
  CHECK(numbers(unique_with_counts(floats({7, 3, 7}))[2]) == Numbers{2, 1});
  CHECK(numbers(searchsorted(floats({1, 2, 2, 4}), floats({2, 9}), true)) == Numbers{3, 4});
}

TEST_CASE_FIXTURE(EngineRun, "slices follow Python") {
  const Tensor x = counting({2, 4});
  const Index ellipsis{Index::Kind::ellipsis};
  CHECK(numbers(strided_slice(x, {ellipsis, Index::at(-1)})) == Numbers{3, 7});
  CHECK(numbers(strided_slice(x, {Index::at(1), {.start = 9, .stop = 0, .step = -2}})) == Numbers{7, 5});
  CHECK(strided_slice(x, {{}, {Index::Kind::new_axis}, {.start = 3, .stop = 1}}).shape() == Shape{2, 1, 0});
  CHECK(strided_slice(x, {{.step = INT64_MIN}}).shape() == Shape{1, 4});
}

TEST_CASE_FIXTURE(EngineRun, "elements are moved to the right places") {
  const Tensor x = counting({2, 3});
  CHECK(numbers(transpose(x)) == Numbers{0, 3, 1, 4, 2, 5});
  CHECK(numbers(stack({floats({1, 2}), floats({3, 4})}, 1)) == Numbers{1, 3, 2, 4});
  CHECK(numbers(tile(counting({2, 1}), {2, 2})) == Numbers{0, 0, 1, 1, 0, 0, 1, 1});
  CHECK(numbers(repeat(floats({1, 2, 3}), {2, 0, 1}, 0)) == Numbers{1, 1, 3});
  CHECK(numbers(roll(x, {-4}, {1})) == Numbers{1, 2, 0, 4, 5, 3});
  CHECK(numbers(pad(floats({1, 2, 3}), {{2, 1}}, PadMode::reflect)) == Numbers{3, 2, 1, 2, 3, 2});
  CHECK(numbers(pad(floats({1, 2, 3}), {{2, 1}}, PadMode::symmetric)) == Numbers{2, 1, 1, 2, 3, 3});
  CHECK(numbers(gather(x, integers({2, 2}, {2, 0, 1, 1}), 1, 1)) == Numbers{2, 0, 4, 4});
  CHECK(numbers(gather_nd(x, integers({2, 1}, {2, 0}), 1)) == Numbers{2, 3});
  CHECK(numbers(scatter_nd(integers({2, 1}, {1, 1}), floats({2, 3}), {3})) == Numbers{0, 5, 0});
  CHECK(numbers(segment_max(floats({-1, -2, 3}), integers({3}, {0, 0, 2}))) == Numbers{-1, 0, 3});
}

TEST_CASE_FIXTURE(EngineRun, "einsum and tensordot agree with the plain products") {
  const Tensor a = counting({2, 2, 3});
  const Tensor b = counting({3, 2});
  CHECK(numbers(einsum("...j,jk", {a, b})) == numbers(matmul(a, b)));
  CHECK(numbers(tensordot(a, b, 1)) == numbers(matmul(a, b)));
  CHECK(numbers(einsum("ji", {b})) == numbers(transpose(b)));
  CHECK(numbers(einsum("ii->", {counting({3, 3})})) == Numbers{12});
}

TEST_CASE_FIXTURE(EngineRun, "empty tensors pass through ops and their gradients") {
  const Tensor gradient = gradient_at(zeros({0, 3}), [](const Tensor& x) {
    const Tensor joined = concat({x, tile(x, {2, 1}), reverse(sort(x), {0})}, 0);
    return reduce_sum(matmul(joined, joined, true)) + reduce_prod(x) +
           reduce_sum(reduce_mean(cumsum(x), Axes{1}));
  });
  CHECK(gradient.shape() == Shape{0, 3});
}

TEST_CASE_FIXTURE(EngineRun, "a mismatch names the op and both sides") {
  const Tensor x = zeros({2, 3});
  CHECK(thrown_by([&] { x + zeros({2}); }) ==
        "InvalidArgumentError: `AddV2`: incompatible shapes (2, 3) and (2,)");
  CHECK(thrown_by([&] { multiply(x, scalar(1, DType::int32)); }) ==
        "InvalidArgumentError: `Mul` needs inputs of one dtype, got float32 and int32");
  CHECK(
      thrown_by([&] { matmul(x, x); }) ==
      "InvalidArgumentError: `MatMul`: incompatible shapes (2, 3) and (2, 3): the inner extents are 3 and 2");
  CHECK(thrown_by([&] { gather(x, integers({1}, {2})); }) ==
        "InvalidArgumentError: `GatherV2`: index 2 is out of range for axis 0 of shape (2, 3)");
}

TEST_CASE_FIXTURE(EngineRun, "arguments that make no sense are errors") {
  const Tensor x = zeros({2, 3});
  const std::vector<std::function<void()>> mistakes = {
      [&] {
        reshape(x, {-1, 4});
      },
      [&] {
        reshape(x, {-1, -1});
      },
      [&] {
        transpose(x, {0, 0});
      },
      [&] { squeeze(x, {0}); },
      [&] {
        concat({x, zeros({2})}, 1);
      },
      [&] { split(x, 0); },
      [&] {
        split_sizes(x, {3, -1});
      },
      [&] {
        tile(x, {-1, 1});
      },
      [&] {
        tile(x, {INT64_MAX, 1});
      },
      [&] {
        repeat(x, {INT64_MAX, INT64_MAX}, 0);
      },
      [&] {
        pad(x, {{INT64_MAX, 1}, {0, 0}});
      },
      [&] {
        pad(x, {{2, 0}, {0, 0}}, PadMode::reflect);
      },
      [&] {
        slice(x, {1, 1}, {2, 1});
      },
      [&] {
        strided_slice(x, {{}, {}, {}});
      },
      [&] { gather(x, x); },
      [&] {
        gather_nd(x, integers({3}, {0, 0, 0}));
      },
      [&] {
        scatter_nd(integers({1, 1}, {0}), x, {4});
      },
      [&] {
        unsorted_segment_sum(x, integers({2}, {0, 5}), 2);
      },
      [&] { reduce_sum(x, Axes{2}); },
      [&] { top_k(x, 4); },
      [&] { one_hot(integers({}, {0}), -1); },
      [&] { range(scalar(0), scalar(HUGE_VAL), scalar(1)); },
      [&] { range(scalar(0), scalar(1), scalar(0)); },
      [&] {
        einsum("ij,jk", {x, x});
      },
      [&] { einsum("ij->ik", {x}); },
      [&] { einsum("i", {}); },
      [&] {
        tensordot(x, x, {0, 0}, {0, 0});
      },
  };
  for (std::size_t index = 0; index < mistakes.size(); ++index) {
    CAPTURE(index);
    CHECK(thrown_by(mistakes[index]) != "nothing");
  }
}

}  // namespace
}  // namespace whygrad::testing
