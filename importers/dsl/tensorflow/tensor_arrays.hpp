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
  // The program's `read`, which in eager code clears the element unless it was told not to.
  Tensor take(std::int64_t index);
  Tensors all() const;
  Tensor stacked() const;
  void add_written(Tensors& tensors) const;

  const DType dtype;
  const bool grows;
  bool clears_after_read = true;

 private:
  void resize(std::int64_t count);
  void check(std::int64_t index) const;

  Values elements_;  // None if never written, and unset if cleared
  Shape element_shape_;
};

}  // namespace whygrad::dsl
