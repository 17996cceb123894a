#pragma once

#include <string>
#include <vector>

#include "importers/dsl/keras/core/builtin.hpp"
#include "importers/dsl/keras/core/graph.hpp"

namespace whygrad::dsl::keras {

// What functional and Sequential models share: a graph of layer calls between KerasTensors.
class Network : public Builtin {
 public:
  explicit Network(const Setup& setup) : Builtin(setup) { was_built_ = true; }

  // In Keras's order, without operations.
  virtual Layers layers() const = 0;
  // The calls between `input()` and `output()`, each after those that feed it.
  const std::vector<const Node*>& nodes() const { return nodes_; }

  bool locks() const override { return false; }
  bool keeps_batch_axis() const override;
  std::string_view call_signature() const override { return "inputs, training=None, mask=None"; }
  Value attribute(const std::string& name) override;

 protected:
  // Runs the nodes on one value for each of `inputs_`.
  Value run_nodes(const Values& inputs, const Config& call) const;

  Placeholders inputs_;
  std::vector<const Node*> nodes_;

 private:
  // Gives the value the dtype and the rank of a declared input.
  Tensor conformed(const Value& given, const KerasTensor& declared) const;
};

// `keras.Model`
class Model final : public Layer {
 public:
  using Layer::Layer;

  void set_attribute(const std::string& name, const Value& value) override;

  // Null for a model that is defined by its `call`.
  Network* network() const { return dynamic_cast<Network*>(builtin()); }
  Layers layers() const { return network() != nullptr ? network()->layers() : own().layers; }
  std::vector<const Node*> nodes() const {
    return network() != nullptr ? network()->nodes() : std::vector<const Node*>();
  }
  // A table of the layers, with their shapes and sizes.
  std::string summary();

  Value trainer;  // what `compile` leaves
};

// The same architecture with new weights.
Ref<Layer> clone(Model& model);

void add_sequential_methods(const Table& library);

}  // namespace whygrad::dsl::keras
