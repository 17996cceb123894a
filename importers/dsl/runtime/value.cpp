#include "importers/dsl/runtime/value.hpp"

#include "engine/ops/conversion.hpp"
#include "engine/ops/indexing.hpp"
#include "engine/ops/shapes.hpp"
#include "importers/dsl/runtime/class_object.hpp"
#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/dict.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/exception.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/library_object.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/runtime/sequences.hpp"

namespace whygrad::dsl {
namespace {

struct Origin final : Object {
  Origin(Tensor whole, std::int64_t element) : whole(std::move(whole)), element(element) {}
  std::string_view class_path() const override { return "object"; }

  Tensor whole;
  std::int64_t element;
};

std::string name_of_type(const Object* object) { return type_name(Value(const_cast<Object*>(object))); }

}  // namespace

Value::Value(std::string text) : Value(new String(Kind::string, std::move(text))) {}

Value::Value(const Tensors& tensors) : Value(values_of(tensors)) {}
Value::Value(Values items) : Value(new Sequence(Kind::list, std::move(items))) {}

const std::string& Value::text() const { return static_cast<const String*>(object_)->text; }
Values& Value::items() const {
  auto& sequence = static_cast<Sequence&>(*object_);
  sequence.catch_up();
  return sequence.items;
}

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

Object::Object(Kind kind) : kind_(kind), rehearsed_(Execution::current().discards_changes()) {
  Heap::adopt(this);
}

void* Object::operator new(std::size_t bytes) { return Charged<char>().allocate(bytes); }

void Object::operator delete(void* memory, std::size_t bytes) {
  Charged<char>().deallocate(static_cast<char*>(memory), bytes);
}

void Object::before_change() const {
  if (!rehearsed_) Execution::current().before_change("changes an object outside it");
}

Instance& Object::ensure_instance() {
  if (instance_ == nullptr) instance_ = std::make_unique<Instance>(Instance{Value(), make_dict()});
  return *instance_;
}

std::string Object::repr() const {
  if (const Class* type = program_class(*this))
    return fmt::format("<__main__.{} object>", type->qualified_name);
  const Library::Entry* entry = standard_library().find(class_path());
  return fmt::format("<{} object>", entry != nullptr ? std::string_view(entry->class_name) : class_path());
}

void Object::set_attribute(const std::string& name, const Value& value) {
  if (instance_ == nullptr) throw_unassignable_attribute(Value(this), name);
  // The `__dict__` would hide the property from the program, while native code went on with its own value.
  const Library::Entry* member = find_member(standard_library().find(class_path()), name);
  if (member != nullptr && member->computed)
    throw unsupported(fmt::format("an assignment to `{}`", member->path));
  store_attribute(*this, name, value);
}

void Object::erase_attribute(const std::string& name) {
  if (instance_ != nullptr && dict_of(instance_->attributes).take(name).is_set()) return;
  if (!find_attribute(Value(this), name).is_set()) throw_missing_attribute(Value(this), name);
  throw unsupported(fmt::format("`del` of the attribute `{}` of a '{}' object", name, name_of_type(this)));
}

Value Object::call(Arguments) {  // NOLINT(performance-unnecessary-value-param): overrides consume them
  throw error("TypeError", "'{}' object is not callable", name_of_type(this));
}

Value Object::item(const Value&) {
  throw error("TypeError", "'{}' object is not subscriptable", name_of_type(this));
}

void Object::set_item(const Value&, const Value&) {
  throw error("TypeError", "'{}' object does not support item assignment", name_of_type(this));
}

void Object::erase_item(const Value&) {
  throw error("TypeError", "'{}' object doesn't support item deletion", name_of_type(this));
}

// A class with no more than `__getitem__` is gone through by index.
Stream Object::iterate() {
  if (!overrides(*this, "__getitem__"))
    throw error("TypeError", "'{}' object is not iterable", name_of_type(this));
  return [this, index = std::int64_t{0}]() mutable {
    return unless_raises("IndexError", [&] { return dsl::item(Value(this), index++); });
  };
}

bool Object::contains(const Value& member) {
  const Stream next = dsl::iterate(Value(this));
  for (Value candidate = next(); candidate.is_set(); candidate = next()) {
    if (same_or_equal(candidate, member)) return true;
  }
  return false;
}

void Object::manage(const std::function<void(const Value&)>&) {
  throw error("TypeError", "'{}' object does not support the context manager protocol", name_of_type(this));
}

}  // namespace whygrad::dsl
