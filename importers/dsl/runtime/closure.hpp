#pragma once

#include "importers/dsl/runtime/value.hpp"

// Objects that are no more than a C++ function.
namespace whygrad::dsl {

// What a decorator gives: it is called in place of `wrapped`, and shows its attributes.
class Wrapper final : public Object {
 public:
  using Decorator = std::function<Value(const Value&)>;

  // As a method it gets `self` for its first argument. With `decorator`, the bound method is decorated
  // instead.
  Wrapper(Value wrapped, std::function<Value(Arguments)> body, Decorator decorator = {})
      : wrapped_(std::move(wrapped)), body_(std::move(body)), decorator_(std::move(decorator)) {}

  std::string_view class_path() const override { return "types.function"; }
  Value attribute(const std::string& name) override;
  void set_attribute(const std::string& name, const Value& value) override;
  Value bound_to(const Value& instance, const Value& owner) override;
  bool callable() const override { return true; }
  const Signature* call_signature() override;
  Value call(Arguments arguments) override { return body_(std::move(arguments)); }

 private:
  Value wrapped_;
  std::function<Value(Arguments)> body_;
  Decorator decorator_;
};

class ContextManager final : public Object {
 public:
  using Body = std::function<void()>;
  explicit ContextManager(std::function<void(const Body&)> around) : around_(std::move(around)) {}

  std::string_view class_path() const override { return "object"; }
  void manage(const std::function<void(const Value&)>& body) override {
    around_([&] { body(Value()); });
  }

 private:
  std::function<void(const Body&)> around_;
};

// A function of one parameter, such as a decorator. Errors call it `name`.
Value function_of_one(std::string name, std::string_view parameter, std::function<Value(const Value&)> body);

// `function.__name__`, or its class's name.
std::string name_of_function(const Value& function);

}  // namespace whygrad::dsl
