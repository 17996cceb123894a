#include <algorithm>
#include <cmath>
#include <numbers>

#include "engine/ops/core.hpp"
#include "engine/ops/warp.hpp"
#include "engine/tensor/draws.hpp"
#include "importers/dsl/keras/core/catalog.hpp"
#include "importers/dsl/keras/layers/images.hpp"
#include "importers/dsl/runtime/protocol.hpp"

namespace whygrad::dsl::keras {
namespace {

using namespace ops;

struct Interval {
  double low = 0;
  double high = 0;
};

// A pair of numbers, or one that stands for itself and its negative.
Interval interval_of(const Config& config, const char* setting) {
  if (!config[setting].is_sequence())
    return {-std::fabs(config.number(setting)), std::fabs(config.number(setting))};
  const Values& ends = config[setting].items();
  if (ends.size() != 2 || !ends[0].is_number() || !ends[1].is_number())
    throw config.must_be(setting, "a number or a pair of them");
  return {std::min(ends[0].number(), ends[1].number()), std::max(ends[0].number(), ends[1].number())};
}

Interval factor_of(const Config& config, const char* setting) {
  const Interval factor = interval_of(config, setting);
  if (!(factor.low >= -1 && factor.high <= 1)) throw config.must_be(setting, "between -1 and 1");
  return factor;
}

Interval value_range_of(const Config& config) {
  return config.has("value_range") ? interval_of(config, "value_range") : Interval{0, 255};
}

Tensor clipped_to(const Interval& range, const Tensor& images) {
  return clip_by_value(images, scalar_like(images, range.low), scalar_like(images, range.high));
}

// Changes each image at random. Unlike dropout, it is at work unless it is told `training=False`.
class Augmentation : public ImageLayer {
 public:
  explicit Augmentation(const Setup& setup) : ImageLayer(setup) { add_seed_generator(); }

 protected:
  virtual Tensor augment(const Tensor& images) = 0;

  std::vector<double> draw(std::int64_t count, const Interval& within) {
    std::vector<double> drawn = tensor::draw_uniform(next_stream(), DType::float32, {count}).to_doubles();
    for (double& number : drawn) number = within.low + number * (within.high - within.low);
    return drawn;
  }

  // In a shape that broadcasts against the images.
  Tensor draw_for_each(const Tensor& images, const Interval& within) {
    return constant(
        Array::from_doubles(images.dtype(), {images.extent(0), 1, 1, 1}, draw(images.extent(0), within)),
        "RandomUniform");
  }

 private:
  Tensor transform(const Tensor& images) final { return training() ? augment(images) : images; }
};

// As in Keras, an image is flipped along all of the mode's axes or along none.
class RandomFlip final : public Augmentation {
 public:
  explicit RandomFlip(const Setup& setup) : Augmentation(setup) {
    const std::vector<Axes> by_mode{{2}, {1}, {1, 2}};
    axes_ = by_mode[config_.choice("mode", {"horizontal", "vertical", "horizontal_and_vertical"})];
  }

 private:
  Tensor augment(const Tensor& images) override {
    const Tensor drawn = draw_for_each(images, {0, 1});
    const Tensor flips = less_equal(drawn, scalar_like(drawn, 0.5));
    return where(flips, reverse(images, axes_), images);
  }

  Axes axes_;
};

class RandomCrop final : public Augmentation {
 public:
  explicit RandomCrop(const Setup& setup)
      : Augmentation(setup), height_(config_.count("height")), width_(config_.count("width")) {
    add_seed_generator();  // Keras draws two seeds and uses the second
  }

 private:
  std::int64_t draw_start(std::int64_t room) {
    return static_cast<std::int64_t>(draw(1, {0, static_cast<double>(room + 1)})[0]);
  }

  Tensor augment(const Tensor& images) override {
    if (images.extent(1) > height_ && images.extent(2) > width_) {
      const std::int64_t top = draw_start(images.extent(1) - height_);
      return crop_images(images, {top, draw_start(images.extent(2) - width_), height_, width_});
    }
    const ImageWindow middle = proportional_window(images, height_, width_);
    const Tensor part = crop_images(images, {middle.top, middle.left, height_, width_});
    return part.extent(1) == height_ && part.extent(2) == width_ ? part
                                                                 : resize_images(part, height_, width_);
  }

  std::int64_t height_;
  std::int64_t width_;
};

class RandomBrightness final : public Augmentation {
  using Augmentation::Augmentation;

  Tensor augment(const Tensor& images) override {
    const double span = range_.high - range_.low;
    return clipped_to(range_, images + draw_for_each(images, {factor_.low * span, factor_.high * span}));
  }

  Interval factor_ = factor_of(config_, "factor");
  Interval range_ = value_range_of(config_);
};

class RandomContrast final : public Augmentation {
  using Augmentation::Augmentation;

