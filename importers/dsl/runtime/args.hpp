#pragma once

#include "importers/dsl/runtime/signature.hpp"
#include "importers/dsl/runtime/value.hpp"

namespace whygrad::dsl {

// Whose rules a native function follows. The first part of its name decides.
enum class Convention : std::uint8_t {
  python,
  tensorflow,  // `tf.`, `keras.`
  numpy,       // `np.`: its ops run under Home::host
};

// A native function's arguments, matched to its signature, with defaults filled in. `*args` is one tuple and
// `**kwargs` one dict. Conversions throw errors that name the function and the parameter.
class Args {
 public:
  // A parameter's position or name.
  struct Key {
    Key(int position) : index(position) {}
    Key(std::size_t position) : index(position) {}
    Key(const char* parameter) : name(parameter) {}

    std::size_t index = 0;
    const char* name = nullptr;
  };

  Args(std::string_view function, const Signature& signature, Convention convention, Values values);

  const Value& operator[](Key key) const { return values_[position(key)]; }
  const Values& values() const { return values_; }
  bool has(Key key) const { return !(*this)[key].is_none(); }

  // By TensorFlow's rules or NumPy's: see convert.hpp. Empty if None is both the value and the default.
  Tensor tensor(Key key, std::optional<DType> preferred = {}) const;
  // A sequence of tensors that share a dtype.
  Tensors tensors(Key key) const;

  // A tensor that is read by these is added to the inputs of the op that makes the function's result.
  std::int64_t integer(Key key) const;
  double number(Key key) const;
  Shape integers(Key key) const;  // from one, or a sequence; None within is -1
  std::optional<Axes> axes(Key key) const;

  bool flag(Key key) const;
  const std::string& text(Key key) const;
  DType dtype(Key key) const;
  std::optional<DType> optional_dtype(Key key) const;

  template <typename Class>
  Class& object(Key key) const {
    Class* found = (*this)[key].as<Class>();
    if (found == nullptr) throw wrong_type(key, "");
    return *found;
  }
  // A method's receiver.
  template <typename Class>
  Class& self() const {
    return object<Class>(0);
  }

  // Converts by the C++ type of a parameter.
  template <typename T>
  T get(Key key) const {
    if constexpr (std::same_as<T, Tensor>)
      return tensor(key);
    else if constexpr (std::same_as<T, Tensors>)
      return tensors(key);
    else if constexpr (std::same_as<T, bool>)
      return flag(key);
    else if constexpr (std::integral<T>)
      return static_cast<T>(integer(key));
    else if constexpr (std::same_as<T, double>)
      return number(key);
    else if constexpr (std::same_as<T, Shape>)
      return integers(key);
    else if constexpr (std::same_as<T, std::optional<Axes>>)
      return axes(key);
    else if constexpr (std::same_as<T, DType>)
      return dtype(key);
    else if constexpr (std::same_as<T, std::optional<DType>>)
      return optional_dtype(key);
    else if constexpr (std::same_as<T, Value>)
      return (*this)[key];
    else
      return T(text(key));
  }

  std::string_view function() const { return function_; }
  Convention convention() const { return convention_; }
  // "`tf.f`: `x` must be a string, not NoneType"
  Error wrong_type(Key key, std::string_view wanted) const;
  // Throws if an argument that whygrad does not implement differs from its default.
  void require_default(Key key) const;

 private:
  friend struct Native;

  std::size_t position(Key key) const;
  void convert_typed_parameters();

  std::string_view function_;
  const Signature& signature_;
  Convention convention_;
  Values values_;
  Tensors typed_;  // by position, for the parameters marked `T` or `F`
  mutable Tensors operands_;
};

}  // namespace whygrad::dsl
