#pragma once

#include <concepts>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/autodiff/variable.hpp"
#include "engine/syntax/operators.hpp"
#include "importers/dsl/runtime/heap.hpp"

namespace whygrad::dsl {

using autodiff::Tensor;
using autodiff::Tensors;
using tensor::Array;
using tensor::Axes;
using tensor::DType;
using tensor::Error;
using tensor::Shape;

// What the interpreter tells apart without a virtual call.
enum class Kind : std::uint8_t {
  unset,  // no value at all: an unbound name, an exhausted iterator, a missing attribute
  none,
  ellipsis,
  boolean,
  integer,
  real,
  string,
  bytes,
  tuple,
  list,
  dict,
  set,
  tensor,
  array,  // NumPy's, or one of its scalars
  variable,
  cell,
  other,
};

class Value;
using Values = std::vector<Value, Charged<Value>>;

// Any Python value. Cheap to copy. It lives within one run, so none may be static.
class Value {
 public:
  Value() = default;  // None
  Value(const std::same_as<bool> auto& flag) : kind_(Kind::boolean), integer_(flag) {}
  template <std::integral Integer>
  requires(!std::same_as<Integer, bool>) Value(Integer integer)
      : kind_(Kind::integer), integer_(static_cast<std::int64_t>(integer)) {}
  Value(double real) : kind_(Kind::real), real_(real) {}
  Value(std::string text);
  Value(const char* text) : Value(std::string(text)) {}
  // A tensor, or by its home a NumPy array; None if it is empty.
  Value(Tensor tensor);
  Value(const autodiff::Variable& variable);
  // These two make a list.
  Value(const Tensors& tensors);
  explicit Value(Values items);
  explicit Value(Object* object);

  static Value unset() { return Value(Kind::unset); }
  static Value ellipsis() { return Value(Kind::ellipsis); }

  Value(const Value& other);
  Value(Value&& other) noexcept : kind_(other.kind_), integer_(other.integer_), object_(other.object_) {
    other.kind_ = Kind::none;
    other.object_ = nullptr;
  }
  Value& operator=(Value other) noexcept {
    std::swap(kind_, other.kind_);
    std::swap(integer_, other.integer_);
    std::swap(object_, other.object_);
    return *this;
  }
  ~Value() {
    if (object_ != nullptr) Heap::release(object_);
  }

  Kind kind() const { return kind_; }
  bool is(Kind kind) const { return kind_ == kind; }
  bool is_set() const { return kind_ != Kind::unset; }
  bool is_none() const { return kind_ == Kind::none; }
  bool is_integer() const { return kind_ == Kind::boolean || kind_ == Kind::integer; }
  bool is_number() const { return is_integer() || kind_ == Kind::real; }
  bool is_text() const { return kind_ == Kind::string || kind_ == Kind::bytes; }
  bool is_sequence() const { return kind_ == Kind::tuple || kind_ == Kind::list; }
  // A tensor, an array or a variable.
  bool is_tensor() const { return kind_ >= Kind::tensor && kind_ <= Kind::variable; }
  // The same, but no array.
  bool is_framework_tensor() const { return kind_ == Kind::tensor || kind_ == Kind::variable; }

  // Each needs the matching test above to hold. protocol.hpp has the conversions that check.
  std::int64_t integer() const { return integer_; }
  double number() const { return kind_ == Kind::real ? real_ : static_cast<double>(integer_); }
  const std::string& text() const;
  Values& items() const;
  Tensor tensor() const;  // of a variable, its current version: an op's input, not something to keep

  // A Python number that came from a tensor has a host value in the Trace, which keeps the data flow whole.
  bool has_origin() const { return is_number() && object_ != nullptr; }
  Tensor origin() const;
  // With `element`, the number is that one of the host value's, counted in row-major order.
  Value with_origin(Tensor host_value, std::int64_t element = 0) const;
  const Tensor& whole_origin() const;

  // Null for None and numbers.
  Object* object() const { return kind_ > Kind::real ? object_ : nullptr; }
  template <typename Class>
  Class* as() const {
    return dynamic_cast<Class*>(object());
  }

 private:
  explicit Value(Kind kind) : kind_(kind) {}

