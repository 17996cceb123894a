#pragma once

#include <memory>
#include <string>

#include "engine/autodiff/tensor.hpp"

namespace whygrad::autodiff {

struct VariableState;

struct VariableOptions {
  std::string name;  // if empty, the Trace uses the first name that the program binds it to
  bool trainable = true;
  trace::FrameId frame = trace::FrameId::none;  // where its layer was constructed; by default, here
};

// A shared handle to a tensor that can be replaced. Each write makes a new version in the Trace.
class Variable {
 public:
  Variable() = default;
  explicit Variable(const Tensor& initial, VariableOptions options = {});
  explicit Variable(std::shared_ptr<VariableState> state) : state_(std::move(state)) {}

  explicit operator bool() const { return state_ != nullptr; }
  bool operator==(const Variable&) const = default;

  // The current version, for use as an op's input, a source or something to watch. It stands for the
  // variable itself, so a program must not get hold of it as a tensor: that is what `read` is for.
  Tensor value() const;
  // `read_value`, `tf.convert_to_tensor`: a plain tensor, by a differentiable op.
  Tensor read() const;

  // `value` has the variable's dtype and shape.
  void assign(const Tensor& value) const;
  void assign_add(const Tensor& delta) const;
  void assign_sub(const Tensor& delta) const;

  const std::string& name() const;
  bool trainable() const;
  DType dtype() const;
  const Shape& shape() const;
  // None while the Trace has not needed it, if it was made while nothing was traced.
  trace::VariableId id() const;

 private:
  std::shared_ptr<VariableState> state_;
};

// The variable that this is a version of. Empty if the program has dropped it.
Variable variable_of(const Tensor& version);

}  // namespace whygrad::autodiff
