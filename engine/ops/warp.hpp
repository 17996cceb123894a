#pragma once

#include <vector>

#include "engine/ops/types.hpp"

namespace whygrad::ops {

// From the column and row of a result's pixel to the place in the image that it shows.
struct AffineMap {
  struct Coordinate {
    double per_column = 0;
    double per_row = 0;
    double offset = 0;

    double at(double column, double row) const { return per_column * column + per_row * row + offset; }
  };

  Coordinate column{1, 0, 0};
  Coordinate row{0, 1, 0};
};

// What lies beyond an image's edge.
enum class Fill : std::uint8_t { constant, reflect, wrap, nearest };

struct WarpSampling {
  bool bilinear = true;  // or else the nearest pixel
  Fill fill = Fill::constant;
  double fill_value = 0;
};

// Takes [batch, rows, columns, channels] and one map for each image. As in TensorFlow, the gradient is the
// inverse warp, which is the true one only for maps that move whole pixels.
Tensor warp_images(const Tensor& images, const std::vector<AffineMap>& maps,
                   const WarpSampling& sampling = {});

}  // namespace whygrad::ops
