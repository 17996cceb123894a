#pragma once

#include "engine/autodiff/slices.hpp"
#include "importers/dsl/tensors/tensor_object.hpp"

namespace whygrad::dsl {

class Table;

// `tf.IndexedSlices`. With a dense shape it is of Kind::tensor, and stands for its dense form wherever a
// tensor is wanted, as TensorFlow converts it. It has none of a tensor's methods, and no arithmetic of its
// own.
class IndexedSlices final : public TensorLike {
 public:
  // `dense` is empty if the shape is unknown.
  IndexedSlices(autodiff::Slices slices, Tensor dense)
      : TensorLike(dense ? Kind::tensor : Kind::other), slices(std::move(slices)), dense_(std::move(dense)) {}

  Tensor current() const override;
  void store(const Tensor& contents) override;
  // The same indices with other rows.
  Value with_values(const Tensor& values) const;

  std::string_view class_path() const override { return "tf.IndexedSlices"; }
  std::string repr() const override { return Object::repr(); }
  std::string str() const override;
  std::optional<std::int64_t> length() const override { return std::nullopt; }
  // NOLINTBEGIN(bugprone-parent-virtual-call): unlike a tensor, it can be neither indexed nor looped over
  Value item(const Value& index) override { return Object::item(index); }
  Stream iterate() override { return Object::iterate(); }
  // NOLINTEND(bugprone-parent-virtual-call)
  bool is_true() override { return true; }
  Value unary_operator(syntax::UnaryOp op) override;
  Value binary_operator(syntax::BinaryOp op, const Value& left, const Value& right) override;
  Value in_place_operator(syntax::BinaryOp, const Value&) override { return Value::unset(); }

  const autodiff::Slices slices;

 private:
  Tensor dense_;
};

// Gradients as a program gets them: sliced where the SliceNotes in force say so, and None for an empty one.
Values gradient_values(const Tensors& gradients);

// What norms and clipping work on: the rows of IndexedSlices, and all of anything else.
Tensor stored_values(const Value& value);
// The result of changing those. IndexedSlices stay sliced.
Value with_stored_values(const Value& value, const Tensor& changed);

void add_indexed_slices(const Table& library);

}  // namespace whygrad::dsl
