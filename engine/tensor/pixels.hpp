#pragma once

#include <vector>

#include "engine/tensor/array.hpp"

// Kernels for images, which are floating arrays [..., rows, columns, channels].
namespace whygrad::tensor {

enum class Interpolation : std::uint8_t {
  bilinear,
  nearest,
  bicubic,
  area,
  lanczos3,
  lanczos5,
  gaussian,
  mitchell
};

// A sparse matrix that resamples one axis.
struct Resampling {
  struct Term {
    std::int64_t from;
    std::int64_t to;
    double weight;
  };

  std::int64_t input = 0;
  std::int64_t output = 0;
  std::vector<Term> terms;

  // With pixel centres at halves, as in TensorFlow 2. Both extents are positive.
  static Resampling between(std::int64_t input, std::int64_t output, Interpolation method, bool antialias);
  Resampling transposed() const;
};

Array resample(const Array& images, const Resampling& rows, const Resampling& columns);

// Moves each channel away from its mean over the image.
Array scale_contrast(const Array& images, double factor);

// These need three channels.
Array shift_hue(const Array& images, double turns);
Array scale_saturation(const Array& images, double factor);
Array hsv_to_rgb(const Array& images);

}  // namespace whygrad::tensor
