#include <cmath>

#include <doctest/doctest.h>

#include "engine/ops/convolution.hpp"
#include "engine/ops/image.hpp"
#include "engine/ops/nn.hpp"
#include "engine/ops/quantization.hpp"
#include "engine/ops/random.hpp"
#include "tests/support/engine_run.hpp"

namespace whygrad::testing {
namespace {

using namespace ops;

TEST_CASE_FIXTURE(EngineRun,
                  "a convolution over several blocks of pixels equals one product of its patches") {
  const Tensor images = random_normal({2, 25, 23, 40}, DType::float64);
  const Tensor filter = random_normal({3, 3, 40, 2}, DType::float64);
  const Tensor weights = random_normal({2, 25, 23, 2}, DType::float64);
  const Sliding same{.same = true};
  const auto by_blocks = [&](const Tensor& x, const Tensor& w) { return convolution(x, w, same) * weights; };
  const auto at_once = [&](const Tensor& x, const Tensor& w) {
    return matmul(extract_patches(x, {3, 3}, same), reshape(w, {-1, 2})) * weights;
  };
  const auto results = [&](const auto& function) {
    return Tensors{function(images, filter),
                   gradient_at(images, [&](const Tensor& x) { return function(x, filter); }),
                   gradient_at(filter, [&](const Tensor& w) { return function(images, w); })};
  };
  const Tensors blocked = results(by_blocks);
  const Tensors whole = results(at_once);
  for (std::size_t i = 0; i < whole.size(); ++i) CHECK(norm(blocked[i] - whole[i]).array().number() < 1e-9);
}

TEST_CASE_FIXTURE(EngineRun, "max pooling gives a tie to the first element and spreads NaN") {
  const auto pool = [](const Tensor& x) { return max_pool(x, {2}, {.strides = {2}}); };
  CHECK(numbers(gradient_at(tensor_of({1, 4, 1}, {1, 1, 0, 2}), pool)) == Numbers{1, 0, 0, 1});
  CHECK(pool(tensor_of({1, 4, 1}, {1, NAN, NAN, 2})).array().summary().nans == 2);
}

TEST_CASE_FIXTURE(EngineRun, "a window that does not fit is an error that names both shapes") {
  const Tensor images = zeros({1, 2, 2, 3});
  CHECK(
      thrown_by([&] {
        convolution(images, zeros({5, 5, 3, 1}));
      }) ==
      "InvalidArgumentError: the window of `Conv2D`, (5, 5), is larger than its input of shape (1, 2, 2, 3)");
  CHECK(thrown_by([&] {
          convolution(images, zeros({1, 1, 2, 1}));
        }) ==
        "InvalidArgumentError: `Conv2D` cannot apply a filter of shape (1, 1, 2, 1) to the 3 channels of "
        "shape (1, 2, 2, 3)");
  CHECK(convolution(zeros({0, 2, 2, 3}), zeros({1, 1, 3, 4})).shape() == Shape{0, 2, 2, 4});
}

TEST_CASE_FIXTURE(EngineRun, "a masked logit weighs exactly nothing") {
  CHECK(numbers(softmax(floats({0, -1e9, 0, -INFINITY}))) == Numbers{0.5, 0, 0.5, 0});
  CHECK(numbers(sparse_softmax_cross_entropy(integers({}, {1}), floats({1000, 0}))) == Numbers{1000});
}

TEST_CASE_FIXTURE(EngineRun, "fake quantization passes the gradient straight through inside its range") {
  const auto quantized = [](const Tensor& x) { return fake_quantize(x, scalar(0), scalar(3), 2); };
  const Tensor x = floats({-1, 0.4, 1.6, 5});
  CHECK(numbers(quantized(x)) == Numbers{0, 0, 2, 3});
  CHECK(numbers(gradient_at(x, quantized)) == Numbers{0, 1, 1, 0});
}

TEST_CASE_FIXTURE(EngineRun, "the gradient of a resize has TensorFlow's registry state") {
  const auto second_derivative = [](Interpolation method) {
    return gradient_at(ones({1, 2, 2, 1}), [&](const Tensor& x) {
      return gradient_at(x, [&](const Tensor& y) { return square(resize_images(y, 3, 3, method)); });
    });
  };
  CHECK(!second_derivative(Interpolation::bilinear));
  CHECK(thrown_by([&] { second_derivative(Interpolation::nearest); }) ==
        "LookupError: gradient registry has no entry for: ResizeNearestNeighborGrad");
}

TEST_CASE_FIXTURE(EngineRun, "gamma draws move with their concentration as fast as their mean does") {
  const Tensor slopes = gradient_at(floats({0.5, 3, 200}), [](const Tensor& alpha) {
    return reduce_mean(random_gamma({4000}, alpha), Axes{0});
  });
  for (const double slope : numbers(slopes)) CHECK(std::abs(slope - 1) < 0.05);
}

TEST_CASE_FIXTURE(EngineRun, "a copy of the seeds replays the draws") {
  const auto draws = [] {
    return numbers(concat({random_normal({2}), random_uniform({2}, DType::float32, {.seed = 5})}, 0));
  };
  draws();
  const tensor::Seeds saved = context.seeds();
  const Numbers first = draws();
  CHECK(draws() != first);
  context.seeds() = saved;
  CHECK(draws() == first);
}

}  // namespace
}  // namespace whygrad::testing
