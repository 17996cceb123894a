#include "engine/ops/ordering.hpp"

#include <fmt/core.h>

#include "engine/ops/blocks.hpp"
#include "engine/tensor/sorting.hpp"

namespace whygrad::ops {
namespace {

Tensor arg_extreme(std::string_view op, bool largest, const Tensor& x, std::int64_t axis, DType dtype) {
  if (x.dtype() != DType::boolean) tensor::require_numeric(op, x.array());
  axis = tensor::resolve_axis(op, axis, x.rank());
  if (x.extent(axis) == 0)
    throw tensor::invalid_argument(
        fmt::format("`{}`: axis {} of shape {} is empty", op, axis, tensor::describe(x.shape())));
  return record_without_gradient(op, {x}, cast(index_of_extreme(x.array(), axis, largest), dtype));
}

// {the first `count` values in order, their indices}
Tensors first_in_order(const Tensor& x, std::int64_t axis, std::int64_t count, bool descending) {
  tensor::require_numeric("TopKV2", x.array());
  const Array order = read_window(sorting_order(x.array(), axis, descending),
                                  tensor::Window::whole(x.shape()).narrow(axis, 0, count));
  const Blocks blocks = elements_along("TopKV2", x.shape(), order, axis);
  return record_many("TopKV2", {x},
                     {read_blocks(x.array(), blocks, order.shape()), cast(order, DType::int32)},
                     [blocks](const Backward& pass) -> Tensors {
                       return {add_blocks("ScatterNd", {pass.grad()}, blocks, pass.input().shape())};
                     });
}

std::vector<Array> values_indices_and_counts(const std::vector<Array>& inputs) {
  const Array& x = inputs.front();
  tensor::require_rank("Unique", x, 1);
  const std::vector<std::int64_t> first = first_occurrences(x).to_integers();
  std::vector<std::int64_t> kept;
  std::vector<std::int64_t> counts;
  std::vector<std::int64_t> indices(first.size());
  for (std::int64_t i = 0; i < x.size(); ++i) {
    if (first[i] == i) {
      indices[i] = std::ssize(kept);
      kept.push_back(i);
      counts.push_back(0);
    }
    indices[i] = indices[first[i]];
    ++counts[indices[i]];
  }
  const Shape shape{std::ssize(kept)};
  return {read_blocks(x, {Array::from_integers(DType::int64, shape, kept)}, shape),
          Array::from_integers(DType::int32, x.shape(), indices),
          Array::from_integers(DType::int32, shape, counts)};
}

}  // namespace

Tensor argmax(const Tensor& x, std::int64_t axis, DType dtype) {
  return arg_extreme("ArgMax", true, x, axis, dtype);
}
Tensor argmin(const Tensor& x, std::int64_t axis, DType dtype) {
  return arg_extreme("ArgMin", false, x, axis, dtype);
}

Tensor sort(const Tensor& x, std::int64_t axis, bool descending) {
  axis = tensor::resolve_axis("sort", axis, x.rank());
  return first_in_order(x, axis, x.extent(axis), descending)[0];
}

Tensor argsort(const Tensor& x, std::int64_t axis, bool descending) {
  axis = tensor::resolve_axis("argsort", axis, x.rank());
  return first_in_order(x, axis, x.extent(axis), descending)[1];
}

Tensors top_k(const Tensor& x, std::int64_t k) {
  tensor::require_min_rank("TopKV2", x.array(), 1);
  if (k < 0 || k > x.extent(-1))
    throw tensor::invalid_argument(fmt::format(
        "`TopKV2` cannot take {} elements from the last axis of shape {}", k, tensor::describe(x.shape())));
  return first_in_order(x, x.rank() - 1, k, true);
}

Tensors unique(const Tensor& x) {
  return record_unregistered("Unique", {x}, [](const std::vector<Array>& inputs) {
    std::vector<Array> results = values_indices_and_counts(inputs);
    results.pop_back();
    return results;
  });
}

Tensors unique_with_counts(const Tensor& x) {
  return record_unregistered("UniqueWithCounts", {x}, values_indices_and_counts);
}

Tensor searchsorted(const Tensor& sorted, const Tensor& values, bool right) {
  const std::string_view op = right ? "UpperBound" : "LowerBound";
  tensor::require_same_dtype(op, sorted.array(), values.array());
  tensor::require_numeric(op, sorted.array());
  if (sorted.rank() == 0 || values.rank() == 0 ||
      part_of(sorted.shape(), 0, sorted.rank() - 1) != part_of(values.shape(), 0, values.rank() - 1)) {
    throw tensor::invalid_argument(fmt::format("`{}`: shapes {} and {} may differ only in their last axis",
                                               op, tensor::describe(sorted.shape()),
                                               tensor::describe(values.shape())));
  }
  return record_without_gradient(op, {sorted, values},
                                 cast(insertion_points(sorted.array(), values.array(), right), DType::int32));
}

}  // namespace whygrad::ops
