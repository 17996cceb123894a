#pragma once

#include <exception>
#include <optional>

#include "importers/dsl/runtime/table.hpp"

namespace whygrad::dsl {

class Iterator;

// An exception as the model sees it. In flight it is an Error.
class Exception final : public Object {
 public:
  Exception(std::string_view path, Values arguments) : arguments(std::move(arguments)), path_(path) {}

  std::string_view class_path() const override { return path_; }
  std::string repr() const override;
  std::string str() const override;
  Value attribute(const std::string& name) override;
  void set_attribute(const std::string& name, const Value& value) override;

  Values arguments;
  std::optional<Error> native;  // as native code threw it, with its help
  Value cause;                  // `raise ... from cause`
  Value context;                // what was being handled

 private:
  std::string_view path_;
};

// What `raise` throws, so that a handler gets the very object back.
struct Raised : Error {
  Raised(const Error& error, Value exception) : Error(error), exception(std::move(exception)) {}
  // From an exception or its class. Throws TypeError for anything else.
  static Raised from(Value exception);

  Value exception;
};

Value make_exception(const Error& error);

// An exception that has been stopped on its way up.
struct Caught {
  // Call it in the `catch` block. The run then counts as free of faults again.
  explicit Caught(const Error& error);
  [[noreturn]] void rethrow() const;

  Value exception;
  std::exception_ptr thrown;
  trace::FrameId fault;  // where it arose
};

// Stops whatever a program could catch. The caller handles it outside any `catch` block, where a generator
// may be suspended.
template <typename Work>
std::optional<Caught> attempt(const Work& work) {
  try {
    work();
    return std::nullopt;
  } catch (const tensor::Refusal&) {
    throw;
  } catch (const Error& error) {
    return Caught(error);
  }
}

// What `work` gives, or unset if it raises an exception of the class at `path`.
Value unless_raises(std::string_view path, const std::function<Value()>& work);

// What `next` gives: the item, or if that is unset, the iterator's `StopIteration` is thrown.
Value item_or_stop(Iterator& iterator, Value item);

void add_exception(const Table& library, const std::string& path, const char* base);
void add_exceptions(const Table& library);

}  // namespace whygrad::dsl
