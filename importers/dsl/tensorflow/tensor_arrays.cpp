#include <algorithm>

#include "engine/ops/core.hpp"
#include "importers/dsl/runtime/convert.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/tensorflow/tensorflow.hpp"

namespace whygrad::dsl {
namespace {

// In eager mode it is a list of tensors, so gradients pass through it.
class TensorArray final : public Object {
 public:
  TensorArray(DType dtype, std::int64_t size, bool grows) : dtype(dtype), grows_(grows) { resize(size); }

  std::string_view class_path() const override { return "tf.TensorArray"; }
  std::int64_t size() const { return std::ssize(elements_); }

  void write(std::int64_t index, const Value& value) {
    before_change();
    if (grows_ && index >= size() && index < INT64_MAX) resize(index + 1);
    check(index);
    elements_[index] = to_tensor_of(value, dtype);
    element_shape_ = elements_[index].tensor().shape();
  }

  // An element that was never written reads as zeros.
  Tensor read(std::int64_t index) const {
    check(index);
    return elements_[index].is_tensor() ? elements_[index].tensor() : ops::zeros(element_shape_, dtype);
  }

  Tensors all() const {
    Tensors tensors;
    for (std::int64_t index = 0; index < size(); ++index) tensors.push_back(read(index));
    return tensors;
  }

  const DType dtype;

 private:
  void resize(std::int64_t count) {
    Heap::require_room(count, sizeof(Value));
    elements_.resize(std::max<std::int64_t>(count, 0));
  }

  void check(std::int64_t index) const {
    if (index < 0 || index >= size())
      throw error("OutOfRangeError", "index {} is outside a TensorArray of size {}", index, size());
  }

  bool grows_;
  Values elements_;
  Shape element_shape_;
};

}  // namespace

void add_tensor_arrays(const Table& library) {
  library.add_class("tf.TensorArray");
  library.add(
      "tf.TensorArray",
      "dtype, size=None, dynamic_size=False, clear_after_read=None, *, infer_shape=True, element_shape=None",
      [](const Args& args) {
        return make<TensorArray>(args.dtype(0), args.has(1) ? args.integer(1) : 0, args.flag(2));
      });
  library.property("tf.TensorArray.dtype",
                   [](const Args& args) { return make_dtype(args.self<TensorArray>().dtype); });
  library.add("tf.TensorArray.size", "self",
              [](const Args& args) { return to_tensor(args.self<TensorArray>().size()); });
  library.add("tf.TensorArray.read", "self, index",
              [](const Args& args) { return args.self<TensorArray>().read(args.integer(1)); });
  library.add("tf.TensorArray.write", "self, index, value", [](const Args& args) {
    args.self<TensorArray>().write(args.integer(1), args[2]);
    return args[0];
  });
  library.add("tf.TensorArray.unstack", "self, value", [](const Args& args) {
    auto& array = args.self<TensorArray>();
    std::int64_t index = 0;
    for (const Tensor& row : ops::unstack(to_tensor_of(args[1], array.dtype))) array.write(index++, row);
    return args[0];
  });
  library.add("tf.TensorArray.stack", "self", [](const Args& args) {
    const auto& array = args.self<TensorArray>();
    return array.size() > 0 ? ops::stack(array.all()) : ops::zeros({0}, array.dtype);
  });
  library.add("tf.TensorArray.concat", "self",
              [](const Args& args) { return ops::concat(args.self<TensorArray>().all(), 0); });
  library.add("tf.TensorArray.gather", "self, indices", [](const Args& args) {
    Tensors picked;
    for (const std::int64_t index : args.integers(1)) picked.push_back(args.self<TensorArray>().read(index));
    return ops::stack(picked);
  });
}

}  // namespace whygrad::dsl
