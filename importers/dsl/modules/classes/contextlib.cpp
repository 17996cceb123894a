#include "importers/dsl/interpreter/generator.hpp"
#include "importers/dsl/modules/classes/classes.hpp"
#include "importers/dsl/runtime/classes.hpp"
#include "importers/dsl/runtime/closure.hpp"
#include "importers/dsl/runtime/errors.hpp"
#include "importers/dsl/runtime/exception.hpp"
#include "importers/dsl/runtime/protocol.hpp"

namespace whygrad::dsl {
namespace {

// One call of a function that `contextmanager` decorates.
class GeneratorContext final : public Object {
 public:
  GeneratorContext(Value function, Arguments arguments)
      : function_(std::move(function)),
        arguments_(std::move(arguments)),
        generator_(dsl::call(function_, arguments_)) {}

  std::string_view class_path() const override { return "modules.contextlib._GeneratorContextManager"; }

  void manage(const std::function<void(const Value&)>& body) override {
    auto* generator = generator_.as<Generator>();
    if (generator == nullptr)
      throw error("TypeError", "'{}' object is not an iterator", type_name(generator_));
    const Value entered = generator->next();
    if (!entered.is_set()) throw Error("RuntimeError", "generator didn't yield");
    const std::optional<Caught> caught = attempt([&] { body(entered); });
    Value more;
    const std::optional<Caught> again =
        attempt([&] { more = caught ? generator->raise(caught->exception) : generator->next(); });
    if (!again) {
      if (more.is_set()) throw Error("RuntimeError", "generator didn't stop");
      return;
    }
    // An exception that only passed through keeps the place where it arose.
    const bool passed =
        caught &&
        (again->exception.object() == caught->exception.object() ||
         (is_instance(caught->exception, "StopIteration") && is_instance(again->exception, "RuntimeError")));
    (passed ? caught : again)->rethrow();
  }

  // As a decorator, it is made anew for each call.
  bool callable() const override { return true; }
  Value call(Arguments arguments) override {
    const Value decorated = Signature::parse("func").match("contextmanager", std::move(arguments))[0];
    return make<Wrapper>(decorated, [decorated, function = function_, given = arguments_](Arguments passed) {
      Value result;
      dsl::manage(make<GeneratorContext>(function, given),
                  [&](const Value&) { result = dsl::call(decorated, std::move(passed)); });
      return result;
    });
  }

 private:
  Value function_;
  Arguments arguments_;
  Value generator_;
};

class NullContext final : public Object {
 public:
  explicit NullContext(Value entered) : entered_(std::move(entered)) {}

  std::string_view class_path() const override { return "modules.contextlib.nullcontext"; }
  void manage(const std::function<void(const Value&)>& body) override { body(entered_); }

 private:
  Value entered_;
};

}  // namespace

void add_contextlib(const Table& library) {
  const Table contextlib(library, "modules.contextlib");
  library.add_class("modules.contextlib._GeneratorContextManager");
  library.add_class("modules.contextlib.nullcontext");
  contextlib.add("contextmanager", "func", [](const Args& args) {
    return make<Wrapper>(args[0], [function = args[0]](Arguments arguments) {
      return make<GeneratorContext>(function, std::move(arguments));
    });
  });
  contextlib.add("nullcontext", "enter_result=None",
                 [](const Args& args) { return make<NullContext>(args[0]); });
  contextlib.add("suppress", "*exceptions", [](const Args& args) {
    return make<ContextManager>([classes = args[0]](const ContextManager::Body& body) {
      const std::optional<Caught> caught = attempt(body);
      if (caught && !is_instance_of(caught->exception, classes)) caught->rethrow();
    });
  });
}

}  // namespace whygrad::dsl
