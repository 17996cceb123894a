#include "engine/autodiff/primitives.hpp"

#include "engine/autodiff/run_state.hpp"
#include "engine/autodiff/slices.hpp"
#include "engine/tensor/elementwise.hpp"
#include "engine/tensor/reduce.hpp"

namespace whygrad::autodiff::primitives {

Tensor add(std::string_view op, const Tensor& x, const Tensor& y) {
  return record(
      op, {x, y}, map(op, tensor::Binary::add, x.array(), y.array()),
      [](const Backward& pass) -> Tensors {
        // TensorFlow skips its reductions, which make slices dense, only for a constant scalar on the right.
        if (pass.wants(1) || pass.input(1).rank() > 0) SliceNotes::forget(pass.grad());
        return {pass.grad(), pass.grad()};
      },
      Reads::nothing);
}

Tensor negate(const Tensor& x) {
  return record("Neg", {x}, map("Neg", tensor::Unary::negate, x.array()),
                [](const Backward& pass) -> Tensors { return {map_gradient(pass.grad(), negate)}; });
}

Tensor zeros_like(const Tensor& x, DType dtype) {
  return record_shape_read("ZerosLike", {x}, Array::zeros(dtype, x.shape()));
}

Tensor reshape(std::string_view op, const Tensor& x, Shape shape) {
  return record(op, {x}, x.array().reshaped(std::move(shape)), [](const Backward& pass) -> Tensors {
    return {reshape("Reshape", pass.grad(), pass.input().shape())};
  });
}

Tensor broadcast(const Tensor& x, const Shape& shape) {
  return record("BroadcastTo", {x}, tensor::broadcast(x.array(), shape), pass_through);
}

Tensor sum_to(const Tensor& x, const Shape& shape) {
  return record(
      "Sum", {x}, reduce(tensor::Reduction::sum, x.array(), shape),
      [](const Backward& pass) -> Tensors { return {broadcast(pass.grad(), pass.input().shape())}; });
}

Tensor read_window(std::string_view op, const Tensor& x, const tensor::Window& window, Shape shape) {
  return record(op, {x}, tensor::read_window(x.array(), window).reshaped(std::move(shape)),
                [window](const Backward& pass) -> Tensors {
                  return {embed("StridedSliceGrad", pass.grad(), window, pass.input().shape())};
                });
}

Tensor embed(std::string_view op, const Tensor& x, const tensor::Window& window, const Shape& shape) {
  Array result = Array::zeros(x.dtype(), shape);
  write_window(result, window, x.array());
  return record(op, {x}, std::move(result), [window](const Backward& pass) -> Tensors {
    return {read_window("StridedSlice", pass.grad(), window, pass.input().shape())};
  });
}

Tensor stack(const Tensors& parts, std::int64_t axis) {
  Shape shape = parts.front().shape();
  shape.insert(shape.begin() + axis, std::ssize(parts));
  const auto place_of = [shape, axis](std::size_t index) {
    return tensor::Window::whole(shape).narrow(axis, static_cast<std::int64_t>(index), 1);
  };
  Array result = Array::uninitialized(parts.front().dtype(), shape);
  for (std::size_t i = 0; i < parts.size(); ++i) write_window(result, place_of(i), parts[i].array());
  return record("Pack", parts, std::move(result), [place_of](const Backward& pass) {
    Tensors grads(pass.inputs.size());
    for (std::size_t i = 0; i < grads.size(); ++i) {
      if (pass.wants(i))
        grads[i] = read_window("StridedSlice", pass.grad(), place_of(i), pass.input(i).shape());
    }
    return grads;
  });
}

}  // namespace whygrad::autodiff::primitives
