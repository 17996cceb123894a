#pragma once

#include <string>
#include <vector>

#include "importers/dsl/keras/core/values.hpp"

namespace whygrad::dsl::keras {

class Layer;

// A tensor, a variable or a KerasTensor.
bool is_layer_input(const Value& value);

// The default that a method of the program declares for a parameter.
Value declared_default(const Value& method, const Signature& signature, std::size_t position);

// The arguments of a layer's call, matched to the parameters of its `call`.
class CallSpec {
 public:
  // `training` may be given to any layer, and is taken out of the arguments if `call` lacks it.
  CallSpec(Layer& layer, Arguments given);

  // What the caller gave for this parameter. Unset if it gave nothing.
  Value given(std::string_view name) const;
  // The same, or else the default; None if there is no such parameter.
  Value value(std::string_view name) const;
  Value first() const { return values_.empty() || !values_[0].is_set() ? Value() : values_[0]; }
  // The arguments that are tensors or nests of them.
  const std::vector<Keyword>& tensors() const { return tensors_; }
  // Has the call pass `value` for this parameter.
  void supply(const std::string& name, const Value& value);

  // The shapes of the tensors, as the program's `build` or `compute_output_shape` takes them.
  Arguments shapes_for(const Value& method) const;
  // The same for a built-in layer, by position and without the masks.
  Arguments shapes() const;

  Arguments arguments;

 private:
  Layer& layer_;
  const Signature& signature_;
  Value training_ = Value::unset();
  Values values_;
  std::vector<Keyword> tensors_;
};

}  // namespace whygrad::dsl::keras
