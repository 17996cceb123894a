#pragma once

#include <optional>
#include <string>

#include "importers/dsl/runtime/value.hpp"

// What a trace knows of a value: the same structure, with a type in place of each tensor. Python values stand
// for themselves.
namespace whygrad::dsl {

// -1 is an unknown dimension, and no shape at all an unknown rank.
using StaticShape = std::optional<Shape>;

std::string describe(const StaticShape& shape);
// As a `tf.TensorShape`, and from one, a list or None.
Value shape_value(const StaticShape& shape);
StaticShape to_static_shape(const Value& shape);
// Whether all that `general` knows is true of `specific`.
bool covers(const StaticShape& general, const StaticShape& specific);

class TensorType final : public Object {
 public:
  TensorType(DType dtype, StaticShape shape, Shape likely, std::string_view form = {})
      : dtype(dtype), shape(std::move(shape)), likely(std::move(likely)), form(form) {}

  std::string_view class_path() const override { return "tf.TensorSpec"; }
  std::string repr() const override;
  Value attribute(const std::string& name) override;
  bool equals(const Value& other) const override;
  std::size_t hash() const override { return static_cast<std::size_t>(dtype); }

  // The same with another shape.
  Value reshaped(StaticShape other, Shape other_likely) const;

  const DType dtype;
  const StaticShape shape;
  const Shape likely;           // for an example, where there is no real value
  const std::string_view form;  // tells variables and `tf.IndexedSlices` apart; empty for a tensor
};

// To TensorFlow it is no variable, but a Python object that can give an array.
bool is_keras_weight(const Value& leaf);

// The type of a value that holds no symbol. A `tf.TensorSpec` stands for a tensor.
Value type_of_value(const Value& value);
// Whether a trace for `general` serves `specific`.
bool accepts(const Value& general, const Value& specific);
// The narrowest type that accepts both, or unset.
Value common_type(const Value& a, const Value& b);

// Without the first axis, and with a new one.
Value row_types(const Value& types);
Value stacked_types(const Value& types, std::int64_t rows, std::int64_t likely_rows);

// Made-up tensors of the given types, for a dry run.
Value stand_in(const Value& types);

// These two concern the graph that is being traced. Without one, every shape is known.
StaticShape static_shape(const Tensor& x);
void declare_types(const Value& examples, const Value& types);

}  // namespace whygrad::dsl
