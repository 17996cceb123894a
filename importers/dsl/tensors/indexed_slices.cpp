#include "importers/dsl/tensors/indexed_slices.hpp"

#include "engine/ops/core.hpp"
#include "importers/dsl/runtime/convert.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/operators.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/runtime/table.hpp"

namespace whygrad::dsl {
namespace {

Value make_slices(const autodiff::Slices& slices, std::optional<std::int64_t> row_count) {
  return make<IndexedSlices>(
      slices, row_count ? ops::unsorted_segment_sum(slices.values, slices.indices, *row_count) : Tensor());
}

Value construct_slices(const Args& args) {
  const Shape shape = args.has("dense_shape") ? args.integers("dense_shape") : Shape();
  return make_slices({to_tensor(args["values"]), to_tensor(args["indices"])},
                     shape.empty() ? std::nullopt : std::optional(shape.front()));
}

Value dense_shape_of(const IndexedSlices& sliced) {
  if (sliced.kind() != Kind::tensor) return {};
  const Shape shape = sliced.current().shape();
  return ops::constant(Array::from_integers(DType::int32, {std::ssize(shape)}, shape));
}

}  // namespace

Tensor IndexedSlices::current() const {
  if (dense_) return dense_;
  throw Error("ValueError", "`tf.IndexedSlices` without a `dense_shape` cannot be converted to a tensor");
}

void IndexedSlices::store(const Tensor&) {
  throw Error("TypeError", "`tf.IndexedSlices` cannot be assigned to");
}

Value IndexedSlices::with_values(const Tensor& values) const {
  return make_slices({values, slices.indices}, dense_ ? std::optional(dense_.extent(0)) : std::nullopt);
}

std::string IndexedSlices::str() const {
  return fmt::format("IndexedSlices(indices={}, values={}{})", dsl::str(slices.indices),
                     dsl::str(slices.values),
                     dense_ ? ", dense_shape=" + dsl::str(dense_shape_of(*this)) : "");
}

Value IndexedSlices::unary_operator(syntax::UnaryOp op) {
  return op == syntax::UnaryOp::negate ? with_values(unary(op, slices.values).tensor()) : Value::unset();
}

// Only a tensor or a variable on the other side knows how to convert it.
Value IndexedSlices::binary_operator(syntax::BinaryOp op, const Value& left, const Value& right) {
  const Value& other = left.object() == this ? right : left;
  if (other.is_framework_tensor() && other.as<IndexedSlices>() == nullptr)
    return TensorLike::binary_operator(op, left, right);
  Error refusal = unsupported_operands(op, left, right);
  refusal.help = "the gradient of a lookup is sliced; `tf.convert_to_tensor` makes it dense";
  throw std::move(refusal);
}

Values gradient_values(const Tensors& gradients) {
  Values values;
  for (const Tensor& gradient : gradients) {
    const std::optional<autodiff::Slices> slices = autodiff::SliceNotes::find(gradient);
    values.push_back(slices ? make<IndexedSlices>(autodiff::traced_slices(gradient, *slices), gradient)
                            : Value(gradient));
  }
  return values;
}

Tensor stored_values(const Value& value) {
  const auto* sliced = value.as<IndexedSlices>();
  return sliced != nullptr ? sliced->slices.values : to_tensor(value);
}

Value with_stored_values(const Value& value, const Tensor& changed) {
  const auto* sliced = value.as<IndexedSlices>();
  return sliced != nullptr ? sliced->with_values(changed) : Value(changed);
}

void add_indexed_slices(const Table& library) {
  library.add_class("tf.IndexedSlices", "", "tensorflow.python.framework.indexed_slices.IndexedSlices");
  library.add("tf.IndexedSlices", "values, indices, dense_shape=None", construct_slices);
  const Table sliced(library, "tf.IndexedSlices");
  sliced.property("values", [](const Args& args) { return args.self<IndexedSlices>().slices.values; });
  sliced.property("indices", [](const Args& args) { return args.self<IndexedSlices>().slices.indices; });
  sliced.property("dense_shape", [](const Args& args) { return dense_shape_of(args.self<IndexedSlices>()); });
  sliced.property("shape", [](const Args& args) {
    return make_tensor_shape(args.self<IndexedSlices>().current().shape());
  });
  sliced.property(
      "dtype", [](const Args& args) { return make_dtype(args.self<IndexedSlices>().slices.values.dtype()); });
}

}  // namespace whygrad::dsl
