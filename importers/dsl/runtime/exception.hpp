#pragma once

#include "importers/dsl/runtime/table.hpp"

namespace whygrad::dsl {

// An exception as the model sees it. In flight it is an Error.
class Exception final : public Object {
 public:
  Exception(std::string_view path, Error error, Values arguments)
      // NOLINTNEXTLINE(bugprone-throw-keyword-missing): it is kept until the model raises it
      : error(std::move(error)), path_(path), arguments_(std::move(arguments)) {}

  std::string_view class_path() const override { return path_; }
  std::string repr() const override;
  std::string str() const override { return error.what(); }
  Value attribute(const std::string& name) override;

  const Error error;

 private:
  std::string_view path_;
  Values arguments_;
};

Value make_exception(const Error& error);

// `isinstance`, where `classes` is a class or a tuple of them.
bool is_instance_of(const Value& value, const Value& classes);

void add_exceptions(const Table& library);

}  // namespace whygrad::dsl
