#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "importers/dsl/keras/core/values.hpp"

namespace whygrad::dsl::keras {

// Keras's classes are many and a run uses few, so a signature is parsed when it is first needed. The result
// lives as long as the thread.
const Signature& parsed(std::string_view signature);
// In the signature's order.
std::vector<std::string> parameter_names(std::string_view signature);

// The arguments of a constructor or a call, kept by name with the defaults filled in. Its readers check them
// as Keras does, and their errors name the owner and the parameter.
class Config {
 public:
  Config(std::string owner, const Signature& signature, Arguments arguments);
  Config(std::string owner, std::string_view signature, Arguments arguments)
      : Config(std::move(owner), parsed(signature), std::move(arguments)) {}

  const std::string& owner() const { return owner_; }
  const Values& values() const { return values_; }
  std::vector<Keyword> keywords() const;
  bool lists(std::string_view name) const { return signature_->find(name) < values_.size(); }
  // None for a parameter that the signature lacks.
  const Value& operator[](std::string_view name) const;
  bool has(std::string_view name) const { return !(*this)[name].is_none(); }
  void set(std::string_view name, const Value& value);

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
  Tensor tensor(std::string_view name) const;

  // "`Dense`: `units` must be a positive integer, not 0"
  Error must_be(std::string_view name, std::string_view wanted) const;
  Error error(std::string_view message, std::string help = {}) const;
  // For what Keras has and this library lacks. A model cannot catch it.
  [[noreturn]] void refuse(std::string_view what) const;

 private:
  std::string owner_;
  const Signature* signature_;
  Values values_;
  Value none_;
};

}  // namespace whygrad::dsl::keras
