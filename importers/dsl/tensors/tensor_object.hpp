#pragma once

#include "importers/dsl/runtime/value.hpp"

namespace whygrad::dsl {

// What tensors, NumPy arrays and variables have in common.
class TensorLike : public Object {
 public:
  using Object::Object;

  virtual Tensor current() const = 0;
  // Gives an array or a variable new contents of the same shape and dtype.
  virtual void store(const Tensor& contents) = 0;
  // A tensor of a graph, whose contents Python cannot have.
  virtual bool symbolic() const { return false; }

  std::optional<std::int64_t> length() const override;
  Value item(const Value& index) override;
  void set_item(const Value& index, const Value& value) override;
  Stream iterate() override;
  bool contains(const Value& member) override;
  std::size_t hash() const override;

  Value unary_operator(syntax::UnaryOp op) override;
  Value binary_operator(syntax::BinaryOp op, const Value& left, const Value& right) override;
  Value in_place_operator(syntax::BinaryOp op, const Value& right) override;
  Value comparison(syntax::CompareOp op, const Value& left, const Value& right) override;
  bool is_true() override;
};

// An eager tensor, or by its home a NumPy array. One of rank 0 there is a NumPy scalar.
class TensorObject : public TensorLike {
 public:
  explicit TensorObject(Tensor tensor);

  Tensor current() const override { return tensor_; }
  void store(const Tensor& contents) override;
  // Lets `change` replace an array's tensor. It is given the tensor itself, so that it may reuse the memory.
  using Edit = std::function<void(Tensor&)>;
  virtual void edit(const Edit& change);

  std::string_view class_path() const override;
  std::string repr() const override;
  std::string str() const override;

  std::uint32_t writes = 0;  // to the array or its views

 protected:
  mutable Tensor tensor_;  // a view renews it when it is read
};

class VariableObject : public TensorLike {
 public:
  explicit VariableObject(autodiff::Variable variable)
      : TensorLike(Kind::variable), variable(std::move(variable)) {}

  Tensor current() const override { return variable.value(); }
  void store(const Tensor& contents) override { variable.assign(contents); }

  std::string_view class_path() const override { return "types.ResourceVariable"; }
  std::string repr() const override;
  // Whether it is the same variable. `==` compares contents, and does not come here.
  bool equals(const Value& other) const override;
  // `Variable:0`
  std::string name() const;

  const autodiff::Variable variable;
  Value constraint;  // a function that an optimizer applies after each step, or None
};

// The value must be a tensor, an array or a variable.
inline TensorLike& tensor_like(const Value& value) { return static_cast<TensorLike&>(*value.object()); }

inline bool is_graph_tensor(const Value& value) {
  return value.is(Kind::tensor) && tensor_like(value).symbolic();
}

}  // namespace whygrad::dsl
