#include "engine/ops/warp.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "engine/tensor/elementwise.hpp"

namespace whygrad::ops {
namespace {

constexpr std::string_view warp_op = "ImageProjectiveTransformV3";

AffineMap inverse_map(const AffineMap& map) {
  const double determinant =
      map.column.per_column * map.row.per_row - map.column.per_row * map.row.per_column;
  if (determinant == 0)
    throw tensor::invalid_argument(fmt::format("`{}`: the map is not invertible", warp_op))
        .provoked_by(tensor::Provocation::invalid_values);
  AffineMap inverse{.column = {map.row.per_row / determinant, -map.column.per_row / determinant},
                    .row = {-map.row.per_column / determinant, map.column.per_column / determinant}};
  inverse.column.offset = -inverse.column.at(map.column.offset, map.row.offset);
  inverse.row.offset = -inverse.row.at(map.column.offset, map.row.offset);
  return inverse;
}

// Brings a place beyond the edge back inside, unless the fill is constant.
double folded_place(double place, double extent, Fill fill) {
  const double last = extent - 1;
  if (fill == Fill::constant || (place >= 0 && place <= last)) return place;
  if (last == 0) return 0;
  if (fill == Fill::reflect) {
    const double within = place - 2 * extent * std::floor(place / (2 * extent));
    place = within < extent ? within : 2 * extent - 1 - within;
  } else if (fill == Fill::wrap) {
    // TensorFlow counts the laps in steps of one pixel less than it takes off for each.
    place -= extent * (std::trunc(place / last) - (place < 0 ? 1 : 0));
  }
  return std::clamp(place, 0.0, last);
}

// One image of a batch.
template <typename T>
struct PixelGrid {
  const T* elements;
  double rows;
  double columns;
  std::int64_t channels;
  const WarpSampling& sampling;

  // Writes all channels of the image at a place between its pixels.
  void sample(double column, double row, T* pixel) const {
    column = folded_place(column, columns, sampling.fill);
    row = folded_place(row, rows, sampling.fill);
    std::fill_n(pixel, channels, 0);
    if (!sampling.bilinear) return add_pixel(std::round(column), std::round(row), 1, pixel);
    const double left = std::floor(column);
    const double top = std::floor(row);
    const double across = column - left;
    const double down = row - top;
    add_pixel(left, top, (1 - across) * (1 - down), pixel);
    add_pixel(left + 1, top, across * (1 - down), pixel);
    add_pixel(left, top + 1, (1 - across) * down, pixel);
    add_pixel(left + 1, top + 1, across * down, pixel);
  }

  void add_pixel(double column, double row, double share, T* pixel) const {
    const bool inside = column >= 0 && column < columns && row >= 0 && row < rows;
    const T* source =
        inside ? elements + static_cast<std::int64_t>(row * columns + column) * channels : nullptr;
    for (std::int64_t channel = 0; channel < channels; ++channel)
      pixel[channel] += static_cast<T>(share * (inside ? source[channel] : sampling.fill_value));
  }
};

Array warped(const Array& images, const std::vector<AffineMap>& maps, const WarpSampling& sampling) {
  const auto rows = static_cast<double>(images.shape()[1]);
  const auto columns = static_cast<double>(images.shape()[2]);
  const std::int64_t channels = images.shape()[3];
  Array result = Array::uninitialized(images.dtype(), images.shape());
  if (images.size() == 0) return result;
  tensor::visit_floating(images.dtype(), [&]<typename T>(T) {
    const T* image = images.data<T>();
    T* pixel = result.mutable_data<T>();
    for (const AffineMap& map : maps) {
      const PixelGrid<T> grid{image, rows, columns, channels, sampling};
      for (double row = 0; row < rows; ++row) {
        for (double column = 0; column < columns; ++column, pixel += channels)
          grid.sample(map.column.at(column, row), map.row.at(column, row), pixel);
      }
      image += images.size() / std::ssize(maps);
    }
  });
  return tensor::narrowed(std::move(result));
}

}  // namespace

Tensor warp_images(const Tensor& images, const std::vector<AffineMap>& maps, const WarpSampling& sampling) {
  tensor::require_floating(warp_op, images.array());
  tensor::require_rank(warp_op, images.array(), 4);
  if (std::ssize(maps) != images.extent(0)) {
    throw tensor::invalid_argument(
        fmt::format("`{}` got {} maps for {} images", warp_op, maps.size(), images.extent(0)));
  }
  const auto rule = [maps, sampling](const Backward& pass) -> Tensors {
    std::vector<AffineMap> inverses(maps.size());
    std::transform(maps.begin(), maps.end(), inverses.begin(), inverse_map);
    return {warp_images(pass.grad(), inverses, {sampling.bilinear, sampling.fill})};
  };
  return record(warp_op, {images}, warped(images.array(), maps, sampling), rule, autodiff::Reads::nothing);
}

}  // namespace whygrad::ops
