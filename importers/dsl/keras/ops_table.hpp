#pragma once

#include "importers/dsl/runtime/library.hpp"
#include "importers/dsl/runtime/symbolic.hpp"

namespace whygrad::dsl {

// Adds functions that have Keras's signature, take KerasTensors too, and have TensorFlow's do the work.
class OpsTable {
 public:
  OpsTable(Library& library, std::string module) : library_(library), module_(std::move(module)) {}

  void add(const std::string& name, const std::string& signature, const Symbolic::Work& work) const;
  // Passes the arguments on in their order.
  void forward(const std::string& name, const std::string& signature, const std::string& target) const;

 private:
  Library& library_;
  std::string module_;
};

// `name` lies below `tf`.
Value call_tf(const std::string& name, const Values& arguments);

}  // namespace whygrad::dsl
