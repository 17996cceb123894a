#include "importers/dsl/tensorflow/tensor_arrays.hpp"

#include <algorithm>

#include "engine/ops/core.hpp"
#include "importers/dsl/runtime/convert.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/tensorflow/graphs/graphs.hpp"
#include "importers/dsl/tensorflow/graphs/types.hpp"
#include "importers/dsl/tensorflow/tensorflow.hpp"

namespace whygrad::dsl {

TensorArray::TensorArray(DType dtype, std::int64_t size, bool grows, Shape element_shape)
    : dtype(dtype), grows(grows), element_shape_(std::move(element_shape)) {
  resize(size);
}

Value TensorArray::writable() {
  if (!in_graph()) return Value(this);
  Value copy = make<TensorArray>(dtype, 0, grows, element_shape_);
  copy.as<TensorArray>()->elements_ = elements_;
  return copy;
}

void TensorArray::write(std::int64_t index, const Value& value) {
  before_change();
  if (grows && index >= size() && index < INT64_MAX) resize(index + 1);
  check(index);
  elements_[index] = to_tensor_of(value, dtype);
  element_shape_ = elements_[index].tensor().shape();
}

Tensor TensorArray::read(std::int64_t index) const {
  check(index);
  return elements_[index].is_tensor() ? elements_[index].tensor() : ops::zeros(element_shape_, dtype);
}

Tensor TensorArray::take(std::int64_t index) {
  Tensor element = read(index);
  if (in_graph() || !clears_after_read) return element;
  if (!elements_[index].is_set()) {
    throw tensor::invalid_argument(
        fmt::format("Could not read index {} twice because it was cleared after a previous read", index),
        "make the `tf.TensorArray` with `clear_after_read=False`");
  }
  before_change();
  elements_[index] = Value::unset();
  return element;
}

Tensors TensorArray::all() const {
  Tensors tensors;
  for (std::int64_t index = 0; index < size(); ++index) tensors.push_back(read(index));
  return tensors;
}

Tensor TensorArray::stacked() const {
  Shape shape = element_shape_;
  shape.insert(shape.begin(), size());
  Tensor whole = size() > 0 ? ops::stack(all()) : ops::zeros(shape, dtype);
  if (in_dry_run()) {
    const auto written = std::find_if(elements_.begin(), elements_.end(), std::mem_fn(&Value::is_tensor));
    StaticShape known = written != elements_.end() ? static_shape(written->tensor()) : element_shape_;
    if (known) known->insert(known->begin(), grows ? -1 : size());
    declare_types(whole, make<TensorType>(dtype, known, shape));
  }
  return whole;
}

void TensorArray::add_written(Tensors& tensors) const {
  for (const Value& element : elements_) {
    if (element.is_tensor()) tensors.push_back(element.tensor());
  }
}

void TensorArray::resize(std::int64_t count) {
  Heap::require_room(count, sizeof(Value));
  elements_.resize(std::max<std::int64_t>(count, 0));
}

void TensorArray::check(std::int64_t index) const {
  if (index >= 0 && index < size()) return;
  throw error(in_graph() ? "InvalidArgumentError" : "OutOfRangeError",
              "index {} is outside a TensorArray of size {}", index, size());
}

void add_tensor_arrays(const Table& library) {
  library.add_class("tf.TensorArray");
  library.add(
      "tf.TensorArray",
      "dtype, size=None, dynamic_size=False, clear_after_read=None, *, infer_shape=True, element_shape=None",
      [](const Args& args) {
        Shape element_shape = to_static_shape(args["element_shape"]).value_or(Shape());
        std::replace(element_shape.begin(), element_shape.end(), -1, 0);
        Value array = make<TensorArray>(args.dtype(0), args.has(1) ? args.integer(1) : 0, args.flag(2),
                                        std::move(element_shape));
        array.as<TensorArray>()->clears_after_read = !args.has(3) || args.flag(3);
        return array;
      });
  library.property("tf.TensorArray.dtype",
                   [](const Args& args) { return make_dtype(args.self<TensorArray>().dtype); });
  library.add("tf.TensorArray.size", "self",
              [](const Args& args) { return to_tensor(args.self<TensorArray>().size()); });
  library.add("tf.TensorArray.read", "self, index",
              [](const Args& args) { return args.self<TensorArray>().take(args.integer(1)); });
  library.add("tf.TensorArray.write", "self, index, value", [](const Args& args) {
    Value array = args.self<TensorArray>().writable();
    array.as<TensorArray>()->write(args.integer(1), args[2]);
    return array;
  });
  library.add("tf.TensorArray.unstack", "self, value", [](const Args& args) {
    Value result = args.self<TensorArray>().writable();
    TensorArray& array = *result.as<TensorArray>();
    std::int64_t index = 0;
    for (const Tensor& row : ops::unstack(to_tensor_of(args[1], array.dtype))) array.write(index++, row);
    return result;
  });
  library.add("tf.TensorArray.stack", "self",
              [](const Args& args) { return args.self<TensorArray>().stacked(); });
  library.add("tf.TensorArray.concat", "self",
              [](const Args& args) { return ops::concat(args.self<TensorArray>().all(), 0); });
  library.add("tf.TensorArray.gather", "self, indices", [](const Args& args) {
    Tensors picked;
    for (const std::int64_t index : args.integers(1)) picked.push_back(args.self<TensorArray>().read(index));
    return ops::stack(picked);
  });
}

}  // namespace whygrad::dsl
