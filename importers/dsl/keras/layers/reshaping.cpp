#include <algorithm>

#include <fmt/core.h>

#include "engine/ops/core.hpp"
#include "importers/dsl/keras/core/catalog.hpp"
#include "importers/dsl/keras/layers/images.hpp"

namespace whygrad::dsl::keras {
namespace {

// {before, after} for each axis of `x`, from one number, one for each spatial axis, or a pair for each.
ops::Paddings margins(const Config& config, const char* setting, const Tensor& x) {
  const std::size_t axes = x.rank() - 2;
  const Shape given = config.integers(setting);
  const bool fits = given.size() == 1 || given.size() == axes || given.size() == 2 * axes;
  if (!fits || *std::min_element(given.begin(), given.end()) < 0)
    throw config.must_be(setting, "a size, or one or two for each axis");
  ops::Paddings pairs(x.rank());
  const std::size_t first = channels_first(config) ? 2 : 1;
  const std::size_t sides_per_number = 2 * axes / given.size();
  for (std::size_t axis = 0; axis < axes; ++axis)
    pairs[first + axis] = {given[2 * axis / sides_per_number], given[(2 * axis + 1) / sides_per_number]};
  return pairs;
}

Tensor crop(const Config& config, const Tensor& x) {
  Shape begin;
  Shape size;
  for (const auto& [before, after] : margins(config, "cropping", x)) {
    size.push_back(x.shape()[begin.size()] - before - after);
    begin.push_back(before);
    if (before + after > 0 && size.back() <= 0)
      throw config.error("it crops all of an input of shape " + tensor::describe(x.shape()));
  }
  return ops::slice(x, begin, size);
}

Tensor upsample(const Config& config, const Tensor& input) {
  const Shape factors = config.counts("size", input.rank() - 2);
  const ops::Interpolation method =
      config.has("interpolation") ? interpolation_of(config) : ops::Interpolation::nearest;
  return with_channels_last(config, input, [&](Tensor x) {
    if (method != ops::Interpolation::nearest)
      return ops::resize_images(x, x.extent(1) * factors[0], x.extent(2) * factors[1], method);
    // Unlike a resize, this can be differentiated twice.
    for (std::int64_t axis = 0; axis < std::ssize(factors); ++axis)
      x = ops::repeat(x, {factors[axis]}, axis + 1);
    return x;
  });
}

Tensor reshape_samples(const Tensor& x, Shape shape) {
  shape.insert(shape.begin(), x.extent(0));
  return ops::reshape(x, shape);
}

Tensor permute(const Config& config, const Tensor& x) {
  Axes order = config.integers("dims");
  order.insert(order.begin(), 0);
  return ops::transpose(x, order);
}

}  // namespace

void add_reshaping_layers(Catalog& catalog) {
  catalog.add_transform(
      "Flatten", "data_format=None", 0, Masks::dropped, [](const Config& config, const Tensor& x) {
        return reshape_samples(channels_first(config) && x.rank() > 1 ? ops::move_axis(x, 1, -1) : x, {-1});
      });
  catalog.add_transform("Reshape", "target_shape", 0, Masks::dropped,
                        [](const Config& config, const Tensor& x) {
                          return reshape_samples(x, config.integers("target_shape"));
                        });
  catalog.add_transform("Permute", "dims", 0, Masks::dropped, permute);
  catalog.add_transform("RepeatVector", "n", 2, Masks::dropped, [](const Config& config, const Tensor& x) {
    return ops::tile(ops::expand_dims(x, 1), {1, config.count("n"), 1});
  });
  for (std::int64_t axes = 1; axes <= 3; ++axes) {
    catalog.add_transform(
        fmt::format("ZeroPadding{}D", axes), "padding=1, data_format=None", axes + 2, Masks::dropped,
        [](const Config& config, const Tensor& x) { return ops::pad(x, margins(config, "padding", x)); });
    catalog.add_transform(fmt::format("Cropping{}D", axes),
                          axes == 2 ? "cropping=0, data_format=None" : "cropping=1, data_format=None",
                          axes + 2, Masks::dropped, crop);
    catalog.add_transform(
        fmt::format("UpSampling{}D", axes),
        axes == 2 ? "size=2, data_format=None, interpolation='nearest'" : "size=2, data_format=None",
        axes + 2, Masks::dropped, upsample);
  }
}

}  // namespace whygrad::dsl::keras
