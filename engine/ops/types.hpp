#pragma once

#include "engine/autodiff/op.hpp"

// The vocabulary of every op. Ops take TensorFlow's arguments and never promote dtypes. A negative axis
// counts from the end.
namespace whygrad::ops {

using autodiff::Backward;
using autodiff::constant;
using autodiff::record;
using autodiff::record_many;
using autodiff::record_shape_read;
using autodiff::record_unregistered;
using autodiff::record_without_gradient;
using autodiff::Tensor;
using autodiff::Tensors;
using tensor::Array;
using tensor::Axes;
using tensor::DType;
using tensor::Shape;

}  // namespace whygrad::ops
