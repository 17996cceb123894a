#pragma once

#include "engine/ops/types.hpp"
#include "engine/tensor/pixels.hpp"
#include "engine/tensor/sliding_window.hpp"

// Images are [..., rows, columns, channels].
namespace whygrad::ops {

using tensor::Interpolation;

// Floating images keep their dtype, and so do all with `nearest`; the rest become float32.
// `area` has no registry entry.
Tensor resize_images(const Tensor& images, std::int64_t rows, std::int64_t columns,
                     Interpolation method = Interpolation::bilinear, bool antialias = false);

// Integer images range over their dtype's positive numbers, and floating ones over [0, 1].
Tensor convert_image_dtype(const Tensor& images, DType dtype, bool saturate = false);
Tensor saturate_cast(const Tensor& x, DType dtype);

// These three have no registry entry. They take floating images and a scalar.
Tensor adjust_contrast(const Tensor& images, const Tensor& factor);
Tensor adjust_hue(const Tensor& images, const Tensor& delta);
Tensor adjust_saturation(const Tensor& images, const Tensor& factor);

Tensor rgb_to_grayscale(const Tensor& images);
Tensor rgb_to_hsv(const Tensor& images);
Tensor hsv_to_rgb(const Tensor& images);  // has no gradient

// One number per image.
Tensor total_variation(const Tensor& images);
Tensor peak_signal_to_noise(const Tensor& a, const Tensor& b, double peak);
Tensor structural_similarity(const Tensor& a, const Tensor& b, double peak, std::int64_t filter_size = 11,
                             double sigma = 1.5, double k1 = 0.01, double k2 = 0.03);

Tensor standardize_images(const Tensor& images);

// These take [batch, rows, columns, channels].
Tensor sobel_edges(const Tensor& images);  // adds an axis for the two directions
Tensor extract_patches(const Tensor& images, const Shape& size, const tensor::Sliding& sliding);
Tensor space_to_depth(const Tensor& images, std::int64_t block);
Tensor depth_to_space(const Tensor& images, std::int64_t block);

}  // namespace whygrad::ops
