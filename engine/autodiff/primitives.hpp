#pragma once

#include "engine/autodiff/op.hpp"
#include "engine/tensor/movement.hpp"

// The few ops that a backward pass needs itself. engine/ops checks arguments and builds on them.
namespace whygrad::autodiff::primitives {

Tensor add(std::string_view op, const Tensor& x, const Tensor& y);
Tensor negate(const Tensor& x);
Tensor zeros_like(const Tensor& x, DType dtype);
Tensor reshape(std::string_view op, const Tensor& x, Shape shape);

// These two undo each other's change of shape. The caller has checked that the shapes broadcast.
Tensor broadcast(const Tensor& x, const Shape& shape);
Tensor sum_to(const Tensor& x, const Shape& shape);

// And these two: the part of `x` in a window, and zeros of `shape` with `x` in that window.
Tensor read_window(std::string_view op, const Tensor& x, const tensor::Window& window, Shape shape);
Tensor embed(std::string_view op, const Tensor& x, const tensor::Window& window, const Shape& shape);

// Tensors of one shape and dtype, along a new axis. The axis is resolved.
Tensor stack(const Tensors& parts, std::int64_t axis);

}  // namespace whygrad::autodiff::primitives
