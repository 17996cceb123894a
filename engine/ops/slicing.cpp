#include <algorithm>

#include <fmt/core.h>

#include "engine/autodiff/primitives.hpp"
#include "engine/ops/creation.hpp"
#include "engine/ops/indexing.hpp"
#include "engine/tensor/assignment.hpp"

namespace whygrad::ops {
namespace {

// A window onto the input, and the shape that it has once axes are dropped and added.
struct Selection {
  tensor::Window window;
  Shape shape;
};

// Python's rules.
void narrow_to_range(tensor::Window& window, std::int64_t axis, const Index& range) {
  if (range.step == 0) throw tensor::invalid_argument("`StridedSlice`: a step cannot be zero");
  const std::int64_t extent = window.shape[axis];
  const std::int64_t step = std::clamp(range.step, -extent - 1, extent + 1);
  const std::int64_t low = step > 0 ? 0 : -1;
  const std::int64_t high = step > 0 ? extent : extent - 1;
  const auto bound = [=](std::optional<std::int64_t> given, std::int64_t otherwise) {
    return given ? std::clamp(*given < 0 ? *given + extent : *given, low, high) : otherwise;
  };
  const std::int64_t start = bound(range.start, step > 0 ? low : high);
  const std::int64_t stop = bound(range.stop, step > 0 ? high : low);
  window.narrow(axis, start, std::max<std::int64_t>(0, (stop - start + step - (step > 0 ? 1 : -1)) / step),
                step);
}

void narrow_to_element(tensor::Window& window, const Shape& shape, std::int64_t axis, std::int64_t index) {
  if (index < -shape[axis] || index >= shape[axis]) {
    throw tensor::invalid_argument(
        fmt::format("`StridedSlice`: index {} is out of range for axis {} of shape {}", index, axis,
                    tensor::describe(shape)));
  }
  window.narrow(axis, index < 0 ? index + shape[axis] : index, 1);
}

Selection select_slice(const Shape& shape, const std::vector<Index>& indices) {
  const auto count = [&indices](Index::Kind kind) {
    return std::count_if(indices.begin(), indices.end(),
                         [kind](const Index& index) { return index.kind == kind; });
  };
  const std::int64_t untouched = std::ssize(shape) - count(Index::Kind::range) - count(Index::Kind::element);
  if (untouched < 0)
    throw tensor::invalid_argument(
        fmt::format("`StridedSlice`: too many indices for shape {}", tensor::describe(shape)));
  if (count(Index::Kind::ellipsis) > 1)
    throw tensor::invalid_argument("`StridedSlice`: an index can have only one ellipsis");
  Selection selection{tensor::Window::whole(shape)};
  std::int64_t axis = 0;
  const auto keep_axes = [&](std::int64_t kept) {
    for (; kept > 0; --kept) selection.shape.push_back(selection.window.shape[axis++]);
  };
  for (const Index& index : indices) {
    switch (index.kind) {
      case Index::Kind::range:
        narrow_to_range(selection.window, axis, index);
        keep_axes(1);
        break;
      case Index::Kind::element:
        narrow_to_element(selection.window, shape, axis++, index.start.value_or(0));
        break;
      case Index::Kind::new_axis:
        selection.shape.push_back(1);
        break;
      case Index::Kind::ellipsis:
        keep_axes(untouched);
        break;
    }
  }
  keep_axes(std::ssize(shape) - axis);
  return selection;
}

constexpr std::string_view update_op = "TensorStridedSliceUpdate";

Selection select_for_update(const Tensor& x, const std::vector<Index>& indices, const Tensor& value) {
  tensor::require_same_dtype(update_op, x.array(), value.array());
  Selection selection = select_slice(x.shape(), indices);
  if (tensor::broadcasts_to(value.shape(), selection.shape)) return selection;
  throw tensor::invalid_argument(fmt::format("`{}`: a value of shape {} does not fit a slice of shape {}",
                                             update_op, tensor::describe(value.shape()),
                                             tensor::describe(selection.shape)));
}

}  // namespace

Tensor strided_slice(const Tensor& x, const std::vector<Index>& indices) {
  const Selection selection = select_slice(x.shape(), indices);
  return autodiff::primitives::read_window("StridedSlice", x, selection.window, selection.shape);
}

Tensor strided_update(const Tensor& x, const std::vector<Index>& indices, const Tensor& value) {
  const Selection selection = select_for_update(x, indices, value);
  Array result = x.array().clone();
  write_window(result, selection.window, broadcast(value.array(), selection.shape));
  return record(update_op, {x, value}, result, [indices](const Backward& pass) -> Tensors {
    return {strided_update(pass.grad(), indices, scalar_like(pass.grad(), 0)),
            strided_slice(pass.grad(), indices)};
  });
}

void strided_assign(Tensor& x, const std::vector<Index>& indices, const Tensor& value) {
  const Selection selection = select_for_update(x, indices, value);
  tensor::assign_window(x.mutable_array(), selection.window, broadcast(value.array(), selection.shape));
  x = record_without_gradient(update_op, {x, value}, x.array());
}

Tensor slice(const Tensor& x, const Shape& begin, const Shape& size) {
  const auto misfit = [&] {
    return tensor::invalid_argument(fmt::format("`Slice`: begin {} and size {} do not fit shape {}",
                                                tensor::describe(begin), tensor::describe(size),
                                                tensor::describe(x.shape())));
  };
  if (std::ssize(begin) != x.rank() || std::ssize(size) != x.rank()) throw misfit();
  tensor::Window window = tensor::Window::whole(x.shape());
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    if (begin[axis] < 0 || begin[axis] > x.extent(axis)) throw misfit();
    const std::int64_t rest = x.extent(axis) - begin[axis];
    if (size[axis] < -1 || size[axis] > rest) throw misfit();
    window.narrow(axis, begin[axis], size[axis] == -1 ? rest : size[axis]);
  }
  return autodiff::primitives::read_window("Slice", x, window, window.shape);
}

}  // namespace whygrad::ops