  Tensor augment(const Tensor& images) override {
    // In Keras 3 a single factor only raises the contrast.
    const double lowering = nest::is_nested(config_["factor"]) ? factor_.low : 0;
    const Tensor gain = draw_for_each(images, {1 - lowering, 1 + factor_.high});
    const Tensor mean = reduce_mean(images, Axes{1, 2}, true);
    return clipped_to(range_, (images - mean) * gain + mean);
  }

  Interval factor_ = factor_of(config_, "factor");
  Interval range_ = value_range_of(config_);
};

// Moves the pixels of each image by an affine map.
class RandomWarp : public Augmentation {
 public:
  using Augmentation::Augmentation;

 private:
  // One for each image, with the middle of the image as its origin.
  virtual std::vector<AffineMap> draw_maps(const Tensor& images) = 0;

  Tensor augment(const Tensor& images) final {
    const double middle_row = static_cast<double>(images.extent(1) - 1) / 2;
    const double middle_column = static_cast<double>(images.extent(2) - 1) / 2;
    std::vector<AffineMap> maps = draw_maps(images);
    for (AffineMap& map : maps) {
      map.column.offset = middle_column + map.column.at(-middle_column, -middle_row);
      map.row.offset = middle_row + map.row.at(-middle_column, -middle_row);
    }
    return warp_images(images, maps, sampling_);
  }

  WarpSampling sampling_{
      .bilinear = config_.choice("interpolation", {"nearest", "bilinear"}) == 1,
      .fill = static_cast<Fill>(config_.choice("fill_mode", {"constant", "reflect", "wrap", "nearest"})),
      .fill_value = config_.number("fill_value")};
};

class RandomRotation final : public RandomWarp {
  using RandomWarp::RandomWarp;

  std::vector<AffineMap> draw_maps(const Tensor& images) override {
    std::vector<AffineMap> maps;
    for (const double turns : draw(images.extent(0), turns_)) {
      const double angle = 2 * std::numbers::pi * turns;
      maps.push_back({{std::cos(angle), -std::sin(angle)}, {std::sin(angle), std::cos(angle)}});
    }
    return maps;
  }

  Interval turns_ = factor_of(config_, "factor");
};

class RandomZoom final : public RandomWarp {
  using RandomWarp::RandomWarp;

  std::vector<AffineMap> draw_maps(const Tensor& images) override {
    const std::vector<double> taller = draw(images.extent(0), height_);
    const std::vector<double> wider = width_ ? draw(images.extent(0), *width_) : taller;
    std::vector<AffineMap> maps(taller.size());
    for (std::size_t index = 0; index < maps.size(); ++index) {
      maps[index].column.per_column += wider[index];
      maps[index].row.per_row += taller[index];
    }
    return maps;
  }

  Interval height_ = factor_of(config_, "height_factor");
  std::optional<Interval> width_ =
      config_.has("width_factor") ? std::optional(factor_of(config_, "width_factor")) : std::nullopt;
};

class RandomTranslation final : public RandomWarp {
  using RandomWarp::RandomWarp;

  std::vector<AffineMap> draw_maps(const Tensor& images) override {
    const std::vector<double> down = draw(images.extent(0), height_);
    const std::vector<double> across = draw(images.extent(0), width_);
    std::vector<AffineMap> maps(down.size());
    for (std::size_t index = 0; index < maps.size(); ++index) {
      maps[index].column.offset = -across[index] * static_cast<double>(images.extent(2));
      maps[index].row.offset = -down[index] * static_cast<double>(images.extent(1));
    }
    return maps;
  }

  Interval height_ = factor_of(config_, "height_factor");
  Interval width_ = factor_of(config_, "width_factor");
};

}  // namespace

void add_augmentation_layers(Catalog& catalog) {
  const std::string ending = ", seed=None, data_format=None";
  const std::string warp =
      ", fill_mode='reflect', interpolation='bilinear', seed=None, fill_value=0.0, data_format=None";
  catalog.add<RandomFlip>("RandomFlip", "mode='horizontal_and_vertical'" + ending);
  catalog.add<RandomCrop>("RandomCrop", "height, width" + ending);
  catalog.add<RandomBrightness>("RandomBrightness", "factor, value_range=None" + ending);
  catalog.add<RandomContrast>("RandomContrast", "factor, value_range=None" + ending);
  catalog.add<RandomRotation>("RandomRotation", "factor" + warp);
  catalog.add<RandomZoom>("RandomZoom", "height_factor, width_factor=None" + warp);
  catalog.add<RandomTranslation>("RandomTranslation", "height_factor, width_factor" + warp);
}

}  // namespace whygrad::dsl::keras
