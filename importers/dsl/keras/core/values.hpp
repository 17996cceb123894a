#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "importers/dsl/runtime/args.hpp"
#include "importers/dsl/runtime/nest.hpp"

// How Keras reads the values that a program hands it.
namespace whygrad::dsl::keras {

// A value whose class is known. It may be None.
template <typename Class>
class Ref {
 public:
  Ref() = default;
  Ref(Class& object) : value_(&object), object_(&object) {}
  // None if the value is of another class.
  explicit Ref(const Value& value) : object_(value.as<Class>()) {
    if (object_ != nullptr) value_ = value;
  }

  explicit operator bool() const { return object_ != nullptr; }
  bool operator==(const Ref& other) const { return object_ == other.object_; }
  operator const Value&() const { return value_; }
  Class* get() const { return object_; }
  Class* operator->() const { return object_; }
  Class& operator*() const { return *object_; }

 private:
  Value value_;
  Class* object_ = nullptr;
};

// The signature of a native function that passes its arguments on.
inline constexpr const char* any_arguments = "*args, **kwargs";
// What the parameters `*args, **kwargs` received.
Arguments collected(const Args& args);
std::vector<Keyword> entries_of(const Value& dict);
// None unless the value is a dict with this key.
Value member(const Value& dict, const Value& key);
// Replaces the keyword of that name, if there is one.
void set_keyword(Arguments& arguments, const std::string& name, const Value& value);

// These two go through nested arguments, in the same order.
Values leaves_of(const Arguments& arguments);
Arguments map_leaves_of(const Arguments& arguments, const std::function<Value(const Value&)>& change);

// Empty unless the value is a tensor, a variable or an array.
Tensor tensor_in(const Value& value);
Tensors tensors_in(const Value& nest);
// `keras.ops.convert_to_tensor`: unlike TensorFlow's, it casts.
Tensor as_tensor(const Value& value, DType dtype);

// In these, -1 stands for None.
using Shapes = std::vector<Shape>;
Value shape_tuple(const Shape& shape);
bool is_shape(const Value& value);
// Replaces each shape in a nest of them.
Value map_shapes(const Value& nest, const std::function<Value(const Shape&)>& change);
Shapes shapes_in(const Value& nest);
// As Python writes it: `(None, 3)`.
std::string describe_shape(const Shape& shape);

// For messages.
std::string describe_value(const Value& value);
// `GlobalAveragePooling2D` becomes `global_average_pooling2d`.
std::string snake_case(std::string_view name);

}  // namespace whygrad::dsl::keras
