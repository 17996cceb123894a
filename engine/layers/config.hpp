#pragma once

#include <initializer_list>
#include <optional>

#include "engine/layers/item.hpp"

namespace whygrad::layers {

// Arguments matched to a signature, with defaults filled in. Errors name the owner and the parameter.
class Config {
 public:
  // The signature is Python's: `units, activation=None, padding='valid'`. A default has no comma.
  Config(std::string owner, std::string_view signature, const Items& arguments);

  static bool takes(std::string_view signature, std::string_view parameter);
  static std::vector<std::string> parameter_names(std::string_view signature);

  const std::string& owner() const { return owner_; }
  const Items& items() const { return values_.items; }
  // None for a parameter that the signature lacks.
  const Item& operator[](std::string_view name) const { return values_[name]; }
  bool has(std::string_view name) const { return !values_[name].is_none(); }
  void set(std::string_view name, const Item& value);

  bool flag(std::string_view name) const;
  double number(std::string_view name) const;
  double rate(std::string_view name) const;  // in [0, 1]
  std::int64_t integer(std::string_view name) const;
  std::int64_t count(std::string_view name) const;  // positive
  // From one integer or a list, in which None is -1.
  Shape integers(std::string_view name) const;
  // `length` positive integers, or one for all.
  Shape counts(std::string_view name, std::int64_t length) const;
  const std::string& text(std::string_view name) const;
  // The position among `choices`, in any letter case.
  std::size_t choice(std::string_view name, std::initializer_list<std::string_view> choices) const;
  const Tensor& tensor(std::string_view name) const;

  // "`Dense`: `units` must be a positive integer, not 0"
  tensor::Error must_be(std::string_view name, std::string_view wanted) const;
  tensor::Error error(std::string_view message, std::string help = {}) const;
  // For what Keras has and this library lacks. A model cannot catch it.
  [[noreturn]] void refuse(std::string_view what) const;

 private:
  std::string owner_;
  Item values_;
};

// `GlobalAveragePooling2D` becomes `global_average_pooling2d`.
std::string snake_case(std::string_view name);

}  // namespace whygrad::layers
