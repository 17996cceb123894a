#include "engine/ops/creation.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

#include "engine/autodiff/primitives.hpp"
#include "engine/ops/core.hpp"
#include "engine/tensor/elementwise.hpp"
#include "engine/tensor/movement.hpp"

namespace whygrad::ops {
namespace {

using tensor::Binary;

// 0, 1, 2... along one axis of a shape that is 1 elsewhere.
Array counting(std::int64_t count, std::int64_t axis, std::int64_t rank) {
  Shape shape(rank, 1);
  shape[axis] = count;
  Array result = Array::uninitialized(DType::int64, shape);
  for (std::int64_t i = 0; i < count; ++i) result.mutable_data<std::int64_t>()[i] = i;
  return result;
}

Array with_axis(const Array& x, std::int64_t axis) {
  Shape shape = x.shape();
  shape.insert(shape.begin() + axis, 1);
  return x.reshaped(shape);
}

Array one_hot_mask(const Tensor& indices, std::int64_t depth, std::int64_t axis) {
  tensor::require_integer("OneHot", indices.array());
  axis = tensor::resolve_axis("OneHot", axis, indices.rank() + 1);
  return map("OneHot", tensor::Comparison::equal, with_axis(cast(indices.array(), DType::int64), axis),
             counting(depth, axis, indices.rank() + 1));
}

}  // namespace

Tensor scalar(double value, DType dtype) { return constant(Array::scalar(dtype, value)); }
Tensor scalar_like(const Tensor& x, double value) { return scalar(value, x.dtype()); }
Tensor zeros(const Shape& shape, DType dtype) { return constant(Array::zeros(dtype, shape)); }
Tensor ones(const Shape& shape, DType dtype) { return constant(Array::full(dtype, shape, 1)); }

Tensor zeros_like(const Tensor& x, std::optional<DType> dtype) {
  return autodiff::primitives::zeros_like(x, dtype.value_or(x.dtype()));
}

Tensor ones_like(const Tensor& x, std::optional<DType> dtype) {
  return record_shape_read("OnesLike", {x}, Array::full(dtype.value_or(x.dtype()), x.shape(), 1));
}

Tensor fill(const Shape& shape, const Tensor& value) {
  tensor::require_rank("Fill", value.array(), 0);
  return record("Fill", {value}, broadcast(value.array(), shape),
                [](const Backward& pass) -> Tensors { return {pass.grad()}; });
}

Tensor eye(std::int64_t rows, std::int64_t columns, DType dtype) {
  Array result = Array::zeros(dtype, {rows, columns});
  const Shape diagonal{std::min(rows, columns)};
  write_window(result, {diagonal, {columns + 1}}, Array::full(dtype, diagonal, 1));
  return constant(result);
}

Tensor range(const Tensor& start, const Tensor& limit, const Tensor& delta) {
  for (const Tensor* argument : {&start, &limit, &delta}) {
    tensor::require_rank("Range", argument->array(), 0);
    tensor::require_same_dtype("Range", start.array(), argument->array());
  }
  // In the dtype's own precision, which decides whether the last step falls short of the limit.
  const DType dtype = tensor::is_floating(start.dtype()) ? start.dtype() : DType::float64;
  const Array distance =
      map("Range", Binary::subtract, cast(limit.array(), dtype), cast(start.array(), dtype));
  const double steps = map("Range", Binary::divide, distance, cast(delta.array(), dtype)).number();
  if (delta.array().number() == 0 || !(steps >= 0)) {
    throw tensor::invalid_argument(fmt::format("`Range` cannot get from {} to {} in steps of {}",
                                               start.array().number(), limit.array().number(),
                                               delta.array().number()));
  }
  const Array counts =
      cast(counting(static_cast<std::int64_t>(std::min(std::ceil(steps), 0x1p62)), 0, 1), start.dtype());
  return record_without_gradient(
      "Range", {start, limit, delta},
      map("Range", Binary::add, start.array(), map("Range", Binary::multiply, counts, delta.array())));
}

Tensor linspace(const Tensor& start, const Tensor& stop, std::int64_t count, std::int64_t axis) {
  if (tensor::is_integer(start.dtype()) && start.dtype() == stop.dtype()) {
    const Tensor first = cast(start, DType::float64);
    return linspace(first, cast(stop, DType::float64), count, axis);
  }
  const DType dtype = start.dtype();
  const Array distance = map("Linspace", Binary::subtract, stop.array(), start.array());
  axis = tensor::resolve_axis("Linspace", axis, distance.rank() + 1);
  const auto as_row = [&](const Array& x) { return with_axis(broadcast(x, distance.shape()), axis); };
  const Array steps = cast(counting(count, axis, distance.rank() + 1), dtype);
  const Array intervals = Array::scalar(dtype, static_cast<double>(std::max<std::int64_t>(count - 1, 1)));
  const Array delta = map("Linspace", Binary::divide, as_row(distance), intervals);
  Array result =
      map("Linspace", Binary::add, as_row(start.array()), map("Linspace", Binary::multiply, delta, steps));
  if (count > 1)
    write_window(result, tensor::Window::whole(result.shape()).narrow(axis, count - 1, 1),
                 as_row(stop.array()));
  return record(
      "Linspace", {start, stop}, result,
      [shares = map("Linspace", Binary::divide, steps, intervals), axis](const Backward& pass) -> Tensors {
        const Tensor share = constant(shares);
        return {reduce_sum(pass.grad() * (1 - share), Axes{axis}),
                reduce_sum(pass.grad() * share, Axes{axis})};
      });
}

Tensor one_hot(const Tensor& indices, std::int64_t depth, DType dtype) {
  return record_without_gradient("OneHot", {indices}, cast(one_hot_mask(indices, depth, -1), dtype));
}

Tensor one_hot(const Tensor& indices, std::int64_t depth, const Tensor& on, const Tensor& off,
               std::int64_t axis) {
  tensor::require_rank("OneHot", on.array(), 0);
  tensor::require_rank("OneHot", off.array(), 0);
  return record_without_gradient(
      "OneHot", {indices, on, off},
      select("OneHot", one_hot_mask(indices, depth, axis), on.array(), off.array()));
}

}  // namespace whygrad::ops
