#pragma once

#include "engine/ops/types.hpp"

namespace whygrad::ops {

struct NormalizedBatch {
  Tensor result;
  Array mean;
  Array variance;
};

// Normalizes each channel, which is the last axis, by the statistics of this batch.
NormalizedBatch fused_batch_norm(const Tensor& x, const Tensor& scale, const Tensor& offset, double epsilon);

}  // namespace whygrad::ops
