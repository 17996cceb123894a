// Resizing, colour, cropping and image metrics.
#include <algorithm>
#include <cmath>

#include "engine/ops/boxes.hpp"
#include "engine/ops/image.hpp"
#include "importers/dsl/functions/common.hpp"
#include "importers/dsl/functions/tf_random.hpp"

namespace whygrad::dsl {
namespace {

constexpr std::int64_t row_axis = -3;
constexpr std::int64_t column_axis = -2;

Tensor images_of(const Args& args) {
  Tensor images = args.tensor(0);
  if (images.rank() == 3 || images.rank() == 4) return images;
  throw bad_value(args, "images have shape (rows, columns, channels), with or without a batch axis, not " +
                            tensor::describe(images.shape()));
}

Tensor resized_as_asked(const Args& args, const Tensor& images, std::int64_t rows, std::int64_t columns) {
  const auto method = static_cast<ops::Interpolation>(choice_of(
      args, "method",
      {"bilinear", "nearest", "bicubic", "area", "lanczos3", "lanczos5", "gaussian", "mitchellcubic"}));
  const Tensor resized = ops::resize_images(images, rows, columns, method, args.flag("antialias"));
  return method == ops::Interpolation::nearest ? resized : ops::cast(resized, DType::float32);
}

// The largest size within `bounds` that has the images' proportions, before rounding.
std::pair<float, float> size_within(const Tensor& images, const Shape& bounds) {
  const auto rows = static_cast<float>(images.extent(row_axis));
  const auto columns = static_cast<float>(images.extent(column_axis));
  const float shrink =
      std::max(rows / static_cast<float>(bounds[0]), columns / static_cast<float>(bounds[1]));
  return {rows / shrink, columns / shrink};
}

Tensor tf_resize(const Args& args) {
  const Tensor images = images_of(args);
  const Shape size = args.integers("size");
  if (size.size() != 2) throw bad_value(args, "`size` must be two integers: the new rows and columns");
  if (!args.flag("preserve_aspect_ratio")) return resized_as_asked(args, images, size[0], size[1]);
  const auto [rows, columns] = size_within(images, size);
  return resized_as_asked(args, images, std::llrint(rows), std::llrint(columns));
}

Tensor crop_images(const Tensor& images, std::int64_t top, std::int64_t left, std::int64_t rows,
                   std::int64_t columns) {
  if (std::min(top, left) < 0 || std::min(rows, columns) <= 0 || rows > images.extent(row_axis) - top ||
      columns > images.extent(column_axis) - left) {
    throw tensor::value_error("the box does not lie inside images of shape " +
                              tensor::describe(images.shape()));
  }
  return slice_along(slice_along(images, row_axis, top, top + rows), column_axis, left, left + columns);
}

Tensor pad_images(const Tensor& images, std::int64_t top, std::int64_t left, std::int64_t rows,
                  std::int64_t columns) {
  if (std::min({top, left, rows, columns}) < 0 || top > rows - images.extent(row_axis) ||
      left > columns - images.extent(column_axis)) {
    throw tensor::value_error("images of shape " + tensor::describe(images.shape()) +
                              " do not fit inside the box");
  }
  ops::Paddings paddings(images.rank());
  paddings[images.rank() + row_axis] = {top, rows - top - images.extent(row_axis)};
  paddings[images.rank() + column_axis] = {left, columns - left - images.extent(column_axis)};
  return ops::pad(images, paddings);
}

Tensor centre_in_box(const Tensor& images, std::int64_t rows, std::int64_t columns) {
  if (rows <= 0 || columns <= 0) throw Error("ValueError", "the target height and width must be positive");
  const std::int64_t kept_rows = std::min(rows, images.extent(row_axis));
  const std::int64_t kept_columns = std::min(columns, images.extent(column_axis));
  const Tensor kept = crop_images(images, (images.extent(row_axis) - kept_rows) / 2,
                                  (images.extent(column_axis) - kept_columns) / 2, kept_rows, kept_columns);
  return pad_images(kept, (rows - kept_rows) / 2, (columns - kept_columns) / 2, rows, columns);
}

Tensor tf_resize_with_pad(const Args& args) {
  const Tensor images = images_of(args);
  const Shape box{args.integer(1), args.integer(2)};
  const auto [rows, columns] = size_within(images, box);
  const auto down = [](float value) { return std::llrint(std::floor(value)); };
  return pad_images(resized_as_asked(args, images, down(rows), down(columns)),
                    down((static_cast<float>(box[0]) - rows) / 2),
                    down((static_cast<float>(box[1]) - columns) / 2), box[0], box[1]);
}

Tensor tf_central_crop(const Args& args) {
  const Tensor images = images_of(args);
  const double fraction = args.number("central_fraction");
  if (!(fraction > 0 && fraction <= 1)) throw bad_value(args, "`central_fraction` must lie in (0, 1]");
  const auto trimmed = [&](std::int64_t axis) {
    const auto extent = static_cast<double>(images.extent(axis));
    return images.extent(axis) - 2 * static_cast<std::int64_t>((extent - extent * fraction) / 2);
  };
  return centre_in_box(images, trimmed(row_axis), trimmed(column_axis));
}

Tensor tf_random_crop(const Args& args) {
  const Tensor x = args.tensor("value");
  const Shape size = args.integers("size");
  if (std::ssize(size) != x.rank()) throw bad_value(args, "`size` needs one entry for each axis");
  Shape begin =
      ops::random_integers({x.rank()}, 0, INT32_MAX, DType::int32, seeded_by(args)).array().to_integers();
  for (std::size_t axis = 0; axis < size.size(); ++axis) {
    if (size[axis] < 0 || size[axis] > x.shape()[axis])
      throw bad_value(args, "the crop is larger than the value");
    begin[axis] %= x.shape()[axis] - size[axis] + 1;
  }
  return ops::slice(x, begin, size);
}

Tensor tf_crop_and_resize(const Args& args) {
  args.require_default("method");
  return ops::crop_and_resize(args.tensor("image"), args.tensor("boxes", DType::float32),
                              args.tensor("box_indices"), args.integers("crop_size"),
                              args.number("extrapolation_value"));
}

Tensor tf_flip(const Args& args, std::int64_t axis) { return ops::reverse(images_of(args), {axis}); }

Tensor tf_random_flip(const Args& args, std::int64_t axis) {
  const Tensor images = images_of(args);
  const bool batched = images.rank() == 4;
  const Tensor draws = ops::random_uniform(batched ? Shape{images.extent(0), 1, 1, 1} : Shape{},
                                           DType::float32, seeded_by(args));
  // TensorFlow flips a lone image on a low draw, and one in a batch on a high draw.
  const Tensor flipped = (batched ? ops::greater : ops::less)(draws, ops::scalar(0.5));
  return ops::where(flipped, ops::reverse(images, {axis}), images);
}

// Colour adjustments work on floats, and give back the dtype that they got.
Tensor adjust_as_floats(const Tensor& images, const Tensor& amount, BinaryOp adjust) {
  const DType working = images.dtype() == DType::float16 ? DType::float16 : DType::float32;
  const Tensor adjusted = adjust(ops::convert_image_dtype(images, working), ops::cast(amount, working));
  return ops::convert_image_dtype(adjusted, images.dtype(), true);
}

Tensor tf_adjust(const Args& args, BinaryOp adjust) {
  return adjust_as_floats(args.tensor(0), args.tensor(1), adjust);
}

Tensor tf_adjust_within(const Args& args, BinaryOp adjust) {
  const Tensor amount = uniform_between(args.number("lower"), args.number("upper"), seeded_by(args));
  return adjust_as_floats(args.tensor(0), amount, adjust);
}

Tensor tf_adjust_around_zero(const Args& args, BinaryOp adjust) {
  const double reach = args.number("max_delta");
  return adjust_as_floats(args.tensor(0), uniform_between(-reach, reach, seeded_by(args)), adjust);
}

Tensor tf_adjust_gamma(const Args& args) {
  const Tensor images = args.tensor("image");
  const Tensor curved =
      ops::pow(ops::convert_image_dtype(images, DType::float32), args.tensor("gamma", DType::float32));
  return ops::convert_image_dtype(args.tensor("gain", DType::float32) * curved, images.dtype(), true);
}

Tensor grayscale_to_rgb(const Tensor& images) {
  if (images.extent(-1) != 1) throw tensor::value_error("a grayscale image has one channel");
  return ops::concat({images, images, images}, -1);
}

Tensor mix_channels(const Tensor& images, const std::vector<double>& matrix) {
  return ops::tensordot(images, ops::constant(Array::from_doubles(images.dtype(), {3, 3}, matrix)), 1);
}

Tensor rgb_to_yuv(const Tensor& images) {
  return mix_channels(images, {0.299, -0.14714119, 0.61497538, 0.587, -0.28886916, -0.51496512, 0.114,
                               0.43601035, -0.10001026});
}

Tensor yuv_to_rgb(const Tensor& images) {
  return mix_channels(images, {1, 1, 1, 0, -0.394642334, 2.03206185, 1.13988303, -0.58062185, 0});
}

Tensor rgb_to_yiq(const Tensor& images) {
  return mix_channels(
      images, {0.299, 0.59590059, 0.2115, 0.587, -0.27455667, -0.52273617, 0.114, -0.32134392, 0.31119955});
}

Tensor yiq_to_rgb(const Tensor& images) {
  return mix_channels(images,
                      {1, 1, 1, 0.95598634, -0.27201283, -1.10674021, 0.6208248, -0.64720424, 1.70423049});
}

Value tf_image_gradients(const Args& args) {
  const Tensor images = images_of(args);
  const auto along = [&](std::int64_t axis) {
    const Tensor steps = slice_along(images, axis, 1, {}) - slice_along(images, axis, {}, -1);
    return pad_images(steps, 0, 0, images.extent(row_axis), images.extent(column_axis));
  };
  return tuple_of({along(row_axis), along(column_axis)});
}

Tensor unit_floats(const Args& args, int position) {
  return ops::convert_image_dtype(args.tensor(position), DType::float32);
}

double peak_value(const Args& args) {
  const Tensor peak = ops::scalar_like(args.tensor(0), args.number("max_val"));
  return ops::convert_image_dtype(peak, DType::float32).array().number();
}

Tensor tf_ssim(const Args& args) {
  return ops::structural_similarity(unit_floats(args, 0), unit_floats(args, 1), peak_value(args),
                                    args.integer("filter_size"), args.number("filter_sigma"),
                                    args.number("k1"), args.number("k2"));
}

void add_image_geometry(const Table& image) {
  image.add("resize", "images, size, method='bilinear', preserve_aspect_ratio=False, antialias=False",
            tf_resize);
  image.add("resize_with_pad", "image, target_height, target_width, method='bilinear', antialias=False",
            tf_resize_with_pad);
  image.add("resize_with_crop_or_pad", "image, target_height, target_width", centre_in_box);
  constexpr std::string_view box = "image, offset_height, offset_width, target_height, target_width";
  image.add("crop_to_bounding_box", box, crop_images);
  image.add("pad_to_bounding_box", box, pad_images);
  image.add("crop_and_resize",
            "image, boxes, box_indices, crop_size, method='bilinear', extrapolation_value=0.0",
            tf_crop_and_resize);
  image.add("non_max_suppression", "boxes, scores, max_output_size, iou_threshold=0.5, score_threshold=-inf",
            ops::non_max_suppression);
  image.add("central_crop", "image, central_fraction", tf_central_crop);
  image.add("random_crop", "value, size, seed=None", tf_random_crop);
  image.add("flip_left_right", "image", tf_flip, column_axis);
  image.add("flip_up_down", "image", tf_flip, row_axis);
  image.add("random_flip_left_right", "image, seed=None", tf_random_flip, column_axis);
  image.add("random_flip_up_down", "image, seed=None", tf_random_flip, row_axis);
  image.add("transpose", "image",
            [](const Args& args) { return swap_axes(images_of(args), row_axis, column_axis); });
  image.add("rot90", "image, k=1",
            [](const Args& args) { return rotate(images_of(args), args.integer(1), row_axis, column_axis); });
}

void add_image_colour(const Table& image) {
  image.add("convert_image_dtype", "image, dtype, saturate=False", ops::convert_image_dtype);
  image.add("adjust_brightness", "image, delta", tf_adjust, ops::add);
  image.add("adjust_contrast", "images, contrast_factor", tf_adjust, ops::adjust_contrast);
  image.add("adjust_hue", "image, delta", tf_adjust, ops::adjust_hue);
  image.add("adjust_saturation", "image, saturation_factor", tf_adjust, ops::adjust_saturation);
  image.add("adjust_gamma", "image, gamma=1, gain=1", tf_adjust_gamma);
  image.add("random_brightness", "image, max_delta, seed=None", tf_adjust_around_zero, ops::add);
  image.add("random_hue", "image, max_delta, seed=None", tf_adjust_around_zero, ops::adjust_hue);
  image.add("random_contrast", "image, lower, upper, seed=None", tf_adjust_within, ops::adjust_contrast);
  image.add("random_saturation", "image, lower, upper, seed=None", tf_adjust_within, ops::adjust_saturation);
  image.add("rgb_to_grayscale", "images", ops::rgb_to_grayscale);
  image.add("grayscale_to_rgb", "images", grayscale_to_rgb);
  image.add("rgb_to_hsv", "images", ops::rgb_to_hsv);
  image.add("hsv_to_rgb", "images", ops::hsv_to_rgb);
  image.add("rgb_to_yuv", "images", rgb_to_yuv);
  image.add("rgb_to_yiq", "images", rgb_to_yiq);
  image.add("yiq_to_rgb", "images", yiq_to_rgb);
  image.add("yuv_to_rgb", "images", yuv_to_rgb);
}

}  // namespace

void add_tf_image(const Table& library) {
  const Table image(library, "tf.image");
  add_image_geometry(image);
  add_image_colour(image);
  image.add("per_image_standardization", "image", [](const Args& args) {
    return ops::standardize_images(ops::cast(args.tensor(0), DType::float32));
  });
  image.add("total_variation", "images", ops::total_variation);
  image.add("image_gradients", "image", tf_image_gradients);
  image.add("sobel_edges", "image", ops::sobel_edges);
  image.add("psnr", "a: T, b: T, max_val", [](const Args& args) {
    return ops::peak_signal_to_noise(unit_floats(args, 0), unit_floats(args, 1), peak_value(args));
  });
  image.add("ssim", "img1: T, img2: T, max_val, filter_size=11, filter_sigma=1.5, k1=0.01, k2=0.03", tf_ssim);

  const Table methods(library, "tf.image.ResizeMethod");
  methods.constant("BILINEAR", "bilinear");
  methods.constant("NEAREST_NEIGHBOR", "nearest");
  methods.constant("BICUBIC", "bicubic");
  methods.constant("AREA", "area");
  methods.constant("LANCZOS3", "lanczos3");
  methods.constant("LANCZOS5", "lanczos5");
  methods.constant("GAUSSIAN", "gaussian");
  methods.constant("MITCHELLCUBIC", "mitchellcubic");
}

}  // namespace whygrad::dsl
