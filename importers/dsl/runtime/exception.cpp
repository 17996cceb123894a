#include "importers/dsl/runtime/exception.hpp"

#include <utility>

#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/library_object.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/runtime/sequences.hpp"

namespace whygrad::dsl {

void add_exception(const Table& library, const std::string& path, const char* base) {
  library.add_class(path, base);
  library.derivable(path, [](const Library::Entry& type, const Arguments& given) {
    return make<Exception>(type.path, given.positional);
  });
}

std::string Exception::repr() const {
  return fmt::format("{}({})", type_name(Value(const_cast<Exception*>(this))), join_reprs(arguments));
}

std::string Exception::str() const {
  if (native) return native->what();
  const DepthGuard depth;
  // TensorFlow's take a node and an op before the message.
  if (arguments.size() == 1 || (arguments.size() == 3 && path_.starts_with("tf.")))
    return path_ == "KeyError" ? dsl::repr(arguments.back()) : dsl::str(arguments.back());
  return arguments.empty() ? "" : dsl::repr(make_tuple(arguments));
}

Value Exception::attribute(const std::string& name) {
  if (name == "args") return make_tuple(arguments);
  if (name == "__cause__") return cause;
  if (name == "__context__") return context;
  if (name == "value" && path_ == "StopIteration") return arguments.empty() ? Value() : arguments.front();
  return name == "message" && path_.starts_with("tf.") ? Value(str()) : Value::unset();
}

void Exception::set_attribute(const std::string& name, const Value& value) {
  if (name != "args") return store_attribute(*this, name, value);
  before_change();
  arguments = collect(value);
  native.reset();
}

Raised Raised::from(Value exception) {
  if (is_class(exception)) exception = call(exception, {});
  const auto* object = exception.as<Exception>();
  if (object == nullptr) throw Error("TypeError", "exceptions must derive from BaseException");
  if (object->native) return {*object->native, std::move(exception)};
  std::string message = "<exception str() failed>";
  attempt([&] { message = dsl::str(exception); });
  const Error error(type_name(exception), message);
  return {error, std::move(exception)};
}

Value make_exception(const Error& error) {
  if (const auto* raised = dynamic_cast<const Raised*>(&error)) return raised->exception;
  const Library::Entry* entry = nullptr;
  for (const char* module : {"", "tf.errors.", "np.linalg.", "types."}) {
    if (entry == nullptr) entry = standard_library().find(module + error.type);
  }
  Value exception =
      make<Exception>(entry != nullptr ? std::string_view(entry->path) : "Exception", Values{error.what()});
  exception.as<Exception>()->native = error;
  return exception;
}

Caught::Caught(const Error& error) : exception(make_exception(error)), thrown(std::current_exception()) {
  Execution& execution = Execution::current();
  fault = std::exchange(execution.fault, trace::FrameId::none);
  if (fault == trace::FrameId::none && !execution.discards_changes()) fault = execution.frame();
}

void Caught::rethrow() const {
  Execution::current().fault = fault;
  std::rethrow_exception(thrown);
}

Value unless_raises(std::string_view path, const std::function<Value()>& work) {
  Value result = Value::unset();
  const std::optional<Caught> caught = attempt([&] { result = work(); });
  if (caught && !is_instance(caught->exception, path)) caught->rethrow();
  return result;
}

Value item_or_stop(Iterator& iterator, Value item) {
  if (item.is_set()) return item;
  const Value result = iterator.take_result();
  throw Raised(Error("StopIteration", "the iterator has no more items"),
               make<Exception>("StopIteration", result.is_none() ? Values() : Values{result}));
}

void add_exceptions(const Table& library) {
  const auto add = [&](const char* base, std::initializer_list<const char*> names,
                       const std::string& module = "") {
    for (const char* name : names) add_exception(library, module + name, base);
  };
  add("", {"BaseException"});
  library.add("BaseException.__init__", "self, *args", [](const Args& args) {
    args.self<Exception>().set_attribute("args", args[1]);
    return Value();
  });
  add("BaseException", {"Exception", "GeneratorExit", "KeyboardInterrupt", "SystemExit"});
  add("Exception",
      {"ArithmeticError", "AssertionError", "AttributeError", "ImportError", "LookupError", "MemoryError",
       "NameError", "OSError", "RuntimeError", "StopIteration", "TypeError", "ValueError"});
  add("ArithmeticError", {"FloatingPointError", "OverflowError", "ZeroDivisionError"});
  add("ImportError", {"ModuleNotFoundError"});
  add("LookupError", {"IndexError", "KeyError"});
  add("NameError", {"UnboundLocalError"});
  add("OSError", {"FileExistsError", "FileNotFoundError", "PermissionError", "TimeoutError"});
  library.alias("IOError", "OSError");
  add("Exception", {"Warning"});
  add("Warning", {"DeprecationWarning", "FutureWarning", "RuntimeWarning", "UserWarning"});
  add("RuntimeError", {"NotImplementedError", "RecursionError"});
  add("ValueError", {"LinAlgError"}, "np.linalg.");
  add("TypeError", {"OperatorNotAllowedInGraphError"}, "tf.errors.");
  add("ValueError", {"InaccessibleTensorError"}, "types.");
  add("Exception", {"OpError"}, "tf.errors.");
  add("tf.errors.OpError",
      {"CancelledError", "FailedPreconditionError", "InternalError", "InvalidArgumentError", "NotFoundError",
       "OutOfRangeError", "ResourceExhaustedError", "UnimplementedError", "UnknownError"},
      "tf.errors.");
}

}  // namespace whygrad::dsl
