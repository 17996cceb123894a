#pragma once

#include "engine/ops/types.hpp"

// Boxes are rows of (top, left, bottom, right).
namespace whygrad::ops {

// Samples each box, given in fractions of its image, on a bilinear grid. Both images and boxes get a
// gradient.
Tensor crop_and_resize(const Tensor& images, const Tensor& boxes, const Tensor& image_of_box,
                       const Shape& size, double beyond_edge = 0);

// The int32 positions of the best boxes that overlap no better one by more than `overlap_limit`.
Tensor non_max_suppression(const Tensor& boxes, const Tensor& scores, std::int64_t most, double overlap_limit,
                           double score_limit);

}  // namespace whygrad::ops