  Kind kind_ = Kind::none;
  union {
    std::int64_t integer_ = 0;
    double real_;
  };
  Object* object_ = nullptr;
};

struct Keyword {
  std::string name;
  Value value;
};

// Arguments as a call wrote them.
struct Arguments {
  Values positional;
  std::vector<Keyword> keywords;
};

// Gives the next item on each call, and then unset.
using Stream = std::function<Value()>;

struct Signature;

// What an object gains when the program derives its class, or gives it attributes. See classes.hpp.
struct Instance {
  Value type;        // the program's class, or None
  Value attributes;  // `__dict__`
  // What the program calls it, and at which depth of calls: see naming.hpp.
  trace::Symbol name = trace::Symbol::empty;
  int name_depth = 0;
};

// The base of everything but None and numbers. Methods and properties are Library entries below
// `class_path`. What a class does not override raises Python's usual TypeError.
class Object {
 public:
  explicit Object(Kind kind = Kind::other);
  virtual ~Object() { Heap::forget(this); }
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;

  static void* operator new(std::size_t bytes);
  static void operator delete(void* memory, std::size_t bytes);

  // `list`, `tf.GradientTape`, `keras.layers.Dense`.
  virtual std::string_view class_path() const = 0;
  virtual std::string repr() const;
  virtual std::string str() const { return repr(); }
  // `__format__`. Without one, only an empty `spec` is accepted.
  virtual std::optional<std::string> formatted(std::string_view /*spec*/) const { return std::nullopt; }

  // For attributes that the Library cannot list. Unset if there is none.
  virtual Value attribute(const std::string& /*name*/) { return Value::unset(); }
  // These two change the `__dict__`, if the object has one.
  virtual void set_attribute(const std::string& name, const Value& value);
  virtual void erase_attribute(const std::string& name);
  // Python's `__get__`: what this gives as an attribute of the class `owner`, read through `instance`. That
  // is unset when it is read from the class itself.
  virtual Value bound_to(const Value& /*instance*/, const Value& /*owner*/) { return Value(this); }

  virtual bool callable() const { return false; }
  virtual Value call(Arguments arguments);
  virtual const Signature* call_signature() { return nullptr; }

  // Each gives unset if it does not apply. This object is `left` or `right`, and a tensor is asked last.
  virtual Value unary_operator(syntax::UnaryOp) { return Value::unset(); }
  virtual Value binary_operator(syntax::BinaryOp, const Value& /*left*/, const Value& /*right*/) {
    return Value::unset();
  }
  virtual Value in_place_operator(syntax::BinaryOp, const Value& /*right*/) { return Value::unset(); }
  virtual Value comparison(syntax::CompareOp, const Value& /*left*/, const Value& /*right*/) {
    return Value::unset();
  }
  virtual bool is_true() { return length().value_or(1) != 0; }

  virtual std::optional<std::int64_t> length() const { return std::nullopt; }
  virtual Value item(const Value& index);
  virtual void set_item(const Value& index, const Value& value);
  virtual void erase_item(const Value& index);
  // The stream may use `this`: its caller keeps the object alive.
  virtual Stream iterate();
  virtual bool contains(const Value& member);

  // Runs the body of a `with` statement, giving it the value for `as`.
  virtual void manage(const std::function<void(const Value&)>& body);

  virtual bool equals(const Value& other) const { return other.object() == this; }
  virtual std::size_t hash() const { return std::hash<const Object*>()(this); }

  Kind kind() const { return kind_; }

  // Null unless it has a `__dict__`.
  Instance* instance() const { return instance_.get(); }
  Instance& ensure_instance();
  bool has_program_class() const { return instance_ != nullptr && !instance_->type.is_none(); }

  // Call before changing the object. A rehearsal may change only what it made itself, and is abandoned here.
  void before_change() const;

 private:
  friend class Heap;
  friend class Value;

  Kind kind_;
  bool rehearsed_;
  std::uint32_t references_ = 0;
  Object* older_ = nullptr;
  Object* newer_ = nullptr;
  std::unique_ptr<Instance> instance_;
};

inline Value::Value(Object* object) : kind_(object->kind_), object_(object) { ++object->references_; }

inline Value::Value(const Value& other)
    : kind_(other.kind_), integer_(other.integer_), object_(other.object_) {
  if (object_ != nullptr) ++object_->references_;
}

template <typename Class, typename... Parts>
Value make(Parts&&... parts) {
  return Value(new Class(std::forward<Parts>(parts)...));
}

Value make_bytes(std::string bytes);
Value make_tuple(Values items);
// `make_named_tuple("TopKV2", {"values", "indices"}, {values, indices})`
Value make_named_tuple(std::string name, std::vector<std::string> fields, Values items);
Value make_dict(const std::vector<Keyword>& entries = {});
Value make_tensor_shape(const Shape& shape);  // -1 is None
Value make_dtype(DType dtype);                // TensorFlow's
Value make_numpy_dtype(DType dtype);

template <typename Range>
Values values_of(const Range& range) {
  return Values(range.begin(), range.end());
}

}  // namespace whygrad::dsl
