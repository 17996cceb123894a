#include "importers/dsl/functions/common.hpp"

#include <algorithm>
#include <numeric>

#include <fmt/core.h>

#include "engine/autodiff/backstage.hpp"
#include "engine/ops/bitwise.hpp"
#include "importers/dsl/runtime/nest.hpp"

namespace whygrad::dsl {

DType dtype_or(const Args& args, Args::Key key, DType fallback) {
  return args.optional_dtype(key).value_or(fallback);
}

std::int64_t integer_or(const Args& args, Args::Key key, std::int64_t fallback) {
  return args.has(key) ? args.integer(key) : fallback;
}

Shape integers_or(const Args& args, Args::Key key, const Shape& fallback) {
  return args.has(key) ? args.integers(key) : fallback;
}

Shape nested_integers(const Args& args, Args::Key key) {
  Shape integers;
  for (const Value& leaf : nest::flatten(args[key])) {
    const Shape part = leaf.is_tensor() ? leaf.tensor().array().to_integers() : to_integers(leaf);
    integers.insert(integers.end(), part.begin(), part.end());
  }
  return integers;
}

ops::Paddings paddings_of(const Args& args, Args::Key key) {
  const Shape amounts = nested_integers(args, key);
  if (amounts.size() % 2 != 0) throw args.wrong_type(key, "a pair of integers for each axis");
  ops::Paddings pairs;
  for (std::size_t i = 0; i < amounts.size(); i += 2) pairs.emplace_back(amounts[i], amounts[i + 1]);
  return pairs;
}

Tensors separate_tensors(const Args& args, Args::Key key) {
  Tensors tensors;
  for (const Value& value : collect(args[key])) {
    if (value.is_none()) {
      tensors.emplace_back();
    } else {
      tensors.push_back(args.convention() == Convention::numpy ? to_array(value) : to_tensor(value));
    }
  }
  return tensors;
}

bool is_scalar(const Value& value) {
  return value.is_number() || (value.is_tensor() && value.tensor().rank() == 0);
}

bool is_plain(const Value& value, double number) {
  return value.is_number() && !value.has_origin() && value.number() == number;
}

std::size_t choice_of(const Args& args, Args::Key key, std::initializer_list<std::string_view> choices) {
  const std::string& given = args.text(key);
  const auto same_letter = [](unsigned char a, unsigned char b) {
    return std::tolower(a) == std::tolower(b);
  };
  std::string listed;
  for (const std::string_view& choice : choices) {
    if (std::equal(given.begin(), given.end(), choice.begin(), choice.end(), same_letter)) {
      return &choice - choices.begin();
    }
    listed += fmt::format("{}'{}'", listed.empty() ? "" : ", ", choice);
  }
  throw bad_value(args, fmt::format("'{}' is not one of {}", given, listed));
}

Error bad_value(const Args& args, std::string_view message) {
  return tensor::value_error(fmt::format("`{}`: {}", args.function(), message));
}

Value tuple_of(const Tensors& tensors) { return make_tuple(values_of(tensors)); }

Axes axes_in_order(std::int64_t rank) {
  Axes order(rank);
  std::iota(order.begin(), order.end(), 0);
  return order;
}

Tensor flattened(const Tensor& x) { return x.rank() == 1 ? x : ops::reshape(x, {x.size()}); }

Tensor integer_tensor(const Shape& values, DType dtype) {
  return ops::constant(Array::from_integers(dtype, {std::ssize(values)}, values));
}

Tensor positions_up_to(std::int64_t count, DType dtype) {
  Array positions = Array::uninitialized(DType::int64, {count});
  std::iota(positions.mutable_data<std::int64_t>(), positions.mutable_data<std::int64_t>() + count, 0);
  return ops::constant(tensor::cast(positions, dtype));
}

Tensor slice_along(const Tensor& x, std::int64_t axis, std::optional<std::int64_t> start,
                   std::optional<std::int64_t> stop) {
  std::vector<ops::Index> indices(tensor::resolve_axis("StridedSlice", axis, x.rank()) + 1);
  indices.back() = {.start = start, .stop = stop};
  return ops::strided_slice(x, indices);
}

Tensor swap_axes(const Tensor& x, std::int64_t first, std::int64_t second) {
  Axes order = axes_in_order(x.rank());
  std::swap(order[tensor::resolve_axis("Transpose", first, x.rank())],
            order[tensor::resolve_axis("Transpose", second, x.rank())]);
  return ops::transpose(x, order);
}

Tensor rotate(const Tensor& x, std::int64_t turns, std::int64_t first, std::int64_t second) {
  switch (turns & 3) {
    case 1:
      return swap_axes(ops::reverse(x, {second}), first, second);
    case 2:
      return ops::reverse(x, {first, second});
    case 3:
      return ops::reverse(swap_axes(x, first, second), {second});
    default:
      return ops::identity(x);
  }
}

void add_bitwise(const Table& table) {
  table.add("bitwise_and", "x: T, y: T", ops::bitwise_and);
  table.add("bitwise_or", "x: T, y: T", ops::bitwise_or);
  table.add("bitwise_xor", "x: T, y: T", ops::bitwise_xor);
  table.add("left_shift", "x: T, y: T", ops::left_shift);
  table.add("right_shift", "x: T, y: T", ops::right_shift);
  table.add("invert", "x", ops::bitwise_not);
}

Tensors meshgrid_of(const Args& args) {
  Tensors grids = separate_tensors(args, 0);
  if (!std::all_of(grids.begin(), grids.end(), [](const Tensor& x) { return static_cast<bool>(x); })) {
    throw args.wrong_type(0, "vectors");
  }
  Axes axes = axes_in_order(std::ssize(grids));
  if (choice_of(args, "indexing", {"xy", "ij"}) == 0 && axes.size() > 1) std::swap(axes[0], axes[1]);
  Shape shape(grids.size());
  for (std::size_t i = 0; i < grids.size(); ++i) shape[axes[i]] = grids[i].size();
  for (std::size_t i = 0; i < grids.size(); ++i) {
    Shape line(grids.size(), 1);
    line[axes[i]] = grids[i].size();
    grids[i] = ops::broadcast_to(ops::reshape(grids[i], line), shape);
  }
  return grids;
}

Tensor tensordot_of(const Args& args) {
  if (is_scalar(args["axes"])) return ops::tensordot(args.tensor(0), args.tensor(1), args.integer("axes"));
  const Values sides = collect(args["axes"]);
  if (sides.size() != 2) throw bad_value(args, "`axes` must be a count, or the axes of each operand");
  return ops::tensordot(args.tensor(0), args.tensor(1), to_integers(sides[0]), to_integers(sides[1]));
}

Tensor einsum_of(const Args& args) { return ops::einsum(args.text(0), args.tensors(1)); }

Tensor truncated_remainder(const Tensor& x, const Tensor& y) {
  return ops::sign(x) * ops::floor_mod(ops::abs(x), ops::abs(y));
}

Tensor unravel_index(const Tensor& indices, const Shape& dims) {
  const Tensor coordinates = ops::where(ops::ones(dims, DType::boolean));
  return ops::cast(move_axis(ops::gather(coordinates, indices), -1, 0), indices.dtype());
}

Tensor polynomial_at(const Tensors& coefficients, const Tensor& x) {
  if (coefficients.empty()) return ops::zeros_like(x);
  Tensor value = coefficients.front();
  for (std::size_t i = 1; i < coefficients.size(); ++i) value = coefficients[i] + value * x;
  return value;
}

Tensor bin_totals(const Tensor& indices, const Tensor& weights, std::int64_t bins, DType dtype) {
  if (indices.size() > 0 && indices.array().summary().min < 0) {
    throw tensor::invalid_argument("values to count must not be negative");
  }
  const Tensor amounts = weights ? flattened(weights) : ops::ones({indices.size()}, dtype);
  const std::int64_t needed = largest_index(indices) + 1;
  const Tensor totals = ops::unsorted_segment_sum(amounts, flattened(indices), std::max(bins, needed));
  return bins < needed ? slice_along(totals, 0, 0, bins) : totals;
}

std::int64_t largest_index(const Tensor& indices) {
  tensor::require_integer("Max", indices.array());
  const Shape values = indices.array().to_integers();
  // One less than the largest integer, so that a count can be made of it.
  return values.empty() ? -1 : std::min(*std::max_element(values.begin(), values.end()), INT64_MAX - 1);
}

Tensor as_unregistered_op(std::string_view op, const Tensors& inputs,
                          std::function<Tensor(const Tensors&)> formula) {
  const auto kernel = [formula = std::move(formula)](const std::vector<Array>& arrays) {
    std::vector<Array> results;
    autodiff::untraced([&] {
      Tensors operands;
      for (const Array& array : arrays) operands.push_back(ops::constant(array));
      results.push_back(formula(operands).array());
    });
    return results;
  };
  return ops::record_unregistered(op, inputs, kernel)[0];
}

}  // namespace whygrad::dsl
