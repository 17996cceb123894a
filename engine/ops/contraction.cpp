#include "engine/ops/contraction.hpp"

#include <algorithm>
#include <utility>

#include "engine/ops/blocks.hpp"
#include "engine/ops/shapes.hpp"
#include "engine/tensor/blas.hpp"
#include "engine/tensor/reduce.hpp"

namespace whygrad::ops {
namespace {

bool has_label(const Labels& labels, std::int64_t label) {
  return std::find(labels.begin(), labels.end(), label) != labels.end();
}

Labels labels_also_in(Labels labels, const Labels& others) {
  std::erase_if(labels, [&others](std::int64_t label) { return !has_label(others, label); });
  return labels;
}

Labels labels_not_in(Labels labels, const Labels& others) {
  std::erase_if(labels, [&others](std::int64_t label) { return has_label(others, label); });
  return labels;
}

// `shape` with 1 for each axis whose label is not kept.
Shape collapsed(Shape shape, const Labels& labels, const Labels& kept) {
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (!has_label(kept, labels[axis])) shape[axis] = 1;
  }
  return shape;
}

struct Factor {
  Array array;
  Labels labels;

  std::int64_t axis_of(std::int64_t label) const {
    return std::find(labels.begin(), labels.end(), label) - labels.begin();
  }

  Shape extents(Labels some) const {
    for (std::int64_t& label : some) label = array.shape()[axis_of(label)];
    return some;
  }

  Array in_order(Labels order) const {
    for (std::int64_t& label : order) label = axis_of(label);
    return permute(array, order);
  }

  // Sums over the other labels.
  Factor keeping(const Labels& wanted) const {
    const Labels kept = labels_also_in(labels, wanted);
    if (kept == labels) return *this;
    return {
        reduce(tensor::Reduction::sum, array, collapsed(array.shape(), labels, kept)).reshaped(extents(kept)),
        kept};
  }

  Array as_matrices(const Labels& batch, const Labels& rows, const Labels& columns) const {
    using tensor::element_count;
    return in_order(joined(joined(batch, rows), columns))
        .reshaped(
            {element_count(extents(batch)), element_count(extents(rows)), element_count(extents(columns))});
  }
};

// One batched matrix product.
Factor multiply_factors(const Factor& first, const Factor& second, const Labels& needed_later) {
  const Factor a = first.keeping(joined(needed_later, second.labels));
  const Factor b = second.keeping(joined(needed_later, first.labels));
  const Labels shared = labels_also_in(a.labels, b.labels);
  const Labels batch = labels_also_in(shared, needed_later);
  const Labels summed = labels_not_in(shared, batch);
  const Labels rows = labels_not_in(a.labels, shared);
  const Labels columns = labels_not_in(b.labels, shared);
  const Array product =
      tensor::matmul(a.as_matrices(batch, rows, summed), b.as_matrices(batch, summed, columns));
  return {product.reshaped(joined(a.extents(joined(batch, rows)), b.extents(columns))),
          joined(joined(batch, rows), columns)};
}

// The same contraction, with the incoming gradient in the operand's place.
Tensor operand_gradient(const Backward& pass, std::vector<Labels> labels, const Labels& output,
                        std::size_t index) {
  const Labels own = std::exchange(labels[index], output);
  Tensors operands(pass.inputs.begin(), pass.inputs.end());
  operands[index] = pass.grad();
  Labels available;
  for (const Labels& some : labels) available = joined(available, some);
  const Tensor gradient = contract(operands, labels, labels_also_in(own, available));
  const Shape& shape = pass.input(index).shape();
  return gradient.rank() == std::ssize(shape)
             ? gradient
             : broadcast_to(reshape(gradient, collapsed(shape, own, available)), shape);
}

}  // namespace

Tensor contract(const Tensors& operands, const std::vector<Labels>& labels, const Labels& output) {
  tensor::require_numeric("Einsum", operands.front().array());
  Factor product{operands.front().array(), labels.front()};
  for (std::size_t next = 1; next < operands.size(); ++next) {
    tensor::require_same_dtype("Einsum", product.array, operands[next].array());
    Labels needed_later = output;
    for (std::size_t later = next + 1; later < operands.size(); ++later)
      needed_later = joined(needed_later, labels[later]);
    product = multiply_factors(product, {operands[next].array(), labels[next]}, needed_later);
  }
  return record("Einsum", operands, product.keeping(output).in_order(output),
                [labels, output](const Backward& pass) {
                  Tensors grads(labels.size());
                  for (std::size_t i = 0; i < grads.size(); ++i) {
                    if (pass.wants(i)) grads[i] = operand_gradient(pass, labels, output, i);
                  }
                  return grads;
                });
}

}  // namespace whygrad::ops
