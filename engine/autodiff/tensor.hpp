#pragma once

#include <vector>

#include "engine/tensor/array.hpp"
#include "engine/trace/data_flow.hpp"

namespace whygrad::autodiff {

using tensor::Array;
using tensor::Axes;
using tensor::DType;
using tensor::Shape;
using trace::Home;

// What tapes know a tensor by. All versions of a variable share one.
using Key = std::uint64_t;
inline constexpr Key variable_key_bit = Key{1} << 63;

// An array with its place in the data flow. Cheap to copy. An empty one stands for None.
class Tensor {
 public:
  Tensor() = default;
  // For the engine's own use: `constant` and the ops make tensors.
  Tensor(Array array, Key key, trace::ValueId id, Home home)
      : array_(std::move(array)), key_(key), id_(id), home_(home) {}

  explicit operator bool() const { return static_cast<bool>(array_); }
  const Array& array() const { return array_; }
  Array& mutable_array() { return array_; }  // for NumPy's item assignment
  DType dtype() const { return array_.dtype(); }
  const Shape& shape() const { return array_.shape(); }
  std::int64_t rank() const { return array_.rank(); }
  std::int64_t size() const { return array_.size(); }
  // A negative axis counts from the end.
  std::int64_t extent(std::int64_t axis) const {
    return shape()[tensor::resolve_axis("shape", axis, rank())];
  }

  Key key() const { return key_; }
  trace::ValueId id() const { return id_; }  // none if it was made while tracing was muted
  Home home() const { return home_; }
  bool is_variable() const { return (key_ & variable_key_bit) != 0; }

 private:
  Array array_;
  Key key_ = 0;
  trace::ValueId id_ = trace::ValueId::none;
  Home home_ = Home::framework;
};

using Tensors = std::vector<Tensor>;

}  // namespace whygrad::autodiff
