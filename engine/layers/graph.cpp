#include "engine/layers/graph.hpp"

#include <algorithm>

#include "engine/autodiff/backstage.hpp"
#include "engine/layers/layer.hpp"
#include "engine/ops/creation.hpp"

namespace whygrad::layers {
namespace {

// What stands for the unknown extents in one trial call.
struct Trial {
  std::int64_t batch;
  std::int64_t other;
};

Item try_on_zeros(Layer& layer, const Items& arguments, Trial trial) {
  Item result;
  autodiff::untraced([&] {
    const Item filled = map_leaves(Item::list(arguments), [&](const Item& leaf) -> Item {
      if (leaf.placeholder == nullptr) return leaf;
      Shape shape = leaf.placeholder->shape;
      for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        if (shape[axis] < 0) shape[axis] = axis == 0 ? trial.batch : trial.other;
      }
      return ops::zeros(shape, leaf.placeholder->dtype);
    });
    result = layer(filled.items);
  });
  return result;
}

// An extent that differs between two trials is unknown.
Item try_twice(Layer& layer, const Items& arguments, std::int64_t extent, std::vector<Shape>& shapes) {
  Item result = try_on_zeros(layer, arguments, {2, extent});
  const Tensors first = tensors_in(result);
  const Tensors second = tensors_in(try_on_zeros(layer, arguments, {3, 2 * extent}));
  for (std::size_t index = 0; index < first.size(); ++index) {
    Shape shape = first[index].shape();
    const bool comparable = index < second.size() && second[index].rank() == first[index].rank();
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (!comparable || second[index].shape()[axis] != shape[axis]) shape[axis] = -1;
    }
    shapes.push_back(std::move(shape));
  }
  return result;
}

Item infer_shapes(Layer& layer, const Items& arguments, std::vector<Shape>& shapes) {
  bool unknown_batch = false;
  bool unknown_other = false;
  for (const Placeholder* input : placeholders_in(Item::list(arguments))) {
    for (std::size_t axis = 0; axis < input->shape.size(); ++axis) {
      if (input->shape[axis] < 0) (axis == 0 ? unknown_batch : unknown_other) = true;
    }
  }
  if (unknown_other) {
    try {
      return try_twice(layer, arguments, 8, shapes);
    } catch (const tensor::Refusal&) {
      throw;
    } catch (const tensor::Error&) {
      return try_twice(layer, arguments, 96, shapes);  // a window may be wider than the first guess
    }
  }
  if (unknown_batch && !layer.keeps_batch_axis()) return try_twice(layer, arguments, 0, shapes);
  Item result = try_on_zeros(layer, arguments, {1, 0});
  for (const Tensor& output : tensors_in(result)) {
    shapes.push_back(output.shape());
    if (unknown_batch && output.rank() > 0 && output.extent(0) == 1) shapes.back()[0] = -1;
  }
  return result;
}

}  // namespace

std::vector<const Placeholder*> placeholders_in(const Item& nest) {
  std::vector<const Placeholder*> found;
  for (const Item& leaf : leaves(nest)) {
    if (leaf.placeholder != nullptr) found.push_back(leaf.placeholder);
  }
  return found;
}

const Node& call_symbolically(Layer& layer, const Items& arguments) {
  std::vector<Shape> shapes;
  const Item example = infer_shapes(layer, arguments, shapes);
  Node& node = Backend::current().new_node();
  node.layer = &layer;
  node.arguments = arguments;
  node.inputs = placeholders_in(Item::list(arguments));
  node.outputs.reserve(shapes.size());
  node.result = map_leaves(example, [&](const Item& leaf) -> Item {
    if (!leaf.tensor) return leaf;
    node.outputs.push_back({&node, shapes[node.outputs.size()], leaf.tensor.dtype()});
    return &node.outputs.back();
  });
  return node;
}

const Placeholder* source_node(Layer& layer, Shape shape, DType dtype) {
  Node& node = Backend::current().new_node();
  node.layer = &layer;
  node.outputs.push_back({&node, std::move(shape), dtype});
  node.result = node.outputs.data();
  return node.outputs.data();
}

std::string describe_shape(const Shape& shape) {
  std::string text;
  for (const std::int64_t extent : shape)
    text += (text.empty() ? "" : ", ") + (extent < 0 ? "None" : std::to_string(extent));
  return "(" + text + (shape.size() == 1 ? ",)" : ")");
}

}  // namespace whygrad::layers
