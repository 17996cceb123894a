#include "importers/dsl/runtime/exception.hpp"

#include <algorithm>

#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/execution.hpp"
#include "importers/dsl/runtime/library_object.hpp"
#include "importers/dsl/runtime/protocol.hpp"
#include "importers/dsl/runtime/sequences.hpp"

namespace whygrad::dsl {
namespace {

void add_exception(const Table& library, const std::string& path, const char* base) {
  library.add_class(path, base);
  library.add(path, "*args", [&entry = *library.find(path)](const Args& args) {
    const Values& given = args[0].items();
    // TensorFlow's take a node and an op before the message.
    const bool last_is_message = given.size() == 1 || (given.size() == 3 && entry.path.starts_with("tf."));
    const std::string message = last_is_message ? (entry.path == "KeyError" ? repr : str)(given.back())
                                : given.empty() ? ""
                                                : repr(args[0]);
    return make<Exception>(entry.path, Error(short_name(entry), message), given);
  });
}

}  // namespace

std::string Exception::repr() const { return fmt::format("{}({})", error.type, join_reprs(arguments_)); }

Value Exception::attribute(const std::string& name) {
  if (name == "args") return make_tuple(arguments_);
  return name == "message" && path_.starts_with("tf.") ? Value(str()) : Value::unset();
}

Value make_exception(const Error& error) {
  const Library::Entry* entry = nullptr;
  for (const char* module : {"", "tf.errors.", "np.linalg."}) {
    if (entry == nullptr) entry = standard_library().find(module + error.type);
  }
  return make<Exception>(entry != nullptr ? std::string_view(entry->path) : "Exception", error,
                         Values{error.what()});
}

bool is_instance_of(const Value& value, const Value& classes) {
  if (classes.is(Kind::tuple)) {
    const DepthGuard depth;
    const Values& items = classes.items();
    return std::any_of(items.begin(), items.end(),
                       [&](const Value& one) { return is_instance_of(value, one); });
  }
  const auto* named = classes.as<LibraryObject>();
  if (named == nullptr || named->entry.class_name.empty()) {
    throw error("TypeError", "expected a class or a tuple of classes, not {}", clipped(repr(classes)));
  }
  const std::string& path = named->entry.path;
  if (path == "np.ndarray" && is_instance(value, "np.generic")) return false;
  return path == "object" || is_instance(value, path) ||
         (path == "float" && is_instance(value, "np.float64"));
}

void add_exceptions(const Table& library) {
  const auto add = [&](const char* base, std::initializer_list<const char*> names,
                       const std::string& module = "") {
    for (const char* name : names) add_exception(library, module + name, base);
  };
  add("", {"BaseException"});
  add("BaseException", {"Exception", "KeyboardInterrupt"});
  add("Exception",
      {"ArithmeticError", "AssertionError", "AttributeError", "ImportError", "LookupError", "MemoryError",
       "NameError", "OSError", "RuntimeError", "StopIteration", "TypeError", "ValueError"});
  add("ArithmeticError", {"FloatingPointError", "OverflowError", "ZeroDivisionError"});
  add("ImportError", {"ModuleNotFoundError"});
  add("LookupError", {"IndexError", "KeyError"});
  add("NameError", {"UnboundLocalError"});
  add("RuntimeError", {"NotImplementedError", "RecursionError"});
  add("ValueError", {"LinAlgError"}, "np.linalg.");
  add("Exception", {"OpError"}, "tf.errors.");
  add("tf.errors.OpError",
      {"CancelledError", "FailedPreconditionError", "InternalError", "InvalidArgumentError", "NotFoundError",
       "OutOfRangeError", "ResourceExhaustedError", "UnimplementedError", "UnknownError"},
      "tf.errors.");
}

}  // namespace whygrad::dsl
