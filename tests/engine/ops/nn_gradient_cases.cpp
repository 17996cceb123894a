#include "engine/ops/boxes.hpp"
#include "engine/ops/convolution.hpp"
#include "engine/ops/image.hpp"
#include "engine/ops/nn.hpp"
#include "engine/ops/quantization.hpp"
#include "engine/ops/random.hpp"
#include "engine/ops/warp.hpp"
#include "tests/support/gradient_check.hpp"

namespace whygrad::testing {
namespace {

using namespace ops;
using Inputs = const Tensors&;

const GradientCases loss_cases{
    {"softmax", {{2, 3}}, [](Inputs x) { return softmax(x[0]); }},
    {"softmax over an inner axis", {{2, 3, 2}}, [](Inputs x) { return softmax(x[0], 1); }},
    {"log_softmax", {{3, 2}}, [](Inputs x) { return log_softmax(x[0], 0); }},
    // The gradient holds for labels that sum to one.
    {"softmax_cross_entropy",
     {{3, 2}, {3, 2}},
     [](Inputs x) { return softmax_cross_entropy(softmax(x[0], 0), x[1], 0); }},
    {"sparse_softmax_cross_entropy",
     {{2, 3}},
     [](Inputs x) {
       return sparse_softmax_cross_entropy(integers({2}, {2, 0}), x[0]);
     }},
    {"sigmoid_cross_entropy", {{4}, {4}}, [](Inputs x) { return sigmoid_cross_entropy(x[0], x[1]); }},
    {"weighted_cross_entropy",
     {{4}, {4}, {}},
     [](Inputs x) { return weighted_cross_entropy(x[0], x[1], x[2]); }},
    {"l2_loss", {{2, 3}}, [](Inputs x) { return l2_loss(x[0]); }},
};

const GradientCases normalization_cases{
    {"bias_add", {{2, 2, 3}, {3}}, [](Inputs x) { return bias_add(x[0], x[1]); }},
    // As in TensorFlow, the stopped mean makes the second derivative of the variance inexact.
    {.name = "moments",
     .shapes = {{3, 2}},
     .function = [](Inputs x) { return stack(moments(x[0], Axes{0})); },
     .second_order = false},
    {"batch_normalization",
     {{2, 3}, {3}, {3}, {3}, {3}},
     [](Inputs x) { return batch_normalization(x[0], x[1], x[2], x[3], x[4], 1e-3); },
     0.5,
     2},
    {"l2_normalize", {{2, 3}}, [](Inputs x) { return l2_normalize(x[0], Axes{1}); }},
    {"local_response_normalization",
     {{1, 1, 2, 4}},
     [](Inputs x) { return local_response_normalization(x[0], 1, 1, 0.5, 0.75); }},
    {"clip_by_norm", {{2, 3}}, [](Inputs x) { return clip_by_norm(x[0], scalar_like(x[0], 0.3), Axes{1}); }},
    {"clip_by_global_norm",
     {{2}, {3}},
     [](Inputs x) { return concat(clip_by_global_norm(x, scalar_like(x[0], 0.3), global_norm(x)), 0); }},
    {"dropout",
     {{8}},
     [](Inputs x) {
       tensor::Philox stream(1, 2);
       return dropout(x[0], 0.5, {}, {.stream = &stream});
     }},
    // Beyond its range, where the straight-through gradient is the true one.
    {"fake_quantize",
     {{3}},
     [](Inputs x) { return x[0] * fake_quantize(x[0], scalar_like(x[0], -1), scalar_like(x[0], 1)); },
     2,
     3},
};

GradientCase convolved(const std::string& name, const Shape& input, const Shape& filter,
                       const Sliding& sliding = {}) {
  return {name, {input, filter}, [sliding](Inputs x) { return convolution(x[0], x[1], sliding); }};
}

GradientCase pooled(const std::string& name, decltype(&max_pool) pool, const Shape& input) {
  const Shape size(input.size() - 2, 2);
  return {name, {input}, [=](Inputs x) { return pool(x[0], size, {.same = true}); }};
}

// Its second derivative differentiates the gradient of the pool's gradient.
GradientCase slope_of_max_pool(const Shape& input) {
  const GradientCase plain = pooled("", max_pool, input);
  return {"slope of max_pool", {input}, [plain](Inputs x) {
            return gradient_at(x[0], [&](const Tensor& y) { return square(plain.function({y})); });
          }};
}

const GradientCases convolution_cases{
    convolved("conv1d", {2, 5, 2}, {3, 2, 2}, {.strides = {2}, .same = true}),
    convolved("conv2d", {2, 3, 4, 2}, {2, 3, 2, 3}),
    convolved("pointwise conv2d", {2, 2, 2, 3}, {1, 1, 3, 2}),
    convolved("dilated conv2d", {1, 4, 4, 2}, {2, 2, 2, 2}, {.dilations = {2, 1}, .same = true}),
    convolved("padded conv2d", {1, 3, 3, 1}, {2, 2, 1, 2}, {.strides = {2, 1}, .padding = {{1, 0}, {0, 2}}}),
    convolved("grouped conv2d", {1, 3, 3, 4}, {2, 2, 2, 4}),
    convolved("conv3d", {1, 3, 2, 3, 2}, {2, 2, 2, 2, 1}, {.same = true}),
    {"conv2d_transpose",
     {{1, 2, 2, 3}, {3, 3, 2, 3}},
     [](Inputs x) {
       return convolution_transpose(x[0], x[1], {1, 4, 3, 2}, {.strides = {2, 2}, .same = true});
     }},
    {"depthwise", {{2, 3, 3, 2}, {2, 2, 2, 1}}, [](Inputs x) { return depthwise_convolution(x[0], x[1]); }},
    {"depthwise with a multiplier",
     {{1, 4, 3, 2}, {3, 3, 2, 2}},
     [](Inputs x) {
       return depthwise_convolution(x[0], x[1], {.strides = {2, 2}, .same = true});
     }},
    pooled("max_pool1d", max_pool, {2, 4, 2}),
    pooled("average_pool2d", average_pool, {1, 3, 3, 2}),
    pooled("average_pool3d", average_pool, {1, 2, 2, 3, 1}),
    slope_of_max_pool({1, 3, 3, 2}),
    slope_of_max_pool({1, 2, 2, 3, 1}),
};

// TensorFlow cannot differentiate a resize twice.
GradientCase resized(Interpolation method, bool antialias = false) {
  return {.name = "resize",
          .shapes = {{1, 4, 3, 2}},
          .function = [=](Inputs x) { return resize_images(x[0], 3, 5, method, antialias); },
          .second_order = false};
}

const GradientCases image_cases{
    resized(Interpolation::bilinear),
    resized(Interpolation::nearest),
    resized(Interpolation::bicubic),
    resized(Interpolation::lanczos3, true),
    {"rgb_to_hsv", {{4, 3}}, [](Inputs x) { return rgb_to_hsv(x[0]); }, 0.1, 0.9, 1e-6, 1e-5},
    {"total_variation", {{3, 3, 2}}, [](Inputs x) { return total_variation(x[0]); }},
    {"psnr", {{2, 2, 2}, {2, 2, 2}}, [](Inputs x) { return peak_signal_to_noise(x[0], x[1], 1); }},
    {"ssim", {{3, 4, 1}, {3, 4, 1}}, [](Inputs x) { return structural_similarity(x[0], x[1], 1, 3); }, 0, 1},
    {"standardize_images", {{2, 2, 2}}, [](Inputs x) { return standardize_images(x[0]); }},
    {"crop_and_resize",
     {{2, 3, 4, 1}, {2, 4}},
     [](Inputs x) {
       return crop_and_resize(x[0], x[1], integers({2}, {1, 0}), {2, 3});
     },
     0.1,
     0.9},
    // A quarter turn and a shift by whole pixels, for which the inverse warp is the true gradient.
    {"warp_images",
     {{1, 3, 4, 2}},
     [](Inputs x) {
       return warp_images(x[0], {{.column = {0, 1, 1}, .row = {-1, 0, 2}}});
     }},
    {"sobel_edges", {{1, 3, 3, 1}}, [](Inputs x) { return sobel_edges(x[0]); }},
    {"extract_patches",
     {{1, 3, 3, 2}},
     [](Inputs x) {
       return extract_patches(x[0], {2, 2}, {.same = true});
     }},
    {"space_to_depth", {{1, 2, 4, 1}}, [](Inputs x) { return space_to_depth(x[0], 2); }},
    {"depth_to_space", {{1, 1, 2, 4}}, [](Inputs x) { return depth_to_space(x[0], 2); }},
};

}  // namespace
}  // namespace whygrad::testing
