#pragma once

#include <optional>
#include <string>
#include <vector>

#include "importers/dsl/keras/core/layer.hpp"
#include "importers/dsl/runtime/symbolic.hpp"

// What a functional model is made of: calls of layers on tensors that have a shape and no contents.
namespace whygrad::dsl::keras {

class KerasTensor final : public Symbolic {
 public:
  KerasTensor(const Node* node, Shape shape, DType dtype)
      : node(node), shape(std::move(shape)), dtype(dtype) {}

  std::string_view class_path() const override { return "keras.KerasTensor"; }
  std::string repr() const override;
  Value attribute(const std::string& name) override;
  Value item(const Value& index) override;
  Stream iterate() override;
  bool is_true() override;
  Value defer(const Values& operands, const Work& work) override;

  const Node* const node;
  const Shape shape;  // -1 is unknown
  const DType dtype;
  std::optional<std::int64_t> mask_rank;  // if it has a mask, how many of its first axes that has
};

using Placeholders = std::vector<Ref<KerasTensor>>;

struct Node {
  std::size_t number = 0;  // in the order of creation
  Ref<Layer> layer;
  Arguments arguments;
  Placeholders inputs;
  Placeholders outputs;
  Value result;  // the outputs, nested as the layer gave them
};

Placeholders placeholders_in(const Value& nest);

// Builds the layer, and finds the shapes of its results: from its `compute_output_shape`, or else by trial
// calls.
Value call_symbolically(Layer& layer, const Arguments& arguments);
// The same, without a node of the layer.
Value infer_outputs(Layer& layer, const Arguments& arguments);
Value outputs_by_trials(Layer& layer, const Arguments& arguments);

// Gives the layer a node with no inputs and this output.
Ref<KerasTensor> source_node(Layer& layer, Shape shape, DType dtype);

// Runs `work` now, or if a KerasTensor is among the operands, whenever its model is called.
Value call_or_defer(const Values& operands, const Symbolic::Work& work);

}  // namespace whygrad::dsl::keras
