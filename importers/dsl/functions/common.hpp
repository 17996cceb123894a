#pragma once

#include <initializer_list>

#include "engine/ops/core.hpp"
#include "importers/dsl/functions/functions.hpp"
#include "importers/dsl/runtime/convert.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/runtime/table.hpp"

// What several tables share: readers of arguments, and small steps between ops.
namespace whygrad::dsl {

using UnaryOp = Tensor (*)(const Tensor&);
using BinaryOp = Tensor (*)(const Tensor&, const Tensor&);
using ReductionOp = Tensor (*)(const Tensor&, const ops::ReducedAxes&, bool);

// These give `fallback` for None.
DType dtype_or(const Args& args, Args::Key key, DType fallback);
std::int64_t integer_or(const Args& args, Args::Key key, std::int64_t fallback);
Shape integers_or(const Args& args, Args::Key key, const Shape& fallback = {});

// All the integers in nested lists or a tensor.
Shape nested_integers(const Args& args, Args::Key key);
// Pairs of them.
ops::Paddings paddings_of(const Args& args, Args::Key key);
// The tensors of a sequence, each with its own dtype. None stays empty.
Tensors separate_tensors(const Args& args, Args::Key key);
// Whether the value is one number rather than a sequence.
bool is_scalar(const Value& value);
// Whether it is this Python number, and one that came from no tensor.
bool is_plain(const Value& value, double number);

// The position of a string argument among `choices`, in any letter case.
std::size_t choice_of(const Args& args, Args::Key key, std::initializer_list<std::string_view> choices);

// A ValueError that starts with the function's name.
Error bad_value(const Args& args, std::string_view message);

Value tuple_of(const Tensors& tensors);

Axes axes_in_order(std::int64_t rank);
Tensor flattened(const Tensor& x);
Tensor integer_tensor(const Shape& values, DType dtype = DType::int64);
Tensor positions_up_to(std::int64_t count, DType dtype = DType::int64);
// Python's `start:stop` along one axis.
Tensor slice_along(const Tensor& x, std::int64_t axis, std::optional<std::int64_t> start,
                   std::optional<std::int64_t> stop);
using ops::move_axis;
Tensor swap_axes(const Tensor& x, std::int64_t first, std::int64_t second);
// Quarter turns, from the first axis towards the second.
Tensor rotate(const Tensor& x, std::int64_t turns, std::int64_t first, std::int64_t second);

// For what is made of several ops here, and in TensorFlow is one op that the registry has no entry for.
Tensor as_unregistered_op(std::string_view op, const Tensors& inputs,
                          std::function<Tensor(const Tensors&)> formula);

// Functions that TensorFlow and NumPy spell alike.
void add_bitwise(const Table& table);
Tensors meshgrid_of(const Args& args);                               // *vectors, indexing
Tensor tensordot_of(const Args& args);                               // a, b, axes
Tensor einsum_of(const Args& args);                                  // equation, *operands
Tensor polynomial_at(const Tensors& coefficients, const Tensor& x);  // highest power first
// Unlike that of `%`, it has the dividend's sign.
Tensor truncated_remainder(const Tensor& x, const Tensor& y);
// The coordinates of flat positions, along a new first axis.
Tensor unravel_index(const Tensor& indices, const Shape& dims);
// The sum of `weights`, or the count, for each of `bins` bins.
Tensor bin_totals(const Tensor& indices, const Tensor& weights, std::int64_t bins, DType dtype);
// The largest of some integers, or -1.
std::int64_t largest_index(const Tensor& indices);

}  // namespace whygrad::dsl
