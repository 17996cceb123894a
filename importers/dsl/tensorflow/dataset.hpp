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

  // `name` is that of TensorFlow's class, without its underscore: `BatchDataset`.
  Dataset(std::string_view name, std::int64_t count, Value element_spec, std::function<Stream()> begin)
      : count(count), element_spec(std::move(element_spec)), name_(name), begin_(std::move(begin)) {}

  // A fresh pass over the stored elements.
  Stream elements();
  // Whether a graph would not know the first dimension of its elements.
  bool varying_batch() const;

  std::string_view class_path() const override { return "tf.data.Dataset"; }
  std::string repr() const override;
  std::optional<std::int64_t> length() const override;
  Stream iterate() override;

  const std::int64_t count;
  const Value element_spec;  // see graphs/types.hpp

 private:
  std::string_view name_;
  std::function<Stream()> begin_;
};

// Keeps the Trace from growing with the data. Of a small dataset it gets the ops of every element, and of a
// large one those of the first in each pass, whose place in the Trace the others then share.
class ElementSampler {
 public:
  explicit ElementSampler(std::int64_t count);

  // `make` gives one element, and pulls no other.
  Value operator()(const std::function<Value()>& make);

 private:
  std::int64_t left_to_trace_;
  Value sample_;
};

// To a dataset, tuples and dicts are structure and a list is a tensor.
Value map_components(const Value& element, const std::function<Value(const Value&)>& convert);

// Tensors as an element, written by `op`, and an element as tensors again.
Value stored_element(std::string_view op, const Value& tensors);
Value fetched_element(const Value& element);

// The slices of an element along the first axis, and their number.
Stream element_rows(const Value& element);
std::int64_t element_row_count(const Value& element);

}  // namespace whygrad::dsl
