#include "importers/dsl/keras/layers/images.hpp"

#include <algorithm>

#include "engine/ops/core.hpp"
#include "importers/dsl/keras/core/catalog.hpp"

namespace whygrad::dsl::keras {
namespace {

// The side that goes with `other_side` in the proportions of `own` to `other`.
std::int64_t proportional_side(std::int64_t other_side, std::int64_t own, std::int64_t other) {
  return tensor::element_count({other_side, own}) / other;
}

class Resizing final : public ImageLayer {
 public:
  explicit Resizing(const Setup& setup)
      : ImageLayer(setup), height_(config_.count("height")), width_(config_.count("width")) {
    if (config_.flag("crop_to_aspect_ratio") && config_.flag("pad_to_aspect_ratio"))
      throw config_.error("only one of `crop_to_aspect_ratio` and `pad_to_aspect_ratio` can be set");
  }

 private:
  Tensor padded(const Tensor& images) const {
    const auto margin = [](std::int64_t side, std::int64_t wanted) {
      return std::max<std::int64_t>(wanted - side, 0) / 2;
    };
    const std::int64_t above = margin(images.extent(1), proportional_side(images.extent(2), height_, width_));
    const std::int64_t beside =
        margin(images.extent(2), proportional_side(images.extent(1), width_, height_));
    return ops::pad(images, {{0, 0}, {above, above}, {beside, beside}, {0, 0}}, ops::PadMode::constant,
                    ops::scalar_like(images, config_.number("fill_value")));
  }

  Tensor transform(const Tensor& images) override {
    Tensor framed = images;
    if (config_.flag("crop_to_aspect_ratio"))
      framed = crop_images(images, proportional_window(images, height_, width_));
    if (config_.flag("pad_to_aspect_ratio")) framed = padded(images);
    return ops::resize_images(framed, height_, width_, interpolation_of(config_), config_.flag("antialias"));
  }

  std::int64_t height_;
  std::int64_t width_;
};

class CenterCrop final : public ImageLayer {
  using ImageLayer::ImageLayer;

  Tensor transform(const Tensor& images) override {
    const std::int64_t height = config_.count("height");
    const std::int64_t width = config_.count("width");
    if (images.extent(1) < height || images.extent(2) < width)
      return ops::resize_images(crop_images(images, proportional_window(images, height, width)), height,
                                width);
    return crop_images(images,
                       {(images.extent(1) - height) / 2, (images.extent(2) - width) / 2, height, width});
  }
};

}  // namespace

Value ImageLayer::compute(const Config& call) {
  if (call["data"].is(Kind::dict)) config_.refuse("a dict of images and labels");
  const bool lone = checked_input(call, 3).rank() == 3;
  const Tensor batch = lone ? ops::expand_dims(floats(call, 3), 0) : floats(call, 4, true);
  const Tensor result =
      with_channels_last(config_, batch, [this](const Tensor& images) { return transform(images); });
  return lone ? ops::squeeze(result, {0}) : result;
}

ImageWindow proportional_window(const Tensor& images, std::int64_t height, std::int64_t width) {
  const auto within = [](std::int64_t side, std::int64_t wanted) {
    return std::min(std::max<std::int64_t>(wanted, 1), side);
  };
  const std::int64_t rows = within(images.extent(1), proportional_side(images.extent(2), height, width));
  const std::int64_t columns = within(images.extent(2), proportional_side(images.extent(1), width, height));
  return {(images.extent(1) - rows) / 2, (images.extent(2) - columns) / 2, rows, columns};
}

Tensor crop_images(const Tensor& images, const ImageWindow& window) {
  return ops::strided_slice(images, {{},
                                     {.start = window.top, .stop = window.top + window.height},
                                     {.start = window.left, .stop = window.left + window.width}});
}

ops::Interpolation interpolation_of(const Config& config) {
  return static_cast<ops::Interpolation>(
      config.choice("interpolation", {"bilinear", "nearest", "bicubic", "area", "lanczos3", "lanczos5"}));
}

void add_image_layers(Catalog& catalog) {
  catalog.add<Resizing>(
      "Resizing",
      "height, width, interpolation='bilinear', crop_to_aspect_ratio=False, pad_to_aspect_ratio=False, "
      "fill_mode='constant', fill_value=0.0, antialias=False, data_format=None");
  catalog.add<CenterCrop>("CenterCrop", "height, width, data_format=None");
}

}  // namespace whygrad::dsl::keras
