#pragma once

#include "engine/layers/graph.hpp"
#include "engine/layers/layer.hpp"

namespace whygrad::layers {

class Model : public Layer {
 public:
  explicit Model(Config config);

  // In Keras's order, without operations.
  virtual std::vector<Layer*> layers() const;
  // The calls between `input()` and `output()`, each after those that feed it.
  virtual std::vector<const Node*> nodes() = 0;
  void reset_states() override;
  bool keeps_batch_axis() const override;
  // A table of the layers, with their shapes and sizes.
  std::string summary();

 protected:
  // Gives `x` the dtype of a declared input, and checks its shape.
  Tensor conformed(const Item& given, const Placeholder& declared) const;
};

class Sequential final : public Model {
 public:
  explicit Sequential(Config config);

  // A layer, or the result of `Input`.
  void add(const Item& next);
  Layer* pop();

  std::vector<const Node*> nodes() override { return nodes_; }
  Item input() override;
  Item output() override;
  void build_for(const Shape& shape) override;

 private:
  Item call(const Config& call) override;
  void start_at(const Placeholder* input);
  void connect(Layer& layer);

  const Placeholder* input_ = nullptr;  // null until a shape is declared
  std::vector<const Node*> nodes_;
};

// The same architecture with new weights.
Layer* clone(Model& model);

// A function in a graph. It is called with one list of its inputs.
Layer* make_operation(const std::string& name, const Function& function);

}  // namespace whygrad::layers
