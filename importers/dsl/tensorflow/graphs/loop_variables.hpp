#pragma once

#include "importers/dsl/tensorflow/graphs/tracer.hpp"

namespace whygrad::dsl {

// What a graph's loop carries from pass to pass: tensors, whose structure, dtypes and shapes have to stay.
class LoopVariables {
 public:
  LoopVariables(Tracer& tracer, const GraphLoop& loop);

  // Each is a tuple, with one entry for each variable.
  const Value& initial() const { return initial_; }
  const Value& types() const { return types_; }
  Value placeholders() const;

  // AutoGraph lets the first pass define a variable. It traces the body once more to learn of what type.
  bool some_undefined() const;
  // Makes those begin as zeros like their `examples`, and gives their names.
  std::string define_like(const Values& examples);

  // Throws what TensorFlow does if a pass, which ended with `examples`, changed a type.
  void require_unchanged(const Values& examples) const;
  // Whether the shapes after the loop depend on how often it went round.
  bool shapes_vary() const;

 private:
  std::string name(std::size_t index) const;
  void find_types();

  Tracer& tracer_;
  const GraphLoop& loop_;
  Value initial_;
  Value types_;
};

}  // namespace whygrad::dsl
