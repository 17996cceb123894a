#include "importers/dsl/runtime/value.hpp"

#include "engine/ops/conversion.hpp"
#include "engine/ops/indexing.hpp"
#include "engine/ops/shapes.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/library.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/runtime/sequences.hpp"
#include "importers/dsl/tensors/tensor_object.hpp"

namespace whygrad::dsl {
namespace {

struct Origin final : Object {
  Origin(Tensor whole, std::int64_t element) : whole(std::move(whole)), element(element) {}
  std::string_view class_path() const override { return "object"; }

  Tensor whole;
  std::int64_t element;
};

std::string type_of(Object* object) { return type_name(Value(object)); }

}  // namespace

Value::Value(std::string text) : Value(new String(Kind::string, std::move(text))) {}

Value::Value(Tensor tensor) {
  if (tensor) *this = make<TensorObject>(tensor.is_variable() ? ops::identity(tensor) : std::move(tensor));
}

Value::Value(const autodiff::Variable& variable) : Value(new VariableObject(variable)) {}
Value::Value(const Tensors& tensors) : Value(values_of(tensors)) {}
Value::Value(Values items) : Value(new Sequence(Kind::list, std::move(items))) {}

const std::string& Value::text() const { return static_cast<const String*>(object_)->text; }
Values& Value::items() const { return static_cast<Sequence*>(object_)->items; }
Tensor Value::tensor() const { return tensor_like(*this).current(); }

const Tensor& Value::whole_origin() const { return static_cast<const Origin*>(object_)->whole; }

Tensor Value::origin() const {
  const Tensor& whole = whole_origin();
  if (whole.rank() == 0) return whole;
  const autodiff::HomeGuard host(trace::Home::host);
  const std::int64_t element = static_cast<const Origin*>(object_)->element;
  return ops::strided_slice(whole.rank() == 1 ? whole : ops::reshape(whole, {-1}), {ops::Index::at(element)});
}

Value Value::with_origin(Tensor host_value, std::int64_t element) const {
  Value number = make<Origin>(std::move(host_value), element);
  number.kind_ = kind_;
  number.integer_ = integer_;
  return number;
}

Value make_bytes(std::string bytes) { return make<String>(Kind::bytes, std::move(bytes)); }
Value make_tuple(Values items) { return make<Sequence>(Kind::tuple, std::move(items)); }

Value make_named_tuple(std::string name, std::vector<std::string> fields, Values items) {
  return make<NamedTuple>(std::move(name), std::move(fields), std::move(items));
}

Object::Object(Kind kind) : kind_(kind), rehearsed_(Execution::current().context.rehearsing()) {
  Heap::adopt(this);
}

void* Object::operator new(std::size_t bytes) { return Charged<char>().allocate(bytes); }

void Object::operator delete(void* memory, std::size_t bytes) {
  Charged<char>().deallocate(static_cast<char*>(memory), bytes);
}

void Object::before_change() const {
  if (!rehearsed_) Execution::current().context.before_side_effect("changes an object outside it");
}

std::string Object::repr() const {
  const Library::Entry* entry = standard_library().find(class_path());
  return fmt::format("<{} object>", entry != nullptr ? std::string_view(entry->class_name) : class_path());
}

void Object::set_attribute(const std::string& name, const Value&) {
  throw error("AttributeError", "cannot set attribute '{}' of a '{}' object", name, type_of(this));
}

Value Object::call(Arguments) {  // NOLINT(performance-unnecessary-value-param): overrides consume them
  throw error("TypeError", "'{}' object is not callable", type_of(this));
}

Value Object::item(const Value&) {
  throw error("TypeError", "'{}' object is not subscriptable", type_of(this));
}

void Object::set_item(const Value&, const Value&) {
  throw error("TypeError", "'{}' object does not support item assignment", type_of(this));
}

Stream Object::iterate() { throw error("TypeError", "'{}' object is not iterable", type_of(this)); }

bool Object::contains(const Value& member) {
  const Stream next = iterate();
  for (Value candidate = next(); candidate.is_set(); candidate = next()) {
    if (same_or_equal(candidate, member)) return true;
  }
  return false;
}

void Object::manage(const std::function<void(const Value&)>&) {
  throw error("TypeError", "'{}' object does not support the context manager protocol", type_of(this));
}

}  // namespace whygrad::dsl
