#include "importers/dsl/tensors/tensor_object.hpp"

#include "engine/autodiff/printed.hpp"
#include "engine/ops/conversion.hpp"
#include "engine/ops/shapes.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/operators.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/runtime/stage.hpp"
#include "importers/dsl/tensors/dtypes.hpp"
#include "importers/dsl/tensors/operators.hpp"
#include "importers/dsl/tensors/printing.hpp"

namespace whygrad::dsl {

Value::Value(Tensor tensor) {
  if (tensor) *this = make<TensorObject>(tensor.is_variable() ? ops::identity(tensor) : std::move(tensor));
}

Value::Value(const autodiff::Variable& variable) : Value(new VariableObject(variable)) {}

Tensor Value::tensor() const { return tensor_like(*this).current(); }

Value TensorLike::unary_operator(syntax::UnaryOp op) {
  if (GraphBuilder* graph = kind() != Kind::array ? graph_builder() : nullptr)
    return graph->operate({Value(this)}, [op](const Values& known) { return unary(op, known[0]); });
  return tensor_unary(op, Value(this));
}

Value TensorLike::binary_operator(syntax::BinaryOp op, const Value& left, const Value& right) {
  if (GraphBuilder* graph =
          left.is_framework_tensor() || right.is_framework_tensor() ? graph_builder() : nullptr)
    return graph->operate({left, right},
                          [op](const Values& known) { return binary(op, known[0], known[1]); });
  return tensor_binary(op, left, right);
}

Value TensorLike::in_place_operator(syntax::BinaryOp op, const Value& right) {
  if (kind() == Kind::tensor || (kind() == Kind::array && right.is_framework_tensor()))
    return binary_operator(op, Value(this), right);
  return tensor_in_place(op, Value(this), right);
}

Value TensorLike::comparison(syntax::CompareOp op, const Value& left, const Value& right) {
  if (GraphBuilder* graph =
          left.is_framework_tensor() || right.is_framework_tensor() ? graph_builder() : nullptr)
    return graph->operate({left, right},
                          [op](const Values& known) { return compare(op, known[0], known[1]); });
  return compare_tensors(op, left, right);
}

bool TensorLike::is_true() {
  if ((symbolic() || kind() == Kind::variable) && graph_builder() != nullptr)
    throw not_allowed_in_graph("Using a symbolic `tf.Tensor` as a Python `bool`");
  const Array array = current().array();
  if (array.size() != 1) {
    throw Error(
        "ValueError",
        fmt::format("the truth value of an array of shape {} is ambiguous", tensor::describe(array.shape())),
        "use `tf.reduce_any` or `tf.reduce_all`; to test for a missing gradient, write `is None`");
  }
  return array.dtype() == DType::string ? !array.data<std::string>()->empty() : array.number() != 0;
}

std::optional<std::int64_t> TensorLike::length() const {
  const Tensor x = current();
  if (x.rank() == 0 || kind() == Kind::variable) return std::nullopt;
  return x.extent(0);
}

Stream TensorLike::iterate() {
  if (current().rank() == 0) throw Error("TypeError", "Cannot iterate over a scalar tensor.");
  return [this, row = std::int64_t{0}]() mutable {
    return row < current().extent(0) ? item(row++) : Value::unset();
  };
}

bool TensorLike::contains(const Value& member) {
  const Value equal = compare_tensors(syntax::CompareOp::equal, Value(this), member);
  if (!equal.is_tensor()) return false;
  const Array flags = equal.tensor().array();
  return flags.summary().zeros < flags.size();
}

std::size_t TensorLike::hash() const {
  if (kind() != Kind::array)
    throw Error("TypeError", "a tensor or a variable is unhashable", "use its `.ref()` as the key");
  if (current().rank() > 0) throw Error("TypeError", "unhashable type: 'numpy.ndarray'");
  return dsl::hash(current().array().number());
}

TensorObject::TensorObject(Tensor tensor)
    : TensorLike(tensor.home() == trace::Home::host ? Kind::array : Kind::tensor),
      tensor_(std::move(tensor)) {}

void TensorObject::store(const Tensor& contents) {
  edit([&](Tensor& elements) { elements = contents; });
}

void TensorObject::edit(const Edit& change) {
  before_change();
  change(tensor_);
  ++writes;
}

std::string_view TensorObject::class_path() const {
  if (kind() == Kind::tensor) return "types.EagerTensor";
  return tensor_.rank() == 0 ? numpy_scalar_path(tensor_.dtype()) : "np.ndarray";
}

std::string TensorObject::repr() const {
  const Tensor x = current();
  autodiff::note_printed(x);
  if (kind() == Kind::array) return array_repr(x.array());
  return fmt::format("<tf.Tensor: shape={}, dtype={}, numpy={}>", tensor::describe(x.shape()),
                     tensor::dtype_name(x.dtype()), contents_repr(x.array()));
}

std::string TensorObject::str() const {
  const Tensor x = current();
  autodiff::note_printed(x);
  std::string contents = array_str(x.array());
  if (kind() == Kind::array) return contents;
  return fmt::format("tf.Tensor({}{}, shape={}, dtype={})",
                     contents.find('\n') != std::string::npos ? "\n" : "", contents,
                     tensor::describe(x.shape()), tensor::dtype_name(x.dtype()));
}

bool VariableObject::equals(const Value& other) const {
  const Tensor x = current();
  return other.is(Kind::variable) && static_cast<const VariableObject*>(other.object())->variable == variable;
}

std::string VariableObject::name() const {
  return (variable.name().empty() ? "Variable" : variable.name()) + ":0";
}

std::string VariableObject::repr() const {
  if (graph_builder() != nullptr) {
    return fmt::format("<tf.Variable '{}' shape={} dtype={}>", name(), tensor::describe(variable.shape()),
                       tensor::dtype_name(variable.dtype()));
  }
  return fmt::format("<tf.Variable '{}' shape={} dtype={}, numpy={}>", name(),
                     tensor::describe(variable.shape()), tensor::dtype_name(variable.dtype()),
                     contents_repr(variable.value().array()));
}

}  // namespace whygrad::dsl
