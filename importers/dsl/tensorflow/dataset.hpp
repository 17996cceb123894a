#pragma once

#include "importers/dsl/runtime/value.hpp"

// `tf.data`. Inside a dataset, an element is a structure of values whose home is `state`. Only an iterator,
// and the function of a `map` or a `filter`, see it as tensors.
namespace whygrad::dsl {

class Dataset final : public Object {
 public:
  // What `count` may be besides a number of elements.
  static constexpr std::int64_t infinite = -1;
  static constexpr std::int64_t unknown = -2;

  Dataset(std::int64_t count, std::function<Stream()> begin) : count(count), begin_(std::move(begin)) {}

  // A fresh pass over the stored elements.
  Stream elements();

  std::string_view class_path() const override { return "tf.data.Dataset"; }
  std::optional<std::int64_t> length() const override;
  Stream iterate() override;

  const std::int64_t count;

 private:
  std::function<Stream()> begin_;
};

// Tensors as an element, written by `op`, and an element as tensors again.
Value stored_element(std::string_view op, const Value& tensors);
Value fetched_element(const Value& element);

// The slices of an element along the first axis, and their number.
Stream element_rows(const Value& element);
std::int64_t element_row_count(const Value& element);

}  // namespace whygrad::dsl
