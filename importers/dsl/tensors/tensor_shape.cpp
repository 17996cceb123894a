#include <algorithm>

#include "importers/dsl/runtime/convert.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/runtime/sequences.hpp"
#include "importers/dsl/tensors/members.hpp"

namespace whygrad::dsl {
namespace {

class TensorShape final : public Sequence {
 public:
  explicit TensorShape(Values extents) : Sequence(Kind::tuple, std::move(extents)) {}

  Value similar(Values other_items) const override {
    return make_tensor_shape(to_integers(Value(std::move(other_items))));
  }
  std::string_view class_path() const override { return "tf.TensorShape"; }
  std::string repr() const override { return "TensorShape([" + join_reprs(items) + "])"; }
  std::string str() const override { return Sequence::repr(); }
  bool equals(const Value& other) const override { return other.is_sequence() && has_items(other.items()); }
};

// It only describes: a `tf.function` runs eagerly, on whatever it is given.
class TensorSpec final : public Object {
 public:
  TensorSpec(Value shape, DType dtype, Value name)
      : shape_(std::move(shape)), dtype_(make_dtype(dtype)), name_(std::move(name)) {}

  std::string_view class_path() const override { return "tf.TensorSpec"; }
  std::string repr() const override {
    return fmt::format("TensorSpec(shape={}, dtype={}, name={})",
                       shape_.is_none() ? "<unknown>" : dsl::str(shape_), dsl::repr(dtype_),
                       dsl::repr(name_));
  }
  Value attribute(const std::string& name) override {
    return name == "shape" ? shape_ : name == "dtype" ? dtype_ : name == "name" ? name_ : Value::unset();
  }

 private:
  Value shape_;
  Value dtype_;
  Value name_;
};

Value shape_from(const Value& extents) {
  return extents.is_none() ? extents : make_tensor_shape(to_integers(extents));
}

bool fully_defined(const Shape& shape) { return std::find(shape.begin(), shape.end(), -1) == shape.end(); }

Value known_element_count(const Shape& shape) {
  return fully_defined(shape) ? Value(tensor::element_count(shape)) : Value();
}

Value concatenated_shapes(Shape shape, const Shape& other) {
  shape.insert(shape.end(), other.begin(), other.end());
  return make_tensor_shape(shape);
}

bool compatible_shapes(const Shape& a, const Shape& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [](std::int64_t x, std::int64_t y) { return x == y || x < 0 || y < 0; });
}

}  // namespace

Value make_tensor_shape(const Shape& shape) {
  Values extents;
  for (const std::int64_t extent : shape) extents.push_back(extent < 0 ? Value() : Value(extent));
  return make<TensorShape>(std::move(extents));
}

void add_tensor_shapes(const Table& library) {
  library.add_class("tf.TensorShape", "", "tensorflow.python.framework.tensor_shape.TensorShape");
  library.add("tf.TensorShape", "dims", shape_from);
  library.property("tf.TensorShape.rank tf.TensorShape.ndims",
                   [](const Args& args) { return length(args[0]); });
  library.add("tf.TensorShape.as_list", "self", [](const Args& args) { return Value(collect(args[0])); });
  library.add("tf.TensorShape.is_fully_defined", "self", fully_defined);
  library.add("tf.TensorShape.is_compatible_with", "self, other", compatible_shapes);
  library.add("tf.TensorShape.num_elements", "self", known_element_count);
  library.add("tf.TensorShape.concatenate", "self, other", concatenated_shapes);

  library.add_class("tf.TensorSpec", "", "tensorflow.python.framework.tensor.TensorSpec");
  library.add("tf.TensorSpec", "shape, dtype='float32', name=None",
              [](const Args& args) { return make<TensorSpec>(shape_from(args[0]), args.dtype(1), args[2]); });
}

}  // namespace whygrad::dsl
