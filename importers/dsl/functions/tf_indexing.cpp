// Slices, gathers, scatters and segments.
#include "importers/dsl/functions/tf_indexing.hpp"

#include <algorithm>

#include "importers/dsl/functions/common.hpp"

namespace whygrad::dsl {
namespace {

Tensor tf_strided_slice(const Args& args) {
  const Shape begin = args.integers("begin");
  const Shape end = args.integers("end");
  const Shape strides = integers_or(args, "strides", Shape(begin.size(), 1));
  if (end.size() != begin.size() || strides.size() != begin.size() || begin.size() > 32) {
    throw bad_value(args, "`begin`, `end` and `strides` must have one length, of at most 32");
  }
  std::vector<ops::Index> indices(begin.size());
  for (std::size_t i = 0; i < indices.size(); ++i) {
    const auto marked = [&](const char* mask) { return (args.integer(mask) >> i & 1) != 0; };
    if (marked("ellipsis_mask")) {
      indices[i].kind = ops::Index::Kind::ellipsis;
    } else if (marked("new_axis_mask")) {
      indices[i].kind = ops::Index::Kind::new_axis;
    } else if (marked("shrink_axis_mask")) {
      indices[i] = ops::Index::at(begin[i]);
    } else {
      indices[i].step = strides[i];
      if (!marked("begin_mask")) indices[i].start = begin[i];
      if (!marked("end_mask")) indices[i].stop = end[i];
    }
  }
  return ops::strided_slice(args.tensor(0), indices);
}

Tensor tf_gather(const Args& args) {
  const std::int64_t batch_dims = args.integer("batch_dims");
  const Tensor params = args.tensor("params");
  return ops::gather(params, args.tensor("indices", DType::int32), integer_or(args, "axis", batch_dims),
                     batch_dims);
}

Tensor scatter_extreme(const Tensor& x, const Tensor& indices, const Tensor& updates,
                       decltype(&ops::unsorted_segment_max) reduce) {
  const std::int64_t depth = indices.extent(-1);
  if (depth > x.rank())
    throw tensor::value_error("the indices of a scatter name more axes than the tensor has");
  const Shape indexed(x.shape().begin(), x.shape().begin() + depth);
  const std::int64_t slots = tensor::element_count(indexed);
  const Tensor own_ids = positions_up_to(slots);
  const Tensor ids =
      flattened(ops::gather_nd(ops::reshape(own_ids, indexed), ops::cast(indices, DType::int64)));
  const std::int64_t width = tensor::element_count(Shape(x.shape().begin() + depth, x.shape().end()));
  const Tensor rows =
      ops::concat({ops::reshape(x, {slots, width}), ops::reshape(updates, {ids.size(), width})}, 0);
  return ops::reshape(reduce(rows, ops::concat({own_ids, ids}, 0), slots), x.shape());
}

Tensors dynamic_partition(const Tensor& data, const Tensor& partitions, std::int64_t count) {
  if (largest_index(partitions) >= count || partitions.array().summary().min < 0) {
    throw tensor::invalid_argument("`DynamicPartition` needs partitions in [0, num_partitions)");
  }
  Tensors parts;
  for (std::int64_t part = 0; part < count; ++part) {
    parts.push_back(ops::boolean_mask(
        data, ops::equal(partitions, ops::scalar_like(partitions, static_cast<double>(part)))));
  }
  return parts;
}

Tensor dynamic_stitch(const Tensors& indices, const Tensors& data) {
  if (indices.empty() || indices.size() != data.size() || indices[0].rank() > data[0].rank()) {
    throw tensor::invalid_argument("`DynamicStitch` needs one tensor of indices for each tensor of data");
  }
  Shape shape(data[0].shape().begin() + indices[0].rank(), data[0].shape().end());
  shape.insert(shape.begin(), 0);
  Tensors places;
  Tensors rows;
  for (std::size_t i = 0; i < data.size(); ++i) {
    shape[0] = indices[i].size();
    places.push_back(ops::reshape(indices[i], {shape[0], 1}));
    rows.push_back(ops::reshape(data[i], shape));
  }
  const Tensor all_places = ops::concat(places, 0);
  shape[0] = largest_index(all_places) + 1;
  return ops::tensor_scatter_nd_update(ops::zeros(shape, data[0].dtype()), all_places, ops::concat(rows, 0));
}

Tensor unsorted_segment_prod(const Tensor& data, const Tensor& ids, std::int64_t count) {
  Tensors products;
  for (const Tensor& segment : dynamic_partition(data, ids, count))
    products.push_back(ops::reduce_prod(segment, Axes{0}));
  return ops::stack(products);
}

Tensor unsorted_segment_sqrt_n(const Tensor& data, const Tensor& ids, std::int64_t count) {
  const Tensor sizes = ops::unsorted_segment_sum(ops::ones(data.shape(), data.dtype()), ids, count);
  return ops::unsorted_segment_sum(data, ids, count) / ops::sqrt(ops::maximum(sizes, 1));
}

}  // namespace

Tensor tensor_scatter_nd_max(const Tensor& x, const Tensor& indices, const Tensor& updates) {
  return scatter_extreme(x, indices, updates, ops::unsorted_segment_max);
}

Tensor tensor_scatter_nd_min(const Tensor& x, const Tensor& indices, const Tensor& updates) {
  return scatter_extreme(x, indices, updates, ops::unsorted_segment_min);
}

void add_tf_indexing(const Table& library) {
  const Table tf(library, "tf");
  tf.add("slice", "input_, begin, size", ops::slice);
  tf.add("strided_slice",
         "input_, begin, end, strides=None, begin_mask=0, end_mask=0, ellipsis_mask=0, new_axis_mask=0, "
         "shrink_axis_mask=0",
         tf_strided_slice);
  tf.add("gather", "params, indices, validate_indices=None, axis=None, batch_dims=0", tf_gather);
  tf.add("gather_nd", "params, indices, batch_dims=0", ops::gather_nd);
  tf.add("boolean_mask", "tensor, mask, axis=None", [](const Args& args) {
    return ops::boolean_mask(args.tensor(0), ops::cast(args.tensor(1), DType::boolean),
                             integer_or(args, 2, 0));
  });
  tf.add("unravel_index", "indices, dims", unravel_index);

  constexpr std::string_view scatter = "tensor: T, indices, updates: T";
  tf.add("scatter_nd", "indices, updates, shape", ops::scatter_nd);
  tf.add("tensor_scatter_nd_update", scatter, ops::tensor_scatter_nd_update);
  tf.add("tensor_scatter_nd_add", scatter, ops::tensor_scatter_nd_add);
  tf.add("tensor_scatter_nd_sub", scatter, ops::tensor_scatter_nd_sub);
  tf.add("tensor_scatter_nd_max", scatter, tensor_scatter_nd_max);
  tf.add("tensor_scatter_nd_min", scatter, tensor_scatter_nd_min);
  tf.add("dynamic_partition", "data, partitions, num_partitions", dynamic_partition);
  tf.add("dynamic_stitch", "indices, data", dynamic_stitch);

  const Table math(library, "tf.math");
  math.add("segment_sum", "data, segment_ids", ops::segment_sum);
  math.add("segment_mean", "data, segment_ids", ops::segment_mean);
  math.add("segment_max", "data, segment_ids", ops::segment_max);
  math.add("segment_min", "data, segment_ids", ops::segment_min);
  math.add("segment_prod", "data, segment_ids", [](const Tensor& data, const Tensor& ids) {
    return unsorted_segment_prod(data, ids, largest_index(ids) + 1);
  });

  constexpr std::string_view segments = "data, segment_ids, num_segments";
  math.add("unsorted_segment_sum", segments, ops::unsorted_segment_sum);
  math.add("unsorted_segment_mean", segments, ops::unsorted_segment_mean);
  math.add("unsorted_segment_max", segments, ops::unsorted_segment_max);
  math.add("unsorted_segment_min", segments, ops::unsorted_segment_min);
  math.add("unsorted_segment_prod", segments, unsorted_segment_prod);
  math.add("unsorted_segment_sqrt_n", segments, unsorted_segment_sqrt_n);
}

}  // namespace whygrad::dsl
