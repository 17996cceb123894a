#pragma once

#include "engine/layers/item.hpp"

// What a functional model is made of: calls of layers on tensors that have a shape and no contents.
namespace whygrad::layers {

struct Node;

// A KerasTensor.
struct Placeholder {
  const Node* node = nullptr;
  Shape shape;  // -1 is unknown
  DType dtype = DType::float32;
};

struct Node {
  std::size_t number = 0;  // in the order of creation
  Layer* layer = nullptr;
  Items arguments;
  std::vector<const Placeholder*> inputs;
  std::vector<Placeholder> outputs;
  Item result;  // the outputs, nested as the layer gave them
};

std::vector<const Placeholder*> placeholders_in(const Item& nest);

// Finds the shapes of the results by calling the layer on zeros, unseen by the Trace. That builds it too.
const Node& call_symbolically(Layer& layer, const Items& arguments);

// Gives the layer a node with no inputs and this output.
const Placeholder* source_node(Layer& layer, Shape shape, DType dtype);

// As Python writes it: `(None, 3)`.
std::string describe_shape(const Shape& shape);

}  // namespace whygrad::layers
