#include "engine/ops/image.hpp"

#include <cmath>
#include <memory>
#include <numbers>

#include <fmt/core.h>

#include "engine/ops/convolution.hpp"
#include "engine/ops/core.hpp"
#include "engine/ops/nn.hpp"
#include "engine/tensor/reduce.hpp"

namespace whygrad::ops {
namespace {

using tensor::Resampling;

void require_images(std::string_view op, const Tensor& images, std::int64_t channels = 0) {
  if (images.rank() >= 3 && (channels == 0 || images.extent(-1) == channels)) return;
  throw tensor::invalid_argument(
      fmt::format("`{}` needs images of shape (..., rows, columns, {}), but got {}", op,
                  channels == 0 ? "channels" : std::to_string(channels), tensor::describe(images.shape())));
}

void require_rgb(std::string_view op, const Tensor& images) {
  tensor::require_floating(op, images.array());
  if (images.rank() == 0 || images.extent(-1) != 3) require_images(op, images, 3);
}

std::string_view resize_op(Interpolation method, bool antialias) {
  if (method == Interpolation::nearest) return "ResizeNearestNeighbor";
  if (method == Interpolation::area) return "ResizeArea";
  if (method == Interpolation::bilinear && !antialias) return "ResizeBilinear";
  if (method == Interpolation::bicubic && !antialias) return "ResizeBicubic";
  return "ScaleAndTranslate";
}

struct Resize {
  Resampling rows;
  Resampling columns;
};

// TensorFlow cannot differentiate a resize twice: the bilinear one gives None, and the others raise.
Tensor resize_gradient(std::string_view op, const Resize& resize, const Tensor& grad) {
  const auto kernel = [rows = resize.rows.transposed(),
                       columns = resize.columns.transposed()](const std::vector<Array>& in) {
    return std::vector{resample(in[0], rows, columns)};
  };
  const std::string name = fmt::format("{}Grad", op);
  if (op == "ResizeBilinear") return record_without_gradient(name, {grad}, kernel({grad.array()})[0]);
  return record_unregistered(name, {grad}, kernel)[0];
}

Tensor adjust_by_scalar(std::string_view op, Array (*adjust)(const Array&, double), const Tensor& images,
                        const Tensor& amount) {
  tensor::require_floating(op, images.array());
  tensor::require_rank(op, amount.array(), 0);
  return record_unregistered(op, {images, amount}, [adjust](const std::vector<Array>& in) {
    return std::vector{adjust(in[0], in[1].number())};
  })[0];
}

Tensor literal(DType dtype, Shape shape, const std::vector<double>& elements) {
  return constant(Array::from_doubles(dtype, std::move(shape), elements));
}

// Each element minus its predecessor along the axis, which counts from the end.
Tensor steps_along(const Tensor& x, std::int64_t axis) {
  std::vector<Index> later(x.rank());
  std::vector<Index> earlier(x.rank());
  later[x.rank() + axis].start = 1;
  earlier[x.rank() + axis].stop = -1;
  const Tensor ahead = strided_slice(x, later);
  return ahead - strided_slice(x, earlier);
}

Tensor gaussian_filter(std::int64_t size, double sigma, std::int64_t channels, DType dtype) {
  const Tensor positions =
      range(scalar(0, dtype), scalar(static_cast<double>(size), dtype), scalar(1, dtype));
  const Tensor line =
      softmax(square(positions - static_cast<double>(size - 1) / 2) * (-0.5 / (sigma * sigma)));
  return tile(reshape(expand_dims(line, 1) * line, {size, size, 1, 1}), {1, 1, channels, 1});
}

void require_block(std::string_view op, const Tensor& images, std::int64_t block, bool divides) {
  if (divides) return;
  throw tensor::invalid_argument(
      fmt::format("`{}` cannot cut shape {} into blocks of {}", op, tensor::describe(images.shape()), block));
}

}  // namespace

Tensor resize_images(const Tensor& images, std::int64_t rows, std::int64_t columns, Interpolation method,
                     bool antialias) {
  const std::string_view op = resize_op(method, antialias);
  require_images(op, images);
  if (std::min({rows, columns, images.extent(-3), images.extent(-2)}) <= 0) {
    throw tensor::invalid_argument(fmt::format("`{}` cannot resize shape {} to {} by {}", op,
                                               tensor::describe(images.shape()), rows, columns));
  }
  if (!tensor::is_floating(images.dtype())) {
    if (method != Interpolation::nearest) {
      return resize_images(cast(images, DType::float32), rows, columns, method, antialias);
    }
    return cast(resize_images(cast(images, DType::float64), rows, columns, method), images.dtype());
  }
  const auto resize = std::make_shared<const Resize>(
      Resize{Resampling::between(images.extent(-3), rows, method, antialias),
             Resampling::between(images.extent(-2), columns, method, antialias)});
  const auto kernel = [resize](const std::vector<Array>& in) {
    return std::vector{resample(in[0], resize->rows, resize->columns)};
  };
  if (method == Interpolation::area) return record_unregistered(op, {images}, kernel)[0];
  return record(op, {images}, kernel({images.array()})[0], [op, resize](const Backward& pass) -> Tensors {
    return {resize_gradient(op, *resize, pass.grad())};
  });
}

Tensor saturate_cast(const Tensor& x, DType dtype) {
  Tensor bounded = x;
  if (const double low = tensor::lowest(dtype).number(); low > tensor::lowest(x.dtype()).number()) {
    bounded = maximum(bounded, low);
  }
  if (double high = tensor::highest(dtype).number(); high < tensor::highest(x.dtype()).number()) {
    // The bound must not round up past the range.
    if (scalar_like(x, high).array().number() > high || dtype == DType::int64) {
      high *= 1 - tensor::epsilon(x.dtype()) / 2;
    }
    bounded = minimum(bounded, high);
  }
  return cast(bounded, dtype);
}

Tensor convert_image_dtype(const Tensor& images, DType dtype, bool saturate) {
  const DType from = images.dtype();
  if (!tensor::is_numeric(from) || !tensor::is_numeric(dtype)) {
    throw tensor::Error("AttributeError", "images convert only between floating and integer dtypes");
  }
  const auto finish = [&](const Tensor& x) { return saturate ? saturate_cast(x, dtype) : cast(x, dtype); };
  if (tensor::is_floating(from) && tensor::is_floating(dtype)) return cast(images, dtype);
  const double old_white = tensor::highest(from).number();
  const double new_white = tensor::highest(dtype).number();
  if (tensor::is_floating(from)) return finish(images * (new_white + 0.5));
  if (tensor::is_floating(dtype)) return cast(images, dtype) * (1 / old_white);
  if (old_white > new_white)
    return finish(floor_divide(images, scalar((old_white + 1) / (new_white + 1), from)));
  return finish(images) * ((new_white + 1) / (old_white + 1));
}

Tensor adjust_contrast(const Tensor& images, const Tensor& factor) {
  require_images("AdjustContrastv2", images);
  return adjust_by_scalar("AdjustContrastv2", tensor::scale_contrast, images, factor);
}

Tensor adjust_hue(const Tensor& images, const Tensor& delta) {
  require_images("AdjustHue", images, 3);
  return adjust_by_scalar("AdjustHue", tensor::shift_hue, images, delta);
}

Tensor adjust_saturation(const Tensor& images, const Tensor& factor) {
  require_images("AdjustSaturation", images, 3);
  return adjust_by_scalar("AdjustSaturation", tensor::scale_saturation, images, factor);
}

Tensor rgb_to_grayscale(const Tensor& images) {
  const Tensor floats = convert_image_dtype(images, DType::float32);
  require_rgb("rgb_to_grayscale", floats);
  const Tensor weights = literal(DType::float32, {3, 1}, {0.2989, 0.5870, 0.1140});
  return convert_image_dtype(tensordot(floats, weights, 1), images.dtype());
}

Tensor rgb_to_hsv(const Tensor& images) {
  require_rgb("RGBToHSV", images);
  const Tensors rgb = unstack(images, -1);
  const Tensor value = reduce_max(images, Axes{-1});
  const Tensor chroma = value - reduce_min(images, Axes{-1});
  const auto sixths = [&](int largest) {
    return 2.0 * largest + divide_no_nan(rgb[(largest + 1) % 3] - rgb[(largest + 2) % 3], chroma);
  };
  Tensor hue = sixths(2);
  for (const int largest : {1, 0}) {
    const Tensor candidate = sixths(largest);
    hue = where(equal(rgb[largest], value), candidate, hue);
  }
  hue = floor_mod(hue / 6, scalar_like(hue, 1));
  return stack({hue, divide_no_nan(chroma, relu(value)), value}, -1);
}

Tensor hsv_to_rgb(const Tensor& images) {
  require_rgb("HSVToRGB", images);
  return record_without_gradient("HSVToRGB", {images}, tensor::hsv_to_rgb(images.array()));
}

Tensor total_variation(const Tensor& images) {
  require_images("total_variation", images);
  const Tensor vertical = reduce_sum(abs(steps_along(images, -3)), Axes{-3, -2, -1});
  return vertical + reduce_sum(abs(steps_along(images, -2)), Axes{-3, -2, -1});
}

Tensor peak_signal_to_noise(const Tensor& a, const Tensor& b, double peak) {
  require_images("psnr", a);
  const Tensor error = reduce_mean(squared_difference(a, b), Axes{-3, -2, -1});
  return 20 * std::log10(peak) - log(error) * (10 / std::numbers::ln10);
}

Tensor structural_similarity(const Tensor& a, const Tensor& b, double peak, std::int64_t filter_size,
                             double sigma, double k1, double k2) {
  require_images("ssim", a);
  if (a.shape() != b.shape() || std::min(a.extent(-3), a.extent(-2)) < filter_size) {
    throw tensor::invalid_argument(
        fmt::format("`ssim` needs two images of one shape, at least {} pixels a side, but got {} and {}",
                    filter_size, tensor::describe(a.shape()), tensor::describe(b.shape())),
        "pass a smaller `filter_size`");
  }
  const Tensor filter = gaussian_filter(filter_size, sigma, a.extent(-1), a.dtype());
  const auto local_mean = [&](const Tensor& x) {
    return depthwise_convolution(reshape(x, {-1, a.extent(-3), a.extent(-2), a.extent(-1)}), filter);
  };
  const double c1 = k1 * peak * k1 * peak;
  const double c2 = k2 * peak * k2 * peak;
  const Tensor mean_a = local_mean(a);
  const Tensor mean_b = local_mean(b);
  const Tensor product = mean_a * mean_b * 2;
  const Tensor squares = square(mean_a) + square(mean_b);
  const Tensor luminance = (product + c1) / (squares + c1);
  const Tensor covariance = local_mean(a * b) * 2 - product;
  const Tensor variances = local_mean(square(a) + square(b)) - squares;
  const Tensor scores = reduce_mean(luminance * (covariance + c2) / (variances + c2), Axes{1, 2, 3});
  return reshape(scores, Shape(a.shape().begin(), a.shape().end() - 3));
}

Tensor standardize_images(const Tensor& images) {
  require_images("per_image_standardization", images);
  const Axes axes{-3, -2, -1};
  const auto count = static_cast<double>(images.extent(-3) * images.extent(-2) * images.extent(-1));
  const Tensor deviation = maximum(reduce_std(images, axes, true), 1 / std::sqrt(count));
  return (images - reduce_mean(images, axes, true)) / deviation;
}

Tensor sobel_edges(const Tensor& images) {
  tensor::require_rank("sobel_edges", images.array(), 4);
  const Tensor pair =
      literal(images.dtype(), {3, 3, 1, 2}, {-1, -1, -2, 0, -1, 1, 0, -2, 0, 0, 0, 2, 1, -1, 2, 0, 1, 1});
  const Tensor filter = tile(pair, {1, 1, images.extent(-1), 1});
  const Tensor padded = pad(images, {{0, 0}, {1, 1}, {1, 1}, {0, 0}}, PadMode::reflect);
  Shape shape = images.shape();
  shape.push_back(2);
  return reshape(depthwise_convolution(padded, filter), shape);
}

// A gather, with one pixel of zeros added for the padding to read.
Tensor extract_patches(const Tensor& images, const Shape& size, const tensor::Sliding& sliding) {
  const tensor::SlidingWindow window("ExtractImagePatches", images.shape(), size, sliding);
  const std::int64_t channels = images.extent(-1);
  const Tensor pixels = pad(reshape(images, {-1, channels}), {{1, 0}, {0, 0}});
  Array sources = Array::zeros(DType::int64, {window.output_pixels(), window.taps()});
  tensor::for_each_tap(window, [&](std::int64_t pixel, std::int64_t tap, std::int64_t source) {
    sources.mutable_data<std::int64_t>()[pixel * window.taps() + tap] = source + 1;
  });
  return reshape(gather(pixels, constant(sources)), window.output_shape(window.taps() * channels));
}

Tensor space_to_depth(const Tensor& images, std::int64_t block) {
  tensor::require_rank("SpaceToDepth", images.array(), 4);
  const Shape& in = images.shape();
  require_block("SpaceToDepth", images, block, block > 1 && in[1] % block == 0 && in[2] % block == 0);
  const Tensor blocks = reshape(images, {in[0], in[1] / block, block, in[2] / block, block, in[3]});
  return reshape(transpose(blocks, {0, 1, 3, 2, 4, 5}), {in[0], in[1] / block, in[2] / block, -1});
}

Tensor depth_to_space(const Tensor& images, std::int64_t block) {
  tensor::require_rank("DepthToSpace", images.array(), 4);
  const Shape& in = images.shape();
  require_block("DepthToSpace", images, block, block > 1 && in[3] % block == 0 && in[3] / block % block == 0);
  const Tensor blocks = reshape(images, {in[0], in[1], in[2], block, block, -1});
  return reshape(transpose(blocks, {0, 1, 3, 2, 4, 5}), {in[0], in[1] * block, in[2] * block, -1});
}

}  // namespace whygrad::ops
