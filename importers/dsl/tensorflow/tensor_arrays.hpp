#pragma once

#include "importers/dsl/runtime/value.hpp"

namespace whygrad::dsl {

// `tf.TensorArray`: a list of tensors, so gradients pass through it.
class TensorArray final : public Object {
 public:
  TensorArray(DType dtype, std::int64_t size, bool grows, Shape element_shape);

  std::string_view class_path() const override { return "tf.TensorArray"; }
  std::int64_t size() const { return std::ssize(elements_); }

  // What a write changes: in eager code the array itself, and in a graph a copy.
  Value writable();
  void write(std::int64_t index, const Value& value);
  // An element that was never written reads as zeros.
  Tensor read(std::int64_t index) const;
  Tensors all() const;
  Tensor stacked() const;
  void add_written(Tensors& tensors) const;

  const DType dtype;
  const bool grows;

 private:
  void resize(std::int64_t count);
  void check(std::int64_t index) const;

  Values elements_;
  Shape element_shape_;
};

}  // namespace whygrad::dsl
